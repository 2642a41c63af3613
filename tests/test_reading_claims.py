"""Claims, enrolment, county and mapping files, as CMS and others give them."""

import csv
import hashlib
import itertools
import random
from datetime import date, timedelta
from functools import partial

import numpy as np
import pytest

from caseness import UserError
from caseness.database import connect
from caseness.erased_ids import Erased
from caseness.sources.containers import cutting
from caseness.sources.formats.cms_lds import headers
from caseness.sources.inputs import read_input
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.seeds import seed
from helpers import write
from reading import read_files

PUBLISHED_LAYOUTS = {
    "j_inpatient": "lds_J_inpatient_base",
    "j_skilled_nursing": "lds_J_snf_base",
    "k_inpatient": "lds_K_inpatient_base",
    "k_skilled_nursing": "lds_K_snf_base",
    "denominator": "lds_denominator",
    "mbsf": "lds_mbsf",
}
CLAIM = {
    "DSYSRTKY": "100000001", "CLAIMNO": "7", "THRU_DT": "20150930", "UTIL_DAY": "4", "ADMTG_DGNS_CD": "3310",
    "PRNCPAL_DGNS_CD": "0311", "ICD_DGNS_CD1": "0311", "ICD_DGNS_CD3": "e8788 ", "ICD_DGNS_CD25": "V5869",
    "DOB_DT": "3", "GNDR_CD": "2", "RACE_CD": "6", "STATE_CD": "01", "CNTY_CD": "010",
}  # fmt: skip
SPAN = "start_date, end_date"


@pytest.fixture
def read(tmp_path):
    return partial(read_files, tmp_path)


def line(names, cells):
    return ",".join(cells.get(name, "") for name in names) + "\n"


def covered(months, **cells):
    """A year of enrolment. A letter stands for each month: observable, in a plan, with Part A alone, or blank."""
    buy_in, plan = {"o": "3", "O": "C", "p": "3", "a": "1", "-": ""}, {"o": "0", "O": "4", "p": "C", "a": "0", "-": ""}
    for month, letter in enumerate(months, 1):
        for number in (f"{month}", f"{month:02}"):
            cells |= {f"BUYIN{number}": buy_in[letter], f"HMOIND{number}": plan[letter]}
    return {"DSYSRTKY": "1", "RFRNC_YR": "2016", **cells}


def published(shared, layout):
    with (shared / "data" / "layouts" / f"{PUBLISHED_LAYOUTS[layout]}.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("layout", PUBLISHED_LAYOUTS)
def test_lds_layouts_read_with_any_header(read, shared, layout):
    columns = published(shared, layout)
    short, long = ([c.get(kind, c["short_name"]) for c in columns] for kind in ("short_name", "long_name"))
    assert len(headers()[layout]) == len(short)
    assert all(
        ours in ("", theirs, theirs.replace("0", "", 1)) for ours, theirs in zip(headers()[layout], short, strict=True)
    )
    if layout in ("denominator", "mbsf"):
        cells = covered("ooOOppoooooa", AGE="70", SEX="1", RACE="2", STATE_CD="05", CNTY_CD="200", DEATH_DT="20161130")
        name, select = "enrollment", f"{SPAN}, birth_date, sex, race, county_ssa, death_date"
        person = (date(1946, 1, 1), "male", "black", "05200", date(2016, 11, 30))
        expected = [(date(2016, 1, 1), date(2016, 4, 30), *person), (date(2016, 7, 1), date(2016, 11, 30), *person)]
    else:
        cells, name = CLAIM, "claims"
        select = "date, claim_id, icd_version, diagnoses, setting, utilization_days, age_band, sex, race, county_ssa"
        claim = (date(2015, 9, 30), "7", 9 if layout[0] == "j" else None, "0311 0311 E8788 V5869", layout[2:], 4)
        expected = [(*claim, "70-74", "female", "north american native", "01010")]
    row, short_header, long_header = line(short, cells), ",".join(short) + "\n", ",".join(long) + "\n"
    files = {
        "absent.csv": row,
        "short.csv": short_header + row,
        "lower.csv": short_header.lower() + row,
        "long.csv": long_header + row,
        "repeated.csv": long_header + short_header + row + long_header,
        "titled.csv": line(short, {"DSYSRTKY": "Extract"}) + short_header + row,
        "late.csv": row + short_header.lower(),
    }
    found = read(name, files, f"file, row, {select}", only="TRUE", format="cms_lds")
    assert found == [(file, 1, *values) for file in sorted(files) for values in expected]


def test_every_layout_names_its_source():
    assert {row["layout"] for row in seed("lds_layouts") if row["source"]} == PUBLISHED_LAYOUTS.keys()


def test_lds_version_flags_and_unknown_codes(read):
    names = headers()["j_inpatient"]
    rows = [
        CLAIM | {"PRNCPAL_DGNS_VRSN_CD": "0", "DOB_DT": "0", "GNDR_CD": "0", "RACE_CD": "0", "CNTY_CD": "999"},
        CLAIM | {"PRNCPAL_DGNS_VRSN_CD": "9", "STATE_CD": "1", "CNTY_CD": "10", "DOB_DT": "6"},
        {"DSYSRTKY": "2", "THRU_DT": "20160101"},
    ]
    select = "row, icd_version, diagnoses IS NULL, age_band, sex, race IS NULL, county_ssa"
    assert read("claims", "".join(line(names, row) for row in rows), select, only="TRUE", format="cms_lds") == [
        (1, 10, False, None, None, True, None),
        (2, 9, False, "85 and over", "female", False, "01010"),
        (3, 9, True, None, None, True, None),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("claims", "1," * 99 + "1\n", "no header and 100 columns.*162, 213, 229, 256"),
        ("claims", line(headers()["mbsf"], covered("o" * 12)), "79 columns.*right input"),
        ("enrollment", "DSYSRTKY,THRU_DT\n1,20160101\n", "no `RFRNC_YR`"),
        ("claims", line(headers()["k_inpatient"], CLAIM) + "1,2,3", "line 2.*cut off"),
    ],
)
def test_lds_refusals(read, name, content, message):
    with pytest.raises(UserError, match=message):
        read(name, content, "*", format="cms_lds")


@pytest.mark.parametrize("quote", ["", '"'])  # with quotes, lines are not cut
def test_lds_months_become_spans(read, quote):
    generator = random.Random(0)
    years = ["o" * 12, "p" * 12, "O" * 12, "-" * 12, *("".join(generator.choices("ooOpa-", k=12)) for _ in range(200))]
    expected = []
    for row, months in enumerate(years, 1):
        days = [date(2016, 1, 1) + timedelta(n) for n in range(366)]
        runs = [
            list(run) for is_on, run in itertools.groupby(days, lambda d, m=months: m[d.month - 1] in "oO") if is_on
        ]
        expected += [(row, run[0], run[-1], days[0]) for run in runs] or [(row, None, None, days[0])]
    content = "".join(line(headers()["denominator"], covered(months, RFRNC_YR="16")) for months in years)
    content = content.replace(",16\n", f",{quote}16{quote}\n")
    assert read("enrollment", content, f"row, {SPAN}, recorded_date", format="cms_lds") == expected


def test_lds_ids_of_zeros_are_set_aside_however_many(read):
    rows = [covered("o" * 12, DSYSRTKY="000000000")] * 9 + [covered("o" * 12, STATE_CNTY_FIPS_CD_02="01001")]
    content = "".join(line(headers()["mbsf"], row) for row in rows)
    found = read("enrollment", content, "person_id, county_fips, problem", only="row > 8", format="cms_lds")
    assert found == [("1", "01001", None), (None, None, "an id of all zeros, which links to no one")]


def test_plain_claims(read):
    content = """
        person_id,date,Diagnosis 2,diagnosis_1,icd_version,utilization_days
        1,2016-01-01,G309,G30.9,ICD-10-CM,2
        2,2016-01-01,g309 ,,10,
        3,2016-01-01,NA,0311,9,
        4,2016-01-01,,,,
        5,2016-01-01,OTHER,"311; 296.20",11,-1
    """
    assert read("claims", content, "row, diagnoses, icd_version, utilization_days") == [
        (1, "G309 G309", 10, 2), (2, "G309", 10, None), (3, "0311", 9, None), (4, None, None, None), (5, "311 29620 OTHER", None, None),
    ]  # fmt: skip
    assert read("claims", content, "row, value", only="problem IS NOT NULL") == [(5, "-1"), (5, "11")]


def test_plain_enrollment(read):
    content = """
        person_id,start_date,end_date,age,sex,race,county_fips
        1,2016-01-01,2016-12-31,70,F,White,1001
        2,2016-01-01,,,Male,,46102
        3,2016-01-01,9999-12-31,,U,,
        4,2016-01-01,2016-02-30,,,,
        5,2016-01-01,2015-01-01,,,,
    """
    assert read("enrollment", content, "row, end_date, birth_date, sex, race, county_fips") == [
        (1, date(2016, 12, 31), date(1946, 1, 1), "female", "White", "01001"),
        (2, None, None, "male", None, "46102"),
        (3, None, None, None, None, None),
    ]
    assert read("enrollment", content, "row", only="problem IS NOT NULL") == [(4,), (5,)]


def test_synpuf_cover_is_a_whole_year_or_until_death(read):
    header = "DESYNPUF_ID,BENE_BIRTH_DT,BENE_DEATH_DT,BENE_SEX_IDENT_CD,BENE_RACE_CD,SP_STATE_CODE,BENE_COUNTY_CD,BENE_HI_CVRAGE_TOT_MONS,BENE_SMI_CVRAGE_TOT_MONS,BENE_HMO_CVRAGE_TOT_MONS\n"
    cases = [("", "12,12,0"), ("", "12,11,0"), ("", "12,12,1"), ("20090601", "6,12,0"), ("20090601", "5,5,0")]
    content = header + "".join(f"A,19400101,{death},1,5,05,410,{months}\n" for death, months in cases)
    ends = read("enrollment", {"DE1_0_2009_Beneficiary.csv": content}, "row, end_date", format="cms_synpuf")
    assert ends == [(1, date(2009, 12, 31)), (2, None), (3, None), (4, date(2009, 6, 30)), (5, None)]
    with pytest.raises(UserError, match="no `year`"):
        read("enrollment", content, "*", format="cms_synpuf")


def test_synpuf_claims(shared):
    def count(select, only):
        return read_files(
            shared / "data" / "synpuf", "claims", {}, select, only, files="*Inpatient*", format="cms_synpuf"
        )

    alzheimers = "count(DISTINCT person_id) FILTER (list_contains(string_split(diagnoses, ' '), '3310'))"
    assert count(f"count(*), count(problem), {alzheimers}", "TRUE") == [(57_336, 0, 1_793)]


def test_publishers_county_and_mapping_files(shared):
    read = partial(read_files, shared / "data", content={})
    select = "county_ssa, rucc, year, problem"
    assert read("counties", select=select, only="county_fips IN ('01001', '35013') OR problem IS NOT NULL", files="counties/*") == [
        ("01000", None, None, None), ("32060", None, None, None),
        (None, 2, 2013, None), (None, 2, 2023, None), (None, 3, 2013, None), (None, 3, 2023, None),
    ]  # fmt: skip
    select = "from_version, count(*), count(*) - count(to_code), max(to_code) FILTER (from_code IN ('3310', 'G309'))"
    lines = [len((shared / "data" / "icd" / f"2018_I{v}gem.txt").read_text().splitlines()) for v in (9, 10)]
    found = read("icd_mappings", select=select, only="TRUE GROUP BY 1", files="icd/*gem.txt")
    assert found == [(9, lines[0], 422, "G309"), (10, lines[1], 731, "3310")]


def test_shortage_areas(read):
    files = {
        "new.csv": "fips_st_cnty,cnty_name,hpsa_prim_care_23,hpsa_mentl_hlth_22\n1001,Autauga,1,2\n01003,Baldwin,0,\n",
        "old.csv": "f00002,f0979217\n01001,2\n",
    }
    assert read("counties", files, "county_fips, shortage_kind, shortage, year, row", only="TRUE") == [
        ("01001", "dental", "part", 2017, 1),
        ("01001", "mental_health", "part", 2022, 1),
        ("01001", "primary_care", "whole", 2023, 1),
        ("01003", "primary_care", "none", 2023, 2),
    ]
    with pytest.raises(UserError, match="no `rucc` or `shortage` or `county_ssa`"):
        read("counties", "fips,population\n01001,5\n", "*")


def test_mapping_direction_and_flags(read):
    content = "V1582 Z87891  00000\n36570 NoDx    11000\n"
    select = "from_version, from_code, to_code, is_approximate"
    assert read("icd_mappings", content, select) == [(9, "36570", None, True), (9, "V1582", "Z87891", False)]
    with pytest.raises(UserError, match="line 3"):
        read("icd_mappings", content + "3310  G3", select)


def test_erased_people_are_dropped_before_any_check(read):
    erased = Erased("s'alt", [hashlib.sha256(b"s'alt1017").hexdigest()])
    content = "person_id,date,diagnosis\n" + "1017.0,never,311\n" * 9 + "1017,04/25/2024,311\n2,25/04/2024,311\n"
    assert read("claims", content, "row, person_id", only="TRUE", erased=erased) == [(11, "2")]
    episodes = "person_id,age\n1017,30\n1017,31\n2,40\n"
    assert read("episodes", episodes, "DISTINCT person_id", only="TRUE", erased=erased) == [("2",)]


@pytest.mark.parametrize("code", ["3310.0", "38.9", "42"])
def test_codes_that_went_through_a_column_of_numbers_stop_the_run(read, code):
    with pytest.raises(UserError, match="saved as a number"):
        read("claims", "person_id,date,diagnosis\n" + f"1,2014-01-01,{code}\n" * 6, "*")


def test_births_as_a_spreadsheet_saves_them(read):
    content = (
        "person_id,start_date,end_date,birth_date\n1,45385,,15064\n2,45385,,9000\n3,45385,,1941\n4,45385,,29-Mar-41\n"
    )
    births = read("enrollment", content, "row, birth_date")
    assert births == [(1, date(1941, 3, 29)), (2, date(1924, 8, 21)), (3, None), (4, date(1941, 3, 29))]


def test_codes_in_lists_and_formulas(tmp_path):
    cells = ["F32.9/G30.9", "F329^G309", "\"['F329', 'G309']\"", '"{F329,G309}"', '"=""F329"" N/A (G309)"']
    claims = "person_id,date,diagnosis\n" + "".join(f"1,2024-04-03,{cell}\n" for cell in cells)
    assert read_files(tmp_path, "claims", claims, "DISTINCT diagnoses", "TRUE") == [("F329 G309",)]


def test_a_principal_diagnosis_is_not_passed_over(tmp_path):
    with pytest.raises(UserError, match="`Principal Diagnosis` would not be read"):
        read_files(tmp_path, "claims", "person_id,date,Principal Diagnosis,diagnosis_2\n1,2024-04-03,G309,F329\n", "*")


def test_sex_coded_0_and_1_is_not_guessed(tmp_path):
    cover = "person_id,start_date,end_date,sex\n1,2024-01-01,,0\n2,2024-01-01,,1\n"
    with pytest.raises(UserError, match="`sex` has 0 and 1"):
        read_files(tmp_path, "enrollment", cover, "*")
    assert read_files(tmp_path, "enrollment", cover + "3,2024-01-01,,2\n", "count(sex)") == [(2,)]


AS_SAVED = {
    "as CMS writes": lambda lines: lines,
    "CRLF and a byte-order mark": lambda lines: ["\ufeff", *(text.replace("\n", "\r\n") for text in lines)],
    "blank lines, and no last line feed": lambda lines: [*lines[:9], "\n", "\r\n", *lines[9:-1], lines[-1].strip()],
    "late quotes": lambda lines: [*lines[:-1], lines[-1].replace(",,", ',"a, b",', 1)],
    "a late accent": lambda lines: [*lines[:-1], lines[-1].replace(",,", ",é,", 1)],
    "a late line of spaces": lambda lines: [*lines, "  \n"],
}


@pytest.fixture
def many_lines(monkeypatch):
    """Across many blocks and batches."""
    monkeypatch.setattr(cutting, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(cutting, "BATCH_ROWS", 16)
    names = headers()["k_inpatient"]
    return [line(names, CLAIM | {"DSYSRTKY": str(n), "ICD_DGNS_CD2": f"F{n:03}" * (n % 2)}) for n in range(1, 100)]


@pytest.mark.parametrize("saved", AS_SAVED)
def test_cut_lines_read_as_whole_ones_do(read, many_lines, saved):
    found = read("claims", "".join(AS_SAVED[saved](many_lines)).encode(), "row, person_id, diagnoses", format="cms_lds")
    assert found == [(n, str(n), f"0311 0311 {f'F{n:03} ' * (n % 2)}E8788 V5869") for n in range(1, 100)]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("order", [(0, 1, 3, 2, 4), (0, 4, 2, 3, 1), (3, 1, 2, 0, 4)])
def test_an_lds_header_that_comes_again_in_another_order_is_refused(read, quote, order):
    names, cells = (
        ["DSYSRTKY", "THRU_DT", "PRNCPAL_DGNS_CD", "ADMTG_DGNS_CD", "FROM_DT"],
        CLAIM | {"FROM_DT": "20150901"},
    )
    content = "".join(",".join(h) + "\n" + line(h, cells) for h in (names, [names[place] for place in order]))
    with pytest.raises(UserError, match="another order"):
        read("claims", content.replace("3310", f"{quote}3310{quote}"), "*", format="cms_lds")


def test_rows_stored_before_a_late_quote_are_not_kept_twice(tmp_path, many_lines):
    write(tmp_path, {"a.csv": "".join(many_lines), "b.csv": "".join(AS_SAVED["late quotes"](many_lines))})
    with connect() as connection:
        read_input(
            Reader(connection, tmp_path, tmp_path), "d", "claims", [Source(files=["*.csv"], format="cms_lds")], {}
        )
        assert connection.execute("SELECT sum(estimated_size) FROM duckdb_tables()").fetchall() == [(2 * 99,)]


@pytest.mark.parametrize("fault", [(",,", ","), ("\n", ",1\n"), (",,", ",\n,"), (",,", "\n,")])
def test_a_late_line_of_another_width_is_refused(read, many_lines, fault):
    many_lines[80] = many_lines[80].replace(*fault, 1)
    with pytest.raises(UserError, match="line 81: the file has 229 columns"):
        read("claims", "".join(many_lines), "*", format="cms_lds")


@pytest.mark.parametrize("keeps_places", [False, True])
def test_the_cutter_agrees_with_splitting_each_line(keeps_places):
    generator, accepted = random.Random(0), 0
    shape = cutting.Shape(3, ord(","), np.array([2, 0, 2]), np.array([0, 1, 3]), keeps_places)
    for _ in range(3000):
        text = "".join(generator.choices(["a", "bc", ",", "\n", "x,,y\n", ",,\n"], [2, 2, 3, 2, 6, 1], k=6)) + "\n"
        rows = [row.split(",") for row in text.split("\n") if row]
        if any(len(row) != 3 for row in rows):
            with pytest.raises(ValueError, match="cannot be cut"):
                cutting.cut(text.encode(), 0, shape)
            continue
        accepted += 1
        joined = ["\x1f".join(r[::2]) if keeps_places and any(r[::2]) else " ".join(filter(None, r[::2])) for r in rows]
        expected = [cell or None for cell in [*(row[2] for row in rows), *joined]]
        assert cutting.cut(text.encode(), 0, shape).to_pylist() == expected
    assert accepted > 100
