"""Train the small network that says whether a face smiles, and whether its mouth is covered.

    python -m scripts.fit_face_attributes FERPLUS_MANIFEST CREMA_D_MANIFEST OUT.onnx

A smile's target is the share of FER+'s raters who saw happiness. Frames of actors who talk without being
happy teach that speech is no smile. Covers are drawn onto the faces, so their targets are known.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from torch import nn

from mien.corpora.manifest import read_manifests
from mien.extraction import extract_tracks
from mien.faces.face import SHRUNK, shrunk
from mien.features.catalogue import Request
from mien.media.photo import read_photo
from mien.tracks import Array
from mien.training.recipe import read_recipe

EPOCHS, BATCH, RATE = 12, 128, 6e-3
COVERED_SHARE = 0.2


def training_rows(manifests: list[str]) -> pd.DataFrame:
    """Leave out the people and pictures on which the default model is chosen and scored."""
    rows, split = read_manifests(manifests), read_recipe("default-encoders").split
    held_out = rows["speaker"].isin([*split.dev_speakers, *split.test_speakers])
    return rows[~held_out & ~rows["split"].isin(["dev", "test"])]


def labelled_faces(rows: pd.DataFrame) -> Iterator[tuple[Array, float]]:
    # FER+ has no votes for what its raters took for no face.
    for row in rows[~rows["face_crop"] | rows["votes_happiness"].notna()].to_dict("records"):
        if row["face_crop"]:
            yield (
                shrunk(cv2.cvtColor(read_photo(Path(row["path"])), cv2.COLOR_RGB2GRAY)),
                row["votes_happiness"],
            )
        elif row["media"] != "audio" and row["emotion"] != "happiness":
            for track in extract_tracks(row["path"], {"crops": Request("face-crops")})["crops"]:
                yield from ((shrunk(crop), 0.0) for crop in track.values)


def covered(face: Array, other: Array, random: np.random.Generator) -> Array:
    """Draw a mask, a scarf or a hand over the mouth: plain, pleated, printed, or cut from another picture."""
    top, width = random.uniform(0.42, 0.66), random.uniform(0.22, 0.5)
    outline = [(0, top), (width, top + 0.07), (width * 0.9, 0.88), (width / 3, 1), (-width / 3, 1)]
    outline += [(-width * 0.9, 0.88), (-width, top + 0.07)]
    corners = (np.array(outline) + np.array([0.5, 0]) + random.normal(0, 0.025, (7, 2))) * SHRUNK
    cover = cv2.fillPoly(np.zeros((SHRUNK, SHRUNK), np.float32), [corners.round().astype(np.int32)], (1,))
    cover = cv2.GaussianBlur(cover, (3, 3), random.uniform(0.3, 1))
    down, across = np.indices((SHRUNK, SHRUNK)) / SHRUNK - 0.5
    is_skin, angle = random.random() < 0.3, random.normal(0, 0.15)
    fill = np.median(face[8:30, 12:36]) * random.uniform(0.8, 1.15) if is_skin else random.uniform(10, 250)
    angle = random.uniform(0, np.pi) if is_skin else angle
    folds = np.sin(
        (down * np.cos(angle) + across * np.sin(angle)) * random.uniform(35, 80) + random.uniform(0, 7)
    )
    shade = 1 + random.normal(0, 0.25) * across + random.normal(0, 0.25) * down - random.random() * across**2
    fill = fill * (shade - random.uniform(0, 0.4 if is_skin else 0.2) * folds.clip(0) ** 4)
    if random.random() < 0.35:
        printed = np.rot90(np.roll(other, random.integers(0, SHRUNK, 2), (0, 1)), random.choice([1, 3]))
        fill = fill + random.uniform(0.1, 0.7) * (printed - printed.mean())
    return (face + cover * (fill.clip(0, 255) - face)).astype(np.float32)


def varied(face: Array, random: np.random.Generator) -> Array:
    """Frame, mirror and blur a face anew."""
    matrix = cv2.getRotationMatrix2D(
        (SHRUNK / 2, SHRUNK / 2), random.normal(0, 6), np.exp(random.normal(0, 0.1))
    )
    matrix[:, 2] += random.normal(0, 1.6, 2)
    face = cv2.warpAffine(face, matrix, (SHRUNK, SHRUNK), borderMode=cv2.BORDER_REPLICATE)
    if random.random() < 0.2:
        face = cv2.GaussianBlur(face, (5, 5), random.uniform(0.5, 1.3))
    return face[:, :: random.choice([-1, 1])]


class FaceAttributes(nn.Module):
    """(batch, SHRUNK, SHRUNK) grey levels -> (batch, 2) logits: smiling, and covered."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, stride in ((1, 16, 2), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 64, 2)):
            convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * (SHRUNK // 16) ** 2, 2))

    def forward(self, faces: torch.Tensor) -> torch.Tensor:
        centred = faces[:, None] - faces.mean((1, 2))[:, None, None, None]
        return self.layers(centred / (centred.square().mean((2, 3), keepdim=True).sqrt() + 4))


def train(faces: Array, smiles: Array) -> FaceAttributes:
    torch.manual_seed(0)
    random, network, steps = np.random.default_rng(0), FaceAttributes(), EPOCHS * len(faces) // BATCH
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=steps)
    for _ in range(steps):
        rows, hidden = random.integers(len(faces), size=BATCH), random.random(BATCH) < COVERED_SHARE
        batch = [
            varied(covered(face, faces[random.integers(len(faces))], random) if hide else face, random)
            for face, hide in zip(faces[rows], hidden, strict=True)
        ]
        targets = torch.tensor(np.c_[smiles[rows], hidden], dtype=torch.float32)
        weights = torch.tensor(np.c_[~hidden, np.ones(BATCH)], dtype=torch.float32)
        logits = network(torch.from_numpy(np.stack(batch)))
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, targets, weights).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


if __name__ == "__main__":
    *manifests, out = sys.argv[1:]
    faces, smiles = map(np.array, zip(*labelled_faces(training_rows(manifests)), strict=True))
    example = (torch.from_numpy(faces[:1]),)
    torch.onnx.export(
        train(faces, smiles), example, out, input_names=["face"], opset_version=17, dynamo=False
    )
