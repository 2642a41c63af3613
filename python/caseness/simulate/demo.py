"""The demo workspace."""

import textwrap
from pathlib import Path

from caseness.errors import UserError
from caseness.simulate import primary_care, trials
from caseness.simulate.files import write_tables
from caseness.simulate.lds import write_medicare
from caseness.simulate.medicare import Medicare
from caseness.simulate.service import AS_OF, Service, write_service


def _listed(names: list[str], indent: int) -> str:
    return textwrap.fill(f"[{', '.join(names)}]", 100, subsequent_indent=" " * indent)


_DOMAINS = "\n".join(f"      {domain}: {_listed(names, 8)}" for domain, names in primary_care.DOMAINS.items())
SETTINGS = f"""\
# Everything here is simulated. No real person or service is behind it.
datasets:
  simulated_service:
    simulated: true
    episodes: data/simulated_service_episodes.csv
    assessments: data/simulated_service_assessments.csv
    interactions: data/simulated_service_interactions.csv
    as_of: {AS_OF}
  simulated_elsewhere:
    simulated: true
    episodes: data/simulated_elsewhere_episodes.csv
    assessments: data/simulated_elsewhere_assessments.csv
    interactions: data/simulated_elsewhere_interactions.csv
    as_of: {AS_OF}
  simulated_app_trial:
    simulated: true
    episodes: data/simulated_app_trial_episodes.csv
    assessments: data/simulated_app_trial_assessments.csv
  simulated_exercise_trial:
    simulated: true
    episodes: data/simulated_exercise_trial_episodes.csv
    assessments: data/simulated_exercise_trial_assessments.csv
  simulated_primary_care:
    simulated: true
    episodes: data/simulated_primary_care_episodes.csv
    assessments: data/simulated_primary_care_assessments.csv
  simulated_medicare:
    simulated: true
    claims: {{format: cms_lds, files: data/medicare/simulated_claims_*}}
    enrollment: {{format: cms_lds, files: data/medicare/simulated_enrollment_*}}
    counties: data/medicare/simulated_counties_*

studies:
  depression:
    method: forecast
    dataset: simulated_service
    external: [simulated_elsewhere]
    outcome: {{instrument: phq9, event: reliable_improvement}}
    subgroups: [sex]
    folds: 3 # reduced from 5, to keep the demo short
    options:
      features: [totals, totals+interactions]
      epochs: 10 # reduced from 20

  who_responds:
    method: response_rule
    dataset: simulated_app_trial
    outcome: {{instrument: phq9, day: 28, window_days: 3, event: score < 10 and score <= 0.5 * baseline}}
    predictors: {_listed(trials.APP_TRIAL_PREDICTORS, 6)}
    options: {{splits: 2000, imputations: 20}} # reduced from 10,000 and 100

  remit_or_not:
    method: three_way
    dataset: simulated_exercise_trial
    outcome: {{instrument: ids_c, event: remission, non_response: score > 0.7 * baseline}}
    predictors: {_listed(trials.EXERCISE_TRIAL_PREDICTORS, 6)}
    options: {{bootstraps: 50, imputations: 3}} # reduced from 200 and 10

  prognosis:
    method: prognostic_index
    dataset: simulated_primary_care
    cluster: site
    train_on: [is_subthreshold = 0]
    subgroups: [treatment]
    outcome: {{instrument: cesd, day: 182, window_days: 30, event: score >= 30}}
    predictors:
{_DOMAINS}
    options: {{control: usual care}}

  alzheimers:
    method: progression
    dataset: simulated_medicare
    subgroups: [sex]
    folds: 3 # reduced from 5

  alzheimers_as_published:
    method: progression
    dataset: simulated_medicare
    protocol: as_published
"""


def write_demo(folder: Path) -> None:
    settings = folder / "caseness.yaml"
    is_own = settings.is_file() and settings.read_text(encoding="utf-8", errors="replace") == SETTINGS
    if folder.exists() and not is_own and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} is not empty, and the demo overwrites nothing. Name a new folder.")
    if is_own:
        return
    write_service(folder / "data", Service(3000, seed=1, clicks_per_period=20))
    write_service(folder / "data", Service(800, seed=2, sites=2, clicks_per_period=20, shift=1, name="elsewhere"))
    write_tables(folder / "data", "app_trial", trials.simulate_app_trial(1500))  # twice the paper's, for power
    write_tables(folder / "data", "exercise_trial", trials.simulate_exercise_trial())
    write_tables(folder / "data", "primary_care", primary_care.simulate_primary_care())
    write_medicare(folder / "data" / "medicare", Medicare(20_000))
    settings.write_text(SETTINGS, encoding="utf-8")
