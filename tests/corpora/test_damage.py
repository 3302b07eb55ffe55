"""A damaged table in a corpus gives rows or a message, never a traceback."""

import random
import shutil

import pytest

from mien.errors import MienError

ROUNDS = 12
PIECES = [*',;"\n-x.', "", "1e999", "nan", "___", "\n\n", "[", "/"]


@pytest.mark.parametrize("kind", ["ramas", "mosei", "muse-humor", "muse-reaction", "muse-stress"])
def test_damage(kind, miniature, load, tmp_path):
    # One feature set is as good as six here, and far quicker.
    spare = shutil.ignore_patterns("ds", "fau*", "FAU", "vgg*", "VGG*", "bert*", "Deep*", "biosignals")
    root = shutil.copytree(miniature(kind), tmp_path / "copy", ignore=spare)
    files, chance = sorted([*root.rglob("*.csv"), *root.rglob("*.txt")]), random.Random(0)
    refused = 0
    for _ in range(ROUNDS):
        path = chance.choice(files)
        whole = path.read_text()
        at = int(len(whole) * chance.random() ** 2)
        rest = chance.choice(["", whole[at + 1 :], whole[at + 8 :]])
        path.write_text(whole[:at] + chance.choice(PIECES) + rest)
        try:
            assert len(load(kind, root))
        except MienError:
            refused += 1
        path.write_text(whole)
    assert refused < ROUNDS
