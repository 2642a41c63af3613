"""The parts of a study's SQL that come from its settings."""

import json
from typing import Any

from sqlglot import exp, parse_one
from sqlmesh import macro

MIN_HASHED_CLUSTERS = 15


def settings_of(evaluator: Any) -> dict[str, Any]:
    return json.loads(evaluator.blueprint_var("settings").this)


def quoted(text: str) -> str:
    return exp.Literal.string(text).sql("duckdb")


def user_condition(sql: str) -> str:
    return f"({parse_one(sql, dialect='duckdb').sql('duckdb', comments=False)})"


@macro()
def study_datasets(evaluator: Any) -> list[exp.Expr]:
    study = settings_of(evaluator)
    return [exp.Literal.string(name) for name in [study["dataset"], *study["external"]]]


@macro()
def study_baselines(evaluator: Any) -> str:
    """`baselines` for the study's datasets, with the types that its columns have there."""
    study = settings_of(evaluator)
    columns = ", ".join(f'TRY_CAST("{name}" AS {kind}) AS "{name}"' for name, kind in study["column_types"].items())
    datasets = ", ".join(quoted(name) for name in [study["dataset"], *study["external"]])
    table = f"study_{study['study']}.predictors" if study["views"] == "claims" else "core.baselines"
    return f"(SELECT {columns} FROM {table} WHERE dataset IN ({datasets}))"


@macro()
def cohort_inputs(evaluator: Any) -> str:
    """What a claims cohort is judged on. It waits for the predictors only if it names one."""
    study = settings_of(evaluator)
    if study["include"] or study["train_on"] or study["cluster"]:
        return study_baselines(evaluator)
    return f"(SELECT dataset, person_id FROM study_{study['study']}.index_dates WHERE failed_step IS NULL)"


@macro()
def baseline_column(evaluator: Any, name: exp.Literal) -> exp.Expr:
    return exp.column(name.name, table="baselines", quoted=True)


def steps_of(study: dict[str, Any]) -> list[list[str]]:
    """The reason and the criterion of each step of attrition."""
    return [*study["first_steps"], *([sql, sql] for sql in study["include"]), *study["last_steps"]]


@macro()
def criteria(evaluator: Any) -> str:
    """The steps of attrition, numbered from 0."""
    steps = enumerate(steps_of(settings_of(evaluator)))
    rows = ", ".join(f"({step}, {quoted(reason)}, {quoted(text)})" for step, (reason, text) in steps)
    return f"(SELECT * FROM (VALUES {rows}) AS steps(step, reason, criterion))"


@macro()
def last_step(evaluator: Any) -> int:
    return len(steps_of(settings_of(evaluator))) - 1


@macro()
def first_failed_step(evaluator: Any) -> str:
    """Among the `include` conditions."""
    study = settings_of(evaluator)
    steps = enumerate(study["include"], len(study["first_steps"]))
    branches = " ".join(f"WHEN {user_condition(sql)} IS NOT TRUE THEN {step}" for step, sql in steps)
    return f"CASE {branches} END" if branches else "NULL::INT"


@macro()
def assign_fold(evaluator: Any, cluster: exp.Column, has_cluster: exp.Expr) -> str:
    """Return SQL for a fold from a seeded hash of `cluster` alone, so that other rows cannot move it.

    A few named clusters, such as sites, could leave folds empty. They are ranked by that hash and assigned round-robin.
    """
    study = settings_of(evaluator)
    digest, fold_count = f"MD5_NUMBER_LOWER('{study['seed']}:' || {cluster.sql()})", study["folds"]
    if study["cluster"] in (None, "person_id", "episode_id"):
        return f"{digest} % {fold_count} + 1"
    named = f"PARTITION BY dataset, {has_cluster.sql()}"
    cluster_count = f"COUNT(DISTINCT {cluster.sql()}) OVER ({named})"
    return f"""CASE WHEN {has_cluster.sql()} AND {cluster_count} < {max(MIN_HASHED_CLUSTERS, 3 * fold_count)}
        THEN DENSE_RANK() OVER ({named} ORDER BY MD5('{study["seed"]}:' || {cluster.sql()})) - 1
        ELSE {digest} END % {fold_count} + 1"""


@macro()
def meets_train_on(evaluator: Any) -> str:
    conditions = [user_condition(sql) for sql in settings_of(evaluator)["train_on"]]
    return f"({' AND '.join(conditions) or 'TRUE'}) IS TRUE"


@macro()
def predictor_columns(evaluator: Any) -> list[str]:
    """An instrument's baseline comes from `measures`, so it is unknown until it has been measured."""
    study = settings_of(evaluator)
    return [
        (
            f"MAX(CASE WHEN measures.instrument = '{name}' THEN measures.baseline END)"
            if name in study["measured_predictors"]
            else f'ANY_VALUE(baselines."{name}")'
        )
        + f'::{study["column_types"][name]} AS "predictor_{name}"'
        for name in study["predictors"]
    ]


@macro()
def claims_predictor_columns(evaluator: Any) -> list[str]:
    study = settings_of(evaluator)
    kinds = {name: "TEXT" if study["column_types"][name] == "TEXT" else "DOUBLE" for name in study["predictors"]}
    return [f'baselines."{name}"::{kind} AS "predictor_{name}"' for name, kind in kinds.items()]


@macro()
def baseline_instruments(evaluator: Any) -> list[exp.Expr]:
    """The instruments whose baselines must be in before the first prediction. A forecast waits for none."""
    study = settings_of(evaluator)
    others = study["measured_predictors"] if study["views"] == "baseline" else []
    return [exp.Literal.string(name) for name in [study["outcome"]["instrument"], *others]]


@macro()
def study_outcomes(evaluator: Any) -> exp.Expr:
    return exp.convert(settings_of(evaluator)["outcomes"])


@macro()
def subgroup_values(evaluator: Any) -> str:
    """A list with the name and the value of each of the study's `subgroups`."""
    study = settings_of(evaluator)
    cells = [
        f"""{{'name': '{name}', 'text': baselines."{name}"::TEXT, 'number': """
        + (f'baselines."{name}"}}' if study["column_types"][name] == "DOUBLE" else "NULL}")
        for name in study["subgroups"]
    ]
    return f"[{', '.join(cells)}]::STRUCT(name TEXT, text TEXT, number DOUBLE)[]"


@macro()
def meets(evaluator: Any, outcome: exp.Literal, score: exp.Column) -> exp.Expr:
    """Whether an outcome's condition holds. An aggregate over rows of `instrument`, `baseline` and `score`.

    It is NULL unless every score that it names is there. FALSE AND NULL would count only the failures.
    """
    study = settings_of(evaluator)
    if study["outcome"][outcome.name] is None:
        return exp.null()
    rule = study["thresholds"]
    sign = 1 if rule["higher_is"] == "worse" else -1
    # Rounded, so that two prorated totals exactly six apart are six apart.
    gain = f"ROUND({sign} * (baseline - score), 9)"
    named = {
        "response": f"CASE WHEN baseline <> 0 THEN {gain} >= ROUND(0.5 * ABS(baseline), 9) END",
        "remission": f"{sign} * score <= {sign} * {rule['remission']}",
        "reliable_improvement": f"{gain} >= {rule['reliable_change']}",
    }

    def spelled_out(node: exp.Expr) -> exp.Expr:
        is_named = isinstance(node, exp.Column) and node.name.lower() in named
        return parse_one(f"({named[node.name.lower()]})", dialect="duckdb") if is_named else node

    def from_rows(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        instrument, _, field = node.name.lower().rpartition("_")
        value = f"{score.table}.{score.name if field == 'score' else 'baseline'}"
        wanted = instrument or study["outcome"]["instrument"]
        return parse_one(f"MAX(CASE WHEN {score.table}.instrument = '{wanted}' THEN {value} END)")

    condition = parse_one(user_condition(study["outcome"][outcome.name]), dialect="duckdb")
    condition = condition.transform(spelled_out)
    names = sorted({column.name for column in condition.find_all(exp.Column)})
    is_known = exp.and_(*(f"{name} IS NOT NULL" for name in names))
    return exp.case().when(is_known, condition).transform(from_rows)
