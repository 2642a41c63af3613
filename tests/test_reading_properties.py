"""However a file is saved, the published tables are the same. And whatever it holds stays text."""

import csv
import datetime
import io
import itertools
import json
import random

import pytest

from caseness import UserError
from caseness.database import connect
from caseness.steps.inputs import file_hashes, read
from caseness.warehouse.published import connect_published
from helpers import built, rows, write
from reading import read_files

DATE_SPELLINGS = ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%-d %b %Y", "%d-%b-%y", "%B %-d, %Y", "%d.%m.%Y"]
HEADER_SPELLINGS = [str, str.upper, lambda name: f" {name.replace('_', ' ').title()} "]
AWKWARD = ["it's", 'say "x"', "'); DROP TABLE t; --", "@{dataset}", "@this_model", "{{ 1/0 }}", "{% raw", "{0}", "$1 \\", "*/ x /*"]  # fmt: skip


def clean_tables():
    generator = random.Random(0)

    def day(offset):
        return datetime.date(2024, 1, 13) + datetime.timedelta(offset)

    def answers():
        return {f"phq9_{n}": generator.choice([0, 1, 2, 3] * 5 + [None]) for n in range(1, 10)}

    people = [(f"{n // 2:0{2 + n % 2}}", generator.randrange(60)) for n in range(12)]
    sittings = [(who, start + 9 * n) for who, start in people for n in range(generator.randint(1, 5))]
    return {
        "episodes": [
            {"person_id": who, "start_date": day(start), "site": f"0{start % 3}", "bmi": 20 + start / 4, "job": "None, so far"}
            for who, start in people
        ],
        "assessments": [{"person_id": who, "date": day(n), **answers(), "gad7": n % 21 + 0.5} for who, n in sittings],
        "interactions": [
            {"person_id": who, "date": datetime.datetime.combine(day(n + 1), datetime.time(n % 23, 5)), "action": "view"}
            for who, n in sittings
        ],
        "claims": [
            {"person_id": who, "date": day(n), "claim_id": f"c{n}", "diagnosis": generator.choice(["F32.9", "G30.9", "I10"])}
            for who, n in sittings
        ],
        "enrollment": [{"person_id": who, "start_date": day(0), "end_date": day(200 + n)} for who, n in people],
    }  # fmt: skip


def saved(table, seed):
    """Seed 0 is the clean file. The others vary in row order, duplicates, separator, header and dates at once."""
    generator = random.Random(f"{seed} {list(table[0])}")
    pick = generator.choice if seed else lambda options: options[0]
    separator, dates, header = pick(",;\t|"), pick(DATE_SPELLINGS), pick(HEADER_SPELLINGS)
    names = list(table[0])
    if seed:
        table = table + generator.choices(table, k=5)
        generator.shuffle(table)
        generator.shuffle(names)

    def spelled(value):
        if isinstance(value, datetime.date):
            return value.strftime(dates + " %H:%M" * isinstance(value, datetime.datetime))
        return str(value).replace(".", ",") if isinstance(value, float) and separator == ";" else value

    text = io.StringIO()
    for line in [map(header, names), *([spelled(row[name]) for name in names] for row in table)]:
        csv.writer(text, delimiter=separator, lineterminator=pick(["\n", "\n", "\n", "\r\n"])).writerow(line)
    return text.getvalue().encode()


def as_csv(table):
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    tables = clean_tables()
    files = {f"{name}_{seed}.csv": saved(table, seed) for name, table in tables.items() for seed in range(4)}
    datasets = {f"saved_{seed}": {name: f"{name}_{seed}.csv" for name in tables} for seed in range(4)}
    # Two extracts that overlap.
    for name, table in tables.items():
        files |= {f"{name}_3.csv": saved(table[:-3], 3), f"{name}_4.csv": saved(table[3:], 4)}
        datasets["saved_3"][name] = f"{name}_[34].csv"
    name = "it's @{x} {{ y }} [1].csv"
    files[name] = as_csv([["@id {{ x }}", *AWKWARD], *([text, *[text] * len(AWKWARD)] for text in AWKWARD)])
    own = {f"c{n}": text for n, text in enumerate(AWKWARD)}
    constant = {"value": "@{dataset} {{ 1/0 }} '"}
    who = {"person_id": "@id {{ x }}"}
    files["names.csv"] = as_csv([["person_id", "select", "a'; --", "@b {{ c }}", "größe"], ["it's", 1, 2, 3, 4]])
    datasets["awkward"] = {
        "episodes": [{"files": name, "columns": who | own | {"site": constant}}, "names.csv"],
        "assessments": {
            "files": name,
            "columns": who | {"day": 0, "phq9": 5, "visit": {"sql": "\"@this_model\" || '@x'"}},
            "where": "\"{0}\" <> '@{y}'",
        },
    }
    visits = itertools.product(range(30), "ab", range(3))
    scores = ([who, f"{who}{referral}", 7 * n, 20 - n * (who % 7)] for who, referral, n in visits)
    files["referrals.csv"] = as_csv([["person_id", "episode_id", "day", "phq9"], *scores])
    datasets["referrals"] = {"assessments": "referrals.csv"}
    files["shifted_claims.csv"] = b"person_id,date,diagnosis\nX,2150-06-01,311\nX,2152-01-01,F329\nY,2151-08-01,F329\n"
    deaths = [[who, "2150-01-01", "", death] for who in "XY" for death in ("2151-09-10", "2153-01-20")]
    files["shifted_cover.csv"] = as_csv([["person_id", "start_date", "end_date", "death_date"], *deaths])
    datasets["shifted"] = {"claims": "shifted_claims.csv", "enrollment": "shifted_cover.csv", "as_of": "2155-01-01"}
    study = {
        "method": "forecast",
        "dataset": "referrals",
        "outcome": {"instrument": "phq9", "event": "reliable_improvement"},
        "options": {"reviews": 3, "models": ["carry_forward"]},
    }
    settings = json.dumps({"datasets": datasets, "studies": {"s": study}})
    return built(tmp_path_factory.mktemp("saved"), {**files, "caseness.yaml": settings})


def test_two_referrals_of_one_person_are_two_episodes_in_one_fold(workspace):
    per_person = "SELECT count(DISTINCT episode_id), count(DISTINCT fold) FROM predictions GROUP BY person_id"
    assert rows(workspace, per_person) == [(2, 1)] * 30
    assert rows(workspace, "SELECT count(DISTINCT fold) FROM predictions") == [(5,)]


def test_how_files_are_saved_never_changes_a_published_table(workspace):
    # `run_inputs` records the files themselves.
    tables = "SELECT table_name FROM duckdb_columns WHERE column_name = 'dataset' AND table_name <> 'run_inputs'"
    filled = set()
    with connect_published(workspace) as connection:
        for (table,) in connection.execute(tables).fetchall():
            columns = "COLUMNS(lambda name: name NOT IN ('dataset', 'file', 'row'))"
            query = f"SELECT {columns} FROM {table} WHERE dataset = ? ORDER BY ALL"
            clean, *others = (connection.execute(query, [f"saved_{seed}"]).fetchall() for seed in range(4))
            assert others == [clean] * 3, table
            filled |= {table} if clean else set()
    assert filled >= {"assessments", "baselines", "diagnoses", "episodes", "review_periods"}


def test_shifted_claims_and_conflicting_death_dates(workspace):
    diagnoses = "SELECT person_id, year(date) FROM diagnoses WHERE dataset = 'shifted' AND code_set = 'depression'"
    assert sorted(rows(workspace, diagnoses)) == [("X", 2150), ("X", 2152), ("Y", 2151)]
    # X has a claim after the first date of death, and Y has none.
    ends = rows(workspace, "SELECT person_id, end_date::TEXT FROM observable_spans WHERE dataset = 'shifted'")
    assert sorted(ends) == [("X", "2153-01-20"), ("Y", "2151-09-10")]


def test_awkward_text_stays_text(workspace):
    columns = ", ".join(f"c{n}" for n in range(len(AWKWARD)))
    found = rows(workspace, f"SELECT site, person_id, {columns} FROM baselines WHERE dataset = 'awkward' ORDER BY 2")
    assert found == [("@{dataset} {{ 1/0 }} '", *[text] * (len(AWKWARD) + 1)) for text in sorted(AWKWARD)]
    visits = rows(workspace, "SELECT visit FROM assessments WHERE dataset = 'awkward'")
    assert sorted(visits) == sorted((f"{text}@x",) for text in AWKWARD)
    assert rows(workspace, 'SELECT "select", a, b_c, größe FROM baselines WHERE a IS NOT NULL') == [(1, 2, 3, 4)]


@pytest.mark.parametrize("name", list(clean_tables()))
def test_many_more_ways_of_saving_read_alike(tmp_path, name):
    files = {f"{seed}.csv": saved(clean_tables()[name], seed) for seed in range(13)}
    by_file = {file: [] for file in files}
    for file, *values in read_files(tmp_path, name, files, "DISTINCT file, * EXCLUDE (file, row)", "TRUE"):
        by_file[file].append(values)
    assert len(by_file["0.csv"]) >= len(clean_tables()[name])
    assert all(found == by_file["0.csv"] for found in by_file.values())


def test_a_misspelt_column_gives_its_line_and_leaves_nothing_behind(tmp_path):
    settings = "datasets:\n  d:\n    claims:\n      - a.csv\n      - files: a.csv\n        columns:\n          person_id: person_id\n          date: date\n          diagnosis: diagnossis\n"
    write(tmp_path, {"caseness.yaml": settings, "a.csv": b"person_id,date,diagnosis\r\n1,2024-04-03,F329\n"})
    sources = [
        "a.csv",
        {"files": "a.csv", "columns": {"person_id": "person_id", "date": "date", "diagnosis": "diagnossis"}},
    ]
    reading = {"workspace": str(tmp_path), "dataset": "d", "input": "claims", "sources": sources, "instruments": {}}
    reading["erased"] = None
    with connect() as connection:
        with pytest.raises(
            UserError, match=r"line 9: datasets.d.claims.1.columns.diagnosis: .*Did you mean `diagnosis`"
        ):
            next(read(connection, json.dumps(reading | {"hashes": file_hashes(reading)}), "claims"))
        assert connection.execute("SHOW ALL TABLES").fetchall() == []
    assert list((tmp_path / ".caseness" / "scratch").iterdir()) == []
