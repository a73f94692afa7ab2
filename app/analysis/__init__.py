"""Reads an image's bytes, and turns them into a thumbnail and raw vectors in decoder processes."""
