from pathlib import Path

import pandas as pd
import pytest

from mien.corpora.curves import read_curve
from mien.errors import MienError


def test_humor_has_a_row_for_each_window(miniature, load):
    table = load("muse-humor", miniature("muse-humor"))
    assert table["split"].value_counts().to_dict() == {"train": 28, "dev": 14, "test": 14}
    assert table["humor"].isna().tolist() == (table["split"] == "test").tolist()
    row = table.iloc[4]
    assert row[["start", "end", "humor"]].tolist() == [4, 6, 1]
    assert row.filter(like="meta_col").tolist() == ["4000", "6000", "baum_01_01"]
    assert {Path(row[name]).stem for name in ("path", "features_ds", "features_egemaps")} == {"baum_01_01"}


def test_humor_parts_segments_that_share_a_feature_file(tree, load):
    texts = {
        "metadata/partition.csv": "id,partition\nbaum,train\n",
        "label_segments/baum/a.csv": "segment_id,timestamp_start,timestamp_end,y\n1,0,2000,0\n2,0,2000,1\n",
        "feature_segments/ds/baum/a.csv": "segment_id,timestamp,x\n1,0,5\n1,500,6\n2,0,7\n",
    }
    table = load("muse-humor", tree(texts=texts))
    assert [pd.read_csv(path)["x"].tolist() for path in table["features_ds"]] == [[5, 6], [7]]


def test_reaction_keeps_its_ids_as_text(miniature, load):
    root = miniature("muse-reaction")
    table = load("muse-reaction", root)
    published = pd.read_csv(root / "c2_muse_reaction" / "labels.csv")
    assert table["id"].tolist() == published["File_ID"].tolist()
    assert table["reaction_empathic-pain"].equals(published["Empathic-Pain"])
    assert Path(table["features_vggface2"][7]).name == "00007.csv"


@pytest.mark.parametrize("kind", ["muse-humor", "muse-reaction", "muse-stress"])
def test_features_are_enough_without_recordings(miniature, load, tmp_path, kind):
    assert set(load(kind, miniature(kind), media=tmp_path)["media"]) == {"features"}


def test_stress_joins_features_to_labels_by_row(miniature, load):
    root = miniature("muse-stress") / "c3_muse_stress_2022"
    row = load("muse-stress", root).iloc[0]
    curve, moved = read_curve(row["arousal"], "arousal"), pd.read_csv(row["features_ds"])
    assert (moved["timestamp"] / 1000).tolist() == curve.starts.tolist()
    assert moved["0"].equals(pd.read_csv(root / "feature_segments/ds/1.csv")["0"])
    assert Path(row["features_egemaps"]).is_relative_to(root)
    assert (curve.values == -read_curve(row["valence"]).values).all()


def test_a_curve_is_sorted_and_its_blanks_are_masked(tmp_path):
    (tmp_path / "c.csv").write_text("Time;Stress\n0:01;0,5\n0;1\n2;\n9;0\n")
    curve = read_curve(tmp_path / "c.csv", "stress")
    assert (curve.starts.tolist(), curve.ends.tolist()) == ([0, 1, 2, 9], [1, 2, 3, 10])
    assert curve.values[curve.valid, 0].tolist() == [1, 0.5, 0]
    (tmp_path / "c.csv").write_text("time,value\n0,1\n0,2\n")
    with pytest.raises(MienError, match="row 3: time '0' stands twice"):
        read_curve(tmp_path / "c.csv")
