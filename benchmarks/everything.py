"""Times the whole product as users call it: every method, protocol and command, at three sizes, and the demo.

Name sizes or methods to measure only those, `start` for start-up and the demo, or `show` to measure nothing. The latest
figure for everything measured so far is kept, and printed as Markdown. The largest claims files need 50 GB of disk.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Usage, usage_of
from sized_studies import CACHE, FEWER_RESAMPLES, METHODS, SIZES, folder_of

from caseness.fingerprints import package_hash

RESULTS = CACHE / "results.json"
PROTOCOLS = ("cross_validated", "as_published")
STAGES = ("check", "plan", "read", "core", "cohort", "fit", "score", "evaluate", "results", "publish")
QUERY = "SELECT split, count(*), avg(predicted) FROM predictions GROUP BY split"
QUIET = {"stdout": subprocess.DEVNULL}


def results() -> dict:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def keep(name: str, usage: Usage, **more: object) -> None:
    print(f"{name}: {usage.seconds:.2f} s, {usage.peak_mb:,.0f} MB", file=sys.stderr)
    RESULTS.write_text(json.dumps(results() | {name: usage._asdict() | more | {"code": package_hash()}}))


def caseness(*arguments: object, cwd: Path) -> Usage:
    return usage_of("-m", "caseness", *arguments, cwd=cwd, **QUIET)


def prepare(method: str, size: str, protocol: str) -> Path:
    usage_of(Path(__file__).with_name("sized_studies.py"), method, size, protocol)
    return folder_of(method, size)


def run_from_files(method: str, size: str, protocol: str) -> Usage:
    folder = folder_of(method, size)
    shutil.rmtree(folder / ".caseness", ignore_errors=True)
    for path in folder.glob("*.duckdb"):
        path.unlink()
    return caseness("run", "--quiet", cwd=prepare(method, size, protocol))


def time_runs(method: str, size: str) -> None:
    folder = folder_of(method, size)
    for protocol in PROTOCOLS:
        usage = run_from_files(method, size, protocol)
        latest = "SELECT stages FROM runs ORDER BY finished_at DESC LIMIT 1"
        listed = subprocess.check_output([sys.executable, "-m", "caseness", "sql", "--format=json", latest], cwd=folder)
        keep(f"{method} {protocol} {size}", usage, stages=json.loads(json.loads(listed)[0]["stages"]))
        if protocol == PROTOCOLS[0] and method in ("forecast", "progression"):
            time_commands(method, size)
    shutil.rmtree(folder / ".caseness")


def time_commands(method: str, size: str) -> None:
    folder = folder_of(method, size)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        for path in (folder / "data").iterdir():
            Path(scratch, path.name).hardlink_to(path)
        commands = {
            "init": ["init", "--workspace", scratch],
            "sql": ["sql", QUERY],
            "report": ["report"],
            "export": ["export", f"{scratch}/export"],
        }
        for name, arguments in commands.items():
            keep(f"{name} {method} {size}", caseness(*arguments, cwd=folder))
    in_python = "import caseness; caseness.open().table('predictions').split.value_counts().to_pandas()"
    keep(f"caseness.open {method} {size}", usage_of("-c", in_python, cwd=folder))
    in_python = "import caseness; caseness.run(quiet=True)"
    keep(f"unchanged caseness.run {method} {size}", usage_of("-c", in_python, cwd=folder))
    keep(f"plan {method} {size}", caseness("plan", cwd=prepare(method, size, PROTOCOLS[1])))


def time_start() -> None:
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        demo, stock = Path(scratch, "demo"), Path(sys.executable).with_name("sqlmesh")
        # With an empty folder for numba's cache, as on a new installation.
        for name in ("demo, first ever", "demo"):
            shutil.rmtree(demo, ignore_errors=True)
            run = f"import os; os.environ['NUMBA_CACHE_DIR'] = {scratch!r}; import caseness.__main__ as m; m.main()"
            keep(name, usage_of("-c", run, "demo", "--quiet", demo))
        for _ in range(2):
            plan = usage_of(stock, "plan", "--auto-apply", "--no-prompts", cwd=demo / ".caseness/project", **QUIET)
        keep("stock plan", plan)
        commands = {
            "import duckdb": ["-c", "import duckdb"],
            "--help": ["-m", "caseness", "--help"],
            "sql": ["-m", "caseness", "sql", QUERY],
        }
        rounds = [[usage_of(*arguments, cwd=demo, **QUIET) for arguments in commands.values()] for _ in range(21)]
        for name, usages in zip(commands, zip(*rounds, strict=True), strict=True):
            keep(name, statistics.median_low(usages))


def table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(cells) + " |")
    print()


def show() -> None:
    found = results()

    def cost(name: str) -> str:
        if not (usage := found.get(name)):
            return ""
        return f"{usage['seconds']:.{(usage['seconds'] < 1) + (usage['seconds'] < 10)}f} s, {usage['peak_mb']:,.0f} MB"

    def ratio(one: str, other: str, of=lambda usage: usage["seconds"]) -> str:
        return f"{of(found[one]) / of(found[other]):.1f}" if {one, other} <= found.keys() else ""

    def sized(name: str) -> list[str]:
        return [name, *(cost(f"{name} {size}") for size in SIZES), ratio(f"{name} tenfold", f"{name} paper")]

    def stage(name: str, stage: str) -> str:
        spent = found[name]["stages"].get(stage)
        return f"{spent['seconds']:.0f} / {spent['peak_mb'] / 1000:.1f}" if spent else ""

    def staged(name: str) -> list[str]:
        rest = found[name]["seconds"] - sum(spent["seconds"] for spent in found[name]["stages"].values())
        return [name, *(stage(name, each) for each in STAGES), f"{rest:.0f}"]

    print("Resamples:", FEWER_RESAMPLES)
    if stale := [name for name, usage in found.items() if usage["code"] != package_hash()]:
        print("Measured on other code than this:", ", ".join(stale))
    runs = [f"{method} {protocol}" for method in METHODS for protocol in PROTOCOLS]
    fits = {run: ratio(f"{run} tenfold", f"{run} paper", lambda u: u["stages"]["fit"]["seconds"]) for run in runs}
    table(["Run", *SIZES, "Ratio", "Ratio of fits"], [[*sized(run), fits[run]] for run in runs])
    names = [f"{run} {size}" for size in SIZES for run in runs if f"{run} {size}" in found]
    table(["Seconds / GB", *STAGES, "rest"], list(map(staged, names)))
    commands = ("init", "plan", "sql", "report", "export", "caseness.open", "unchanged caseness.run")
    table(["Command", *SIZES, "Ratio"], [sized(f"{c} {m}") for m in ("forecast", "progression") for c in commands])
    pairs = {"--help": "import duckdb", "sql": "import duckdb", "demo, first ever": "stock plan", "demo": "stock plan"}
    table(
        ["Command", "Cost", "Against", "Cost", "Ratio"],
        [[a, cost(a), b, cost(b), ratio(a, b)] for a, b in pairs.items()],
    )


def main(asked: set[str]) -> None:
    if unknown := asked - {*SIZES, *METHODS, "start", "show"}:
        sys.exit(f"Unknown: {', '.join(unknown)}.\n{__doc__}")
    CACHE.mkdir(parents=True, exist_ok=True)
    if not asked or "start" in asked:
        time_start()
    if not asked or asked - {"start", "show"}:
        methods = [method for method in METHODS if method in asked] or METHODS
        for method in methods:
            run_from_files(method, "small", PROTOCOLS[0])  # compiles the kernels
        for size in [size for size in SIZES if size in asked] or SIZES:
            for method in methods:
                time_runs(method, size)
    show()


if __name__ == "__main__":
    main(set(sys.argv[1:]))
