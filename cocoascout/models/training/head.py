"""The classifier on top of frozen features: a few members that vote, fitted here and run as one ONNX graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import onnx
from onnx import helper
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from cocoascout.core.arrays import Array
from cocoascout.models.kernel import rbf_kernel
from cocoascout.models.onnx_tools import IR_VERSION, Nodes, require_agreement
from cocoascout.models.runtime import Session

OPSET = 15  # the newest that onnxmltools writes
SVM_LOGIT = 1.5
"""Turns a margin of 1 into 95% between two classes, so that an SVM votes on the scale of the other members."""
FLOOR = 1e-7
SHARPNESS = (0.05, 4)


@dataclass(frozen=True)
class HeadSettings:
    members: tuple[str, ...] = ("svm", "lightgbm")
    """Any of `svm`, `lightgbm`, `xgboost` and `dense` (one softmax layer)."""
    shares: tuple[float, ...] = ()
    """Each member's share of the vote; equal if empty."""
    c: float = 3.0
    """The SVM's C. The dense layer's is this, scaled to the number of features."""
    gamma: float = 1.0
    """The RBF kernel's gamma, times the number of features."""
    trees: int = 150
    leaves: int = 15
    feature_share: float = 0.2
    """The part of the features that each tree may use."""


class Graph(Nodes):
    """A graph from rows of features to rows of results."""

    INPUT: ClassVar = "features"

    def exported(self, features: Array, outputs: Mapping[str, Array]) -> bytes:
        """`outputs` names each result, with the values that it must give for these features."""

        def shaped_like(name: str, rows: Array) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", rows.shape[1]])

        results = [shaped_like(name, rows) for name, rows in outputs.items()]
        model = helper.make_model(
            helper.make_graph(self.nodes, "head", [shaped_like(self.INPUT, features)], results, self.tensors),
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", 1)],
        )
        exported = bytes(model.SerializeToString())
        for expected, found in zip(outputs.values(), Session(exported)(features.astype(np.float32))):
            require_agreement(expected, found)
        return exported


class Member(Protocol):
    def predict(self, x: Array) -> Array: ...

    def build(self, graph: Graph, x: str) -> str: ...


@dataclass(frozen=True, eq=False)
class Dense:
    weights: Array
    bias: Array

    def predict(self, x: Array) -> Array:
        return np.asarray(softmax(x @ self.weights + self.bias, axis=1))

    def build(self, graph: Graph, x: str) -> str:
        return graph.add("Softmax", graph.add("Gemm", x, self.weights, self.bias))


@dataclass(frozen=True, eq=False)
class Svm:
    """One class against the rest, as a dense layer over the RBF kernel. MatMul and Exp beat ONNX's own SVM tenfold."""

    vectors: Array
    gamma: float
    layer: Dense

    def predict(self, x: Array) -> Array:
        return self.layer.predict(rbf_kernel(x, self.vectors, self.gamma))

    def build(self, graph: Graph, x: str) -> str:
        cross = graph.add("Gemm", x, self.vectors, -(self.vectors**2).sum(1), alpha=2.0, transB=1)
        closeness = graph.add("Sub", cross, graph.add("ReduceSumSquare", x, axes=[1]))
        return self.layer.build(graph, graph.add("Exp", graph.add("Mul", closeness, self.gamma)))


@dataclass(frozen=True, eq=False)
class Trees:
    fitted: Any
    convert: Callable[..., onnx.ModelProto]

    def predict(self, x: Array) -> Array:
        return np.asarray(self.fitted.predict_proba(x))

    def build(self, graph: Graph, x: str) -> str:
        from onnxmltools.convert.common.data_types import FloatTensorType

        inputs = [(x, FloatTensorType([None, self.fitted.n_features_in_]))]
        model = self.convert(self.fitted, initial_types=inputs, target_opset=OPSET)
        # What follows the ensemble in the converted graph only picks and formats the label.
        node = next(node for node in model.graph.node if node.op_type == "TreeEnsembleClassifier")
        node.name = name = f"n{len(graph.nodes)}"
        node.input[:], node.output[:] = [x], [f"{name}.label", name]
        graph.nodes.append(node)
        return name


@dataclass(frozen=True, eq=False)
class Head:
    mean: Array
    scale: Array
    members: Sequence[Member]
    shares: Array
    sharpness: float = 1.0

    def predict(self, features: Array) -> Array:
        """Each class's probability, of shape (n, classes)."""
        x = (features.astype(np.float32) - self.mean) * self.scale
        vote = sum(share * member.predict(x) for share, member in zip(self.shares, self.members))
        return sharpened(np.asarray(vote), self.sharpness)

    def calibrated(self, left_out: Array, labels: Array) -> Self:
        """Made as sure as it has a right to be, from what uncalibrated heads predicted for groups left out."""
        return replace(self, sharpness=fit_sharpness(left_out, labels))

    def build(self, graph: Graph, features: str) -> str:
        x = graph.add("Mul", graph.add("Sub", features, self.mean), self.scale)
        votes = [graph.add("Mul", member.build(graph, x), share) for share, member in zip(self.shares, self.members)]
        logits = graph.add("Log", graph.add("Max", graph.add("Sum", *votes), FLOOR))
        return graph.add("Softmax", graph.add("Mul", logits, self.sharpness))

    def to_onnx(self, features: Array) -> bytes:
        """A graph from float32 features to probabilities. Fails unless it agrees with `predict` on these features."""
        graph = Graph()
        return graph.exported(features, {self.build(graph, Graph.INPUT): self.predict(features)})


def sharpened(probabilities: Array, sharpness: float) -> Array:
    return np.asarray(softmax(sharpness * np.log(np.maximum(probabilities, FLOOR)), axis=1))


def fit_sharpness(probabilities: Array, labels: Array) -> float:
    """Temperature scaling. It fits no offset: leaving out a group of one class would bias that against the class."""
    best = minimize_scalar(lambda s: log_loss(sharpened(probabilities, s), labels), bounds=SHARPNESS, method="bounded")
    return float(best.x)


def log_loss(probabilities: Array, labels: Array) -> float:
    right = probabilities[np.arange(len(labels)), labels]
    return float(-np.mean(balanced(labels) * np.log(np.maximum(right, FLOOR))))


def balanced(labels: Array, weights: Array | None = None) -> Array:
    """Weights with a mean of 1 that give every class the same total."""
    weights = np.ones(len(labels)) if weights is None else weights
    weights = weights / np.bincount(labels, weights)[labels]
    return np.asarray(weights / weights.mean())


def fit_head(
    features: Array,
    labels: Array,
    settings: HeadSettings,
    weights: Array | None = None,
    emphasis: Array | None = None,
    seed: int = 0,
) -> Head:
    """Fit on labels that count from 0, with none missing.

    `weights` is each row's, by default `balanced(labels)`. `emphasis` multiplies each standardised feature, so that a
    few colour features can count beside hundreds from a backbone.
    """
    features = features.astype(np.float32)
    weights = balanced(labels) if weights is None else weights
    mean, spread = features.mean(0), features.std(0)
    emphasis = np.ones(len(mean)) if emphasis is None else emphasis / np.sqrt(np.mean(emphasis**2))
    scale = (emphasis / np.where(spread > 1e-6, spread, np.inf)).astype(np.float32)
    x = (features - mean) * scale
    members = [MEMBERS[name](x, labels, weights, settings, seed) for name in settings.members]
    shares = np.array(settings.shares or [1.0] * len(members))
    return Head(mean, scale, members, shares / shares.sum())


def _fit_svm(x: Array, labels: Array, weights: Array, settings: HeadSettings, seed: int) -> Member:
    from sklearn.svm import SVC

    gamma, classes = settings.gamma / x.shape[1], int(labels.max()) + 1
    kernel = rbf_kernel(x, x, gamma).astype(np.float64)  # BLAS is far quicker at this than libsvm
    dual, bias = np.zeros((len(x), classes), np.float32), np.zeros(classes, np.float32)
    for label in range(classes == 2, classes):
        svm = SVC(C=settings.c, kernel="precomputed").fit(kernel, labels == label, weights)
        dual[svm.support_, label], bias[label] = svm.dual_coef_[0], svm.intercept_[0]
    used, logit = dual.any(1), SVM_LOGIT * (2 if classes == 2 else 1)
    return Svm(x[used], gamma, Dense(dual[used] * logit, bias * logit))


def _fit_dense(x: Array, labels: Array, weights: Array, settings: HeadSettings, seed: int) -> Member:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=settings.c / x.shape[1], max_iter=1000).fit(x, labels, weights)
    missing = labels.max() + 1 - len(fitted.coef_)  # between two classes, the first has no row
    return Dense(np.pad(fitted.coef_.T, ((0, 0), (missing, 0))), np.pad(fitted.intercept_, (missing, 0)))


def _fit_lightgbm(x: Array, labels: Array, weights: Array, settings: HeadSettings, seed: int) -> Member:
    from lightgbm import LGBMClassifier
    from onnxmltools import convert_lightgbm

    trees = LGBMClassifier(
        n_estimators=settings.trees,
        num_leaves=settings.leaves,
        colsample_bytree=settings.feature_share,
        min_child_samples=int(np.clip(len(x) // 10, 1, 20)),
        max_bin=31,
        random_state=seed,
        deterministic=True,
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )
    return Trees(trees.fit(x, labels, sample_weight=weights), convert_lightgbm)


def _fit_xgboost(x: Array, labels: Array, weights: Array, settings: HeadSettings, seed: int) -> Member:
    from onnxmltools import convert_xgboost
    from xgboost import XGBClassifier

    trees = XGBClassifier(
        n_estimators=settings.trees,
        max_leaves=settings.leaves,
        colsample_bytree=settings.feature_share,
        learning_rate=0.1,
        max_bin=31,
        base_score=0.5,
        random_state=seed,
        n_jobs=1,
    )
    return Trees(trees.fit(x, labels, sample_weight=weights), convert_xgboost)


MEMBERS = {"svm": _fit_svm, "dense": _fit_dense, "lightgbm": _fit_lightgbm, "xgboost": _fit_xgboost}
