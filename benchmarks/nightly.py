"""A night's run at 45,876 clients under a frozen release, against an unchanged plan by stock SQLMesh.

Give `clicks` as an argument to include the 10 million clicks, which are then read again with each new extract.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from measuring import measured

CACHE = Path(__file__).parents[1] / ".cache" / "benchmarks"
FOLDER = CACHE / "nightly"
INPUTS = ["episodes", "assessments", *(["interactions"] if "clicks" in sys.argv else [])]
SETTINGS = f"""
datasets:
  simulated: {{{", ".join(f"{name}: {name}.csv" for name in INPUTS)}}}
studies:
  depression: {{method: forecast, dataset: simulated, release: first, outcome: {{instrument: phq9, event: reliable_improvement}}}}
"""  # noqa: E501


def extract(as_of: str) -> None:
    from workspaces import service_workspace

    from caseness.database import connect

    service_workspace("periods")
    for name in INPUTS:
        rows = f"read_csv('{CACHE}/service_data/simulated_service_{name}.csv')"
        query = f"FROM {rows} WHERE date::DATE <= '{as_of}'"
        if name == "episodes":
            ended = f"CASE WHEN end_date <= '{as_of}' THEN end_date END AS end_date"
            query = f"SELECT * REPLACE ({ended}) FROM {rows} WHERE start_date <= '{as_of}'"
        connect().execute(f"COPY ({query}) TO '{FOLDER / name}.csv'")


def night(name: str, as_of: str | None) -> float:
    if as_of:
        subprocess.run([sys.executable, __file__, *sys.argv[1:], as_of], check=True)
    return measured(name, "-m", "caseness", "run", "--quiet", cwd=FOLDER)


def main() -> None:
    if "again" not in sys.argv:  # which keeps the release of an earlier run
        shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "caseness.yaml").write_text(SETTINGS)
    night("Fit and freeze", "2024-11-30")
    night("A month later", "2024-12-30")
    scoring, unchanged = night("The next night", "2024-12-31"), night("Unchanged", None)
    stock = [Path(sys.executable).with_name("sqlmesh"), "plan", "--auto-apply", "--no-prompts"]
    for name in ("Stock plan, first", "Stock plan, again"):
        plan = measured(name, *stock, cwd=FOLDER / ".caseness" / "project", stdout=subprocess.DEVNULL)
    print(f"A night costs {scoring / plan:.2f} plans, and an unchanged run {unchanged / plan:.2f}")


if __name__ == "__main__":
    extract(sys.argv[-1]) if sys.argv[-1][:2] == "20" else main()
