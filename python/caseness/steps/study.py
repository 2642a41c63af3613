"""Reads a study's views into the frames and arrays that methods take, always in key order."""

import json
from collections.abc import Callable
from functools import cached_property

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from caseness.methods.base import Design
from caseness.methods.data import Cases, Features, SparseColumns, Targets
from caseness.methods.harness import Fits
from caseness.methods.registry import method_named
from caseness.methods.storage import from_bytes
from caseness.quoting import literal

ABOUT = ["episode_number", "day", "dataset", "status", "fold", "is_trainable", "is_stray"]


def _as_matrix(batches: pa.RecordBatchReader, shape: tuple[int, int], is_narrowed: bool) -> sparse.csr_array:
    """Counts of clicks and answers to items run to tens of millions, so whole numbers take only the bytes they need."""
    positions, places, values = [], [], []
    for batch in batches:
        position, place, value = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
        is_small = is_narrowed and ((value >= 0) & (value < 2**16) & (value % 1 == 0)).all()
        positions.append(position.copy())
        places.append(place.astype(np.min_scalar_type(shape[1])))
        values.append(value.astype(np.uint16 if is_small else float))
    for pieces in (positions, places, values):
        pieces[:] = [np.concatenate(pieces)]
    matrix = sparse.csr_array((values[0], (positions[0], places[0].astype(np.int32))), shape)
    matrix.sort_indices()
    return matrix


class StudyTables:
    def __init__(self, connection: duckdb.DuckDBPyConnection, resolve: Callable[[str], str], settings: str) -> None:
        self.connection, self.resolve = connection, resolve
        self.settings = json.loads(settings)
        self.name: str = self.settings["study"]
        self.design = Design(**self.settings["design"])
        self.is_frozen = self.settings["frozen"] is not None

    def table(self, name: str) -> str:
        return self.resolve(f"study_{self.name}.{name}")

    def fits(self, only_final: bool = False) -> Fits:
        query = f"SELECT fold, parameters FROM {self.table('fit')} WHERE fold = 0 OR NOT {only_final}"
        return {fold: from_bytes(stored) for fold, stored in self.connection.execute(query).fetchall()}

    @cached_property
    def _positions(self) -> str:
        position = "(row_number() OVER (ORDER BY episode_number, review) - 1)::INT"
        return f"(SELECT episode_number, review, {position} AS position FROM {self.table('features')})"

    def cases(self, with_sparse: bool = True, with_later: bool = False) -> Cases:
        outcomes = method_named(self.design.method).outcomes
        observed = ", ".join(f"max(observed) FILTER (outcome = '{name}') AS observed_{name}" for name in outcomes)
        frame = (
            self.connection.execute(
                f"""SELECT features.*, labels.* EXCLUDE (episode_number), dataset, fold::DOUBLE AS fold, is_trainable,
                    is_stray, weight, md5_number_lower({self.design.seed} || ' inner ' || cluster) AS cluster
                FROM {self.table("features")} AS features
                JOIN {self.table("cohort")} USING (episode_number)
                JOIN (
                    SELECT episode_number, max(status) FILTER (outcome = '{outcomes[0]}') AS status, {observed}
                    FROM {self.table("labels")} GROUP BY episode_number
                ) AS labels USING (episode_number)
                ORDER BY episode_number, review"""
            )
            .to_arrow_table()
            .to_pandas()
        )
        targets = Targets(
            {name: frame.pop(f"observed_{name}").to_numpy(float) for name in outcomes},
            frame.pop("weight").to_numpy(),
            frame.pop("cluster").to_numpy(),
            self._sparse("later_values", len(frame), "TRUE" if with_later else "family = 'follow_up'"),
        )
        predictors = {name: frame.pop(f"predictor_{name}") for name in self.settings["predictors"]}
        features = Features(
            frame.drop(columns=ABOUT),
            pd.DataFrame(predictors, index=frame.index),
            self._sparse("sparse_features", len(frame)) if with_sparse else {},
        )
        return Cases(features, targets, frame[ABOUT])

    def _sparse(self, view: str, rows: int, wanted: str = "TRUE") -> dict[str, SparseColumns]:
        self.connection.execute(
            f"""CREATE OR REPLACE TEMP TABLE sparse_names AS
                SELECT family, name, (row_number() OVER (PARTITION BY family ORDER BY name) - 1)::INT AS place
                FROM (SELECT DISTINCT family, name FROM {self.table(view)} WHERE {wanted})"""
        )
        families = {}
        listed = "SELECT family, list(name ORDER BY place) FROM sparse_names GROUP BY family ORDER BY family"
        for family, names in self.connection.execute(listed).fetchall():
            batches = self.connection.execute(
                f"""SELECT position, place, value FROM {self.table(view)}
                    JOIN sparse_names USING (family, name) JOIN {self._positions} USING (episode_number, review)
                    WHERE family = {literal(family)}"""
            ).to_arrow_reader()
            values = _as_matrix(batches, (rows, len(names)), is_narrowed=view == "sparse_features")
            families[family] = SparseColumns(names, values)
        return families

    def subgroups(self) -> dict[str, np.ndarray]:
        """Each subgroup's rows."""
        groups = self.connection.execute(
            f"""SELECT subgroup, list_sort(list(position)) AS rows FROM {self.table("subgroups")}
                JOIN {self._positions} USING (episode_number, review) GROUP BY subgroup ORDER BY subgroup"""
        ).to_arrow_table()
        return {name.as_py(): rows.values.to_numpy() for name, rows in zip(*groups.columns, strict=True)}

    def offer(self, name: str, frame: pd.DataFrame) -> str:
        """Makes a frame visible to SQL, with NaN as NULL."""
        self.connection.register(name, pa.Table.from_pandas(frame, preserve_index=False))
        return name
