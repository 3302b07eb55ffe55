"""What one would write without mien: `plain_loops.py NAME SOURCE [OUT]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def egemaps(clips: Path, out: Path) -> None:
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)
    for clip in clips.iterdir():
        smile.process_file(clip).to_csv(out / f"{clip.stem}.csv")


def mfcc(clips: Path, out: Path) -> None:
    import librosa

    for clip in clips.iterdir():
        frames = librosa.feature.mfcc(y=librosa.load(clip, sr=16_000)[0], sr=16_000, n_mfcc=40)
        frames = np.vstack([frames, librosa.feature.delta(frames), librosa.feature.delta(frames, order=2)])
        pd.DataFrame([frames.mean(axis=1)]).to_csv(out / f"{clip.stem}.csv")


def sbert(manifest: Path, out: Path) -> None:
    import torch
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    with torch.inference_mode():
        for row, text in enumerate(pd.read_csv(manifest)["text"]):
            states = model(**tokenizer(text, return_tensors="pt")).last_hidden_state
            pd.DataFrame(states.mean(1).numpy()).to_csv(out / f"{row}.csv")


def whisper(recording: Path) -> None:
    import soundfile
    from transformers import pipeline

    transcribe = pipeline("automatic-speech-recognition", "openai/whisper-base")
    print(transcribe(soundfile.read(recording, dtype="float32")[0], return_timestamps=True)["text"])


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
