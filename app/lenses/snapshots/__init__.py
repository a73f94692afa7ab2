"""The library as embedded by each metric version."""
