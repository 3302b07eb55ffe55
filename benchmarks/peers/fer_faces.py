"""The fer package with its defaults, on five frames a second of a video."""

import sys

import cv2
from fer.fer import FER

reader, video = FER(), cv2.VideoCapture(sys.argv[1])
step = round(video.get(cv2.CAP_PROP_FPS) / 5)
frames = faces = 0
while video.grab():
    if frames % step == 0:
        faces += len(reader.detect_emotions(video.retrieve()[1]))
    frames += 1
print(faces)
