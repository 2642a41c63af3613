"""Drafts the sources for a table, from the names and values of its columns."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from caseness.drafting.draft import DraftSource, Finding, Line, guess, scalar
from caseness.drafting.open_questions import date_order, item_coding
from caseness.drafting.questionnaires import ASSUMED_STEP_DAYS, Score, scores_in, visit_day
from caseness.drafting.samples import Sample
from caseness.quoting import identifier
from caseness.sources.coding import instrument_codes
from caseness.sources.headers import is_plausible_header
from caseness.sources.identifiers import classify_identifier, is_identifying_key
from caseness.sources.names import snake_case, squashed
from caseness.workspace.instruments import Instrument

WHO = "(participant|patient|subject|subj|client|person|user|member|bene|record|study)"
# What each of our columns is often called, likeliest first.
NAMES = {
    "person_id": f"personid {WHO}(id|no|number) usubjid seqn (participant|patient|subject|client|person) id pid newid",
    "episode_id": "episodeid (referral|episode|course)(id|no|number)",
    "visit": "visit avisit timepoint session(no|number)? wave",
    "day": "day days (rel|study|visit)days? ady time",
    "start_date": r"\w*start\w* \w*(referral|enrol|random|from|begin)\w*",
    "end_date": r"\w*end(date|dt)? \w*(discharge|term)\w*",
    "birth_date": r"\w*birth\w* dob",
    "death_date": r"\w*death\w* dod",
    "treatment": "treatment (study|treatment|trial)?arm therapy treat trt intervention condition group",
    "site": "site(id)? clinic cent(er|re) poolinv",
    "sex": "sex gender",
    "age": "age",
    "race": "race",
    "county_fips": r"countyfips \w*fips\w*",
    "sampling_weight": "samplingweight",
    "treatment_contacts": "treatmentcontacts",
    "action": "action (event|activity|interaction)(type|name)?",
    "section": "section",
    "topic": "topic",
    "item": "item(no|number|code)? question",
    "score": r"score value\w* (total|result|answer|\w+score)",
    "claim_id": "claimid (claim|clm)(id|no|number)",
    "icd_version": r"icdversion \w*(version|codetype)",
    "setting": "setting claimtype",
    "utilization_days": "utili[sz]ationdays lengthofstay los",
}
DIAGNOSIS = r"(principal|primary)?(diagnosis|diag|dx|dgns|icd(9|10)?)(code|cd)?\d*"
MAX_CHARACTERISTICS = 40


@dataclass(frozen=True)
class Table:
    sample: Sample
    instruments: dict[str, Instrument]
    settings: list[Line]  # for each of its sources
    by_format: dict[str, str]  # our name -> the column that a format already reads as it

    def find(self, name: str) -> str | None:
        sample = self.sample
        among = sample.dates if name.endswith("_date") else list(sample.numbers) if name == "day" else None
        return self.by_format.get(name) or sample.find(NAMES[name], among)

    def line(self, name: str, column: str) -> Line:
        return Line(name, scalar(column), "" if squashed(column) == squashed(name) else guess("from its name"))

    def lines(self, *names: str) -> list[Line]:
        found = {name: self.find(name) for name in names if name not in self.by_format}
        return [self.line(name, column) for name, column in found.items() if column]

    @cached_property
    def identifying_keys(self) -> list[str]:
        return [name for name in self.sample.text if is_identifying_key(name, self.sample.summarize_values(name, []))]

    def is_identifier(self, column: str) -> bool:
        return bool(classify_identifier(column, self.sample.summarize_values(column, self.keys[:1])))

    @cached_property
    def person(self) -> str | None:
        """None where ids are absent, or so patchy that the rows must stand for people."""
        pseudonyms = [name for name in self.sample.text if name not in self.identifying_keys]
        column = self.by_format.get("person_id") or self.sample.find(rf"{NAMES['person_id']} \w+id", pseudonyms)
        column = column or next((name for name in self.identifying_keys if self.sample.has_repeats(name)), None)
        ids = self.sample.text[column] if column else []
        given = [value for value in ids if value]
        is_patchy = len(given) < 0.95 * len(ids) and len(set(given)) == len(given)
        return None if is_patchy else column

    @cached_property
    def keys(self) -> list[str]:
        return [column for column in (self.person, self.find("episode_id")) if column] if self.person else []

    @cached_property
    def is_repeated(self) -> bool:
        """Whether any episode has several rows."""
        return any(len(rows) > 1 for rows in self.sample.rows_by(self.keys))

    @cached_property
    def date(self) -> str | None:
        others = {self.find(name) for name in ("start_date", "end_date", "birth_date", "death_date")}
        dates = [column for column in self.sample.dates if column not in others and not self.is_birth_date(column)]
        if self.keys:  # a date of consent is one per person, where that of a sitting varies
            fixed = self.sample.unvarying(self.keys)
            dates = [column for column in dates if column not in fixed or squashed(column) == "date"] or dates
        return self.by_format.get("date") or self.sample.find(r"date \w*date\w* \w*", dates)

    def is_birth_date(self, column: str) -> bool:
        """One that never varies for a person, since an old trial's visits have dates as early as births."""
        return self.is_identifier(column) and len(self.sample.dates) > 1 and column in self.sample.unvarying(self.keys)

    @cached_property
    def times(self) -> list[object]:
        return self.sample.keys([column for column in [self.date or self.find("day")] if column])

    def source(self, input_name: str, columns: list[Line], questions: list[Line] | None = None) -> DraftSource:
        who = [] if "person_id" in self.by_format else [Line("person_id", "row_number", guess("a row is a person"))]
        who = [self.line("person_id", self.person)] if who and self.person else who
        if who and self.person in self.identifying_keys:
            note = "DECIDE: this would publish a direct identifier. If you can, export a pseudonym instead"
            who = [replace(who[0], note=note, is_off=True)]
        who += self.lines("episode_id") if input_name in ("episodes", "assessments", "interactions") else []
        read_as_dates = {line.value for line in columns if line.key.endswith("date")}
        dates = [name for name in self.sample.dates if scalar(name) in read_as_dates]
        settings = [*self.settings, *date_order(self.sample, dates), *(questions or [])]
        return DraftSource(input_name, self.sample.files, settings, who + columns)


def draft_table(table: Table) -> Finding | None:
    sample, person = table.sample, table.person
    finding = Finding([], squashed(person or sample.files[0]), set(filter(None, sample.text.get(person or "", []))))
    scores = scores_in(sample, table.instruments)
    diagnoses = [name for name in sample.text if re.fullmatch(DIAGNOSIS, squashed(name))]
    used = {score.column for score in scores}
    if scores:
        used |= _add_assessments(finding, table, scores)
    elif instrument := _instrument_column(table):
        used |= _add_long_form(finding, table, instrument)
    elif not person or not (
        table.by_format or is_plausible_header([name for name in sample.text if not name.isdigit()])
    ):
        return None
    elif table.find("action") and (table.date or table.find("day")):
        columns = _when(table) + table.lines("action", "section", "topic")
        return replace(finding, sources=[table.source("interactions", columns)])
    elif diagnoses and sample.dates and (table.is_repeated or table.find("claim_id") or table.date):
        return replace(finding, sources=[_claims(table, diagnoses)])
    elif table.find("start_date") and table.find("end_date") and _is_cover(table):
        names = ("start_date", "end_date", "birth_date", "age", "sex", "race", "county_fips", "death_date")
        return replace(finding, sources=[table.source("enrollment", table.lines(*names))])
    elif table.is_repeated and (table.date or table.find("day")) and (table.settings or table.find("score")):
        unknown = Line("phq9", "COLUMN", "DECIDE: which column holds a total, and of which instrument", is_off=True)
        finding.sources.append(table.source("assessments", [*_when(table), unknown]))
    _add_episodes(finding, table, used)
    return finding if finding.sources else None


def _is_cover(table: Table) -> bool:
    return bool(re.search("enrol|elig|cover", table.sample.files[0].lower()) or table.find("death_date"))


def _claims(table: Table, diagnoses: list[str]) -> DraftSource:
    dates = [name for name in table.sample.dates if name not in (table.find("birth_date"), table.find("death_date"))]
    date = table.sample.find(r"date \w*(thru|through|end|discharge)\w* \w*(service|from|admi)\w* \w*", dates)
    undecided = Line("date", "COLUMN", "DECIDE: which column has the date of the claim", is_off=True)
    columns = [table.line("date", date) if date else undecided]
    columns += table.lines("claim_id", "icd_version", "setting", "utilization_days")
    return table.source("claims", columns + [table.line(f"diagnosis_{n}", c) for n, c in enumerate(diagnoses, 1)])


def _when(table: Table) -> list[Line]:
    sample = table.sample
    if table.date:
        return [] if "date" in table.by_format else [table.line("date", table.date)]
    if day := table.find("day"):
        return [Line("day", scalar(day), "" if squashed(day) == "day" else guess("days since the start"))]
    counted = sample.find(f"weeks? {NAMES['visit']}", list(sample.numbers))
    if counted:
        sql = scalar(f"{ASSUMED_STEP_DAYS} * TRY_CAST({identifier(counted)} AS DOUBLE)")
        return [Line("day", f"{{sql: {sql}}}", guess(f"`{counted}` counts weeks"))]
    if not table.is_repeated:
        return [Line("day", "0", guess("everyone has one sitting"))]
    return [Line("date", "COLUMN", "DECIDE: which column says when; for a count of days, use `day`", is_off=True)]


def _add_assessments(finding: Finding, table: Table, scores: list[Score]) -> set[str]:
    """A source for each visit. Returns the further columns that it used."""
    sample, people = table.sample, table.sample.keys(table.keys)
    visits = sorted({score.visit for score in scores}, key=lambda visit: visit_day(visit) or (0, True))
    if "" in visits and table.is_repeated:
        visits = [""]  # a row is a sitting, so a column such as phq9_baseline only repeats one
    dates = {v: sample.find(f"date{squashed(v)} {squashed(v)}date", sample.dates) for v in visits if v}
    for visit in visits:
        own = [score for score in scores if score.visit == visit]
        if not visit:
            when = _when(table) + table.lines("visit")
        elif all(dates.values()):
            when = [table.line("date", dates[visit] or ""), Line("visit", f"{{value: {scalar(visit)}}}")]
        else:
            day, is_stated = visit_day(visit) or (0, True)
            note = guess(f"from `{visit}`" if is_stated else f"`{visit}` gives the order, but not the day")
            when = [Line("day", str(day), note), Line("visit", f"{{value: {scalar(visit)}}}")]
        columns = when + [table.line(score.name, score.column) for score in own]
        finding.sources.append(table.source("assessments", columns, item_coding(sample, own, table.instruments)))
        finding.sittings |= {
            (score.instrument, who, visit or when)
            for score in own
            for who, when, cell in zip(people, table.times, sample.text[score.column], strict=True)
            if cell
        }
    # Trial data often keeps the first score in a column of its own, repeated on every row.
    baseline = sample.find(
        "basval base baseline(score)?", [c for c in sample.unvarying(table.keys) if c in sample.numbers]
    )
    if baseline and visits == [""] and len({score.instrument for score in scores}) == 1 and not table.date:
        name = scores[0].instrument
        columns = [Line("day", "0"), Line(name, scalar(baseline), guess("the score at the start"))]
        finding.sources.append(table.source("assessments", columns))
        finding.sittings |= {(name, who, ("0",)) for who in people}
    return set(filter(None, [baseline, *dates.values()]))


def _instrument_of(table: Table, text: str | None) -> str | None:
    names = {squashed(name): name for name in table.instruments}
    return names.get(squashed(text or "")) or instrument_codes().get(text or "", (None,))[0]


def _instrument_column(table: Table) -> str | None:
    if not table.find("score"):
        return None
    return next(
        (c for c, cells in table.sample.text.items() if any(_instrument_of(table, t) for t in set(cells[:500]))), None
    )


def _add_long_form(finding: Finding, table: Table, instrument: str) -> set[str]:
    columns = [*_when(table), table.line("instrument", instrument), *table.lines("visit", "item", "score")]
    finding.sources.append(table.source("assessments", columns))
    text = table.sample.text
    names = {cell: _instrument_of(table, cell) for cell in set(text[instrument])}
    rows = zip(text[instrument], table.sample.keys(table.keys), table.times, strict=True)
    finding.sittings = {(name, who, when) for cell, who, when in rows if (name := names[cell])}
    return set(filter(None, [instrument, table.find("item"), table.find("score")]))


def _add_episodes(finding: Finding, table: Table, used: set[str]) -> None:
    """Whatever never varies for a person may describe their episode."""
    used = used | {
        *table.keys,
        *table.by_format.values(),
        *filter(None, [table.find("person_id"), table.find("day"), table.find("visit")]),
    }
    free = [name for name in table.sample.unvarying(table.keys) if name not in used and not table.is_identifier(name)]
    names = ("start_date", "end_date", "treatment", "site", "sex", "age", "sampling_weight", "treatment_contacts")
    known = {name: column for name in names if (column := table.find(name)) in free}
    finding.predictors = [name for name in ("treatment", "sex", "age") if name in known]
    columns = [table.line(name, column) for name, column in known.items() if column]
    # Beside scores, the other columns may have been recorded later, so they are only offered.
    is_off = bool(finding.sources)
    others = {snake_case(c): c for c in free if c not in known.values() and c not in table.sample.dates}
    others = {n: c for n, c in others.items() if re.fullmatch(r"[a-z][a-z0-9_]*", n) and n not in {*NAMES, "dataset"}}
    offered = [
        Line(name, scalar(column), "DECIDE: use this if it was known at the start" * is_off, is_off)
        for name, column in list(others.items())[:MAX_CHARACTERISTICS]
        if not _instrument_of(table, name)
    ]
    if columns or (offered and not is_off):
        finding.sources.append(table.source("episodes", columns + ([] if table.by_format else offered)))
