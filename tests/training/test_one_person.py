import pytest

import mien
from mien.errors import MienError
from mien.features.catalogue import Request
from mien.models.assets import asset
from mien.training.one_person import person_tracks
from mien.windows import Span

REQUESTS = {"box": Request("face-box"), "speech": Request("speech")}


def test_each_person_gets_their_own_face_and_only_the_speaker_the_voice():
    path = str(asset("demo-speech"))
    findings = mien.Analyzer().analyze(path)
    assert len(findings.summary) == 2
    for person, signals in findings.summary[["person", "signals"]].to_numpy():
        tracks = person_tracks(path, person, REQUESTS, Span(2, 5))
        (face,) = tracks["box"]
        left = findings.frames.loc[findings.frames["person"] == person, "x"].median()
        assert face.values[:, 0].mean() == pytest.approx(left, abs=0.03)
        assert bool(tracks["speech"]) == ("voice" in signals)
    with pytest.raises(MienError, match="nobody called 'Anna'"):
        person_tracks(path, "Anna", REQUESTS, None)
