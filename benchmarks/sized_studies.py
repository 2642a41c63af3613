"""Each method's study at three sizes, on seeds that no test, demo or other benchmark uses."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(__file__).parents[1] / ".cache" / "benchmarks" / "sized"
SIZES = ("small", "paper", "tenfold")
SEED = 9000
# A quarter of the defaults, at every size. Their time is in proportion, and trial_speed.py runs them in full.
FEWER_RESAMPLES = {"response_rule": {"splits": 2500, "imputations": 25}, "three_way": {"bootstraps": 50}}
EPISODES = {"episodes": "data/*_episodes.csv", "assessments": "data/*_assessments.csv"}


@dataclass(frozen=True)
class Sized:
    small: int
    paper: int
    inputs: dict

    def people(self, size: str) -> int:
        return {"small": self.small, "paper": self.paper, "tenfold": 10 * self.paper}[size]


METHODS = {
    "forecast": Sized(1000, 46_000, {**EPISODES, "interactions": "data/*_interactions.csv"}),
    "response_rule": Sized(200, 754, EPISODES),
    "three_way": Sized(80, 122, EPISODES),
    "prognostic_index": Sized(400, 1471, EPISODES),
    "progression": Sized(
        20_000,
        892_000,
        {
            "claims": {"format": "cms_lds", "files": "data/*_claims_*"},
            "enrollment": {"format": "cms_lds", "files": "data/*_enrollment_*"},
            "counties": "data/*_counties_*",
        },
    ),
}


def _simulated(method: str, people: int, data: Path) -> dict:
    """Writes the files if they are not there, and returns the study's own settings."""
    from workspaces import medicare_data, service_data

    from caseness.simulate import primary_care, trials
    from caseness.simulate.files import write_tables
    from caseness.simulate.medicare import Medicare
    from caseness.simulate.service import Service

    if method == "forecast":
        service_data(data, Service(people, seed=SEED))
        return {"outcome": {"instrument": "phq9", "event": "reliable_improvement"}}
    if method == "progression":
        medicare_data(data, Medicare(people, seed=SEED, depressed_share=0.15))
        return {}
    if method == "response_rule":
        write_tables(data, "trial", trials.simulate_app_trial(people, seed=SEED))
        event = "score < 10 and score <= 0.5 * baseline"
        outcome = {"instrument": "phq9", "day": 28, "window_days": 3, "event": event}
        return {"outcome": outcome, "predictors": trials.APP_TRIAL_PREDICTORS}
    if method == "three_way":
        write_tables(data, "trial", trials.simulate_exercise_trial(people, seed=SEED))
        outcome = {"instrument": "ids_c", "event": "remission", "non_response": "score > 0.7 * baseline"}
        return {"outcome": outcome, "predictors": trials.EXERCISE_TRIAL_PREDICTORS}
    write_tables(
        data, "trial", primary_care.simulate_primary_care(people, people * 321 // 1471, people * 108 // 1471, SEED)
    )
    outcome = {"instrument": "cesd", "day": 182, "window_days": 30, "event": "score >= 30"}
    return {"outcome": outcome, "predictors": primary_care.DOMAINS, "cluster": "site"}


def folder_of(method: str, size: str) -> Path:
    return CACHE / f"{method}_{size}"


def write_workspace(method: str, size: str, protocol: str) -> None:
    folder, sized = folder_of(method, size), METHODS[method]
    study = _simulated(method, sized.people(size), folder / "data")
    study |= {
        "method": method,
        "dataset": "simulated",
        "protocol": protocol,
        "options": FEWER_RESAMPLES.get(method, {}),
    }
    settings = {"datasets": {"simulated": sized.inputs}, "studies": {"s": study}}
    (folder / "caseness.yaml").write_text(json.dumps(settings, indent=1))


if __name__ == "__main__":
    write_workspace(*sys.argv[1:])
