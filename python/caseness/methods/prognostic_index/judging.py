"""What the held-out predictions say: risk by quartile of the index, its fit, and sites against their case mix."""

import numpy as np
import pandas as pd

from caseness.methods.data import Cases, Scored
from caseness.stats.calibration import hosmer_lemeshow, quantile_groups, varies_within_folds
from caseness.stats.funnel import funnel
from caseness.stats.intervals import Sample


def judged_tables(
    cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray], predictors: list[str], is_as_published: bool
) -> dict[str, pd.DataFrame]:
    """`predictors` are the final index's."""
    tables: dict[str, list[pd.DataFrame]] = {"index_quartiles": [], "index_fit": [], "case_mix": []}
    is_known = ~np.isnan(cases.targets.observed["score"])
    is_judged = scored.is_judged & is_known
    is_ranked = is_known if is_as_published else is_judged  # the paper ranks everyone, the subthreshold too
    is_complete = cases.features.predictors[predictors].notna().all(axis=1).to_numpy()
    fold = scored.roles["fold"].fillna(0).to_numpy()
    everyone = Sample(cases.targets.observed["event"], cases.targets.weight, cases.targets.cluster, fold)
    for dataset in cases.about["dataset"][is_judged].unique():
        is_own = (cases.about["dataset"] == dataset).to_numpy()
        judged, ranked = np.flatnonzero(is_own & is_judged), np.flatnonzero(is_own & is_ranked)
        place = {"dataset": dataset, "split": scored.roles["split"].iat[judged[0]]}
        looks = [("served", "served", ranked), ("alternate", "alternate", ranked)]
        if not is_complete[ranked].all():
            looks.append(("complete_cases", "served", ranked[is_complete[ranked]]))
        for name, model, rows in looks:
            sample = everyone.take(rows)
            index, chance = (scored.predictions[model, outcome].predicted[rows] for outcome in ("score", "event"))
            if not varies_within_folds(sample, index):  # its quartiles would only be the folds
                continue
            tables["index_quartiles"].append(_quartiles(sample, index, chance).assign(model=name, **place))
            tables["index_fit"].append(_fit(sample, chance, place["split"]).assign(model=name, **place))
        tables["case_mix"] += [table.assign(**place) for table in _case_mix(cases, scored, subgroups, judged)]
    return {name: pd.concat(found) for name, frames in tables.items() if (found := [f for f in frames if len(f)])}


def _fit(sample: Sample, chance: np.ndarray, split: str) -> pd.DataFrame:
    fit = hosmer_lemeshow(sample.observed, chance.clip(1e-9, 1 - 1e-9), 0 if split == "external" else 2)
    table = pd.DataFrame([fit], columns=["chi_squared", "degrees_of_freedom", "p_value"])
    return table[table["degrees_of_freedom"] > 0]


def _quartiles(sample: Sample, index: np.ndarray, chance: np.ndarray) -> pd.DataFrame:
    quartile, rows = quantile_groups(index, 4), []
    for number in range(quartile.max() + 1):
        members = quartile == number
        expected = np.average(chance[members], weights=sample.weight[members])
        rate = sample.proportion(sample.observed * members, members.astype(float))
        rows.append((number + 1, index[members].min(), index[members].max(), members.sum(), expected, *rate))
    columns = ["quartile", "index_from", "index_to", "n", "expected_rate", "event_rate", "ci_lower", "ci_upper"]
    return pd.DataFrame(rows, columns=columns)


def _case_mix(cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray], rows: np.ndarray) -> list[pd.DataFrame]:
    families: dict[str, dict[str, np.ndarray]] = {}
    sites = cases.features.columns["site"]
    for name, members in ({f"site={s}": m for s, m in sites.groupby(sites).indices.items()} | subgroups).items():
        if len(members := np.intersect1d(members, rows)):
            families.setdefault(name.partition("=")[0], {})[name] = members
    tables = []
    for outcome, observed in cases.targets.observed.items():
        expected = scored.predictions["served", outcome].predicted
        for groups in families.values():
            variance = expected * (1 - expected) if outcome == "event" else variance_within(observed - expected, groups)
            variance = variance * _allowance_for_expected(cases, scored, groups)
            tables.append(funnel(observed, expected, variance, cases.targets.weight, groups).assign(outcome=outcome))
    return tables


def _allowance_for_expected(cases: Cases, scored: Scored, groups: dict[str, np.ndarray]) -> np.ndarray:
    """A group's expected mean was learned from other people, and has an error too. It matters with few sites."""
    is_learned = cases.is_learned_outcome
    fold, allowance = scored.roles["fold"].to_numpy(), np.ones(len(is_learned))
    for rows in groups.values():
        if not np.ptp(np.nan_to_num(fold[rows])):  # otherwise the group helped to set its own expectation
            allowance[rows] += len(rows) / max((is_learned & (fold != fold[rows[0]])).sum(), 1)
    return allowance


def variance_within(residual: np.ndarray, groups: dict[str, np.ndarray]) -> np.ndarray:
    """Pooled over all groups, since a small one's own variance is mostly luck."""
    parts = [residual[rows] for rows in groups.values()]
    freedom = sum(len(part) - 1 for part in parts)
    within = sum(part.var() * len(part) for part in parts) / freedom if freedom >= 20 else np.concatenate(parts).var()
    return np.full(len(residual), within)
