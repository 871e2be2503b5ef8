"""Builds DINOv2 for pictures of one size, with its matrix products in 8 bits. It is over twice as fast as in 32.

Rounding would drown a ViT's features in its few huge activations. Two things prevent that, and neither needs examples:

- The tokens are carried along turned axes, which spreads any huge channel over them all. The turn is folded into the
  weights, so it costs nothing. It keeps (1, ..., 1) in place, so a layer norm still finds the same mean and variance.
- What comes out of the GELU cannot be turned, and is scaled token by token.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper
from PIL import Image
from safetensors.numpy import load_file
from scipy.linalg import block_diag

from cocoascout.core.arrays import Array
from cocoascout.models.onnx_tools import IR_VERSION, Nodes, rounded

PIXEL_MEAN, PIXEL_SPREAD = 255 * np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
"""ImageNet's, which DINOv2 was trained with."""
HEAD_WIDTH = 64
NORM_EPSILON = 1e-6
GELU_DIP = 0.17
"""How far below zero a GELU goes."""
FUSED = "com.microsoft"


def quick_vit(weights: Path, side_tokens: int, *, signed: bool) -> bytes:
    """A graph from one uint8 picture (1, side, side, 3) to its last block's tokens (1, rows, columns, channels).

    `signed` weights give the same results, and are faster, on a processor that passes `overflow_probe`.
    """
    return _Builder(load_file(weights), side_tokens, signed=signed).graph()


def overflow_probe() -> bytes:
    """A graph that multiplies a uint8 row of 64 by signed weights of 127. Without VNNI, large sums are cut short."""
    nodes = Nodes()
    total = nodes.add("MatMulInteger", "input", nodes.constant(np.full((64, 1), 127, np.int8)))
    return _serialised(nodes, (1, 64), nodes.add("Cast", total, to=onnx.TensorProto.FLOAT), (1, 1))


def _serialised(nodes: Nodes, input_shape: tuple[int, ...], output: str, output_shape: tuple[int, ...]) -> bytes:
    inputs = [helper.make_tensor_value_info("input", onnx.TensorProto.UINT8, input_shape)]
    outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, output_shape)]
    model = helper.make_model(
        helper.make_graph(nodes.nodes, "quick", inputs, outputs, nodes.tensors),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(FUSED, 1)],
    )
    return bytes(model.SerializeToString())


def _turn(width: int) -> Array:
    """A fixed rotation that mixes all axes, about the line through (1, ..., 1)."""
    rng = np.random.default_rng(0)
    first, second = (np.linalg.qr(np.c_[np.ones(width), rng.normal(size=(width, width - 1))])[0] for _ in range(2))
    return np.asarray(first @ second.T, np.float32)


class _Builder(Nodes):
    """Tokens are rows, so a layer is `tokens @ weights + bias`."""

    def __init__(self, tensors: dict[str, Array], side_tokens: int, *, signed: bool) -> None:
        super().__init__()
        self._tensors, self._side = tensors, side_tokens
        self._width, _, self._patch_px, _ = tensors["patch_embed.proj.weight"].shape
        self._heads = self._width // HEAD_WIDTH
        self._turn = _turn(self._width)
        self._zero_level = np.array(0, np.int8) if signed else np.array(128, np.uint8)

    def graph(self) -> bytes:
        tokens = self._embedded("input")
        for number in range(sum(name.endswith(".norm1.weight") for name in self._tensors)):
            tokens = self.add("Add", tokens, self._attention(tokens, f"blocks.{number}"))
            tokens = self.add("Add", tokens, self._perceptron(tokens, f"blocks.{number}"))
        patches = self.add("Gather", tokens, self.constant(np.arange(self._side**2) + 1), axis=1)
        last_norm = self._tensors["norm.weight"], self._tensors["norm.bias"]
        result = self.add(
            "LayerNormalization", self.add("MatMul", patches, self._turn.T), *last_norm, epsilon=NORM_EPSILON
        )
        map_shape, side_px = (1, self._side, self._side, self._width), self._side * self._patch_px
        return _serialised(self, (1, side_px, side_px, 3), self._shaped(result, map_shape), map_shape)

    def _embedded(self, picture: str) -> str:
        """The class token, then each patch's, with their positions added."""
        strips = self._shaped(picture, (self._side, self._patch_px, self._side, 3 * self._patch_px))
        patches = self._shaped(self.add("Transpose", strips, perm=(0, 2, 1, 3)), (1, self._side**2, -1))
        kernel = self._tensors["patch_embed.proj.weight"].transpose(0, 2, 3, 1) / PIXEL_SPREAD
        bias = self._tensors["patch_embed.proj.bias"] - (kernel * PIXEL_MEAN).sum(axis=(1, 2, 3))
        levels = self.add("Cast", patches, to=onnx.TensorProto.FLOAT)
        tokens = self.add("MatMul", levels, kernel.reshape(self._width, -1).T @ self._turn)
        tokens = self.add("Add", tokens, (bias + self._patch_positions()) @ self._turn)
        class_token = self._tensors["cls_token"] + self._tensors["pos_embed"][:, :1]
        return self.add("Concat", class_token @ self._turn, tokens, axis=1)

    def _patch_positions(self) -> Array:
        """Resampled from the grid that was trained, as timm does it."""
        trained = self._tensors["pos_embed"][0, 1:]
        side = round(len(trained) ** 0.5)
        identity = Image.fromarray(np.eye(side, dtype=np.float32))
        along_one_axis = np.asarray(identity.resize((side, self._side), Image.Resampling.BICUBIC))
        return np.asarray(np.kron(along_one_axis, along_one_axis) @ trained)

    def _attention(self, tokens: str, block: str) -> str:
        # Each head's values are turned too, and turned back by the projection.
        value_turn = block_diag(*[_turn(HEAD_WIDTH)] * self._heads)
        weights, bias = self._reading(f"{block}.norm1", f"{block}.attn.qkv")
        normed, kept = self._normed(tokens), np.eye(self._width, dtype=np.float32)
        query, key, value = (
            self._product(normed, part @ turn, part_bias @ turn)
            for part, part_bias, turn in zip(np.hsplit(weights, 3), np.hsplit(bias, 3), (kept, kept, value_turn))
        )
        mixed = self.add("MultiHeadAttention", query, key, value, num_heads=self._heads, domain=FUSED)
        weights, bias = self._writing(f"{block}.attn.proj", f"{block}.ls1")
        return self._product(mixed, value_turn.T @ weights, bias)

    def _perceptron(self, tokens: str, block: str) -> str:
        hidden = self._product(self._normed(tokens), *self._reading(f"{block}.norm2", f"{block}.mlp.fc1"))
        hidden = self.add("Gelu", hidden)
        span = self.add("Add", self.add("ReduceMax", hidden, self.constant(np.array([-1]))), GELU_DIP)
        evened = self.add("Mul", hidden, self.add("Reciprocal", span))
        weights, bias = self._writing(f"{block}.mlp.fc2", f"{block}.ls2")
        return self.add("Add", self.add("Mul", self._product(evened, weights, np.zeros_like(bias)), span), bias)

    def _reading(self, norm: str, layer: str) -> tuple[Array, Array]:
        """Weights and bias of a layer that reads turned tokens, with the gain and bias of the norm before it."""
        weights = self._tensors[f"{layer}.weight"].T
        bias = self._tensors[f"{layer}.bias"] + self._tensors[f"{norm}.bias"] @ weights
        return self._turn.T @ (self._tensors[f"{norm}.weight"][:, None] * weights), bias

    def _writing(self, layer: str, layer_scale: str) -> tuple[Array, Array]:
        """Weights and bias of a layer that adds to the turned tokens."""
        scaled_turn = self._tensors[f"{layer_scale}.gamma"][:, None] * self._turn
        return self._tensors[f"{layer}.weight"].T @ scaled_turn, self._tensors[f"{layer}.bias"] @ scaled_turn

    def _normed(self, tokens: str) -> str:
        return self.add("LayerNormalization", tokens, np.ones(self._width), epsilon=NORM_EPSILON)

    def _product(self, tokens: str, weights: Array, bias: Array) -> str:
        levels, step = rounded(weights, axes=(0,))
        levels = (levels.astype(np.int16) + self._zero_level).astype(self._zero_level.dtype)
        weight_inputs = self.constant(levels), step[0], self.constant(self._zero_level)
        return self.add("DynamicQuantizeMatMul", tokens, *weight_inputs, bias, domain=FUSED)

    def _shaped(self, values: str, shape: tuple[int, ...]) -> str:
        return self.add("Reshape", values, self.constant(np.array(shape)))
