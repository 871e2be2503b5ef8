"""Fits a small network that tells the kinds of cell apart, from labels that often leave more than one kind open."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from scipy.special import softmax

from cocoascout.core.arrays import Array
from cocoascout.models.training.head import Graph
from scripts.canopy.scenes import Label


class CellKind(IntEnum):
    CROWN = 0
    GROUND = 1
    PALM = 2
    DECLINING = 3


KINDS_OF_LABEL = {
    Label.SOUND: (CellKind.CROWN, CellKind.GROUND, CellKind.PALM),
    Label.ANY_CROWN: (CellKind.CROWN, CellKind.DECLINING),
    Label.CROWN: (CellKind.CROWN,),
    Label.GROUND: (CellKind.GROUND,),
    Label.PALM: (CellKind.PALM,),
    Label.DECLINING: (CellKind.DECLINING,),
}
BATCH = 512


@dataclass(frozen=True)
class NetworkSettings:
    width: int
    steps: int
    dropout: float
    """Of the features. Much of it keeps the network from knowing the places that it has seen."""
    decay: float


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer. Each layer is its weights and its bias."""

    hidden: tuple[Array, Array]
    last: tuple[Array, Array]

    def predict(self, features: Array) -> Array:
        """The chance of each `CellKind`."""
        hidden = np.maximum(features @ self.hidden[0] + self.hidden[1], 0)
        return softmax(hidden @ self.last[0] + self.last[1], axis=1)

    def build(self, graph: Graph, features: str) -> str:
        hidden = graph.add("Relu", graph.add("Gemm", features, *self.hidden))
        return graph.add("Softmax", graph.add("Gemm", hidden, *self.last))


def fit_network(features: Array, labels: Array, odds: Array, settings: NetworkSettings) -> Network:
    """`odds` is how often each row is drawn."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    sample = features[np.flatnonzero(odds)[::20]].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-6
    hidden, last = torch.nn.Linear(len(mean), settings.width), torch.nn.Linear(settings.width, len(CellKind))
    network = torch.nn.Sequential(torch.nn.Dropout(settings.dropout), hidden, torch.nn.ReLU(), last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=settings.decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=3e-3, total_steps=settings.steps)
    ruled_out = torch.tensor([[kind not in KINDS_OF_LABEL.get(label, ()) for kind in CellKind] for label in Label])

    for rows in rng.choice(len(odds), (settings.steps, BATCH), p=odds / odds.sum()):
        batch = (torch.from_numpy(features[rows]).float() - torch.from_numpy(mean)) / torch.from_numpy(spread)
        log_chances = network(batch).log_softmax(dim=1)
        allowed = log_chances.masked_fill(ruled_out[labels[rows].astype(int)], -torch.inf)
        optimiser.zero_grad()
        (-allowed.logsumexp(dim=1).mean()).backward()
        optimiser.step()
        schedule.step()

    (weights, bias), last = [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in (hidden, last)]
    return Network((weights / spread[:, None], bias - (mean / spread) @ weights), last)
