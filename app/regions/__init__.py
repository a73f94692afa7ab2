"""Searching for a thing inside pictures, and the index of regions that it takes."""
