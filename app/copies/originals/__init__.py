"""Finds the library images that a picture is a copy of. Only `switch` loads without OpenCV."""
