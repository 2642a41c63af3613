"""Predictors as a matrix that can be imputed, and as the terms that a model selects from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseness.methods.base import State
from caseness.methods.encoding import MAX_LEVELS, commonest_first
from caseness.quoting import identifier, literal

MIN_LEVEL_COUNT = 5


@dataclass(frozen=True)
class Terms:
    """A term is a number, or a flag for one level of a category. Terms are picked by their position."""

    state: State

    @classmethod
    def fit(cls, predictors: pd.DataFrame, every_level: bool = False) -> Terms:
        """The commonest level is the reference, unless `every_level` gives each of three or more a term."""
        columns, terms = [], []
        for position, (name, values) in enumerate(predictors.items()):
            counts = commonest_first(values)
            if values.dtype.kind == "f":
                columns.append({"name": name, "levels": None})
                scale = {"mean": values.mean(), "sd": values.std(ddof=0), "is_binary": len(counts) == 2}
                terms += [{"column": position, "level": None, "name": name, **scale}] if len(counts) > 1 else []
                continue
            columns.append({"name": name, "levels": list(counts.index[:MAX_LEVELS])})
            for code, (level, count) in enumerate(counts[:MAX_LEVELS].items()):
                if count >= MIN_LEVEL_COUNT and (code or (every_level and len(counts) > 2)):
                    share = count / counts.sum()
                    scale = {"mean": share, "sd": np.sqrt(share * (1 - share)), "is_binary": True}
                    terms.append({"column": position, "level": code, "name": f"{name}={level}", **scale})
        return cls({"columns": columns, "terms": terms})

    def __len__(self) -> int:
        return len(self.state["terms"])

    def field(self, name: str, picked: Sequence[int] | None = None) -> list:
        return [self.state["terms"][term][name] for term in (range(len(self)) if picked is None else picked)]

    def columns_of(self, picked: Sequence[int]) -> list[int]:
        return sorted(set(self.field("column", picked)))

    @property
    def levels(self) -> np.ndarray:
        """Levels past the limit share one further code."""
        counts = [len(column["levels"] or ()) for column in self.state["columns"]]
        return np.array([count + (count == MAX_LEVELS) for count in counts], dtype=np.int64)

    def matrix(self, predictors: pd.DataFrame) -> np.ndarray:
        """Numbers as they are, and categories as codes. A rare or unseen level has no term, and so is no level."""
        data = np.empty(predictors.shape)
        for position, column in enumerate(self.state["columns"]):
            values = predictors[column["name"]]
            if column["levels"] is not None:
                codes = pd.Index(column["levels"], dtype=object).get_indexer(values.astype(object))
                values = np.where(values.isna(), np.nan, np.where(codes < 0, len(column["levels"]), codes))
            data[:, position] = values
        return data

    def values(self, data: np.ndarray, picked: Sequence[int] | None = None) -> np.ndarray:
        """From a completed matrix."""
        values = data[:, self.field("column", picked)]
        for place, level in enumerate(self.field("level", picked)):
            if level is not None:
                values[:, place] = values[:, place] == level
        return values

    def standardised(self, data: np.ndarray, picked: Sequence[int] | None = None, binaries: bool = True) -> np.ndarray:
        is_scaled = binaries | ~np.array(self.field("is_binary", picked), dtype=bool)
        centre, spread = (np.array(self.field(name, picked), dtype=float) for name in ("mean", "sd"))
        return (self.values(data, picked) - centre * is_scaled) / np.where(is_scaled, spread, 1)

    def level_of(self, term: int) -> tuple[str, str | None]:
        """A term's column, and its level if it has one."""
        [position], [code] = self.field("column", [term]), self.field("level", [term])
        column = self.state["columns"][position]
        return column["name"], None if code is None else column["levels"][code]

    def linear_sql(self, picked: Sequence[int], coefficients: np.ndarray) -> str:
        """An intercept and a slope for each term, as an expression on `baselines`. NULL if a value is missing."""
        parts = [f"{coefficients[0]:.17e}"]
        for term, slope in zip(picked, coefficients[1:], strict=True):
            name, level = self.level_of(term)
            value = identifier(name) if level is None else f"CAST({identifier(name)} = {literal(level)} AS INTEGER)"
            parts.append(f"{'-' if slope < 0 else '+'} {abs(slope):.17e} * {value}")
        return " ".join(parts)
