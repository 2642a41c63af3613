"""From 6.57 million claims in LDS text files to the cohort: caseness, from a cold start, against a pandas script."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import measured

FOLDER = Path(__file__).parents[1] / ".cache" / "benchmarks" / "claims"
ROUNDS = 3


def simulate() -> None:
    from workspaces import PAPER_MEDICARE, medicare_workspace

    medicare_workspace(FOLDER.name, PAPER_MEDICARE)


def with_caseness() -> None:
    from workspaces import built_only

    counts = """SELECT (SELECT count(*) FROM input.claims), count(*) FILTER (is_included),
        sum(date_diff('day', DATE '1970-01-01', index_date)) FILTER (is_included) FROM study_s.cohort"""
    with built_only(FOLDER, "study_s.cohort") as cursor:
        print("claims, included, sum of index days:", *cursor.execute(counts).fetchone())


def with_pandas(engine: str = "c") -> None:
    """A file at a time, only the columns needed, as categoricals. It checks no value and stores nothing."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    from caseness.sources.formats.cms_lds import headers
    from caseness.workspace.seeds import seed

    def read(path: Path, wanted: tuple[str, ...], numbers: tuple[str, ...]) -> pd.DataFrame:
        with path.open() as file:
            width = file.readline().count(",") + 1
        [header] = [names for names in headers().values() if len(names) == width]
        used = {position: name for position, name in enumerate(header) if name.startswith(wanted + numbers)}
        types = {position: "category" for position, name in used.items() if name not in numbers}
        if engine == "pyarrow":
            wanted_only = csv.ConvertOptions(
                include_columns=[f"f{position}" for position in used],
                column_types={f"f{position}": pa.dictionary(pa.int32(), pa.string()) for position in types},
            )
            table = csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=True), convert_options=wanted_only)
            return table.rename_columns(list(used.values())).to_pandas()
        return pd.read_csv(path, header=None, usecols=list(used), dtype=types).rename(columns=used)

    patterns = {
        (row["code_set"], version): "|".join(row[f"icd{version}"].replace(".", "").replace("*", ".*").split())
        for row in seed("code_sets")
        for version in (9, 10)
    }
    firsts, total, as_of = {"depression": [], "dementia": []}, 0, 0
    for path in FOLDER.glob("data/*claims*"):
        claims = read(path, ("PRNCPAL_DGNS_CD", "ICD_DGNS_CD"), ("DSYSRTKY", "THRU_DT"))
        total, as_of = total + len(claims), max(as_of, claims["THRU_DT"].max())
        is_icd10 = claims["THRU_DT"].to_numpy() >= 20151001
        for name, found in firsts.items():
            matches = np.zeros(len(claims), dtype=bool)
            for _, codes in claims.select_dtypes("category").items():
                known = codes.cat.categories.astype(str).str
                icd9, icd10 = (np.r_[known.fullmatch(patterns[name, v]), False][codes.cat.codes] for v in (9, 10))
                matches |= np.where(is_icd10, icd10, icd9)
            found.append(claims.loc[matches, ["DSYSRTKY", "THRU_DT"]])

    def dated(numbers: pd.Series) -> pd.Series:
        return pd.to_datetime(numbers.dropna().astype(int), format="%Y%m%d")

    people = pd.DataFrame({n: dated(pd.concat(f).groupby("DSYSRTKY")["THRU_DT"].min()) for n, f in firsts.items()})
    people = people.dropna(subset="depression")
    covered, deaths = np.zeros((len(people), 12 * 8), dtype=bool), []
    for path in FOLDER.glob("data/*enrollment*"):
        rows = read(path, ("BUYIN", "HMOIND"), ("DSYSRTKY", "RFRNC_YR", "DEATH_DT"))
        rows = rows[rows["DSYSRTKY"].isin(people.index)]
        person, january = people.index.get_indexer(rows["DSYSRTKY"]), 12 * (rows["RFRNC_YR"].to_numpy() % 100 - 12)
        for month in range(12):
            is_covered = rows[f"BUYIN{month + 1}"].isin(["3", "C"]) & rows[f"HMOIND{month + 1}"].isin(["0", "4"])
            covered[person, january + month] = is_covered
        deaths.append(dated(rows.set_index("DSYSRTKY")["DEATH_DT"]))
    people["death"] = pd.concat(deaths).groupby(level=0).min()
    start, landmark = (people["depression"] + pd.Timedelta(days=days) for days in (-365, 365))
    first, last = ((12 * (day.dt.year - 2012) + day.dt.month - 1).to_numpy() for day in (start, landmark))
    is_needed = (np.arange(96) >= first[:, None]) & (np.arange(96) <= last[:, None])
    is_observed = (first >= 0) & (landmark <= pd.Timestamp(str(as_of))) & (covered | ~is_needed).all(axis=1)
    included = people[is_observed & ~(people["dementia"] <= landmark) & ~(people["death"] <= landmark)]
    days = included["depression"].to_numpy("datetime64[D]").astype(int).sum()
    print("claims, included, sum of index days:", total, len(included), days)


def with_pyarrow() -> None:
    """The same, with Arrow's own reader on every core."""
    with_pandas("pyarrow")


def main() -> None:
    subprocess.run([sys.executable, __file__, "simulate"], check=True)
    seconds, answers = {name: [] for name in ("pyarrow", "caseness", "pandas")}, set()
    for _ in range(ROUNDS):
        shutil.rmtree(FOLDER / ".caseness", ignore_errors=True)
        for name, taken in seconds.items():
            with tempfile.TemporaryFile("w+") as printed:
                taken.append(measured(name, __file__, f"with_{name}", stdout=printed))
                printed.seek(0)
                answers.add(printed.read())
    [answer] = answers
    print(answer, end="")
    for name in ("pandas", "pyarrow"):
        print(f"caseness is {median(seconds[name]) / median(seconds['caseness']):.2f} times as fast as {name}")


if __name__ == "__main__":
    globals()["".join(sys.argv[1:]) or "main"]()
