"""Measures how far apart a survey places one spot that two photos show. It needs no ground truth.

    python benchmarks/agreement.py RESULTS

The spots are found afresh, by SIFT and the epipolar constraint, in every pair of photos taken near each other.
"""

import sys
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from cocoascout.results.folder import ResultsFolder

NEAR_M = 45
SPOTS_PER_PAIR = 20


def main(results: Path) -> None:
    evidence, gaps_m = ResultsFolder(results).evidence, []
    for site in evidence.sites:
        found = {}
        for view in site.views:
            gray = cv2.cvtColor(evidence.picture(view), cv2.COLOR_RGB2GRAY)
            points, descriptors = cv2.SIFT.create(3000).detectAndCompute(gray, None)
            xy_px = (np.array([point.pt for point in points]) + 0.5) * view.camera.width_px / gray.shape[1]
            found[view] = xy_px, descriptors, site.place(view, xy_px)
        for first, second in combinations(site.views, 2):
            if np.linalg.norm(first.pose.position_m - second.pose.position_m) > NEAR_M:
                continue
            nearest = cv2.BFMatcher().knnMatch(found[first][1], found[second][1], 2)
            pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.75 * b.distance])
            if len(pairs) < SPOTS_PER_PAIR:
                continue
            spots_px = found[first][0][pairs[:, 0]], found[second][0][pairs[:, 1]]
            pairs = pairs[cv2.findFundamentalMat(*spots_px, cv2.FM_RANSAC, first.camera.width_px / 700)[1].ravel() > 0]
            if len(pairs) >= SPOTS_PER_PAIR:  # as many from each pair, or the easy ones would drown the rest
                pairs = pairs[np.linspace(0, len(pairs) - 1, SPOTS_PER_PAIR).astype(int)]
                gaps_m.append(np.hypot(*(found[first][2][pairs[:, 0]] - found[second][2][pairs[:, 1]]).T))
    median_m, most_m = np.percentile(gaps_m, [50, 90])
    print(f"{len(gaps_m)} pairs of photos: median {median_m:.2f} m, 90% within {most_m:.2f} m")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
