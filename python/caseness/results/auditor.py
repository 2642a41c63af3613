"""Decides which counts may be shown, so that no small count is a linear function of those that are.

Callers declare a table's counts and totals, and then release counts from the most useful to the least. Showing a rate,
an interval or a chart coordinate is treated as releasing the exact counts behind it. A decision is final: a count that
was refused is never determined by later releases.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import count as count_from

from caseness.results.linear_system import LinearSystem, Terms
from caseness.results.rules import MIN_GROUP_SIZE, Rules


@dataclass(frozen=True, slots=True)
class Count:
    """A true count, and its expression in the auditor's variables."""

    value: int
    terms: Terms

    def __add__(self, other: Count) -> Count:
        return sum_counts([self, other])

    def __sub__(self, other: Count) -> Count:
        return self + Count(-other.value, {variable: -coefficient for variable, coefficient in other.terms.items()})


def sum_counts(counts: Iterable[Count]) -> Count:
    value, terms = 0, dict[int, int]()
    for count in counts:
        value += count.value
        for variable, coefficient in count.terms.items():
            terms[variable] = terms.get(variable, 0) + coefficient
    return Count(value, terms)


class Auditor:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._system = LinearSystem()
        self._variables = count_from()
        self._scopes: dict[Hashable, dict[int, Count]] = {}

    def declare(self, value: int, scope: Hashable = None) -> Count:
        """Return a variable for one cell.

        Cells with the same `scope` may be subsets of one another, in any table. Equal values are therefore one
        variable, and a small difference between two is protected.
        """
        if value == 0 and not self.rules.hides_zero:
            return Count(0, {})
        peers = {} if scope is None else self._scopes.setdefault(scope, {})
        if value in peers:
            return peers[value]
        count = Count(value, {next(self._variables): 1})
        if self.rules.is_small(value):
            self._system.protect(count.terms)
        if self.rules.protects_differences:
            for other in peers.values():
                if self.rules.is_small_difference(value - other.value):
                    self._system.protect((count - other).terms)
        peers[value] = count
        return count

    def declare_partition(self, whole: Count, parts: Iterable[Count], is_complete: bool = False) -> None:
        """Declare that `whole` is the sum of `parts` and of any rows that are left out.

        `is_complete` says that no row is left out, although weighted counts do not add up exactly.
        """
        cells = list(parts)
        remainder = whole - sum_counts(cells)
        if remainder.value == 0 or is_complete:
            self._system.add(remainder.terms)
        else:
            cells.append(self._protect_if_small(remainder))
        self._protect_small_sum(cells)

    def declare_subsets(self, whole: Count, parts: Iterable[Count]) -> None:
        """Declare that `parts` are disjoint subsets of `whole`, whose remainder is not a cell of any table."""
        cells = list(parts)
        remainder = whole - sum_counts(cells)
        if remainder.value == 0 and not any(cell.value == 0 and cell.terms for cell in cells):
            self._system.try_add(remainder.terms)  # if this would fix a hidden zero, that stays protected instead
            self._protect_small_sum(cells)
        elif self.rules.protects_differences:
            self._protect_small_sum([*cells, self._protect_if_small(remainder)])
        elif any(self.rules.is_small(cell.value) for cell in cells):
            self._protect_small_sum([*cells, remainder])

    def declare_parts(self, whole: Count, values: Iterable[int]) -> list[Count]:
        """Declare a partition of `whole` into new cells, and release them from the largest down."""
        parts = [self.declare(value) for value in values]
        self.declare_partition(whole, parts)
        self.release_each([whole, *parts])
        return parts

    def release(self, *counts: Count) -> bool:
        """Return whether the exact values of all `counts` may be shown, and if so treat them as known."""
        if any(self.rules.is_small(count.value) for count in counts):
            return False
        return all(self._system.try_add(count.terms) for count in counts)

    def release_each(self, counts: Iterable[Count]) -> None:
        """Release those that can be, from the largest down, so that the smallest are the ones hidden."""
        for count in sorted(counts, key=lambda count: -count.value):
            self.release(count)

    def get_shown_value(self, count: Count) -> int | None:
        """Return the rounded value, or None if it must be hidden."""
        is_shown = self.release(count) or self.rules.is_masked_by_rounding(count.value)
        return self.rules.round_count(count.value) if is_shown else None

    def _protect_if_small(self, count: Count) -> Count:
        if self.rules.is_small_difference(count.value):
            self._system.protect(count.terms)
        return count

    def _protect_small_sum(self, cells: list[Count]) -> None:
        """Protect the sum of the small `cells` if it is small, or if it puts every one of them at a bound."""
        limit = self.rules.min_cell_size
        small = [cell for cell in cells if cell.terms and 0 <= cell.value < limit]
        total, values = sum_counts(small), {cell.value for cell in small}
        is_at_minimum = bool(values) and values <= {0, 1}
        if len(small) > 1 and (total.value < limit or is_at_minimum or values == {limit - 1}):
            self._system.protect(total.terms)
        if is_at_minimum:  # a group that is named has at least 11, so a sum of 12 has one solution too
            smallest_named = [cell for cell in cells if cell.value in (limit, MIN_GROUP_SIZE)]
            for cell in [*smallest_named, sum_counts(smallest_named)] if smallest_named else []:
                self._system.protect((total + cell).terms)
