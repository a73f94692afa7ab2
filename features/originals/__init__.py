"""Finds the picture that another is an altered copy of, by local features. It needs OpenCV."""
