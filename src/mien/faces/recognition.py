"""Face recognition: faceprints that say whether two tracklets show the same face.

mien's own weighs the evidence of several measures as log-odds. An ONNX model may take its place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.faces.appearance import PALETTE, TEXTURE, Appearance
from mien.faces.face import Face
from mien.faces.mesh import framing
from mien.models.graph import open_session
from mien.models.model import Model
from mien.tracks import Array, unit_length

SAME_FACE = 0.5  # the cosine at which Ryumina et al. (2023) keep identity
# Where ArcFace's aligned picture lies within mien's crop.
ARCFACE_DROP, ARCFACE_ZOOM_OUT, ARCFACE_SIZE = -0.075, 1.12, 112

# A faceprint holds a count of 1 and the mean yaw and pitch, then a unit vector for each measure.
PARTS = np.cumsum([1, 2, PALETTE, PALETTE, TEXTURE])
# Logistic regressions over pairs of CREMA-D clips, with each intercept set to pass about 0.2% of strangers.
# The weights of the palette, the balanced palette, the texture and 1:
ALIKE_POSED = np.array([2.1, 3.16, 8.5, -39.3])
TURNED = np.array([2.55, 5.0, 0.0, -27.2])
GREY_ALIKE_POSED = np.array([0.0, 0.0, 12.6, -33.1])
GREY_TURNED = np.array([0.0, 0.0, 0.0, -1.0])
# Degrees between two poses at which texture still counts in full, and no longer at all.
TURN = (10, 20)
# Below this cosine the palettes may differ by lighting alone, so a lower one says no more.
OTHER_LIGHT = 0.95
# The trained embedding adds this much for each unit of its cosine above an even one. Chosen on dev actors.
TRAINED, EVEN = 10, 0.45
DOUBT = 1.5


@dataclass(frozen=True)
class Recognizer:
    portrait: Callable[[Face, Appearance], Any]  # what to keep of a face, since its frame is not kept
    embed: Callable[[Sequence[Any]], Array]  # portraits of one face -> its faceprint
    # People's summed faceprints (person, width) and a new one -> margins, above 0 where it is theirs.
    compare: Callable[[Array, Array], Array]
    doubt: float = 0.0  # the margin granted to a face that appears where one was just lost
    one_sitting: bool = False  # whether other light or clothes make a face another's


@cache
def load_recognizer(path: str | Path | None = None, device: str = "cpu") -> Recognizer:
    """Load a face-recognition ONNX model or, with no path, mien's own recogniser."""
    if path:
        return _from_onnx(Path(path), device)

    # A recording whose faces all stay in sight never needs the network.
    model = cache(partial(Model, device=device))
    embed = partial(faceprint, embed=lambda crops: model().embed("faceprint", crops))
    return Recognizer(lambda face, look: look, embed, likeness, DOUBT, one_sitting=True)


def _from_onnx(path: Path, device: str) -> Recognizer:
    if not path.is_file():
        raise MienError(f"The face model {path} is not a file. Name an ONNX model such as ArcFace or SFace.")
    session = open_session(path, device)
    given, *others = session.get_inputs()
    wrong = (
        f"{path} is no face-recognition model. It must turn one square RGB picture of floats into a vector."
    )
    if others or given.type != "tensor(float)" or len(given.shape) != 4 or 3 not in given.shape[1::2]:
        raise MienError(wrong)
    size = given.shape[2] if isinstance(given.shape[2], int) else ARCFACE_SIZE

    def run(picture: Array) -> Array:
        batch = picture[None].transpose(0, 3, 1, 2) if given.shape[1] == 3 else picture[None]
        try:
            return unit_length(session.run(None, {given.name: batch.astype(np.float32)})[0].ravel())
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise MienError(wrong) from error

    # InsightFace's models take -1 to 1. Others scale 0 to 255 themselves, and would see only black in that.
    stripes = np.indices((size, size, 3))[:2] // (size // 8 or 1) % 2 * 255.0
    for middle, scale in ((127.5, 127.5), (0.0, 1.0)):
        if np.dot(*(run((picture - middle) / scale) for picture in stripes)) < 0.98:
            break
    else:
        raise MienError(wrong)

    def portrait(face: Face, look: Appearance) -> Array:
        assert face.landmarks is not None
        return framing(face.landmarks).shifted(0, ARCFACE_DROP).scaled(ARCFACE_ZOOM_OUT).cut(face.frame, size)

    def embed(portraits: Sequence[Array]) -> Array:
        return unit_length(np.mean([run((picture - middle) / scale) for picture in portraits], axis=0))

    return Recognizer(portrait, embed, lambda known, new: _cosines(known, new) - SAME_FACE)


def faceprint(looks: Sequence[Appearance], embed: Callable[[Array], Array]) -> Array:
    """`embed` turns crops into the trained embedding, (crop, width)."""
    plain = zip(*((look.palette, look.balanced_palette, look.texture) for look in looks), strict=True)
    measures: tuple[Any, ...] = *plain, unit_length(embed(np.stack([look.crop for look in looks])))
    pose = np.mean([look.pose[:2] for look in looks], axis=0)
    return np.concatenate(
        [[1], pose, *(unit_length(np.mean(each, axis=0)) for each in measures)], dtype=np.float32
    )


def likeness(known: Array, new: Array) -> Array:
    """Compare a faceprint with sums of others, (person, width). Above 0, it is that person's."""
    (counts, poses, *theirs), (_, pose, *own) = np.split(known, PARTS, axis=1), np.split(new, PARTS)
    palette, *others, trained = map(_cosines, theirs, own)
    closeness = -np.log(1.001 - np.array([np.maximum(palette, OTHER_LIGHT), *others]))
    evidence = np.vstack([closeness, np.ones(len(known))])
    alike = np.where(palette > 0, ALIKE_POSED @ evidence, GREY_ALIKE_POSED @ evidence)
    turned = np.where(palette > 0, TURNED @ evidence, GREY_TURNED @ evidence)
    turn = np.interp(np.linalg.norm(poses / counts - pose, axis=1), TURN, (0, 1))
    return (1 - turn) * alike + turn * turned + TRAINED * (trained - EVEN)


def _cosines(sums: Array, unit: Array) -> Array:
    return sums @ unit / (np.sqrt(np.vecdot(sums, sums)) + 1e-9)
