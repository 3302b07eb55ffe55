import base64
from dataclasses import replace

import pytest

import mien
from mien.models.assets import asset
from mien.models.description import Task
from mien.report.page import write_report
from mien.report.sharing import anonymised

TIME = "document.querySelector('video').currentTime"


@pytest.fixture
def show(tab, tmp_path):
    def open_report(result, **options):
        tab.goto(write_report(result, tmp_path, **options).as_uri())
        return tab

    return open_report


def click_at(tab, seconds):
    track = tab.locator(".main .track").first
    track.click(position={"x": track.bounding_box()["width"] * seconds / 12, "y": 5})


def playhead(tab):
    return float(tab.get_by_role("slider", name="Time in").get_attribute("aria-valuenow"))


def test_the_timeline_and_the_video_move_each_other(show, result):
    tab = show(result)
    tab.wait_for_function("() => document.querySelector('video').readyState > 0")
    click_at(tab, 5)
    assert tab.evaluate(TIME) == pytest.approx(5, abs=0.1)
    assert tab.locator(".box").all_inner_texts() == ["person 1 · anger", "person 2 · fear"]
    # Boxes are drawn anew when the seek ends, so both are measured in one call.
    stage, box = tab.evaluate(
        "['.stage', '.box'].map(s => document.querySelector(s).getBoundingClientRect().toJSON())"
    )
    assert (box["x"] - stage["x"]) / stage["width"] == pytest.approx(0.15, abs=0.005)
    tab.evaluate(f"{TIME} = 8")
    tab.wait_for_selector("[aria-valuenow='8.0']")
    assert "Is it, though?" in tab.locator("[aria-current]").inner_text()
    person = tab.locator(".person").first
    person.get_by_text("Detail").click()
    person.locator(".split").wait_for()
    assert person.locator(".readout").all_inner_texts()[:5] == [
        "happiness",
        "",
        "happiness",
        "sadness",
        "disagree",
    ]


def test_it_sums_up_each_person_and_explains_gaps(show, result):
    tab = show(result)
    tab.locator("article summary").first.click()
    card = " ".join(tab.locator("article").first.inner_text().split())
    assert "anger 4 s · 40% neutral 3 s · 30% happiness 3 s · 30%" in card
    assert "voice: happiness face: sadness" in card
    tab.get_by_role("button", name="No face and no speech").click()
    assert playhead(tab) == 10
    assert tab.locator(".reason").inner_text() == "No face and no speech"


def test_a_doubtful_reading_is_marked_and_is_no_strongest_moment(show, result):
    sure = result.timeline["emotion"] != "anger"
    tab = show(replace(result, timeline=result.timeline.assign(confidence=0.3 + 0.6 * sure)))
    click_at(tab, 5)
    assert tab.locator(".box").all_inner_texts() == ["person 1 · anger?", "person 2 · fear"]
    assert tab.locator(".person .verdict").all_inner_texts() == ["anger? 30% sure", "fear 90% sure"]
    assert tab.locator("article").first.locator("li .chip:visible").all_inner_texts() == ["happiness"]


def test_it_opens_with_talk_affect_and_smiles(show, result):
    frames = result.frames
    # One frame alone is no smile.
    smile = frames["time"].map({2.0: 0.9, 8.2: 0.6, 8.4: 0.8, 8.6: 0.7}).fillna(0.1) * (
        frames["person"] == "person 1"
    )
    timeline = result.timeline.assign(valence=-0.2, arousal=0.1)
    tab = show(replace(result, timeline=timeline, frames=frames.assign(smile=smile)))
    assert "person 2 3 s · 55% person 1 2.5 s · 45%" in " ".join(
        tab.locator(".overview").inner_text().split()
    )
    assert tab.get_by_role("img", name="valence through time").locator("path[stroke]").count() == 2
    tab.get_by_role("button", name="person 1 smiles").click()
    assert playhead(tab) == 8.4


@pytest.mark.parametrize("width", [360, 1280])
def test_the_player_stays_in_view_and_a_zoomed_timeline_stays_where_it_is_scrolled(show, result, width):
    tab = show(result)
    tab.set_viewport_size({"width": width, "height": 500})
    tab.wait_for_function("() => document.querySelector('video').readyState > 0")
    tab.get_by_role("button", name="No face and no speech").click()
    assert tab.evaluate("scrollY") > 300 and tab.locator("video").bounding_box()["y"] >= 0
    click_at(tab, 0.5)
    # The browser reports a seek a moment later, and that brings the playhead back into view.
    tab.wait_for_function("() => !document.querySelector('video').seeking")
    for key in ("+", "+", " "):
        tab.keyboard.press(key)
    tab.get_by_label("Scroll the timeline").fill("9")
    tab.wait_for_function(f"now => {TIME} > now + 0.3", arg=tab.evaluate(TIME))
    assert tab.locator(".main svg").first.get_attribute("viewBox") == "9 0 3 1"


def test_a_double_click_stays_on_its_line_of_the_transcript(show, make_result):
    tab = show(make_result(turns=[("person 1", n / 4, n / 4 + 0.2, f"Line {n}.") for n in range(40)]))
    tab.get_by_text("Line 6.").dblclick()
    assert playhead(tab) == 1.5


def test_it_works_from_the_keyboard_and_fits_a_phone(show, result):
    tab = show(result)
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.get_by_role("slider", name="Time in").focus()
    for key in ("+", "PageDown", "End", "PageUp"):
        tab.keyboard.press(key)
    assert playhead(tab) == pytest.approx(9, abs=0.1)
    assert tab.locator(".main svg").first.get_attribute("viewBox") == "6 0 6 1"
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    tab.get_by_role("list", name="Transcript").press("ArrowUp")
    assert playhead(tab) == 0.5


def test_a_recording_that_cannot_be_played_still_has_boxes_and_readings(show, result, tmp_path):
    (tmp_path / "talk.flv").write_bytes(b"FLV")
    tab = show(replace(result, source=tmp_path / "talk.flv"))
    tab.get_by_text("cannot show its format").wait_for()
    click_at(tab, 5)
    assert tab.locator(".box").count() == 2
    tab.locator("input[type=file]").set_input_files(result.source)
    tab.wait_for_function(f"() => {TIME} > 4.9")
    assert not tab.get_by_role("alert").count()
    tab = show(replace(result, source=tmp_path / "talk.flv", duration=30.0))
    tab.locator("input[type=file]").set_input_files(result.source)
    tab.get_by_text("it lasts 12 s, not 30 s").wait_for()


def test_names_and_words_stay_text(show, make_result):
    text = "</script><!--<img src=x onerror=alert(1)> {styles}"
    tab = show(make_result("<title>&amp;.mp4", [(text, 0, 4, ["fear"])], [(text, 0, 1, text)], notes=(text,)))
    assert tab.title() == "<title>&amp;.mp4 · mien"
    assert tab.locator(".said").text_content() == f"{text} {text}"
    assert not tab.locator("img").count()


@pytest.mark.parametrize("duration", [0, 4])
def test_it_shows_any_kind_of_task_with_or_without_time(show, make_result, duration):
    tasks = {
        "valence": Task("continuous"),
        "reaction": Task("intensities", ("awe", "fear")),
        "humor": Task("binary"),
        "style": Task("classes", ("formal", "fear")),
    }
    for first in tasks:
        script = [("person 1", 0, duration, ["fear"])]
        tab = show(make_result("x", script, [], duration, {first: tasks[first]} | tasks))
        tab.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        card = " ".join(tab.locator("article").inner_text().split())
        assert all(part in card for part in ("valence 0.10", "awe 10% fear 90%", "humor 10%", "formal 10%"))


def test_a_shareable_report_holds_no_face_no_words_and_no_path(result, tmp_path):
    result = replace(result, timeline=result.timeline.assign(text="Good morning."))
    result = replace(result, damage=f"{result.recording} breaks off.")
    private = [
        "Good morning",
        base64.b64encode(result.thumbnails["person 1"]).decode(),
        result.source.parent.name,
    ]
    for alias in ("", "recording-1"):
        text = write_report(result, tmp_path, alias).read_text("utf-8")
        assert [part in text for part in private] == [not alias] * 3


def test_the_default_models_valence_and_arousal_open_the_report(show):
    tab = show(mien.analyze(asset("demo-speech"), span=(1, 7), use="voice"))
    for name in "valence", "arousal":
        assert tab.get_by_role("img", name=f"{name} through time").locator("path[stroke]").count() == 1


def test_a_shared_page_says_that_it_was_calibrated_and_not_who(result):
    (note,) = anonymised(replace(result, notes=("Calibrated: Anna (voice).", "anna.srt is late."))).notes
    assert note.startswith("Calibrated") and "anna" not in note.lower()
