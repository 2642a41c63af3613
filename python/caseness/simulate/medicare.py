"""Simulated Medicare beneficiaries from 2012 to 2019, with a known effect of depression on Alzheimer's disease.

Each person's years run from their own anchor, which for the depressed is their first such claim. Illness in one
year makes a depression claim likelier in the next, and Alzheimer's in the year after that; a depression claim in
turn makes illness likelier. So illness is a time-varying confounder, and the claims record all of it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

FIRST_DAY, DAYS = np.datetime64("2012-01-01"), 2922
NEVER = 10**5
ICD10_DAY = (np.datetime64("2015-10-01") - FIRST_DAY).astype(int)
COUNTIES = 60
# ICD-9 and ICD-10. Most depression was coded 311, which became F32.9.
DEPRESSION = [("311", "F329")] * 6 + [("29620", "F329"), ("29632", "F331"), ("3004", "F341")]
ALZHEIMERS = [("3310", "G309")]
ILLNESSES = [("4280", "I509"), ("496", "J449"), ("25000", "E119")]  # each adds 1 to the Charlson index
COMMON = [("4019", "I10"), ("2724", "E785"), ("42731", "I4891"), ("2449", "E039"), ("53081", "K219"), ("5990", "N390")]
INJURIES = [(f"8{n:04}", f"S{n:04}XA") for n in range(0, 10_000, 5)]
CODES = [*DEPRESSION, *ALZHEIMERS, *ILLNESSES, *COMMON, *INJURIES]
DIAGNOSES = 12


@dataclass(frozen=True)
class Medicare:
    people: int
    seed: int = 0
    depressed_share: float = 0.5
    odds_ratio: float = 1.5  # of Alzheimer's in a year, after a year with a depression claim
    signal: float = 1  # at 0, nothing at all predicts Alzheimer's or death
    leaving: float = 0.04  # the yearly chance of joining a private plan, for someone who is well
    first_id: int = 1


def simulate_medicare(design: Medicare) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People, with the truth about each, and the claims that fee-for-service cover shows. Days count from 2012."""
    random, n = np.random.default_rng(design.seed), design.people
    people = pd.DataFrame(
        {
            "person_id": 100_000_000 + design.first_id + np.arange(n),
            "anchor": random.integers(DAYS, size=n),
            "is_depressed": random.random(n) < design.depressed_share,
            "age_in_2012": np.minimum(58 + random.gamma(4, 4, n), 96).astype(int),
            "sex": 1 + (random.random(n) < 0.6),
            "race": random.choice(7, n, p=[0.01, 0.82, 0.09, 0.02, 0.02, 0.03, 0.01]),
            "county": random.integers(COUNTIES, size=n),
        }
    )
    claims = _live(people, design, random)
    month = _month(people["left"].to_numpy()) + 1
    people["left_month"], people["back_month"] = month, np.where(random.random(n) < 0.2, month + 12, NEVER)
    own, month = people.iloc[claims["person"]].reset_index(), _month(claims["day"].to_numpy())
    is_away = (month >= own["left_month"]) & (month < own["back_month"])
    claims = claims[claims["day"].between(0, np.minimum(own["died"], DAYS - 1)) & ~is_away]
    return people, _with_codes(claims.sort_values(["person", "day"], ignore_index=True), random)


def _month(day: np.ndarray) -> np.ndarray:
    return ((FIRST_DAY + day).astype("datetime64[M]") - FIRST_DAY.astype("datetime64[M]")).astype(int)


def _live(people: pd.DataFrame, design: Medicare, random: np.random.Generator) -> pd.DataFrame:
    """Adds the days `diagnosed`, `died` and `left` to the people, and returns every claim that they would make."""
    n, anchor, is_depressed = len(people), people["anchor"].to_numpy(), people["is_depressed"].to_numpy()
    is_female, age = people["sex"].to_numpy() == 2, people["age_in_2012"].to_numpy() + anchor / 365 - 77
    days = {name: np.full(n, NEVER) for name in ("diagnosed", "died", "left")}
    illness, earlier_illness, exposed, claims = np.zeros(n, int), np.zeros(n, int), np.zeros(n, bool), []

    def claim(who: np.ndarray, day: np.ndarray, **has: np.ndarray | int) -> None:
        rows = {"person": np.arange(n), "day": day, "depression": 0, "alzheimers": 0, "illnesses": 0, **has}
        claims.append(pd.DataFrame(rows)[who].astype(np.int32))

    claim(is_depressed, anchor, depression=1)
    for year in range(-9, 8):

        def some_day(year: int = year) -> np.ndarray:
            return anchor + 365 * year + random.integers(1, 366, n)

        had_it = days["diagnosed"] < NEVER
        risk = np.log(design.odds_ratio) * exposed + 0.4 * earlier_illness + 0.06 * age + 0.15 * is_female
        chances = {
            "diagnosed": expit(-3.7 - 1.5 * (year < 0) + design.signal * risk),
            "died": expit(-3.6 + design.signal * (0.07 * (age + year) + 0.3 * illness)) * (year >= 0),
            "left": design.leaving * np.exp(-0.3 * illness) * (year >= -1),
        }
        for name, chance in chances.items():
            days[name] = np.minimum(days[name], np.where(random.random(n) < chance, some_day(), NEVER))
        claim(~had_it & (days["diagnosed"] < NEVER), days["diagnosed"], alzheimers=1)
        can_recur = is_depressed & (year >= 0)
        exposed = can_recur & (random.random(n) < expit(-1.8 + 0.8 * illness + 0.7 * exposed + 0.2 * is_female))
        earlier_illness, illness = illness, random.binomial(3, expit(-1.9 + 0.8 * illness + 0.4 * exposed + 0.02 * age))
        claim(exposed, some_day(), depression=1)
        claim(exposed & (random.random(n) < 0.3), some_day(), depression=1)
        claim(illness > 0, some_day(), illnesses=illness)
        claim(random.random(n) < 0.35, some_day())
        for _ in range(2):  # people with Alzheimer's come back, which is what a model must not see
            with_depression = can_recur & (random.random(n) < 0.4)
            claim(had_it & (random.random(n) < 0.6), some_day(), alzheimers=1, depression=with_depression)
    for name, day in days.items():
        people[name] = day
    return pd.concat(claims, ignore_index=True)


def _with_codes(claims: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    n = len(claims)
    alzheimers, illnesses, common, injuries = np.cumsum([*map(len, (DEPRESSION, ALZHEIMERS, ILLNESSES, COMMON))])
    is_common = random.random((n, DIAGNOSES)) < 0.2
    codes = np.where(
        is_common,
        random.integers(common, injuries, is_common.shape),
        random.integers(injuries, len(CODES), (n, DIAGNOSES)),
    )
    length = random.integers(1, DIAGNOSES + 1, n)
    codes[np.arange(DIAGNOSES) >= length[:, None]] = -1
    codes[:, 0] = np.where(claims["depression"], random.integers(alzheimers, size=n), codes[:, 0])
    codes[:, 1] = np.where(claims["alzheimers"], alzheimers, codes[:, 1])
    for number in range(len(ILLNESSES)):
        codes[:, 2 + number] = np.where(claims["illnesses"] > number, illnesses + number, codes[:, 2 + number])
    # Filled positions come first, in any order.
    codes = np.take_along_axis(codes, np.argsort(random.random(codes.shape) + (codes < 0), axis=1), axis=1)
    number, names = pd.factorize(np.array(CODES).ravel())
    spelled = np.where(codes < 0, -1, number[2 * codes + (claims["day"].to_numpy() >= ICD10_DAY)[:, None]])
    is_nursing = random.random(n) < 0.25
    return claims[["person", "day"]].assign(
        is_nursing=is_nursing,
        utilization_days=1 + random.poisson(np.where(is_nursing, 14, 4)),
        **{f"diagnosis_{i + 1}": pd.Categorical.from_codes(spelled[:, i], names) for i in range(DIAGNOSES)},
    )
