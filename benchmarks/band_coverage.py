"""How often the expected-score band holds a score that it never saw.

With no argument, on simulated services of three sizes. Otherwise on the built workspaces named.
"""

import sys
from pathlib import Path

from workspaces import CACHE

import caseness
from caseness.simulate.service import Service, write_service
from caseness.warehouse.published import connect_published

QUERY = Path(__file__).parents[1] / "sql/service/band_coverage.sql"
SIZES, SEEDS = (300, 3000, 45_876), (11, 12, 13)
STUDY = """
  {0}:
    method: forecast
    dataset: {0}
    outcome: {{instrument: phq9, event: reliable_improvement}}
    options: {{models: [carry_forward]}}"""
DATASET = """
  {0}:
    simulated: true
    episodes: simulated_{0}_episodes.csv
    assessments: simulated_{0}_assessments.csv"""


def simulated() -> Path:
    folder = CACHE / "bands"
    services = [Service(n, seed, clicks_per_period=0.1, name=f"n{n}_seed{seed}") for n in SIZES for seed in SEEDS]
    for service in services:
        write_service(folder, service)
    datasets, studies = ("".join(part.format(service.name) for service in services) for part in (DATASET, STUDY))
    (folder / "caseness.yaml").write_text(f"datasets:{datasets}\nstudies:{studies}\n")
    return caseness.run(folder, quiet=True).parent


if __name__ == "__main__":
    for workspace in sys.argv[1:] or [simulated()]:
        with connect_published(workspace) as connection:
            connection.sql(QUERY.read_text()).show(max_rows=100, max_width=200)
