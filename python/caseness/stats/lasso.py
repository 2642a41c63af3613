"""Cross-validated logistic lasso, by warm-started coordinate descent along glmnet's path of penalties.

`fastmath` vectorises the sums, which is 2 to 3 times faster, by letting the compiler reorder them. A callee that is not
inlined is optimised once on its own and again inside its caller. A process that compiles the kernel runs the first
copy, and one that loads it from the cache runs the second, so their rounding differs. Every floating-point sum must
therefore be in the kernel's body or an `inlined` function. That rules out `ndarray.sum` and `ndarray.mean`.
"""

from functools import partial

import numpy as np

from caseness.jit import inlined, kernel

PENALTIES = 100
PATIENCE = 8  # penalties without a better deviance, after which the path is dropped
TOLERANCE = 1e-7


@inlined
def sum_values(values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@inlined
def descend(
    columns: np.ndarray, event: np.ndarray, share: np.ndarray, penalty: float, slopes: np.ndarray, linear: np.ndarray
) -> None:
    """Moves `slopes`, and each row's log odds in `linear`, to the optimum. `share` is row weights that sum to 1."""
    width, rows = columns.shape
    weight, residual, curvature = np.empty(rows), np.empty(rows), np.empty(width)
    for _ in range(25):
        for row in range(rows):
            fitted = 1 / (1 + np.exp(-min(max(linear[row], -30.0), 30.0)))
            weight[row] = share[row] * max(fitted * (1 - fitted), 1e-5)
            residual[row] = share[row] * (event[row] - fitted)
        total_weight, moved = sum_values(weight), 0.0
        curvature[:] = -1.0
        for sweep in range(1000):
            shift = sum_values(residual) / total_weight
            largest = total_weight * shift**2
            for row in range(rows):
                residual[row] -= shift * weight[row]
                linear[row] += shift
            for term in range(width):
                if sweep and slopes[term] == 0:  # only the first sweep looks for newcomers
                    continue
                column, pull = columns[term], 0.0
                for row in range(rows):
                    pull += column[row] * residual[row]
                if slopes[term] == 0 and abs(pull) <= penalty:
                    continue
                if curvature[term] < 0:
                    bend = 1e-12
                    for row in range(rows):
                        bend += weight[row] * column[row] ** 2
                    curvature[term] = bend
                pull += curvature[term] * slopes[term]
                step = np.sign(pull) * max(abs(pull) - penalty, 0.0) / curvature[term] - slopes[term]
                slopes[term] += step
                largest = max(largest, curvature[term] * step**2)
                for row in range(rows):
                    residual[row] -= step * weight[row] * column[row]
                    linear[row] += step * column[row]
            moved = max(moved, largest)
            if largest < TOLERANCE:
                break
        if moved < 10 * TOLERANCE:
            break


@partial(kernel, fastmath=True)
def cross_validated_lasso(columns: np.ndarray, event: np.ndarray, fold: np.ndarray) -> tuple[np.ndarray, float]:
    """The slopes at the penalty with the least held-out deviance, and that penalty. Columns are standardised."""
    (width, rows), folds = columns.shape, fold.max() + 1
    rate, highest = sum_values(event) / rows, 0.0
    for term in range(width):
        highest = max(highest, abs(sum_values(columns[term] * (event - rate))) / rows)
    if highest < 1e-12 or folds < 2:
        return np.zeros(width), 0.0
    ratio = (1e-4 if rows > width else 1e-2) ** (1 / (PENALTIES - 1))
    # The last model has no fold of its own, so it learns from every row.
    slopes, linear = np.zeros((folds + 1, width)), np.full((folds + 1, rows), np.log(rate / (1 - rate)))
    shares = np.empty((folds + 1, rows))
    for number in range(folds + 1):
        shares[number] = (fold != number) / max((fold != number).sum(), 1)
    best, best_deviance, best_step = np.zeros(width), 1e300, 0
    for step in range(PENALTIES):
        for number in range(folds + 1):
            descend(columns, event, shares[number], highest * ratio**step, slopes[number], linear[number])
        deviance = 0.0
        for row in range(rows):
            held_out = min(max(linear[fold[row], row], -11.5), 11.5)
            deviance += np.log1p(np.exp(held_out)) - event[row] * held_out
        if deviance < best_deviance:
            best, best_deviance, best_step = slopes[folds].copy(), deviance, step
        elif step - best_step >= PATIENCE:
            break
    return best, highest * ratio**best_step
