from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from mien.faces.tracking import Tracker
from mien.media.decode import Recording
from mien.media.frame import Frame
from mien.windows import Span

EMPTY = np.full((360, 480, 3), (80, 150, 50), np.uint8)


def everyone(seen):
    return {person for faces in seen for person in faces}


def there_and_back(pictures, count):
    return ([*pictures, *pictures[-2:0:-1]] * count)[:count]


def shaken(picture, count):
    """Film a still picture with a noisy camera in an unsteady hand."""
    random = np.random.default_rng(0)
    for step in range(count):
        matrix = cv2.getRotationMatrix2D((200 + 9 * step, 180), 3 * np.sin(step), 1 + step / 100)
        moved = cv2.warpAffine(picture, matrix, (480, 360), borderMode=cv2.BORDER_REPLICATE)
        yield (moved + random.normal(0, 4, moved.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "count", "share"),
    [
        ("samples/address.mp4", 2, 1),
        ("samples/grid/lbax4n.mpg", 1, 1),
        ("ravdess/Video/01-01-01-01-02-01-04.mp4", 1, 1),
        ("crema-d/Video/1056_IEO_ANG_HI.mp4", 1, 0.7),  # throws her head about
    ],
)
def test_real_people_are_followed_from_start_to_end(data, name, count, share):
    tracker = Tracker()
    with Recording(data / name) as recording:
        seen = [[face.person for face in tracker.update(frame)] for frame in recording.frames()]
    people = tracker.people()
    assert len(set(people.values())) == count
    assert sum(name in people for names in seen for name in names) >= share * count * len(seen)


def test_people_in_the_same_seat_are_told_apart_and_return_after_cuts(clip, watch):
    shots = [clip(actor, emotion) for emotion in ("ANG", "SAD") for actor in (1013, 1020, 1027)]
    seen = iter(watch([picture for shot in shots for picture in shot])[0])
    people = [everyone([next(seen) for _ in shot]) for shot in shots]
    assert people[:3] == people[3:]
    assert sorted(map(len, people)) == [1] * 6 and len(set.union(*people)) == 3


def test_many_returns_keep_their_people_while_the_recording_goes_on_and_in_hindsight(clip):
    tracker, shots = Tracker(), [clip(actor)[2:8] for actor in (1013, 1020, 1027)]
    pictures = [picture for turn in range(42) for picture in shots[turn % 3]]
    for step, picture in enumerate(pictures):
        tracker.update(Frame.from_array(picture, step / 5, Span(step / 5, (step + 1) / 5)))
        meanwhile = tracker.people()
    tracker.close()
    assert meanwhile == tracker.people() == {str(turn + 1): str(turn % 3 + 1) for turn in range(42)}
    assert not tracker.notes()


def test_footage_from_many_sittings_is_said_to_count_people_twice(data):
    tracker, step = Tracker(), 0
    for path in sorted((data / "mustard").glob("*.mp4"))[:8]:
        with Recording(path) as recording:
            for frame in recording.frames():
                tracker.update(replace(frame, time=step / 5, slot=Span(step / 5, (step + 1) / 5)))
                step += 1
    assert f"The {len(set(tracker.people().values()))} faces may be fewer people" in tracker.notes()[0]


def test_a_person_who_leaves_returns_elsewhere_as_the_same(clip, watch):
    back = [np.roll(picture, 130, axis=1) for picture in clip(1034, "HAP")]
    seen, _ = watch([*clip(1034), *[EMPTY] * 20, *back])
    assert len(everyone(seen)) == 1
    assert sum(map(len, seen)) == len(seen) - 20


def test_a_person_who_returns_with_the_head_turned_is_the_same(data, watch):
    with Recording(data / "samples/address.mp4") as recording:
        pictures = [frame.rgb() for frame in recording.frames()]
    seen, _ = watch([*pictures[6:16], *[np.zeros_like(pictures[0])] * 20, *pictures[24:32]])
    assert len(everyone(seen)) == 2 and seen[0].keys() == seen[-1].keys()


def test_a_dissolve_between_two_people_does_not_make_them_one(clip, watch):
    before, after = clip(1013, "SAD"), clip(1020, "SAD")
    dissolve = [cv2.addWeighted(before[-1], 1 - step / 6, after[0], step / 6, 0) for step in range(1, 6)]
    seen, _ = watch([*before, *dissolve, *after])
    assert len(everyone(seen)) == 2 and seen[0].keys() != seen[-1].keys()


def test_people_who_cross_keep_their_names(clip, watch):
    pictures = []
    pairs = zip(there_and_back(clip(1013), 26), there_and_back(clip(1041), 26), strict=True)
    for step, pair in enumerate(pairs):
        scene = np.hstack([EMPTY, EMPTY])
        for picture, left in zip(pair, (30 * step, 750 - 30 * step), strict=True):
            scene[:, left : left + 200] = picture[:, 140:340]
        pictures.append(scene)
    seen, _ = watch(pictures)
    first, last = (sorted(faces, key=lambda person: faces[person].box[0]) for faces in (seen[0], seen[-1]))
    assert len(everyone(seen)) == 2 and first == last[::-1]


def test_a_gallery_of_nine_is_found_at_the_cut_to_it(clip, watch):
    clips = [there_and_back(clip(actor), 8) for actor in range(1006, 1063, 7)]
    gallery = []
    for pictures in zip(*clips, strict=True):
        tiles = [np.pad(picture, ((0, 0), (80, 80), (0, 0))) for picture in pictures]
        grid = np.vstack([np.hstack(tiles[row : row + 3]) for row in (0, 3, 6)])
        gallery.append(cv2.resize(grid, (960, 540), interpolation=cv2.INTER_AREA))
    speaker = [np.pad(picture, ((90, 90), (240, 240), (0, 0))) for picture in clip(1013, "SAD")]
    seen, _ = watch([*speaker, *gallery])
    assert [len(faces) for faces in seen[len(speaker) :]] == [9] * 8
    assert len(everyone(seen)) == 9


def test_threads_change_nothing(clip, watch):
    pictures = [np.hstack(row) for row in zip(clip(1013), clip(1041), clip(1020), strict=False)]
    with ThreadPoolExecutor(3) as threads:
        alone, spread = (
            [{person: (face.box, face.smile) for person, face in faces.items()} for faces in seen]
            for seen, _ in (watch(pictures), watch(pictures, threads=threads))
        )
    assert alone == spread and len(everyone(alone)) == 3


def test_a_newcomer_is_found_within_a_second(clip, watch):
    stays, comes = there_and_back(clip(1013), 16), [EMPTY] * 2 + there_and_back(clip(1041), 14)
    seen, _ = watch([np.hstack(pair) for pair in zip(stays, comes, strict=True)])
    assert [len(faces) for faces in seen[7:]] == [2] * 9


@pytest.mark.parametrize("actor", [1006, 1020, 1041])
def test_a_poster_is_no_person_even_if_the_camera_shakes(clip, watch, actor):
    pairs = zip(there_and_back(clip(1013), 15), shaken(clip(actor)[0], 15), strict=True)
    seen, tracker = watch([np.hstack(pair) for pair in pairs])
    assert [[face.box[0] < 480 for face in faces.values()] for faces in seen] == [[True]] * 15
    assert "pictures" in tracker.notes()[0]


def test_a_person_who_sits_still_is_one(data, clip, watch):
    with Recording(data / "ravdess/Video/01-01-01-01-02-01-01.mp4") as recording:
        waiting = [cv2.resize(frame.rgb(), (640, 360)) for frame in recording.frames()][:5]
    pairs = zip(there_and_back(clip(1013), 20), there_and_back(waiting, 20), strict=True)
    assert len(everyone(watch([np.hstack(pair) for pair in pairs])[0])) == 2


def test_a_video_of_nothing_but_a_photo_is_a_photo(clip, watch):
    assert len(everyone(watch([clip(1013)[0]] * 15)[0])) == 1


def test_a_face_seen_for_an_instant_is_no_person_unless_the_recording_is_as_short(clip, watch):
    seen, tracker = watch([*clip(1013), *clip(1041)[:2], *clip(1013, "SAD")])
    assert len(everyone(seen)) == 1 and sum(not faces for faces in seen) == 2
    assert "under a second" in tracker.notes()[0]
    assert len(everyone(watch(clip(1041)[:2])[0])) == 1


def test_a_glance_between_updates_agrees_with_an_update(clip, watch):
    pictures = clip(1013)
    (updated,) = watch(pictures[:6])[0][-1].values()
    _, tracker = watch(pictures[:5])
    (glanced,) = tracker.glance(Frame.from_array(pictures[5]), [updated.person])
    np.testing.assert_array_equal(glanced.landmarks, updated.landmarks)
    assert not tracker.glance(Frame.from_array(pictures[5]), [])
