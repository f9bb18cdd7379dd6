"""Figures and images as data URLs, made small enough to keep dozens in one page."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
_FIGURE_COLOURS, _PIXELS_AN_INCH = 64, 135
_FIGURE_BOX, _IMAGE_BOX = (4000, 16000), (384, 384)


@dataclass(frozen=True)
class Picture:
    url: str
    width: int
    height: int
    title: str
    caption: str = ""
    pdf_url: str = ""


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _webp(image: Image.Image, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", **options)
    return _data_url("image/webp", buffer.getvalue())


def _load(path: Path, box: tuple[int, int]) -> Image.Image:
    with Image.open(path) as stored:
        image = stored.convert("RGB")
    image.thumbnail(box)
    return image


def weight_of(figure: Path) -> float:
    with Image.open(figure) as stored:
        return float(stored.info.get("Weight", 0))


def embed_figure(path: Path) -> Picture:
    """Plots have few colours, and a palette keeps their lines and letters sharp."""
    image, pdf = _load(path, _FIGURE_BOX), path.with_suffix(".pdf")
    scale = _PIXELS_AN_INCH / image.info.get("dpi", [_PIXELS_AN_INCH])[0]
    return Picture(
        _webp(image.quantize(_FIGURE_COLOURS, Image.Quantize.FASTOCTREE), lossless=True),
        round(image.width * scale),
        round(image.height * scale),
        image.info.get("Title", path.stem),
        image.info.get("Description", ""),
        _data_url("application/pdf", pdf.read_bytes()) if pdf.is_file() else "",
    )


def embed_image(path: Path) -> Picture:
    image = _load(path, _IMAGE_BOX)
    return Picture(_webp(image, quality=80), *image.size, image.info.get("Title", path.stem))
