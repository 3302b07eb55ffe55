"""Photos, upright and in 8-bit RGB."""

import warnings
from pathlib import Path

import numpy as np

from mien.errors import MienError
from mien.tracks import Array

MOST_PIXELS = 120_000_000
# Pillow knows other formats too, and hands some of them to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM", "AVIF", "HEIF")


def read_photo(path: Path) -> Array:
    from PIL import Image, ImageOps, UnidentifiedImageError
    from pillow_heif import register_heif_opener

    register_heif_opener()
    too_large = MienError(f"{path} has over {MOST_PIXELS // 10**6} megapixels. Save a smaller copy.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise too_large
            photo = ImageOps.exif_transpose(opened)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise MienError(f"{path} is not a photo that mien can read. Save it as JPEG or PNG.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise MienError(f"{path} is cut off or damaged ({error}). Copy or save it again.") from error
    if photo.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return np.asarray(photo.convert("RGB"))
