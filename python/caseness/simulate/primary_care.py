"""A simulated primary-care cohort, shaped like the one in Rubenstein et al. 2007."""

import numpy as np
import pandas as pd
from scipy.special import expit

from caseness.simulate.files import person_ids

DOMAINS = {
    "physical": ["physical_symptoms", *(f"physical_{n}" for n in range(2, 14))],
    "mental": ["cesd", "lasting_symptoms", *(f"mental_{n}" for n in range(3, 15))],
    "social": ["social_support", *(f"social_{n}" for n in range(2, 13))],
    "demographic": ["work", "ethnic_group", *(f"demographic_{n}" for n in range(3, 12))],
    "care": ["past_care", *(f"care_{n}" for n in range(2, 11))],
}
# Points on the six-month score for each standard deviation, and for each kind of work.
EFFECTS = {"cesd": 3.0, "physical_symptoms": 1.7, "social_support": -1.7, "lasting_symptoms": 1.7}
WORK_EFFECTS = {"employed": 0.0, "retired": 1.0, "unemployed": 4.0}
NOISE_SD = 8.5


def simulate_primary_care(
    people: int = 1471,
    subthreshold: int = 321,
    practices: int = 108,
    seed: int = 0,
    signal: float = 1,
    case_mix: float = 0.3,
    first_practice_effect: float = 0,
) -> dict[str, pd.DataFrame]:
    """`case_mix` is the SD of practices' mean severity. Its `truth` table has each person's true expected score."""
    random, n = np.random.default_rng(seed), people + subthreshold
    sizes = np.sort(random.gamma(4, size=practices))[::-1]
    practice = random.choice(practices, n, p=sizes / sizes.sum())
    is_subthreshold = np.arange(n) >= people
    severity = random.normal(0, case_mix, practices)[practice] + random.normal(size=n) - is_subthreshold
    values: dict[str, np.ndarray] = {}
    for domain, names in DOMAINS.items():
        shared = 0.4 * severity * {"social": -1, "demographic": 0}.get(domain, 1) + 0.4 * random.normal(size=n)
        values |= {name: (shared + 0.8 * random.normal(size=n)).round(2) for name in names}
    baseline = np.clip((30 + 9 * values["cesd"]).round(), 0, 60)
    work = random.choice(list(WORK_EFFECTS), n, p=[0.55, 0.12, 0.33])
    values |= {
        "cesd": (baseline - 30) / 9,
        "work": work,
        "ethnic_group": random.choice(list("abcd"), n, p=[0.67, 0.15, 0.12, 0.06]),
    }
    burden = sum(effect * values[name] for name, effect in EFFECTS.items()) + np.vectorize(WORK_EFFECTS.get)(work)
    expected = 25 + signal * burden + first_practice_effect * (practice == 0)
    final = np.clip((expected + random.normal(0, NOISE_SD, n)).round(), 0, 60)
    stays = random.random(n) < expit(1.9 - 0.3 * values["cesd"] + 0.3 * values["social_support"])

    ids = person_ids(n)
    episodes = pd.DataFrame(values).drop(columns="cesd")
    episodes = episodes.mask(random.random(episodes.shape) < np.where(np.arange(episodes.shape[1]) % 4, 0, 0.04))
    episodes = episodes.assign(
        person_id=ids,
        site=[f"Simulated practice {number + 1:03}" for number in practice],
        treatment=np.where(practice % 3, "improved care", "usual care"),
        sampling_weight=random.uniform(0.6, 1.6, n).round(2),
        is_subthreshold=is_subthreshold.astype(int),
        origin="simulated",
    )
    sittings = [
        pd.DataFrame({"person_id": ids, "day": day, "cesd": score}) for day, score in ((0, baseline), (182, final))
    ]
    return {
        "episodes": episodes,
        "assessments": pd.concat([sittings[0], sittings[1][stays]], ignore_index=True),
        "truth": pd.DataFrame({"person_id": ids, "expected": expected}),
    }
