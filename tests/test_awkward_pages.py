"""Pages, bands, service figures and exports, from a service with hostile names and tiny groups."""

import csv
import html
import re
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from browser import chromium, opened
from caseness import UserError
from caseness.export import write_export
from caseness.report.blocks import NOT_DRAWN
from caseness.report.caseload import write_caseload
from caseness.simulate.service import AS_OF, Service, simulate_service
from caseness.warehouse.published import connect_published
from cell_readers import model_export, model_report
from exports import read_export
from helpers import built, command, frame, rows

SITES = ["<script>alert(1)</script>", "=1+1", "{=A1}", 'O\'Neill "& sons"']
SETTINGS = f"""
datasets:
  clinic: {{episodes: episodes.csv, assessments: private_name.csv, as_of: {AS_OF}}}
studies:
  depression:
    method: forecast
    dataset: clinic
    include: [age < 100, person_id <> 'sim-0withdrew']
    outcome: {{instrument: phq9, event: reliable_improvement}}
    subgroups: [site]
    options: {{models: [trajectory]}}
  prognosis:
    method: prognostic_index
    dataset: clinic
    protocol: as_published
    outcome: {{instrument: phq9, event: score >= 10}}
    predictors: {{everything: [phq9, age, site]}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    tables = simulate_service(Service(900, seed=5, sites=4, clicks_per_period=1))
    episodes, scores = tables["episodes"].astype({"age": object}), tables["assessments"]
    episodes["site"] = episodes["site"].str[-1].astype(int).map(dict(enumerate(SITES, 1)))
    episodes["therapist"] = np.resize(["Therapist A", "therapist a", "Therapist B", None], len(episodes))
    episodes.loc[:8, "site"] = "Tiny outpost"
    episodes.loc[9, "age"] = "private remark"
    episodes.loc[episodes["end_date"].isna().to_numpy().nonzero()[0][-2:], "age"] = 101
    scores.loc[0, "phq9_1"] = 9
    files = {"episodes.csv": episodes.to_csv(index=False), "private_name.csv": scores.to_csv(index=False)}
    folder = built(tmp_path_factory.mktemp("awkward"), {"caseness.yaml": SETTINGS, **files})
    for arguments in (["report"], ["caseload"], ["export", "out"]):
        result = command(*arguments, cwd=folder)
        assert (result.returncode, result.stderr) == (0, "")
    return folder


@pytest.fixture
def connection(folder):
    with connect_published(folder) as connection:
        yield connection


def listed(path):
    return set(re.findall(r"<h4>([^<\s]+)", path.read_text()))


def test_names_stay_text_in_the_pages(folder):
    with chromium() as browser:
        for name in ("report.html", "caseload.html"):
            with opened(browser, folder / name) as page:
                text = page.text_content("body")
                assert all(site in text for site in SITES) and NOT_DRAWN not in text


def test_names_stay_text_in_the_spreadsheets(folder):
    workbook = openpyxl.load_workbook(folder / "out/aggregates.xlsx", read_only=True)
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" for cell in cells)
    assert set(SITES) <= {cell.value for cell in cells if cell.data_type == "s"}
    for path in (folder / "out").glob("*.csv"):
        records = list(csv.reader(path.read_text().splitlines()))
        assert not any(cell.startswith(("=", "+", "@")) for record in records for cell in record)
        assert len(records) == workbook[path.stem].max_row
    assert {row["site"] for row in read_export(folder / "out")["case_mix"]} == {"'=1+1", SITES[0], *SITES[2:]}


def test_nothing_aggregate_names_a_person_or_a_tiny_group(folder):
    assert len(rows(folder, "FROM data_issues")) == 2 and rows(
        folder, "FROM metrics WHERE subgroup = 'site=Tiny outpost' AND n > 10"
    )
    for path in [folder / "report.html", *(folder / "out").glob("*.csv")]:
        assert not re.search("sim-0|Tiny|private|herapist", path.read_text()), path.name
    assert "<20 excluded" in html.unescape((folder / "report.html").read_text())
    export = read_export(folder / "out")
    assert model_export(folder / "out").find_leaks() == model_report(folder / "report.html").find_leaks() == {}
    assert [row["remaining"] for row in export["attrition"] if row["study"] == "depression"][:3] == [900, 900, None]


def test_a_band_is_learned_from_the_other_folds_alone(folder):
    scores = frame(
        folder,
        "SELECT * FROM assessments JOIN baselines USING (person_id) JOIN cohort USING (person_id) WHERE study = 'depression' AND instrument = 'phq9' AND is_included",
    )
    scores["severity"] = (scores["phq9"] // 5).clip(upper=4)
    found = frame(folder, "FROM expected_scores").set_index(["person_id", "review"])
    for (fold, review), held_out in scores.query("2 <= review <= 5").groupby(["fold", "review"]):
        learned = scores.query(f"fold != {fold} and review == {review} and is_trainable")
        n, line = len(learned), np.polyfit(learned["phq9"], learned["total"], 1)
        errors = learned["total"] - np.polyval(line, learned["phq9"])
        widths = np.polyfit(learned["phq9"], errors.abs(), 1)
        spread, new_spread = (
            np.polyval(widths, rows["phq9"]).clip(errors.abs().mean() / 3) for rows in (learned, held_out)
        )
        scaled, tails = errors / spread * np.sqrt((n + 2) / (n - 2)), []
        for severity in held_out["severity"]:
            alike = scaled[learned["severity"] == severity]
            in_order = np.sort(alike if len(alike) >= 100 else scaled)
            rank = int(0.1 * (len(in_order) + 1) + 0.5)
            tails.append([0, in_order[rank - 1], in_order[-rank]])
        expected = np.polyval(line, held_out["phq9"])[:, None] + new_spread[:, None] * tails
        ours = found.loc[pd.MultiIndex.from_frame(held_out[["person_id", "review"]])]
        np.testing.assert_allclose(
            ours[["expected_score", "band_lower", "band_upper"]], expected.clip(0, 27), atol=1e-5
        )


def test_the_caseloads_scores_and_days(folder):
    caseload = frame(folder, "FROM caseload").set_index("person_id")
    forms = frame(folder, "FROM assessments ORDER BY day")
    last = forms.pivot_table("total", "person_id", "instrument", "last").loc[caseload.index]
    assert caseload["latest_score"].tolist() == last["phq9"].tolist()
    assert caseload["latest_scores"].tolist() == [
        f"gad7 {round(g, 1):g}, phq9 {round(p, 1):g}" for g, p in last.to_numpy()
    ]
    first = forms.pivot_table("total", "person_id", "instrument", "first").loc[caseload.index]
    worse = [", ".join(last.columns[row]) for row in ((last - first).round(6) >= [4, 6]).to_numpy()]
    assert caseload["reliably_worse_on"].fillna("").tolist() == worse and any(worse)
    days = (pd.Timestamp(AS_OF) - forms.groupby("person_id")["date"].max()).dt.days
    assert caseload["days_since_contact"].tolist() == days[caseload.index].tolist()
    banded = caseload.dropna(subset="band_lower")
    sides = [banded["latest_score"] > banded["band_upper"], banded["latest_score"] < banded["band_lower"]]
    assert (
        len(banded) > 20
        and banded["band_position"].tolist() == np.select(sides, ["worse", "better"], "within").tolist()
    )
    assert caseload.query("withheld_reason == 'excluded' or review == 1")["is_outside_band"].isna().all()


def test_service_figures(folder):
    ended = frame(folder, "SELECT * FROM episodes JOIN baselines USING (person_id) WHERE is_finished")
    ended["month"] = ended["end_date"].dt.to_period("M").dt.to_timestamp()
    figures = frame(folder, "FROM service_figures")
    flags = {
        "finished_course": "is_counted",
        "recovery": "is_recovered",
        "reliable_improvement": "is_reliably_improved",
        "reliable_deterioration": "is_reliably_deteriorated",
        "reliable_recovery": "is_reliably_recovered",
    }
    for measure, flag in flags.items():
        for by in (["dataset"], ["site"], ["month"], ["site", "month"]):
            counts = ended.dropna(subset=flag).astype({flag: int}).groupby(by)[flag].agg(["sum", "count"])
            is_level = (figures["site"].notna() == ("site" in by)) & (figures["month"].notna() == ("month" in by))
            ours = figures[is_level & (figures["measure"] == measure)].sort_values(by)
            interval = proportion_confint(counts["sum"], counts["count"], method="wilson")
            expected = np.column_stack([counts, counts["sum"] / counts["count"], *interval])
            np.testing.assert_allclose(
                ours[["numerator", "denominator", "rate", "ci_lower", "ci_upper"]], expected, atol=1e-9
            )


def test_the_caseload_by_therapist(folder, connection, tmp_path):
    def people(condition):
        return {
            person
            for (person,) in rows(
                folder, f"SELECT person_id FROM caseload JOIN baselines USING (person_id) WHERE {condition}"
            )
        }

    path = tmp_path / "mine.html"
    for where, condition in [
        (["therapist=THERAPIST A"], "therapist IN ('Therapist A', 'therapist a')"),
        (["therapist="], "therapist IS NULL"),
        (["age=101"], "age = 101"),
        (
            [f"site={SITES[1]}", f"site={SITES[3]}", "therapist=Therapist B"],
            "(site LIKE '=%' OR site LIKE 'O%') AND therapist = 'Therapist B'",
        ),
    ]:
        assert write_caseload(connection, path, where) == len(people(condition)) > 0
        assert listed(path) == people(condition)
    assert f"are not on this page: {len(people('therapist IS NULL'))}," in path.read_text()
    assert listed(folder / "caseload.html") == people("true")
    assert "do not meet the study's condition <code>age < 100" in html.unescape((folder / "caseload.html").read_text())
    assert path.stat().st_mode & 0o777 == (folder / "caseload.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "where", "study", "message"),
    [
        ("Weekly Report.html", [], None, "does not contain `report`"),
        ("published.duckdb", [], None, "ends in .html"),
        ("notes.html", [], None, "left alone"),
        ("absent/a.html", [], None, "cannot be written"),
        ("a.html", ["therapist"], None, "a column and a value"),
        ("a.html", ["therapst=x"], None, "Did you mean `therapist`"),
        ("a.html", ["therapist=Therapst B"], None, "Did you mean `Therapist B`"),
        ("a.html", ["age=' OR true --"], None, "no episode has that age"),
        ("a.html", [], "prognosis", "no forecast study `prognosis`"),
    ],
)
def test_a_mistaken_caseload_writes_nothing(connection, tmp_path, name, where, study, message):
    (tmp_path / "notes.html").write_text("mine")
    with pytest.raises(UserError, match=message):
        write_caseload(connection, tmp_path / name, where, study)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("arguments", [["export"], ["caseload", "--output"], ["report", "--workspace"]])
def test_an_unknown_home_folder_is_a_mistake(folder, arguments):
    result = command(*arguments, "~nosuchuser/x.html", cwd=folder)
    assert result.returncode == 2 and "no home folder for `~nosuchuser`" in result.stderr


def test_the_report_keeps_its_link_and_permissions_and_the_caseload_neither(folder, connection, tmp_path):
    shutil.copy(folder / "published.duckdb", tmp_path)
    for name in ("report.html", "caseload.html"):
        target = tmp_path / f"shared_{name}"
        target.write_text((folder / name).read_text() + "stale")
        target.chmod(0o640)
        (tmp_path / name).symlink_to(target)
    assert command("report", cwd=tmp_path).returncode == 0
    write_caseload(connection, tmp_path / "caseload.html", ["age=101"])
    report, caseload = tmp_path / "report.html", tmp_path / "caseload.html"
    assert report.is_symlink() and report.stat().st_mode & 0o777 == 0o640 and not report.read_text().endswith("stale")
    assert not caseload.is_symlink() and caseload.stat().st_mode & 0o777 == 0o600


def test_an_export_replaces_only_its_own_unedited_files(connection, tmp_path):
    write_export(connection, tmp_path)
    write_export(connection, tmp_path, "nhs")
    assert "nhs:" in (tmp_path / "about.csv").read_text()
    (tmp_path / "metrics.csv").write_text("my edits")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match="has been edited"):
        write_export(connection, tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
