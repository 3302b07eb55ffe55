"""Give a batch of grey face crops other backdrops, framings, lights, sharpnesses and mouths."""

import torch
from torch import Tensor
from torch.nn import functional


def augment_face(crops: Tensor, partners: Tensor, strength: float) -> Tensor:
    """`crops` is (batch, height, width) from 0 to 255; `partners` gives each row one with the same label."""
    faces = crops[:, None] / 255
    down = torch.linspace(-1, 1, faces.shape[2], device=faces.device)[:, None]
    across = torch.linspace(-1, 1, faces.shape[3], device=faces.device)

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(faces), 1, 1, 1, device=faces.device)

    def sometimes(share: float) -> Tensor:
        return uniform(0, 1) < share * strength

    # Each corpus has its own backdrop and its own mix of labels, so the backdrop must tell nothing.
    oval = ((across / uniform(0.68, 0.88)) ** 2 + (down / uniform(1.1, 1.5)) ** 2).sqrt()
    faces = torch.lerp(faces, uniform(0, 1.4).clamp(max=1), torch.sigmoid((oval - 1) * 25) * sometimes(0.9))

    # Few people talk calmly in the corpora. Lending their mouths to other faces with the same label
    # keeps an open mouth from meaning emotion.
    lower = torch.sigmoid((down - uniform(0.05, 0.3)) * 15) * sometimes(0.2)
    tone = faces.mean((2, 3), keepdim=True) / faces[partners].mean((2, 3), keepdim=True).clamp(min=0.05)
    faces = torch.lerp(faces, (faces[partners] * tone).clamp(max=1), lower)

    turn, zoom = uniform(-0.25, 0.25) * strength, (uniform(-0.2, 0.15) * strength).exp()
    wide = zoom * (uniform(-0.08, 0.08) * strength).exp() * uniform(-1, 1).sign()
    x, y = (uniform(-0.12, 0.12) * strength for _ in "xy")
    matrix = torch.cat([wide * turn.cos(), -zoom * turn.sin(), x, wide * turn.sin(), zoom * turn.cos(), y], 1)
    grid = functional.affine_grid(matrix.view(-1, 2, 3), list(faces.shape), align_corners=False)
    faces = functional.grid_sample(faces, grid, padding_mode="border", align_corners=False)

    for size, share in ((48, 0.25), (32, 0.08), (22, 0.03)):
        coarse = functional.interpolate(faces, size, mode="bilinear", antialias=True)
        faces = torch.where(
            sometimes(share), functional.interpolate(coarse, faces.shape[2:], mode="bilinear"), faces
        )

    light = 1 + strength * (uniform(-0.3, 0.3) * across + uniform(-0.2, 0.2) * down)
    faces = (faces * light * uniform(0.6, 1.2)).clamp(1e-4, 1) ** (uniform(-0.4, 0.4) * strength).exp()
    faces = faces + torch.randn_like(faces) * uniform(0, 0.03) * sometimes(0.3)
    hidden = ((across - uniform(-1, 1)).abs() < uniform(0.15, 0.5)) & (
        (down - uniform(-1, 1)).abs() < uniform(0.15, 0.5)
    )
    return torch.where(hidden & sometimes(0.35), uniform(0, 1), faces)[:, 0] * 255
