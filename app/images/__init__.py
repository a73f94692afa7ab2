"""The images of a library: their records, files, labels, copies and trash."""
