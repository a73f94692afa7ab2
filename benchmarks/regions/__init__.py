"""Searches for a thing inside pictures: what they find, and what they cost."""
