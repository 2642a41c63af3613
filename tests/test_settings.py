"""A mistake in caseness.yaml is caught before anything is built, with its place and its fix."""

import json

import pytest

from caseness import UserError
from caseness.warehouse.variables import project_variables
from caseness.workspace.lines import with_line_numbers
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import load_settings
from helpers import write

SOUND = """\
datasets:
  trial:
    episodes: people.csv
    assessments: {files: scores.csv}
  other:
    episodes: others.csv
    assessments: scores.csv
studies:
  s:
    method: forecast
    dataset: trial
    outcome: {instrument: phq9, event: response}
"""


def check(folder, settings):
    files = {
        "people.csv": "person_id,age,sex\n1,30,f\n",
        "others.csv": "person_id,sex\n1,2\n",
        "scores.csv": "",
    }
    workspace = Workspace.at(write(folder, {**files, "caseness.yaml": settings}))
    with with_line_numbers(workspace):
        return json.dumps(project_variables(workspace, load_settings(workspace)))


def test_sound_settings_pass(tmp_path):
    assert '"reviews": 8' in check(tmp_path, SOUND + "    include: [age >= 18, \"sex in ('f', 'm')\"]\n")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "datasets: this key is required"),
        pytest.param("datasets: " + "[" * 5000, "line 1: the settings may nest 20 deep", id="nesting"),
        pytest.param(
            "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)).replace("*a0", "x"),
            "200,000 values",
            id="aliases",
        ),
        ("datasets: &a [*a]", "200,000 values"),
        (
            SOUND.replace("episodes: people.csv", "episodes: {files: people.csv, format: cms_lds}"),
            "line 3.*is for claims",
        ),
        ("datasets: [", "line 1: this is not valid YAML"),
        (SOUND + "    dataset: other\n", "line 13.*duplicate key"),
        (SOUND.replace("studies", "studys"), "line 8: studys: unknown key. Did you mean `studies`"),
        (
            SOUND.replace("{files:", "{encodng: x, files:"),
            r"line 4: datasets.trial.assessments.encodng.*`encoding`",
        ),
        (SOUND.replace("{files:", "{encoding: klingon, files:"), "not a text encoding"),
        (SOUND.replace("{files:", "{query: select 1, files:"), "mapping of table name"),
        (SOUND.replace("  other:", "  Other:"), "`Other` cannot be a name"),
        (SOUND.replace("forecast", "forcast"), "Did you mean `forecast`"),
        (SOUND.replace("dataset: trial", "dataset: trail"), "Did you mean `trial`"),
        (SOUND + "    options: {reveiws: 4}\n", "line 13: studies.s.options.reveiws.*`reviews`"),
        (SOUND + "    options: {reviews: 1}\n", "options.reviews.*greater than or equal to 2"),
        (SOUND + "    predictors: [aeg]\n", "line 13: studies.s.predictors.*Did you mean `age`"),
        (SOUND + "    predictors: [treatment_contacts]\n", "known only at the end"),
        (SOUND + "    include: [end_date is not null]\n", "known only at the end"),
        (SOUND + "    include: [age]\n", "true or false"),
        (SOUND + "    include: [age > (select 1)]\n", "own row alone"),
        (SOUND + "    include: [sex in ('f', 'm')]\n", "YAML|quote one that has a comma"),
        (SOUND + "    include: [sex > 1]\n", "cannot be run"),
        (SOUND + "    predictors: [age]\n    external: [other]\n", "`other` has no column `age`"),
        (
            SOUND + "    predictors: [sex]\n    external: [other]\n",
            "category in `trial` but a number in `other`",
        ),
        (SOUND + "    external: [trial]\n", "cannot also be `external`"),
        (SOUND.replace("phq9, event: response", "bdi, event: reliable_improvement"), "bdi: {reliable_change"),
        (SOUND.replace("event: response", "event: scor < 5"), "Did you mean `score`"),
        (SOUND.replace("event: response", "event: baseline > 5"), "nothing to predict"),
        (SOUND.replace("event: response", "event: response, day: 28"), "`window_days` go together"),
        (SOUND + "instruments:\n  support: {min: 12}\n", "instruments.support.max: this key is required"),
        (SOUND + "code_sets:\n  pd: {icd9: [332.10]}\n", "put it in quotes"),
    ],
)
def test_mistakes(tmp_path, settings, message):
    with pytest.raises(UserError, match=message) as error:
        check(tmp_path, settings)
    assert str(error.value).startswith("caseness.yaml, line ")
