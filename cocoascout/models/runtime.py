"""ONNX Runtime sessions, on the GPU when one really works."""

from functools import cache
from pathlib import Path

import onnxruntime

from cocoascout.core.arrays import Array

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
PROVIDER_OPTIONS = {CUDA: {"cudnn_conv_algo_search": "HEURISTIC"}}
"""By default cuDNN searches anew for each shape, and half of the CNN's calls bring a new one. Padding to a few shapes
would spare that too, but would change the features near the padded edges. Neither has been timed on a GPU."""


def options(threads: int = 1) -> onnxruntime.SessionOptions:
    chosen = onnxruntime.SessionOptions()
    chosen.intra_op_num_threads = threads
    chosen.log_severity_level = 3
    chosen.enable_mem_pattern = False  # it takes a second block of memory for each shape, and saves no time
    return chosen


@cache
def offered_providers() -> tuple[str, ...]:
    """What this build of ONNX Runtime claims. CUDA may still fail to start: `Session.provider` tells."""
    if CUDA not in onnxruntime.get_available_providers():
        return (CPU,)
    onnxruntime.preload_dlls()  # finds the CUDA libraries that pip installed
    return (CUDA, CPU)


class Session:
    """A graph with one input. With one thread, the default, several threads can call it and each uses one core."""

    def __init__(self, graph: bytes | Path, threads: int = 1) -> None:
        providers = [(name, PROVIDER_OPTIONS.get(name, {})) for name in offered_providers()]
        try:
            self._session = onnxruntime.InferenceSession(graph, options(threads), providers=providers)
        except Exception as error:  # its errors share no narrower base class
            raise ValueError(str(error)[:200]) from error
        self._input = self._session.get_inputs()[0].name
        self.provider: str = self._session.get_providers()[0]
        self.output_width: object = self._session.get_outputs()[0].shape[-1]

    def __call__(self, batch: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, {self._input: batch})
        return outputs


def provider_in_use() -> str:
    """Starts a real session to find out, since CUDA can fall back to the CPU unannounced."""
    if offered_providers() == (CPU,):
        return CPU
    from onnx import parser

    graph = '<ir_version: 10, opset_import: ["": 20]> probe (float[1] x) => (float[1] y) {y = Relu(x)}'
    return Session(parser.parse_model(graph).SerializeToString()).provider
