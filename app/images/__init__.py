"""Keeps a library's images: their records, files, labels, copies and trash."""
