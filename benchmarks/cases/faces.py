"""Who is who on screen, in scenes put together from the clips of CREMA-D actors that no model learnt from."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from benchmarks import inputs
from benchmarks.bench import Bench, Row
from benchmarks.inputs import TEST_ACTORS
from mien.faces.tracking import Tracker
from mien.media.decode import Recording
from mien.media.frame import Frame
from mien.tracks import Array
from mien.windows import Span

EMOTIONS = ("ANG", "HAP", "SAD")
RATE = 5


def clip(bench: Bench, actor: int, emotion: str) -> list[Array]:
    with Recording(bench.files(f"crema-d/**/{actor}_IEO_{emotion}_HI.[mf][pl][4v]")[0]) as recording:
        return [frame.rgb() for frame in recording.frames(RATE)]


def who(pictures: Sequence[Array]) -> list[list[tuple[str, float]]]:
    """Give each picture's people, with how far from the left each is."""
    tracker = Tracker()
    frames = (
        Frame.from_array(rgb, at / RATE, Span(at / RATE, (at + 1) / RATE)) for at, rgb in enumerate(pictures)
    )
    seen = [[(face.person, face.box[0]) for face in tracker.update(frame)] for frame in frames]
    people = tracker.people()
    return [[(people[name], left) for name, left in faces if name in people] for faces in seen]


def other_camera(picture: Array, take: int) -> Array:
    """Change the size, place, exposure and white balance from take to take."""
    zoom, left, gains = ((1, 0, (1, 1, 1)), (0.6, 150, (0.85, 0.82, 0.8)), (1.3, -130, (1.04, 1.08, 1.1)))[
        take
    ]
    matrix = np.array([[zoom, 0, left], [0, zoom, 130 * (1 - zoom)]], float)
    moved = cv2.warpAffine(picture, matrix, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return (moved * gains).clip(0, 255).astype(np.uint8)


CAMERAS: dict[str, Callable[[Array, int], Array]] = {
    "one camera": lambda picture, take: picture,
    "three cameras": other_camera,
    "black and white": lambda picture, take: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None].repeat(
        3, 2
    ),
}


def returns(bench: Bench, actors: Sequence[int] = TEST_ACTORS) -> Iterator[Row]:
    """Ten actors, cut between in turn, who return twice with another emotion."""
    shots = [(actor, take, clip(bench, actor, EMOTIONS[take])) for take in range(3) for actor in actors]
    for name, camera in CAMERAS.items():
        seen = iter(who([camera(picture, take) for _, take, pictures in shots for picture in pictures]))
        ids = {}
        for actor, take, pictures in shots:
            counts = Counter(person for _ in pictures for person, _ in next(seen))
            ids[actor, take] = max(counts, key=counts.__getitem__, default=None)
        # An id that another actor also has is nobody's.
        own = {
            one
            for one in ids.values()
            if one and len({actor for actor, take in ids if ids[actor, take] == one}) == 1
        }
        right = [ids[actor, take] == ids[actor, 0] in own for actor, take in ids if take]
        detail = f"{sum(right)} of {len(right)}; {len(set(ids.values()))} people found"
        yield Row(f"Same id after a cut, {name}", 100 * float(np.mean(right)), "%", detail, least=95)


def alone(bench: Bench, actors: Sequence[int] = TEST_ACTORS) -> Iterator[Row]:
    """Each actor's three clips, apart and joined, which must be one person."""
    right = []
    for actor in actors:
        clips = [clip(bench, actor, emotion) for emotion in EMOTIONS]
        for pictures in [*clips, [picture for shot in clips for picture in shot]]:
            right.append(len({person for faces in who(pictures) for person, _ in faces}) == 1)
    yield Row("One face is one person", 100 * float(np.mean(right)), "%", f"of {len(right)}", least=95)


def crowd(bench: Bench) -> Iterator[Row]:
    """Two minutes of 720p with four people on screen, beside the same with one."""
    people = [part for path in bench.files("samples/grid/*.mpg")[:4] for part in ("-i", path)]
    layouts = {
        "one-of-four.mp4": "[0:v]scale=450:360,pad=900:720",
        "four.mp4": "xstack=inputs=4:layout=0_0|w0_0|0_h0|w0_h0,scale=-2:720",
    }
    one, four = (
        bench.mien(
            "analyze",
            inputs.looped(inputs.made(name, *people, "-filter_complex", layout, "-b:v", "1.5M"), 120),
            runs=3,
        )
        for name, layout in layouts.items()
    )
    yield Row(
        "Four people", four.seconds / one.seconds, "times the time of one", f"four {four}; one {one}", 1.8
    )


CASES = {case.__name__: case for case in (returns, alone, crowd)}
