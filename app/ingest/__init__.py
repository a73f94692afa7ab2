"""Brings pictures into the library."""
