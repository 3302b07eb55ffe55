"""python -m scripts.fit_speaker_embedding ESC_10_FOLDER MANIFEST...: remake speech/weights/projection.npz.

It fits the projection of mien's speaker embedding by linear discriminant analysis (LDA) and a small network.
Run it again whenever the default model's `voiceprint` stage changes, and then `fit_clustering`.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from benchmarks.acoustics import by_telephone, in_room, sound_of, spoken_part, steady_noises, with_noise
from mien.corpora.manifest import read_manifests
from mien.speech.activity import RATE
from mien.speech.embedding import PROJECTION, speaker_features
from mien.tracks import Array
from mien.training.recipe import read_recipe

PIECE = round(1.6 * RATE)  # the length that GE2E was trained on
# The most pieces of a speaker who acts emotions, and of one who only reads.
ACTED, READ = 96, 16
# Chosen on conversations simulated from held-out speakers.
DIMENSIONS, CONDITION_WEIGHT, INPUTS, HIDDEN, EPOCHS = 96, 5.0, 128, 384, 8
SHRINKAGE = np.r_[np.full(1024, 0.5), np.full(128, 0.17)]  # for GE2E's states, and for the voiceprint


def clips_of(manifests: Sequence[Path], split: str) -> pd.DataFrame:
    """Give the `train` or `dev` speakers: the default model's, and by number in the other large corpora."""
    clips = read_manifests(manifests).fillna({"emotion": ""})
    named = read_recipe("default-encoders").split
    numbers = pd.to_numeric(clips["speaker"].str.extract(r"(\d+)$")[0]) % 7
    numbers = numbers.where(clips["corpus"].isin(["banglaser", "speechocean"]))
    test = clips["speaker"].isin(named.test_speakers) | (numbers == 0)
    dev = clips["speaker"].isin(named.dev_speakers) | (numbers == 1) | (clips["speaker"] == "")
    return clips[(dev if split == "dev" else ~dev & ~test) & ~clips["path"].str.contains("Video|Stills")]


def pieces_of(
    clips: pd.DataFrame, noises: Sequence[Array], chance: Generator
) -> Iterator[tuple[str, str, Array]]:
    """Give one speaker's pieces, each as it is and in another condition, with their emotion and condition."""
    wanted = ACTED if clips["emotion"].nunique() > 1 else READ
    for clip in clips.sample(min(wanted, len(clips)), random_state=chance).itertuples():
        speech = spoken_part(sound_of(clip.path))
        parts = np.array_split(speech, max(1, len(speech) // PIECE)) if len(speech) > RATE / 2 else []
        for index in chance.permutation(len(parts))[: max(1, wanted // len(clips))]:
            yield clip.emotion, "clean", parts[index][:PIECE]
            altered = parts[index][-chance.integers(PIECE // 2, PIECE) :]
            condition = chance.choice(["noise", "room", "noisy room", "telephone"], p=[0.35, 0.2, 0.25, 0.2])
            altered = in_room(altered, chance) if "room" in condition else altered
            altered = (
                with_noise(altered, chance.uniform(3, 22), noises, chance) if "nois" in condition else altered
            )
            yield clip.emotion, condition, by_telephone(altered) if condition == "telephone" else altered


def fit_projection(features: Array, labels: pd.DataFrame) -> dict[str, Array]:
    """Give the arrays of `projection.npz`.

    LDA finds the directions in which speakers of one corpus differ most. The scatter that emotions and
    conditions cause counts extra against them, since it does not average out over a turn.
    """
    mean, scale = features.mean(axis=0), features.std(axis=0)
    scale += 0.1 * np.median(scale)  # Some states hardly vary.
    values = (features - mean) / scale

    def means(rows: Array, *keys: str) -> Array:
        return pd.DataFrame(rows).groupby([labels[key] for key in keys]).transform("mean").to_numpy()

    def scatter(rows: Array) -> Array:
        return rows.T @ rows / len(rows)

    speakers = means(values, "speaker")
    deviations, between = values - speakers, scatter(speakers - means(values, "corpus"))
    within, conditions = scatter(deviations), scatter(means(deviations, "corpus", "emotion", "condition"))
    ridge, moods = (
        np.diag(SHRINKAGE * within.diagonal().mean()),
        scatter(means(deviations, "speaker", "emotion")),
    )
    lda = scipy.linalg.eigh(between, within + ridge + moods + CONDITION_WEIGHT * conditions)[1]
    variances, axes = scipy.linalg.eigh(within + between + conditions)
    inputs = np.c_[axes[:, -INPUTS:] / np.sqrt(variances[-INPUTS:]), lda[:, -INPUTS:]]
    network = fit_correction(values @ inputs, labels.groupby("speaker").ngroup().to_numpy())
    total = scatter(values) + ridge
    arousal = scipy.linalg.eigh(scatter(means(deviations, "corpus", "emotion")), total)[1][:, -1]
    channels = scipy.linalg.eigh(scatter(means(deviations, "condition")), total)[1][:, -3:]
    return {"mean": mean, "matrix": np.c_[arousal, channels, inputs] / scale[:, None], **network}


def fit_correction(values: Array, speakers: Array) -> dict[str, Array]:
    """Learn what to add to the last DIMENSIONS values, by additive margin softmax (Wang et al. 2018)."""
    torch.manual_seed(0)
    inputs, targets = torch.tensor(values).float(), torch.tensor(speakers)
    hidden, output = nn.Linear(inputs.shape[1], HIDDEN), nn.Linear(HIDDEN, DIMENSIONS)
    output.weight.data *= 0.1
    network = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(0.3), output)
    centres = nn.Parameter(
        torch.stack([inputs[targets == one, -DIMENSIONS:].mean(0) for one in targets.unique()])
    )
    optimiser = torch.optim.AdamW([*network.parameters(), centres], 2e-3, weight_decay=0.1)
    for rows in (rows for _ in range(EPOCHS) for rows in torch.randperm(len(targets)).split(256)):
        noisy = inputs[rows] + 0.5 * torch.randn_like(inputs[rows])
        cosines = (
            functional.normalize(noisy[:, -DIMENSIONS:] + network(noisy)) @ functional.normalize(centres).T
        )
        margins = 0.2 * functional.one_hot(targets[rows], len(centres))
        optimiser.zero_grad()
        functional.cross_entropy(20 * (cosines - margins), targets[rows]).backward()
        optimiser.step()
    # Half of the correction suits new speakers better than all of it.
    return {
        "hidden": hidden.weight.detach().numpy().T,
        "hidden_bias": hidden.bias.detach().numpy(),
        "output": output.weight.detach().numpy().T / 2,
        "output_bias": output.bias.detach().numpy() / 2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("noises", type=Path)
    parser.add_argument("manifests", type=Path, nargs="+")
    arguments, chance = parser.parse_args(), np.random.default_rng(0)
    noises = steady_noises(arguments.noises)
    features, labels = [], []
    for (corpus, speaker), clips in clips_of(arguments.manifests, "train").groupby(["corpus", "speaker"]):
        if pieces := list(pieces_of(clips, noises, chance)):
            features.append(speaker_features([samples for *_, samples in pieces]))
            labels += [(corpus, speaker, emotion, condition) for emotion, condition, _ in pieces]
    table = pd.DataFrame(labels, columns=["corpus", "speaker", "emotion", "condition"])
    fitted = fit_projection(np.concatenate(features).astype(float), table)
    np.savez(PROJECTION, **{name: values.astype(np.float16) for name, values in fitted.items()})
    print(f"Fitted on {len(table)} pieces of {table['speaker'].nunique()} speakers.")


if __name__ == "__main__":
    main()
