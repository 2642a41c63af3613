"""`progression` against planted truths, from simulated LDS files through the product's own SQL."""

import json
import shutil

import numpy as np
from workspaces import CACHE, MEDICARE, built_only

import caseness
from caseness.methods.progression.inputs import fit_inputs, fixed_columns, input_matrix
from caseness.methods.progression.structural import Panel
from caseness.simulate.lds import write_medicare
from caseness.simulate.medicare import Medicare
from caseness.steps.study import StudyTables
from caseness.warehouse.published import connect_published
from caseness.warehouse.variables import project_variables
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import load_settings

COHORTS = 20


def simulated(name: str, design: Medicare):
    shutil.rmtree(folder := CACHE / name, ignore_errors=True)
    people = write_medicare(folder / "data", design)
    (folder / "caseness.yaml").write_text(MEDICARE)
    return folder, people


def planted_effect() -> None:
    """One population, as a whole and dealt into separate cohorts."""
    folder, _ = simulated("claims_effect", design := Medicare(300_000, seed=21, depressed_share=1))
    workspace = Workspace.at(folder)
    [settings] = project_variables(workspace, load_settings(workspace))["studies"]
    with built_only(folder, "study_s.features", "study_s.later_values") as connection:
        cases = StudyTables(connection, lambda name: name, json.dumps(settings)).cases(False, with_later=True)

    def effects(rows: np.ndarray):
        features, targets = cases.features.take(rows), cases.targets.take(rows)
        inputs = fit_inputs(features)
        panel = Panel.of(targets, input_matrix(inputs, features)[:, fixed_columns(inputs)], 0.01)
        return panel.effects(targets.cluster, is_linear=False).set_index("model")[["value", "ci_lower", "ci_upper"]]

    everyone = np.arange(len(cases.about))
    print(f"Planted odds ratio {design.odds_ratio}, {len(everyone):,} people\n{effects(everyone).round(3)}")
    parts = [effects(everyone[number::COHORTS]) for number in range(COHORTS)]
    covers = sum((part["ci_lower"] < design.odds_ratio) & (design.odds_ratio < part["ci_upper"]) for part in parts)
    print(f"Of {COHORTS} cohorts of {len(everyone) // COHORTS:,}, the intervals that cover it\n{covers}")


def nothing_to_find() -> None:
    folder, people = simulated("claims_null", Medicare(60_000, seed=22, depressed_share=1, signal=0, leaving=0.05))
    caseness.run(folder, quiet=True)
    with connect_published(folder) as published:
        rows = published.sql("SELECT person_id::INT AS person_id, predicted, observed FROM predictions").df()
        auc = "SELECT value, ci_lower, ci_upper FROM metrics WHERE model = 'served' AND metric = 'auc'"
        print("Held-out AUC {:.3f} ({:.3f} to {:.3f})".format(*published.execute(auc).fetchone()))
    rows = rows.merge(people)
    truth = (rows["diagnosed"] <= np.minimum(rows["anchor"] + 365 + 1095, rows["died"])).mean()
    print(f"{len(rows):,} people, {rows['observed'].isna().mean():.0%} censored. True risk {truth:.4f}")
    print(f"Mean predicted {rows['predicted'].mean():.4f}; unweighted event rate {rows['observed'].mean():.4f}")


if __name__ == "__main__":
    planted_effect()
    nothing_to_find()
