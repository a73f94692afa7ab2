"""Backs up, checks and moves a library."""
