"""A model's files, pinned by revision and content: from a folder, from the cache, or downloaded once."""

import hashlib
import importlib.util
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likewise.features.errors import ModelUnavailable, how_to_install
from likewise.features.telemetry import without_telemetry

_log = logging.getLogger(__name__)
FOLDER_VARIABLE = "LIKEWISE_MODELS"
WEIGHTS = "model.safetensors"
_PACKAGES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")


class ModelMissing(ModelUnavailable):
    """The runtime or a file is not there, as opposed to being there and unusable."""


def has_runtime() -> bool:
    """Whether the packages that run a network are installed. It imports none of them."""
    return all(importlib.util.find_spec(package) for package in _PACKAGES)


def require_extra(descriptor: str) -> None:
    importlib.invalidate_caches()
    if not has_runtime():
        raise ModelMissing(
            f"the descriptor {descriptor} needs ONNX Runtime, which on a Mac needs macOS 14. To install it, "
            f"{how_to_install('neural')}"
        )


class Download:
    """How far this process is with a file. `bytes` is those received and those in all, while it lasts."""

    bytes: tuple[int, int] | None = None

    def bar(self) -> Any:
        """Makes a class of progress bars that also report here."""
        from huggingface_hub.utils.tqdm import tqdm

        download = self

        class Bar(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options)  # type: ignore[no-untyped-call]
                self.received = options.get("initial") or 0  # Off a terminal, tqdm does not count.
                self.update(0)

            def update(self, n: float | None = 1) -> Any:
                self.received += n or 0
                # One file may have two bars, for the bytes that arrive and those that are written.
                done, total = download.bytes or (0, 0)
                if total := max(total, int(self.total or 0)):
                    download.bytes = min(max(done, int(self.received)), total), total
                return super().update(n)

        return Bar


@dataclass(frozen=True, eq=False)
class Checkpoint:
    descriptor: str
    repository: str
    revision: str
    files: Mapping[str, str]  # SHA-256 by name
    download: Download = field(default_factory=Download, init=False, repr=False)

    def folder(self) -> Path:
        """Returns a folder with all the files. The network is asked only for one that is missing."""
        require_extra(self.descriptor)
        with without_telemetry():
            paths = [self._verified(n, self._at_hand(n) or self._downloaded(n)) for n in self.files]
        return paths[0].parent

    def _own_folder(self) -> Path | None:
        given = os.environ.get(FOLDER_VARIABLE)
        return Path(given).expanduser() / self.repository.partition("/")[2] if given else None

    def _at_hand(self, name: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        if folder := self._own_folder():
            return folder / name if (folder / name).is_file() else None
        cached = try_to_load_from_cache(self.repository, name, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def _downloaded(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        _log.info("Downloading %s of %s", name, self.repository)
        try:
            return Path(
                hf_hub_download(
                    self.repository,
                    name,
                    revision=self.revision,
                    local_dir=self._own_folder(),
                    tqdm_class=self.download.bar(),
                )
            )
        except Exception as error:  # Its HTTP client's errors share no base with its own.
            _log.warning("The download failed: %r", error)
            raise ModelMissing(
                f"the model {self.repository} cannot be downloaded, because {_cause_of(error)}. Try again "
                f"once that is mended, or run `likewise models {self.descriptor}`. Without a network, set "
                f"{FOLDER_VARIABLE} to a folder that holds the model"
            ) from error
        finally:
            self.download.bytes = None

    def _verified(self, name: str, path: Path) -> Path:
        """Checks a file's hash: other weights would silently give vectors that do not fit the stored ones."""
        with suppress(OSError), path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == self.files[name]:
                return path
        raise ModelUnavailable(
            f"{path.resolve()} is unreadable, damaged or not of revision {self.revision[:8]}. Delete it, and "
            f"run `likewise models {self.descriptor}`"
        )


def _cause_of(error: Exception) -> str:
    """Words why a download failed."""
    from huggingface_hub.errors import HfHubHTTPError

    for failure in (error, error.__cause__):
        if isinstance(failure, HfHubHTTPError):
            return f"Hugging Face answered with status {failure.response.status_code}"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be stored ({error.strerror})"
    return "the server has no connection to Hugging Face"
