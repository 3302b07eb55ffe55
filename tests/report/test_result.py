import html
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

from mien import load
from mien.analysis.footprints import renumbered
from mien.batch.corpus import reviewed_spans
from mien.errors import MienError

matplotlib.use("agg")


def test_a_saved_result_loads_as_it_was(result, tmp_path):
    report = result.save(tmp_path, export=["vtt"])
    assert {report.name, "subtitles.vtt", "timeline.csv"} <= {path.name for path in tmp_path.iterdir()}
    loaded = load(tmp_path)
    for table in ("timeline", "summary", "turns"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(result, table))


def test_the_plot_has_a_panel_per_person_and_breaks_where_they_are_absent(make_result):
    script = [("$a$", 0, 4, ["anger"]), ("$a$", 8, 12, ["fear"]), ("b", 0, 4, ["fear"])]
    figure = make_result(script=script).plot()
    figure.canvas.draw()
    assert [axes.get_title("left") for axes in figure.axes] == ["$a$", "b"]
    anger = figure.axes[0].lines[0].get_xydata()
    np.testing.assert_array_equal(anger, [(0, 0.9), (4, 0.9), (np.nan, np.nan), (8, 0.1), (12, 0.1)])


@pytest.mark.parametrize("count", [2, 20])
def test_all_panels_have_one_scale(make_result, count):
    result = make_result(script=[(f"p{number}", 0, 4, ["fear"]) for number in range(count)])
    figure = replace(result, timeline=result.timeline.assign(pitch=100.0 + 5 * np.arange(count))).plot(
        "pitch"
    )
    [(across, (low, high))] = {(axes.get_xlim(), axes.get_ylim()) for axes in figure.axes}
    assert len(figure.axes) == count and across == (0, result.duration)
    assert 90 < low <= 100 and 95 + 5 * count <= high < 1.1 * (95 + 5 * count)


def test_a_faint_smile_is_plotted_on_its_whole_scale(result):
    figure = replace(result, timeline=result.timeline.assign(smile=0.1)).plot("smile")
    assert figure.axes[0].get_yticks().tolist() == [0, 0.5, 1] and not figure.legends


def test_a_photo_is_plotted_as_bars(make_result):
    photo = make_result(script=[("person 1", 0, 0, ["fear"])], duration=0.0)
    assert [bar.get_height() for bar in photo.plot().axes[0].patches] == [0.1, 0.1, 0.9, 0.1, 0.1, 0.1]
    with pytest.raises(MienError, match="emotion, sentiment"):
        photo.plot("mood")


def test_it_shows_itself_in_a_terminal_and_a_notebook(result):
    assert repr(result).splitlines()[-1].split()[:5] == ["person", "2", "6.00", "voice+face", "fear"]
    assert "Good morning." in html.unescape(result._repr_html_())
    assert result._repr_html_().count("<") == 2


def test_labels_from_elan_are_kept_for_people_whose_faces_overlap(result, tmp_path, capsys):
    close = replace(result, frames=result.frames.assign(x=0.1, width=0.3), turns=result.turns[:0])
    close.save(tmp_path / "talk", export=["elan"])
    rows = reviewed_spans(tmp_path, all_labels=True)
    assert set(rows["emotion"]) >= {"anger", "fear"} and not capsys.readouterr().err


def test_labels_from_elan_are_kept_for_someone_who_only_talks_over_another(result, tmp_path, capsys):
    presence = pd.DataFrame({"person": ["person 1", "person 2"], "signal": "voice", "start": [0.0, 1.0]})
    heard = replace(
        result,
        frames=result.frames[:0],
        turns=result.turns[:0],
        presence=presence.assign(end=[result.duration, 2.0])[result.presence.columns],
    )
    heard.save(tmp_path / "talk", export=["elan"])
    rows = reviewed_spans(tmp_path, all_labels=True)
    assert set(rows["emotion"]) >= {"anger", "fear"} and not capsys.readouterr().err


def test_overlapping_faces_are_recognised_by_the_box_that_fits_best(result):
    left = np.where(result.frames["person"] == "person 1", 0.1, 0.13)
    close = replace(result, frames=result.frames.assign(x=left, width=0.3))
    assert not renumbered(close, close)
