"""From claims to a cohort: the awkward cases, and agreement with a second implementation."""

import csv
import re
from collections import Counter, defaultdict
from datetime import date

import pandas as pd
import pytest

import claims_oracle as oracle
from caseness import UserError
from caseness.export import write_export
from caseness.warehouse.published import connect_published
from caseness.warehouse.variables import project_variables
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import load_settings
from exports import read_export
from helpers import built, rows, value, write

SETTINGS = f"""
datasets:
  d:
    claims: [generated.csv, cases.csv, cases_again.csv]
    enrollment: [spans.csv, case_spans.csv]
    counties: [rucc.csv, shortage.csv]
    icd_mappings: gem.txt
code_sets:
  parkinsons: {{icd9: ["332.0"], icd10: ["G20*", "E8*"]}}
  tremor: {{icd10: G20.A1}}
studies:
  s:
    method: progression
    dataset: d
    folds: 2
    include: [age < 90]
    options: {{washout_days: {oracle.WASHOUT}, landmark_days: {oracle.LANDMARK}, horizon_days: {oracle.HORIZON}, imputations: 1}}
  paper: {{method: progression, dataset: d, protocol: as_published, options: {{condition: depression, imputations: 1}}}}
"""
CASES = """person_id,date,claim_id,icd_version,diagnosis_1,diagnosis_2,diagnosis_3,utilization_days
dotted,2016-03-01,1,,G30.9,,,
bare,2016-03-01,1,,G309,,,
untidy,2016-03-01,1,,"g309 ",,,
leading_zero,2014-03-01,1,,0311,,,
external_cause,2014-03-01,1,,E8788,,,
last_icd9_day,2015-09-30,1,,311,G309,,
first_icd10_day,2015-10-01,1,,311,G309,,
stated_version,2016-03-01,1,9,311,G309,,
premenstrual,2016-03-01,1,,F32.81,,,
prefix,2016-03-01,1,,G20.A1,,,
blank_beside,2016-03-01,1,,F329,,I219,
two_infarctions,2016-03-01,1,,F329,I211,I212,
f315,2016-03-01,1,,F329,F315,,
i426,2016-03-01,1,,F329,I426,,
icd9_e_code,2014-03-01,1,,311,E8788,,
both_diabetes,2016-03-01,1,,F329,E119,E112,
two_files,2016-03-01,7,,F329,,,5
two_years,2016-12-01,7,,F329,,,5
two_years,2017-01-10,7,,F329,,,5
"""
COVERED = ["blank_beside", "two_infarctions", "f315", "i426", "icd9_e_code", "both_diabetes", "two_files", "two_years"]


@pytest.fixture(scope="module")
def generated():
    return oracle.generate(900, seed=0)


@pytest.fixture(scope="module")
def claims(tmp_path_factory, generated):
    counties = {"f315": "1001", "i426": "46102"}
    files = {
        "caseness.yaml": SETTINGS,
        "generated.csv": pd.DataFrame(generated[0], dtype=object).to_csv(index=False),
        "spans.csv": pd.DataFrame(generated[1]).to_csv(index=False),
        "cases.csv": CASES,
        "cases_again.csv": "".join(
            line for line in CASES.splitlines(True) if line.startswith(("person_id", "two_files"))
        ),
        "case_spans.csv": "person_id,start_date,end_date,birth_date,county_fips\n"
        + "".join(f"{name},2012-01-01,2018-12-31,1940-01-01,{counties.get(name, '')}\n" for name in COVERED),
        "rucc.csv": "FIPS,RUCC_2013\n01001,3\n46113,4\n",
        "shortage.csv": "fips_st_cnty,hpsa_dent_15,hpsa_mentl_hlth_15,hpsa_dent_18\n01001,0,2,1\n46102,1,2,0\n",
        "gem.txt": "311   F329    10000\n29620 F329    10000\n3320  G20     00000\n29630 F99     10000\n",
    }
    return built(tmp_path_factory.mktemp("claims"), files)


@pytest.mark.parametrize(
    ("person", "code_sets"),
    [
        *((person, ["alzheimers", "dementia"]) for person in ("dotted", "bare", "untidy", "first_icd10_day")),
        *((person, []) for person in ("leading_zero", "external_cause", "premenstrual")),
        *((person, ["depression"]) for person in ("last_icd9_day", "stated_version")),
        ("prefix", ["parkinsons", "tremor"]),
    ],
)
def test_codes(claims, person, code_sets):
    assert [
        name for (name,) in rows(claims, f"SELECT code_set FROM diagnoses WHERE person_id = '{person}'")
    ] == code_sets


@pytest.mark.parametrize(
    ("person", "columns", "expected"),
    [
        ("blank_beside", "charlson", (1,)),
        ("two_infarctions", "charlson", (1,)),
        ("f315", "elixhauser_categories", ("depression psychoses",)),
        ("i426", "elixhauser_categories", ("alcohol_abuse congestive_heart_failure",)),
        ("icd9_e_code", "elixhauser_count, has_comorbidity", (0, True)),
        ("both_diabetes", "charlson, elixhauser_categories", (2, "diabetes_complicated")),
        ("two_files", "condition_claims, utilization_days, has_comorbidity, elixhauser", (1, 5, False, 0)),
        ("two_years", "condition_claims, utilization_days, has_follow_up", (2, 10, True)),
        ("f315", "county_fips, location, shortage_area", ("01001", "urban", "part")),
        ("i426", "county_fips, location, shortage_area", ("46102", "rural", "whole")),
    ],
)
def test_predictors(claims, person, columns, expected):
    assert rows(
        claims, f"SELECT {columns} FROM progression_predictors WHERE study = 's' AND person_id = '{person}'"
    ) == [expected]


def test_the_cohort_agrees_with_a_second_implementation(claims, generated):
    lines, spans, found = defaultdict(list), defaultdict(list), defaultdict(lambda: [None, None, []])
    for table, records in zip((lines, spans), generated, strict=True):
        for record in records:
            table[record["person_id"]].append(record)
    own = "WHERE study = 's' AND person_id SIMILAR TO 'p[0-9]+'"
    for person, *label in rows(claims, f"SELECT person_id, observed, status FROM labels {own}"):
        found[person][0] = tuple(label)
    columns = "age, has_comorbidity, charlson, elixhauser, utilization_days, condition_claims, has_follow_up"
    for person, *predictors in rows(claims, f"SELECT person_id, {columns} FROM progression_predictors {own}"):
        found[person][1] = tuple(predictors)
    for person, *year in rows(
        claims,
        f"SELECT person_id, year, has_event, is_censored, is_exposed, earlier_charlson FROM progression_panel {own}",
    ):
        found[person][2].append(tuple(year))
    seen = Counter()
    for person, reason in rows(claims, f"SELECT person_id, exclusion_reason FROM cohort {own}"):
        expected = oracle.expected(lines[person], spans[person])
        if not isinstance(expected, str) and expected[1][0] >= 90:
            expected = "age < 90"
        assert (reason or tuple(found[person])) == expected, person
        seen[reason or expected[0]] += 1
    assert len(seen) == 9 and min(seen.values()) >= 5
    assert seen.total() == len({person for person in {*lines, *spans} - {"last"} if lines[person] or spans[person]})
    remaining = [n for (n,) in rows(claims, "SELECT remaining FROM attrition WHERE study = 's'")]
    assert remaining[1] - remaining[2] >= seen["short_washout"] and remaining[-2] - remaining[-1] == seen["age < 90"]


def test_as_published_has_every_case_and_as_many_controls(claims, generated):
    lines = defaultdict(list)
    for line in generated[0]:
        lines[line["person_id"]].append(line)
    firsts = {
        p: [oracle.dates_of(own, kind)[:1] for kind in (oracle.DEPRESSION, oracle.ALZHEIMERS)]
        for p, own in lines.items()
    }
    labels = dict(rows(claims, "SELECT person_id, observed FROM labels WHERE study = 'paper'"))
    cases = {person for person, (depressed, diagnosed) in firsts.items() if depressed and depressed < diagnosed}
    assert {person for person in labels if labels[person]} == cases and len(labels) == 2 * len(cases)
    assert not any(firsts[person][1] for person in labels.keys() & firsts.keys() - cases)


def test_weighted_outcomes_give_the_cumulative_incidence(claims):
    weighted = value(claims, "SELECT sum(weight * observed) / sum(weight) FROM predictions WHERE study = 's'")
    assert weighted == pytest.approx(
        value(claims, "SELECT max(incidence) FROM cumulative_incidence WHERE event = 'target'"), abs=0.01
    )
    assert value(claims, "SELECT avg(observed) FROM predictions WHERE study = 's'") > weighted + 0.03


@pytest.mark.parametrize("study", ["s", "paper"])
def test_the_papers_curves_and_rankings_are_published(claims, study):
    roc = f"SELECT model, list(y ORDER BY x) FROM curves WHERE study = '{study}' AND curve = 'roc' AND subgroup IS NULL"
    curves = dict(rows(claims, f"{roc} AND review IS NULL GROUP BY model"))
    assert set(curves) == {"served", "comparator", "msm", "mlp", "ipm", "mlp_imputed", "ipm_imputed"}
    assert study == "s" or curves["ipm"] == curves["served"]
    effects = f"""SELECT term, abs(value), p_value FROM effects WHERE study = '{study}' AND model = 'msm'
        AND term NOT IN ('intercept', 'exposure') AND measure = '{{}}' ORDER BY term"""
    ranked = rows(claims, effects.format("importance"))
    assert ranked == rows(claims, effects.format("coefficient")) and any(p_value for *_, p_value in ranked)
    assert "ROC curve: with predictors blanked and imputed" in (claims / "report.html").read_text()


def test_candidates_curves_are_not_exported(claims, tmp_path):
    with connect_published(claims) as connection:
        write_export(connection, tmp_path)
    assert {row["model"] for row in read_export(tmp_path)["curves"]} == {"served", "comparator"}


def test_crossings_and_entries(claims):
    assert rows(claims, "SELECT code_set, direction, icd9_code, icd10_code FROM code_crossings") == [
        ("depression", "out_of", "29630", "F99"),
        ("mdd", "into", "311", "F329"),
        ("mdd", "out_of", "29630", "F99"),
    ]
    entries = rows(claims, "SELECT month, entries FROM cohort_entries WHERE code_set = 'tremor'")
    assert entries[:2] == [(date(2016, 3, 1), 1), (date(2016, 4, 1), 0)] and entries[-1][0] == date(2018, 12, 1)


def test_the_seeds_hold_the_published_prefixes_and_weights(shared):
    def records(name):
        with (shared / "data/icd" / name).open() as file:
            return [
                (scale, "_".join(category.lower().replace("/", " ").split()), *rest)
                for scale, category, *rest in list(csv.reader(file))[1:]
            ]

    ours = {
        (r["scale"], r["category"], v, prefix)
        for r in oracle.CATEGORIES
        for v in ("9", "10")
        for prefix in r[f"icd{v}_prefixes"].split()
    }
    assert ours == set(records("quan2005_prefixes.csv"))
    categories = {(row["scale"], row["category"]): row for row in oracle.CATEGORIES}
    for scale, category, scheme, weight in records("comorbidity_weights.csv"):
        assert categories[scale, category]["updated_weight" if scheme == "quan2011" else "weight"] == weight


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("folds: 2", "outcome: {instrument: phq9, event: response}", "has no `outcome`"),
        ("condition: depression", "condition: depresion", "Did you mean `depression`"),
        ("age < 90", "charlsen < 3", "Did you mean `charlson`"),
        ("folds: 2", "predictors: [index_date]", "cannot be a predictor"),
        ("    enrollment: [spans.csv, case_spans.csv]\n", "", "has no `enrollment`"),
    ],
)
def test_mistakes_in_a_study(tmp_path, old, new, message):
    files = dict.fromkeys(re.findall(r"\w+\.(?:csv|txt)", SETTINGS), "")
    workspace = Workspace.at(write(tmp_path, {**files, "caseness.yaml": SETTINGS.replace(old, new)}))
    with pytest.raises(UserError, match=message):
        project_variables(workspace, load_settings(workspace))
