"""How near the forecast comes to the best possible AUC, on 45,876 simulated clients.

The ceiling is learned from 15 times as many other clients, from everything known at each review: totals,
items, days and clicks. It is built in pandas, apart from the product, and judged on the same rows and folds.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from workspaces import FORECAST, PAPER_SERVICE, service_workspace

import caseness
from caseness.simulate.service import AS_OF, simulate_service

TIMES_LARGER = 15


def by_review(tables: dict[str, pd.DataFrame]) -> dict[int, tuple[pd.DataFrame, pd.Series]]:
    """At each review, what was known of each client, and the outcome of those that the product would train on."""
    forms = tables["assessments"].assign(person=lambda f: f["person_id"].cat.codes)
    forms["review"] = forms.groupby("person").cumcount() + 1
    forms = forms[forms["review"] <= 8].copy()
    items = [column for column in forms if column.startswith(("phq9_", "gad7_"))]
    for name, count in (("phq9", 9), ("gad7", 7)):
        forms[name] = forms[[c for c in items if c.startswith(name)]].astype(float).mean(axis=1) * count
    forms["day"] = (forms["date"] - forms.groupby("person")["date"].transform("min")).dt.days
    clicks = tables["interactions"]
    clicks = pd.DataFrame(
        {
            "person": clicks["person_id"].cat.codes,
            "date": clicks["date"],
            "tool": clicks["section"] == "tools",
        }
    )
    periods = pd.merge_asof(
        clicks.sort_values("date"),
        forms[["person", "date", "review"]].sort_values("date"),
        on="date",
        by="person",
    )
    counts = periods.groupby(["person", "review"])["tool"].agg(clicks="size", tools="sum")
    forms = forms.set_index(["person", "review"]).join(np.log1p(counts)).fillna({"clicks": 0, "tools": 0})
    wide = forms[["phq9", "gad7", "day", "clicks", "tools", *items]].astype("float32").unstack()

    scores, episodes = wide["phq9"], tables["episodes"]
    is_mature = (pd.Timestamp(AS_OF) - episodes["start_date"]).dt.days >= 182
    has_outcome = scores[2].notna() & (episodes["end_date"].notna() | scores[8].notna()) & is_mature
    event = ((scores[1] - scores.ffill(axis=1)[8]).round(4) >= 6)[has_outcome]
    known = {}
    for review in range(1, 8):
        seen = wide[scores[review].notna()]
        columns = [(name, r) for name in ("phq9", "gad7", "day") for r in range(1, review + 1)]
        columns += [(name, r) for name in ("clicks", "tools") for r in range(1, review)]
        columns += [(item, r) for item in items for r in sorted({1, review})]
        frame = seen[columns].fillna(1).set_axis(range(len(columns)), axis=1)
        change = (seen["phq9"][1] - seen["phq9"][review]).round(4)
        frame[len(columns)], frame[len(columns) + 1] = change, (change >= 6).astype("float32")
        known[review] = frame, event.reindex(frame.index).dropna().astype(bool)
    return known


def main() -> None:
    workspace = service_workspace("forecast", FORECAST)
    started = time.perf_counter()
    caseness.run(workspace)
    print(f"\ncaseness run: {time.perf_counter() - started:.0f} s")
    published = caseness.open(workspace)
    tested = published.sql("SELECT person_id, review, fold, observed FROM predictions WHERE split = 'test'").execute()
    tested["person"] = tested["person_id"].str.removeprefix("sim-").astype(int) - 1
    metrics = published.sql("SELECT * FROM metrics WHERE subgroup IS NULL").execute()

    own = by_review(simulate_service(PAPER_SERVICE))
    others = [by_review(simulate_service(replace(PAPER_SERVICE, seed=100 + n))) for n in range(TIMES_LARGER)]
    ceiling = {}
    for review, rows in tested.groupby("review"):
        inputs = np.concatenate([part[review][0].loc[part[review][1].index] for part in others])
        event = np.concatenate([part[review][1] for part in others])
        network = MLPClassifier((64, 64), alpha=0.03, batch_size=1024, max_iter=25, random_state=0)
        models = [
            HistGradientBoostingClassifier(max_iter=600, learning_rate=0.05, min_samples_leaf=200, random_state=0),
            make_pipeline(StandardScaler(), network),
        ]
        seen = own[review][0].loc[rows["person"]].to_numpy()
        chances = [model.fit(inputs, event).predict_proba(seen)[:, 1] for model in models]
        folds = [(rows["fold"] == fold).to_numpy() for fold in rows["fold"].unique()]
        ceiling[review] = max(
            np.mean([roc_auc_score(rows["observed"][fold], chance[fold]) for fold in folds])
            for chance in [*chances, sum(chances)]
        )

    auc = metrics[metrics["metric"] == "auc"].pivot(index="review", columns="model", values="value").loc[1:7]
    table = auc[["served", "lstm", "lstm_totals_interactions", "comparator"]].assign(ceiling=pd.Series(ceiling))
    table["served_gap"], table["lstm_gap"] = (
        table["ceiling"] - table["served"],
        table["ceiling"] - table["lstm"],
    )
    print(table.round(4).to_string())
    slope = metrics.query("metric == 'calibration_slope' and model == 'served'")
    print(slope[["review", "value", "ci_lower", "ci_upper", "n"]].round(3).to_string(index=False))


if __name__ == "__main__":
    main()
