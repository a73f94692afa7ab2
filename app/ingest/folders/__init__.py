"""Imports and watches folders, and never writes to them."""
