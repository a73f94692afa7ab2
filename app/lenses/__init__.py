"""Lenses, their adaptation and their metric versions."""
