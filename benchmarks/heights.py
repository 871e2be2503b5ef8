"""Holds a survey's heights against a reference, and gives their share of its time.

python benchmarks/heights.py RESULTS COLMAP_OUT    # from colmap_reference.py
python benchmarks/heights.py RESULTS truth.json    # a simulated farm's plot and shade trees
"""

import json
import sys
from pathlib import Path

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from cocoascout.core.evidence import Site
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.field.plots import Plot
from cocoascout.field.shade import Shade
from cocoascout.results.folder import ResultsFolder

TOP_WITHIN_M = 3.0


def against_points(site: Site, colmap_out: Path) -> None:
    from colmap_reference import fitted_to

    points_m = fitted_to(site, colmap_out).points_m
    gaps_m = site.heights.grid.values_at(site.heights.top_m, points_m[:, :2]) - points_m[:, 2]
    known = np.isfinite(gaps_m)
    terms = np.c_[points_m[known, :2], np.ones(known.sum())]
    untilted_m = gaps_m[known] - terms @ np.linalg.lstsq(terms, gaps_m[known])[0]
    print(f"{known.mean():.0%} of {len(points_m)} points have a height, {np.median(np.abs(gaps_m[known])):.2f} m off")
    print(f"{np.median(np.abs(untilted_m - np.median(untilted_m))):.2f} m off without the offset and tilt (medians)")


def against_truth(site: Site, truth: dict, shade: Shade) -> None:
    plot_m = shapely.Polygon(site.frame.to_xy(truth["plot"]))
    true_m = site.frame.to_xy([(tree["lon"], tree["lat"]) for tree in truth["shade_trees"]])
    radii_m, tops_m = np.array([(tree["radius_m"], tree["height_m"]) for tree in truth["shade_trees"]]).T
    found = site.heights.shade_trees
    found_m = np.array([tree.xy_m for tree in found])
    distances_m = np.linalg.norm(true_m[:, None] - found_m, axis=-1)
    errors_m = np.array([tree.height_m + USUAL_CANOPY_M for tree in found]) - tops_m[:, None]
    is_match = (distances_m < radii_m[:, None]) & (np.abs(errors_m) < TOP_WITHIN_M)
    pairs = [pair for pair in zip(*linear_sum_assignment(np.where(is_match, distances_m, 1e3))) if is_match[pair]]
    is_true_in, is_found_in = (shapely.contains_xy(plot_m, *places_m.T) for places_m in (true_m, found_m))
    counted = [errors_m[pair] for pair in pairs if is_true_in[pair[0]]]
    extra = int(is_found_in.sum()) - sum(is_found_in[index] for _, index in pairs)
    worst_m = np.abs(counted).max()
    print(f"{len(counted)} of {is_true_in.sum()} shade trees counted, tops within {worst_m:.1f} m; {extra} others")
    true_share = (shapely.union_all(shapely.buffer(shapely.points(true_m), radii_m)) & plot_m).area / plot_m.area
    print(f"Shade covers {shade.over(Plot('', shapely.Polygon(truth['plot']))).share:.1%}, truly {true_share:.1%}")


def main(results: Path, reference: Path) -> None:
    evidence = ResultsFolder(results).evidence
    (site,) = evidence.sites
    if reference.is_dir():
        against_points(site, reference)
    else:
        against_truth(site, json.loads(reference.read_bytes()), Shade.of(evidence))
    seconds = dict(evidence.seconds)
    print(f"Measuring heights added {seconds.pop('heights') / sum(seconds.values()):.0%} to the other stages' time")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
