"""LSTM training against the plain way: a padded sample for every prefix, with clicks as dense columns.

Both sides get the same rows, network size, rows per batch, epochs and learning-rate schedule, and one thread.
"""

import json
import math
import time

import duckdb
import numpy as np
import torch
from sklearn.metrics import log_loss, roc_auc_score
from workspaces import FORECAST, service_workspace

import caseness
from caseness.database import OFFLINE
from caseness.methods import harness
from caseness.methods.forecast import lstm
from caseness.methods.forecast.inputs import Inputs, fit_inputs, sequence_inputs
from caseness.steps.study import StudyTables
from caseness.warehouse.variables import variables_for

EPOCHS = 5
STEPS = 8
BATCH = 512


class Plain(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(width, lstm.HIDDEN_UNITS, lstm.LAYERS, batch_first=True)
        self.head = torch.nn.Linear(lstm.HIDDEN_UNITS, 1)

    def forward(self, padded: torch.Tensor, review: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(padded)[0][torch.arange(len(review)), review - 1]).squeeze(1)


def padded_prefixes(inputs: Inputs) -> tuple[torch.Tensor, torch.Tensor]:
    dense = inputs.dense.astype(np.float32)
    if inputs.clicks is not None:
        dense = np.hstack([dense, np.log1p(inputs.clicks.astype(np.float32).toarray())])
    padded = np.zeros((len(dense), STEPS, dense.shape[1]), dtype=np.float32)
    for step in range(STEPS):
        rows = np.flatnonzero(inputs.review > step)
        padded[rows, step] = dense[rows - inputs.review[rows] + 1 + step]
    return torch.from_numpy(padded), torch.as_tensor(inputs.review, dtype=torch.long)


def plain_way(train: Inputs, event: np.ndarray, test: Inputs) -> tuple[float, np.ndarray]:
    """It keeps back a tenth to choose the epoch, as the product does. Building the padded tensor is not timed."""
    torch.manual_seed(0)
    (padded, review), target = padded_prefixes(train), torch.as_tensor(event, dtype=torch.float32)
    tested = padded_prefixes(test)
    taught = int(len(target) * (1 - lstm.WATCHED_SHARE))
    started = time.perf_counter()
    network = Plain(padded.shape[2])
    optimiser = torch.optim.AdamW(network.parameters(), lstm.LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS * math.ceil(taught / BATCH))
    loss, checkpoints = torch.nn.BCEWithLogitsLoss(), []
    for _ in range(EPOCHS):
        for batch in torch.randperm(taught).split(BATCH):
            optimiser.zero_grad()
            loss(network(padded[batch], review[batch]), target[batch]).backward()
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            watched = loss(network(padded[taught:], review[taught:]), target[taught:]).item()
        checkpoints.append((watched, {name: value.clone() for name, value in network.state_dict().items()}))
    seconds = time.perf_counter() - started
    network.load_state_dict(min(checkpoints, key=lambda checkpoint: checkpoint[0])[1])
    with torch.no_grad():
        return seconds, network(*tested).numpy()


def our_way(train: Inputs, event: np.ndarray, test: Inputs) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    weights = lstm.train(train, event, np.ones(len(event)), seed=0, epochs=EPOCHS, click_width=8)
    return time.perf_counter() - started, lstm.predict(weights, test)


def main() -> None:
    workspace = service_workspace("lstm", FORECAST.replace("options: {", "options: {models: [lstm], epochs: 1, "))
    caseness.run(workspace, quiet=True)
    settings = json.dumps(json.loads(variables_for(str(workspace), ""))["studies"][0])
    study = StudyTables(duckdb.connect(workspace / ".caseness/warehouse.duckdb", config=OFFLINE), str, settings)
    cases = harness.training_cases(study.design, study.cases())
    train, test = (cases.take(np.flatnonzero((cases.about["fold"] == 1) == side)) for side in (False, True))
    state, observed = fit_inputs(train.features), test.targets.observed["event"]
    print(f"{train.features.is_first.sum():,} episodes, {len(train.features):,} prefixes, {EPOCHS} epochs")
    torch.set_num_threads(1)
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # its first use imports for a second or two
    for feature_set in ("totals", "totals+interactions"):
        inputs = [sequence_inputs(state, part.features, feature_set) for part in (train, test)]
        times = []
        for way in (plain_way, our_way):
            seconds, scores = way(inputs[0], train.targets.observed["event"], inputs[1])
            auc, loss = roc_auc_score(observed, scores), log_loss(observed, 1 / (1 + np.exp(-scores)))
            print(f"{feature_set:20} {way.__name__:10} {seconds:6.1f} s  AUC {auc:.4f}  log loss {loss:.4f}")
            times.append(seconds)
        print(f"{feature_set:20} {times[0] / times[1]:.1f} times faster")


if __name__ == "__main__":
    main()
