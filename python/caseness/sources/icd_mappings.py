"""Reads CMS's General Equivalence Mappings, whose lines hold a code, what it maps to, and five flags."""

import re
from dataclasses import replace

from caseness.errors import UserError
from caseness.sources.containers.delimited import open_rows
from caseness.sources.containers.opening import Opening
from caseness.sources.conversion import convert
from caseness.sources.fields import Field
from caseness.sources.formats.base import Layout, as_named
from caseness.sources.mapping import Vocabulary
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {"from_version": "INT", "from_code": "TEXT", "to_code": "TEXT", "is_approximate": "BOOLEAN"}
LINE = re.compile(r"\s*([A-Z0-9]{3,7})\s+([A-Z0-9]{3,7})\s+([01])([01])[01]\d\d\s*")


def layout(opening: Opening, input_name: str) -> Layout:
    mappings = []
    with opening.text() as text:
        for number, line in enumerate(text, 1):
            if found := LINE.fullmatch(line.upper()):
                mappings.append((found[1], None if found[4] == "1" else found[2], found[3]))
            elif line.strip():
                raise UserError(
                    f"{opening.file}, line {number}: expected two codes and five flags, such as "
                    "`3310  G309    10000`. Give the file as CMS publishes it, such as 2018_I9gem.txt."
                )
    version = _from_version(opening.file, mappings)
    rows = [list(TYPES), *((version, *mapping) for mapping in mappings)]
    return as_named(open_rows(replace(opening, expected=frozenset(TYPES)), rows))


def _from_version(file: str, mappings: list[tuple[str, str | None, str]]) -> int:
    """Only ICD-9 codes start with a digit, and only ICD-10 codes with a letter other than E or V."""

    def version(code: str | None) -> int | None:
        return None if not code or code[0] in "EV" else 9 if code[0].isdigit() else 10

    found = {version(source) for source, _, _ in mappings}
    found |= {{9: 10, 10: 9}.get(version(target) or 0) for _, target, _ in mappings}
    versions = [candidate for candidate in (9, 10) if candidate in found]
    if len(versions) != 1:
        raise UserError(f"{file} does not map one way between ICD-9 and ICD-10. Give each of CMS's files whole.")
    return versions[0]


VOCABULARY = Vocabulary("icd_mappings", list(TYPES), required=[(name,) for name in TYPES], layout=layout)


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    fields = [Field(name, "text") for name in ("person_id", *TYPES)]
    converted = [convert(reader, source, reader.tables(source, VOCABULARY), fields) for source in sources]
    return [f"SELECT file, row, {', '.join(TYPES)} FROM {each.table}" for each in converted]
