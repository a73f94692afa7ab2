"""Takes a set of images out of the library: as a zip, a table, or files in a folder."""
