"""Figures and images as data URLs, made small enough to keep dozens in one page."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_FIGURE_COLOURS = 64
_FIGURE_BOX, _IMAGE_BOX = (4000, 16000), (384, 384)


@dataclass(frozen=True)
class Picture:
    url: str
    width: int
    height: int
    title: str


def _picture(image: Image.Image, title: str, **options: Any) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", **options)
    return Picture(
        f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}", *image.size, title
    )


def _load(path: Path, box: tuple[int, int]) -> tuple[Image.Image, str]:
    with Image.open(path) as stored:
        image, title = stored.convert("RGB"), stored.info.get("Title", path.stem)
    image.thumbnail(box)
    return image, title


def embed_figure(path: Path) -> Picture:
    """Plots have few colours, and a palette keeps their lines and letters sharp."""
    image, title = _load(path, _FIGURE_BOX)
    return _picture(image.quantize(_FIGURE_COLOURS, Image.Quantize.FASTOCTREE), title, lossless=True)


def embed_image(path: Path) -> Picture:
    return _picture(*_load(path, _IMAGE_BOX), quality=80)
