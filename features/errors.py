"""What can go wrong between a file's bytes and its vectors, a missing extra included."""

import importlib
from typing import Any


class FeatureError(Exception):
    """A crop or other input that cannot be used, and the base of this package's errors."""


class UndecodableImage(FeatureError):
    """The bytes are no picture that we can read. The message names the cause."""


class NeedsMemory(UndecodableImage):
    """By its header, the picture needs more memory than was allowed."""

    def __init__(self, byte_count: int) -> None:
        super().__init__(byte_count)
        self.byte_count = byte_count

    def __str__(self) -> str:
        megabytes = self.byte_count // 1_000_000
        return f"too many pixels for a file of this kind and size: they would take {megabytes:,} MB of memory"


class UnsupportedImage(UndecodableImage):
    """The file may well be valid, but is of a kind that we do not read."""

    def __init__(self, format_name: str, kind: str = "") -> None:
        super().__init__(format_name, kind)

    def __str__(self) -> str:
        format_name, kind = self.args
        if kind:
            return f"unsupported kind of {format_name} file: {kind}"
        return f"unsupported format: {format_name}; save the picture as PNG or JPEG"


class MissingDecoder(UndecodableImage):
    """The file's format needs an extra that is not installed. The message says how to install it."""


class UnknownDescriptor(FeatureError):
    """No descriptor has the given name."""


class ModelUnavailable(FeatureError):
    """A neural descriptor lacks its extra or its weights. The message names the command that brings them."""


def how_to_install(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` or `python3 run.py install {extra}` in the likewise checkout'


NEEDS_PYAV = f"videos need an optional decoder: {how_to_install('video')}"


def optional_module(name: str, *, extra: str, format_name: str) -> Any:
    """Imports an extra's module, even one that was installed after this process started."""
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingDecoder(f"{format_name} needs an optional decoder: {how_to_install(extra)}") from error


class UnusableModel(FeatureError):
    """An ONNX file, or the preprocessing that goes with it, gives no vector for a picture."""


class FileUnreadable(UndecodableImage):
    """The file could not be opened or read this time, whatever it holds."""
