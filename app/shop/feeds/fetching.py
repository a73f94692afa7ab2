"""Gets a feed and its pictures, from addresses or from a folder. Only `likewise sync` comes here."""

import hashlib
import os
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, mkstemp
from urllib.parse import unquote

import httpx

from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest, ServiceError
from likewise.app.common.text import clean
from likewise.app.images.matching import is_address
from likewise.app.shop.feeds.addresses import escaped, without_password
from likewise.app.shop.feeds.formats import unpacked
from likewise.storage.records.feeds import Source

AT_ONCE = 8
ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
SILENCE_SECONDS = 20.0
PICTURE_SECONDS = 120.0
_FEED_SECONDS = 600.0
_LONGEST_PAUSE_SECONDS = 300
_ATTEMPTS_IF_BUSY = 6  # of which the later ones are made only if the server asks for short pauses
_LONGEST_ADDRESS = 2000  # bytes, which an index of PostgreSQL takes
_FAILURES_OF_A_DEAD_HOST = 20  # in a row


class Unfetchable(ServiceError):
    """Its message is the end of a sentence about the address."""


class _Passing(Unfetchable):
    """With a `pause`, the server is busy, and asks all requests to wait for that many seconds."""

    def __init__(self, cause: str, pause: float | None = None) -> None:
        super().__init__(cause)
        self.pause = pause


@dataclass(frozen=True)
class Fetched:
    path: Path
    sha256: str
    etag: str | None
    modified: str | None
    downloaded_bytes: int | None = None  # None for a file of the user's

    def discard(self) -> None:
        if self.downloaded_bytes is not None:
            self.path.unlink()


@dataclass
class _Server:
    """What the threads that ask one server share."""

    answers: int = 0
    failures: int = 0  # in a row
    resume_at: float = 0
    is_given_up: threading.Event = field(default_factory=threading.Event)

    def wait(self, until: float) -> bool:
        """Waits till then, and for as long as the server asks. False if it is given up."""
        while (seconds := max(until, self.resume_at) - time.monotonic()) > 0:
            if self.is_given_up.wait(seconds):
                break
        return not self.is_given_up.is_set()


class Fetcher:
    """Names start at `pictures`, an address or a folder, or else beside the `feed`. `rewrites` are OLD=NEW.

    The addresses that it gives out have no password, so that none is stored or shown.
    """

    def __init__(self, feed: str, pictures: str | None = None, rewrites: Sequence[str] = ()) -> None:
        self._feed = feed
        self._base: str | Path
        if pictures and is_address(pictures):
            self._base = self._root = pictures.rstrip("/")
        elif is_address(feed) and not pictures:
            parts = feed.partition("?")[0].split("/")
            self._base, self._root = "/".join(parts[: max(3, len(parts) - 1)]), "/".join(parts[:3])
        else:
            self._base = Path(pictures or Path(feed).parent).expanduser().resolve()
        self._rewrites = [rewrite.partition("=")[::2] for rewrite in rewrites]
        if not all(is_address(old) and is_address(new) for old, new in self._rewrites):
            raise InvalidRequest("Rewrite addresses as in https://old.example/=https://new.example/.")
        self._with_password: dict[str, str] = {}
        self._servers: dict[str, _Server] = {}
        self._folder = TemporaryDirectory(prefix="likewise-sync-")
        self._http = httpx.Client(
            headers={"User-Agent": f"likewise/{version('likewise')}"},
            timeout=SILENCE_SECONDS,
            follow_redirects=True,
            max_redirects=5,
            mounts={"all://127.0.0.1": None, "all://localhost": None},  # No proxy can reach these.
        )

    def give_up(self) -> None:
        """Ends the waiting of all threads."""
        for server in list(self._servers.values()):
            server.is_given_up.set()

    def close(self) -> None:
        self._http.close()
        self._folder.cleanup()

    def locate(self, picture: str) -> str | None:
        """Gives a picture's address or path. None for a name that is no file within the folder."""
        name = picture.replace("\\", "/")
        if is_address(picture):
            old, new = next((pair for pair in self._rewrites if picture.startswith(pair[0])), ("", ""))
            address = new + picture.removeprefix(old)
        elif isinstance(self._base, str):
            address = f"{self._root if name.startswith('/') else self._base}/{escaped(name.lstrip('/'))}"
        else:
            return _file_in(self._base, name) or _file_in(self._base, unquote(name.partition("?")[0]))
        if (bare := without_password(address)) != address:
            self._with_password[bare] = address
        return bare

    def feed(self) -> bytes:
        """Gets the feed, unpacked. Its address may hold a password, so no error repeats that."""
        try:
            most = limits.FEED_BYTES
            fetched = is_address(self._feed) and self._download(self._feed, None, most, _FEED_SECONDS)
            with (fetched.path if fetched else Path(self._feed)).open("rb") as file:
                return unpacked(file, most, f"The feed is larger than {most // 10**6} MB.")
        except Unfetchable as cause:
            raise InvalidRequest(f"The feed {cause}.") from None
        except OSError as error:
            name = "the feed" if "://" in self._feed else clean(self._feed)
            raise InvalidRequest(f"Cannot read {name}: {error.strerror}.") from None

    def picture(self, address: str, known: Source | None) -> Fetched | None:
        """Gets a picture, or None if it is as `known`. Threads may call it at once."""
        if len(address.encode(errors="replace")) > _LONGEST_ADDRESS or not address.isprintable():
            raise Unfetchable(f"has over {_LONGEST_ADDRESS:,} bytes, or a control character")
        if is_address(address):
            address = self._with_password.get(address, address)
            return self._download(address, known, limits.FEED_PICTURE_BYTES, PICTURE_SECONDS)
        if (stamp := stamp_of(address)) and known and stamp == known.etag:
            return None
        try:
            with Path(address).open("rb") as file:
                return Fetched(Path(address), hashlib.file_digest(file, "sha256").hexdigest(), stamp, None)
        except OSError as error:
            raise Unfetchable(f"cannot be read: {error.strerror}") from error

    def _download(self, address: str, known: Source | None, most: int, seconds: float) -> Fetched | None:
        server = self._servers.setdefault(without_password(address).split("/")[2], _Server())
        cause, attempts, answers, resume_at = "was not asked for, as its server keeps failing", 0, 0, 0.0
        while server.wait(resume_at):
            try:
                fetched = self._attempt(address, known, most, seconds)
            except _Passing as failure:
                cause, pause = str(failure), failure.pause
            else:
                server.answers, server.failures = server.answers + 1, 0
                return fetched
            if pause is not None and pause > _LONGEST_PAUSE_SECONDS:
                server.is_given_up.set()
                raise Unfetchable(f"{cause}, and its server asks to wait for {pause:,.0f} seconds")
            # A busy server that serves others meanwhile has not failed: this one must wait its turn.
            attempts = 1 if pause is not None and server.answers > answers else attempts + 1
            answers, backoff = server.answers, FIRST_PAUSE_SECONDS * 2 ** (attempts - 1)
            if pause is not None:
                server.resume_at = max(server.resume_at, time.monotonic() + pause)
            is_patient = pause is not None and pause <= FIRST_PAUSE_SECONDS * 2**ATTEMPTS
            if attempts >= (_ATTEMPTS_IF_BUSY if is_patient else ATTEMPTS):
                server.failures += 1 if pause is None else ATTEMPTS
                if server.failures >= _FAILURES_OF_A_DEAD_HOST:
                    server.is_given_up.set()
                raise Unfetchable(f"{cause}, {attempts} times")
            resume_at = time.monotonic() + backoff
        raise Unfetchable(cause)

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
                if (status := reply.status_code) in (408, 429) or status >= 500:
                    raise _Passing(f"answered {status}", _pause_asked(reply))
                if status != 200:
                    raise Unfetchable(f"answered {status}")
                # Some servers ignore conditions.
                if known and (etag or modified) and (etag, modified) == (known.etag, known.modified):
                    return None
                if (length := reply.headers.get("content-length", "")).isdecimal() and int(length) > most:
                    raise Unfetchable(too_large)
                (handle, path), digest = mkstemp(dir=self._folder.name), hashlib.sha256()
                on_failure.callback(os.unlink, path)
                with os.fdopen(handle, "wb") as file:
                    for piece in reply.iter_bytes():
                        digest.update(piece)
                        file.write(piece)
                        if file.tell() > most:
                            raise Unfetchable(too_large)
                        if time.monotonic() > deadline:
                            raise Unfetchable(f"took over {seconds:g} seconds")
                    size = file.tell()
                on_failure.pop_all()
                return Fetched(Path(path), digest.hexdigest(), etag, modified, size)
        except (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError) as error:
            raise _Passing(f"could not be downloaded ({str(error) or type(error).__name__})") from error
        except (httpx.InvalidURL, UnicodeError):  # Their words may quote a part of the password.
            raise Unfetchable("has a malformed address") from None
        except httpx.HTTPError as error:
            raise Unfetchable(f"cannot be downloaded ({without_password(str(error)).rstrip('.')})") from error


def stamp_of(path: str) -> str | None:
    """Gives what stands in for the ETag of a file, unless that is gone."""
    with suppress(OSError):
        status = Path(path).stat()
        return f"{status.st_size}-{status.st_mtime_ns}"
    return None


def _file_in(folder: Path, name: str) -> str | None:
    try:
        # A feed may be someone else's, and must not reach the other files of this machine.
        path = (folder / name).resolve()
        return str(path) if path.is_relative_to(folder) and path.is_file() else None
    except (OSError, ValueError):
        return None


def _pause_asked(reply: httpx.Response) -> float | None:
    """Reads `Retry-After`, in seconds or as a date. The date is by the server's clock, not ours."""
    asked = reply.headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        if until := parsedate_tz(asked):
            sent = parsedate_tz(reply.headers.get("date", ""))
            return max(0, mktime_tz(until) - (mktime_tz(sent) if sent else time.time()))
        return max(0, float(asked))
    return 0 if reply.status_code == 429 else None
