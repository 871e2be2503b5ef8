"""Finds the pose of one more picture from views that are already placed."""

from collections.abc import Iterable

import cv2
import numpy as np

from cocoascout.core.camera import Camera, Pose, angles_of, to_ground
from cocoascout.core.evidence import View
from cocoascout.core.matching import MIN_MATCHES, Features, match
from cocoascout.core.surface import Surface


def resect(features: Features, camera: Camera, known: Iterable[tuple[View, Features]], surface: Surface) -> Pose | None:
    """None if it shares too little with them."""
    ground_m, rays = [np.empty((0, 2))], [np.empty((0, 3))]
    for view, view_features in known:
        if matches := match(view_features, features):
            ground_m.append(to_ground(view.camera, view.pose, surface, view.camera.from_shares(matches.first_xy)))
            rays.append(camera.to_rays(camera.from_shares(matches.second_xy)))
    spots_m = surface.lift(np.concatenate(ground_m))
    landed = np.isfinite(spots_m).all(1)
    if landed.sum() < MIN_MATCHES:
        return None
    seen = np.ascontiguousarray(np.concatenate(rays)[landed, :2])
    found, turn, shift, agreeing = cv2.solvePnPRansac(
        spots_m[landed], seen, np.eye(3), np.zeros(4), reprojectionError=0.012, flags=cv2.SOLVEPNP_SQPNP
    )
    if not found or len(agreeing) < MIN_MATCHES:
        return None
    matrix = cv2.Rodrigues(turn)[0].T
    east_m, north_m, up_m = (-matrix @ shift).ravel().tolist()
    return Pose(east_m, north_m, up_m, *angles_of(matrix))
