"""A model's files, pinned by revision and content: from a folder, from the cache, or downloaded once."""

import hashlib
import importlib.util
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from likewise.features.errors import ModelUnavailable, how_to_install

_log = logging.getLogger(__name__)
FOLDER_VARIABLE = "LIKEWISE_MODELS"
WEIGHTS = "model.safetensors"
_PACKAGES = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")


class ModelMissing(ModelUnavailable):
    """The extra or a file is not there, as opposed to being there and unusable."""


def require_extra(descriptor: str) -> None:
    importlib.invalidate_caches()
    if not all(importlib.util.find_spec(package) for package in _PACKAGES):
        raise ModelMissing(f"the descriptor {descriptor} is optional: {how_to_install('neural')}")


@dataclass(frozen=True, eq=False)
class Checkpoint:
    descriptor: str
    repository: str
    revision: str
    files: Mapping[str, str]  # SHA-256 by name

    def folder(self) -> Path:
        """Returns a folder with all the files. The network is asked only for one that is missing."""
        require_extra(self.descriptor)
        paths = [self._verified(name, self._at_hand(name) or self._downloaded(name)) for name in self.files]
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
                hf_hub_download(self.repository, name, revision=self.revision, local_dir=self._own_folder())
            )
        except Exception as error:  # Its HTTP client's errors share no base with its own.
            cause = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
            raise ModelMissing(
                f"the file {name} of {self.repository} is not in {self._own_folder() or 'the model cache'}, "
                f"and cannot be downloaded ({cause}). Run `likewise models {self.descriptor}` with a "
                f"network, or set {FOLDER_VARIABLE} to a folder that holds it"
            ) from error

    def _verified(self, name: str, path: Path) -> Path:
        """Checks a file's hash: other weights would silently give vectors that do not fit the stored ones."""
        with suppress(OSError), path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == self.files[name]:
                return path
        raise ModelUnavailable(
            f"{path.resolve()} is unreadable, damaged or not of revision {self.revision[:8]}. Delete it, and "
            f"run `likewise models {self.descriptor}`"
        )
