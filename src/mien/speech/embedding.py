"""Speaker embeddings: a vector for each piece of speech, near to those of the same voice."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.cores import thread_pool
from mien.errors import MienError
from mien.models.assets import asset
from mien.models.graph import open_session
from mien.models.model import Model
from mien.speech.activity import RATE, mel_filters, power_spectra
from mien.tracks import Array, unit_length

# Made by write_speech_graphs.py and fit_speaker_embedding.py, in scripts.
GE2E_GRAPH = Path(__file__).with_name("weights") / "ge2e.onnx"
PROJECTION = GE2E_GRAPH.with_name("projection.npz")
# Spectrograms have a frame of 25 ms every 10 ms.
FRAME, HOP = 400, 160
LEVEL = 0.1  # the RMS at which the networks hear speech
BATCH = 5  # pieces of like length. The gates of more pass 4 MB, which would be new memory in each run.
MANNERS = 4  # values of an embedding's `manner`
KALDI_BANDS, KALDI_FFT = 80, 512


class Embedding(NamedTuple):
    """What one piece of speech sounds like."""

    voice: Array  # of length 1
    # How it was spoken and recorded: arousal, then three axes of noise, room and telephone. These are
    # the directions in which one person's speech varies most.
    manner: Array
    second_opinion: Array = np.zeros(0)  # the embedding by a network that the user named, of length 1


Embedder = Callable[[Sequence[Array]], list[Embedding]]


@cache
def load_embedder(voice_model: str | None = None) -> Embedder:
    """Give mien's own embedding, with that of a WeSpeaker or 3D-Speaker ONNX file or hub name beside it."""
    if voice_model is None:
        with np.load(PROJECTION) as stored:
            weights = {name: values.astype(np.float32) for name, values in stored.items()}
        return lambda pieces: _projected(weights, speaker_features(pieces))
    session = open_session(_onnx_file(voice_model))
    inputs = session.get_inputs()
    if len(inputs) != 1 or inputs[0].shape[2:] != [KALDI_BANDS] or len(session.get_outputs()[0].shape) != 2:
        raise MienError(
            f"{voice_model} does not turn (batch, frames, {KALDI_BANDS}) filter banks into an embedding. "
            "Give --voice-model an ONNX file of WeSpeaker or 3D-Speaker."
        )
    return partial(_from_filter_banks, session)


def speaker_features(pieces: Sequence[Array]) -> Array:
    """Give GE2E's pooled states beside the default model's `voiceprint`, as (piece, feature)."""
    pieces = [piece * np.float32(LEVEL / (np.sqrt(np.mean(piece**2)) + 1e-9)) for piece in pieces]
    states, model = ge2e_states(pieces), _default_model()
    # The first piece loads the graph, which the threads then share.
    voiceprints = [model.embed("voiceprint", pieces[0][None])[0]]
    voiceprints += thread_pool().map(lambda piece: model.embed("voiceprint", piece[None])[0], pieces[1:])
    # The states have long tails, and LDA assumes that they are Gaussian.
    return np.hstack([np.sign(states) * np.sqrt(np.abs(states)), voiceprints])


def ge2e_states(pieces: Sequence[Array]) -> Array:
    """Give the mean state of each of GE2E's three LSTM layers, then its embedding (Wan et al. 2018)."""
    window, network = np.hanning(FRAME + 1)[:-1].astype(np.float32), _ge2e()

    def states(indices: Array) -> Array:
        batch = [np.pad(pieces[index], FRAME // 2) for index in indices]
        spectra = [power_spectra(sliding_window_view(one, FRAME)[::HOP] * window) for one in batch]
        lengths = np.array([len(spectrum) for spectrum in spectra], np.int32)
        power = np.stack([np.pad(one, ((0, lengths[-1] - len(one)), (0, 0))) for one in spectra], axis=1)
        return network.run(None, {"power": power, "lengths": lengths})[0]  # power is (frame, piece, bin)

    order = np.argsort([len(piece) for piece in pieces])
    batches = np.array_split(order, math.ceil(len(order) / BATCH))
    return np.concatenate(list(thread_pool().map(states, batches)))[order.argsort()]


def _projected(weights: Mapping[str, Array], features: Array) -> list[Embedding]:
    """A voice is the features' linear discriminants, corrected by a network of one hidden layer."""
    manners, inputs = np.hsplit((features - weights["mean"]) @ weights["matrix"], [MANNERS])
    hidden = (inputs @ weights["hidden"] + weights["hidden_bias"]).clip(0)
    corrections = hidden @ weights["output"] + weights["output_bias"]
    return list(map(Embedding, unit_length(inputs[:, -corrections.shape[1] :] + corrections), manners))


@cache
def _ge2e() -> Any:
    # The graph holds no weights, only their places in its makers' checkpoint.
    return open_session(GE2E_GRAPH, weights=asset("speaker-embedding"))


@cache
def _default_model() -> Model:
    return Model("default")


def _onnx_file(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    if Path(name).exists() or name.lower().endswith(".onnx") or name.count("/") != 1:
        raise MienError(f"There is no file {name}. Give --voice-model an ONNX file, or a hub's OWNER/NAME.")
    from huggingface_hub import snapshot_download

    try:
        files = sorted(Path(snapshot_download(name, allow_patterns="*.onnx")).rglob("*.onnx"))
    except Exception as error:  # Its errors, and those of the HTTP library beneath it, share no class.
        cause = " ".join(str(error).split())
        raise MienError(f"{name} is no file, and Hugging Face did not give it ({cause}).") from error
    if not files:
        raise MienError(f"{name} on Hugging Face holds no ONNX file. Give --voice-model one that does.")
    return max(files, key=lambda file: file.stat().st_size)  # Smaller ones are quantised copies.


def _from_filter_banks(session: Any, pieces: Sequence[Array]) -> list[Embedding]:
    name = session.get_inputs()[0].name
    # WeSpeaker, which calls its input "feats", trains with Hamming's window, and 3D-Speaker with Povey's.
    window = np.hamming(FRAME) if name == "feats" else np.hanning(FRAME) ** 0.85
    # A brief piece is repeated, since these networks pool over an eighth of its frames.
    filled = (np.resize(piece, max(len(piece), RATE // 2)) for piece in pieces)
    banks = (kaldi_filter_banks(piece * 32768, window) for piece in filled)
    voices = thread_pool().map(lambda one: session.run(None, {name: (one - one.mean(0))[None]})[0][0], banks)
    own = load_embedder()(pieces)
    return [one._replace(second_opinion=unit_length(voice)) for one, voice in zip(own, voices, strict=True)]


def kaldi_filter_banks(samples: Array, window: Array) -> Array:
    """Give log mel energies, (frame, band), as Kaldi's compute-fbank-feats does with no dither."""
    frames = sliding_window_view(samples, FRAME)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    power = power_spectra(frames * window, KALDI_FFT)
    energies = power @ mel_filters(KALDI_FFT, 20, RATE / 2, KALDI_BANDS)
    return np.log(energies.clip(np.finfo(np.float32).eps)).astype(np.float32)
