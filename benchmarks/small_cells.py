"""Counts the cells that an integer program recovers from the report and both exports.

python benchmarks/small_cells.py 200                      # random small services
python benchmarks/small_cells.py WORKSPACE [STUDY ...]    # a built workspace, and its studies that have weights
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from caseness.export import write_export
from caseness.report import write_report
from caseness.warehouse.published import connect_published

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cell_readers import model_export, model_report
from small_services import publish_people, simulate_people


def main(source: str, *weighted_studies: str) -> None:
    if source.isdigit():
        connections = (publish_people(simulate_people(seed), 1 + 2 * (seed % 2)) for seed in range(int(source)))
    else:
        connections = (connect_published(path) for path in [Path(source)])
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for index, published in enumerate(connections):
        with published as connection, tempfile.TemporaryDirectory() as directory:
            write_report(connection, report := Path(directory, "report.html"))
            models = {"report": model_report(report, weighted_studies)}
            for rules in ("cms", "nhs"):
                write_export(connection, Path(directory, rules), rules)
                models[rules] = model_export(Path(directory, rules), weighted_studies)
        for name, model in models.items():
            leaks, hidden = model.find_leaks(is_nhs=name == "nhs"), model.hidden - model.shown
            totals[name].update(
                shown=len(model.shown),
                hidden=len(hidden),
                hidden_recovered=len(hidden & leaks.keys()),
                other_small_counts=len(leaks.keys() - hidden),
            )
            if leaks:
                print(index, name, len(leaks), list(leaks.items())[:3], flush=True)
    for name, counts in totals.items():
        print(name, dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
