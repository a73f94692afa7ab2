"""Runs decoding and fitting in other processes."""
