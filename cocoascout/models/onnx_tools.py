"""Edits ONNX graphs: cuts them, fills in weights, and quantises them."""

import lzma
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from safetensors import safe_open

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.models.runtime import CPU, options

IR_VERSION = 10
WEIGHT_PREFIX = "net."
QUANTISED_FROM = 4096
"""Smaller weights save little room, and hold the layers that rounding hurts most."""
BLOCK = 64


class Nodes:
    """An ONNX graph being built."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | Array | float, **attributes: Any) -> str:
        """Inputs are names of earlier results, or numbers, which become 32-bit floats. Returns the result's name."""
        names = [value if isinstance(value, str) else self.constant(np.asarray(value, np.float32)) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [f"n{len(self.nodes)}"], **attributes))
        return f"n{len(self.nodes) - 1}"

    def constant(self, values: Array) -> str:
        self.tensors.append(numpy_helper.from_array(values, f"t{len(self.tensors)}"))
        return self.tensors[-1].name


def require_agreement(original: Array, exported: Array, tolerance: float = 1e-3) -> None:
    gap = float(np.abs(original - exported).max() / max(1.0, np.abs(original).max()))
    if not gap <= tolerance:
        raise UserError(
            "The ONNX export differs from the trained model by {gap}, so it was not saved. Try another recipe.",
            gap=round(gap, 4),
        )


def cut(model: onnx.ModelProto, outputs: Sequence[str]) -> None:
    """Keep only these outputs and what leads to them."""
    graph, needed = model.graph, set(outputs)
    offered = {output.name: output for output in graph.output}
    if not needed <= offered.keys():
        raise ValueError(f"the backbone has no output {sorted(needed - offered.keys())}")
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed.update(filter(None, graph.node[index].input))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    del graph.output[:]
    graph.output.extend(offered[name] for name in outputs)


def filled(empty_xz: bytes, weights: Path, outputs: Sequence[str]) -> bytes:
    model = onnx.load_from_string(lzma.decompress(empty_xz))
    cut(model, outputs)
    with safe_open(weights, "np") as tensors:
        for tensor in model.graph.initializer:
            if tensor.name.startswith(WEIGHT_PREFIX):
                tensor.raw_data = tensors.get_tensor(tensor.name.removeprefix(WEIGHT_PREFIX)).tobytes()
    return folded(model.SerializeToString())


def folded(graph: bytes) -> bytes:
    """With constants and batch norms folded in. This level of optimisation does not depend on the processor."""
    chosen = options()
    chosen.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as scratch:
        chosen.optimized_model_filepath = str(Path(scratch) / "folded.onnx")
        onnxruntime.InferenceSession(graph, chosen, providers=[CPU])
        return Path(chosen.optimized_model_filepath).read_bytes()


def quantised(graph: bytes) -> bytes:
    """With 8-bit weights. Matrix products also run in 8 bits; other layers widen their weights again on loading.

    Activations are scaled in blocks within each token. One scale for a whole tensor would let a ViT's few huge
    activations drown the rest, and make a picture's score depend on the others in its batch.
    """
    model = onnx.load_from_string(graph)
    large = {
        tensor.name: numpy_helper.to_array(tensor)
        for tensor in model.graph.initializer
        if tensor.data_type == onnx.TensorProto.FLOAT
        and len(tensor.dims) > 1
        and np.prod(tensor.dims) >= QUANTISED_FROM
    }
    added: dict[str, Array] = {}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[1] in large and large[node.input[1]].ndim == 2:
            nodes.append(_product_in_8_bits(node, large[node.input[1]], added))
            continue
        for name in node.input:
            if name in large and f"{name}.int8" not in added:
                added[f"{name}.int8"], added[f"{name}.step"] = rounded(large[name], tuple(range(1, large[name].ndim)))
                nodes.append(helper.make_node("Cast", [f"{name}.int8"], [f"{name}.wide"], to=onnx.TensorProto.FLOAT))
                nodes.append(helper.make_node("Mul", [f"{name}.wide", f"{name}.step"], [name]))
        nodes.append(node)
    kept = [tensor for tensor in model.graph.initializer if tensor.name not in large]
    tensors = kept + [numpy_helper.from_array(values, name) for name, values in added.items()]
    opsets = {opset.domain: opset.version for opset in model.opset_import} | {"com.microsoft": 1}
    small = helper.make_model(
        helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, tensors),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
    )
    return bytes(small.SerializeToString())


def rounded(weights: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """Levels in 8 bits, and the step from one to the next, which is shared along these axes."""
    step = np.maximum(np.abs(weights).max(axes, keepdims=True), np.float32(1e-20)) / np.float32(127)
    return np.rint(weights / step).astype(np.int8), step


def _product_in_8_bits(node: onnx.NodeProto, weights: Array, added: dict[str, Array]) -> onnx.NodeProto:
    inputs, outputs = weights.shape
    levels, step = rounded(np.pad(weights.T, ((0, 0), (0, -inputs % BLOCK))).reshape(outputs, -1, BLOCK), (2,))
    names = [f"{node.input[1]}.blocks", f"{node.input[1]}.block_steps"]
    added[names[0]], added[names[1]] = (levels.astype(np.int16) + 128).astype(np.uint8), step[..., 0]
    return helper.make_node(
        "MatMulNBits",
        [node.input[0], *names],
        list(node.output),
        domain="com.microsoft",
        K=inputs,
        N=outputs,
        bits=8,
        block_size=BLOCK,
        accuracy_level=4,
    )
