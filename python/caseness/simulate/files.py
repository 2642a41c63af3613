"""Writes simulated tables under names that say so."""

from pathlib import Path

import pandas as pd

from caseness.database import connect
from caseness.quoting import literal


def write_tables(folder: Path, name: str, tables: dict[str, pd.DataFrame], suffix: str = ".csv") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with connect() as connection:
        for table, frame in tables.items():
            times = frame.select_dtypes("datetime")
            dates = [c for c in times if (times[c].dropna() == times[c].dropna().dt.normalize()).all()]
            columns = ", ".join(f'"{c}"::DATE AS "{c}"' if c in dates else f'"{c}"' for c in frame)
            connection.register("simulated", frame)
            path = folder / f"simulated_{name}_{table}{suffix}"
            connection.execute(f"COPY (SELECT {columns} FROM simulated) TO {literal(path)}")


def person_ids(count: int, first: int = 1) -> list[str]:
    return [f"sim-{number:07}" for number in range(first, first + count)]
