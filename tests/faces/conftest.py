from functools import cache

import cv2
import pytest

from mien.faces.tracking import Tracker
from mien.media.decode import Recording
from mien.media.frame import Frame
from mien.windows import Span


@pytest.fixture(scope="session")
def clip(data):
    """A CREMA-D clip as RGB pictures of 480 by 360, five a second."""

    @cache
    def read(actor, emotion="ANG"):
        with Recording(data / f"crema-d/Video/{actor}_IEO_{emotion}_HI.mp4") as recording:
            return [frame.rgb() for frame in recording.frames()]

    return read


@pytest.fixture(scope="session")
def portrait(data):
    """A face of about 280 pixels, in the middle of 1280 by 720."""
    return cv2.imread(str(data / "ravdess/NeutralStills/Actor_04.jpg"), cv2.IMREAD_COLOR_RGB)


@pytest.fixture(scope="session")
def photo():
    return lambda rgb: Tracker().update(Frame.from_array(rgb))


@pytest.fixture(scope="session")
def watch():
    """Track pictures as a video. Gives each one's faces as {person: face}, and the tracker."""

    def run(pictures, **options):
        tracker = Tracker(**options)
        seen = [
            tracker.update(Frame.from_array(rgb, step / 5, Span(step / 5, (step + 1) / 5)))
            for step, rgb in enumerate(pictures)
        ]
        people = tracker.people()
        return [{people[f.person]: f for f in faces if f.person in people} for faces in seen], tracker

    return run
