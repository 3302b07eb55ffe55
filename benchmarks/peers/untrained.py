"""Published networks with untrained weights, for timing only: untrained.py paper|emotiefflib FILE [SECONDS].

They are spared work that real use needs: no face is looked for, and each frame is encoded only once.
Prints the seconds spent after start-up.
"""

import sys
import time
from itertools import takewhile

import av
import numpy as np
import torch
import transformers

RATE, WINDOW, HOP, FPS, SIDE = 16000, 4, 2, 5, 224


class Voice(torch.nn.Module):
    """Ryumina et al. 2023: twelve layers of wav2vec2-large under a two-layer GRU."""

    def __init__(self):
        super().__init__()
        size = {"hidden_size": 1024, "num_attention_heads": 16, "intermediate_size": 4096}
        robust = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
        config = transformers.Wav2Vec2Config(num_hidden_layers=12, **size, **robust)
        self.encoder = transformers.Wav2Vec2Model(config)
        self.gru = torch.nn.GRU(1024, 256, 2, batch_first=True)

    def forward(self, samples):
        return self.gru(self.encoder(samples).last_hidden_state)[0]


def resnet_50():
    return transformers.ResNetModel(transformers.ResNetConfig(downsample_in_bottleneck=True))


def efficientnet_b0():
    config = transformers.EfficientNetConfig(
        image_size=SIDE, width_coefficient=1.0, depth_coefficient=1.0, hidden_dim=1280
    )
    return transformers.EfficientNetModel(config)


def hear(network, path, seconds):
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(path) as container:
        frames = takewhile(lambda frame: frame.time < seconds, container.decode(audio=0))
        samples = np.hstack([part.to_ndarray()[0] for frame in frames for part in resampler.resample(frame)])
    for window in torch.from_numpy(samples).unfold(0, WINDOW * RATE, HOP * RATE):
        network(window[None])


def watch(network, path):
    with av.open(path) as container:
        faces = []
        for stream in container.streams.video[:1]:
            stream.thread_type, step = "AUTO", round(stream.average_rate / FPS)
            for index, frame in enumerate(container.decode(stream)):
                if index % step == 0:
                    faces.append(frame.to_ndarray(width=SIDE, height=SIDE, format="rgb24"))
                if len(faces) == HOP * FPS:
                    network(torch.from_numpy(np.stack(faces)).permute(0, 3, 1, 2) / 255)
                    faces = []


kind, path, *limit = sys.argv[1:]
with av.open(path) as opened:
    has_video = bool(opened.streams.video)
voice = Voice().eval() if kind == "paper" else None
face = (resnet_50() if kind == "paper" else efficientnet_b0()).eval() if has_video else None
start = time.perf_counter()
with torch.inference_mode():
    if voice:
        hear(voice, path, float(limit[0]) if limit else np.inf)
    if face:
        watch(face, path)
print(time.perf_counter() - start)
