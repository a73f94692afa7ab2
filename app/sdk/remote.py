"""`likewise.Client`: a library that a server holds."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx

from likewise.app.common.text import clean, sentence
from likewise.app.sdk.arguments import File, Picture
from likewise.app.sdk.connection import Connection, Json
from likewise.app.sdk.errors import InvalidRequest
from likewise.app.sdk.methods import Methods
from likewise.app.sdk.results import Imported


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
        http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token.strip()}"} if token else None,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # What is meant for this machine must not leave it through the environment's proxy.
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),
        )
        self._api = Connection(http)

    def import_folder(self, folder: File) -> Imported:
        # These load the decoders, which nothing else here needs.
        from likewise.app.ingest.folders.read import is_picture
        from likewise.app.ingest.folders.scan import label_of, walk
        from likewise.app.ingest.sidecars import is_sidecar
        from likewise.features.sources.formats import EXTENSIONS

        if not (root := Path(folder).expanduser().resolve()).is_dir():
            raise InvalidRequest(f"There is no folder at {clean(str(folder))}.")
        refused: dict[str, str] = {}

        def unreadable(path: Path, error: OSError) -> None:
            refused[clean(str(path))] = sentence(error.strerror or error)

        paths: list[Path] = []
        for directory, files in walk(root, unreadable):
            if pictures := [
                file.path for file in files if is_picture(file.path) or file.path.suffix.lower() in EXTENSIONS
            ]:
                beside = (path for path in sorted(directory.glob("[!.]*")) if is_sidecar(path.name))
                paths += [*pictures, *(path for path in beside if path.is_file() and not path.is_symlink())]
        named: Iterator[tuple[str, Picture, Json]] = ((label_of(path, root), path, {}) for path in paths)
        results = self._add(named)
        self._until_searchable()
        unused: dict[str, str] = {}
        for path, one in zip(paths, results, strict=True):
            if one.error:
                (unused if is_sidecar(path.name) else refused)[clean(str(path))] = one.error
        ids = [one.id for one in results if one.status in ("created", "duplicate")]
        created = {one.id or 0 for one in results if one.status == "created"}
        firsts = self.images(kind=["video", "document"], fold_sources=True)
        added = len(created) + sum(
            one.source.images - 1 for one in firsts if one.source and one.id in created
        )
        return Imported(
            added=added, refused=refused, repeats=len(ids) - len(set(ids)), unused_sidecars=unused
        )
