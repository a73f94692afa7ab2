"""Keeps blobs in an S3 bucket. The endpoint, region and credentials are boto3's own settings."""

import logging
import random
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import compress
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from likewise.storage.blobs.base import KEY, checked
from likewise.storage.blobs.copies import LocalCopies
from likewise.storage.db.base import chunks
from likewise.storage.errors import BlobMissing, StorageError, Unavailable

_log = logging.getLogger(__name__)
_AT_ONCE = 16
_IN_MEMORY_BYTES = 4_000_000
_REST_SECONDS = 1.0
_ATTEMPTS = 3
_ABSENT = "NoSuchKey"
_BACKOFF_SECONDS = 0.5
# Servers send these families of codes with various statuses, or with none for one object of many.
_TEMPORARY_CODE = re.compile(
    "SlowDown|Throttl|TooManyRequests|RequestLimitExceeded|RequestTime|InternalError|ServiceUnavailable"
    "|OperationAborted|ConditionalRequestConflict|PriorRequestNotComplete"
)
_CONFIG = Config(
    connect_timeout=2,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
    max_pool_connections=4 * _AT_ONCE,
    tcp_keepalive=True,
)


class S3BlobStore:
    """One object a blob. `location` is `s3://BUCKET/PREFIX`."""

    def __init__(self, location: str) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/"
        self._outage, self._rest_until = "", 0.0
        self._copies = LocalCopies()
        try:
            self._client: Any = boto3.Session().client("s3", config=_CONFIG)
        except (BotoCoreError, ValueError) as error:
            raise StorageError(f"The object store's settings are wrong: {error}.") from error
        self._client.meta.events.register("needs-retry.s3", _retry_delay)

    def put(self, key: str, content: bytes) -> None:
        with self._calling():
            self._client.put_object(**self._named(key), Body=content)

    def put_file(self, key: str, file: BinaryIO) -> None:
        file.seek(0)
        with self._calling():
            self._client.put_object(**self._named(key), Body=file)
        self._copies.forget([key])  # It may be of a damaged object, which this has mended.

    def path_of(self, key: str) -> Path:
        return self._copies.path_of(checked(key), self._fetch)

    def _fetch(self, key: str, target: IO[bytes]) -> None:
        with self._calling(), closing(self._client.get_object(**self._named(key))["Body"]) as body:
            shutil.copyfileobj(body, target)

    def open(self, key: str) -> BinaryIO:
        """Fetches it whole, so that an outage is an error here and not half an answer to a client."""
        with ExitStack() as on_failure:
            self._fetch(
                key, file := on_failure.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))
            )
            on_failure.pop_all()
        file.seek(0)
        return cast("BinaryIO", file)

    def absent(self, keys: Collection[str]) -> set[str]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return set(keys) - set(compress(keys, pool.map(self._has, keys)))

    def delete(self, *keys: str) -> set[str]:
        self._copies.forget(keys)
        left, refused = set(keys), dict[str, str]()
        try:
            # boto3 does not retry what a successful answer reports of single objects.
            for attempt in range(_ATTEMPTS):
                for some in chunks([key for key in left if not attempt or _is_temporary(refused[key])]):
                    time.sleep(_backoff(attempt))
                    refused |= (codes := self._delete(some))
                    left -= set(some) - codes.keys()
        except StorageError as error:
            _log.warning("Unused objects stay until the next sweep. %s", error)
        if reasons := ", ".join(sorted({refused[key] for key in left & refused.keys()})):
            _log.warning("The object store did not delete %d unused objects: %s.", len(left), reasons)
        return left

    def stored_before(self, moment: float) -> Iterator[str]:
        with self._calling():
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix
            ):
                for entry in page.get("Contents", ()):
                    key = entry["Key"].rpartition("/")[2]
                    if KEY.fullmatch(key) and entry["LastModified"].timestamp() < moment:
                        yield key

    def ping(self) -> None:
        with self._calling():
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=f"{self._prefix}ping", MaxKeys=1)

    def _delete(self, keys: Sequence[str]) -> dict[str, str]:
        """Deletes objects, and returns the error code of each that stays."""
        names = {self._named(key)["Key"]: key for key in keys}
        with self._calling():
            answer = self._client.delete_objects(
                Bucket=self._bucket, Delete={"Objects": [{"Key": name} for name in names], "Quiet": True}
            )
        codes = {error.get("Key"): error.get("Code", "no reason") for error in answer.get("Errors", ())}
        return {key: codes[name] for name, key in names.items() if codes.get(name, _ABSENT) != _ABSENT}

    def _has(self, key: str) -> bool:
        try:
            with self._calling():
                self._client.head_object(**self._named(key))
        except BlobMissing:
            return False
        return True

    def _named(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": f"{self._prefix}{checked(key)[:2]}/{key}"}

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Translates boto3's errors. Just after an outage it fails at once, lest every file retry."""
        if time.monotonic() < self._rest_until:
            raise Unavailable(self._outage)
        try:
            yield
        except (NoCredentialsError, ParamValidationError) as error:
            raise StorageError(
                f"The object store's settings are wrong: {str(error).splitlines()[-1]}."
            ) from error
        except (BotoCoreError, ClientError) as error:
            code, status = _code_and_status(error.response if isinstance(error, ClientError) else {})
            code = code or type(error).__name__
            if code in ("404", _ABSENT):
                raise BlobMissing("The object store has no such file.") from None
            if _is_temporary(code, status):
                self._outage = f"The object store cannot answer at the moment: {code}. Try again later."
            elif status < 500:
                raise StorageError(
                    f"The object store refuses the bucket {self._bucket!r}: {code}."
                ) from error
            else:
                self._outage = f"The object store cannot be reached: {code}."
            self._rest_until = time.monotonic() + _REST_SECONDS
            raise Unavailable(self._outage) from error


def _code_and_status(answer: Mapping[str, Any]) -> tuple[str, int]:
    status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    return answer.get("Error", {}).get("Code") or "", status


def _is_temporary(code: str, status: int = 200) -> bool:
    return status in (408, 429) or _TEMPORARY_CODE.search(code) is not None


def _retry_delay(response: tuple[object, Any] | None, attempts: int, **_: object) -> float | None:
    """Returns the wait after the temporary answers that boto3 does not retry by itself."""
    is_due = response and attempts < _ATTEMPTS and _is_temporary(*_code_and_status(response[1]))
    return _backoff(attempts) if is_due else None


def _backoff(attempts: int) -> float:
    return random.uniform(0, _BACKOFF_SECONDS * attempts)
