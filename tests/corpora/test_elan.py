import random

import pympi
import pytest

from mien.errors import MienError


@pytest.fixture
def corrected(tree):
    """An ELAN file by another library, in a results folder beside its recording."""
    root = tree("my talk.mp4", "results/x")
    document = pympi.Eaf()
    document.add_linked_file("file:///elsewhere/my%20talk.mp4", "../my%20talk.mp4", "video/mp4")
    for kind in ("emotion", "text"):
        document.add_linguistic_type(kind)
    document.add_linguistic_type("linked", "Symbolic_Association", timealignable=False)
    for tier, kind, person, notes in (
        ("person 1", "emotion", "person 1", [(0, 2500, "Happy"), (2500, 4000, " ")]),
        ("person 1 words", "text", "person 1", [(0, 900, "Well"), (900, 2000, "done"), (3000, 4000, "no")]),
        ("Anna", "default-lt", None, [(1000, 3000, "angry"), (3000, 5000, "bored")]),
        ("gestures", "default-lt", None, [(0, 1000, "wave")]),
    ):
        document.add_tier(tier, kind, part=person)
        for note in notes:
            document.add_annotation(tier, *note)
    document.add_tier("sentiment", "linked", parent="person 1", part="person 1")
    document.add_ref_annotation("sentiment", "person 1", 100, "neg")
    document.to_file(root / "results" / "annotations.eaf")
    return root / "results" / "annotations.eaf"


def test_each_annotation_becomes_a_row(corrected, load):
    table = load("elan", corrected)
    assert set(table["path"]) == {str(corrected.parents[1] / "my talk.mp4")}
    assert table["person"].tolist() == ["person 1", "", ""]
    assert table[["start", "end", "speaker", "emotion", "sentiment", "text"]].to_numpy().tolist() == [
        [0, 2.5, "corpus/my talk/person 1", "happiness", "negative", "Well done"],
        [1, 3, "Anna", "anger", "", ""],
        [3, 5, "Anna", "bored", "", ""],
    ]


def test_a_missing_recording_is_named(corrected, load):
    (corrected.parents[1] / "my talk.mp4").unlink()
    with pytest.raises(MienError, match="links to no recording"):
        load("elan", corrected)


def test_a_real_file_of_action_units_has_no_emotions(data, load):
    with pytest.raises(MienError, match="a tier of emotions"):
        load("elan", data / "formats" / "elan")


def test_damage_gives_a_message_or_rows(corrected, load):
    whole, chance = corrected.read_text(), random.Random(0)
    refused = 0
    for _ in range(100):
        at = chance.randrange(len(whole))
        corrected.write_text(whole[:at] + chance.choice(["", "x", "9", "%00", "["]) + whole[at + 1 :])
        try:
            assert len(load("elan", corrected))
        except MienError:
            refused += 1
    assert 0 < refused < 100
