"""Bytes stored under a content hash."""
