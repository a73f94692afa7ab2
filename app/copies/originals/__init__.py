"""Finds the library images that a picture is a copy of. Only `originals` loads without OpenCV."""
