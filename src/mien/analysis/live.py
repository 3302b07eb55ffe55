"""A recording that is read while it is being made."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mien.analysis.assembly import Origin, assemble
from mien.analysis.columns import TIME_DECIMALS, spans_of
from mien.analysis.reader import Reader
from mien.analysis.result import Result
from mien.cores import one_blas_thread
from mien.errors import MienError
from mien.extraction.pipeline import Pipeline
from mien.extraction.streams import Intake
from mien.media.sound import Sound
from mien.windows import Span

if TYPE_CHECKING:
    from mien.media.frame import Frame


class Live:
    """Feed it sounds and frames in time order, on one clock that starts at 0, from one thread at a time."""

    def __init__(self, reader: Reader, pipeline: Pipeline, name: str) -> None:
        self.reader, self.pipeline, self.origin = reader, pipeline, Origin(name)
        self.intake = Intake(pipeline.audio.rates)
        self.latest: Result | None = None
        self.result: Result | None = None

    def feed(self, item: "Sound | Frame") -> None:
        self._check_open()
        self.latest = None
        if isinstance(item, Sound):
            self.origin = replace(self.origin, has_audio=True)
        elif not hasattr(item, "slot"):
            raise MienError("A stream holds mien.Sound and mien.Frame. Give one recording at a time.")
        else:
            self.origin = replace(self.origin, has_video=True)
            if not self.pipeline.video.sets:
                return
        with one_blas_thread:
            for taken in self.intake.take(item):
                self.pipeline.feed(taken)

    def current(self) -> pd.DataFrame:
        """Give a row of the timeline for each person in the window that ends now."""
        return self._now().timeline

    def faces(self) -> pd.DataFrame:
        """Give the rows of `Result.frames` for the newest frame."""
        frames = self._now().frames
        return frames[frames["time"] == np.round(self.pipeline.video.time, TIME_DECIMALS)]

    def laughter(self) -> float:
        """Give the seconds of laughter in the window that ends now, also if it is nobody's for sure."""
        activity = self._now().activity
        return float(np.diff(spans_of(activity))[activity["kind"] == "laughter"].sum().round(TIME_DECIMALS))

    def _now(self) -> Result:
        self._check_open()
        if not self.latest:
            span = Span(max(0.0, self.intake.end - self.reader.facts.window), self.intake.end)
            with one_blas_thread:
                # Whoever spoke earlier still counts, for turns.
                people = [one for one in self.pipeline.latest(span) if one.segments or len(one.sightings)]
                self.latest = assemble(self.reader, self.pipeline, people, span, self.origin, [span])
        return self.latest

    def _check_open(self) -> None:
        if self.result:
            raise MienError(f"{self.origin.name} is finished. Start another to go on.")

    def finish(self, name: str | None = None) -> Result:
        if not self.result:
            for sound in self.intake.rest():
                self.pipeline.feed(sound)
            whole, origin = Span(0.0, self.intake.end), replace(self.origin, name=name or self.origin.name)
            self.pipeline.close(whole.end)
            self.result = assemble(self.reader, self.pipeline, self.pipeline.people(whole), whole, origin)
        return self.result
