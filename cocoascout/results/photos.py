"""Photos that scouts bring back, kept beside their verdicts."""

import hashlib
import io
import json
import time
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.record import opened
from cocoascout.mapping.pictures import as_jpeg

MAX_MEGAPIXELS = 110
KEPT_PX = 2000


@dataclass(frozen=True)
class Photo:
    key: str
    at_s: float
    advice: Message | None
    """A model's opinion of it. It never changes a verdict."""
    jpeg: bytes


def add_photo(folder: Path, suspect_id: str, data: bytes, advice: Message | None = None) -> Photo:
    """Keep an upright, smaller copy with no tags. The same photo twice is kept once."""
    try:
        image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP"))
        if image.width * image.height > MAX_MEGAPIXELS * 1e6:
            raise Image.DecompressionBombError
        image.thumbnail((KEPT_PX, KEPT_PX))
        jpeg = as_jpeg(ImageOps.exif_transpose(image).convert("RGB"), quality=88)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            "That file is not a whole JPEG, PNG or WebP photo of under {limit} megapixels.", limit=MAX_MEGAPIXELS
        ) from error
    photo = Photo(hashlib.sha256(data).hexdigest()[:16], time.time(), advice, jpeg)
    with opened(folder, write=True) as db:
        if not db.execute("SELECT 1 FROM places WHERE id = ?", (suspect_id,)).fetchone():
            raise UserError('This survey has no id "{id}". Is it mistyped, or from another farm?', id=suspect_id[:40])
        row = (photo.key, suspect_id, photo.at_s, advice and json.dumps(advice.to_json()), jpeg)
        db.execute("INSERT OR IGNORE INTO photos VALUES (?, ?, ?, ?, ?)", row)
    return photo


def photos_of(folder: Path, suspect_id: str) -> list[Photo]:
    """Oldest first."""
    with opened(folder, write=False) as db:
        rows = db.execute("SELECT key, at_s, advice, jpeg FROM photos WHERE id = ? ORDER BY rowid", (suspect_id,))
        return [Photo(key, at_s, said and Message.from_json(json.loads(said)), jpeg) for key, at_s, said, jpeg in rows]
