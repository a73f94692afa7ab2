"""One reader for each format that needs more than a plugin of Pillow."""
