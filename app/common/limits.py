"""How much one client can ask for. Each is set above what users really bring."""

FILE_BYTES = 256_000_000
UPLOAD_BYTES = 2_000_000_000  # one request with files; they wait on disk, not in memory
FILES = 1000
IN_MEMORY_FILE_BYTES = 32_768
JSON_BYTES = 4_000_000
VECTOR_JSON_BYTES = 32_000_000
MODEL_BYTES = 900_000_000  # Both databases hold a value of 1 GB at most.
DESCRIPTORS = 50  # of the user's own
CATALOGUE_BYTES = 64_000_000
FEED_BYTES = 256_000_000
FEED_PICTURE_BYTES = 50_000_000
PUBLIC_UPLOAD_BYTES = 10_000_000
PUBLIC_JSON_BYTES = 64_000
PUBLIC_UPLOADS_AT_ONCE = 16
PUBLIC_RESULTS = 100
TABLE_COLUMNS = 2_000
TABLE_ROW_CHARACTERS = 1_000_000
METADATA_BYTES = 16_000
WHERE_DEPTH = 6  # SQLite's parser has a small stack
WHERE_COMPARISONS = 50
WHERE_VALUES = 1000
WHERE_CHARACTERS = 1000  # of one text
UPLOADS_AT_ONCE = 32  # fewer than the threads that serve requests, so that searches always find one
VECTOR_LISTS_AT_ONCE = 8  # each takes several times its size in memory
REQUESTS_AT_ONCE = 512
ZIP_IMAGES = 100_000  # a zip's directory stays in memory until its end
SHEET_PICTURES = 1_000  # on a contact sheet; as many as a search finds
LENSES = 100  # each can have two jobs waiting, so this also bounds the queue
COLLECTIONS = 200  # each scores every new image
COLLECTION_MARKS = 20_000

FILE_TOO_LARGE = f"the file is larger than {FILE_BYTES // 1_000_000} MB"
