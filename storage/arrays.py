"""Packs arrays plus JSON as one run of bytes: the form of stored models. No pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likewise.storage.errors import StorageError

Ids = NDArray[np.int64]
Vectors = NDArray[np.float32]
Arrays = dict[str, NDArray[Any]]

_DESCRIPTION = "description.json"


def pack(description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(_DESCRIPTION, json.dumps(description))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[dict[str, Any], Arrays]:
    """Reads what `pack` wrote. Raises `StorageError` when a checksum or the structure is wrong."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return json.loads(archive.read(_DESCRIPTION)), {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name != _DESCRIPTION
            }
    except Exception as error:  # a damaged header can call on any decompressor, each with its own errors
        if isinstance(error, MemoryError):
            raise
        raise StorageError(f"Stored arrays are damaged: {error}.") from error
