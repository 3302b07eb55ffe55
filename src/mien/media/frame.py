"""A picture as a player would show it, of which only the parts asked for are ever converted."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mien.media.colour import Colour
from mien.tracks import Array
from mien.windows import Span

# Bilinear sampling starts to alias when it steps over more source pixels than this.
WIDEST_STEP = 1.5
# Parts are cut at multiples of this many pixels, since OpenCV is much quicker to halve even sides.
GRID = 8


class Plane(NamedTuple):
    pixels: Array  # (row, column) or (row, column, rgb)
    placement: Array  # (3, 3), from upright pixels to these
    black: float = 0


@dataclass(frozen=True)
class Frame:
    """Coordinates are upright, square pixels, and whole numbers are their centres, as in OpenCV."""

    time: float
    slot: Span  # the time that it stands for; a photo's takes none
    width: int
    height: int
    planes: tuple[Plane, ...]
    colour: Colour | None = None  # None if the one plane is RGB already
    between: bool = False  # an extra frame from within a slot, for measuring mouths only

    @classmethod
    def from_array(cls, rgb: Array, time: float = 0.0, slot: Span | None = None) -> "Frame":
        return cls(time, slot or Span(time, time), rgb.shape[1], rgb.shape[0], (Plane(rgb, np.eye(3)),))

    @property
    def is_photo(self) -> bool:
        return self.slot.start == self.slot.end

    def rgb(self, longest: int | None = None) -> Array:
        """Give the whole picture, shrunk if a side is longer than `longest`."""
        scale = min(1.0, longest / max(self.width, self.height)) if longest else 1.0
        return self.resized((max(1, round(self.width * scale)), max(1, round(self.height * scale))))

    def resized(self, size: tuple[int, int], grey: bool = False) -> Array:
        matrix = scaling(self.width / size[0], self.height / size[1])
        return self.warp(matrix[:2], size, grey, replicate=True)

    def yuv420(self, size: tuple[int, int], colour: Colour) -> list[Array]:
        """Give the whole picture as luma of an even size, and two planes of chroma of half that."""
        source = self
        if self.colour != colour:
            planes = cv2.split(colour.yuv(self.resized(size)))
            source = Frame(self.time, self.slot, *size, tuple(Plane(plane, np.eye(3)) for plane in planes))
        sizes = size, *[(size[0] // 2, size[1] // 2)] * 2
        return [
            sample(plane, scaling(source.width / width, source.height / height), (width, height), True)
            for plane, (width, height) in zip(source.planes, sizes, strict=True)
        ]

    def warp(
        self, matrix: Array, size: tuple[int, int], grey: bool = False, replicate: bool = False
    ) -> Array:
        """Cut out a uint8 picture of (width, height). `matrix` (2, 3) maps its pixels to the frame's.

        What lies outside the frame is black, or with `replicate` repeats the frame's edge.
        """
        affine = np.vstack([matrix, (0, 0, 1)])
        if grey and self.colour and not self.colour.is_hdr:
            return self.colour.grey(sample(self.planes[0], affine, size, replicate))
        cuts = [sample(plane, affine, size, replicate) for plane in self.planes]
        rgb = self.colour.rgb(cv2.merge(cuts)) if self.colour else cuts[0]
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if grey else rgb


def scaling(across: float, down: float) -> Array:
    """Map a picture's pixels to those of the same picture, so many times as wide and as high."""
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def reach(row: Array, size: tuple[int, int], limit: int) -> slice:
    """Find the pixels along one axis that a row of an affine map can touch. There is always one."""
    across, down, origin = row.tolist()
    margin = 2 * (abs(across) + abs(down)) + 2
    low = origin + min(0, across * size[0]) + min(0, down * size[1]) - margin
    high = origin + max(0, across * size[0]) + max(0, down * size[1]) + margin
    start = min(max(0, GRID * math.floor(low / GRID)), limit - 1)
    return slice(start, max(start + 1, min(limit, GRID * math.ceil(high / GRID))))


def sample(plane: Plane, affine: Array, size: tuple[int, int], replicate: bool) -> Array:
    matrix = plane.placement @ affine
    if size == plane.pixels.shape[1::-1] and abs(matrix - np.eye(3)).max() < 1e-6:
        return plane.pixels.copy()
    columns = reach(matrix[0], size, plane.pixels.shape[1])
    rows = reach(matrix[1], size, plane.pixels.shape[0])
    pixels = plane.pixels[rows, columns]
    matrix[:2, 2] -= (columns.start, rows.start)
    while True:  # Halving is several times as fast as any other filtered shrink in OpenCV.
        height, width = pixels.shape[:2]
        steps = np.hypot(matrix[:2, 0], matrix[:2, 1])
        halved = [
            (side + 1) // 2 if step > WIDEST_STEP else side
            for side, step in zip((width, height), steps, strict=True)
        ]
        if halved == [width, height]:
            break
        pixels = cv2.resize(pixels, halved)
        matrix = scaling(halved[0] / width, halved[1] / height) @ matrix
    return cv2.warpAffine(
        pixels,
        matrix[:2],
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE if replicate else cv2.BORDER_CONSTANT,
        borderValue=(plane.black,) * 3,
    )
