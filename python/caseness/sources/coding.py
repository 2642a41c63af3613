"""LOINC and SNOMED CT codes for questionnaires and their items."""

from collections.abc import Mapping
from functools import cache

from caseness.quoting import literal
from caseness.sources.names import squashed
from caseness.workspace.instruments import Instrument
from caseness.workspace.seeds import seed

# Marks a FHIR score as a draft's. It is part of the cell, so that a source's `query` cannot drop it.
DRAFT_PREFIX = "draft: "


@cache
def instrument_codes() -> dict[str, tuple[str, str | None]]:
    """Each code's instrument and item. There is no item for a total, nor for the questionnaire as a whole."""
    return {row["code"]: (row["instrument"], row["item"] or None) for row in seed("instrument_codes")}


def look_up(key: str, table: Mapping[str, object]) -> str:
    """Return SQL for the text that `table` holds under the SQL `key`, or NULL."""
    return f"MAP {{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in table.items())}}}[{key}]"


def under_our_names(values: dict[str, str], instruments: Mapping[str, Instrument]) -> dict[str, str]:
    """SQL for long rows, with our name for each instrument and item that is spelled another way or given as a code."""
    instrument, item = values["instrument"], values.get("item", "NULL::VARCHAR")
    codes = {squashed(code): meaning for code, meaning in instrument_codes().items()}
    names = {code: name for code, (name, _) in codes.items()} | {squashed(name): name for name in instruments}
    numbers = {code: number or "total" for code, (_, number) in codes.items()}

    def spelling(text: str) -> str:
        return rf"regexp_replace(lower({text}), '\.0$|[^a-z0-9]', '', 'g')"

    is_ours = f"{instrument} IN ({', '.join(map(literal, instruments))})"
    # Where there is no item, the instrument's code may name one. No code is as short as an item's number.
    code = f"coalesce({item}, {instrument})"
    # A self-harm item is read whatever the file calls the form that asked it.
    self_harm = "".join(
        f"WHEN {item} = {literal(own_code)} THEN {literal(name)} "
        for own_code, (name, number) in instrument_codes().items()
        if name in instruments and number == str(instruments[name].self_harm_item or "")
    )
    return values | {
        "instrument": f"""CASE {self_harm}WHEN {is_ours} THEN {instrument}
            ELSE coalesce({look_up(spelling(instrument), names)}, {instrument}) END""",
        "item": f"coalesce(CASE WHEN strlen({code}) > 6 THEN {look_up(spelling(code), numbers)} END, {item})",
    }
