"""What the frozen and the fine-tuning paths both give: networks that make features, and a head over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cocoascout.core.arrays import Array
from cocoascout.models.onnx_tools import quantised
from cocoascout.models.runtime import Session
from cocoascout.models.training.dataset import LabelledPicture
from cocoascout.models.training.head import Head


@dataclass(frozen=True, eq=False)
class Fitted:
    head: Head
    features: Callable[[Sequence[LabelledPicture], bool], Array]
    """Of examples as they are; the flag asks for 8-bit networks."""
    graph: Callable[[int, bool], bytes]
    """The network of the part at this index; the flag asks for 8 bits."""
    choice: str = ""
    """What training chose for itself."""

    def head_graph(self, features: Array, int8: bool) -> bytes:
        graph = self.head.to_onnx(features)
        return quantised(graph) if int8 else graph

    def predict(self, examples: Sequence[LabelledPicture], int8: bool = False) -> Array:
        features = self.features(examples, int8)
        return Session(self.head_graph(features, int8))(features)[0] if int8 else self.head.predict(features)


class Learner(Protocol):
    def __call__(self, rows: Array, choose: bool = True) -> Fitted:
        """Learn from these rows of a data set and no others. Without `choose`, take the recipe's first settings."""
        ...
