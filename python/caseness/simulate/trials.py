"""Simulated trials shaped like Brighten (Talbot et al. 2024) and TREAD (Rethorst et al. 2017)."""

import numpy as np
import pandas as pd
from scipy.special import expit

from caseness.simulate.files import person_ids

APP_TRIAL_CUT = 10  # on GAD-7
APP_TRIAL_ODDS_RATIO = 0.32
APP_TRIAL_PREDICTORS = [
    *("age", "sex", "is_white", "is_working", "is_partnered", "has_degree", "is_short_of_money"),
    *("has_mania_history", "has_psychosis_history", "treatment", "phq9", "gad7", "sheehan", "auditc"),
]
EXERCISE_TRIAL_EFFECTS = {"bdnf": 1.0, "positive_affect": 0.8, "self_rated_severity": -0.7, "fitness": -0.6}
_EXERCISE_SCALES = [
    *("age", "episode_weeks", "body_mass_index", "il1b", "il6", "tnf_alpha", "mental_energy", "physical_energy"),
    *("social_energy", "physical_health", "mental_health", "negative_affect", "anhedonia", "weeks_on_dose"),
    *("perceived_benefit", *EXERCISE_TRIAL_EFFECTS),
]
_EXERCISE_COUNTS = ["earlier_treatments", "other_disorders", "earlier_episodes", "insomnia"]
_EXERCISE_FLAGS = ["is_atypical", "is_working", "has_family_history", "has_hypersomnia", "is_recurrent"]
EXERCISE_TRIAL_PREDICTORS = [*_EXERCISE_SCALES, *_EXERCISE_COUNTS, *_EXERCISE_FLAGS, "sex", "treatment"]


def _blanked(random: np.random.Generator, values: np.ndarray, share: float, risk: np.ndarray | float = 0) -> np.ndarray:
    """Missing at random: likelier where `risk`, which is always observed, is high."""
    chance = np.broadcast_to(expit(risk), values.shape)
    return np.where(random.random(len(values)) < share * chance / chance.mean(), np.nan, values)


def simulate_app_trial(
    people: int = 754, seed: int = 0, odds_ratio: float = APP_TRIAL_ODDS_RATIO
) -> dict[str, pd.DataFrame]:
    """Response at day 28 depends on GAD-7 above 10, and on nothing else. 35% give nothing after enrolment."""
    random, ids = np.random.default_rng(seed), person_ids(people)
    distress = random.normal(size=people)

    def scale(mean: float, sd: float, low: int, high: int, shared: float) -> np.ndarray:
        latent = shared * distress + np.sqrt(1 - shared**2) * random.normal(size=people)
        return np.clip((mean + sd * latent).round(), low, high)

    age, baseline = scale(33, 11, 18, 76, 0), scale(15.5, 4, 10, 27, 0.7)
    others = {"gad7": scale(11, 5, 0, 21, 0.8), "sheehan": scale(17, 6, 0, 30, 0.6), "auditc": scale(3, 2.5, 0, 12, 0)}
    responds = random.random(people) < expit(0.1 + np.log(odds_ratio) * (others["gad7"] > APP_TRIAL_CUT))
    ceiling = np.minimum(9, baseline // 2)
    final = np.where(
        responds, random.integers(0, ceiling + 1), random.integers(ceiling + 1, np.minimum(baseline + 4, 28))
    )
    stays, leaves_out = random.random(people) >= 0.35, (33 - age) / 15 + (baseline - 15.5) / 8

    sittings = [pd.DataFrame({"person_id": ids, "day": 0, "phq9": baseline})]
    gaps = {"gad7": 0.04, "sheehan": 0.03, "auditc": 0.03}
    sittings.append(
        pd.DataFrame({"person_id": ids, "day": 2, **{n: _blanked(random, others[n], gaps[n]) for n in gaps}})[stays]
    )
    for week, share in enumerate([0.19, 0.29, 0.31, 0.33], 1):
        course = baseline + (final - baseline) * np.sqrt(week / 4) + (week < 4) * random.normal(0, 2.5, people)
        scores = _blanked(random, np.clip(course.round(), 0, 27), share, leaves_out)
        sittings.append(pd.DataFrame({"person_id": ids, "day": 7 * week, "phq9": scores})[stays])
    flags = {
        name: _blanked(random, (random.random(people) < rate).astype(float), share)
        for name, rate, share in [
            *(("is_white", 0.6, 0), ("is_working", 0.65, 0), ("is_partnered", 0.3, 0), ("has_degree", 0.8, 0)),
            *(("is_short_of_money", 0.4, 0.54), ("has_mania_history", 0.2, 0.04), ("has_psychosis_history", 0.1, 0.04)),
        ]
    }
    episodes = {
        "person_id": ids,
        "treatment": random.choice(["game", "problem solving", "health tips"], people),
        "age": age,
        "sex": random.choice(["female", "male"], people, p=[0.78, 0.22]),
        **flags,
        "origin": "simulated",
    }
    return {"episodes": pd.DataFrame(episodes), "assessments": pd.concat(sittings, ignore_index=True)}


def simulate_exercise_trial(people: int = 122, seed: int = 0, signal: float = 1) -> dict[str, pd.DataFrame]:
    """Four of thirty predictors move the exit score on IDS-C. The paper has no missing rates; ours are assumed."""
    random, ids = np.random.default_rng(seed), person_ids(people)
    common = random.normal(size=(people, 1))
    scales = pd.DataFrame(
        0.3 * common + np.sqrt(0.91) * random.normal(size=(people, len(_EXERCISE_SCALES))), columns=_EXERCISE_SCALES
    )
    benefit = signal * scales[list(EXERCISE_TRIAL_EFFECTS)] @ np.array(list(EXERCISE_TRIAL_EFFECTS.values()))
    baseline = np.clip(random.normal(34, 7, people).round(), 18, 60)
    final = np.clip((20 - 4.5 * benefit + random.normal(0, 9, people)).round(), 0, 84)
    gaps = {**dict.fromkeys(["bdnf", "il1b", "il6", "tnf_alpha"], 0.14), "fitness": 0.05, "positive_affect": 0.05}
    episodes = {
        "person_id": ids,
        "treatment": random.choice(["high dose", "low dose"], people),
        "sex": random.choice(["female", "male"], people, p=[0.8, 0.2]),
        **{
            n: _blanked(random, (50 + 10 * scales[n]).round(1).to_numpy(), gaps.get(n, 0), scales["age"].to_numpy())
            for n in scales
        },
        **{name: random.poisson(1.5, people) for name in _EXERCISE_COUNTS},
        **{name: (random.random(people) < 0.4).astype(int) for name in _EXERCISE_FLAGS},
        "origin": "simulated",
    }
    sittings = [pd.DataFrame({"person_id": ids, "day": day, "ids_c": s}) for day, s in ((0, baseline), (84, final))]
    return {"episodes": pd.DataFrame(episodes), "assessments": pd.concat(sittings, ignore_index=True)}
