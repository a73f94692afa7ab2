"""Benchmarks of videos and documents."""
