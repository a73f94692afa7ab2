"""The table of blob stores."""

from collections.abc import Callable, Mapping

from likewise.storage.blobs.base import BlobStore
from likewise.storage.blobs.files import FileBlobStore


def _in_s3(location: str, durable: bool) -> BlobStore:
    from likewise.storage.blobs.s3 import S3BlobStore  # of an optional extra

    return S3BlobStore(location)


BLOB_STORES: Mapping[str, Callable[[str, bool], BlobStore]] = {"file": FileBlobStore, "s3": _in_s3}
