"""A kernel's results do not depend on the state of numba's cache."""

import os
import subprocess
import sys

from helpers import copy_product, edited, write

LASSO_SCRIPT = """
import numpy as np
from caseness.stats.lasso import cross_validated_lasso

rng = np.random.default_rng(0)
for row_count in (37, 122, 500):
    columns = rng.normal(size=(12, row_count))
    event = (columns[0] + rng.logistic(size=row_count) > 0).astype(float)
    slopes, penalty = cross_validated_lasso(columns, event, np.arange(row_count) % 10)
    print(slopes.tolist(), penalty)
print(sum(cross_validated_lasso.stats.cache_hits.values()))
"""
KERNELS = {
    "callee.py": """
        from caseness.jit import kernel
        @kernel
        def get_value():
            return 1
    """,
    "caller.py": """
        from caseness.callee import get_value
        from caseness.jit import kernel
        @kernel
        def double_value():
            return 2 * get_value()
    """,
}
CALLER_SCRIPT = "from caseness.caller import double_value as f; print(f(), sum(f.stats.cache_hits.values()))"


def run_script(script, **environment):
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).splitlines()


def test_lasso_is_bitwise_equal_when_compiled_and_when_loaded(tmp_path):
    *compiled, first_hit_count = run_script(LASSO_SCRIPT, NUMBA_CACHE_DIR=str(tmp_path))
    *loaded, second_hit_count = run_script(LASSO_SCRIPT, NUMBA_CACHE_DIR=str(tmp_path))
    assert (first_hit_count, second_hit_count) == ("0", "1")
    assert compiled == loaded


def test_changed_callee_invalidates_the_cached_caller(tmp_path):
    package = write(copy_product(tmp_path) / "python/caseness", KERNELS)
    assert [run_script(CALLER_SCRIPT, PYTHONPATH=str(package.parent)) for _ in range(2)] == [["2 0"], ["2 1"]]
    edited(package / "callee.py", "return 1", "return 10")
    assert run_script(CALLER_SCRIPT, PYTHONPATH=str(package.parent)) == ["20 0"]


def test_kernel_runs_with_no_writable_cache_directory(tmp_path):
    package = write(copy_product(tmp_path) / "python/caseness", {**KERNELS, "__pycache__": ""})
    assert run_script(CALLER_SCRIPT, PYTHONPATH=str(package.parent), HOME=f"{os.devnull}/home") == ["2 0"]
