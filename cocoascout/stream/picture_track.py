"""Places pictures that have no position against one another, and picks those that show new ground.

The ground is taken as flat and the camera as looking straight down. Places are complex numbers, east + i south, in
long sides of the first picture. Pictures that no chain of matches joins lie in separate pieces.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.sparse import coo_array, eye_array
from scipy.sparse.linalg import spsolve

from cocoascout.core.arrays import Array
from cocoascout.core.matching import MIN_MATCHES, PARALLAX, Features, Matches, match
from cocoascout.stream.keyframes import SECOND_LOOK_S
from cocoascout.survey.align.sketch import TURN_TOLERANCE

STEP = 0.12
"""Between kept pictures, in long sides. Of a 16:9 frame's short side that is a fifth, as in a survey."""
SAME_SCALE = 1.3
"""Blobs stop matching soon beyond it, so a climb is followed in steps of this size."""
SURE_MATCHES = 2 * MIN_MATCHES
"""For two pictures that nothing else says are near each other."""
RECENT, CROSS_LINKS, GUESSES = 3, 3, 3
GOLDEN = (math.sqrt(5) - 1) / 2
MAX_PICTURES = 1500
"""About 10 km of flight at 50 m."""


@dataclass(frozen=True)
class Footprint:
    """A spot xy of the picture, in the units of `Features.xy`, lies at centre + side * xy."""

    piece: int
    centre: complex = 0j
    side: complex = 1 + 0j

    def then(self, turn: complex, shift: complex) -> "Footprint":
        return Footprint(self.piece, self.centre + self.side * shift, self.side * turn)

    def steps_to(self, other: "Footprint") -> float:
        """Infinite for a picture of another piece, or from another height."""
        is_alike = other.piece == self.piece and 1 / SAME_SCALE < abs(other.side / self.side) < SAME_SCALE
        return abs((other.centre - self.centre) / self.side) / STEP if is_alike else math.inf


class PictureTrack:
    """One thread follows. Any other may read `footprints` and `links`, which are replaced whole."""

    def __init__(self) -> None:
        self.footprints: Sequence[Footprint] = []
        self._features: list[Features] = []
        self.links: dict[tuple[int, int], Matches] = {}
        self._likely: list[int] = []
        self._unplaced: Features | None = None
        self._guess_numbers, self._kept_s = count(), -math.inf

    @property
    def is_full(self) -> bool:
        return len(self._features) >= MAX_PICTURES

    def follow(self, features: Features, time_s: float, *, shows_decline: bool) -> bool:
        """Take the next sound picture, and return whether it is kept. Hovering over decline earns a second view."""
        if self.is_full:
            return False
        if (found := self._find(features)) is None:
            # Two pictures in a row must match, or every frame of a featureless scene would start a piece.
            before, self._unplaced = self._unplaced, features
            if before is None or match(before, features) is None:
                return False
            self._keep(features, time_s, {})
            return True
        anchor, link = found
        here = self.footprints[anchor].then(link.turn, link.shift)
        steps = np.array([here.steps_to(other) for other in self.footprints])
        self._likely, self._unplaced = [int(steps.argmin()), anchor], None
        at_this_spot = np.flatnonzero(steps < 1).tolist()
        is_hovering = at_this_spot == [len(steps) - 1] and time_s - self._kept_s > SECOND_LOOK_S
        if at_this_spot and not (is_hovering and shows_decline):
            return False
        self._keep(features, time_s, {anchor: link} | self._cross_links(features, here, steps, anchor=anchor))
        return True

    def _find(self, features: Features) -> tuple[int, Matches] | None:
        likely = self._linked(features, list(dict.fromkeys(self._likely)), MIN_MATCHES)
        anywhere = self._linked(features, self._guesses(range(len(self._features))), SURE_MATCHES)
        return next(likely, None) or next(anywhere, None)

    def _cross_links(self, features: Features, here: Footprint, steps: Array, *, anchor: int) -> dict[int, Matches]:
        """To other strips, which keeps the shape true, and to other pieces, which joins them."""
        nearest = np.argsort(steps[:-RECENT])[:CROSS_LINKS].tolist()
        near = [index for index in nearest if steps[index] * STEP < 1 and index != anchor]
        apart = [index for index, other in enumerate(self.footprints) if other.piece != here.piece]
        return dict(
            [*self._linked(features, near, MIN_MATCHES), *self._linked(features, self._guesses(apart), SURE_MATCHES)]
        )

    def _linked(self, features: Features, others: Sequence[int], least: int) -> Iterator[tuple[int, Matches]]:
        for other in others:
            if (matches := match(self._features[other], features)) and len(matches.first_xy) >= least:
                yield other, matches

    def _guesses(self, among: Sequence[int]) -> list[int]:
        """A few, spread evenly, and others at each call."""
        shares = (next(self._guess_numbers) * GOLDEN % 1 for _ in range(GUESSES if among else 0))
        return list({among[int(share * len(among))] for share in shares})

    def _keep(self, features: Features, time_s: float, links: Mapping[int, Matches]) -> None:
        new = len(self._features)
        self._features.append(features)
        self.links = self.links | {(other, new): link for other, link in links.items()}
        self._likely, self._kept_s = [new], time_s
        self.footprints = settle(new + 1, self.links)


def settle(pictures: int, links: Mapping[tuple[int, int], Matches]) -> list[Footprint]:
    """The footprints that best fit all the links. Sizes are found first, as logarithms, so that nothing can shrink."""
    chained = _chained(pictures, links)
    if not links:
        return chained
    first, second = np.array(list(links)).T
    turn, shift = np.array([(link.turn, link.shift) for link in links.values()]).T
    shared = np.array([link.second_xy.mean(0) for link in links.values()]) @ (1, 1j)  # where each match is surest
    side, centre = np.array([(footprint.side, footprint.centre) for footprint in chained]).T
    side *= np.exp(
        _spread(pictures, first, second, np.log(side[first] * turn / side[second]), tolerance=TURN_TOLERANCE)
    )
    in_first, in_second = centre[first] + side[first] * (turn * shared + shift), centre[second] + side[second] * shared
    centre += _spread(pictures, first, second, in_first - in_second, tolerance=PARALLAX * np.abs(side[first]))
    return [Footprint(old.piece, complex(at), complex(size)) for old, at, size in zip(chained, centre, side)]


def _chained(pictures: int, links: Mapping[tuple[int, int], Matches]) -> list[Footprint]:
    """Each picture from the first that it is linked to. A piece is named by its earliest picture."""
    moves = defaultdict(list)
    for (first, second), link in links.items():
        moves[first].append((second, link.turn, link.shift))
        moves[second].append((first, 1 / link.turn, -link.shift / link.turn))
    placed: dict[int, Footprint] = {}
    for start in range(pictures):
        reached = [] if start in placed else [start]
        placed.setdefault(start, Footprint(start))
        for index in reached:
            for other, turn, shift in moves[index]:
                if other not in placed:
                    placed[other] = placed[index].then(turn, shift)
                    reached.append(other)
    return [placed[index] for index in range(pictures)]


def _spread(pictures: int, first: Array, second: Array, gaps: Array, *, tolerance: Array | float) -> Array:
    """Corrections whose differences close the links' gaps. A link that the others contradict loses its pull."""
    rows = np.arange(len(gaps))
    signs = np.repeat([1.0, -1.0], len(gaps))
    differences = coo_array((signs, (np.r_[rows, rows], np.r_[second, first])), (len(gaps), pictures)).tocsr()
    weight = np.ones(len(gaps))
    for _ in range(3):
        weighted = differences.T.multiply(weight)
        normal = (weighted @ differences + 1e-9 * eye_array(pictures)).tocsc().astype(complex)
        corrections = spsolve(normal, weighted @ gaps)
        weight = 1 / (1 + np.abs((differences @ corrections - gaps) / tolerance) ** 2)
    return np.asarray(corrections)
