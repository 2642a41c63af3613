"""The public trials as the harness's rows, built in pandas so that hundreds of fits need no warehouse.

`data_directory` holds `thinking_healthy/THP_clean.csv`, `enrichd/enrichd_bdi.csv` and `dia/antidepressant_data.csv`.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from simulated_cases import build_baseline_cases, build_sparse_columns

from caseness.methods.data import Cases, Features, Targets

THINKING_HEALTHY_COLUMNS = [
    *("hamd", "age", "bdq", "gaf", "mspss", "edu_mo", "edu_fa", "wealth"),
    *("grandmother", "famstruct", "employed_fa", "occupation_fa"),
]
EventRule = Callable[[pd.Series, pd.Series], pd.Series]  # from the baseline and a later score


def load_thinking_healthy(data_directory: Path) -> Cases:
    """Response on HAM-D at six months, clustered by union council."""
    trial = pd.read_csv(data_directory / "thinking_healthy/THP_clean.csv", low_memory=False).query("THP_sample == 1")
    trial = trial.dropna(subset=["hamd_6m", "hamd_1y"], how="all")
    people = trial[[f"{name}_baseline" for name in THINKING_HEALTHY_COLUMNS]].rename(
        columns={"hamd_baseline": "hamd17"}
    )
    people["treatment"] = pd.Series(np.where(trial["treat"] == 1, "cbt", "usual care"), trial.index, dtype=object)
    scores = trial[["hamd_baseline", "hamd_6m"]].set_axis([0, "outcome"], axis=1)
    later = {
        "scores": build_sparse_columns(scores[["outcome"]]),
        "event_by_score": build_sparse_columns(pd.DataFrame({score: score <= scores[0] / 2 for score in range(53)})),
    }
    observed = {"event": scores["outcome"] <= scores[0] / 2}
    return build_baseline_cases(people.assign(site=trial["uc"]), scores, list(people), observed, later, "site")


def load_enrichd(data_directory: Path) -> Cases:
    """A fall of 9 on the BDI within eight reviews."""
    scores = pd.read_csv(data_directory / "enrichd/enrichd_bdi.csv").set_axis(
        ["person", "day", "score", "medicated", "medication_day"], axis=1
    )
    return _build_forecast_cases(scores, [], 8, lambda baseline, score: baseline - score >= 9)


def load_dia(data_directory: Path) -> Cases:
    """Response on HAM-D within five reviews, with treatment and sex as predictors."""
    visits = pd.read_csv(data_directory / "dia/antidepressant_data.csv", dtype={"THERAPY": object, "GENDER": object})
    visits = visits.rename(columns={"PATIENT": "person", "RELDAYS": "day", "HAMDTL17": "score"})
    scores = pd.concat([visits.assign(day=0, score=visits["BASVAL"]), visits])
    return _build_forecast_cases(scores, ["THERAPY", "GENDER"], 5, lambda baseline, score: score <= baseline / 2)


def _build_forecast_cases(scores: pd.DataFrame, predictors: list[str], reviews: int, has_event: EventRule) -> Cases:
    rows = scores.drop_duplicates(["person", "day"], keep="last").sort_values(["person", "day"])
    rows = rows.groupby("person").head(reviews).reset_index(drop=True).astype({"score": float})
    by_person = rows.groupby("person")["score"]
    rows = rows.assign(review=by_person.cumcount() + 1, baseline=by_person.transform("first"))
    rows["event"] = has_event(rows["baseline"], by_person.transform("last")).astype(float)
    rows["has_event"] = has_event(rows["baseline"], rows["score"])
    rows["has_event_on_average"] = has_event(rows["baseline"], by_person.ewm(alpha=0.5).mean().droplevel(0))
    rows = rows[(rows["review"] < reviews) & (by_person.transform("size") > 1)].reset_index(drop=True)
    features = Features(
        rows[["review", "baseline", "score", "has_event", "has_event_on_average"]],
        rows[predictors],
        {
            family: build_sparse_columns(rows[[column]].set_axis(["total"], axis=1))
            for family, column in (("totals", "score"), ("sittings", "review"))
        },
    )
    targets = Targets({"event": rows["event"].to_numpy()}, np.ones(len(rows)), features.episode)
    about = pd.DataFrame({"dataset": "trial", "status": "observed", "fold": features.episode % 5 + 1.0})
    return Cases(features, targets, about.assign(is_trainable=True, is_stray=False))
