"""Which of a file's columns stands for each of ours."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from caseness.errors import UserError, suggestion
from caseness.quoting import identifier, literal
from caseness.sources.containers.opening import Opening
from caseness.sources.formats.base import Layout
from caseness.sources.headers import describe_header, suggest_column
from caseness.sources.names import same_names, snake_case
from caseness.sources.raw import RawTable, trimmed
from caseness.sources.value_labels import find_no_answer_codes
from caseness.workspace.datasets import Column, Source
from caseness.workspace.seeds import seed

# These are read as they are stored, even where each value has a label. So are diagnosis and county codes.
NEVER_LABELLED = ("person_id", "episode_id", "claim_id", "icd_version", "treatment_contacts", "utilization_days")


@dataclass(frozen=True)
class Vocabulary:
    """The columns that an input understands."""

    input: str
    known: list[str]
    required: list[tuple[str, ...]]  # one of each
    keeps_other_columns: bool = False
    layout: Callable[[Opening, str], Layout] | None = None  # for an input whose files have layouts of their own


class ColumnError(UserError):
    """A fault in one entry of a source's `columns`."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def matches_by_name(source: Source) -> bool:
    """`columns` adds to a format, and otherwise names all that is read."""
    return not source.columns or bool(source.format and not source.query)


def column_rules(file: str, layout: Layout, source: Source, vocabulary: Vocabulary) -> dict[str, Column]:
    """The user's `columns`, over the file's own names, over the format's rules."""
    own, header = source.columns or {}, layout.raw.header
    for name in own:
        if name not in vocabulary.known and not vocabulary.keeps_other_columns:
            advice = " A new questionnaire goes under `instruments` first." * (vocabulary.input == "assessments")
            raise ColumnError(
                name, f"`{name}` is not a column of {vocabulary.input}. {suggestion(name, vocabulary.known)}{advice}"
            )
    taken = {column for rule in own.values() if rule.column for column in layout.raw.find_columns(rule.column)}
    is_matched = matches_by_name(source)
    free = [name for name in layout.by_name if is_matched and name not in taken and not same_names(name, own)]
    # Checked first, since the other messages quote names, which in a file without a header are data.
    available = {*layout.rules, *own, *(name for column in free for name in same_names(column, vocabulary.known))}
    for choices in vocabulary.required:
        if available.isdisjoint(choices):
            raise UserError(
                f"{file} has no {' or '.join(f'`{name}`' for name in choices[:3])} column. {describe_header(header)} "
                "Say which to use under the source's `columns`."
            )
    return layout.rules | _matched_by_name(file, free, vocabulary) | own


def with_occurrences(raw: RawTable, rules: dict[str, Column]) -> RawTable:
    """Add a derived column for each rule that chooses among columns with one name."""
    derived = {}
    for rule in rules.values():
        if rule.column and rule.occurrence:
            matches = raw.find_columns(rule.column)
            cells = [cell for name, cell in zip(raw.names, raw.cells, strict=True) if name.strip() in matches]
            if rule.occurrence <= len(cells):
                derived[_format_occurrence(rule)] = trimmed(cells[rule.occurrence - 1])
    return replace(raw, derived=raw.derived | derived) if derived else raw


def _format_occurrence(rule: Column) -> str:
    return f"{(rule.column or '').lower()} (occurrence {rule.occurrence})"


def _matched_by_name(file: str, header: list[str], vocabulary: Vocabulary) -> dict[str, Column]:
    rules: dict[str, Column] = {}
    for column in header:
        names = same_names(column, vocabulary.known)
        if len(names) > 1:
            raise UserError(f"{file}: `{column}` could be {' or '.join(names)}. Say which under `columns`.")
        name = names[0] if names else snake_case(column) if vocabulary.keeps_other_columns else ""
        if name in rules:
            is_repeat = (rules[name].column or "").lower() == column.lower()
            hint = f", as `{{column: {column}, occurrence: 2}}`" if is_repeat else ""
            raise UserError(
                f"{file}: `{rules[name].column}` and `{column}` would both be read as `{name}`. "
                f"Rename one, or say which to use under `columns`{hint}."
            )
        if name:
            rules[name] = Column(column=column)
    return rules


def column_text(file: str, name: str, rule: Column, raw: RawTable, source: Source, input_name: str) -> str:
    """SQL on the file's rows."""
    if rule.sql is not None:
        return f"CAST(({rule.sql}\n) AS VARCHAR)"
    if rule.column is None:
        return f"nullif({literal((rule.value or '').strip())}, '')"
    if rule.column == "row_number":
        return "CAST(row_number AS VARCHAR)"
    matches = raw.find_columns(rule.column)
    if not matches:
        raise ColumnError(name, f"{file} has no column `{rule.column}`. {suggest_column(rule.column, raw.header)}")
    if rule.occurrence:
        if rule.occurrence > len(matches):
            message = f"`occurrence` is {rule.occurrence}, but {file} has {len(matches)} of `{rule.column}`."
            raise ColumnError(name, message)
        return identifier(_format_occurrence(rule))
    if len(matches) > 1:
        raise ColumnError(
            name,
            f"{file} has more than one column named `{rule.column}`. Say which under `columns`, as "
            f"`{{column: {rule.column}, occurrence: N}}` with N from 1 to {len(matches)}.",
        )
    labels = raw.value_labels.get(matches[0], {})
    no_answers: dict[str, str | None] = dict.fromkeys(sorted(find_no_answer_codes(labels)))
    texts: dict[str, str | None] = {code: text for code, text in labels.items() if text}
    if input_name == "assessments" and name not in ("visit", "instrument"):
        texts = no_answers | _answer_words(labels)
    elif rule.type == "number" or name in NEVER_LABELLED or name.startswith(("diagnosis", "county_")):
        texts = no_answers
    return _labelled(identifier(matches[0]), texts, source.missing)


def _answer_words(labels: dict[str, str]) -> dict[str, str]:
    """Words settle an item's coding, but only if the whole scale is there: otherwise the codes are read."""
    scores = {row["answer"]: row["score"] for row in seed("answer_words")}
    known = {code: label for code, label in labels.items() if label.lower() in scores}
    return known if {scores[label.lower()] for label in known.values()} == set(scores.values()) else {}


def _labelled(column: str, labels: dict[str, str | None], missing: Collection[str]) -> str:
    branches = [
        f"WHEN {literal(code)} THEN {'NULL' if text is None else literal(text)}"
        for code, text in labels.items()
        if code not in missing
    ]
    return f"CASE {column} {' '.join(branches)} ELSE {column} END" if branches else column
