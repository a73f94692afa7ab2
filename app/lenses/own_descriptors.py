"""Defines the user's own descriptors, and stores the vectors that they supply."""

import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import sqlalchemy as sa

from likewise.app.common import limits
from likewise.app.common.errors import Conflict, InvalidRequest, NotFound, TooLarge
from likewise.app.common.lookups import ids_by_own_id
from likewise.app.common.schemas import Items
from likewise.app.common.text import clean, counted, listed
from likewise.app.common.vector_files import Matrix, table_of_rows
from likewise.app.lenses.scheduling import retry_build, schedule_builds
from likewise.app.lenses.schemas import DESCRIPTOR_NAME, Descriptor, VectorsAnswer, VectorsBody
from likewise.app.lenses.trigger import images_changed, schedule_adaptation
from likewise.features.descriptors.neural.checkpoints import require_extra
from likewise.features.descriptors.own import Preprocessing, model_fingerprint, network_of
from likewise.features.descriptors.registry import DESCRIPTORS
from likewise.learning.learners.base import Progress
from likewise.storage.arrays import Ids
from likewise.storage.db.base import Database, chunks
from likewise.storage.records import descriptors, images, lenses, revisions, versions
from likewise.storage.records.descriptors import Definition
from likewise.storage.records.vectors import IMAGE_VECTORS

_MOST_FAULTS = 10
_LOOKED_UP_AT_ONCE = 10_000


@dataclass(frozen=True)
class OwnDescriptors:
    database: Database
    after_write: Callable[[], None]

    def every(self) -> Items[Descriptor]:
        """Lists the built-in descriptors, and then the user's."""
        built_in = [
            Descriptor(name=name, kind="built-in", size=one.size, fingerprint=one.fingerprint)
            for name, one in DESCRIPTORS.items()
        ]
        with self.database.reading() as tx:
            own = [_presented(tx, one) for one in descriptors.every(tx).values()]
        return Items[Descriptor](items=built_in + own)

    def get(self, name: str) -> Descriptor:
        with self.database.reading() as tx:
            return _presented(tx, _own(tx, name))

    def put_supplied(self, name: str, size: int) -> Descriptor:
        """Registers a descriptor whose vectors the user supplies. Doing so again changes nothing."""
        with self.database.writing() as tx:
            present = descriptors.every(tx).get(name)
            if present is None or present.preprocessing or present.size != size:
                _create(tx, Definition(name, size, f"{name}-{secrets.token_hex(4)}"))
        return self.get(name)

    def put_model(self, name: str, file: BinaryIO, preprocessing: Preprocessing) -> Descriptor:
        """Tries an ONNX model on a picture, and keeps it in the library. Doing so again changes nothing.

        Weights in other files are looked for beside `file`, and become part of the copy. No route may call
        this: the library runs what it is given.
        """
        from likewise.features.descriptors.weights import with_weights_inside  # slow to import

        require_extra(name)
        if file.seek(0, 2) > limits.MODEL_BYTES:
            raise TooLarge(f"The model is larger than {limits.MODEL_BYTES // 10**6} MB.")
        file.seek(0)
        graph, noise = file.read(), np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
        model = with_weights_inside(graph, Path(str(getattr(file, "name", ""))), limits.MODEL_BYTES)
        size = len(network_of(model, preprocessing)(noise))
        wanted = Definition(name, size, model_fingerprint(name, model, preprocessing), asdict(preprocessing))
        # Format 2 knew a model by its first file, and kept only that.
        bare = model_fingerprint(name, graph, preprocessing)
        with self.database.writing() as tx:
            if model is not graph and descriptors.model(tx, bare) in (graph, model):
                descriptors.replace_model(tx, bare, model)
            elif wanted.fingerprint not in (own.fingerprint for own in descriptors.every(tx).values()):
                _create(tx, wanted, model)
            retry_build(tx, *(lens for lens in lenses.every(tx) if name in lens.descriptors))
        return self.get(name)

    def delete(self, name: str) -> None:
        """Deletes a descriptor that no lens has, with its vectors and the earlier versions that used it."""
        with self.database.writing() as tx:
            fingerprint, in_use = _own(tx, name).fingerprint, versions.model_ids_in_use(tx)
            for lens in lenses.every(tx):
                used = (v.fingerprints for v in versions.of_lens(tx, lens.id) if v.model_id in in_use)
                if name in chain(lens.descriptors, *used):
                    raise Conflict(
                        f"The lens {lens.name!r} uses {name}. Delete the lens, or give it other descriptors, "
                        "release any pin, and let it be built."
                    )
            versions.prune_with(tx, fingerprint)
            descriptors.delete(tx, fingerprint)

    def put_vectors(self, name: str, body: VectorsBody) -> VectorsAnswer:
        """Does as `put_matrix` for rows that may differ in length."""
        with self.database.reading() as tx:
            size = _supplied(tx, name).size
        sizes = enumerate(map(len, body.vectors))
        _refuse(body.ids, ((row, _wrong_size(found, name, size)) for row, found in sizes if found != size))
        return self.put_matrix(name, body.ids, Matrix.of_array(np.array(body.vectors, np.float64)))

    def put_matrix(
        self, name: str, named: Sequence[int | str], matrix: Matrix, progress: Progress = lambda _: None
    ) -> VectorsAnswer:
        """Stores a row for each image, in place of any that it had, or none if one is refused.

        It commits piece by piece, so that other writers get their turn. An interrupted run can be repeated.
        """
        with self.database.reading() as tx:
            own = _supplied(tx, name)
            if len(named) != matrix.count:
                raise InvalidRequest(
                    f"There are {counted(len(named), 'id')} for {counted(matrix.count, 'vector')}."
                )
            if matrix.size != own.size:
                raise InvalidRequest(f"Every row {_wrong_size(matrix.size, name, own.size)}.")
            ids = _looked_up(tx, named)
        _refuse(named, chain(_faults_of(ids), matrix.faults()))
        for rows, piece in matrix.pieces():
            progress(rows.start / matrix.count)
            with self.database.writing() as tx:
                if _supplied(tx, name) != own:
                    raise Conflict(f"The descriptor {name} was defined anew meanwhile.")
                is_there = ~np.isin(ids[rows], images.unknown(tx, ids[rows].tolist()))
                owners = ids[rows][is_there].tolist()
                IMAGE_VECTORS.replace(tx, own.fingerprint, owners, piece[is_there].astype(np.float32))
                _note_change(tx, own.fingerprint, owners)
        self.after_write()
        return VectorsAnswer(stored=matrix.count)


def ids_in_table(file: BinaryIO, encoding: str | None = None) -> list[int | str]:
    """Reads the images that a CSV names, row by row: by `id`, or else by `external_id`."""
    named: list[int | str] = []
    for row in table_of_rows(file, ["id", "external_id"], encoding).rows:
        ours, theirs = row.text("id"), row.text("external_id")
        if not (re.fullmatch("[0-9]{1,18}", ours) if ours else theirs):
            raise InvalidRequest(
                f"Line {row.line} needs a whole number as `id`, or your own as `external_id`."
            )
        named.append(int(ours) if ours else theirs)
    return named


def _own(tx: sa.Connection, name: str) -> Definition:
    if own := descriptors.every(tx).get(name):
        return own
    if name in DESCRIPTORS:
        raise Conflict(f"The descriptor {name} is built in. Choose another name for your own.")
    raise NotFound(f"There is no descriptor of your own named {name!r}.")


def _supplied(tx: sa.Connection, name: str) -> Definition:
    if (own := _own(tx, name)).preprocessing:
        raise Conflict(f"The vectors of {name} come from its model, and cannot be supplied.")
    return own


def _presented(tx: sa.Connection, own: Definition) -> Descriptor:
    count = len(IMAGE_VECTORS.having(tx, [own.fingerprint]))
    return Descriptor(**own._asdict(), kind="model" if own.preprocessing else "supplied", images=count)


def _create(tx: sa.Connection, wanted: Definition, model: bytes | None = None) -> None:
    name, present = wanted.name, descriptors.every(tx)
    if not re.fullmatch(DESCRIPTOR_NAME, name):
        raise InvalidRequest(
            "A descriptor's name has 1 to 64 ASCII letters, digits, dots, hyphens or underscores, "
            "and begins with a letter or a digit."
        )
    if name in DESCRIPTORS or name in present:
        other = _own(tx, name)
        what = (
            "another model or preprocessing" if other.preprocessing else f"vectors of {other.size:,} numbers"
        )
        raise Conflict(f"The descriptor {name} has {what}. Choose another name, or delete it first.")
    if len(present) >= limits.DESCRIPTORS:
        raise InvalidRequest(f"A library has at most {limits.DESCRIPTORS} descriptors of its own.")
    descriptors.create(tx, wanted, model)


def _looked_up(tx: sa.Connection, named: Sequence[int | str]) -> Ids:
    """Gives our id for each, or 0 where there is no such image."""
    ids = list[int]()
    for some in chunks(named, _LOOKED_UP_AT_ONCE):
        by_own = ids_by_own_id(tx, {clean(one) for one in some if isinstance(one, str)})
        found = [by_own.get(clean(one), 0) if isinstance(one, str) else one for one in some]
        unknown = set(images.unknown(tx, (one for one in found if 0 < one < 2**63)))
        ids += [one if 0 < one < 2**63 and one not in unknown else 0 for one in found]
    return np.array(ids, np.int64)


def _faults_of(ids: Ids) -> Iterator[tuple[int, str]]:
    is_first = np.zeros(len(ids), bool)
    is_first[np.unique(ids, return_index=True)[1]] = True
    for row in np.flatnonzero((ids == 0) | ~is_first):
        yield int(row), "names the same image as an earlier row" if ids[row] else "names no image"


def _wrong_size(found: int, name: str, size: int) -> str:
    return f"has {counted(found, 'number')}, and {name} has {size:,}"


def _refuse(named: Sequence[int | str], faults: Iterable[tuple[int, str]]) -> None:
    if first := sorted(islice(faults, _MOST_FAULTS + 1)):
        rows = (f"row {n} ({listed(repr(one)[:100] for one in named[n : n + 1])}) {why}" for n, why in first)
        more = "; and more" if len(first) > _MOST_FAULTS else ""
        raise InvalidRequest(
            f"Nothing was stored. Counted from 0, {'; '.join(islice(rows, _MOST_FAULTS))}{more}."
        )


def _note_change(tx: sa.Connection, fingerprint: str, ids: Sequence[int]) -> None:
    revisions.relabel(tx)
    # A first version that is being fitted right now has no row yet, and must catch up too.
    for some in chunks(ids):
        images.touch(tx, some)
    descriptors.count_arrivals(tx, fingerprint, len(ids))
    if fingerprint in versions.fingerprints_in_use(tx):
        images_changed(tx, ids)
        schedule_builds(tx)
        for lens in lenses.every(tx):
            schedule_adaptation(tx, lens)
