"""Ranks the library through a lens."""
