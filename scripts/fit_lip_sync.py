"""Fit the maps of `speech/lips.py` to videos of people who talk.

python -m scripts.fit_lip_sync CREMA_D_MANIFEST OTHER_VIDEO...
"""

import json
import sys
from collections.abc import Iterable

import numpy as np

from mien.faces.measures import mouth_features
from mien.faces.tracking import Tracker
from mien.intervals import contains
from mien.media.decode import Recording
from mien.speech.lips import COMPONENTS, MAPS, at_times, detrended, sound_features
from mien.speech.segmentation import segment_speech
from mien.tracks import Array
from scripts.fit_face_attributes import training_rows

FPS, MARGIN = 15, 0.1  # frames a second, and seconds either side of speech
# Chosen by how well true sound is told from shifted and swapped sound, on dev speakers and other corpora.
RIDGE = 0.3
# The other videos are few, but only they show other cameras and rooms, so each counts several times.
REPEATS = 4


def paired_frames(path: str) -> tuple[Array, Array]:
    """Give the features of the sound and of the mouth in each frame in which a lone person speaks."""
    with Recording(path) as recording:
        samples, tracker = np.concatenate([sound.samples for sound in recording.sounds()]), Tracker()
        faces = [face for frame in recording.frames(FPS) for face in tracker.update(frame)]
    times = np.array([face.frame.time for face in faces])
    mouths = np.array([mouth_features(face.landmarks, face.crop) for face in faces])
    spoken = contains(
        np.reshape([one.span for one in segment_speech(samples)], (-1, 2)) + np.array([-MARGIN, MARGIN]),
        times,
    )
    times = times[spoken]
    return detrended(times, at_times(sound_features(samples), times)), detrended(times, mouths[spoken])


def canonical_maps(pairs: Iterable[tuple[Array, Array]]) -> dict[str, Array]:
    """Solve a ridge-regularised CCA. Each component is weighed by its correlation."""
    # Every video gets the same spread. Otherwise the maps would learn mostly from those who shout.
    sound, mouth = (np.concatenate([one / one.std() for one in side]) for side in zip(*pairs, strict=True))

    def whitening(values: Array) -> Array:
        variances, axes = np.linalg.eigh(np.cov(values.T))
        return axes / np.sqrt(variances + RIDGE * variances.mean())

    of_sound, of_mouth = whitening(sound), whitening(mouth)
    left, strengths, right = np.linalg.svd(of_sound.T @ sound.T @ mouth @ of_mouth / len(sound))
    kept = strengths[:COMPONENTS]
    return {"sound": of_sound @ left[:, :COMPONENTS] * kept, "mouth": of_mouth @ right[:COMPONENTS].T * kept}


if __name__ == "__main__":
    rows = training_rows(sys.argv[1:2])
    acted, others = rows.loc[rows["media"] == "video", "path"], sys.argv[2:]
    maps = canonical_maps([*map(paired_frames, acted), *REPEATS * list(map(paired_frames, others))])
    MAPS.write_text(json.dumps({name: values.round(4).tolist() for name, values in maps.items()}) + "\n")
