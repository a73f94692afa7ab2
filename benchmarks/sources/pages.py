"""How often a photo leads to the catalogue page on which it is one of twelve."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.server import Server, running_server
from benchmarks.sources.files import PAGE, Placed, as_jpeg, photo_at, typeset

_COLUMNS, _ROWS, _PAGES = 3, 4, 8
_A_FILE = _COLUMNS * _ROWS * _PAGES
_OTHER_PHOTOS = 200
_KINDS = ("typeset", "abutting", "scanned")
PHOTOS_NEEDED = len(_KINDS) * _A_FILE + _OTHER_PHOTOS
_SCAN_SCALE = 150 / 72


def measure(paths: Sequence[Path]) -> None:
    """`abutting` pictures are cropped to fill a grid without gaps. A scanned page is noisy and askew."""
    photos = list(map(photo_at, paths[:PHOTOS_NEEDED]))
    shown = {kind: photos[n * _A_FILE : (n + 1) * _A_FILE] for n, kind in enumerate(_KINDS)}
    with tempfile.TemporaryDirectory() as folder, running_server() as server:
        files = {kind: Path(folder, f"{kind}.pdf") for kind in _KINDS}
        files["typeset"].write_bytes(typeset(_laid_out(shown["typeset"], gap=28)))
        files["abutting"].write_bytes(typeset(_laid_out(shown["abutting"], gap=0)))
        first, *rest = map(_scanned, _laid_out(shown["scanned"], gap=28))
        first.save(files["scanned"], save_all=True, append_images=rest, resolution=72 * _SCAN_SCALE)
        server.upload([*files.values(), *paths[len(_KINDS) * _A_FILE : PHOTOS_NEEDED]])
        server.call("PUT", "/originals", json={"enabled": True})
        while (
            server.call("GET", "/library")["tasks"] or server.call("GET", "/originals")["status"] != "ready"
        ):
            time.sleep(0.5)
        for kind, own in shown.items():
            original, similar = (_share(server, route, kind, own) for route in ("original", "upload"))
            print(f"{kind}: the first hit is the page for {original:.2f} by original, {similar:.2f} by lens")


def _share(server: Server, route: str, kind: str, photos: Sequence[Image.Image]) -> float:
    def leads_there(number: int) -> bool:
        hits = server.call("POST", f"/search/{route}", files={"file": as_jpeg(photos[number])})["items"]
        source = (hits[0]["source"] if hits else None) or {}
        return (source.get("name"), source.get("page")) == (f"{kind}.pdf", number // (_COLUMNS * _ROWS) + 1)

    return fmean(map(leads_there, range(len(photos))))


def _laid_out(photos: Sequence[Image.Image], gap: int) -> list[list[Placed]]:
    cell = (PAGE[0] - 60) // _COLUMNS, (PAGE[1] - 120) // _ROWS
    pages: list[list[Placed]] = [[] for _ in range(_PAGES)]
    for number, photo in enumerate(photos):
        page, place = divmod(number, _COLUMNS * _ROWS)
        row, column = divmod(place, _COLUMNS)
        fitted = (ImageOps.contain if gap else ImageOps.fit)(
            photo, (3 * (cell[0] - gap), 3 * (cell[1] - gap))
        )
        corner = 30 + column * cell[0], 80 + row * cell[1]
        pages[page].append((fitted, (*corner, fitted.width / 3, fitted.height / 3)))
    return pages


def _scanned(placed: Sequence[Placed]) -> Image.Image:
    paper = 246, 243, 235
    page = Image.new("RGB", (round(_SCAN_SCALE * PAGE[0]), round(_SCAN_SCALE * PAGE[1])), paper)
    draw = ImageDraw.Draw(page)
    draw.text((60, 50), "Our autumn range", "black", font_size=64)
    for picture, place in placed:
        left, top, width, height = (round(_SCAN_SCALE * length) for length in place)
        page.paste(picture.resize((width, height)), (left, top))
        draw.text((left, top + height + 8), f"Article {left + top}, in stock, 19.90", "black", font_size=20)
    askew = page.rotate(0.7, Image.Resampling.BILINEAR, fillcolor=paper).filter(ImageFilter.GaussianBlur(0.6))
    noise = np.random.default_rng(0).normal(0, 4, (page.height, page.width, 1))
    return Image.fromarray((np.asarray(askew) + noise).clip(0, 255).astype(np.uint8))
