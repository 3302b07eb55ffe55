"""Samples that join different clips' signals by label."""

import numpy as np
import pytest

from mien.tracks import Track
from mien.training.recipe import StageRecipe
from mien.training.samples import Sample, pair, pair_weights, signals_in

SIGNALS = ["voice", "face", "words"]
NAMES = np.array(["anger", "neutral"] * 3, object)


@pytest.mark.parametrize(
    ("shares", "with_face", "without"),
    [({}, 1 / 2, 1 / 2), ({"/neutral": 3}, 3 / 4, 3 / 4), ({"face/neutral": 3}, 3 / 4, 1 / 2)],
)
def test_a_labels_share_holds_for_all_pairs_or_for_those_with_its_signal(shares, with_face, without):
    track = Track(np.zeros(1), np.ones(1), np.zeros((1, 1)), np.ones(1, bool))
    clips = [Sample(row, [track if at == row // 2 else None for at in range(3)]) for row in range(6)]
    recipe = StageRecipe(
        name="a", inputs=SIGNALS, network="evidence", tasks=["emotion"], pairs=4000, shares=shares
    )
    pairs = pair(clips, SIGNALS, NAMES, np.ones(6), recipe, seed=0)
    weights, neutral = (
        pair_weights(recipe, pairs, SIGNALS, NAMES),
        NAMES[[one.row for one in pairs]] == "neutral",
    )
    seen = np.array(["face" in signals_in(one, SIGNALS) for one in pairs])
    found = [np.average(neutral[chosen], weights=weights[chosen]) for chosen in (seen, ~seen)]
    assert found == pytest.approx([with_face, without], abs=0.04)
