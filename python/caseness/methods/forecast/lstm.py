"""The paper's network: three LSTM layers of 50 units.

An LSTM's output at step n depends on steps 1 to n alone, so one pass over an episode yields the forecast
at every review. Batches hold episodes of one length, so nothing is padded, and clicks stay sparse.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from caseness.methods.forecast.inputs import Inputs
from caseness.stats.regression import log_losses

HIDDEN_UNITS = 50
LAYERS = 3
LEARNING_RATE = 0.01
WATCHED_SHARE = 0.1  # of episodes, kept back to choose the epoch
# A larger sample gives each epoch other episodes. It needs no more steps to be learned from.
MOST_TAUGHT, MOST_WATCHED = 40_000, 10_000
Weights = dict[str, np.ndarray]


class Network(nn.Module):
    def __init__(self, dense_width: int, click_kinds: int, click_width: int) -> None:
        super().__init__()
        self.clicks = nn.Parameter(torch.zeros(click_kinds, click_width))
        self.lstm = nn.LSTM(dense_width + click_width, HIDDEN_UNITS, LAYERS)
        self.head = nn.Linear(HIDDEN_UNITS, 1)

    def forward(self, inputs: Inputs, rows: np.ndarray) -> torch.Tensor:
        """Log odds for a grid of row numbers: steps down, episodes across."""
        device, dtype = self.clicks.device, self.clicks.dtype
        steps = torch.as_tensor(inputs.dense[rows], dtype=dtype, device=device)
        if inputs.clicks is not None:
            counts = inputs.clicks[rows.ravel()]
            summed = functional.embedding_bag(
                torch.as_tensor(counts.indices, dtype=torch.long, device=device),
                self.clicks,
                torch.as_tensor(counts.indptr[:-1], dtype=torch.long, device=device),
                mode="sum",
                per_sample_weights=torch.as_tensor(np.log1p(counts.data, dtype=float), dtype=dtype, device=device),
            )
            steps = torch.cat([steps, summed.view(*rows.shape, -1)], dim=2)
        return self.head(self.lstm(steps)[0]).squeeze(2)


def _device() -> torch.device:
    torch.set_num_threads(1)  # folds run side by side, and sums must not depend on the number of cores
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _episodes(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    starts = np.flatnonzero(inputs.review == 1)
    return starts, np.diff(starts, append=len(inputs.review))


def _batches(starts: np.ndarray, lengths: np.ndarray, rows_each: int) -> Iterator[np.ndarray]:
    for length in np.unique(lengths):
        same = starts[lengths == length]
        for batch in np.array_split(same, min(len(same), math.ceil(len(same) * length / rows_each))):
            yield np.arange(length)[:, None] + batch


def _log_odds(network: Network, inputs: Inputs, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    scores = np.zeros(len(inputs.review))
    with torch.no_grad():
        for rows in _batches(starts, lengths, 4096):
            scores[rows] = network(inputs, rows).cpu().numpy()
    return scores


def train(inputs: Inputs, event: np.ndarray, weight: np.ndarray, seed: int, epochs: int, click_width: int) -> Weights:
    device, random = _device(), np.random.default_rng(seed)
    click_shape = (0, 0) if inputs.clicks is None else (inputs.clicks.shape[1], click_width)
    network = Network(inputs.dense.shape[1], *click_shape)
    bound = HIDDEN_UNITS**-0.5
    for name, parameter in network.named_parameters():  # from our own generator, which no other thread shares
        if name != "clicks":
            parameter.data = torch.as_tensor(random.uniform(-bound, bound, parameter.shape), dtype=torch.float32)
    network.to(device)
    target, importance = (torch.as_tensor(values, dtype=torch.float32, device=device) for values in (event, weight))

    starts, lengths = _episodes(inputs)
    kept_back = min(math.ceil(WATCHED_SHARE * len(starts)), MOST_WATCHED)
    watched, taught = np.split(random.permutation(len(starts)), [kept_back])
    watched_rows = np.concatenate([rows.ravel() for rows in _batches(starts[watched], lengths[watched], 4096)])
    rows_each = int(np.clip(len(event) / 8, 64, 512))
    others = [parameter for name, parameter in network.named_parameters() if name != "clicks"]
    # A thousand rare kinds of click would be memorised at the rate that suits the rest.
    groups = [
        {"params": others, "share": 1.0},
        {"params": [network.clicks], "share": 0.1, "weight_decay": 10.0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)

    best: tuple[float, Weights] = (math.inf, {})
    for epoch in range(epochs):
        shuffled = random.permutation(taught)[:MOST_TAUGHT]
        batches = list(_batches(starts[shuffled], lengths[shuffled], rows_each))
        for step, batch in enumerate(random.permutation(len(batches))):
            progress = (epoch + step / len(batches)) / epochs
            for group in optimiser.param_groups:
                group["lr"] = group["share"] * LEARNING_RATE * (1 + math.cos(math.pi * progress)) / 2
            rows = torch.as_tensor(batches[batch], device=device)
            scores = network(inputs, batches[batch])
            loss = functional.binary_cross_entropy_with_logits(scores, target[rows], importance[rows], reduction="sum")
            optimiser.zero_grad()
            (loss / rows_each).backward()
            optimiser.step()
        scores = _log_odds(network, inputs, starts[watched], lengths[watched])[watched_rows]
        watched_loss = float(weight[watched_rows] @ log_losses(event[watched_rows], scores))
        if watched_loss < best[0]:
            best = (watched_loss, {k: v.cpu().numpy().copy() for k, v in network.state_dict().items()})
    return best[1]


def predict(weights: Weights, inputs: Inputs) -> np.ndarray:
    """In double precision, so that a forecast does not depend on who else is in its batch."""
    network = Network(inputs.dense.shape[1], *weights["clicks"].shape)
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return _log_odds(network.double().to(_device()), inputs, *_episodes(inputs))
