"""Decoding, descriptors and their projection. Arrays in, arrays out."""
