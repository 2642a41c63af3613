"""Incremental sparse Gaussian elimination, which tracks whether given linear forms remain undetermined."""

from collections import defaultdict
from collections.abc import Mapping

MODULUS = 2**61 - 1  # a prime: arithmetic is exact, and coefficients stay bounded
Terms = Mapping[int, int]  # variable index -> coefficient


class LinearSystem:
    """The linear forms whose values are known. Every stored row is expressed in the free variables."""

    def __init__(self) -> None:
        self._rows: list[dict[int, int]] = []
        self._solved: dict[int, int] = {}  # eliminated variable -> index of the row that it equals
        self._protected: set[int] = set()  # row indices
        self._occurrences: defaultdict[int, set[int]] = defaultdict(set)  # free variable -> row indices

    def protect(self, terms: Terms) -> None:
        """Make `try_add` reject whatever would determine `terms`."""
        if row := self._reduce(terms):
            self._protected.add(self._store(row))

    def add(self, terms: Terms) -> None:
        """Record that `terms` is known."""
        if row := self._reduce(terms):
            self._eliminate(row)

    def try_add(self, terms: Terms) -> bool:
        """Record that `terms` is known and return True, unless that would determine a protected form."""
        if not (row := self._reduce(terms)):
            return True
        candidates = min((self._occurrences[variable] for variable in row), key=len) & self._protected
        if any(_is_multiple(self._rows[index], row) for index in candidates):
            return False
        self._eliminate(row)
        return True

    def _reduce(self, terms: Terms) -> dict[int, int]:
        row: dict[int, int] = {}
        for variable, coefficient in terms.items():
            solution = self._rows[self._solved[variable]] if variable in self._solved else {variable: 1}
            for free_variable, factor in solution.items():
                row[free_variable] = (row.get(free_variable, 0) + coefficient * factor) % MODULUS
        return {variable: coefficient for variable, coefficient in row.items() if coefficient}

    def _store(self, row: dict[int, int]) -> int:
        index = len(self._rows)
        self._rows.append(row)
        for variable in row:
            self._occurrences[variable].add(index)
        return index

    def _eliminate(self, row: dict[int, int]) -> None:
        pivot = max(row)  # in a two-way table, pivots then stay in the last row and column, which limits fill-in
        scale = MODULUS - pow(row.pop(pivot), -1, MODULUS)
        solution = {variable: coefficient * scale % MODULUS for variable, coefficient in row.items()}
        for index in self._occurrences.pop(pivot, ()):
            target = self._rows[index]
            factor = target.pop(pivot)
            for variable, coefficient in solution.items():
                if updated := (target.get(variable, 0) + factor * coefficient) % MODULUS:
                    target[variable] = updated
                    self._occurrences[variable].add(index)
                else:
                    del target[variable]
                    self._occurrences[variable].remove(index)
        self._solved[pivot] = self._store(solution)


def _is_multiple(row: Terms, other: Terms) -> bool:
    if row.keys() != other.keys():
        return False
    first = next(iter(row))
    return all((row[variable] * other[first] - other[variable] * row[first]) % MODULUS == 0 for variable in row)
