"""Duplicates, and the originals of altered copies."""
