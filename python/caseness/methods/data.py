"""What passes between the harness and a method: one row per prediction, in key and review order."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class SparseColumns:
    """Named columns in which a value may be absent. A stored zero is a real zero."""

    names: list[str]
    values: sparse.csr_array

    def take(self, rows: np.ndarray) -> SparseColumns:
        return SparseColumns(self.names, self.values[rows])

    def counts(self) -> dict[str, int]:
        """How many rows have each column, for the columns that any has."""
        counts = np.zeros(len(self.names), dtype=int)
        np.add.at(counts, self.values.indices, 1)  # bincount would first copy the indices
        return {name: int(count) for name, count in zip(self.names, counts, strict=True) if count}

    def select(self, names: list[str]) -> sparse.csr_array:
        """These columns, in this order. An unknown name gives an empty column."""
        if names == self.names:
            return self.values
        position = pd.Index(names, dtype=object).get_indexer(self.names).astype(np.int32)[self.values.indices]
        kept = position >= 0
        starts = np.r_[np.int32(0), np.cumsum(kept, dtype=np.int32)][self.values.indptr]
        return sparse.csr_array((self.values.data[kept], position[kept], starts), (len(starts) - 1, len(names)))

    def dense(self, names: list[str]) -> np.ndarray:
        table = np.full((self.values.shape[0], len(names)), np.nan)
        for start in range(0, len(table), BLOCK_ROWS):
            cells = SparseColumns(self.names, self.values[start : start + BLOCK_ROWS]).select(names).tocoo()
            table[start + cells.row, cells.col] = cells.data
        return table


@dataclass(frozen=True)
class Features:
    """All that was known when each prediction was made. `predict` is given nothing else."""

    columns: pd.DataFrame  # `review` and `baseline`, and what the method's feature view adds
    predictors: pd.DataFrame  # numbers as floats and categories as text
    sparse: dict[str, SparseColumns] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: np.ndarray) -> Features:
        """`rows` must keep each episode's reviews together, from the first."""
        return Features(
            self.columns.iloc[rows].reset_index(drop=True),
            self.predictors.iloc[rows].reset_index(drop=True),
            {family: columns.take(rows) for family, columns in self.sparse.items()},
        )

    def blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """These rows in runs of whole episodes, each small enough to be worked on in little memory."""
        firsts = np.flatnonzero(self.is_first[rows])
        return np.split(rows, firsts[1:][np.diff(firsts // BLOCK_ROWS) > 0])

    @property
    def is_first(self) -> np.ndarray:
        return self.columns["review"].to_numpy() == 1

    @property
    def episode(self) -> np.ndarray:
        return np.cumsum(self.is_first) - 1


@dataclass(frozen=True)
class Targets:
    observed: dict[str, np.ndarray]  # by outcome; NaN where unknown
    weight: np.ndarray
    cluster: np.ndarray  # a seeded hash of its name, which other rows cannot change
    later: dict[str, SparseColumns] = field(default_factory=dict)  # what else happened after the prediction

    def take(self, rows: np.ndarray) -> Targets:
        observed = {outcome: values[rows] for outcome, values in self.observed.items()}
        later = {family: columns.take(rows) for family, columns in self.later.items()}
        return Targets(observed, self.weight[rows], self.cluster[rows], later)


@dataclass(frozen=True)
class Cases:
    """Every row of a study. `about` has dataset, status, fold, is_trainable and is_stray."""

    features: Features
    targets: Targets
    about: pd.DataFrame

    @property
    def is_learned_outcome(self) -> np.ndarray:
        """The rows whose observed outcome the final fit learns from."""
        return (self.about["is_trainable"] & (self.about["status"] == "observed")).to_numpy()

    def take(self, rows: np.ndarray) -> Cases:
        return Cases(self.features.take(rows), self.targets.take(rows), self.about.iloc[rows].reset_index(drop=True))


@dataclass(frozen=True)
class Prediction:
    predicted: np.ndarray
    is_called: np.ndarray  # whether the model says that the outcome will happen
    label: np.ndarray | None = None  # `predicted_class`, where it is more than event or no_event

    @classmethod
    def above(cls, predicted: np.ndarray, threshold: float) -> Prediction:
        # Rounding makes equal inputs tie exactly, whichever other rows they were computed beside.
        predicted = predicted.round(12)
        return cls(predicted, predicted > threshold + 1e-11)


Predictions = dict[tuple[str, str], Prediction]  # by model and outcome


@dataclass(frozen=True)
class Scored:
    roles: pd.DataFrame  # split, fold and part of each row
    predictions: Predictions

    @property
    def is_judged(self) -> np.ndarray:
        """The rows behind the headline figures: held out, external, prospective, or the paper's last part."""
        split, part = self.roles["split"], self.roles["part"]
        furthest = next((name for name in ("test", "validation") if (part == name).any()), "train")
        return (split.isin(["test", "external", "prospective"]) | (part == furthest)).to_numpy()
