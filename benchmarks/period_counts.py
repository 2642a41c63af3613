"""Period counts from 10 million clicks, from CSV files: a whole `caseness run` against a pandas script."""

import shutil
import subprocess
import sys

from measuring import measured
from workspaces import CACHE, service_workspace


def with_pandas() -> None:
    import pandas as pd

    folder = CACHE / "service_data"
    sittings = pd.read_csv(
        folder / "simulated_service_assessments.csv", usecols=["person_id", "date"], parse_dates=["date"]
    )
    sittings["review"] = sittings.sort_values("date").groupby("person_id").cumcount() + 1
    kinds = dict.fromkeys(["section", "action", "topic"], "category")
    clicks = pd.read_csv(
        folder / "simulated_service_interactions.csv", parse_dates=["date"], dtype=kinds
    ).drop_duplicates()
    periods = pd.merge_asof(clicks.sort_values("date"), sittings.sort_values("date"), on="date", by="person_id")
    counts = periods.groupby(["person_id", "review"]).size()
    print(f"pandas counted {counts.sum():,} clicks")


def main() -> None:
    # In a child, since a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, "simulate"], check=True)
    workspace = service_workspace("periods")
    shutil.rmtree(workspace / ".caseness", ignore_errors=True)
    measured("caseness run", "-m", "caseness", "run", "--quiet", "--workspace", str(workspace))
    total = "SELECT sum(interactions) AS caseness_counted FROM review_periods WHERE instrument = 'phq9'"
    subprocess.run(
        [sys.executable, "-m", "caseness", "sql", "--workspace", workspace, "--format", "csv", total],
        check=True,
    )
    measured("pandas", __file__, "pandas")


if __name__ == "__main__":
    {"pandas": with_pandas, "simulate": lambda: service_workspace("periods"), "": main}["".join(sys.argv[1:])]()
