"""`likewise.Client`: a library that a server holds."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO
from urllib.parse import quote

import httpx
import numpy as np
from numpy.typing import NDArray

from likewise.app.common.text import clean, sentence
from likewise.app.sdk.arguments import File, Picture
from likewise.app.sdk.errors import Conflict, Forbidden, InvalidRequest, Unavailable, error_for
from likewise.app.sdk.methods import Json, Methods, Sent
from likewise.app.sdk.results import Imported

_ROUTES = {
    "read_image": "GET images/{}",
    "list_images": "GET images",
    "tag_images": "POST images/tag",
    "trash_images": "POST trash",
    "list_deleted_files": "GET library/deleted",
    "admit_deleted_files": "POST library/deleted/admit",
    "restore_images": "POST trash/restore",
    "restore_all_images": "POST trash/restore-all",
    "download_zip": "POST images/zip",
    "download_csv": "POST images/csv",
    "search": "POST search",
    "search_by_upload": "POST search/upload",
    "give_feedback": "POST feedback",
    "withdraw_feedback": "DELETE feedback/{}",
    "export_feedback": "GET lenses/{}/export",
    "read_originals": "GET originals",
    "put_originals": "PUT originals",
    "find_original": "POST search/original",
    "list_lenses": "GET lenses",
    "read_lens": "GET lenses/{}",
    "put_lens": "PUT lenses/{}",
    "adapt_lens": "POST lenses/{}/adapt",
    "delete_lens": "DELETE lenses/{}",
    "list_collections": "GET collections",
    "create_collection": "POST collections",
    "read_collection": "GET collections/{}",
    "ask_questions": "GET collections/{}/questions",
    "mark_collection": "POST collections/{}/marks",
    "delete_collection": "DELETE collections/{}",
    "put_descriptor": "PUT descriptors/{}",
    "delete_descriptor": "DELETE descriptors/{}",
    "read_vectors": "GET lenses/{}/vectors",
    "embed_picture": "POST embed",
    "export_onnx": "GET lenses/{}/onnx",
}


class Client(Methods):
    """Talks to `likewise serve` at a URL like http://localhost:8000. `timeout` is in seconds of silence."""

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 600) -> None:
        if token is not None and not (token.isascii() and token.strip().isprintable()):
            raise InvalidRequest("A token has only visible ASCII characters.")
        address = httpx.URL()
        with suppress(httpx.InvalidURL):
            address = httpx.URL(f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1/")
        if address.scheme not in ("http", "https") or not address.host:
            raise InvalidRequest(f"A server's URL is like http://localhost:8000, not {url[:100]!r}.")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token.strip()}"} if token else None,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # What is meant for this machine must not leave it through the environment's proxy.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def import_folder(self, folder: File) -> Imported:
        # These load the decoders, which nothing else here needs.
        from likewise.app.ingest.folders.read import is_picture
        from likewise.app.ingest.folders.scan import label_of, walk

        if not (root := Path(folder).expanduser().resolve()).is_dir():
            raise InvalidRequest(f"There is no folder at {clean(str(folder))}.")
        refused: dict[str, str] = {}

        def unreadable(path: Path, error: OSError) -> None:
            refused[clean(str(path))] = sentence(error.strerror or error)

        paths = [file.path for _, files in walk(root, unreadable) for file in files if is_picture(file.path)]
        named: Iterator[tuple[str, Picture, Json]] = ((label_of(path, root), path, {}) for path in paths)
        results = self._add(named)
        refused |= {
            clean(str(path)): one.error for path, one in zip(paths, results, strict=True) if one.error
        }
        ids = [one.id for one in results if one.id]
        added = sum(one.status == "created" for one in results)
        return Imported(added=added, refused=refused, repeats=len(ids) - len(set(ids)))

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
        raise Forbidden(
            "No route takes a model. Beside the server, use `Library` or `likewise descriptor add-model`."
        )

    def _call(self, operation: str, *path: int | str, body: Json | None = None) -> Any:
        with self._operation(operation, path, body) as reply:
            return _answer(reply)

    def _fetch(self, target: IO[bytes], operation: str, *path: int | str, body: Json | None = None) -> None:
        with self._operation(operation, path, body) as reply:
            target.writelines(reply.iter_bytes())

    def _send(self, operation: str, picture: BinaryIO, body: Json) -> Any:
        form = _flat(body | {"filter": None} | body.get("filter", {}))
        with self._request(
            *_ROUTES[operation].split(), files={"file": ("query", picture)}, data=form
        ) as reply:
            return _answer(reply)

    def _upload(self, files: list[Sent]) -> list[Json]:
        names = {name for sent in files for name in sent.fields}
        form = {name: [_flat(sent.fields).get(name, "") for sent in files] for name in names}
        parts = [("files", (sent.filename, sent.file)) for sent in files]
        with self._request("POST", "images", files=parts, data=form) as reply:
            items: list[Json] = _answer(reply)["items"]
            return items

    def _put_matrix(self, descriptor: str, ids: list[int | str], matrix: NDArray[Any]) -> None:
        with TemporaryFile() as file:
            np.save(file, matrix)
            file.flush()  # httpx takes the length from the disk.
            parts = {"file": ("vectors.npy", file), "ids": ("ids.json", _text(ids).encode())}
            with self._request(
                "PUT", f"descriptors/{quote(descriptor, safe='')}/vectors/file", files=parts
            ) as reply:
                _answer(reply)

    def _thumbnail(self, image_id: int) -> bytes:
        with self._request("GET", f"images/{image_id}/thumbnail") as reply:
            return reply.read()

    @contextmanager
    def _operation(
        self, operation: str, path: Sequence[int | str], body: Json | None
    ) -> Iterator[httpx.Response]:
        method, route = _ROUTES[operation].split()
        options: Json = {"params": _flat(body or {})}
        if method != "GET" and body is not None:
            options = {"content": _text(body), "headers": {"Content-Type": "application/json"}}
        with self._request(
            method, route.format(*(quote(str(part), safe="") for part in path)), **options
        ) as reply:
            yield reply

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        if self._http.is_closed:
            raise Conflict("The library is closed.")
        try:
            with self._http.stream(method, path, **options) as reply:
                # An upload of which every file is refused has its results too.
                if not reply.is_success and not (refusal := _answer(reply)).get("items"):
                    raise error_for(reply.status_code, str(refusal.get("detail")))
                yield reply
        except httpx.RequestError as error:
            server = self._http.base_url.netloc.decode()
            raise Unavailable(sentence(f"the server at {server} does not answer: {error}")) from error


def _answer(reply: httpx.Response) -> Any:
    with suppress(ValueError):
        if isinstance(answer := json.loads(reply.read() or "{}"), dict) and (
            answer or reply.status_code == 204
        ):
            return answer
    raise Unavailable(f"{reply.url.netloc.decode()} answers {reply.status_code}, but not as likewise does.")


def _text(value: object) -> str:
    """Writes JSON. NaN passes, so that the server can name its place."""
    try:
        return json.dumps(value)
    except (TypeError, ValueError) as error:
        raise InvalidRequest(sentence(error)) from None


def _flat(values: Json) -> dict[str, str]:
    """Writes the fields of a form or of a query string."""
    return {
        name: clean(it) if isinstance(it, str) else _text(it) for name, it in values.items() if it is not None
    }
