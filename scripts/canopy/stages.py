"""Fits the model's two stages to lessons, and writes them as ONNX graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, logit

from cocoascout.core.arrays import Array
from cocoascout.models.canopy.cells import CNN_FEATURES, GLANCED_FEATURES
from cocoascout.models.canopy.colour import COLOUR_FEATURES
from cocoascout.models.canopy.model import SCREEN, STUDY
from cocoascout.models.canopy.windows import VIT_FEATURES
from cocoascout.models.runtime import Session
from cocoascout.models.training.head import Graph, Head, HeadSettings, fit_head
from scripts.canopy.lessons import Lessons
from scripts.canopy.network import CellKind, Network, NetworkSettings, fit_network
from scripts.canopy.scenes import Label

LOOKS = ((COLOUR_FEATURES, 16, 0.7), (CNN_FEATURES, 16, 0.35), (VIT_FEATURES, 96, 1.0))
"""For each block of features: its width, the principal components that are kept, and their weight."""
GLANCED_LOOKS = 32
RECIPE_ODDS = {"painted": (0.6, 0.2), "all-painted": (1.0, 0.6), "planted": (0.6, 0.6), "gaps": (0.6, 0.6)}
"""Of sound and of declining cells. Made-up ones count less: painted outbreaks raise false suspects in real scrub."""
DECLINING_ODDS = 0.3
"""In the study. At even odds it took more of the unfamiliar for declining."""
SCREEN_NETWORK = NetworkSettings(width=128, steps=4000, dropout=0.3, decay=0.3)
STUDY_NETWORK = NetworkSettings(width=256, steps=2000, dropout=0.6, decay=0.5)
SVM = HeadSettings(("svm",), c=1.5, gamma=0.6)
LIGHTGBM = HeadSettings(("lightgbm",), trees=120, leaves=24, feature_share=0.15)
POOL_CELLS, SVM_CELLS, LIGHTGBM_CELLS = 200_000, 15_000, 60_000
SHARES = {"network": 0.4, "svm": 0.35, "lightgbm": 0.25}
LENIENCY = 0.75
"""Added to the study's log odds, to put the scoreboard's operating point at a score of one half."""
NEVER = 4e-4
"""The least chance. Nearer to 0 or 1, rounding shows in the log odds."""
DECLINING, ANY_CROWN = np.eye(len(CellKind))[:, [CellKind.DECLINING]], np.array([[1], [0], [0], [1]])
SECOND_CLASS = np.array([[0], [1]])


@dataclass(frozen=True, eq=False)
class Looks:
    """A linear map from features to their principal components, block by block."""

    weights: Array
    bias: Array

    def __call__(self, features: Array) -> Array:
        """By ONNX Runtime. NumPy rounds otherwise, which can send a cell down another branch of a tree."""
        graph = Graph()
        expected = features[:1] @ self.weights + self.bias
        return Session(graph.exported(features[:1], {self.build(graph): expected}))(np.ascontiguousarray(features))[0]

    def build(self, graph: Graph) -> str:
        return graph.add("Gemm", Graph.INPUT, self.weights, self.bias)


def fit_looks(features: Array) -> Looks:
    """Components are half whitened, so that the first few do not drown the rest."""
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
    blocks = np.split((features - mean) / spread, np.cumsum([width for width, _, _ in LOOKS[:-1]]), axis=1)
    maps = []
    for block, (_, kept, weight) in zip(blocks, LOOKS):
        variances, axes = np.linalg.eigh(np.cov(block.T))
        deviations = np.sqrt(variances[::-1][:kept])
        maps.append(weight * axes[:, ::-1][:, :kept] / np.sqrt(deviations * deviations.sum()))
    weights = (block_diag(*maps) / spread[:, None]).astype(np.float32)
    return Looks(weights, -mean @ weights)


def write_stages(folder: Path, lessons: Lessons, left_out: Sequence[str] = ()) -> None:
    odds = np.where(lessons.touches(left_out), 0.0, 1.0)
    is_declining = lessons.labels == Label.DECLINING
    for recipe, (sound, declining) in RECIPE_ODDS.items():
        odds *= np.where(lessons.recipes == recipe.encode(), np.where(is_declining, declining, sound), 1)
    screen = fit_network(lessons.features[:, :GLANCED_FEATURES], lessons.labels, odds, SCREEN_NETWORK)
    network = fit_network(
        lessons.features, lessons.labels, np.where(is_declining, DECLINING_ODDS, 1) * odds, STUDY_NETWORK
    )

    rng = np.random.default_rng(0)
    pool = _drawn(rng, np.where(lessons.labels == Label.ANY_CROWN, 0, odds), POOL_CELLS)
    features, classes = lessons.features[pool].astype(np.float32), is_declining[pool].astype(int)
    looks = fit_looks(features)
    # The SVM and the trees see few cells, so most of their sound ones are those that the network finds hard.
    hardness = np.where(classes, 0.6, 0.08 + expit(_log_odds(network.predict(features), DECLINING)[:, 0] + 3))
    few, many = _drawn(rng, hardness, SVM_CELLS), _drawn(rng, hardness, LIGHTGBM_CELLS)
    svm = fit_head(looks(features[few]), classes[few], SVM, np.ones(len(few)), emphasis=looks(features).std(axis=0))
    trees = fit_head(_for_trees(features[many], looks), classes[many], LIGHTGBM, np.ones(len(many)))

    samples = features[:1000]
    (folder / f"{SCREEN}.onnx").write_bytes(_screen_graph(screen, looks, samples[:, :GLANCED_FEATURES]))
    (folder / f"{STUDY}.onnx").write_bytes(_study_graph(network, svm, trees, looks=looks, samples=samples))


def _drawn(rng: np.random.Generator, odds: Array, count: int) -> Array:
    return rng.choice(len(odds), count, replace=False, p=odds / odds.sum())


def _for_trees(features: Array, looks: Looks) -> Array:
    return np.hstack([looks(features), features[:, :COLOUR_FEATURES]])


def _log_odds(chances: Array, classes: Array) -> Array:
    return logit((chances @ classes).clip(NEVER, 1 - NEVER))


def _add_log_odds(graph: Graph, chances: str, classes: Array) -> str:
    chance = graph.add("Clip", graph.add("MatMul", chances, classes), NEVER, 1 - NEVER)
    return graph.add("Log", graph.add("Div", chance, graph.add("Sub", 1.0, chance)))


def _screen_graph(network: Network, looks: Looks, samples: Array) -> bytes:
    looks = Looks(looks.weights[:GLANCED_FEATURES, :GLANCED_LOOKS], looks.bias[:GLANCED_LOOKS])
    graph, expected = Graph(), network.predict(samples)
    chances = network.build(graph, Graph.INPUT)
    outputs = {
        _add_log_odds(graph, chances, DECLINING): _log_odds(expected, DECLINING),
        graph.add("MatMul", chances, ANY_CROWN): expected @ ANY_CROWN,
        looks.build(graph): looks(samples),
    }
    return graph.exported(samples, outputs)


def _study_graph(network: Network, svm: Head, trees: Head, *, looks: Looks, samples: Array) -> bytes:
    graph = Graph()
    chances = network.build(graph, Graph.INPUT)
    brief = looks.build(graph)
    colour = graph.add("MatMul", Graph.INPUT, np.eye(samples.shape[1], COLOUR_FEATURES))
    members = {
        "network": (chances, network.predict(samples), DECLINING),
        "svm": (svm.build(graph, brief), svm.predict(looks(samples)), SECOND_CLASS),
        "lightgbm": (
            trees.build(graph, graph.add("Concat", brief, colour, axis=1)),
            trees.predict(_for_trees(samples, looks)),
            SECOND_CLASS,
        ),
    }
    votes, expected = [], LENIENCY
    for name, (result, predicted, classes) in members.items():
        votes.append(graph.add("Mul", _add_log_odds(graph, result, classes), SHARES[name]))
        expected = expected + SHARES[name] * _log_odds(predicted, classes)
    outputs = {
        graph.add("Sum", *votes, LENIENCY): expected,
        graph.add("MatMul", chances, ANY_CROWN): network.predict(samples) @ ANY_CROWN,
        brief: looks(samples),
    }
    return graph.exported(samples, outputs)
