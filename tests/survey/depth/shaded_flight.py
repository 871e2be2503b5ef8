"""A simulated flight with trees above the cocoa. Each crown is three discs, one above another."""

from dataclasses import dataclass

import cv2
import numpy as np

from cocoascout.core.camera import to_ground
from cocoascout.core.surface import Surface
from cocoascout.missions.simulated.flight import SimulatedFlight

GREEN, STRAW = (40, 90, 45), (190, 160, 80)
TIERS = ((1.0, 4.0), (0.75, 2.0), (0.45, 0.0))
"""Share of the radius, and metres under the top."""
PX_PER_M = 10


@dataclass(frozen=True)
class Tree:
    east_m: float
    north_m: float
    radius_m: float
    height_m: float
    """Above the cocoa."""
    colour: tuple = GREEN
    leaf_share: float = 1.0

    def tier(self, share, seed):
        """RGBA, north up."""
        rng, side = np.random.default_rng(seed), round(2 * share * self.radius_m * PX_PER_M)
        light, gaps = cv2.split(cv2.GaussianBlur(rng.normal(size=(side, side, 2)), (0, 0), 2))
        is_round = np.hypot(*np.indices((side, side)) - side / 2) < side / 2
        is_leaf = is_round & (gaps <= np.quantile(gaps, self.leaf_share))
        rgb = (1 + 0.25 * light[..., None] / light.std()) * self.colour
        return np.dstack([rgb.clip(0, 255), 255 * is_leaf]).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class ShadedFlight(SimulatedFlight):
    trees: tuple = ()

    def top_m(self, tree):
        return float(self.surface.height(np.array([tree.east_m, tree.north_m]))) + tree.height_m

    def render(self, time_s):
        rgb, pose = super().render(time_s), self.true_pose(time_s)
        corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.camera.size_px
        tiers = [(self.top_m(tree) - under_m, share, tree) for tree in self.trees for share, under_m in TIERS]
        for seed, (up_m, share, tree) in enumerate(sorted(tiers, key=lambda tier: tier[0])):
            sheet = tree.tier(share, seed)
            offsets_m = to_ground(self.camera, pose, Surface.level(up_m), corners_px) - (tree.east_m, tree.north_m)
            on_sheet = offsets_m * (PX_PER_M, -PX_PER_M) + len(sheet) / 2
            warp = cv2.getPerspectiveTransform(np.float32(on_sheet - 0.5), np.float32(corners_px - 0.5))
            seen = cv2.warpPerspective(sheet, warp, self.size_px, flags=cv2.INTER_NEAREST)
            cv2.copyTo(np.ascontiguousarray(seen[..., :3]), np.ascontiguousarray(seen[..., 3]), rgb)
        return rgb
