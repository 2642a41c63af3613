"""Scores every row of a study with the stored fits. Under a frozen release, its test predictions stand."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sqlglot import exp

from caseness.methods import harness
from caseness.methods.data import Cases, Scored
from caseness.methods.levels import match_levels
from caseness.progress import track_step
from caseness.steps.caches import smaller_cache
from caseness.steps.frozen import frozen_cases, rows_against_release
from caseness.steps.output import as_result
from caseness.steps.study import StudyTables


def score_study(study: StudyTables) -> Iterator[exp.Query]:
    with track_step(f"Scoring {study.name}"), smaller_cache(study.connection, 0.5):
        query = _scores(study)
    yield from as_result(study.connection, query)


def _scores(study: StudyTables) -> str:
    fits = study.fits()
    if not study.is_frozen:
        cases = harness.with_judging_weights(study.design, match_levels(fits[harness.FINAL], study.cases()))
        parts = _queries(study, cases, harness.score(study.design, fits, cases))
    else:
        cases, against = frozen_cases(study, fits[harness.FINAL]), rows_against_release(study)
        parts = ["SELECT *, 'served' AS model FROM kept_scores"]
        # A forecast reads an episode's reviews from the first, so whole episodes are scored.
        episode = cases.features.episode
        if len(rows := np.flatnonzero(np.isin(episode, episode[~against["is_kept"]]))):
            cases = cases.take(rows)
            roles = harness.roles_after_release(cases, against["had_outcome"].to_numpy()[rows])
            fresh = _queries(study, cases, harness.score(study.design, fits, cases, roles))
            parts += [f"SELECT * FROM ({part}) ANTI JOIN kept_scores USING (episode_number, review)" for part in fresh]
    columns = "episode_number, review, day, model, outcome, split, fold, part, predicted, is_called, predicted_class"
    return " UNION ALL ".join(f"SELECT {columns}, observed, weight FROM ({part})" for part in parts)


def _queries(study: StudyTables, cases: Cases, scored: Scored) -> list[str]:
    rows = pd.concat([cases.about[["episode_number", "day"]], cases.features.columns["review"], scored.roles], axis=1)
    study.offer("scored_rows", rows.assign(weight=cases.targets.weight))
    parts = []
    for number, ((model, outcome), prediction) in enumerate(scored.predictions.items()):
        frame = pd.DataFrame({**vars(prediction), "observed": cases.targets.observed[outcome]})
        called = "NULL" if outcome == "score" else "CASE WHEN is_called THEN 'event' ELSE 'no_event' END"
        parts.append(
            f"""SELECT *, '{model}' AS model, '{outcome}' AS outcome, coalesce(label::TEXT, {called}) AS predicted_class
                FROM scored_rows POSITIONAL JOIN {study.offer(f"predictions_{number}", frame)}"""
        )
    return parts
