"""What every stage of one survey is handed."""

import hashlib
from dataclasses import dataclass

from cocoascout.core.code_version import code_digest
from cocoascout.core.progress import Progress
from cocoascout.core.stopwatch import Stopwatch
from cocoascout.results.store import Store


@dataclass(frozen=True)
class Work:
    store: Store
    watch: Stopwatch
    progress: Progress


def digest(*inputs: object) -> str:
    """Names stored work by all that it rests on, so that work from other inputs is never reused."""
    return hashlib.sha256(repr((code_digest(), inputs)).encode()).hexdigest()[:24]
