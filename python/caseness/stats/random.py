"""Random numbers inside kernels. Each task has its own state, so results do not depend on scheduling."""

from typing import Any

import numpy as np

from caseness.jit import inlined


def state_for(*seeds: int) -> np.ndarray:
    return np.random.SeedSequence(seeds).generate_state(1, np.uint64)


@inlined
def below(state: np.ndarray, limit: int) -> Any:
    """A whole number from 0 up to the limit, by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))
