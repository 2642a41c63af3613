"""Removes what is particular to erased people from a frozen fit and its findings.

A fit does not say whose values it holds, and an erased person's may have changed since. So a training value stays only
if someone who remains has it too, and a category only if they do or it was common in training.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caseness.erased_ids import ERASED_ID
from caseness.methods.base import State
from caseness.methods.levels import find_nodes

NUMBER = r"-?\d+(\.\d+)?(e[+-]\d+)?"

type Record = dict[str, Any]


@dataclass(frozen=True)
class RemainingData:
    baselines: pd.DataFrame  # of the people who remain
    interaction_kinds: set[str] | None  # likewise; None if the fit has none
    min_common_count: int  # of episodes in a category that is not particular to one person

    def has_level(self, column: str, level: object) -> bool:
        return (
            column in self.baselines
            and (self.baselines[column].dropna().astype(str).str.lower() == str(level).lower()).any()
        )

    def replace_numbers(self, column: str, values: np.ndarray, side: str = "nearest") -> np.ndarray:
        """Return `values`, each as the remaining value that is `nearest`, or the next one `below` or `above`."""
        known = pd.to_numeric(self.baselines.get(column, pd.Series()), errors="coerce").dropna().to_numpy(float)
        if not len(known):  # the column is gone, so the inner values stand in, to two significant digits
            inner = values.clip(*np.quantile(values, [0.05, 0.95]))
            known = np.array([float(f"{value:.2g}") for value in inner])
        known = np.unique(known)
        tolerance = 1e-11 * np.abs(values)
        below = known[np.maximum(np.searchsorted(known, values + tolerance, "right") - 1, 0)]
        above = known[np.minimum(np.searchsorted(known, values - tolerance), len(known) - 1)]
        nearest = np.where(np.abs(values - below) <= np.abs(above - values), below, above)
        return {"below": below, "above": above, "nearest": nearest}[side]


def redact_fit(fit: State, remaining: RemainingData, training_count: int) -> None:
    """Change the final `fit` in place. `training_count` is the number of episodes that it learned from."""
    state, inputs = fit["method"], fit["reference"]["inputs"]
    common = _find_common_levels(fit, remaining, training_count)

    def redact_level(column: str, level: str, index: int) -> str:
        return level if (column, level) in common or remaining.has_level(column, level) else f"{ERASED_ID} {index}"

    for column in [*inputs, *state.get("terms", {}).get("columns", [])]:
        if column.get("levels"):
            column["levels"] = [redact_level(column["name"], level, i) for i, level in enumerate(column["levels"])]
        elif len(column.get("cuts", ())):  # lowering a cut to the next remaining value moves nobody across it
            column["cuts"] = remaining.replace_numbers(column["name"], column["cuts"], "below")
    for encoding in find_nodes(state, "numbers", "levels"):
        encoding["levels"] = [
            [name, redact_level(name, level, i)] for i, (name, level) in enumerate(encoding["levels"])
        ]
        scale = encoding["scale"]
        scale["mean"] = np.array(
            [
                remaining.replace_numbers(name, np.array([mean]))[0] if sd == 1 else mean  # 1 if one value is known
                for name, mean, sd in zip(encoding["numbers"], scale["mean"], scale["sd"], strict=True)
            ]
        )
    for names in find_nodes(state, "interactions"):
        if (kinds := remaining.interaction_kinds) is not None:
            listed = enumerate(names["interactions"])
            names["interactions"] = [kind if kind in kinds else f"{ERASED_ID} {i}" for i, kind in listed]
    if "filler" in state:
        _redact_imputer(state["filler"], state["terms"]["columns"], remaining)
    for member in find_nodes(state, "columns", "weight", "events"):
        _redact_neighbours(member, state, remaining)


def _find_common_levels(fit: State, remaining: RemainingData, training_count: int) -> set[tuple[str, str]]:
    common = set()
    for bins in fit["reference"]["inputs"]:
        counts = bins["shares"] * (training_count + len(bins["shares"]) / 2) - 0.5
        levels = zip(bins.get("levels", []), counts.round(), strict=False)
        common |= {(bins["name"], level) for level, count in levels if count >= remaining.min_common_count}
    terms = fit["method"].get("terms", {"terms": []})
    for term in terms["terms"]:
        if term["level"] is not None and round(term["mean"] * training_count) >= remaining.min_common_count:
            column = terms["columns"][term["column"]]
            common.add((column["name"], column["levels"][term["level"]]))
    return common


def _redact_imputer(imputer: State, columns: list[State], remaining: RemainingData) -> None:
    imputer["usual"] = np.array(
        [
            usual if column["levels"] is not None else remaining.replace_numbers(column["name"], np.array([usual]))[0]
            for column, usual in zip(columns, imputer["usual"], strict=True)
        ]
    )
    for model in imputer["models"]:
        if (column := columns[model["column"]])["levels"] is None and len(model["values"]):
            model["values"] = remaining.replace_numbers(column["name"], model["values"])


def _redact_neighbours(member: State, state: State, remaining: RemainingData) -> None:
    """A nearest-neighbour learner stores its training rows, standardised."""
    member["columns"] = member["columns"].copy()
    for values, term_index in zip(member["columns"], state["chosen"], strict=True):
        if (term := state["terms"]["terms"][term_index])["level"] is None:
            mean, sd = (0, 1) if term["is_binary"] else (term["mean"], term["sd"])
            values[:] = (remaining.replace_numbers(term["name"], values * sd + mean) - mean) / sd


def redact_rule_cut(fit: State, remaining: RemainingData) -> dict[str, str]:
    """Lower the cut of a rule of thumb, which is a training value. Return the text to replace in its findings."""
    if not (rule := fit["method"].get("rule")):
        return {}
    if (term := fit["method"]["terms"]["terms"][rule["term"]])["level"] is not None:
        return {}
    old, [new] = rule["cut"], remaining.replace_numbers(term["name"], np.array([rule["cut"]]), "below").tolist()
    rule["cut"] = new
    for record in fit["method"].get("tables", {}).get("response_rule_cuts", []):
        record["cut"] = new
    return {
        f"of {old:g} or below": f"of {new:g} or below",
        f"above {old:g}": f"above {new:g}",
        f"<= {old!r}": f"<= {new!r}",
        f"> {old!r}": f"> {new!r}",
    }


@dataclass(frozen=True)
class FindingsRedactor:
    remaining: RemainingData
    subgroup_columns: list[str]
    replacements: dict[str, str]  # from `redact_rule_cut`
    cut: float | None
    own_predictions: set[float]  # those that nobody else was given

    def redact(self, findings: Iterable[tuple[str, Record]]) -> Iterator[tuple[str, Record]]:
        """Yield each pair of table name and record that stays, without the erased people's values."""
        findings, sizes = list(findings), dict[str, int]()
        for table, record in sorted(findings, key=lambda finding: finding[1].get("review") == 1):
            if table == "metrics" and record.get("review") in (None, 1):  # at review 1, a row is an episode
                sizes[record.get("subgroup") or ""] = record["n"]
        labels = {label for _, record in findings if (label := record.get("subgroup"))}
        new_labels = {label: self._redact_subgroup(label, sizes.get(label, 0)) for label in labels}
        for table, record in findings:
            if (label := record.get("subgroup")) and not new_labels[label]:
                continue
            if not self._describes_one_person(table, record):
                yield table, self._redact_values(record) | ({"subgroup": new_labels[label]} if label else {})

    def _redact_subgroup(self, label: str, episode_count: int) -> str | None:
        column, _, level = label.partition("=")
        if column not in self.subgroup_columns or level == "(missing)":
            return label
        is_common = episode_count >= self.remaining.min_common_count
        values = self.remaining.baselines.get(column)
        if values is None or values.dtype.kind not in "fiu" or not re.fullmatch(f"{NUMBER}( to {NUMBER})?", level):
            return label if is_common or self.remaining.has_level(column, level) else None
        ends = np.array(level.split(" to "), dtype=float)
        low, high = (self.remaining.replace_numbers(column, ends, side) for side in ("above", "below"))
        if len(ends) == 1 or low[0] > high[1]:
            return label if (is_common and len(ends) == 1) or f"{low[0]:.12g}" == level else None
        return f"{column}={low[0]:.12g} to {high[1]:.12g}"

    def _describes_one_person(self, table: str, record: Record) -> bool:
        if table == "progression_descriptives" and record["level"] is not None:
            is_rare = record["n"] < self.remaining.min_common_count
            return is_rare and not self.remaining.has_level(record["variable"], record["level"])
        if table == "progression_descriptives":
            return record["n"] == 1
        return table == "imputations" and record["observed_sd"] == 0

    def _redact_values(self, record: Record) -> Record:
        record = {
            key: None if isinstance(value, float) and value in self.own_predictions else value
            for key, value in record.items()
        }
        if record.get("cut") is not None:
            record["cut"] = self.cut
        for key in record.keys() & {"rule", "sql", "term"}:
            for old, new in self.replacements.items():
                if record[key].endswith(old):
                    record[key] = record[key].removesuffix(old) + new
        return record
