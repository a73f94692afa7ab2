"""Takes a set of images out of the library: as a zip, a table, a contact sheet, or files in a folder."""
