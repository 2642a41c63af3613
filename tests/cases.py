"""Made-up rows for the harness, with or without something to find."""

import numpy as np
import pandas as pd
from scipy import sparse

from caseness.methods.base import Design
from caseness.methods.data import Cases, Features, SparseColumns, Targets
from caseness.methods.progression.follow_up import ENDINGS
from caseness.methods.progression.structural import COLUMNS as PANEL
from caseness.methods.registry import method_named

# Every registered method needs an entry: options that keep it quick, and whether it predicts at each review.
QUICK = {
    "forecast": ({"epochs": 2, "reviews": 4, "features": ["totals", "items", "totals+interactions"]}, True),
    "response_rule": ({"imputations": 4, "splits": 200}, False),
    "three_way": ({"bootstraps": 10, "imputations": 2}, False),
    "prognostic_index": ({"imputations": 2}, False),
    "progression": ({"imputations": 1}, False),
}


def design_for(method, protocol="cross_validated", seed=0, **options):
    settings = method_named(method).Options.model_validate({**QUICK[method][0], **options}).model_dump()
    domains = {"mind": ["useful"], "other": ["noise", "arm"]}
    return Design(method, protocol, seed, settings, "phq9", domains, min_score=0, max_score=27)


def columns_of(names, table):
    rows, places = np.nonzero(~np.isnan(table))
    return SparseColumns(names, sparse.csr_array((table[rows, places], (rows, places)), table.shape))


def follow_up(days, ending):
    table = np.where(np.array(ENDINGS) == np.asarray(ending)[:, None], np.asarray(days, float)[:, None], np.nan)
    return {"follow_up": columns_of(ENDINGS, table)}


def made_up_cases(method, seed=0, n=240, signal=1.0, folds=3):
    """The outcome follows the predictor `useful`, and the later scores, by as much as `signal`."""
    random = np.random.default_rng(seed)
    reviews = random.integers(1, 4, n) if QUICK[method][1] else np.ones(n, dtype=int)
    episode = np.repeat(np.arange(n), reviews)
    review = np.concatenate([np.arange(1, count + 1) for count in reviews])
    useful, baseline = random.normal(size=n), random.integers(10, 25, n).astype(float)
    gain = 5 + 4 * signal * useful + random.normal(0, 3, n)
    score = np.round(
        baseline[episode] - (review > 1) * (signal * gain[episode] * review / 4 + random.normal(0, 2, len(review)))
    )
    predictors = (
        pd.DataFrame(
            {
                "useful": np.where(random.random(n) < 0.05, np.nan, useful),
                "noise": random.integers(0, 10, n).astype(float),
                "arm": random.choice(np.array(["a", "b", "c", None], dtype=object), n, p=[0.4, 0.3, 0.25, 0.05]),
            }
        )
        .iloc[episode]
        .reset_index(drop=True)
    )
    columns = pd.DataFrame({"review": review, "baseline": baseline[episode], "score": score})
    columns["has_event"] = columns["has_event_on_average"] = baseline[episode] - score >= 6
    columns["treatment"], columns["site"] = predictors["arm"], (episode % 8).astype(str)
    clicks = random.poisson(0.5, (len(review), 6)).astype(float)
    families = {
        "totals": columns_of(["phq9"], score[:, None]),
        "sittings": columns_of(["phq9"], review[:, None].astype(float)),
        "items": columns_of(["phq9_1", "phq9_2"], random.integers(0, 4, (len(review), 2)).astype(float)),
        "interactions": columns_of(list("abcdef"), np.where(clicks > 0, clicks, np.nan)),
    }
    outcomes = {"event": gain >= 6, "non_response": gain < 3, "score": 15 - gain}
    observed = {name: outcomes[name][episode].astype(float) for name in method_named(method).outcomes}
    about = pd.DataFrame(
        {"episode_number": episode, "dataset": "d", "status": "observed", "fold": episode % folds + 1.0}
    )
    about = about.assign(is_trainable=True, is_stray=False)
    later = {"scores": columns_of(["outcome"], outcomes["score"][episode, None])}
    if method == "progression":
        columns["age"], columns["is_female"], columns["is_exposed"] = baseline + 60, episode % 2, episode % 3 == 0
        columns["draw"] = random.integers(2**63, size=n, dtype=np.uint64)
        later = follow_up(np.where(outcomes["event"], 200, 1095), np.where(outcomes["event"], "target", "horizon"))
        later |= {name: columns_of(["001"], random.integers(0, 2, (n, 1)).astype(float)) for name in PANEL}
        later |= {"has_event": columns_of(["001"], observed["event"][:, None])}
    cluster = random.permutation(n).astype(np.uint64)[episode]
    return Cases(
        Features(columns, predictors, families), Targets(observed, np.ones(len(review)), cluster, later), about
    )
