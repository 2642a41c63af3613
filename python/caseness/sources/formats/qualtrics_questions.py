"""What a Qualtrics export's further header rows say about each column: its question text and its ImportId."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

from caseness.sources.containers.opening import Opening
from caseness.sources.raw import RawTable

IDENTIFIER_PROMPT = re.compile(
    r"(?i)(^|\b(your|full|first|last|family|given) )(sur)?name\W*$|\b(your|full|home) (\w+ )?(name|address)\b"
    r"|\b(date of birth|birth ?date|post ?code|zip ?code|(phone|mobile|nhs|social security|medical record) number)\b"
)


@dataclass(frozen=True)
class Question:
    name: str
    cell: str
    text: str
    import_id: str

    @property
    def aliases(self) -> set[str]:
        return {_normalize_alias(alias) for alias in (self.text, self.import_id)} - {""}

    @property
    def asks_for_identifier(self) -> bool:
        is_choice = re.fullmatch(r"QID[\d_#]+", self.import_id)
        return not is_choice and bool(IDENTIFIER_PROMPT.search(self.text))


def _normalize_alias(alias: str) -> str:
    return " ".join(alias.lower().split())


def read_questions(opening: Opening, raw: RawTable) -> list[Question]:
    """Describe each column from the header rows below the first, which `raw.is_data` excludes."""
    query = f"SELECT [{', '.join(raw.cells)}], {raw.is_data} FROM {raw.relation} LIMIT 2"
    rows = [cells for cells, is_data in opening.connection.execute(query).fetchall() if not is_data]
    questions = []
    for name, cell, *headers in zip(map(str.strip, raw.names), raw.cells, *rows, strict=True):
        text, metadata = (header or "" for header in [*headers, "", ""][:2])
        questions.append(Question(name, cell, text, _parse_import_id(metadata)))
    return questions


def _parse_import_id(metadata: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        return str(json.loads(metadata.replace("'", '"'))["ImportId"])  # the legacy layout has single quotes
    return ""


def add_aliases(opening: Opening, raw: RawTable, questions: list[Question]) -> tuple[RawTable, set[str]]:
    """Return `raw` with a column for each alias that the settings use, and the shared names that these resolve."""
    names = {name.lower() for name in raw.header}
    requested = {_normalize_alias(name): name for name in opening.expected if name.strip().lower() not in names}
    matches = [(requested[key], question) for question in questions for key in question.aliases & requested.keys()]
    raw = replace(
        raw,
        names=[*raw.names, *(alias for alias, _ in matches)],
        cells=[*raw.cells, *(question.cell for _, question in matches)],
    )
    counts = Counter(question.name.lower() for question in questions)
    return raw, {question.name.lower() for _, question in matches if counts[question.name.lower()] > 1}
