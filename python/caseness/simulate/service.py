"""A simulated internet-delivered CBT service, shaped like the one in Prasad et al. 2023."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from caseness.simulate.files import person_ids, write_tables

MOST_REVIEWS = 10
OPENED = np.datetime64("2021-01-04")
AS_OF = datetime.date(2024, 12, 31)
# How much severity it takes to endorse each item.
DIFFICULTY = {
    "phq9": np.array([-0.2, -0.3, -0.5, -0.7, 0.0, -0.2, 0.0, 0.8, 1.7]),
    "gad7": np.array([-0.6, -0.5, -0.6, -0.3, 0.5, -0.2, 0.2]),
}
KINDS = pd.DataFrame(
    [
        *(("content", a, f"page_{n:03}") for n in range(1, 301) for a in ("view", "complete", "bookmark")),
        *(("tools", a, f"tool_{n:02}") for n in range(1, 57) for a in ("view", "add", "edit", "share")),
        *((s, a, None) for s in ("journal", "profile", "review") for a in ("view", "add", "edit")),
    ],
    columns=["section", "action", "topic"],
)


@dataclass(frozen=True)
class Service:
    clients: int
    seed: int = 0
    sites: int = 6
    clicks_per_period: float = 60
    shift: float = 0  # 1 gives another service: sicker clients, smaller gains, earlier dropout
    name: str = "service"
    first_id: int = 1


def write_service(folder: Path, service: Service, suffix: str = ".csv") -> None:
    write_tables(folder, service.name, simulate_service(service), suffix)


def simulate_service(service: Service) -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(service.seed)
    n = service.clients
    site = random.integers(service.sites, size=n)
    engagement = random.normal(size=n)
    severity = _severity(random, service, engagement + random.normal(0, 0.2, service.sites)[site])
    answers = {name: _answers(random, severity[name], difficulty) for name, difficulty in DIFFICULTY.items()}
    reviews = _reviews_attended(random, service, answers["phq9"].sum(axis=2), engagement)

    horizon = (np.datetime64(AS_OF) - OPENED).astype(int)
    start = random.integers(horizon, size=n)
    gaps = np.clip(random.gamma(9, 1.4, (n, MOST_REVIEWS)).round(), 4, 35).astype(int)
    day = start[:, None] + np.cumsum(gaps, axis=1) - gaps  # counted from OPENED
    end = day[np.arange(n), reviews - 1] + 42
    attended = (np.arange(MOST_REVIEWS) < reviews[:, None]) & (day <= horizon)
    person_id = pd.Categorical(person_ids(n, service.first_id))

    client, review = np.nonzero(attended)
    items = {
        f"{name}_{item + 1}": pd.arrays.IntegerArray(
            values[client, review, item].astype(np.int8), mask=random.random(len(client)) < 0.002
        )
        for name, values in answers.items()
        for item in range(values.shape[2])
    }
    episodes = {
        "person_id": person_id,
        "start_date": OPENED + start,
        "end_date": np.where(end <= horizon, OPENED + end, np.datetime64("NaT", "D")),
        "site": np.array([f"Simulated site {number + 1}" for number in range(service.sites)])[site],
        "age": np.clip(random.gamma(7, 5, n).round() + 2, 18, 90).astype(int),
        "sex": random.choice(["female", "male"], n, p=[0.68, 0.32]),
        "origin": "simulated",
    }
    sitting, seconds, kind = _clicks(random, service, engagement[client], review, gaps[client, review])
    seconds += day[client, review][sitting] * 86_400
    seen = seconds < (horizon + 1) * 86_400
    clicks = KINDS.astype("category").iloc[kind[seen]].reset_index(drop=True)
    clicks.insert(0, "date", OPENED + seconds[seen].astype("timedelta64[s]"))
    clicks.insert(0, "person_id", person_id[client[sitting[seen]]])
    return {
        "episodes": pd.DataFrame(episodes),
        "assessments": pd.DataFrame({"person_id": person_id[client], "date": OPENED + day[client, review], **items}),
        "interactions": clicks,
    }


def _severity(random: np.random.Generator, service: Service, engagement: np.ndarray) -> dict[str, np.ndarray]:
    """True severity at each review: gradual gains, sudden gains, relapse, and good and bad weeks."""
    n, step = service.clients, np.arange(MOST_REVIEWS)
    responds = random.random(n) < expit(0.1 + 0.3 * engagement - 0.4 * service.shift)
    gain = np.where(responds, random.gamma(4, 0.25, n), random.normal(0, 0.25, n))
    course = gain[:, None] * (1 - np.exp(-random.uniform(0.2, 0.7, n)[:, None] * step))
    for chance, size, earliest in ((0.15, 0.8, 1), (0.10, -0.8, 3)):  # a sudden gain; a relapse
        when = np.where(random.random(n) < chance, random.integers(earliest, 8, n), MOST_REVIEWS)
        course += (size * random.gamma(6, 1 / 6, n))[:, None] * (step >= when[:, None])
    common_start, common_weeks = random.normal(0, 0.7, n), _good_and_bad_weeks(random, n, 0.18)
    severity = {}
    for name in DIFFICULTY:
        start = common_start + random.normal(0.35 + 0.25 * service.shift, 0.4, n)
        room = expit(start + 1) * random.normal(1.2, 0.2, n)  # the sicker have further to fall
        weeks = common_weeks + _good_and_bad_weeks(random, n, 0.12)
        severity[name] = start[:, None] - room[:, None] * course + weeks
    return severity


def _good_and_bad_weeks(random: np.random.Generator, n: int, spread: float) -> np.ndarray:
    weeks = random.normal(0, spread, (n, MOST_REVIEWS))
    for review in range(1, MOST_REVIEWS):
        weeks[:, review] = 0.5 * weeks[:, review - 1] + np.sqrt(0.75) * weeks[:, review]
    return weeks


def _answers(random: np.random.Generator, severity: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
    habit = random.normal(0, 0.4, (len(severity), 1, len(difficulty)))
    felt = severity[:, :, None] - difficulty + habit + random.normal(0, 0.4, (*severity.shape, len(difficulty)))
    return np.searchsorted([-0.7, 0.5, 1.3], felt)


def _reviews_attended(
    random: np.random.Generator, service: Service, phq9: np.ndarray, engagement: np.ndarray
) -> np.ndarray:
    """About 60% have three reviews or fewer. Both the well and the worsening are likelier to leave."""
    usual = np.array([-2.2, -0.75, -0.95, -1.1, -1.2, -1.3, -1.3, 0.5, 0.5, 50])
    leaves = expit(
        usual - 0.4 * engagement[:, None] + 0.4 * (phq9 < 5) + 0.3 * (phq9 > phq9[:, :1]) + 0.3 * service.shift
    )
    return (random.random(leaves.shape) < leaves).argmax(axis=1) + 1


def _clicks(
    random: np.random.Generator,
    service: Service,
    engagement: np.ndarray,
    review: np.ndarray,
    days: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each click: the sitting that opened its period, the seconds since, and its kind."""
    activity = np.exp(0.5 * engagement - 0.08 * review) * random.gamma(2, 0.5, len(review))
    sitting = np.repeat(np.arange(len(review)), random.poisson(service.clicks_per_period * activity / activity.mean()))
    popularity = 1 / (KINDS.groupby("section").cumcount().to_numpy() + 5.0)
    is_tool = (KINDS["section"] == "tools").to_numpy()
    uses_tool = random.random(len(sitting)) < expit(-1.2 + 0.4 * engagement[sitting])
    kind = np.zeros(len(sitting), dtype=int)
    for rows, chances in ((uses_tool, popularity * is_tool), (~uses_tool, popularity * ~is_tool)):
        kind[rows] = random.choice(len(KINDS), rows.sum(), p=chances / chances.sum())
    return sitting, random.integers(1, days[sitting] * 86_400), kind
