"""Ledgers that released versions wrote still open, whole, and score the same. `forget` works on their fits."""

import json
import tarfile

import duckdb
import numpy as np
import pandas as pd
import pytest

from caseness.database import OFFLINE
from caseness.ledger.file import FORMAT_VERSION
from caseness.methods.storage import from_bytes
from caseness.warehouse.forget import forget
from helpers import ROOT, built, edited, find_files_containing, find_tables_containing, frame, rows

COMPARED_COLUMNS = {
    "predictions": "study, person_id, review, outcome, split, predicted, predicted_class, model_version",
    "prediction_history": "study, person_id, day, outcome, predicted, release, run_id",
    "releases": "study, release, model_version, settings",
}
MARKED_PERSON, MARKED_VALUE = "sim-0000002", 91.23457


def extract_ledger(name, directory):
    with tarfile.open(ROOT / f"tests/ledgers/{name}.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory


def assert_tables_equal_stored(workspace, condition="TRUE"):
    for table, columns in COMPARED_COLUMNS.items():
        where = condition if "person_id" in columns else "TRUE"
        stored = f"read_csv('{workspace / f'expected_{table}.csv'}', types = {{study: 'TEXT'}})"
        expected, actual = (
            frame(workspace, f"SELECT {columns} FROM {source} WHERE {where}") for source in (stored, table)
        )
        pd.testing.assert_frame_equal(actual.fillna(""), expected.fillna(""), check_dtype=False, rtol=0, atol=1e-5)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_ledger_opens_and_scores_the_same(tmp_path, caplog, version):
    built(extract_ledger(f"format_{version}", tmp_path))
    assert not any(message.startswith("Fitting") for message in caplog.messages)
    assert rows(tmp_path, "SELECT count(DISTINCT study) FROM predictions WHERE split IN ('live', 'unobserved')") == [
        (5,)
    ]
    assert not rows(tmp_path, "FROM episodes WHERE person_id = 'sim-0000007'")
    assert_tables_equal_stored(tmp_path)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return built(extract_ledger("format_1_served", tmp_path_factory.mktemp("served")))


def test_stored_lstm_forest_and_boosting_score_the_same(served):
    live = "SELECT DISTINCT model FROM studies JOIN predictions USING (study) WHERE split = 'live' ORDER BY 1"
    assert rows(served, live) == [("boosting",), ("forest",), ("knn",), ("lstm_totals_interactions",)]
    assert_tables_equal_stored(served)


def collect_stored_values(workspace):
    """Return every number and every text in the ledger's fits and findings."""
    numbers, texts = [], []

    def visit(node):
        if isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                visit(child)
        elif isinstance(node, str):
            texts.append(node)
        elif node is not None:
            numbers.append(np.ravel(node).astype(float))

    with duckdb.connect(workspace / "ledger.duckdb", read_only=True, config=OFFLINE) as ledger:
        fits = {
            study: from_bytes(blob) for study, blob in ledger.sql("SELECT study, parameters FROM releases").fetchall()
        }
        visit(
            [fits, *(json.loads(record) for (record,) in ledger.sql("SELECT record FROM release_findings").fetchall())]
        )
    state = fits["knn"]["method"]
    for member in state["members"]:  # it holds its training rows standardised
        for values, term in zip(member["columns"], state["chosen"], strict=True):
            numbers.append(values * state["terms"]["terms"][term]["sd"] + state["terms"]["terms"][term]["mean"])
    return np.concatenate(numbers), "\n".join(texts)


def test_forget_leaves_no_value_category_or_file_name(served):
    markers = [MARKED_PERSON, "Marked language", "Marked topic", str(MARKED_VALUE)]
    numbers, text = collect_stored_values(served)
    assert np.isclose(numbers, MARKED_VALUE, rtol=1e-9).sum() >= 2 and all(marker in text for marker in markers[1:])
    assert "runs" in find_tables_containing(served / "ledger.duckdb", MARKED_PERSON)

    edited(served / "caseness.yaml", f"interactions_{MARKED_PERSON}.csv", "interactions_*.csv")
    forget(served, "clinic", MARKED_PERSON, quiet=True)
    numbers, text = collect_stored_values(served)
    assert not np.isclose(numbers, MARKED_VALUE, rtol=1e-9).any()
    sources = {path.name for path in served.glob("*.csv")}
    for marker in markers:
        assert marker not in text and find_files_containing(served, marker) <= sources, marker
        assert not [table for path in served.rglob("*.duckdb") for table in find_tables_containing(path, marker)]
    assert "language=Welsh" in text
    unimputed = "SELECT person_id FROM baselines WHERE support IS NOT NULL"
    assert_tables_equal_stored(served, f"person_id IN ({unimputed}) AND study <> 'knn'")
