"""The methods that `Library` and `Client` share, over the few requests that each makes in its own way."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likewise.app.common import limits
from likewise.app.common.text import counted, sentence
from likewise.app.sdk import arguments
from likewise.app.sdk.arguments import (
    File,
    Named,
    Picture,
    Vectors,
    Where,
    ids_of,
    lists_of,
    name_of,
    number_of,
)
from likewise.app.sdk.errors import Conflict, InvalidRequest, NotFound
from likewise.app.sdk.results import Added, Collection, Hit, Hits, Image, Imported, Lens, Match

Json = dict[str, Any]

_FILES_AT_ONCE = 64
_POLL_SECONDS = 0.05


class Sent(NamedTuple):
    filename: str
    file: BinaryIO
    fields: Json


class Methods(ABC):
    """An operation bears the name of the facade's method, and of its route."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Releases all that it holds. Unfinished work stays queued in the library."""

    # Images

    def add(
        self,
        pictures: Picture | Iterable[Picture],
        *,
        external_ids: Iterable[str | None] | None = None,
        groups: Iterable[str | None] | None = None,
        metadata: Iterable[Mapping[str, Any] | None] | None = None,
    ) -> list[Added]:
        """Copies pictures into the library, with one result for each. A bad one does not stop the others."""
        listed = [pictures] if isinstance(pictures, arguments.PICTURE_TYPES) else list(pictures)
        fields: list[Json] = [{} for _ in listed]
        for name, given in (("external_id", external_ids), ("group", groups), ("metadata", metadata)):
            if given is None:
                continue
            if len(values := [given] if isinstance(given, str | Mapping) else list(given)) != len(listed):
                raise InvalidRequest(
                    f"Give one `{name}` for each of {counted(len(listed), 'picture')}, not {len(values)}."
                )
            for own, value in zip(fields, values, strict=True):
                if not isinstance(value, (Mapping if name == "metadata" else str) | None):
                    raise InvalidRequest(
                        f"`{name}` must be {'a dict' if name == 'metadata' else 'text'}, not {value!r:.100}."
                    )
                own |= {name: str(value) if isinstance(value, str) else dict(value)} if value else {}
        return self._add(zip(map(arguments.filename_of, listed), listed, fields, strict=True))

    @abstractmethod
    def import_folder(self, folder: File) -> Imported:
        """Adds a folder's pictures. `Library` indexes them where they lie, and `Client` uploads them."""

    def deleted_files(self) -> Iterator[str]:
        """Yields the paths that imports pass over, because their images were deleted or replaced."""
        listing: Json = {"limit": 1000}
        while True:
            page = self._call("list_deleted_files", body=listing)
            yield from (file["path"] for file in page["items"])
            if not page["next_cursor"]:
                return
            listing["cursor"] = page["next_cursor"]

    def admit(self, paths: str | Iterable[str] | None = None) -> Imported:
        """Imports some of `deleted_files` again, or all. Images in the trash keep their ids and tags."""
        listed = None if paths is None else [paths] if isinstance(paths, str) else list(paths)
        answer = self._call("admit_deleted_files", body={"paths": listed})
        return Imported(added=answer["added"], refused=dict.fromkeys(answer["failed"], "Gone or unreadable."))

    def image(self, image: Named) -> Image:
        if not isinstance(image, str):
            return Image._of(self._call("read_image", number_of(image)))
        for found in self.images(where={"external_id": image}):
            return found
        raise NotFound(f"There is no image with the external id {image!r}.")

    def images(self, *, where: Where | None = None) -> Iterator[Image]:
        """Yields the images that pass a filter, oldest first."""
        listing: Json = {"where": where and dict(where), "order": "asc", "limit": 1000}
        while True:
            page = self._call("list_images", body=listing)
            yield from map(Image._of, page["items"])
            if not page["next_cursor"]:
                return
            listing["cursor"] = page["next_cursor"]

    def tag(self, images: Iterable[Named], *, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        tags = {
            name: [it] if isinstance(it, str) else list(it) for name, it in (("add", add), ("remove", remove))
        }
        if ids := ids_of(images):
            self._call("tag_images", body={"ids": ids, **tags})

    def delete(self, images: Iterable[Named]) -> None:
        """Moves images to the trash. A file in an imported folder stays on disk."""
        if ids := ids_of(images):
            self._call("trash_images", body={"ids": ids})

    def restore(self, images: Iterable[Named]) -> None:
        """Takes images out of the trash, by id. `Conflict` names any that stay, once the rest are back."""
        if ids := ids_of(images):
            self._call("restore_images", body={"ids": ids})

    def restore_all(self) -> int:
        """Restores all that is in the trash, as `restore` does, and returns how many images."""
        return int(self._call("restore_all_images")["restored"])

    # Searching and teaching

    def search(
        self,
        query: Named | Picture | None = None,
        k: int = 20,
        *,
        external_id: str | None = None,
        text: str | None = None,
        vectors: Vectors | None = None,
        but: str | None = None,
        without: str | None = None,
        lens: str = "default",
        where: Where | None = None,
        exclude: Iterable[Named] = (),
        one_per_group: bool = False,
        metric_version: int | None = None,
    ) -> Hits:
        """Finds the images nearest to a query: an id, a path, bytes or a PIL image, or else a keyword."""
        asked: Json = {
            "external_id": external_id,
            "text": text,
            "vectors": lists_of(vectors),
            "but": but,
            "without": without,
        }
        options: Json = {
            "lens": lens,
            "k": k,
            "one_per_group": one_per_group,
            "metric_version": metric_version,
        }
        if where:
            options["filter"] = {"where": dict(where)}
        excluded = ids_of(exclude)
        if not isinstance(query, arguments.PICTURE_TYPES):
            asked["image_id"] = None if query is None else number_of(query)
            return self._search(_given(asked), options | {"exclude": excluded})
        if external_id is not None or text is not None:
            raise InvalidRequest("Give one query. Words beside a picture go in `but`.")
        with arguments.file_of(query) as file:
            hits = self._hits(self._send("search_by_upload", file, _given(asked | options)), {}, options)
        return self._search(hits._query, options | {"exclude": excluded}) if excluded else hits

    def refine(self, hits: Hits, *, relevant: Iterable[Named] = (), irrelevant: Iterable[Named] = ()) -> Hits:
        """Searches again with these marks, and those that `hits` was refined by. It teaches nothing."""
        return self._search(hits._query, hits._options | self._marks(hits, relevant, irrelevant))

    def feedback(
        self,
        hits: Hits,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        clicked: Iterable[Named] | None = None,
        chosen: Iterable[Named] = (),
    ) -> int:
        """Teaches the lens clicks, or marks with those that `hits` was refined by. Returns an id for that."""
        said = self._marks(hits, relevant, irrelevant) | {"shown": ids_of(hits), "chosen": ids_of(chosen)}
        said |= {} if clicked is None else {"clicked": ids_of(clicked)}
        return int(self._call("give_feedback", body=hits._query | said | {"lens": hits.lens})["id"])

    def withdraw_feedback(self, feedback_id: int) -> None:
        self._call("withdraw_feedback", number_of(feedback_id))

    def index_originals(self, enabled: bool = True) -> None:
        """Turns the index of originals on, and waits until it holds every image, or deletes it."""
        self._call("put_originals", body={"enabled": enabled})
        self._wait(lambda: self._call("read_originals"), ("ready", "off"))

    def find_original(self, picture: Picture) -> list[Match]:
        """Finds the images that a picture is a copy of, the surest first. Often there is none."""
        with arguments.file_of(picture) as file:
            items = self._send("find_original", file, {})["items"]
        return [
            Match._of(one | {box: tuple(one[box].values()) for box in ("query_box", "image_box")})
            for one in items
        ]

    # Lenses

    def lenses(self) -> list[Lens]:
        return list(map(Lens._of, self._call("list_lenses")["items"]))

    def lens(self, name: str = "default") -> Lens:
        return Lens._of(self._call("read_lens", name_of(name)))

    def set_lens(
        self,
        name: str,
        *,
        descriptors: Sequence[str] | None = None,
        learner: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        adapt_after: int | None = None,
    ) -> Lens:
        """Creates or changes a lens, and waits for it. With `adapt_after=0` it learns only on request."""
        names = descriptors and ([descriptors] if isinstance(descriptors, str) else list(descriptors))
        body = _given(
            {"descriptors": names, "learner": learner, "parameters": parameters and dict(parameters)}
        )
        body |= {} if adapt_after is None else {"adapt_after": adapt_after or None}
        self._call("put_lens", name_of(name), body=body)
        return self._ready(name)

    def adapt(self, lens: str = "default") -> Lens:
        """Learns from the lens's feedback now, and returns when searches use the result."""
        self._call("adapt_lens", name_of(lens))
        return self._ready(lens)

    def delete_lens(self, name: str) -> None:
        """Deletes a lens with all its feedback."""
        self._call("delete_lens", name_of(name))

    # Collections

    def collections(self) -> list[Collection]:
        return [_collection(one) for one in self._call("list_collections")["items"]]

    def create_collection(
        self, name: str, *, relevant: Iterable[Named], irrelevant: Iterable[Named] = (), lens: str = "default"
    ) -> Collection:
        body = {"name": name, "lens": lens, "relevant": ids_of(relevant), "irrelevant": ids_of(irrelevant)}
        return self._sorted(self._call("create_collection", body=body)["id"])

    def questions(self, collection: Collection | int, k: int = 20) -> list[Image]:
        """Lists the images whose marks would teach a collection most."""
        asked = self._call("ask_questions", number_of(collection), body={"k": k})["items"]
        return [self.image(one["id"]) for one in asked]

    def mark(
        self,
        collection: Collection | int,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        unmarked: Iterable[Named] = (),
    ) -> Collection:
        """Adds to a collection's marks, and returns when its members follow them."""
        body = {"relevant": ids_of(relevant), "irrelevant": ids_of(irrelevant), "unmarked": ids_of(unmarked)}
        return self._sorted(self._call("mark_collection", number_of(collection), body=body)["id"])

    def delete_collection(self, collection: Collection | int) -> None:
        self._call("delete_collection", number_of(collection))

    # Vectors in, and the metric out

    def add_vectors(self, descriptor: str, images: Iterable[Named], vectors: ArrayLike) -> None:
        """Stores your own vector of each image, or none if a row is refused. The name may be new."""
        name, ids, matrix = name_of(descriptor), ids_of(images), arguments.array_of(vectors)
        if matrix.ndim != 2:
            raise InvalidRequest(
                f"Vectors are a matrix with a row for each image, not of shape {matrix.shape}."
            )
        self._call("put_descriptor", name, body={"size": matrix.shape[1]})
        self._put_matrix(name, ids, matrix)
        for lens in self.lenses():
            if name in lens.descriptors:
                self._ready(lens.name)

    @abstractmethod
    def add_model(
        self,
        descriptor: str,
        file: File,
        *,
        side: int = 224,
        resize: int | None = None,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
        output: str | None = None,
    ) -> None:
        """Makes your ONNX model a descriptor. Only `Library` may: no route takes a model."""

    def delete_descriptor(self, name: str) -> None:
        """Deletes a descriptor of your own that no lens has, with its vectors."""
        self._call("delete_descriptor", name_of(name))

    def vectors(
        self, lens: str = "default", *, width: int | None = None, metric_version: int | None = None
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Returns the images' ids, and their vectors under the lens."""
        with TemporaryFile() as file:
            self._fetch(
                file, "read_vectors", name_of(lens), body={"width": width, "metric_version": metric_version}
            )
            file.seek(0)
            records = np.load(file)
        return np.ascontiguousarray(records["id"]), np.ascontiguousarray(records["vector"])

    def embed(
        self,
        picture: Picture,
        *,
        vectors: Vectors | None = None,
        lens: str = "default",
        width: int | None = None,
        metric_version: int | None = None,
    ) -> NDArray[np.float32]:
        """Returns an outside picture's vector under the lens. `vectors` are those that you supply of it."""
        form = {"vectors": lists_of(vectors), "lens": lens, "width": width, "metric_version": metric_version}
        with arguments.file_of(picture) as file:
            return np.array(self._send("embed_picture", file, _given(form))["vector"], np.float32)

    def export_onnx(
        self,
        file: File,
        lens: str = "default",
        *,
        width: int | None = None,
        metric_version: int | None = None,
    ) -> None:
        """Writes the lens's metric as a model from raw vectors to the embedding."""
        _suffix(file, "onnx")
        self._save(
            file, "export_onnx", name_of(lens), body={"width": width, "metric_version": metric_version}
        )

    def export_feedback(self, file: File, lens: str = "default") -> None:
        """Writes the lens's feedback as .json or .csv."""
        self._save(file, "export_feedback", name_of(lens), body={"format": _suffix(file, "json", "csv")})

    def export_images(
        self, file: File, images: Iterable[Named] | None = None, *, where: Where | None = None
    ) -> None:
        """Writes some images, or all, as a .zip of the originals or a .csv that lists them."""
        body = {"ids": None if images is None else ids_of(images)}
        wanted = {"filter": {"where": where and dict(where)}} if where or images is None else {}
        self._save(file, f"download_{_suffix(file, 'zip', 'csv')}", body=_given(body) | wanted)

    # What each does in its own way

    @abstractmethod
    def _call(self, operation: str, *path: int | str, body: Json | None = None) -> Any:
        """Makes a request, and returns its answer as plain values."""

    @abstractmethod
    def _fetch(self, target: IO[bytes], operation: str, *path: int | str, body: Json | None = None) -> None:
        """Makes a request whose answer is a file."""

    @abstractmethod
    def _send(self, operation: str, picture: BinaryIO, body: Json) -> Any:
        """Makes a request about a picture from outside."""

    @abstractmethod
    def _upload(self, files: list[Sent]) -> list[Json]: ...

    @abstractmethod
    def _put_matrix(self, descriptor: str, ids: list[int | str], matrix: NDArray[Any]) -> None: ...

    @abstractmethod
    def _thumbnail(self, image_id: int) -> bytes: ...

    # Their common steps

    def _add(self, named: Iterator[tuple[str, Picture, Json]]) -> list[Added]:
        results: list[Added] = []
        while batch := list(islice(named, _FILES_AT_ONCE)):
            with ExitStack() as on_close:
                opened = [_opened(*one, on_close) for one in batch]
                answers = (
                    Added._of(item)
                    for part in _within_limit([one for one in opened if isinstance(one, Sent)])
                    for item in self._upload(part)
                )
                results += [next(answers) if isinstance(one, Sent) else one for one in opened]
        return results

    def _search(self, query: Json, options: Json) -> Hits:
        return self._hits(self._call("search", body=query | options), query, options)

    def _hits(self, answer: Json, query: Json, options: Json) -> Hits:
        if query_id := answer["query_id"]:
            query = {"query_id": query_id}
        return Hits(
            lens=answer["lens"],
            metric_version=answer["metric_version"],
            _items=list(map(Hit._of, answer["items"])),
            _query=query,
            _options=options,
            _thumbnail=self._thumbnail,
        )

    def _marks(self, hits: Hits, relevant: Iterable[Named], irrelevant: Iterable[Named]) -> Json:
        """Adds marks to those of a refined search. A later one replaces an earlier."""
        new = {
            verdict: [self.image(one).id if isinstance(one, str) else one for one in ids_of(named)]
            for verdict, named in (("relevant", relevant), ("irrelevant", irrelevant))
        }
        renewed = {*new["relevant"], *new["irrelevant"]}
        return {key: [i for i in hits._options.get(key, ()) if i not in renewed] + new[key] for key in new}

    def _save(self, file: File, operation: str, *path: int | str, body: Json) -> None:
        """Writes an answer to a file, which a refusal or a broken connection leaves as it was."""
        with arguments.written(file) as target:
            self._fetch(target, operation, *path, body=body)

    def _ready(self, lens: str) -> Lens:
        return Lens._of(self._wait(lambda: self._call("read_lens", name_of(lens))))

    def _sorted(self, collection_id: int) -> Collection:
        return _collection(self._wait(lambda: self._call("read_collection", collection_id)))

    def _wait(self, read: Callable[[], Json], done: Sequence[str] = ("ready",)) -> Json:
        pause = _POLL_SECONDS
        while (state := read())["status"] not in done:
            if state["error"] and "job_id" not in state:  # A lens's error is of an earlier job.
                break
            if state["status"] == "waiting" or "job_id" in state:
                self._require_progress(state.get("lens") or state["name"])
            time.sleep(pause := min(1.2 * pause, 1))
        if state["error"]:
            raise Conflict(state["error"])
        return state

    def _require_progress(self, lens: str) -> None:
        if self._call("read_lens", lens)["summary"].startswith("Paused"):
            raise Conflict("The lens waits for networks that are paused. Run `likewise objects resume`.")


def _given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _suffix(file: File, *allowed: Literal["onnx", "json", "csv", "zip"]) -> str:
    if (suffix := Path(file).suffix[1:].lower()) not in allowed:
        raise InvalidRequest(f"Name a file that ends in .{' or .'.join(allowed)}.")
    return suffix


def _collection(answer: Json) -> Collection:
    return Collection._of(answer | answer["estimate"])


def _opened(filename: str, picture: Picture, fields: Json, on_close: ExitStack) -> Sent | Added:
    try:
        if (file := on_close.enter_context(arguments.file_of(picture))).seek(
            0, os.SEEK_END
        ) > limits.FILE_BYTES:
            raise InvalidRequest(sentence(limits.FILE_TOO_LARGE))
    except InvalidRequest as error:
        return Added(filename=filename, status="rejected", id=None, error=str(error))
    return Sent(filename, file, fields)


def _within_limit(files: list[Sent]) -> Iterator[list[Sent]]:
    is_large = sum(sent.file.seek(0, os.SEEK_END) for sent in files) > limits.UPLOAD_BYTES // 2
    yield from ([sent] for sent in files) if is_large else filter(None, [files])
