"""SQL that reads a total or an answer, and rejects one that the instrument cannot give."""

from collections.abc import Mapping, Sequence

from caseness.quoting import literal
from caseness.sources.coding import look_up
from caseness.sources.fields import Field, without_missing
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument, answer_words
from caseness.workspace.seeds import seed

CODING_HINT = (
    "If these mean no answer, list them under the source's `missing`. If the items are coded higher than "
    "the instrument's own scale, say by how much, such as `item_offset: 1`."
)
FREE_TEXT = "[text]"
# Between the answers in a cell that holds several. The hyphen of a LOINC code is not a separator.
ANSWER_SEPARATOR = r"\s*[,;|/&+]\s*|\s+(and|or|to)\s+"


def item_columns(name: str, instrument: Instrument) -> list[str]:
    return [f"{name}_{item}" for item in instrument.item_numbers]


def total_rule(column: str, instrument: Instrument) -> tuple[str, str]:
    value = f"CASE WHEN {column} BETWEEN {instrument.min} AND {instrument.max} THEN {column} END"
    return value, literal(f"not a total from {instrument.min:g} to {instrument.max:g}")


def select_item_codes(source: Source, instrument: Instrument, others: Sequence[Instrument]) -> list[str]:
    """Return the `missing` codes for the items of `instrument`.

    A code such as 9 is a real answer on a scale from 0 to 10, if it is off the scale of one of the `others`.
    """

    def is_answer(code: str, own: Instrument) -> bool:
        return is_code_between(code, (own.item_min or 0) + source.item_offset, (own.item_max or 0) + source.item_offset)

    return [c for c in source.missing if not is_answer(c, instrument) or all(is_answer(c, other) for other in others)]


def is_code_between(code: str, low: float, high: float) -> bool:
    return code.isdecimal() and low <= int(code) <= high


def get_item_max(instrument: Instrument, item: int | str) -> str:
    """Return SQL for the highest answer to `item`, which is a number or SQL for one."""
    return f"{instrument.item_maxima}[{item}]" if instrument.item_maxima else str(instrument.item_max)


def reverse_answer(answer: str, instrument: Instrument, item: int | str) -> str:
    """Return SQL that mirrors `answer` on its scale if `item` is reverse-keyed. Applied twice, it changes nothing."""
    if not instrument.reversed:
        return answer
    mirrored = f"{instrument.item_min} + {get_item_max(instrument, item)} - ({answer})"
    return f"CASE WHEN {item} IN {instrument.reversed} THEN {mirrored} ELSE {answer} END"


def answer_rule(
    column: str, text: str, name: str, instrument: Instrument, item: int | str, source: Source
) -> tuple[str, str]:
    """Return SQL for the answer to `item` as it was asked, before reverse keying, and for why there is none."""
    offset = source.item_offset
    low, high = (instrument.item_min or 0) + offset, f"({get_item_max(instrument, item)} + {offset})::DOUBLE"
    # On a short scale, 1.5 or "1,2" is two boxes ticked.
    is_whole = f"AND {column} = round({column})" if instrument.has_short_scale else ""
    branches = [f"WHEN {column} BETWEEN {low} AND {high} {is_whole} THEN {_decode(column, instrument, item, source)}"]
    branches += [
        f"WHEN {item} = {number} AND {column} = {code + offset} THEN {instrument.item_min}"
        for number, code in instrument.not_assessed_codes.items()
    ]
    if words := answer_words(name):
        branches.append(f"WHEN {text} IS NOT NULL THEN {_score_words(text, words)}")
    return f"CASE {' '.join(branches)} END", f"printf('not an answer from {low:g} to %g', {high})"


def _decode(code: str, instrument: Instrument, item: int | str, source: Source) -> str:
    answer = f"{code} - {source.item_offset}"
    return reverse_answer(answer, instrument, item) if source.already_reversed else answer


def _extract_letters(text: str) -> str:
    """Printings differ in spacing, punctuation and bracketed notes, and may show the answer's code beside it."""
    return rf"regexp_replace(lower({text}), '\(.*?\)|[^a-z]', '', 'g')"


def _index_by_letters(words: Mapping[str, int]) -> dict[str, int]:
    return {letters: score for word, score in words.items() if (letters := word.replace(" ", "")).isalpha()}


def _score_words(text: str, words: Mapping[str, int]) -> str:
    tables = [(f"lower({text})", words), (_extract_letters(text), _index_by_letters(words))]
    return f"CAST(coalesce({', '.join(look_up(key, table) for key, table in tables if table)}) AS DOUBLE)"


def parse_highest_answer(text: str, name: str, instrument: Instrument, item: int, source: Source) -> str:
    """Return SQL for the highest keyed answer in a cell with several, such as `1,2` or 1.5. Other text gives NULL."""
    tokens = rf"regexp_split_to_array(regexp_replace({text}, '^(\d)\s*[- ]\s*(\d)$', '\1,\2'), '{ANSWER_SEPARATOR}')"
    answer, _ = answer_rule("TRY_CAST(token AS DOUBLE)", "token", name, instrument, item, source)
    keyed = f"list_transform({tokens}, lambda token: {reverse_answer(answer, instrument, item)})"
    between = _decode(f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)", instrument, item, source)
    between = reverse_answer(between, instrument, item)
    # The outer lambda only names `keyed`, whose SQL is long.
    return rf"""list_transform([{keyed}], lambda keyed: CASE
        WHEN list_count(keyed) = len(keyed) OR regexp_matches({text}, '\pL') THEN list_max(keyed)
        WHEN {between} BETWEEN {instrument.item_min} AND {get_item_max(instrument, item)} THEN ceil({between})
    END)[1]"""


def mask_free_text(text: str, missing: Sequence[str]) -> str:
    """Return SQL for `text` with `FREE_TEXT` in place of anything but short numbers, answers and missing codes.

    A respondent can type a name or a phone number into a survey's field, and a rejected cell is published.
    """
    words = {row["answer"]: int(row["score"]) for row in seed("answer_words")}
    word = "|".join(sorted(words, key=len, reverse=True))
    token = rf"([+-]?\d{{1,4}}(\.\d+)?|la\d+-\d|{word})"
    answers = rf"(?i){token}(({ANSWER_SEPARATOR}|[- ])(\d|{word})){{0,3}}|\d{{1,2}},\d+"
    parts = rf"(?i)^\d\b|\b({word})\b"  # kept from free text, since they may be a self-harm answer
    return rf"""CASE WHEN {text} IS NULL OR strlen({text}) < 3 THEN {text}
        WHEN regexp_full_match({text}, {literal(answers)}) THEN {text}
        WHEN {without_missing(text, Field("", "number", missing))} IS NULL THEN {text}
        WHEN regexp_full_match({_extract_letters(text)}, '{"|".join(_index_by_letters(words))}') THEN {text}
        ELSE array_to_string(list_append(regexp_extract_all({text}, {literal(parts)}), '{FREE_TEXT}'), ', ') END"""
