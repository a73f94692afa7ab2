"""The methods of `Library` and `Client`. A test compares them with the routes that they call."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likewise.app.collections.schemas import Boxed, MarksAnswer, Question
from likewise.app.common import limits
from likewise.app.common.schemas import Items, Page
from likewise.app.common.text import sentence
from likewise.app.copies.schemas import CopiesList, Edit, IdenticalFiles
from likewise.app.feedback.schemas import Feedback, ImportAnswer, LabelAnswer, QueryMarks, Source, StoredPair
from likewise.app.images.schemas import Kind, Label, Restored, Tagged, TrashedImage
from likewise.app.ingest.schemas import Admitted, DeletedFile, FileGroups, RefusedFile
from likewise.app.jobs.schemas import IndexState, Job
from likewise.app.lenses.schemas import Descriptor, Lens, Version
from likewise.app.regions.schemas import Region
from likewise.app.sdk import arguments
from likewise.app.sdk.arguments import (
    Aspects,
    Edges,
    File,
    Named,
    Numbered,
    Picture,
    Vectors,
    Where,
    box_of,
    file_of,
    ids_of,
    lists_of,
    number_of,
    opened,
    part,
    suffix_of,
    texts,
    weights_of,
)
from likewise.app.sdk.connection import Connection, Json, as_json, given
from likewise.app.sdk.errors import Conflict, Forbidden, InvalidRequest, NotFound
from likewise.app.sdk.results import (
    Added,
    Collection,
    Copies,
    Gallery,
    Hit,
    Hits,
    Image,
    Imported,
    Match,
    Results,
)
from likewise.app.search.schemas import Embedded, Map, QueryParts, Suggestion
from likewise.app.shop.schemas import TableAnswer, Traffic
from likewise.app.status.schemas import LibraryFacts

_FILES_AT_ONCE = 64
_FORM_BYTES = 100_000  # of a request, beside its file
_POLL_SECONDS = 0.02
_EXPORTS = ("zip", "csv", "html")

Located = TypeVar("Located", Hit, Image)
State = TypeVar("State", Lens, Collection, IndexState)
IdsAndVectors = tuple[NDArray[np.int64], NDArray[np.float32]]


class _Upload(NamedTuple):
    filename: str
    file: BinaryIO
    fields: Json
    is_source: bool


class Methods(ABC):
    """A method that starts work in the background returns when that is done.

    An image is named by its id, by a result that has one, or by your own id as text. As a query, though,
    text is a path. A picture is a path, bytes, an open file or a PIL image.
    """

    _api: Connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Releases all that it holds. Unfinished work stays queued in the library."""
        self._api.http.close()

    def status(self) -> LibraryFacts:
        """Tells the library's size, and how far its background work is."""
        return self._api.call("GET", "library", LibraryFacts)

    # Adding images

    def add(
        self,
        pictures: Picture | Iterable[Picture],
        *,
        external_ids: Iterable[str | None] | None = None,
        groups: Iterable[str | None] | None = None,
        metadata: Iterable[Mapping[str, Any] | None] | None = None,
    ) -> list[Added]:
        """Copies pictures into the library, with one result for each. A bad one does not stop the others.

        Paths of sidecars may be among them, and are used for the pictures beside them. A video or a document
        may be too, and its result has the id of its first image.
        """
        listed: list[Any] = [pictures] if isinstance(pictures, arguments.PICTURE_TYPES) else list(pictures)
        fields = arguments.fields_of(len(listed), external_id=external_ids, group=groups, metadata=metadata)
        return self._add(zip(map(arguments.filename_of, listed), listed, fields, strict=True))

    def upsert(
        self, picture: Picture, external_id: str, *, group: str | None = None, metadata: Where | None = None
    ) -> Image:
        """Adds a picture under your own id, or makes it the picture of the image that has that id."""
        form = {"external_id": external_id, "group": group, "metadata": metadata and dict(metadata)}
        return self._put_file("images", picture, form)

    def replace(self, image: Named, picture: Picture) -> Image:
        """Gives an image another picture. It keeps its id, name, tags, fields and marks."""
        return self._put_file(f"images/{self._id(image)}/file", picture, {})

    @abstractmethod
    def import_folder(self, folder: File) -> Imported:
        """Adds a folder's pictures. `Library` indexes them where they lie, and `Client` uploads them."""

    def import_catalogue(
        self,
        file: File,
        *,
        columns: Mapping[str, str] | None = None,
        decimal: Literal[".", ","] | None = None,
        encoding: str | None = None,
    ) -> TableAnswer:
        """Gives images their external ids, groups and metadata from a table. `columns` names headings."""
        named = [f"{name}={heading}" for name, heading in (columns or {}).items()]
        form = {"column": named, "decimal": decimal, "encoding": encoding}
        return self._api.send("POST", "catalogue", TableAnswer, opened(file), **form)

    def refused_files(self) -> dict[str, str]:
        """Gives the reason for each file of an imported folder that could not be read."""
        return {file.path: file.error for file in self._api.pages("library/refused", Page[RefusedFile])}

    def deleted_files(self) -> Iterator[str]:
        """Yields the paths that imports pass over, because their images were deleted or replaced."""
        return (file.path for file in self._api.pages("library/deleted", Page[DeletedFile]))

    def admit(self, paths: str | Iterable[str] | None = None) -> Imported:
        """Imports some of `deleted_files` again, or all. Images in the trash keep their ids and tags."""
        body = {"paths": None if paths is None else texts(paths)}
        answer = self._api.call("POST", "library/deleted/admit", Admitted, body=body)
        return Imported(added=answer.added, refused=dict.fromkeys(answer.failed, "Gone or unreadable."))

    # Images

    def image(self, image: Named) -> Image:
        """Reads one image."""
        if not isinstance(image, str):
            return self._image("GET", f"images/{number_of(image)}")
        for found in self.images(where={"external_id": image}):
            return found
        raise NotFound(f"There is no image with the external id {image!r}.")

    def images(
        self,
        *,
        where: Where | None = None,
        kind: Kind | Iterable[Kind] = (),
        source: Numbered | None = None,
        fold_sources: bool = False,
        sort: Literal["added", "date", "name", "source"] = "added",
        order: Literal["asc", "desc"] = "asc",
    ) -> Iterator[Image]:
        """Yields the images that pass a filter.

        `source` is an image's `source` or its id, and `sort="source"` gives the order within that file.
        `fold_sources` yields only one image of each video or document.
        """
        wanted = arguments.filter_of(where, kind, source) | {"fold_sources": fold_sources}
        found = self._api.pages("images", Page[Image], **wanted, sort=sort, order=order)
        while some := list(islice(found, 1000)):
            yield from self._located(some)

    def picture(self, image: Named, size: Literal["thumbnail", "preview", "file"] = "file") -> bytes:
        """Reads an image's original file, or a JPEG of 256 or of 1,600 pixels.

        The file of a shot or a page is the whole video or document. `export_images` streams it to disk.
        """
        return self._api.content(f"images/{self._id(image)}/{part(size)}")

    def describe(self, image: Named, *, metadata_changes: Where | None = None, **fields: Any) -> Image:
        """Sets an image's `external_id`, `group` or `metadata`, or only some keys of that."""
        body = fields | given(metadata_changes=metadata_changes and dict(metadata_changes))
        return self._image("PATCH", f"images/{self._id(image)}", body=body)

    def tag(
        self,
        images: Iterable[Named],
        *,
        add: Sequence[str] = (),
        remove: Sequence[str] = (),
        with_partners: bool = False,
        with_sources: bool = False,
    ) -> Tagged:
        """Adds tags to images, and removes others whatever their case. Tells how many images `changed`."""
        if not (ids := ids_of(images)):
            return Tagged(images=0, changed=0, not_found=texts(remove))
        body = {"ids": ids, "add": texts(add), "remove": texts(remove)}
        body |= given(with_partners=with_partners, with_sources=with_sources)
        return self._api.call("POST", "images/tag", Tagged, body=body)

    def tags(self, *, where: Where | None = None) -> dict[str, int]:
        """Counts the images of each tag: all, or those that pass a filter."""
        return self._counts("tags", where=where and dict(where))

    def folders(self) -> dict[str, int]:
        """Counts the images in each folder and below it."""
        return self._counts("folders")

    def hierarchies(self) -> dict[str, int]:
        """Counts the photos under each path of keywords, such as `Animals|Birds`. Each filters as a tag."""
        return self._counts("hierarchies")

    def cameras(self) -> dict[str, int]:
        """Counts the photos of each camera."""
        return self._counts("cameras")

    def export_images(
        self,
        file: File,
        images: Iterable[Named] | None = None,
        *,
        where: Where | None = None,
        kind: Literal["zip", "csv", "html"] | None = None,
        title: str | None = None,
        keep_folders: bool = False,
        with_partners: bool = False,
        with_sources: bool = False,
    ) -> Path:
        """Writes some images, or all, as a .zip, a .csv that lists them or an .html contact sheet.

        A search's hits bring rank, closeness and box, and `where={"collection": ID}` each member's chance.
        If `file` is a folder, give the `kind`: the file is named after the set. Returns its path.
        """
        listed = None if images is None else arguments.list_of(images)
        wanted = {"where": where and dict(where)} if where or images is None else None
        body: Json = given(keep_folders=keep_folders, with_partners=with_partners, with_sources=with_sources)
        if listed and len(hits := [one for one in listed if isinstance(one, Hit)]) == len(listed):
            if any(hit.date for hit in hits):  # A rank goes by closeness.
                hits.sort(key=lambda hit: (hit.distance, hit.id))
            listed, body["closeness"] = [*hits], [hit.closeness for hit in hits]
            body["boxes"] = {str(hit.id): box_of(hit.box) for hit in hits if hit.box}
        body |= given(ids=None if listed is None else ids_of(listed), filter=wanted, title=title)
        if isinstance(images, Hits):
            body["query"] = images._as_set_query()
        if kind not in (None, *_EXPORTS):
            raise InvalidRequest(f"`kind` is zip, csv or html, not {kind!r:.100}.")
        route, path = f"images/{kind or suffix_of(file, *_EXPORTS)}", Path(file).expanduser()
        with self._api.attachment("POST", route, body=body) as (name, pieces):
            if os.path.isdir(path) and os.path.lexists(path := path / name):  # noqa: PTH112 (it never raises)
                raise Conflict(f"The file {path} exists, and is not overwritten.")
            with arguments.written(path) as target:
                target.writelines(pieces)
        return path

    # The trash

    def delete(self, images: Iterable[Named], *, for_good: bool = False) -> None:
        """Moves images to the trash, or past it. A file in an imported folder stays on disk.

        A shot or a page takes its whole video or document along.
        """
        self._act_on(images, "images/delete" if for_good else "trash")

    def trash(self) -> Gallery[TrashedImage]:
        """Lists what can be restored, newest first."""
        return Gallery(self._api.pages("trash", Page[TrashedImage]), self._api)

    def restore(self, images: Iterable[Named]) -> None:
        """Takes images out of the trash, by id. `Conflict` names any that stay, once the rest are back."""
        self._act_on(images, "trash/restore")

    def restore_all(self) -> int:
        """Restores all that is in the trash, as `restore` does, and returns how many files."""
        return self._api.call("POST", "trash/restore-all", Restored).restored

    def empty_trash(self, images: Iterable[Named] | None = None) -> None:
        """Deletes some of the trash for good, or all of it."""
        self._api.do("DELETE", "trash") if images is None else self._act_on(images, "trash/delete")

    # Searching

    def search(
        self,
        query: Named | Picture | None = None,
        k: int = 20,
        *,
        examples: Iterable[Named | Picture] | None = None,
        external_id: str | None = None,
        text: str | None = None,
        colour: str | None = None,
        vectors: Vectors | None = None,
        aspects: Aspects | None = None,
        but: str | None = None,
        without: str | None = None,
        crop: Edges | None = None,
        inside: bool = False,
        lens: str = "default",
        where: Where | None = None,
        kind: Kind | Iterable[Kind] = (),
        source: Numbered | None = None,
        exclude: Iterable[Named] = (),
        one_per_group: bool = False,
        one_per_source: bool = False,
        min_closeness: float = 0,
        sort: Literal["closeness", "date"] = "closeness",
        order: Literal["desc", "asc"] = "desc",
        exact: bool = False,
        metric_version: int | None = None,
    ) -> Hits:
        """Finds the images nearest to an id, a result, a path, bytes or a PIL image, or to `examples`.

        `crop` is a part of the query: left, top, right and bottom, as shares from 0 to 1. `aspects` says what
        to go by, such as `"shape"` or `{"colour": 2, "shape": 1}`. A `colour` such as `"#aa3311"` is a query.
        `sort="date"` orders all within `min_closeness`, or else the nearest `k`; `desc` is newest first.
        `inside` looks for the crop, or else the subject, anywhere in a picture, and gives each hit a `box`.
        `one_per_source` gives a video's or a document's nearest image only, and `source=hit` the rest.
        """
        asked = given(external_id=external_id, text=text, vectors=lists_of(vectors), but=but, without=without)
        options = given(lens=lens, k=k, one_per_group=one_per_group, metric_version=metric_version)
        asked |= given(colour=colour, inside=inside or None)
        options |= given(sort=sort, order=order, one_per_source=one_per_source or None)
        options |= given(min_closeness=min_closeness, exact=exact, aspects=weights_of(aspects))
        wanted = arguments.filter_of(where, kind, source)
        further = given(filter=wanted or None, exclude=ids_of(exclude))
        if examples is not None:
            asked["examples"] = [self._example(one, lens) for one in arguments.list_of(examples)]
        if isinstance(query, list | tuple):
            raise InvalidRequest("Several examples go in `examples=[...]`.")
        box = None if crop is None else box_of(crop)
        if not isinstance(query, arguments.PICTURE_TYPES):
            asked |= given(image_id=None if query is None else number_of(query), crop=box)
            return self._search(asked, options | further)
        if asked.keys() & {"external_id", "text", "colour", "examples"}:
            raise InvalidRequest("Give one query. Words beside a picture go in `but`.")
        form = asked | options | wanted | {"crop": box and ",".join(map(str, box.values()))}
        hits = Hits(self._search_by(query, form), {}, options | further, self._api)
        return self._search(hits._query, hits._options) if further["exclude"] else hits

    def refine(
        self,
        hits: Hits,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        boxes: Mapping[int, Edges] | None = None,
    ) -> Hits:
        """Searches again with these marks, and those that `hits` was refined by. It teaches nothing.

        A mark on a hit of a search inside is on the hit's box, unless `boxes` has another for its id.
        """
        return self._search(hits._query, hits._options | self._marks(hits, relevant, irrelevant, boxes))

    def index_regions(self, enabled: bool = True) -> None:
        """Builds the index of regions, which searches `inside` need, or deletes it."""
        self._api.do("PUT", "regions", body={"enabled": enabled})
        self._wait(self._regions_state)

    def regions(self, picture: Numbered | Picture) -> list[Edges]:
        """Lists the boxes of the things in an image or a picture, smallest first. Each can be a `crop`."""
        example = self._example(picture, "default")
        path = f"queries/{example['query_id']}" if "query_id" in example else f"images/{example['image_id']}"
        return [one.box.edges for one in self._api.call("GET", f"{path}/regions", Items[Region]).items]

    def query(self, query_id: str) -> QueryParts:
        """Reads the words and examples of a query that a search or a feedback names."""
        return self._api.call("GET", f"queries/{part(query_id)}", QueryParts)

    def query_picture(self, query_id: str, position: int = 0) -> bytes:
        """Reads a small JPEG of one of a query's examples."""
        return self._api.content(f"queries/{part(query_id)}/examples/{number_of(position)}/thumbnail")

    def map(self, lens: str = "default", *, limit: int = 400, metric_version: int | None = None) -> Map:
        """Lays a sample out in two dimensions, before and after learning."""
        query = {"limit": limit, "metric_version": metric_version}
        return self._api.call("GET", f"{_lens(lens)}/map", Map, query=query)

    # Teaching

    def feedback(
        self,
        hits: Hits,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        clicked: Iterable[Named] | None = None,
        chosen: Iterable[Named] = (),
        boxes: Mapping[int, Edges] | None = None,
        key: str | None = None,
    ) -> int:
        """Teaches the lens clicks, or marks with those that `hits` was refined by. Returns an id for that."""
        body = hits._query | self._marks(hits, relevant, irrelevant, boxes)
        body |= {"lens": hits.lens, "shown": ids_of(hits), "chosen": ids_of(chosen), "key": key}
        body |= {"clicked": None if clicked is None else ids_of(clicked)}
        return self._api.call("POST", "feedback", Feedback, body=body).id

    def list_feedback(
        self, lens: str | None = None, *, kind: Literal["marks", "clicks"] = "marks"
    ) -> Iterator[Feedback]:
        """Yields the feedback of one lens, or of all, newest first."""
        return self._api.pages("feedback", Page[Feedback], lens=lens, kind=kind)

    def read_feedback(self, feedback_id: Numbered) -> Feedback:
        """Reads what was said of one search."""
        return self._api.call("GET", f"feedback/{number_of(feedback_id)}", Feedback)

    def withdraw_feedback(self, feedback_id: Numbered) -> None:
        """Takes back what was said of one search. The lens unlearns it."""
        self._api.do("DELETE", f"feedback/{number_of(feedback_id)}")

    def marks(self, hits: Hits) -> QueryMarks:
        """Reads the marks of all searches with the same query as `hits`."""
        return self._api.call("GET", "marks", QueryMarks, query=self._marked_query(hits))

    def change_marks(
        self,
        hits: Hits,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        unmarked: Iterable[Named] = (),
        boxes: Mapping[int, Edges] | None = None,
    ) -> QueryMarks:
        """Changes some marks of a query wherever they are stored, and keeps its others."""
        body = _verdicts(relevant, irrelevant, boxes, hits) | {
            "unmarked": ids_of(unmarked),
            "shown": ids_of(hits),
        }
        return self._api.call("PATCH", "marks", QueryMarks, query=self._marked_query(hits), body=body)

    def suggestions(
        self, lens: str = "default", k: int = 10, *, results: int = 0, exclude: Iterable[Numbered] = ()
    ) -> Gallery[Suggestion]:
        """Lists the images most worth judging next as queries, each with so many `results` to ask about."""
        query = {"k": k, "results": results, "exclude": ids_of(exclude)}
        offered = self._api.call("GET", f"{_lens(lens)}/suggestions", Items[Suggestion], query=query)
        return Gallery(offered.items, self._api)

    def add_pairs(self, pairs: Iterable[tuple[Named, Named, float]], lens: str = "default") -> None:
        """Teaches a lens how alike two images are, from 0 to 1. A later grade replaces an earlier."""
        remaining = iter(pairs)
        while some := list(islice(remaining, 10_000)):
            self._api.do("POST", "pairs", body={"lens": lens, "pairs": list(map(arguments.pair_of, some))})

    def pairs(self, lens: str | None = None, *, source: Source | None = None) -> Iterator[StoredPair]:
        """Yields the pairs that you graded, or those made from the labels of a `source`."""
        return self._api.pages("pairs", Page[StoredPair], lens=lens, source=source)

    def withdraw_pair(self, pair: Numbered) -> None:
        """Takes back one pair."""
        self._api.do("DELETE", f"pairs/{number_of(pair)}")

    def add_labels(
        self, source: Source, lens: str = "default", *, names: Iterable[str] | None = None
    ) -> LabelAnswer:
        """Teaches a lens that images with the same tag or folder are alike, and others are not."""
        body = given(source=source, names=None if names is None else texts(names))
        return self._api.call("POST", f"{_lens(lens)}/pairs-from", LabelAnswer, body=body)

    def withdraw_labels(self, source: Source, lens: str = "default") -> None:
        """Takes back what `add_labels` taught."""
        self._api.do("DELETE", f"{_lens(lens)}/pairs-from", query={"source": source})

    def export_feedback(self, file: File, lens: str = "default") -> None:
        """Writes the lens's feedback as .json or .csv."""
        self._save(file, "GET", f"{_lens(lens)}/export", query={"format": suffix_of(file, "json", "csv")})

    def import_feedback(
        self, file: File, lens: str = "default", *, encoding: str | None = None
    ) -> ImportAnswer:
        """Adds an exported file's feedback, as far as the lens lacks it."""
        return self._api.send("POST", f"{_lens(lens)}/import", ImportAnswer, opened(file), encoding=encoding)

    # Lenses

    def lenses(self) -> list[Lens]:
        """Lists the lenses."""
        return self._api.call("GET", "lenses", Items[Lens]).items

    def lens(self, name: str = "default") -> Lens:
        """Reads a lens. Its `estimate` compares held-out feedback before and after learning."""
        return self._api.call("GET", _lens(name), Lens)

    def set_lens(
        self,
        name: str,
        *,
        descriptors: Sequence[str] | None = None,
        learner: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        adapt_after: int | None = None,
        aspects: Aspects | None = None,
    ) -> Lens:
        """Creates or changes a lens. With `adapt_after=0` it learns only on request.

        Its learning starts from `aspects`, and `{}` is the usual start.
        """
        names = None if descriptors is None else texts(descriptors)
        body = given(descriptors=names, learner=learner, parameters=parameters and dict(parameters))
        body |= {} if adapt_after is None else {"adapt_after": adapt_after or None}
        body |= {} if aspects is None else {"aspects": weights_of(aspects) or None}
        self._api.do("PUT", _lens(name), body=body)
        return self._ready(name)

    def adapt(self, lens: str = "default") -> Lens:
        """Learns from the lens's feedback now, and returns when searches use the result."""
        self._api.do("POST", f"{_lens(lens)}/adapt")
        return self._ready(lens)

    def job(self, job_id: Numbered) -> Job:
        """Reads a job, such as a lens's `job_id` names."""
        return self._api.call("GET", f"jobs/{number_of(job_id)}", Job)

    def versions(self, lens: str = "default") -> list[Version]:
        """Lists a lens's metric versions, oldest first."""
        return self._api.call("GET", f"{_lens(lens)}/versions", Items[Version]).items

    def pin(self, metric_version: int | None, lens: str = "default") -> Lens:
        """Holds searches to a version. None lets them use the latest again."""
        if metric_version is None:
            return self._api.call("DELETE", f"{_lens(lens)}/pin", Lens)
        return self._api.call("PUT", f"{_lens(lens)}/pin", Lens, body={"metric_version": metric_version})

    def reset_lens(self, name: str) -> Lens:
        """Withdraws all of a lens's feedback, and drops what it has learned."""
        return self._api.call("POST", f"{_lens(name)}/reset", Lens)

    def delete_lens(self, name: str) -> None:
        """Deletes a lens with all its feedback."""
        self._api.do("DELETE", _lens(name))

    def recognise_objects(self, enabled: bool = True) -> Lens:
        """Gives the default lens a small network, which downloads 88 MB once, or takes it back."""
        self._api.do("PATCH", "library", body={"objects": enabled})
        return self._ready("default")

    def pause(self, paused: bool = True) -> None:
        """Lets the networks rest in the background, or go on."""
        self._api.do("PATCH", "library", body={"paused": paused})

    # Collections

    def collections(self) -> list[Collection]:
        """Lists the collections. `images(where={"collection": id})` yields the members of one."""
        return self._api.call("GET", "collections", Items[Collection]).items

    def create_collection(
        self,
        name: str,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        lens: str = "default",
        tag: str | None = None,
        text: str | None = None,
        query_id: str | None = None,
        inside: bool = False,
        boxes: Mapping[int, Edges] | None = None,
    ) -> Collection:
        """Starts a collection from marks, a tag, words or a search, in any combination.

        With `inside`, or the `query_id` of a search inside, it is of a thing inside pictures.
        """
        body = given(name=name, lens=lens, tag=tag, text=text, query_id=query_id, inside=inside)
        is_of_a_thing = inside or bool(query_id and any(one.box for one in self.query(query_id).examples))
        body |= _verdicts(relevant, irrelevant, boxes, () if is_of_a_thing else None)
        return self._settled(self._api.call("POST", "collections", Collection, body=body))

    def change_collection(
        self,
        collection: Numbered,
        *,
        name: str | None = None,
        lens: str | None = None,
        threshold: float | None = None,
    ) -> Collection:
        """Renames a collection, or changes its lens, or the least chance at which an image is a member."""
        self._api.do("PATCH", _at(collection), body=given(name=name, lens=lens, threshold=threshold))
        return self._settled(collection)

    def questions(self, collection: Numbered, k: int = 20) -> Gallery[Image]:
        """Lists the images whose marks would teach a collection most."""
        asked = self._api.call("GET", f"{_at(collection)}/questions", Items[Question], query={"k": k})
        return Gallery(map(self.image, asked.items), self._api)

    def mark(
        self,
        collection: Numbered,
        *,
        relevant: Iterable[Named] = (),
        irrelevant: Iterable[Named] = (),
        unmarked: Iterable[Named] = (),
        boxes: Mapping[int, Edges] | None = None,
    ) -> Collection:
        """Adds to a collection's marks, and returns when its members follow them."""
        is_of_a_thing = self._api.call("GET", _at(collection), Collection).inside
        body = _verdicts(relevant, irrelevant, boxes, () if is_of_a_thing else None)
        body |= {"unmarked": ids_of(unmarked)}
        self._api.do("POST", f"{_at(collection)}/marks", body=body)
        return self._settled(collection)

    def collection_marks(self, collection: Numbered) -> QueryMarks:
        """Reads a collection's marks."""
        return self._api.call("GET", f"{_at(collection)}/marks", QueryMarks)

    def collection_boxes(self, collection: Numbered, images: Iterable[Numbered]) -> dict[int, Edges]:
        """Tells where a collection's thing is in these images, by their ids."""
        found, remaining = dict[int, Edges](), map(number_of, arguments.list_of(images))
        while some := list(islice(remaining, 500)):
            answer = self._api.call("GET", f"{_at(collection)}/boxes", Items[Boxed], query={"id": some})
            found |= {one.id: one.box.edges for one in answer.items}
        return found

    def export_collection(self, file: File, collection: Numbered) -> None:
        """Writes a collection's marks as .csv."""
        suffix_of(file, "csv")
        self._save(file, "GET", f"{_at(collection)}/export")

    def import_collection(
        self, file: File, collection: Numbered, *, encoding: str | None = None
    ) -> MarksAnswer:
        """Adds a table's marks to a collection."""
        path = f"{_at(collection)}/import"
        answer = self._api.send("POST", path, MarksAnswer, opened(file), encoding=encoding)
        self._settled(collection)
        return answer

    def teach_lens(self, collection: Numbered) -> Lens:
        """Gives a collection's marks to its lens as feedback, and adapts that."""
        self._api.do("POST", f"{_at(collection)}/teach")
        return self._ready(self._settled(collection).lens)

    def delete_collection(self, collection: Numbered) -> None:
        """Deletes a collection with its marks. Its images stay."""
        self._api.do("DELETE", _at(collection))

    # Copies

    def duplicates(self) -> list[Gallery[Image]]:
        """Finds the groups of resized or recompressed copies. In each, the one to keep leads."""
        while self._api.call("GET", "duplicates", CopiesList).pending:
            pass  # Each request verifies more of the candidates.
        groups = self._api.pages("duplicates", Page[Copies])
        return [Gallery(self._located(group.images), self._api) for group in groups]

    def identical_files(self) -> Iterator[IdenticalFiles]:
        """Yields the images whose very bytes lie at several paths."""
        return self._api.pages("duplicates/identical", Page[IdenticalFiles])

    def edits(self) -> Iterator[Edit]:
        """Yields the pairs of an original and its edit that the index of originals has found."""
        return self._api.pages("duplicates/edited", Page[Edit])

    def merge(self, keep: Numbered, remove: Iterable[Numbered], leave: Iterable[Numbered] = ()) -> Image:
        """Gives one image the tags, marks and fields of its copies, which go to the trash.

        The images to `leave` as they are will not be offered with it again.
        """
        body = {"keep": number_of(keep), "remove": ids_of(remove), "leave": ids_of(leave)}
        return self._image("POST", "duplicates/merge", body=body)

    def dismiss(self, images: Iterable[Numbered], dismissed: bool = True) -> None:
        """Says that images are no copies of each other, or takes that back."""
        self._act_on(images, "duplicates/dismiss" if dismissed else "duplicates/undismiss")

    def dismissed(self) -> list[Gallery[Image]]:
        """Lists the groups that were dismissed, the latest first. `dismiss(group, False)` brings one back."""
        groups = self._api.pages("duplicates/dismissed", Page[Copies])
        return [Gallery(self._located(group.images), self._api) for group in groups]

    def index_originals(self, enabled: bool = True) -> None:
        """Builds the index of originals, or deletes it."""
        self._api.do("PUT", "originals", body={"enabled": enabled})
        self._wait(lambda: self._api.call("GET", "originals", IndexState))

    def find_original(self, picture: Picture) -> Gallery[Match]:
        """Finds the images that a picture is a copy of, the surest first. Often there is none."""
        found = self._api.send("POST", "search/original", Items[Match], file_of(picture))
        return Gallery(found.items, self._api)

    # A shop

    def report_event(
        self, hits: Hits, *, clicked: Iterable[Named] = (), chosen: Iterable[Named] = ()
    ) -> None:
        """Adds clicks to a search that a `Client` made with the public key as its token."""
        if hits.search_id is None:
            raise InvalidRequest("Events are of searches with the public key. For others, use `feedback`.")
        body = {"search_id": hits.search_id, "clicked": ids_of(clicked), "chosen": ids_of(chosen)}
        self._api.do("POST", "events", body=body)

    def traffic(self, lens: str = "default") -> Traffic:
        """Counts a storefront's searches and clicks, and tells what its experiment says."""
        return self._api.call("GET", f"{_lens(lens)}/traffic", Traffic)

    def start_experiment(
        self,
        lens: str = "default",
        *,
        challenger: int | None = None,
        baseline: int | None = None,
        roll_back: bool = False,
    ) -> Traffic:
        """Interleaves two versions in a storefront's searches, until clicks show which people prefer."""
        body = {"challenger": challenger, "baseline": baseline, "roll_back": roll_back}
        return self._api.call("PUT", f"{_lens(lens)}/experiment", Traffic, body=body)

    def stop_experiment(self, lens: str = "default") -> Traffic:
        """Ends the experiment, and keeps its counts."""
        return self._api.call("DELETE", f"{_lens(lens)}/experiment", Traffic)

    # Vectors

    def descriptors(self) -> list[Descriptor]:
        """Lists the built-in descriptors and your own."""
        return self._api.call("GET", "descriptors", Items[Descriptor]).items

    def add_vectors(self, descriptor: str, images: Iterable[Named], vectors: ArrayLike) -> None:
        """Stores your own vector of each image, or none if a row is refused. The name may be new."""
        name, ids, matrix = arguments.name_of(descriptor), ids_of(images), arguments.array_of(vectors)
        if matrix.ndim != 2:
            raise InvalidRequest(
                f"Vectors are a matrix with a row for each image, not of shape {matrix.shape}."
            )
        self._api.do("PUT", f"descriptors/{part(name)}", body={"size": matrix.shape[1]})
        self._put_matrix(name, ids, matrix)
        for lens in self.lenses():
            if name in lens.descriptors:
                self._ready(lens.name)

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
        self._put_model(
            descriptor, file, {"side": side, "resize": resize, "mean": mean, "std": std, "output": output}
        )

    def delete_descriptor(self, name: str) -> None:
        """Deletes a descriptor of your own that no lens has, with its vectors."""
        self._api.do("DELETE", f"descriptors/{part(name)}")

    def vectors(
        self, lens: str = "default", *, width: int | None = None, metric_version: int | None = None
    ) -> IdsAndVectors:
        """Returns the images' ids, and their vectors under the lens, whose distances are a search's."""
        return self._matrix(f"{_lens(lens)}/vectors", {"width": width, "metric_version": metric_version})

    def raw_vectors(self, descriptor: str) -> IdsAndVectors:
        """Returns the images' ids, and a descriptor's own vectors. These suit a search for outliers."""
        return self._matrix(f"descriptors/{part(descriptor)}/vectors", {})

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
        embedded = self._api.send("POST", "embed", Embedded, file_of(picture), **form)
        return np.array(embedded.vector, np.float32)

    def export_onnx(
        self,
        file: File,
        lens: str = "default",
        *,
        width: int | None = None,
        metric_version: int | None = None,
    ) -> None:
        """Writes the lens's metric as an .onnx model from raw vectors to the embedding."""
        suffix_of(file, "onnx")
        query = {"width": width, "metric_version": metric_version}
        self._save(file, "GET", f"{_lens(lens)}/onnx", query=query)

    # What `Library` does in a way of its own

    def _located(self, images: list[Located]) -> list[Located]:
        """Gives images their `path`, if that is known here."""
        return images

    def _rank(self, body: Json) -> Results:
        return self._api.call("POST", "search", Results, body=body)

    def _put_matrix(self, descriptor: str, ids: list[int | str], matrix: NDArray[Any]) -> None:
        with TemporaryFile() as file:
            np.save(file, matrix)
            file.flush()  # httpx takes the length from the disk.
            files = {"file": ("vectors.npy", file), "ids": ("ids.json", as_json(ids).encode())}
            self._api.do("PUT", f"descriptors/{part(descriptor)}/vectors/file", files=files)

    def _put_model(self, descriptor: str, file: File, preprocessing: Json) -> None:
        raise Forbidden(
            "No route takes a model. Beside the server, use `Library` or `likewise descriptor add-model`."
        )

    # Common steps

    def _image(self, method: str, path: str, **request: Any) -> Image:
        return self._located([self._api.call(method, path, Image, **request)])[0]

    def _regions_state(self) -> IndexState:
        state = self._api.call("GET", "regions", IndexState)
        tasks = self.status().tasks if state.status == "building" else []
        if any((task.kind, task.stage) == ("regions", "paused") for task in tasks):
            raise Conflict(
                "The index of regions waits for networks that are paused. Call `pause(False)` first."
            )
        return state

    def _id(self, image: Named) -> int:
        return self.image(image).id if isinstance(image, str) else number_of(image)

    def _act_on(self, images: Iterable[Named], path: str) -> None:
        if ids := ids_of(images):
            self._api.do("POST", path, body={"ids": ids})

    def _add(self, named: Iterator[tuple[str, Picture, Json]]) -> list[Added]:
        files, results, has_sources = list(named), dict[int, Added](), False
        for groups in self._batches([picture for _, picture, _ in files]):
            with ExitStack() as on_close:
                entries = {n: _opened(*files[n], on_close) for group in groups for n in group}
                results |= {n: one for n, one in entries.items() if isinstance(one, Added)}
                uploads = {n: one for n, one in entries.items() if isinstance(one, _Upload)}
                has_sources |= any(one.is_source for one in uploads.values())
                for some in _within_limit(groups, uploads):
                    results.update(zip(some, self._upload([uploads[n] for n in some]), strict=True))
        if has_sources:
            self._until_searchable()
        return [results[n] for n in range(len(files))]

    def _put_file(self, path: str, picture: Picture, form: Json) -> Image:
        form = form | {"modified": arguments.modified_of(picture)}
        with file_of(picture) as file:
            files = {"file": (arguments.filename_of(picture), file)}
            image = self._image("PUT", path, form=form, files=files, is_long=arguments.is_source(file))
        if image.source:
            self._until_searchable()
        return image

    def _until_searchable(self) -> None:
        """Waits for the networks, which describe shots and pages in the background."""
        for lens in self.lenses():
            with suppress(Conflict, NotFound):  # The files are in, even if a lens is paused or has failed.
                self._ready(lens.name)

    def _batches(self, pictures: list[Picture]) -> Iterator[list[list[int]]]:
        """Yields the positions of the files to send at once, in groups that must not be parted."""
        for positions, has_sidecars in arguments.by_directory(pictures):
            groups = ([n] for n in positions)
            if has_sidecars:
                body = {"filenames": [arguments.filename_of(pictures[n]) for n in positions]}
                answer = self._api.call("POST", "images/upload-groups", FileGroups, body=body)
                groups = ([positions[n] for n in group] for group in answer.groups)
            while batch := list(islice(groups, _FILES_AT_ONCE)):
                yield batch

    def _upload(self, uploads: list[_Upload]) -> list[Added]:
        names = {name for upload in uploads for name in upload.fields}
        form = {name: [upload.fields.get(name, "") for upload in uploads] for name in names}
        files = [("files", (upload.filename, upload.file)) for upload in uploads]
        is_long = any(upload.is_source for upload in uploads)
        return self._api.call("POST", "images", Items[Added], form=form, files=files, is_long=is_long).items

    def _search(self, query: Json, options: Json) -> Hits:
        results = self._rank(query | options)
        self._located(results.items)
        return Hits(results, query, options, self._api)

    def _search_by(self, picture: Picture, form: Json) -> Results:
        results = self._api.send("POST", "search/upload", Results, file_of(picture), **form)
        self._located(results.items)
        return results

    def _example(self, example: Named | Picture, lens: str) -> Json:
        if isinstance(example, arguments.PICTURE_TYPES):
            return {"query_id": self._search_by(example, {"lens": lens, "k": 1}).query_id}
        return {"image_id": number_of(example)}

    def _marks(
        self,
        hits: Hits,
        relevant: Iterable[Named],
        irrelevant: Iterable[Named],
        boxes: Mapping[int, Edges] | None,
    ) -> Json:
        """Adds marks to those of a refined search. A later one replaces an earlier."""
        said = _verdicts(relevant, irrelevant, boxes, hits)
        placed = hits._options.get("boxes", {}) | said.pop("boxes")
        new = {verdict: list(map(self._id, named)) for verdict, named in said.items()}
        renewed = {*new["relevant"], *new["irrelevant"]}
        marks = {key: [i for i in hits._options.get(key, ()) if i not in renewed] + new[key] for key in new}
        return marks | {"boxes": placed}

    def _marked_query(self, hits: Hits) -> Json:
        """Names a search's query by its content, as the routes of marks take it."""
        if hits.query_id is None:
            [image] = hits._query.values()
            return {"lens": hits.lens, "image_id": self._id(image)}
        query = self.query(hits.query_id)
        words = query.model_dump(include={"text", "but", "without"})
        return words | {"lens": hits.lens, "query_id": hits.query_id if query.examples else None}

    def _matrix(self, path: str, query: Json) -> IdsAndVectors:
        with TemporaryFile() as file:
            self._api.download(file, "GET", path, query=query)
            file.seek(0)
            records = np.load(file)
        return np.ascontiguousarray(records["id"]), np.ascontiguousarray(records["vector"])

    def _counts(self, path: str, **query: Any) -> dict[str, int]:
        return {one.name: one.count for one in self._api.call("GET", path, Items[Label], query=query).items}

    def _save(self, file: File, method: str, path: str, **request: Any) -> None:
        """Writes an answer to a file, which a refusal or a broken connection leaves as it was."""
        with arguments.written(file) as target:
            self._api.download(target, method, path, **request)

    def _ready(self, lens: str) -> Lens:
        return self._wait(lambda: self.lens(lens))

    def _settled(self, collection: Numbered) -> Collection:
        return self._wait(lambda: self._api.call("GET", _at(collection), Collection))

    def _wait(self, read: Callable[[], State]) -> State:
        pause = _POLL_SECONDS
        while (state := read()).status not in ("ready", "off"):
            if state.error and not isinstance(state, Lens):  # A busy lens's error is of an earlier job.
                break
            if isinstance(state, Collection) and state.inside:
                self._regions_state()
            lens = self.lens(state.lens) if state.status == "waiting" else state
            if isinstance(lens, Lens) and lens.paused:
                raise Conflict("The lens waits for networks that are paused. Call `pause(False)` first.")
            time.sleep(pause := min(1.2 * pause, 1))
        if state.error:
            raise Conflict(state.error)
        return state


def _lens(name: str) -> str:
    return f"lenses/{part(name)}"


def _at(collection: Numbered) -> str:
    return f"collections/{number_of(collection)}"


def _verdicts(
    relevant: Iterable[Named],
    irrelevant: Iterable[Named],
    boxes: Mapping[int, Edges] | None,
    hits: Iterable[Hit] | None,
) -> Json:
    """Gives a request's marks. One on a hit has the hit's box, unless `boxes` has another.

    `hits` are those that the marks may name by id. It is None where marks are on whole pictures.
    """
    right, wrong = arguments.list_of(relevant), arguments.list_of(irrelevant)
    marked = {*ids_of(right), *ids_of(wrong)}
    results = () if hits is None else (*hits, *right, *wrong)
    seen = {one.id: one.box for one in results if isinstance(one, Hit) and one.box}
    placed = {i: seen[i] for i in seen if i in marked} | {
        number_of(i): box for i, box in (boxes or {}).items()
    }
    named = {str(image_id): box_of(edges) for image_id, edges in placed.items()}
    return {"relevant": ids_of(right), "irrelevant": ids_of(wrong), "boxes": named}


def _opened(filename: str, picture: Picture, fields: Json, on_close: ExitStack) -> _Upload | Added:
    try:
        file = on_close.enter_context(file_of(picture))
        is_source, size = arguments.is_source(file), file.seek(0, os.SEEK_END)
        if is_source and size > limits.UPLOAD_BYTES - _FORM_BYTES:
            raise InvalidRequest(
                f"An upload has at most {limits.UPLOAD_BYTES // 10**9} GB. Import its folder."
            )
        if not is_source and size > limits.FILE_BYTES:
            raise InvalidRequest(sentence(limits.FILE_TOO_LARGE))
    except InvalidRequest as error:
        return Added(filename=filename, status="rejected", id=None, error=str(error))
    return _Upload(filename, file, fields | given(modified=arguments.modified_of(picture)), is_source)


def _within_limit(groups: list[list[int]], uploads: Mapping[int, _Upload]) -> Iterator[list[int]]:
    is_large = sum(one.file.seek(0, os.SEEK_END) for one in uploads.values()) > limits.UPLOAD_BYTES // 2
    yield from filter(None, ([n for n in g if n in uploads] for g in groups) if is_large else [list(uploads)])
