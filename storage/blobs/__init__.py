"""Stores bytes under their content hash."""
