"""Refuses a study that uses a baseline column whose values arrive at the end of treatment."""

from caseness.errors import UserError
from caseness.methods.leakage import is_filled_at_end, is_outcome_score
from caseness.quoting import identifier
from caseness.steps.study import StudyTables


def validate_baseline_columns(study: StudyTables) -> None:
    """Raise `UserError` for the first such column among those that the study's settings name."""
    if not (keys := study.settings.get("characteristic_keys")):
        return
    columns = ", ".join(
        f"TRY_CAST(baselines.{identifier(name)} AS {study.settings['column_types'][name]}) AS value_{index}"
        for index, name in enumerate(keys)
    )
    episodes = study.connection.execute(
        f"""SELECT dataset, is_finished, courses.start_date, outcome_score, {columns},
                baselines.{identifier(study.design.instrument)} AS baseline
            FROM {study.table("cohort")} AS cohort
            JOIN {study.resolve("core.courses")} AS courses USING (episode_number, dataset, person_id, episode_id)
            JOIN {study.resolve("core.baselines")} AS baselines USING (dataset, person_id, episode_id)
            LEFT JOIN (FROM {study.table("labels")} WHERE outcome = 'event') USING (episode_number)
            WHERE failed_step IS DISTINCT FROM 1 ORDER BY episode_number"""
    ).df()
    for dataset, rows in episodes.groupby("dataset"):
        for index, (name, key) in enumerate(keys.items()):
            values = rows[f"value_{index}"]
            if is_filled_at_end(values, rows["is_finished"], rows["start_date"]):
                cause = f"is blank or a placeholder for the open episodes of `{dataset}`, and not for finished ones"
            elif is_outcome_score(values, rows["outcome_score"], rows["baseline"]):
                cause = f"repeats the outcome's score in `{dataset}`"
            else:
                continue
            raise UserError(
                f"caseness.yaml: studies.{study.name}.{key}: `{name}` {cause}. So it is known only at the end of "
                f"treatment, and would leak the outcome. Remove it from `{key}`."
            )
