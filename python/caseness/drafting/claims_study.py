"""Chooses windows for a first progression study that fit within the years that the claims cover."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb
from ruamel.yaml import YAML

from caseness.database import connect
from caseness.drafting.draft import DraftSource, Line, guess
from caseness.drafting.samples import is_text, shortened
from caseness.errors import UserError
from caseness.methods.progression.options import ProgressionOptions
from caseness.quoting import literal
from caseness.sources.containers.opening import Opening
from caseness.sources.inputs import read_input
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.paths import Workspace
from caseness.workspace.seeds import seed

MAX_WHOLE_BYTES = 100_000_000  # above this only each file's first rows are read, and events are not counted
MIN_CLASS_COUNT = 15  # half as many again as a fit needs, since the count is approximate
DEFAULTS = ProgressionOptions.model_validate({})


@dataclass(frozen=True)
class Windows:
    washout_days: int
    landmark_days: int
    horizon_days: int


# Longest first.
CANDIDATES = (
    Windows(DEFAULTS.washout_days, DEFAULTS.landmark_days, DEFAULTS.horizon_days),
    Windows(365, 180, 730),
    Windows(180, 90, 365),
    Windows(90, 30, 365),
    Windows(0, 30, 180),
)


def draft_claims_study(workspace: Workspace, dataset: str, sources: list[DraftSource]) -> list[Line] | str:
    """Return the study's settings, or the reason that there is none."""
    lines = [Line("method", "progression", guess("from depression to Alzheimer's")), Line("dataset", dataset)]
    try:
        span_days, windows = _choose_windows(workspace, [s for s in sources if s.input in ("claims", "enrollment")])
    except UserError:  # a line marked DECIDE has to be settled before the files can be read
        return lines
    if windows is None:
        return (
            f"a study needs {MIN_CLASS_COUNT} people with depression who go on to Alzheimer's and {MIN_CLASS_COUNT} "
            f"who do not, and these {span_days:,} days of claims have fewer"
        )
    options = json.dumps(vars(windows)).replace('"', "")
    note = guess(f"shorter than the defaults, to fit {span_days:,} days of claims")
    return lines if windows == CANDIDATES[0] else [*lines, Line("options", options, note)]


def _choose_windows(workspace: Workspace, drafts: list[DraftSource]) -> tuple[int, Windows | None]:
    """Return the number of days that the data covers, and the longest windows that leave enough outcomes."""
    is_whole = sum((workspace.root / file).stat().st_size for d in drafts for file in d.files) <= MAX_WHOLE_BYTES
    with tempfile.TemporaryDirectory(dir=workspace.private("scratch")) as scratch, connect(scratch) as connection:
        reader = Reader(connection, workspace.root, Path(scratch), cuts_lines=False, has_enrollment=True)
        for name in ("claims", "enrollment"):
            blocks = [YAML(typ="safe").load("\n".join(d.written(0)))[0] for d in drafts if d.input == name]
            sources = [Source.model_validate(block) for block in blocks]
            sources = sources if is_whole else [_shorten_source(reader, source) for source in sources]
            query = read_input(reader, "draft", name, sources, {})
            connection.execute(f"CREATE VIEW {name} AS FROM ({query}) WHERE problem IS NULL")
        dates = "SELECT date FROM claims" + ("" if is_whole else " UNION ALL SELECT start_date FROM enrollment")
        [(span_days,)] = connection.execute(f"SELECT coalesce(max(date) - min(date), 0) FROM ({dates})").fetchall()
        if not is_whole:  # at least half a year of index dates must remain
            return span_days, next((w for w in CANDIDATES if sum(vars(w).values()) + 180 <= span_days), CANDIDATES[-1])
        _store_first_diagnoses(connection)
        return span_days, next((w for w in CANDIDATES if _count_rarer_outcome(connection, w) >= MIN_CLASS_COUNT), None)


def _shorten_source(reader: Reader, source: Source) -> Source:
    paths = []
    for file in source.files:
        opening = Opening(reader.connection, file, reader.root / file, reader.scratch, encoding=source.encoding)
        path = shortened(opening).path
        # A beneficiary file's year is in its name.
        name = opening.path.name.removesuffix(".gz")
        paths.append(str(path.rename(Path(tempfile.mkdtemp(dir=reader.scratch), name)) if is_text(file) else path))
    return source.model_copy(update={"files": paths, "encoding": "utf-8"})


def _store_first_diagnoses(connection: duckdb.DuckDBPyConnection) -> None:
    """Store each person's first date in each code set, and the ends of their cover. Gaps in cover are ignored."""
    codes = {row["code_set"]: f"{row['icd9']} {row['icd10']}".replace(".", "").split() for row in seed("code_sets")}

    def format_first_date(code_set: str) -> str:
        pattern = rf"\b({'|'.join(codes[code_set])})\b".replace("*", r"\w*")
        return f"min(date) FILTER (regexp_matches(diagnoses, {literal(pattern)}))"

    connection.execute(
        f"""CREATE TABLE first_diagnoses AS
            FROM (
                SELECT person_id, {format_first_date(DEFAULTS.condition)} AS index_date,
                    {format_first_date(DEFAULTS.target)} AS target_date,
                    {format_first_date(DEFAULTS.exclusion)} AS exclusion_date
                FROM claims GROUP BY person_id
            ) JOIN (
                SELECT person_id, min(start_date) AS covered_from, max(death_date) AS death_date,
                    max(least(end_date, death_date, (SELECT max(date) FROM claims))) AS covered_until
                FROM enrollment WHERE start_date IS NOT NULL GROUP BY person_id
            ) USING (person_id)"""
    )


def _count_rarer_outcome(connection: duckdb.DuckDBPyConnection, windows: Windows) -> int:
    landmark = f"index_date + {windows.landmark_days}"
    horizon = f"{landmark} + {windows.horizon_days}"
    [(count,)] = connection.execute(
        f"""SELECT least(count(*) FILTER (has_event), count(*) FILTER (NOT has_event AND is_observed)) FROM (
                SELECT (target_date <= least({horizon}, covered_until)) IS TRUE AS has_event,
                    covered_until >= least({horizon}, death_date) AS is_observed
                FROM first_diagnoses
                WHERE covered_from <= index_date - {windows.washout_days} AND covered_until > {landmark}
                    AND (exclusion_date <= {landmark}) IS NOT TRUE
            )"""
    ).fetchall()
    return count
