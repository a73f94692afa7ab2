"""Compares learners on labelled pictures, by simulated feedback."""
