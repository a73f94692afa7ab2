"""The time, recall, memory and disk of searches inside pictures in a large library, beside plain searches."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import sqlalchemy as sa

from benchmarks.descriptions import cache_directory
from benchmarks.scale.client import Body, search, timed
from benchmarks.scale.library import fill
from benchmarks.scale.stock import stock_of
from benchmarks.server import Server, resident_megabytes, running_server
from benchmarks.tables import print_header, print_row
from likewise.app.common.schemas import Box
from likewise.app.common.settings import Settings, usable_cores
from likewise.app.library import open_library
from likewise.features.decoding.decode import decode
from likewise.features.regions.codes import COUNT, FINGERPRINT, Regions, colours_in, encoded, seen_in, unit
from likewise.features.regions.query import thing_among
from likewise.features.regions.segmentation import regions_of
from likewise.storage.db.base import chunks
from likewise.storage.records import images, regions

QUERIES, TURN, K = 400, 20, 20
_NEIGHBOURS, _NOISE = 50, 0.3


def measure(pictures: Sequence[Path], classes: Sequence[Path], size: int) -> None:
    stock = stock_of(classes)
    settings = Settings(cache_directory() / f"{stock.library(size).name}-regions")
    fill(settings, stock, size, keep_lens=True)
    rng = np.random.default_rng(0)
    plain: list[Body] = [{"image_id": i} for i in rng.integers(1, size, QUERIES).tolist()]
    with open_library(settings) as library:
        library.regions.set_enabled(False)
    with running_server("--data", str(settings.data_dir)) as server:
        timed(partial(search, server), plain)
        without = resident_megabytes(server.process)
    bytes_each = _index(settings, _real_regions(pictures)) / size

    with running_server("--data", str(settings.data_dir)) as server:
        inside = [body | {"inside": True, "crop": _a_thing(server, body["image_id"], rng)} for body in plain]
        inside = [body for body in inside if body["crop"]]
        [first] = timed(partial(search, server), inside[:1])
        timed(partial(search, server), plain)
        # They take turns, so that both meet the same disturbances.
        turns = [
            [
                timed(partial(search, server), bodies[start : start + TURN]).mean()
                for bodies in (plain, inside)
            ]
            for start in range(0, len(inside), TURN)
        ]
        grown = resident_megabytes(server.process) - without
        found = [search(server, body) for body in inside]
        sent = [{"file": path.read_bytes()} for path in pictures[:TURN]]
        form = {"inside": True, "crop": "0.3,0.3,0.7,0.7"}
        drawn = timed(lambda files: server.call("POST", "/search/upload", files=files, data=form), sent)
        with_network = resident_megabytes(server.process) - without
    recall = fmean(
        len(truth & set(ids)) / K for truth, ids in zip(_nearest(settings, inside), found, strict=True)
    )
    by_lens, by_region = np.mean(turns, axis=0)
    print_header(f"{size:,} images", "")
    print_row("plain search", f"{by_lens:.1f} ms")
    print_row(
        "search by a region", f"{by_region:.1f} ms, {by_region / by_lens:.1f}× that; recall {recall:.3f}"
    )
    print_row("first search after a start", f"{first / 1000:.1f} s")
    print_row("search by a box on an upload", f"{np.median(drawn):.0f} ms")
    print_row("growth of the server", f"{grown:.0f} MB; {with_network:.0f} MB with the network and a decoder")
    print_row("database, for each image", f"{bytes_each / 1000:.2f} kB")


def _a_thing(server: Server, image_id: int, rng: np.random.Generator) -> object:
    things = server.call("GET", f"/images/{image_id}/regions")["items"]
    return things[rng.integers(len(things))]["box"] if things else None


def _nearest(settings: Settings, bodies: Sequence[Body]) -> list[set[int]]:
    """Finds what `exact` would, for all searches in one pass over the library."""
    with open_library(settings) as library:
        held, asked = library.regions.current(), np.array([body["image_id"] for body in bodies])
        things = [
            thing_among(own, Box(**one["crop"]).edges)
            for own, one in zip(held.read(asked)[1], bodies, strict=True)
        ]
        directions, ids = held.space.of_things(np.array(things)[:, 0]).T, held.table.alive_ids
        parts = np.array_split(ids, len(ids) // 500 + 1)
        scores = np.concatenate(
            [(held.space.of_regions(held.read(part)[1]) @ directions).max(axis=1) for part in parts]
        )
    scores[ids[:, None] == asked] = -np.inf
    return [set(best) for best in ids[np.argpartition(-scores, K, axis=0)[:K].T].tolist()]


def _real_regions(pictures: Sequence[Path]) -> Regions:
    name = hashlib.sha256(repr((FINGERPRINT, pictures)).encode()).hexdigest()[:16]
    if not (cached := cache_directory() / f"regions-{name}.npy").exists():
        with ThreadPoolExecutor(usable_cores()) as pool:
            np.save(
                cached, list(pool.map(lambda path: regions_of(decode(path.read_bytes()).pixels), pictures))
            )
    real: Regions = np.load(cached)
    return real


def _index(settings: Settings, real: Regions) -> int:
    """Gives each image the regions of a real picture, each mixed with two like it. Returns their bytes.

    The difference of two unrelated regions is added, so that no two images are near copies.
    """
    rng, seen, colours = np.random.default_rng(0), seen_in(real.ravel()), colours_in(real.ravel())
    nearest = np.concatenate(
        [
            np.argpartition(-part @ seen.T, _NEIGHBOURS)[:, :_NEIGHBOURS].copy()
            for part in np.array_split(seen, 50)
        ]
    )
    with open_library(settings) as library:
        library.regions.set_enabled(True)
        with library.stores.database.writing() as tx:
            for ids in chunks(images.all_ids(tx), 1_000):
                own = (rng.integers(len(real), size=(len(ids), 1)) * COUNT + np.arange(COUNT)).ravel()
                mixed = np.column_stack(
                    [own, nearest[own[:, None], rng.integers(_NEIGHBOURS, size=(len(own), 2))]]
                )
                weights = rng.dirichlet(np.ones(3), len(own)).astype(np.float32)
                vectors, shades = (
                    unit(np.einsum("ij,ijk->ik", weights, rows[mixed])) for rows in (seen, colours)
                )
                one, other = seen[rng.integers(len(seen), size=(2, len(own)))]
                made = encoded(unit(vectors + _NOISE * (one - other)), shades, real.ravel()["box"][own])
                regions.put(tx, dict(zip(ids, map(np.ndarray.tobytes, made.reshape(-1, COUNT)), strict=True)))
            pages = "SELECT SUM(pgsize) FROM dbstat WHERE name LIKE '%regions%'"
            return int(tx.execute(sa.text(pages)).scalar_one())
