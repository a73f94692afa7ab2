"""Divides files that yield several images: a video into shots, a document into pages."""
