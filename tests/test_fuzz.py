"""Each reader of users' text gives a result or a message for a mangled file, never a traceback."""

import random

import pytest

from mien.body.channels import read_channels
from mien.corpora import elan
from mien.corpora.curves import read_curve
from mien.errors import MienError
from mien.features import imported
from mien.report.events import read_events
from mien.speech.transcript import read_transcript
from mien.training.recipe import read_recipe

PIECES = [*",;\"\n-x.:=[]<>'\t 0#@", "", "1e999", "nan", "\n\n", "-->", "9" * 20]
TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n5\n<exists>\n1\n'
ELAN = """<ANNOTATION_DOCUMENT><MEDIA_DESCRIPTOR MEDIA_URL="a.eaf"/>
<TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="100"/><TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="900"/>
<TIER TIER_ID="emotion"><ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a" TIME_SLOT_REF2="b">
<ANNOTATION_VALUE>joy</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""
RECIPE = "tasks.a.kind = 'binary'\nfeatures.b.set = 'mfcc'\n[stages.c]\ninputs = ['b']\ntasks = ['a']\n"
read_features = imported.load().compute
SAMPLES = {
    "events.csv": (read_events, "recording,event,start,end\na.mp4,rest,0,1:00\na.mp4,task,1:00,90.5\n"),
    "curve.csv": (read_curve, "time;value\n0;0,5\n0,5;-1\n1;0\n"),
    "signals.csv": (read_channels, "time,hr\n2024-03-05 12:00:00,70\n2024-03-05 12:00:01,71.5\n"),
    "openface.csv": (read_features, "frame, timestamp, confidence, AU01_r\n1, 0, 1, 0.5\n2, 0.04, 1, 2\n"),
    "smile.csv": (read_features, "'a';0.0;1.5e+01\n'a';0.01;2.5\n"),
    "a.arff": (read_features, "@relation r\n@attribute time real\n@attribute x real\n@data\n0,1\n1,2\n"),
    "a.srt": (read_transcript, "1\n00:00:01,000 --> 00:00:02,500\nAnna: <i>Hello</i>\n"),
    "a.vtt": (read_transcript, "WEBVTT\n\n00:01.000 --> 00:02.500\n<v Anna>Hello\n"),
    "a.TextGrid": (read_transcript, TEXTGRID + '"IntervalTier"\n"text"\n0\n5\n1\n0\n5\n"A day"\n'),
    "a.eaf": (elan.read, ELAN),
    "a.toml": (read_recipe, RECIPE + "network = 'linear'\nrate = [0.1, 1]\n"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mangled_file_gives_a_result_or_a_message(tmp_path, name):
    (read, whole), path, chance, refused = SAMPLES[name], tmp_path / name, random.Random(0), 0
    path.write_text(whole)
    read(path)
    for _ in range(120):
        text = whole
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(PIECES) + text[at + chance.choice([0, 0, 1, 2, 9, 999]) :]
        path.write_text(text)
        try:
            read(path)
        except MienError:
            refused += 1
    assert 0 < refused < 120


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.vtt", "\n\n00:01", "\n\n:00:01"),
        ("signals.csv", "\n2024-03-05 12:00:01", "\n-2024-03-05 12:00:01"),
    ],
)
def test_broken_times_are_refused(tmp_path, name, old, new):
    read, whole = SAMPLES[name]
    (tmp_path / name).write_text(whole.replace(old, new))
    with pytest.raises(MienError, match=name):
        read(tmp_path / name)
