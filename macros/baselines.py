"""The columns of `baselines`, which depend on the workspace."""

import json
from typing import Any

from sqlglot import exp
from sqlmesh import macro


def get_baseline_columns(evaluator: Any) -> list[tuple[str, str, str]]:
    """Return each column's name, its kind (`number` or `category`) and its comment."""
    characteristics = json.loads(evaluator.blueprint_var("characteristics").this)
    instruments = json.loads(evaluator.blueprint_var("instrument_names").this)
    return [
        ("treatment", "category", "The treatment or trial arm"),
        ("site", "category", "Where the episode took place"),
        ("sampling_weight", "number", "How many people the episode stands for"),
        *((name, kind, f"Baseline characteristic, a {kind}") for name, kind in characteristics.items()),
        *((name, "number", f"Baseline total on {name}") for name in instruments),
    ]


@macro()
def baseline_lists(evaluator: Any) -> str:
    """Return a subquery on `facts` with a row per episode, whose `texts` and `numbers` list a value per column."""
    max_aggregate_count = 200  # an aggregate per column spills to disk, but its cost grows with the square of the count
    key, columns = "dataset, person_id, episode_id", get_baseline_columns(evaluator)
    if len(columns) <= max_aggregate_count:
        texts, numbers = (
            ", ".join(
                f"MAX(CASE WHEN name = '{name}' THEN {value} END)" if kind == list_kind else "NULL"
                for name, kind, _ in columns
            )
            for value, list_kind in (("text", "category"), ("number", "number"))
        )
        return f"(SELECT {key}, [{texts}] AS texts, [{numbers}] AS numbers FROM facts GROUP BY {key})"
    names = f"STRING_SPLIT('{','.join(name for name, _, _ in columns)}', ',')"
    return f"""(
        SELECT {key}, ARRAY_AGG(text ORDER BY position) AS texts, ARRAY_AGG(number ORDER BY position) AS numbers
        FROM (SELECT DISTINCT {key} FROM facts) AS episodes
        CROSS JOIN (SELECT UNNEST({names}) AS name, UNNEST(RANGE({len(columns)})) AS position) AS names
        LEFT JOIN facts USING ({key}, name)
        GROUP BY {key}
    )"""


@macro()
def baseline_columns(evaluator: Any) -> list[exp.Expr]:
    """Return a column for each element of `baseline_lists`. Parsing thousands of them as text would be slow."""
    columns: list[exp.Expr] = []
    for position, (name, kind, comment) in enumerate(get_baseline_columns(evaluator), 1):
        values, sql_type = ("numbers", exp.DType.DOUBLE) if kind == "number" else ("texts", exp.DType.TEXT)
        value = exp.Cast(this=exp.Var(this=f"{values}[{position}]"), to=exp.DataType(this=sql_type))
        columns.append(exp.Alias(this=value, alias=exp.to_identifier(name, quoted=True)))
        columns[-1].add_comments([comment])
    return columns
