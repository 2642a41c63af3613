"""Dialects, placeholders and typed containers: each is read correctly, or refused for its true cause."""

import zipfile
from datetime import date

import duckdb
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from caseness import UserError
from caseness.database import connect, explain
from caseness.errors import redact_cell_values
from caseness.sources.containers.merged_cells import find_ods_ranges
from caseness.sources.sentinels import find_sentinels
from caseness.sources.units import find_units
from caseness.sources.value_labels import find_no_answer_codes
from reading import read_files

LITERAL_QUOTES = 'person_id\tnote\tage\nA\t"low all week\t12\nB\tno change\t9\nC\thopeless"\t20\n'
AGES = list(range(18, 70))


@pytest.fixture
def read_column(tmp_path):
    def read(content, name, **source):
        return read_files(tmp_path, "episodes", content, "person_id, text", f"name = '{name}'", **source)

    return read


def test_literal_quotes_need_a_setting(read_column):
    with pytest.raises(UserError, match=r"lines 2 to 4.*`quote: none`"):
        read_column(LITERAL_QUOTES, "age")
    assert read_column(LITERAL_QUOTES, "age", quote="none") == [("A", "12"), ("B", "9"), ("C", "20")]
    assert read_column(LITERAL_QUOTES, "age", quote='"') == [("A", "20")]
    assert read_column('person_id,mood\nA,"low\ntired, sad"\n', "mood") == [("A", "low\ntired, sad")]


def test_backslash_escapes_need_a_setting(read_column):
    content = 'person_id,mood\nA,"feels \\"flat\\", a\\\\b"\nB,\\N\n'
    with pytest.raises(UserError, match=r"line 2.*`escape: \\`"):
        read_column(content, "mood")
    assert read_column(content, "mood", escape="\\") == [("A", 'feels "flat", a\\b')]


def test_repeated_header_and_spreadsheet_ids(read_column):
    content = 'person_id,site,sex\n"=""0017""",N,f\nPERSON_ID,SITE,SEX\n="0018",S,m\nPerson ID, Site ,Sex\n\'0019,S,m\n'
    assert read_column(content, "site") == [("0017", "N"), ("0018", "S"), ("0019", "S")]
    for header, message in (("SITE,PERSON_ID,SEX", "another order"), ("Person ID,Site,Gender", "other column names")):
        with pytest.raises(UserError, match=message):
            read_column(f"{content}{header}\n", "site")


def test_columns_with_one_name_are_chosen_by_occurrence(read_column):
    content = "person_id,Q1,q1\nA,x,y\n"
    with pytest.raises(UserError, match=r"occurrence: N.*1 to 2"):
        read_column(content, "b", columns={"person_id": "person_id", "b": "Q1"})
    columns = {"person_id": "person_id", "a": {"column": "Q1", "occurrence": 1}, "b": {"column": "Q1", "occurrence": 2}}
    assert read_column(content, "b", columns=columns) == [("A", "y")]


def test_merged_cells(read_column, tmp_path):
    workbook = openpyxl.Workbook()
    for row in ([], [None, "person_id", "site"], [None, "A", "North"], [None, "B"], [None, "C"]):
        workbook.active.append(row)
    workbook.active.merge_cells("C3:C4")
    workbook.save(tmp_path / "a.xlsx")
    assert read_column({}, "site", files="a.xlsx") == [("A", "North"), ("B", "North")]
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            """<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0" t:name="s">
                <t:table-row t:number-rows-repeated="2"/><t:table-row>
                <t:table-cell t:number-columns-repeated="3"/><t:table-cell t:number-rows-spanned="2"/>
            </t:table-row></t:table>""",
        )
    assert list(find_ods_ranges(tmp_path / "a.ods", "s")) == [((2, 3), (3, 3))]


@pytest.mark.parametrize(
    ("suffix", "display_format", "value"),
    [
        ("dta", "%tdDD/NN/CCYY", 23_389),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 23_389 * 86_400_000),
        ("sav", "EDATE8", (date(2024, 1, 14) - date(1582, 10, 14)).days * 86_400),
        ("xpt", "MMDDYYS10", 23_389),
    ],
)
def test_date_display_formats(tmp_path, suffix, display_format, value):
    write_file = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    frame = pd.DataFrame({"id": ["A"], "seen": [float(value)]})
    write_file(frame, str(tmp_path / f"a.{suffix}"), variable_format={"seen": display_format})
    source = {"files": f"a.{suffix}", "columns": {"person_id": "id", "start_date": "seen"}}
    assert read_files(tmp_path, "episodes", {}, "date", "date IS NOT NULL", **source) == [(date(2024, 1, 14),)]


def test_labelled_non_answers():
    labels = {"-5": "Missing: other", "-7": "Proxy", "999": "Weigert", "98": "Prefer not to say", "99": "99 or older"}
    assert find_no_answer_codes(labels | {"0": "None missing"}, [34, 51]) == {"-5", "-7", "999", "98"}
    assert find_no_answer_codes({"-3": "Much worse", "3": "Much better"}, [1, 2]) == set()


def test_sentinel_codes():
    columns = {
        "age": ([*AGES, 99], [999, -99, -1]),
        "student_age": ([18, 19, 20, 21, 22, 99], []),
        "weight": ([*AGES, 88, 99, 140], [888, 999.9, -9]),
        "rating": ([1, 2, 3, 4, 5] * 4, [-1, -1, -8, -8, 98, 99]),
        "smoker": ([0, 1] * 6, [9, 9]),
        "children": ([0, 1, 2] * 6 + [9], []),
        "visits": ([*range(40), 77, 99], []),
        "income": ([0, 999, 9_999, 99_999, *range(10_000, 80_000, 5_000)], [9_999_999, -9]),
        "phq9_change": ([*range(20), -9], []),
        "shift": ([*range(-9, 15)], [-99]),
        "days_to_start": ([*range(-5, 380)], []),
        "constant": ([999] * 9, []),
    }
    rows = ", ".join(f"('{name}', {value})" for name, (real, codes) in columns.items() for value in real + codes)
    sentinels = find_sentinels(
        connect(), f"SELECT name, number::DOUBLE AS number FROM (VALUES {rows}) t(name, number)", []
    )
    assert {name: set(codes) for name, codes in sentinels.items()} == {n: set(c) for n, (_, c) in columns.items() if c}


def test_sentinels_are_set_aside_unless_declared_real(tmp_path):
    content = "person_id,age,treatment_contacts\n" + "".join(f"{age},{age},8\n" for age in AGES) + "x,999,9999\n"
    select, only = "number, value", "person_id = 'x' AND name IS DISTINCT FROM 'person_id'"
    assert read_files(tmp_path, "episodes", content, select, only) == [(None, "999"), (None, "9999")]
    assert read_files(tmp_path, "episodes", content, select, only, not_missing=999) == [(999, None), (None, "9999")]


def test_units(read_column):
    assert read_column("person_id;weight\nA;71,5 kg\nB;80kg\nC;NA\nD;66\n", "weight") == [("A", "71.5"), ("B", "80"), ("D", "66")]  # fmt: skip
    with pytest.raises(UserError, match=r"`weight` has numbers in 2 units \(kg, lb\)"):
        read_column("person_id,weight\n" + "".join(f"{n},{n} {'kg' if n % 2 else 'lbs'}\n" for n in AGES), "weight")
    assert find_units(["£1,200", "£900"], 2) == ["£"]
    for categories in (["10 mg", "20 mg"], ["3A", "4B"], ["1st", "2nd"], ["<1 year", "2 years", "3+ years"]):
        assert find_units(categories, 4) == []


@pytest.mark.parametrize(
    ("start", "ends", "expected"),
    [
        ("2110-04-14", ["2110-12-31", "2210-01-05", "9999-12-31"], [date(2110, 12, 31), date(2210, 1, 5), None]),
        ("2020-01-01", ["2099-12-31", "2100-01-01", "2199-12-31"], [None] * 3),
    ],
)
def test_shifted_dates_are_read_and_placeholders_are_not(tmp_path, start, ends, expected):
    content = "person_id,start_date,end_date\n" + "".join(f"{n},{start},{end}\n" for n, end in enumerate(ends))
    assert read_files(tmp_path, "enrollment", content, "row, end_date, problem", "TRUE") == [
        (row, end, None) for row, end in enumerate(expected, 1)
    ]
    ends_read = read_files(tmp_path, "episodes", content, "date", "name = 'end_date'")
    assert ends_read == [(end,) for end in expected if end]


def test_conflicting_death_dates_are_reported(tmp_path):
    content = "person_id,start_date,end_date,death_date\nX,2016-01-01,,2018-09-10\nX,2019-01-01,,2021-03-05\n"
    content += "Y,2016-01-01,,2018-09-10\nY,2017-01-01,,2018-09-10\nY,2015-01-01,,\n"
    issues = read_files(tmp_path, "enrollment", content, "person_id, row, value", "problem IS NOT NULL")
    assert issues == [("X", 1, "2018-09-10"), ("X", 2, "2021-03-05")]


def test_cell_size_limit_holds_for_typed_files(read_column, tmp_path):
    frame = pd.DataFrame({"person_id": ["A"], "mood": ["x" * 2_000_001]})
    frame.to_parquet(tmp_path / "a.parquet")
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"))
    for file in ("a.parquet", "a.dta"):
        with pytest.raises(UserError, match=rf"{file}: a cell is longer than the limit of 2,000,000"):
            read_column({}, "mood", files=file)


def test_widest_episodes_file(tmp_path):
    lines = [["person_id", *(f"c{n}" for n in range(1_997))], ["A", *map(str, range(1_997))]]
    content = "".join(",".join(line) + "\n" for line in lines)
    assert read_files(tmp_path, "episodes", content, "count(*)", "name = 'c' || number::INT") == [(1_997,)]


@pytest.mark.parametrize(
    ("content", "source", "marker"),
    [
        ("person_id,age\n1,4711\n1,4712\n", {}, "4711"),
        ("person_id,start_date\n" + "1,MARKER\n" * 6, {}, "MARKER"),
        ("person_id,start_date\n1,03/04/2024\n", {}, "03/04"),
        ("person_id,start_date\n1,25/04/2024\n2,04/26/2024\n", {}, "2024"),
        ("person_id;age\n1;4.711\n", {}, "4.711"),
        ("person_id,age\n" + "".join(f"{n},{n} {'marker' if n % 2 else 'kg'}\n" for n in AGES), {}, "marker"),
        ("person_id,age\n1,MARKER\n", {"where": "age::INT > 1"}, "MARKER"),
        ("person_id,age\n1,MARKER\n", {"where": "strptime(age, '%Y') IS NULL"}, "MARKER"),
        ("person_id,age\n1,MARKER\n", {"files": {"t": "a.csv"}, "query": "SELECT error(age) AS person_id FROM t"}, "MARKER"),
    ],
)  # fmt: skip
def test_quiet_errors_quote_no_cell(tmp_path, content, source, marker):
    for is_quiet in (False, True):
        with redact_cell_values(is_quiet), pytest.raises(UserError, match=r"a\.csv") as error:
            read_files(tmp_path, "episodes", content, "*", **source)
        assert (marker in str(error.value)) != is_quiet


def test_quiet_explanation_quotes_no_line(tmp_path):
    (tmp_path / "a.csv").write_text("1\nMARKER,2\n")
    with pytest.raises(duckdb.Error, match="MARKER") as error:
        connect().execute(f"FROM read_csv('{tmp_path}/a.csv', columns = {{a: 'INT'}}, auto_detect = false)").fetchall()
    with redact_cell_values(True):
        assert "MARKER" not in explain(error.value)
