"""The library as a whole: its size, its lenses and its background work."""
