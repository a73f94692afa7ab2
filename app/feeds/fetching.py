"""Gets a feed and its pictures, from addresses or from a folder. Only `likewise sync` comes here."""

import hashlib
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO
from urllib.parse import quote

import httpx

from likewise.app import limits
from likewise.app.errors import InvalidRequest, ServiceError, TooLarge
from likewise.app.images.matching import is_address
from likewise.storage.records.feeds import Source

AT_ONCE = 8
ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
SILENCE_SECONDS = 20.0
PICTURE_SECONDS = 120.0
_FEED_SECONDS = 600.0
_LONGEST_PAUSE_SECONDS = 30
_LONGEST_ADDRESS = 2000  # bytes, which an index of PostgreSQL takes
_FAILURES_OF_A_DEAD_HOST = 20  # in a row


class Unfetchable(ServiceError):
    """Its message is the end of a sentence about the address."""


class _Passing(Unfetchable):
    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


@dataclass(frozen=True)
class Fetched:
    file: BinaryIO  # The caller closes it.
    sha256: str
    etag: str | None
    modified: str | None


class Fetcher:
    """`base` is where names start: an address or a folder. Each of `rewrites` is `OLD=NEW`."""

    def __init__(self, base: str, rewrites: Sequence[str] = ()) -> None:
        self._base = base.rstrip("/") if is_address(base) else Path(base).expanduser().resolve()
        self._rewrites = [rewrite.partition("=")[::2] for rewrite in rewrites]
        if not all(is_address(old) and is_address(new) for old, new in self._rewrites):
            raise InvalidRequest("Rewrite addresses as in https://old.example/=https://new.example/.")
        self._failures = Counter[str]()
        self._http = httpx.Client(
            headers={"User-Agent": f"likewise/{version('likewise')}"},
            timeout=SILENCE_SECONDS,
            follow_redirects=True,
            max_redirects=5,
            mounts={"all://127.0.0.1": None, "all://localhost": None},  # No proxy can reach these.
        )

    def close(self) -> None:
        self._http.close()

    def locate(self, picture: str) -> str | None:
        """Gives a picture's address or path. None for a name that is no file within the folder."""
        if is_address(picture):
            old, new = next((pair for pair in self._rewrites if picture.startswith(pair[0])), ("", ""))
            return new + picture.removeprefix(old)
        name = picture.replace("\\", "/")
        if isinstance(self._base, str):
            return f"{self._base}/{quote(name.lstrip('/'))}"
        try:
            # A feed may be someone else's, and must not reach the other files of this machine.
            path = (self._base / name).resolve()
            return str(path) if path.is_relative_to(self._base) and path.is_file() else None
        except (OSError, ValueError):
            return None

    def feed(self, source: str) -> bytes:
        try:
            fetched = is_address(source) and self._download(source, None, limits.FEED_BYTES, _FEED_SECONDS)
        except Unfetchable as cause:  # Its address may hold a password.
            raise InvalidRequest(f"The feed {cause}.") from None
        with fetched.file if fetched else Path(source).open("rb") as file:
            content = file.read(limits.FEED_BYTES + 1)
        if len(content) > limits.FEED_BYTES:
            raise TooLarge(f"The feed is larger than {limits.FEED_BYTES // 10**6} MB.")
        return content

    def picture(self, address: str, known: Source | None) -> Fetched | None:
        """Gets a picture, or None if it is as `known`. Threads may call it at once."""
        if len(address.encode(errors="replace")) > _LONGEST_ADDRESS or not address.isprintable():
            raise Unfetchable(f"has over {_LONGEST_ADDRESS:,} bytes, or a control character")
        if is_address(address):
            return self._download(address, known, limits.FEED_PICTURE_BYTES, PICTURE_SECONDS)
        try:
            if (stamp := stamp_of(address)) == (known and known.etag):
                return None
            with ExitStack() as on_failure:
                file = on_failure.enter_context(Path(address).open("rb"))
                fetched = Fetched(file, hashlib.file_digest(file, "sha256").hexdigest(), stamp, None)
                on_failure.pop_all()
                return fetched
        except OSError as error:
            raise Unfetchable(f"cannot be read: {error.strerror}") from error

    def _download(self, address: str, known: Source | None, most: int, seconds: float) -> Fetched | None:
        host = address.split("/")[2]
        if self._failures[host] >= _FAILURES_OF_A_DEAD_HOST:
            raise Unfetchable("was not asked for, as its server keeps failing")
        for attempt in range(ATTEMPTS):
            try:
                fetched = self._attempt(address, known, most, seconds)
            except _Passing as failure:
                last = failure
                if attempt + 1 < ATTEMPTS:
                    time.sleep(max(FIRST_PAUSE_SECONDS * 2**attempt, failure.pause))
            else:
                self._failures[host] = 0
                return fetched
        self._failures[host] += 1
        raise Unfetchable(f"{last}, {ATTEMPTS} times")

    def _attempt(self, address: str, known: Source | None, most: int, seconds: float) -> Fetched | None:
        deadline, too_large = time.monotonic() + seconds, f"is larger than {most // 10**6} MB"
        conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.modified} if known else {}
        headers = {name.encode(): value.encode() for name, value in conditions.items() if value}
        try:
            with ExitStack() as on_failure, self._http.stream("GET", address, headers=headers) as reply:
                etag, modified = reply.headers.get("etag"), reply.headers.get("last-modified")
                if known and reply.status_code == 304:
                    reply.read()  # which keeps the connection
                    return None
                _require_success(reply.status_code, reply.headers)
                # Some servers ignore conditions.
                if known and (etag or modified) and (etag, modified) == (known.etag, known.modified):
                    return None
                if (length := reply.headers.get("content-length", "")).isdecimal() and int(length) > most:
                    raise Unfetchable(too_large)
                file, digest = on_failure.enter_context(TemporaryFile()), hashlib.sha256()
                for piece in reply.iter_bytes():
                    digest.update(piece)
                    file.write(piece)
                    if file.tell() > most:
                        raise Unfetchable(too_large)
                    if time.monotonic() > deadline:
                        raise Unfetchable(f"took over {seconds:g} seconds")
                file.seek(0)
                on_failure.pop_all()
                return Fetched(file, digest.hexdigest(), etag, modified)
        except (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError) as error:
            raise _Passing(f"could not be downloaded ({str(error) or type(error).__name__})") from error
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unfetchable(f"cannot be downloaded ({str(error).rstrip('.')})") from error


def stamp_of(path: str) -> str:
    """Gives what stands in for the ETag of a file."""
    status = Path(path).stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


def _require_success(status: int, headers: Mapping[str, str]) -> None:
    if status in (408, 429) or status >= 500:
        asked = headers.get("retry-after", "")
        raise _Passing(
            f"answered {status}", min(int(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else 0
        )
    if status != 200:
        raise Unfetchable(f"answered {status}")
