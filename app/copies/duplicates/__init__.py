"""Finds copies among the images, for the user to review."""
