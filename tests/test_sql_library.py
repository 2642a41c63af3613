"""The queries in sql/, the types that other clients meet, and the data dictionary."""

import json
import os
import re
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from caseness.report.dictionary import data_dictionary
from caseness.warehouse.published import connect_published
from helpers import ROOT, frame, rows

QUERIES = {path.stem: path for path in sorted(ROOT.glob("sql/*/*.sql"))}
KEY = ["dataset", "person_id", "episode_id"]
NODE_MODULES = ROOT / ".cache/clients/node_modules"


@pytest.fixture(scope="module")
def answer(demo):
    return cache(lambda name: frame(demo, QUERIES[name].read_text()))


@pytest.fixture(scope="module")
def table(demo):
    return cache(lambda name: frame(demo, f"FROM {name}"))


def test_node_reads_the_file_and_gets_the_same_answers(demo):
    if not shutil.which("node") or not NODE_MODULES.is_dir():
        pytest.skip("DuckDB's Node.js client is absent; scripts/install-clients installs it")
    arguments = ["node", ROOT / "tests/read_published.cjs", demo / "published.duckdb", *QUERIES.values()]
    printed = subprocess.check_output(arguments, env={**os.environ, "NODE_PATH": str(NODE_MODULES)})
    for path, found in zip(QUERIES.values(), json.loads(printed), strict=True):
        expected = rows(demo, path.read_text())
        assert len(found) == len(expected) > 0, path.name
        for theirs, ours in zip(zip(*found, strict=True), zip(*expected, strict=True), strict=True):
            if any(isinstance(cell, float) for cell in ours):
                np.testing.assert_allclose(np.array(theirs, float), np.array(ours, float), 1e-9, err_msg=path.name)
            else:
                assert list(map(str, theirs)) == list(map(str, ours)), path.name


def test_published_columns_have_only_plain_types(demo):
    types = rows(demo, "SELECT DISTINCT data_type FROM duckdb_columns() WHERE NOT internal")
    assert {kind for (kind,) in types} <= {"BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"}


def test_the_data_dictionary_is_current(demo):
    with connect_published(demo) as connection:
        written = data_dictionary(connection)
    assert (ROOT / "docs/tables.md").read_text(encoding="utf-8") == written, "run scripts/dictionary"


def test_every_query_is_listed():
    listed = re.findall(r"\(\.\./(sql/\S+\.sql)\)", (ROOT / "docs/queries.md").read_text())
    assert sorted(ROOT / name for name in listed) == list(QUERIES.values())


def test_service_queries(answer, table):
    episodes = table("episodes").merge(table("baselines")[[*KEY, "site"]]).query("dataset == 'simulated_service'")
    ours = "dataset == 'simulated_service' and measure == 'recovery'"
    last_year = episodes[episodes["end_date"].dt.year == 2024].groupby("site")["is_recovered"].mean()
    assert answer("outcomes_by_site").query(ours)["rate"].tolist() == pytest.approx(last_year.tolist())
    monthly = episodes.groupby(episodes["end_date"].dt.to_period("M"))["is_recovered"].mean().dropna()
    assert answer("outcomes_by_month").query(ours)["rate"].tolist() == pytest.approx(monthly.tolist())

    caseload, listed = table("caseload"), answer("clients_to_review")
    flagged, off_track = (caseload[name].fillna(False) for name in ("has_self_harm_flag", "is_off_track"))
    worse = caseload["reliably_worse_on"].notna() | (caseload["latest_score"] > caseload["band_upper"])
    outcomes = caseload.merge(table("labels"), "left", ["study", *KEY])
    missed = outcomes["withheld_reason"].eq("outcome_due") & outcomes["observed"].eq(0)
    assert len(listed) == (flagged | off_track | worse | missed).sum()
    assert listed["has_self_harm_flag"][: flagged.sum()].all()

    scores = table("assessments").merge(episodes[episodes["is_finished"]][KEY]).query("instrument == 'phq9'")
    counts = scores["review"].value_counts().sort_index()
    found = answer("attendance_by_review").query("dataset == 'simulated_service' and instrument == 'phq9'")
    assert found["share_remaining"].tolist() == pytest.approx((counts / counts[1]).tolist())
    assert answer("data_to_correct")["set_aside"].sum() == len(table("data_issues"))


def test_the_band_holds_four_in_five_held_out_scores(answer, table):
    scores = table("expected_scores").query("study == 'depression' and split == 'test'")
    within = scores["score"].round(6).between(scores["band_lower"], scores["band_upper"]).mean()
    [found] = (
        answer("band_coverage").query("study == 'depression' and split == 'test' and severity.isna()").itertuples()
    )
    assert found.share_within == pytest.approx(within)
    assert len(scores) > 5000 and 0.78 <= within <= 0.82


def test_trial_queries(answer, table):
    held_out = answer("held_out_predictions").query("study == 'who_responds'")
    aucs = [roc_auc_score(fold["observed"], fold["predicted"]) for _, fold in held_out.groupby("fold")]
    [result] = answer("model_against_comparator").query("study == 'who_responds'").itertuples()
    assert result.value == pytest.approx(np.mean(aucs), abs=0.002)
    plain = table("metrics").query("study == 'who_responds' and model == 'comparator' and metric == 'auc'")
    assert result.gain == pytest.approx(result.value - plain["value"].item())

    excluded = answer("participant_flow").groupby("study")["excluded"].sum()
    assert excluded.to_dict() == (~table("cohort").set_index("study")["is_included"]).groupby("study").sum().to_dict()

    labels = table("labels").query("study == 'who_responds'").merge(table("baselines")[[*KEY, "treatment"]])
    arms = answer("outcomes_by_arm").query("study == 'who_responds'")
    assert arms["event_rate"].tolist() == pytest.approx(labels.groupby("treatment")["observed"].mean().tolist())
    assert (arms["lost"] + arms["with_outcome"]).tolist() == labels.groupby("treatment").size().tolist()

    groups = answer("performance_by_subgroup").query("study == 'prognosis' and metric == 'r2'")
    by_arm = groups[groups["subgroup"].str.startswith("treatment=")]
    assert by_arm["n"].sum() == table("studies").query("study == 'prognosis'")["n"].item()


def test_claims_queries(answer, table):
    firsts = table("diagnoses").groupby(["dataset", "person_id", "code_set"])["date"].min().unstack()
    entries = answer("people_by_year").query("code_set == 'alzheimers'").groupby("year")["first_seen"].sum()
    assert entries[entries > 0].to_dict() == firsts["alzheimers"].dropna().dt.year.value_counts().to_dict()
    order = answer("order_of_diagnoses").query("code_set == 'depression' and other_code_set == 'alzheimers'")
    assert order["strictly_before"].sum() == (firsts["depression"] < firsts["alzheimers"]).sum()

    study = table("studies").query("method == 'progression' and protocol == 'cross_validated'").iloc[0]
    ours = f"study == '{study['study']}'"
    endings = answer("how_follow_up_ended").query(f"{ours} and dataset == '{study['dataset']}'")
    assert endings.query("observed == 1")["people"].sum() == study["events"]
    assert endings["share"].sum() == pytest.approx(1)

    tenths, tested = answer("risk_by_tenth").query(ours), table("predictions").query(f"{ours} and split == 'test'")
    top = tested.sort_values(["predicted", "person_id"]).tail(tenths["people"].iloc[-1])
    assert tenths["observed_risk"].iloc[-1] == pytest.approx(np.average(top["observed"], weights=top["weight"]))

    [estimate] = answer("exposure_estimates").query(f"{ours} and model == 'msm'").itertuples()
    assert (estimate.protocol, estimate.is_simulated) == ("cross_validated", True)
    assert estimate.worst_imbalance == table("progression_balance").query(ours)["weighted"].abs().max()
