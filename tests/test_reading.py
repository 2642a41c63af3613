"""Files as people save them give the clean file's rows, or a message that names the cause."""

import datetime
import gzip

import pandas as pd
import pytest

from caseness import UserError
from caseness.database import connect
from caseness.sources import episodes
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from reading import INSTRUMENTS, read_files

ITEMS = ",".join(f"phq9_{n}" for n in range(1, 10))
APRIL_3, APRIL_25 = datetime.date(2024, 4, 3), datetime.date(2024, 4, 25)
CLEAN = "person_id,date,phq9\n001017,2024-04-03,10.5\n1017,2024-04-25,7\n"
CLEAN_ROWS = [(1, "001017", APRIL_3, 10.5), (2, "1017", APRIL_25, 7.0)]


@pytest.fixture
def read(tmp_path):
    def run(content, select="row, person_id, date, supplied_total", name="assessments", **options):
        return read_files(tmp_path, name, content, select, **{"files": "*.csv", **options})

    return run


def issues(read, content, **source):
    return read(content, "row, column_name, value", only="problem IS NOT NULL", **source)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\n\n,,\n"),
        b"\n\nScores, exported 2024\n\n" + CLEAN.encode(),
        "Scores,,\n,,\n" + CLEAN,
        '"Talking" service, "April" scores\n' + CLEAN,
        CLEAN.replace("phq9", "PHQ-9").replace("person_id", "Person ID"),
        CLEAN.replace("phq9", " Phq 9 "),
        CLEAN.replace("\n1017,", "\n1017.0,"),
        CLEAN + "Total,2024-04-25,17.5\n",
        CLEAN.replace("\n1017,", "\nperson_id,date,phq9\n1017,"),
        CLEAN.replace("\n", "\r\n", 1).encode(),
        CLEAN.replace("10.5\n", "10.5\r\n").encode(),
        CLEAN.replace("7\n", "7\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n1017,", '\n"1017\t\n",').encode(),
        CLEAN.replace("\n", "\n  \t\n").encode(),
        CLEAN.replace("\n", "\n , ,\n").encode(),
        b'"Scores,\nby person"\n\n' + CLEAN.encode(),
        CLEAN.replace("\n1017,", "\n\ufeffperson_id,date,phq9\n1017,").encode("utf-8-sig"),
        CLEAN.replace("2024-04-03", "20240403.0"),
    ],
)
def test_layouts_read_as_the_clean_file(read, content):
    assert read(content) == CLEAN_ROWS


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y%m%d", "%-d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%B %-d, %Y", "%d%b%Y", "%Y/%m/%d", "%d.%m.%Y"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%-m/%-d/%Y 11:30 PM", "%d/%m/%Y 09:15"),
        *("%Y-%m-%d 23:30:00", "%Y-%m-%dT23:30:00-05:00", "%Y-%m-%dT00:30+01", "%Y-%m-%dT23:30:00.123Z"),
    ],
)
def test_dates_read_as_written(read, spelling):
    content = CLEAN.replace("2024-04-03", f'"{APRIL_3:{spelling}}"').replace("2024-04-25", f'"{APRIL_25:{spelling}}"')
    assert read(content) == CLEAN_ROWS


def test_spreadsheet_dates_and_times(read):
    content = "person_id,date,phq9\n1,45385.75,1\n2,4/25/2024 6:00 PM,1\n3,2024-04-03,1\n"
    assert read(content, "date, time_of_day") == [(APRIL_3, 0.75), (APRIL_3, None), (APRIL_25, 0.75)]


def test_ambiguous_dates_need_a_format_or_another_file(read):
    ambiguous = "person_id,date,phq9\n1,03/04/2024,5\n"
    with pytest.raises(UserError, match=r"a\.csv.*reads both ways.*date_format"):
        read(ambiguous)
    assert read(ambiguous + "1,2024-04-03,5\n", "date", date_format="%d/%m/%Y") == [(APRIL_3,)] * 2
    assert read(ambiguous, "date", date_format="%d/%m/%Y") == [(APRIL_3,)]
    assert read({"b.csv": "person_id,date,phq9\n1,25/04/2024,5\n"}, "date") == [(APRIL_3,), (APRIL_25,)]


def test_gzip_encoding_and_parquet(read, tmp_path):
    assert read({"a.gz": gzip.compress(CLEAN.encode())}, files="a.gz") == CLEAN_ROWS
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == CLEAN_ROWS
    typed = pd.DataFrame(
        {"person_id": [1017.0], "date": [pd.Timestamp(APRIL_3)], "phq9": [10.5], "gad7": [float("nan")]}
    )
    typed.to_parquet(tmp_path / "a [1].parquet")
    assert read({}, files="a [1].parquet", only="TRUE") == [(1, "1017", APRIL_3, 10.5)]


@pytest.mark.parametrize(
    ("content", "source", "message"),
    [
        (CLEAN + "9,2024-04", {}, r"a\.csv, line 4.*cut off"),
        (CLEAN + '9,"2024-04', {}, "cut off"),
        ({"a.gz": gzip.compress(CLEAN.encode() * 50)[:-20]}, {"files": "a.gz"}, "copied whole"),
        (b"", {}, "is empty"),
        (CLEAN.replace("1017", "Zoë").encode("cp1252"), {}, "`encoding`"),
        ((CLEAN + "1,2024-01-01,1\n" * 2000 + "Zoë,2024-01-01,1\n").encode("cp1252"), {}, "`encoding`"),
        (CLEAN, {"files": "nothing*.csv"}, "No file matches"),
        ({"a.parquet": b"not parquet"}, {"files": "a.parquet"}, r"a\.parquet"),
        ({"a.parquet": b"PAR1" + b"\r" * 40 + b"\x10\0\0\0PAR1"}, {"files": "a.parquet"}, "is damaged"),
        (CLEAN.replace("person_id", "client"), {}, "no `person_id` column"),
        (CLEAN.replace("phq9", "mood"), {}, "has no scores.*mood"),
        (
            CLEAN,
            {"columns": {"person_id": "person_id", "date": "date", "phq9": "phq_total"}},
            "no column `phq_total`",
        ),
        (CLEAN, {"columns": {"person_id": "person_id", "date": "date", "phq": "phq9"}}, "Did you mean `phq"),
        (CLEAN, {"where": "phq9 > 5"}, "Every column is text"),
        ("person_id,day,phq9,PHQ 9\n1,0,3,4\n", {}, "both be read as `phq9`"),
        ("person_id,day,phq1,phq2,phq3,phq8,phq9\n1,0,3,3,3,3,3\n", {}, "looks like an item"),
        ("person_id;day;phq9\n1;1.200;3\n", {}, "1.200 in `day` may be a decimal or thousands"),
        ("person_id,date,phq9\n" + "1,19816,3\n" * 6, {}, "not a date"),
        (CLEAN, {"where": "phq = '5'"}, "where: a.csv has no column `phq`. Did you mean `phq9`"),
        pytest.param(CLEAN.replace("phq9", "phq9" + ",x" * 20_000), {}, "limit is 20,000", id="columns"),
        pytest.param("x" * 2_000_001, {}, "line 1.*limit of 2,000,000", id="first line"),
        pytest.param(
            CLEAN * 40 + "x" * 2_000_001 + ",,\n" + CLEAN, {}, "line 121.*limit of 2,000,000", id="later line"
        ),
        ("person_id,day,phq9_1,phq9_2\n1,0,3,3\n", {}, "no column for phq9_3"),
        ("person_id,date,phq9\n1,25/04/2024,5\n1,04/26/2024,5\n", {}, "day-first.*month-first"),
        (f"person_id,day,{ITEMS}\n" + "1,0,1,2,3,4,1,2,3,4,1\n", {}, "item_offset: 1"),
        ("person_id,day,phq9\n" + "1,0,99\n" * 6 + "2,0,5\n" * 50, {}, r"(?s)6 of 56 rows.*99.*`missing`"),
        ("person_id,day,phq9\n" + "1.23457E+11,0,9\n" * 6, {}, "spreadsheet has rounded"),
        ({"a.csv": CLEAN, "b.csv": CLEAN}, {"columns": {"person_id": "row_number"}}, "different people"),
    ],
)
def test_a_bad_file_stops_with_its_cause(read, content, source, message):
    with pytest.raises(UserError, match=message):
        read(content, **source)


def test_a_few_bad_values_are_set_aside(read):
    content = f"person_id,date,{ITEMS}\n1,2024-02-30,{'1,' * 8}1\n2,2024-03-01,7,0,0,0,0,0,0,0,0\n,2024-03-01,{'1,' * 8}1\n4,,,,,,,,,,\n"
    assert issues(read, content) == [(1, "date", "2024-02-30"), (2, "phq9_1", "7"), (3, "person_id", None)]
    assert read(content, "person_id, answers") == [("2", [None, *[0] * 8])]


def test_item_codings(read):
    content = f"person_id,day,{ITEMS},phq9_10,gad7\n1,7,2,UNK,0,NA,.,9,Not at all,NEARLY EVERY DAY,1,3,9\n"
    assert read(content, "day, instrument, supplied_total, answers", only="TRUE", missing=["UNK", 7, 9]) == [
        (7, "gad7", 9, None),
        (7, "phq9", None, [2, None, 0, None, None, None, 0, 3, 1]),
    ]
    assert read(f"person_id,day,{ITEMS}\n1,0,1,2,3,4,1,2,3,4,1\n", "answers", item_offset=1) == [
        ([0, 1, 2, 3, 0, 1, 2, 3, 0],)
    ]


def test_long_form(read):
    content = """
        person_id,day,instrument,item,score
        1,0,PHQ-9,,9
        1,0,phq9,phq9_2,3
        1,0,phq9,Q3,9
        1,0,phq9,10,2
        1,0,gad7,1,5
        1,0,wsas,,35
    """
    kept = read(content, "row, instrument, item, supplied_total, answer", only="is_long_form", missing=[9])
    assert kept == [
        (1, "phq9", None, 9, None),
        (2, "phq9", 2, None, 3),
        (3, "phq9", 3, None, None),
        (5, "gad7", 1, None, None),
    ]
    assert issues(read, content, missing=[9]) == [(5, "score", "5")]
    assert read(content, "caution, value", only="caution IS NOT NULL") == [("unknown_instrument", "wsas")]


def test_columns_where_and_query(read):
    files = {"a.csv": 'ID,it\'s "{x}",arm\nx,4,1\ny,5,2\nz,6,1\n', "b.csv": "arm,days\n1,2.9\n2,-0.5\n"}
    columns = {
        "person_id": "row_number",
        "day": 0,
        "visit": {"value": "@{v}'"},
        "phq9": 'it\'s "{x}"',
        "gad7": {"sql": "arm::INT + 1"},
    }
    assert read(files, "person_id, visit, supplied_total", files="a.csv", columns=columns, only="instrument = 'phq9'") == [
        ("1", "@{v}'", 4), ("2", "@{v}'", 5), ("3", "@{v}'", 6),
    ]  # fmt: skip
    query = "SELECT id AS person_id, days AS day, 2.0 * arm::INT AS phq9 FROM a JOIN b USING (arm) WHERE id <> 'z';"
    joined = read(files, "person_id, day, supplied_total", files={"a": "a.csv", "b": "b.csv"}, query=query)
    assert joined == [("x", 2, 2), ("y", -1, 4)]


def test_decimal_marks_are_settled_by_the_column(read):
    def numbers(content, **source):
        return [n for (n,) in read(content, "number", name="episodes", only="name = 'w'", **source)]

    assert numbers('person_id,w\n1,"0,875"\n2,"1,125"\n') == [0.875, 1.125]
    assert numbers("person_id;w;x\n1;1.200;0,5\n") == [1200]
    assert numbers("person_id;w\n1;21\u00a0500,5\n2;\u22123\n3;1 200\n") == [-3, 1200, 21500.5]
    columns = {"person_id": "person_id", "x": "x", "w": {"sql": "replace(w, ',', '.')::DOUBLE"}}
    assert numbers("person_id;w;x\n1;1,125;0,5\n", columns=columns) == [1.125]


def test_latest_only(read):
    assert read({"1.csv": CLEAN.replace("1017", "old"), "2.csv": CLEAN}, latest_only=True) == CLEAN_ROWS


def test_characteristics(read, tmp_path):
    content = 'person_id,Age,education,status,site,row,income\n1,30,None,NA,006,a,"1,200"\n2,NA,Degree,ok,7,b,900\n3,forty,None,ok,7,c,\n4,41,,,,,\n'
    cells = read(content, "name, text, number", name="episodes", only="person_id = '1' AND name <> 'person_id'")
    assert cells == [
        ("age", "30", 30), ("education", "None", None), ("income", "1200", 1200), ("row", "a", None), ("site", "006", None),
        ("status", "NA", None),
    ]  # fmt: skip
    assert issues(read, content, name="episodes") == [(3, "Age", "forty")]
    source = Source(files="a.csv", columns={"person_id": "person_id", "age": {"column": "Age", "type": "category"}})
    assert episodes.describe_columns(Reader(connect(), tmp_path, tmp_path), [source], INSTRUMENTS).types == {
        "age": "category"
    }


def test_a_conflict_within_an_episodes_file_stops(read):
    with pytest.raises(UserError, match=r"rows 1 and 3.*`age`.*episode_id"):
        read("person_id,age\n1,30\n1,\n1,31\n", "*", name="episodes")


def test_limits_on_characteristics_and_levels(read):
    with pytest.raises(UserError, match=r"2,002 columns.*limit is 2,000"):
        read("person_id," + ",".join(f"c{n}" for n in range(2_001)) + "\n", "*", name="episodes")
    clicks = "person_id,day,action,topic\n" + "".join(f"1,0,view,{n}\n" for n in range(100_001))
    with pytest.raises(UserError, match="`topic` has 100,001 different values"):
        read(clicks.encode(), "*", name="interactions")


def test_rows_keep_their_numbers_when_read_on_several_cores(read, tmp_path):
    """DuckDB gives each core 8 MB at a time. Each row's id is its own position."""
    rows = "SELECT i AS person_id, '2024-04-03' AS date, 'F329' AS diagnosis, repeat('x', 200) FROM range(1, 200001) AS r(i)"
    connect().execute(f"COPY ({rows}) TO '{tmp_path / 'b.csv'}'")
    first = "person_id,date,diagnosis\n1,25/04/2024,311\n"  # stored last, since it needs a second look
    assert read(first, "count(*), count_if(person_id::INT <> row)", name="claims", missing=list("abcdefg")) == [
        (200_001, 0)
    ]
