"""MediaPipe's two BlazeFace detectors, with the settings of its own graphs."""

import math
from typing import Literal

import numpy as np

from mien.faces.regions import Region
from mien.media.frame import Frame
from mien.models.assets import asset
from mien.models.lite import Lite
from mien.tracks import Array

# Range -> asset, input size, and each anchor grid's (cells a side, anchors a cell).
RANGES = {
    "short": ("face-detector", 128, ((16, 2), (8, 6))),
    "full": ("face-detector-full", 192, ((48, 1),)),
}
SAME_FACE = 0.3  # boxes that overlap by more, as intersection over union
MARGIN = 1.5  # the mesh was trained on boxes widened by this much


class Detector:
    def __init__(self, reach: Literal["short", "full"]) -> None:
        name, self.size, grids = RANGES[reach]
        self.network = Lite(asset(name))
        self.anchors = self.size * np.concatenate([_anchors(cells, count) for cells, count in grids])

    def find(self, frame: Frame, region: Region, threshold: float = 0.5) -> list[tuple[Region, float]]:
        """Give the region to show the mesh and the score of each face in `region`, surest first."""
        picture = region.cut(frame, self.size, replicate=False)
        offsets, logits = self.network.run(picture * np.float32(1 / 127.5) - 1)
        found = np.flatnonzero(logits.ravel() > math.log(threshold / (1 - threshold)))
        # (face, 4, 2): the box's centre, its size, and the eye on the picture's left and right.
        boxes = offsets[0, found, :8].reshape(-1, 4, 2)
        boxes[:, [0, 2, 3]] += self.anchors[found, None]
        faces = []
        for box, score in _merged(boxes, 1 / (1 + np.exp(-logits.ravel()[found]))):
            (x, y), left, right = region.to_frame(box[[0, 2, 3]], self.size)
            side = MARGIN * float(box[1].max()) * region.side / self.size
            faces.append((Region(x, y, side, math.atan2(*(right - left)[::-1])), score))
        return faces


def _anchors(cells: int, count: int) -> Array:
    rows, columns = np.indices((cells, cells)).reshape(2, -1)
    return np.repeat((np.column_stack([columns, rows]) + 0.5) / cells, count, axis=0)


def _merged(boxes: Array, scores: Array) -> list[tuple[Array, float]]:
    """Average the boxes of each face, weighted by score (Bazarevsky et al. 2019)."""
    low, high, areas = boxes[:, 0] - boxes[:, 1] / 2, boxes[:, 0] + boxes[:, 1] / 2, boxes[:, 1].prod(axis=1)
    free, merged = areas > 0, []
    for best in np.argsort(-scores):
        if free[best]:
            shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(axis=1)
            same = free & (shared > SAME_FACE * (areas + areas[best] - shared))
            merged.append((np.average(boxes[same], axis=0, weights=scores[same]), float(scores[best])))
            free &= ~same
    return merged
