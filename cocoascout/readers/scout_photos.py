"""Photos that scouts bring back."""

import hashlib
import io
from dataclasses import dataclass

from PIL import Image, ImageOps

from cocoascout.core.errors import UserError

MAX_MEGAPIXELS = 110
KEPT_PX = 2000


@dataclass(frozen=True)
class ScoutPhoto:
    key: str
    """A digest of the file as it came, so that the same photo twice is kept once."""
    jpeg: bytes


def read_scout_photo(data: bytes) -> ScoutPhoto:
    """An upright, smaller copy with no tags."""
    jpeg = io.BytesIO()
    try:
        image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP"))
        if image.width * image.height > MAX_MEGAPIXELS * 1e6:
            raise Image.DecompressionBombError
        image.thumbnail((KEPT_PX, KEPT_PX))
        ImageOps.exif_transpose(image).convert("RGB").save(jpeg, "JPEG", quality=88)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            "That file is not a whole JPEG, PNG or WebP photo of under {limit} megapixels.", limit=MAX_MEGAPIXELS
        ) from error
    return ScoutPhoto(photo_key(data), jpeg.getvalue())


def photo_key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
