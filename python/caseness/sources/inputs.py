"""Reads one input of one dataset into a single relation: its rows, and the values set aside."""

from caseness.quoting import identifier, literal
from caseness.sources import assessments, claims, counties, enrollment, episodes, icd_mappings, interactions
from caseness.sources.issues import ISSUE_TYPES
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

READERS = {
    "episodes": episodes,
    "assessments": assessments,
    "interactions": interactions,
    "claims": claims,
    "enrollment": enrollment,
    "counties": counties,
    "icd_mappings": icd_mappings,
}
SEEDS = ("answer_words", "instrument_codes", "lds_layouts")  # those that decide how a file is read


def input_types(name: str) -> dict[str, str]:
    place = {"dataset": "TEXT", "file": "TEXT", "row": "BIGINT", "person_id": "TEXT"}
    return {**place, **READERS[name].TYPES, **ISSUE_TYPES}


def read_input(
    reader: Reader, dataset: str, name: str, sources: list[Source], instruments: dict[str, Instrument]
) -> str:
    """A query on the reader's connection, with the columns of `input_types`."""
    types = {column: kind for column, kind in input_types(name).items() if column != "dataset"}
    empty = f"SELECT {', '.join(f'NULL::{kind} AS {identifier(c)}' for c, kind in types.items())} WHERE FALSE"
    parts = [empty, *reader.attempt(lambda reader: READERS[name].read(reader, sources, instruments))]
    columns = ", ".join(f"CAST({identifier(c)} AS {kind}) AS {identifier(c)}" for c, kind in types.items())
    rows = " UNION ALL BY NAME ".join(f"({part})" for part in parts)
    return f"SELECT {literal(dataset)} AS dataset, {columns} FROM ({rows})"
