"""The training loop that fine-tuning and the detector share: AdamW, with early stopping."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch

from cocoascout.core.arrays import Array
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress

BATCH = 16
NEW_RATE = 1e-3
PRETRAINED_RATE = 1e-4
PATIENCE = 6
KEPT_BYTES = 500_000_000
"""Of pictures held between epochs, since reading one can take longer than learning from it."""
Batch = tuple[Array, ...]


def in_batches(rows: Array) -> list[Array]:
    return np.array_split(rows, math.ceil(len(rows) / BATCH))


def optimise(
    model: Any,
    pretrained: Any,
    loss_of: Callable[..., Any],
    batches: Callable[[], Iterable[Batch]],
    checks: list[Batch],
    epochs: int,
    progress: Progress,
) -> int:
    """Train `model` in place, keep the epoch with the least loss on `checks` (without any, the last), and return it.

    `pretrained` is the part of the model that learns slowly, and whose batch norms stay as they are.
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device, memory_format=torch.channels_last)
    slow = set(pretrained.parameters())
    groups = [
        {"params": [weights for weights in model.parameters() if weights not in slow], "lr": NEW_RATE},
        {"params": list(pretrained.parameters()), "lr": PRETRAINED_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)

    def loss_on(batch: Batch) -> Any:
        return loss_of(*(torch.from_numpy(array).to(device) for array in batch))

    best_loss, best_epoch, best_state = math.inf, 0, model.state_dict()
    for epoch in range(1, epochs + 1):
        model.train()
        pretrained.eval()
        for batch in batches():
            optimiser.zero_grad()
            loss_on(batch).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimiser.step()
        schedule.step()
        model.eval()
        with torch.no_grad():
            loss = sum(float(loss_on(batch)) for batch in checks)
        if loss <= best_loss:
            best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(model.state_dict())
        progress(Message("Training the network"), epoch, epochs)
        if epoch - best_epoch >= PATIENCE:
            break
    model.load_state_dict(best_state)
    model.to("cpu", memory_format=torch.contiguous_format)
    return best_epoch
