"""Turned squares of a picture, which is how every face network is shown its input."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mien.media.frame import Frame
from mien.tracks import Array


@dataclass(frozen=True)
class Region:
    """In pixels of the upright frame, whose first pixel is centred on (0, 0)."""

    x: float
    y: float
    side: float
    angle: float = 0.0  # radians, clockwise on screen

    def scaled(self, factor: float) -> "Region":
        return replace(self, side=self.side * factor)

    def shifted(self, right: float, down: float) -> "Region":
        """Move along the region's own axes, by shares of its side."""
        cos, sin = self.side * math.cos(self.angle), self.side * math.sin(self.angle)
        return replace(self, x=self.x + cos * right - sin * down, y=self.y + sin * right + cos * down)

    def matrix(self, size: int) -> Array:
        """Map the pixels of a `size` by `size` cut to the frame's."""
        step, middle = self.side / size, (size - 1) / 2
        cos, sin = step * math.cos(self.angle), step * math.sin(self.angle)
        return np.array(
            [[cos, -sin, self.x - middle * (cos - sin)], [sin, cos, self.y - middle * (sin + cos)]]
        )

    def cut(self, frame: Frame, size: int, grey: bool = False, replicate: bool = True) -> Array:
        return frame.warp(self.matrix(size), (size, size), grey, replicate)

    def to_frame(self, points: Array, size: int) -> Array:
        """Place (point, 2) network outputs, which count from the corner of the cut, in the frame."""
        matrix = self.matrix(size)
        return (points - 0.5) @ matrix[:, :2].T + matrix[:, 2]

    def distance(self, other: "Region") -> float:
        """Between the centres, in sides of the larger region."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)


def whole(frame: Frame) -> Region:
    return Region((frame.width - 1) / 2, (frame.height - 1) / 2, max(frame.width, frame.height))


def tiles(frame: Frame, side: float, overlap: float) -> list[Region]:
    """Cover the frame with squares that share at least `overlap` of their side."""

    def centres(length: int) -> Array:
        slack = max(0.0, length - side)
        count = 1 + math.ceil(slack / (side * (1 - overlap)))
        return (length - 1) / 2 + np.linspace(-slack / 2, slack / 2, count)

    return [Region(x, y, side) for y in centres(frame.height) for x in centres(frame.width)]
