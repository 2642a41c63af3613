"""Writes simulated beneficiaries as CMS's Limited Data Set files, with made-up county files to match."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from caseness.database import connect
from caseness.quoting import literal
from caseness.simulate.files import write_tables
from caseness.simulate.medicare import COUNTIES, DIAGNOSES, Medicare, simulate_medicare
from caseness.sources.formats.cms_lds import headers

YEARS = range(2012, 2020)
PERSON = {
    "DSYSRTKY": "person_id",
    "STATE_CD": "'01'",
    "CNTY_CD": "printf('%03d', 10 * county)",
    **dict.fromkeys(["SEX", "GNDR_CD"], "sex"),
    **dict.fromkeys(["RACE", "RACE_CD"], "race"),
}


def write_medicare(folder: Path, design: Medicare, suffix: str = ".csv") -> pd.DataFrame:
    """The files have no header, as CMS sends them. Returns the people, with the truth about each."""
    people, claims = simulate_medicare(design)
    write_tables(folder, "counties", _counties())
    with connect() as connection:
        connection.register("people", people.assign(person=np.arange(len(people))))
        connection.register("claims", claims.assign(number=np.arange(len(claims)) + 100 * design.first_id))
        connection.execute(
            """CREATE TABLE dated AS
               SELECT *, DATE '2012-01-01' + day::INT AS date FROM claims JOIN people USING (person) ORDER BY number"""
        )
        for year in YEARS:
            version = "j" if year < 2016 else "k"
            for setting in ("inpatient", "skilled_nursing"):
                rows = f"dated WHERE year(date) = {year} AND is_nursing = {setting != 'inpatient'}"
                path = folder / f"simulated_claims_{setting}_{year}{suffix}"
                _write(connection, path, f"{version}_{setting}", _claim_cells(year), rows)
            rows = f"people WHERE year(DATE '2012-01-01' + died::INT) >= {year}"
            path = folder / f"simulated_enrollment_{year}{suffix}"
            _write(connection, path, "denominator" if year < 2016 else "mbsf", _enrollment_cells(year), rows)
    return people


def _write(connection: duckdb.DuckDBPyConnection, path: Path, layout: str, cells: dict[str, str], rows: str) -> None:
    # Of the columns that nothing reads, every fifth holds an amount, so that rows are not unusually short.
    given = PERSON | cells
    line = ",".join(
        f"', {given[name]}, '" if name in given else "0.00" * (not name and position % 5 == 0)
        for position, name in enumerate(headers()[layout])
    )
    # As one column, which is several times faster than hundreds.
    options = "FORMAT csv, HEADER false, DELIMITER '|'"
    connection.execute(f"COPY (SELECT concat('{line}') FROM {rows}) TO {literal(path)} ({options})")


def _claim_cells(year: int) -> dict[str, str]:
    flag = "CASE WHEN date < DATE '2015-10-01' THEN '9' ELSE '0' END"
    return {
        "CLAIMNO": "number",
        "THRU_DT": "strftime(date, '%Y%m%d')",
        "CLM_TYPE": "CASE WHEN is_nursing THEN 20 ELSE 60 END",
        "UTIL_DAY": "utilization_days",
        "PRNCPAL_DGNS_CD": "diagnosis_1",
        **dict.fromkeys(["PRNCPAL_DGNS_VRSN_CD", "ICD_DGNS_VRSN_CD1"], flag),
        **{f"ICD_DGNS_CD{n}": f"diagnosis_{n}" for n in range(1, DIAGNOSES + 1)},
        "DOB_DT": f"least(greatest((age_in_2012 + {year - 2012} - 55) // 5, 1), 6)",
    }


def _enrollment_cells(year: int) -> dict[str, str]:
    death = "DATE '2012-01-01' + died::INT"
    cells = {
        "RFRNC_YR": str(year % 100 if year < 2016 else year),
        "AGE": f"age_in_2012 + {year - 2012}",
        "DEATH_DT": f"CASE WHEN year({death}) = {year} THEN strftime({death}, '%Y%m%d') END",
    }
    for month in range(1, 13):
        number = 12 * (year - 2012) + month - 1
        cells[f"BUYIN{month}"] = f"CASE WHEN {death} >= DATE '{year}-{month}-01' THEN '3' ELSE '0' END"
        cells[f"HMOIND{month}"] = f"CASE WHEN {number} >= left_month AND {number} < back_month THEN 'C' ELSE '0' END"
    return cells


def _counties() -> dict[str, pd.DataFrame]:
    """State 99 does not exist."""
    number = np.arange(COUNTIES)
    fips = [f"99{2 * n + 1:03}" for n in number]
    kinds = {f"hpsa_{kind}_15": (number // n) % 3 for n, kind in enumerate(("prim_care", "dent", "mentl_hlth"), 1)}
    return {
        "crosswalk": pd.DataFrame({"ssacounty": [f"01{10 * n:03}" for n in number], "fipscounty": fips}),
        "rural_urban": pd.DataFrame({"FIPS": fips, "RUCC_2013": np.where(number % 4, number % 3 + 1, number % 5 + 4)}),
        "shortage": pd.DataFrame({"fips_st_cnty": fips, **kinds}),
    }
