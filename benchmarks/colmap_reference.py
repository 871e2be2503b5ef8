"""Reconstructs a flight's photos with pycolmap (`pip install pycolmap`), which other benchmarks compare a survey with.

python benchmarks/colmap_reference.py PHOTOS OUT
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pycolmap

from cocoascout.core.arrays import Array
from cocoascout.core.evidence import Site
from cocoascout.core.progress import silent
from cocoascout.missions.card import read_card
from cocoascout.missions.options import CardOptions

LONG_SIDE_PX, FEATURES, NEIGHBOURS = 1600, 4096, 12
"""Less than its defaults, which would take several times as long."""


@dataclass(frozen=True)
class Reference:
    cameras_m: dict[str, Array]
    """By file."""
    points_m: Array
    """Those that three photos or more agree on."""
    seconds: float


def reconstruct(photos: Path, out: Path) -> None:
    out.mkdir(parents=True)
    database, started_s = out / "database.db", time.perf_counter()
    extraction = pycolmap.FeatureExtractionOptions(max_image_size=LONG_SIDE_PX)
    extraction.sift.max_num_features = FEATURES
    lens = pycolmap.ImageReaderOptions(camera_model="RADIAL", camera_params=_tagged_lens(photos))
    single = pycolmap.CameraMode.SINGLE
    pycolmap.extract_features(database, photos, camera_mode=single, reader_options=lens, extraction_options=extraction)
    pycolmap.match_spatial(database, pairing_options=pycolmap.SpatialPairingOptions(max_num_neighbors=NEIGHBOURS))
    # A vertical flight cannot tell the focal length from the height. Left free, it grew by a fifth on a real one.
    mapping = pycolmap.IncrementalPipelineOptions(ba_refine_focal_length=False, use_prior_position=True)
    models = pycolmap.incremental_mapping(database, photos, out / "models", mapping)
    max(models.values(), key=lambda model: model.num_reg_images()).write(out)
    (out / "seconds.json").write_text(json.dumps(time.perf_counter() - started_s))


def _tagged_lens(photos: Path) -> str:
    with read_card(photos, CardOptions(), silent) as card:
        camera = card.frames[0].camera
    return f"{camera.focal_px},{camera.width_px / 2},{camera.height_px / 2},0,0"


def fitted_to(site: Site, out: Path) -> Reference:
    """Moved, turned and scaled as one body, onto the survey's cameras, which rest on the GPS."""
    model, ours_m = pycolmap.Reconstruction(out), {view.file: view.pose.position_m for view in site.views}
    shared = [image for image in model.images.values() if image.has_pose and image.name in ours_m]
    theirs = np.array([image.projection_center() for image in shared])
    model.transform(pycolmap.estimate_sim3d(theirs, np.array([ours_m[image.name] for image in shared])))
    return Reference(
        {image.name: image.projection_center() for image in model.images.values() if image.has_pose},
        np.array([point.xyz for point in model.points3D.values() if point.track.length() >= 3]),
        json.loads((out / "seconds.json").read_text()),
    )


if __name__ == "__main__":
    reconstruct(Path(sys.argv[1]), Path(sys.argv[2]))
