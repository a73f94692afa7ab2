"""Nearest-neighbour search over embedded vectors."""
