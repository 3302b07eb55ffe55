import numpy as np
import pytest
from PIL import ExifTags, Image
from pillow_heif import register_heif_opener

from mien.errors import MienError

register_heif_opener()


@pytest.mark.parametrize("suffix", ["JPG", "png", "webp", "heic", "tiff"])
def test_a_sideways_photo_is_upright(tmp_path, scene, read, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(scene)).save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes())
    recording, _, (frame,) = read(path)
    assert np.abs(frame.rgb().astype(int) - scene).mean() < 4
    assert (recording.is_photo, recording.end, frame.slot) == (True, 0, (0, 0))


@pytest.mark.parametrize(
    ("pixel", "dtype", "expected"),
    [
        (100, np.uint8, [100] * 3),
        (100 * 257, np.uint16, [100] * 3),
        ((100, 255), np.uint8, [100] * 3),
        ((10, 20, 30, 255), np.uint8, [10, 20, 30]),
        ((10, 20, 30, 0), np.uint8, [255] * 3),
    ],
)
def test_every_kind_of_png_gives_what_a_viewer_shows(tmp_path, read, pixel, dtype, expected):
    Image.fromarray(np.full((8, 8, *np.shape(pixel)), pixel, dtype)).save(path := tmp_path / "a.png")
    assert read(path)[2][0].rgb()[4, 4].tolist() == expected


def test_a_cut_off_photo_is_named(tmp_path, scene, read):
    Image.fromarray(scene).save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(MienError, match=r"a\.jpg is cut off"):
        read(path)


@pytest.mark.parametrize("side", [11000, 60000])
def test_a_huge_photo_is_refused_from_its_header(tmp_path, read, side):
    (path := tmp_path / "a.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
    with pytest.raises(MienError, match="over 120 megapixels"):
        read(path)
