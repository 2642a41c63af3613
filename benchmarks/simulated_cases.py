"""Simulated trials as the harness's rows, built in pandas so that a thousand of them need no warehouse."""

import numpy as np
import pandas as pd
from scipy import sparse

from caseness.methods.base import Design
from caseness.methods.data import Cases, Features, SparseColumns, Targets
from caseness.methods.registry import method_named
from caseness.simulate import primary_care, trials
from caseness.workspace.instruments import built_in


def design(method: str, instrument: str, protocol: str = "cross_validated", seed: int = 0, **options) -> Design:
    settings = method_named(method).Options.model_validate(options).model_dump()
    score_range = [float(built_in()[instrument][limit]) for limit in ("min", "max")]
    return Design(method, protocol, seed, settings, instrument, primary_care.DOMAINS, *score_range)


def build_sparse_columns(frame: pd.DataFrame) -> SparseColumns:
    rows, places = np.nonzero(frame.notna().to_numpy())
    values = sparse.csr_array((frame.to_numpy(float)[rows, places], (rows, places)), frame.shape)
    return SparseColumns([str(name) for name in frame], values)


def _wide(tables: dict[str, pd.DataFrame], instrument: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    forms = tables["assessments"]
    people = tables["episodes"].set_index("person_id").join(forms.drop(columns="day").groupby("person_id").first())
    return people, forms.pivot_table(instrument, "person_id", "day").reindex(people.index)


def build_baseline_cases(people, scores, names, observed, later=None, cluster=None) -> Cases:
    people = people.reset_index(drop=True)
    predictors = people[names].apply(lambda column: column if column.dtype == object else column.astype(float))
    columns = people.reindex(columns=["treatment", "site"]).assign(review=1, baseline=scores[0].to_numpy())
    group = np.arange(len(people)) if cluster is None else pd.factorize(people[cluster])[0]
    observed = {
        name: values.astype(float).where(scores.iloc[:, -1].notna()).to_numpy() for name, values in observed.items()
    }
    status = np.where(np.isnan(observed["event"]), "lost", "observed")
    is_trainable = people.get("is_subthreshold", pd.Series(0, people.index)) == 0
    about = pd.DataFrame(
        {"dataset": "simulated", "status": status, "fold": group % 5 + 1.0, "is_trainable": is_trainable}
    )
    weight = people.get("sampling_weight", pd.Series(1.0, people.index)).to_numpy()
    return Cases(
        Features(columns, predictors), Targets(observed, weight, group, later or {}), about.assign(is_stray=False)
    )


def app_trial(**settings) -> Cases:
    people, scores = _wide(trials.simulate_app_trial(**settings), "phq9")
    followed = people[["gad7", "sheehan", "auditc"]].notna().any(axis=1)
    people, scores = people[followed], scores[followed]
    ceiling = np.minimum(9, scores[0] / 2)
    later = {
        "scores": build_sparse_columns(scores[[7, 14, 21, 28]].rename(columns={28: "outcome"})),
        "event_by_score": build_sparse_columns(pd.DataFrame({score: score <= ceiling for score in range(28)})),
    }
    return build_baseline_cases(people, scores, trials.APP_TRIAL_PREDICTORS, {"event": scores[28] <= ceiling}, later)


def exercise_trial(**settings) -> Cases:
    people, scores = _wide(trials.simulate_exercise_trial(**settings), "ids_c")
    remits = scores[84] <= 12
    observed = {"event": remits, "non_response": (scores[84] > 0.7 * scores[0]) & ~remits}
    return build_baseline_cases(people, scores, trials.EXERCISE_TRIAL_PREDICTORS, observed)


def practices(**settings) -> tuple[Cases, np.ndarray]:
    """Also each person's true expected score."""
    tables = primary_care.simulate_primary_care(**settings)
    people, scores = _wide(tables, "cesd")
    names = [name for names in primary_care.DOMAINS.values() for name in names]
    observed = {"score": scores[182], "event": scores[182] >= 30}
    return build_baseline_cases(people, scores, names, observed, cluster="site"), tables["truth"]["expected"].to_numpy()
