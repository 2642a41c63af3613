"""The data-loss guard: refuses an input that lost much of what the last run read, or whose rows match no episode."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import accumulate

from caseness.errors import UserError
from caseness.warehouse.input_records import UNDATED, FileRecord, MonthlyCounts

MAX_LOST_SHARE = 0.15
MAX_SHRINKAGE = 0.5  # of a rolling window, in one run
MAX_CORRECTED_ROWS = 5
MIN_MONTH_ROWS = 20  # a smaller month can be one person's
MAX_DATE_DECREASE_DAYS = 7  # of the last date
MAX_UNMATCHED_SHARE = 0.5


def validate_inputs(previous: list[FileRecord], current: list[FileRecord]) -> None:
    """Raise `UserError` if an input of `current` has lost data since `previous`, the last run's records."""
    before, problems = _group_by_input(previous), []
    for (dataset, input_name), records in _group_by_input(current).items():
        old_records = before.get((dataset, input_name), [])
        problem = next(_find_losses(old_records, records), None) or next(_find_unmatched(old_records, records), None)
        if problem:
            problems.append(f"{problem} (the {input_name} of `{dataset}`)")
    if problems:
        advice = "Nothing was published. Export the data again or, if it is right, run with `--accept-data-loss`."
        raise UserError("\n".join([*problems, advice]))


def _group_by_input(records: list[FileRecord]) -> dict[tuple[str, str], list[FileRecord]]:
    groups: dict[tuple[str, str], list[FileRecord]] = {}
    for record in records:
        if record["sha256"]:
            groups.setdefault((record["dataset"], record["input"]), []).append(record)
    return groups


def _find_losses(previous: list[FileRecord], current: list[FileRecord]) -> Iterator[str]:
    old_hashes, new_hashes = ({r["file"]: r["sha256"] for r in records} for records in (previous, current))
    if {r["sha256"] for r in previous} <= {r["sha256"] for r in current}:  # any loss is from settings or an erasure
        return
    changed = [file for file in new_hashes if old_hashes.get(file) != new_hashes[file]]
    missing = [f"{file} (gone)" for file in old_hashes if file not in new_hashes]
    has_months = all("monthly_counts" in record for record in previous)
    old_counts, new_counts = (_sum_counts(records, has_months) for records in (previous, current))
    for measure, old in old_counts.items():
        if loss := describe_loss(old, new_counts.get(measure, {}), measure):
            yield f"{_list_files([*changed, *missing])}: {loss}"
    old_end, new_end = (max(r.get("last_date") or "" for r in records) for records in (previous, current))
    if (
        old_end
        and new_end
        and (date.fromisoformat(old_end) - date.fromisoformat(new_end)).days > MAX_DATE_DECREASE_DAYS
    ):
        old, new = (next(iter(counts.values()), {}) for counts in (old_counts, new_counts))
        if sum(old[month] - new.get(month, 0) for month in old if new_end[:7] <= month < UNDATED) > MAX_CORRECTED_ROWS:
            yield f"{_list_files([*changed, *missing])}: it runs to {new_end}, where the last run read to {old_end}"


def _sum_counts(records: list[FileRecord], by_month: bool) -> dict[str, MonthlyCounts]:
    if not by_month:
        return {"rows": {UNDATED: sum(record["rows"] or 0 for record in records)}}
    totals: dict[str, Counter[str]] = {}
    for record in records:
        for measure, counts in record["monthly_counts"].items():
            totals.setdefault(measure, Counter()).update(counts)
    return {measure: dict(counts) for measure, counts in totals.items()}


def describe_loss(old: MonthlyCounts, new: MonthlyCounts, measure: str) -> str | None:
    """Return what `new` has lost of `old`, or None for a rolling window or a small correction."""
    old_total, new_total = sum(old.values()), sum(new.values())
    if new_total < (1 - MAX_SHRINKAGE) * old_total:
        return f"there are {new_total:,} {measure}, where the last run read {old_total:,}"
    # A rolling window drops the months before the first that it mostly keeps, and part of that one.
    months = sorted((old.keys() | new.keys()) - {UNDATED})
    running_totals = zip(months, accumulate(new.get(month, 0) for month in months), strict=True)
    kept = (m for m, total in running_totals if total > 0.01 * new_total and 2 * new.get(m, 0) >= old.get(m, 0))
    window_start = next(kept, "")
    if window_start == max(old.keys() - {UNDATED}, default="") and new_total < (1 - MAX_LOST_SHARE) * old_total:
        window_start = ""  # with no later month to show that the end is whole, this may be a truncation
    lost = {month: count - new.get(month, 0) for month, count in old.items() if month > window_start}
    lost_count = sum(count for count in lost.values() if count > 0)
    if lost_count > max(MAX_LOST_SHARE * old_total, MAX_CORRECTED_ROWS):
        return f"{lost_count:,} of the {old_total:,} {measure} that the last run read are gone"
    for month, count in sorted(lost.items(), reverse=True):
        if month != UNDATED and count >= max(0.9 * old[month], MIN_MONTH_ROWS):
            return f"{count:,} of the {old[month]:,} {measure} of {month} that the last run read are gone"
    return None


def _find_unmatched(previous: list[FileRecord], current: list[FileRecord]) -> Iterator[str]:
    """Check the whole input, and each new or changed file. A share that the last run published passes again."""
    old_by_file = {record["file"]: record for record in previous}
    groups = [(current, previous)]
    for record in current:
        old_record = old_by_file.get(record["file"])
        if old_record is None or old_record["sha256"] != record["sha256"]:
            groups.append(([record], [old_record] if old_record else previous))
    for records, old_records in groups if previous else groups[:1]:
        (unmatched, total), (old_unmatched, old_total) = _count_unmatched(records), _count_unmatched(old_records)
        max_share = max(MAX_UNMATCHED_SHARE, old_unmatched / max(old_total, 1) + MAX_LOST_SHARE)
        if unmatched > max(max_share * total, MAX_CORRECTED_ROWS):
            files = _list_files([record["file"] for record in records if record.get("unmatched_rows")])
            yield (
                f"{files}: {unmatched:,} of {total:,} rows match no episode. Check that their person_id, episode_id "
                "and dates agree with the episodes, leading zeros included"
            )


def _count_unmatched(records: list[FileRecord]) -> tuple[int, int]:
    return sum(r.get("unmatched_rows", 0) for r in records), sum(r.get("kept_rows", 0) for r in records)


def _list_files(files: list[str]) -> str:
    return ", ".join(files[:5]) + (f" and {len(files) - 5:,} more" if len(files) > 5 else "")
