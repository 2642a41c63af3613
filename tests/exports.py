"""Reads an export's CSV files."""

import csv

COUNTS = ("n", "events", "remaining", "numerator", "denominator")


def read_export(folder):
    def parsed(column, cell):
        return None if cell == "" else float(cell) if column in (*COUNTS, "value", "rate", "share", "review") else cell

    return {
        path.stem: [
            {name: parsed(name, cell) for name, cell in row.items()}
            for row in csv.DictReader(path.read_text().splitlines())
        ]
        for path in folder.glob("*.csv")
    }
