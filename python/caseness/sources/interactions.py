"""Reads clicks on the platform."""

from caseness.sources.conversion import convert
from caseness.sources.fields import IS_PLACEABLE, RECORD_COLUMNS, RECORD_TYPES, Field, record_fields
from caseness.sources.tables import Reader, Vocabulary
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {**RECORD_TYPES, "action": "TEXT", "section": "TEXT", "topic": "TEXT"}
VOCABULARY = Vocabulary(
    "interactions",
    known=["person_id", "episode_id", "date", "day", "action", "section", "topic"],
    required=[("person_id",), ("date", "day"), ("action",)],
)


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    queries = []
    for source in sources:
        tables = reader.tables(source, VOCABULARY)
        fields = [
            *record_fields(source.missing, "TRUE", {name for table in tables for name in table.values}),
            Field("action", "id", required_if="TRUE", hint="Leave out rows that are not clicks with `where`."),
            Field("section", "id", source.missing),
            Field("topic", "id", source.missing),
        ]
        converted = convert(reader, source, tables, fields)
        queries += [
            f"""SELECT {RECORD_COLUMNS}, action, section, topic FROM {converted.table}
                WHERE {IS_PLACEABLE} AND action IS NOT NULL""",
            converted.issues,
        ]
    return queries
