"""ONNX Runtime sessions, on the GPU when one really works."""

from functools import cache
from pathlib import Path

import onnxruntime

from cocoascout.core.arrays import Array

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


def options(threads: int = 1) -> onnxruntime.SessionOptions:
    chosen = onnxruntime.SessionOptions()
    chosen.intra_op_num_threads = threads
    chosen.log_severity_level = 3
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
        try:
            self._session = onnxruntime.InferenceSession(graph, options(threads), providers=list(offered_providers()))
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
    from onnx import parser

    graph = '<ir_version: 10, opset_import: ["": 20]> probe (float[1] x) => (float[1] y) {y = Relu(x)}'
    return Session(parser.parse_model(graph).SerializeToString()).provider
