"""Defines the tables. A change here needs a migration; a test compares the two. Times are naive UTC."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers only an INTEGER primary key by itself, and that type already holds 64 bits there.
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# Ranges and sort orders go by code point, whatever the database's locale.
_ORDERED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _counter(name: str) -> sa.Column[Any]:
    return _required(name, sa.BigInteger, server_default="0")


def _owner(name: str, target: str, *, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    """A reference to the row that this one is deleted with."""
    return sa.Column(name, _ID, sa.ForeignKey(target, ondelete="CASCADE"), nullable=nullable, **options)


def _box() -> sa.Column[Any]:
    """Where a thing is in a picture: a list of its left, top, right and bottom edges, in fractions."""
    return sa.Column("box", sa.JSON(none_as_null=True))


def _table(name: str, *parts: sa.schema.SchemaItem, **options: Any) -> sa.Table:
    return sa.Table(name, metadata, *parts, **options)


def _by_image(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A table whose key begins with the `image_id` that its rows are deleted with."""
    return _table(name, _owner("image_id", "images.id", primary_key=True), *parts)


def _numbered(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A table whose ids are never reused."""
    return _table(name, sa.Column("id", _ID, primary_key=True), *parts, sqlite_autoincrement=True)


# One row. `revision` rises with every change to the set of vectors, so other processes can catch up, and
# `label_revision` with every other change that a filter or a sort order can notice.
library = _table(
    "library",
    _required("revision", sa.BigInteger),
    _required("label_revision", sa.BigInteger),
    _required("image_count", sa.BigInteger),
    _required("images_ever_added", sa.BigInteger),
    _required("library_id", sa.Text),
)

# What all the processes of a library must agree on.
settings = _table("settings", sa.Column("name", sa.Text, primary_key=True), _required("value", sa.Text))

# The tables of embedded vectors in pgvector, which are caches and lie outside the migrations.
indexes = _table(
    "indexes",
    sa.Column("model_id", sa.Text, primary_key=True),
    _required("revision", sa.BigInteger),
    _required("built_at", sa.DateTime),
)

# What may belong to a photo: a RAW file, or a video. As a literal, so that a planner sees the partial index.
IS_COMPANION = sa.text("(format = 'RAW' OR kind = 'video' AND part = 0)")
_IS_PART = sa.text("source_id IS NOT NULL")
images = _numbered(
    "images",
    _required("sha256", sa.String(64), unique=True),
    _required("name", sa.Text, index=True),
    _required("sort_name", _ORDERED_TEXT),
    _required("folder", _ORDERED_TEXT, index=True),
    _required("format", sa.Text),
    _required("media_type", sa.Text),
    _required("width", sa.Integer),
    _required("height", sa.Integer),
    _required("byte_size", sa.BigInteger),
    _required("uploaded", sa.Boolean),
    _required("missing", sa.Boolean, index=True),
    _required("added_at", sa.DateTime),
    sa.Column("taken_at", sa.DateTime),
    _required("dated_at", sa.DateTime),
    _required("revision", sa.BigInteger, index=True),
    sa.Column("external_id", sa.Text, unique=True),
    sa.Column("group", sa.Text, index=True),
    sa.Column("metadata", sa.JSON(none_as_null=True)),
    _required("dated_by_file", sa.Boolean, server_default=sa.false()),
    sa.Column("dated_from", sa.Text),  # the source of `dated_at`, if that is not the file itself
    _required("dropped", sa.Boolean, server_default=sa.false()),  # Its feed no longer has it.
    # The EXIF orientation that a sidecar adds to the file's own. The size and the vectors are of the result.
    _required("turn", sa.Integer, server_default="1"),
    _required("redrawn", sa.Integer, server_default="0"),  # how often the same bytes got another look
    sa.Column("partner_id", _ID),  # see `records/partners.py`; derived, and renewed on a restore
    _required("kind", sa.Text, server_default="picture"),  # of its file; or else a video or a document
    # Of a shot or a page: its file's first image, its number from 0, and where it is: see
    # `records/sources.py`, and `Within` in `features/sources/parts.py`.
    sa.Column("source_id", _ID),
    sa.Column("part", sa.Integer),
    sa.Column("within", sa.JSON(none_as_null=True)),
    sa.Index(None, "source_id", "part", sqlite_where=_IS_PART, postgresql_where=_IS_PART),
    sa.Index(None, "sort_name", "id"),
    sa.Index(None, "folder", "sort_name"),
    sa.Index(None, "folder", "partner_id", sqlite_where=IS_COMPANION, postgresql_where=IS_COMPANION),
    sa.Index(None, "dated_at", "id"),
)

# Paths are bytes because file names need not be text.
_IS_DELETED = sa.text("deleted_sha256 IS NOT NULL")
locations = _table(
    "locations",
    sa.Column("directory", sa.LargeBinary, primary_key=True),
    sa.Column("file_name", sa.LargeBinary, primary_key=True),
    sa.Column("image_id", _ID, sa.ForeignKey("images.id", ondelete="SET NULL"), index=True),
    _required("label", sa.Text),
    _required("byte_size", sa.BigInteger),
    _required("modified_ns", sa.BigInteger),
    sa.Column("sidecar_stamp", sa.Text),  # a digest of the sidecars' names, sizes and times, as last read
    sa.Column("sidecar_facts", sa.JSON(none_as_null=True)),
    sa.Column("gaps", sa.Text),  # the file's long runs of zeros, which a copy may yet fill in
    sa.Column("deleted_sha256", sa.String(64)),  # the hash of a file that has no image and is passed over
    sa.Index(None, "deleted_sha256", sqlite_where=_IS_DELETED, postgresql_where=_IS_DELETED),
)

# The folders of an image's locations, other than its own, for filters.
copy_folders = _by_image(
    "copy_folders",
    sa.Column("folder", _ORDERED_TEXT, primary_key=True),
    sa.Index(None, "folder", "image_id"),
)

# The files and directories of imported folders that the last look could not read.
refusals = _numbered(
    "refusals",
    _required("path", sa.LargeBinary, unique=True),
    _required("label", sa.Text),
    _required("error", sa.Text),
)

removals = _table(
    "removals",
    sa.Column("image_id", _ID, primary_key=True, autoincrement=False),
    _required("revision", sa.BigInteger, index=True),
)

# The bytes of images that the user deleted or replaced, which imports skip.
unwanted = _table("unwanted", sa.Column("sha256", sa.String(64), primary_key=True))

tags = _by_image(
    "tags",
    sa.Column("tag", _ORDERED_TEXT, primary_key=True),
    _required("is_keyword", sa.Boolean, server_default=sa.false()),  # The photo gave it, not the user.
    sa.Index(None, "tag", "image_id"),
)

# The paths of a photo's keywords, such as `Animals|Birds|Heron`, and each start of one with several levels.
hierarchies = _by_image(
    "hierarchies",
    sa.Column("path", _ORDERED_TEXT, primary_key=True),
    sa.Index(None, "path", "image_id"),
)

# What a photo says of itself, for those that say anything. The last four columns are what the others, the
# keywords and the date are derived from again when a sidecar changes.
photo_facts = _by_image(
    "photo_facts",
    sa.Column("caption", sa.Text),
    sa.Column("rating", sa.Integer, index=True),  # 1 to 5, or -1 for rejected
    sa.Column("camera", _ORDERED_TEXT, index=True),
    sa.Column("lens", _ORDERED_TEXT),
    sa.Column("latitude", sa.Float, index=True),
    sa.Column("longitude", sa.Float),
    sa.Column("embedded", sa.JSON(none_as_null=True)),
    sa.Column("offered_keywords", sa.JSON(none_as_null=True)),  # each became a tag once, and never does again
    sa.Column("named_at", sa.DateTime),  # the date in its name, which outlasts a renaming
    sa.Column("own_date", sa.DateTime),  # what `images.dated_at` was before another source replaced it
)

# What the sidecars that were uploaded with an image say, in the form of `locations.sidecar_facts`.
uploaded_sidecars = _by_image("uploaded_sidecars", _required("facts", sa.JSON))

# Images of an earlier format, whose files are still to be read again.
unread_photos = _by_image("unread_photos")

# Images whose sidecars ask for another `turn` than they have.
unturned_photos = _by_image("unturned_photos")

# The plain values of `images.metadata` once more, for filters: as text, and as the number that it reads as.
_IS_NUMBER = sa.text("number IS NOT NULL")
attributes = _by_image(
    "attributes",
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
    sa.Column("number", sa.Float),
    sa.Column("variants", sa.Text),  # those that have the value, as in ",0,3,"; null for all
    sa.Index(None, "key", "value", "image_id"),
    sa.Index(None, "key", "number", "image_id", sqlite_where=_IS_NUMBER, postgresql_where=_IS_NUMBER),
)

# The variants of a product that an image shows, if it shows several. `fields` has the keys of the metadata
# in which they differ, and the ids of its product and its own.
variants = _by_image(
    "variants",
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    _required("fields", sa.JSON),
)

# The SKUs and product ids that find an image, as its external id does.
aliases = _by_image("aliases", sa.Column("name", sa.Text, primary_key=True, index=True))

# When a sale begins or ends, the variant of this `number` gets these `prices`.
price_changes = _by_image(
    "price_changes",
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("due_at", sa.DateTime, primary_key=True, index=True),
    _required("prices", sa.JSON),
)

feeds = _table(
    "feeds",
    sa.Column("name", sa.Text, primary_key=True),
    _required("keys", sa.JSON),  # of the metadata, which it has set and must clear once it no longer does
    sa.Column("ending", sa.JSON(none_as_null=True)),  # by which the next sync tells whether it is cut off
    sa.Column("placeholders", sa.JSON(none_as_null=True)),  # how to tell its servers' "no image" files
)

# The images that a sync has described. `digest` is of their variants and aliases.
feed_images = _by_image(
    "feed_images",
    _required("feed", sa.Text),
    _required("product", sa.Text),
    _required("digest", sa.Text),
)

# Where a sync got an image from, and how to ask there whether it has changed.
feed_pictures = _by_image(
    "feed_pictures",
    sa.Column("address", sa.Text, primary_key=True, index=True),
    sa.Column("etag", sa.Text),
    sa.Column("modified", sa.Text),
    _required("checked_at", sa.DateTime),
)

vectors = _by_image(
    "vectors",
    sa.Column("fingerprint", sa.Text, primary_key=True),
    _required("data", sa.LargeBinary),
)

# The user's own descriptors. One without a `model` has vectors that the user supplies.
descriptors = _table(
    "descriptors",
    sa.Column("name", sa.Text, primary_key=True),
    _required("size", sa.Integer),
    _required("fingerprint", sa.Text),
    sa.Column("preprocessing", sa.JSON(none_as_null=True)),
    _counter("arrivals"),  # vectors ever supplied
    sa.Column("model", sa.LargeBinary),
)

# Vectors that were made from the thumbnail while the original was offline, and are to be made again.
provisional_vectors = _by_image("provisional_vectors", sa.Column("fingerprint", sa.Text, primary_key=True))

# What copies of a picture have in common. The index lets all hashes be read without the miniatures.
sketches = _by_image(
    "sketches",
    _required("hash", sa.BigInteger, index=True),
    _required("miniature", sa.LargeBinary),
)

# Images that share a `number` were declared not to be duplicates of each other.
dismissals = _table(
    "dismissals",
    sa.Column("number", _ID, primary_key=True),
    _owner("image_id", "images.id", primary_key=True, index=True),
)

# A cache of whether two images' pixels are the same. `basis` names what was compared, and how.
comparisons = _table(
    "comparisons",
    _owner("a", "images.id", primary_key=True),
    _owner("b", "images.id", primary_key=True, index=True),
    _required("basis", sa.Text),
    _required("same", sa.Boolean),
)

# The index of originals, which is a cache. It has one vocabulary, and is on for as long as the settings say.
vocabularies = _numbered("vocabularies", _required("content", sa.LargeBinary))

# An image's points of interest, as that vocabulary codes them. Processes catch up by the ids.
local_features = _numbered(
    "local_features",
    _owner("image_id", "images.id", unique=True),
    _required("hash", sa.BigInteger),  # of its sketch
    _required("points", sa.LargeBinary),
)

# Pairs that the index has found. `changes` lists what was done to the one to make the other.
edits = _numbered(
    "edits",
    _owner("original_id", "images.id", index=True),
    _owner("edit_id", "images.id", index=True),
    _required("changes", sa.JSON),
)

# The index of regions, which is a cache too, and is on for as long as the settings say. `codes` is empty for
# an image that could not be read.
regions = _numbered(
    "regions", _owner("image_id", "images.id", unique=True), _required("codes", sa.LargeBinary)
)

# Images that can still be restored. To every other table they are deleted.
trash = _table(
    "trash",
    sa.Column("id", _ID, primary_key=True, autoincrement=False),
    _required("sha256", sa.String(64), index=True),
    _required("uploaded", sa.Boolean),
    _required("trashed_at", sa.DateTime, index=True),
    _required("image", sa.JSON),
    sa.Column("merged_into", _ID, index=True),
    sa.Column("source_id", _ID, index=True),
)

# The rows that went with an image in the trash, as JSON. `row_id` is that of a row that others refer to.
trashed_rows = _numbered(
    "trashed_rows",
    _owner("trash_id", "trash.id", index=True),
    _required("table_name", sa.Text),
    sa.Column("row_id", _ID),
    _required("content", sa.JSON),
    sa.Index(None, "table_name", "row_id"),
)

# What was said of the images of a merge that can be undone: see `records/merging.py`. The images may be in
# the trash or gone. `content` is a row of the table `kind`, so a migration of that must change it too.
claims = _numbered(
    "claims",
    _required("kind", sa.Text, index=True),
    _required("key", sa.Text),
    _required("image_id", _ID, index=True),
    _required("other_id", _ID, index=True),
    _required("content", sa.JSON),
    _required("moves", sa.JSON),
    sa.Column("overruled_at", sa.BigInteger),
)

# The image that each merged copy became. Click records go on naming the copy, and are read through this.
merged_copies = _table(
    "merged_copies",
    sa.Column("copy_id", _ID, primary_key=True),
    _owner("image_id", "images.id", primary_key=True, index=True),
    sa.Column("facts", sa.JSON(none_as_null=True)),  # what the copy said of itself
    _counter("depth"),  # how many merges lead from the copy to the image
)

# Browser sessions that were signed out of, until they would have expired.
ended_sessions = _table(
    "ended_sessions",
    sa.Column("digest", sa.Text, primary_key=True),
    _required("expires_at", sa.DateTime),
)

queries = _numbered(
    "queries",
    _required("public_id", sa.Text),  # what clients know as its `query_id`
    _required("expires_at", sa.DateTime, index=True),
    sa.Column("text", sa.Text, index=True),  # A query by words has no examples.
    sa.Column("but", sa.Text),  # words for how the results should differ from the examples
    sa.Column("without", sa.Text),  # words for what they should not show
    sa.Column("colour", sa.Text),  # as #rrggbb; the only example is then a swatch of it
    # It looks for a thing inside pictures. That must still be known when its examples have been deleted.
    _required("inside", sa.Boolean, server_default=sa.false()),
    sa.UniqueConstraint("public_id", name="uq_queries_token"),
)

# One example of a query: a library image, or a small copy of a picture from outside. Those of a thing
# inside pictures have boxes.
examples = _numbered(
    "examples",
    _owner("query_id", "queries.id", index=True),
    _owner("image_id", "images.id", nullable=True, index=True),
    sa.Column("picture", sa.LargeBinary),
    _box(),
)

example_vectors = _table(
    "example_vectors",
    _owner("example_id", "examples.id", primary_key=True),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    _required("data", sa.LargeBinary),
)

lenses = _numbered(
    "lenses",
    _required("name", sa.Text, unique=True),
    _required("descriptors", sa.JSON),
    _required("learner", sa.Text),
    _required("parameters", sa.JSON),
    sa.Column("adapt_after", sa.Integer),
    _required("active_version", sa.Integer),
    _required("pinned", sa.Boolean),
    _required("adapted_version", sa.Integer),
    _required("last_version", sa.Integer),
    _required("feedback_revision", sa.BigInteger),
    _required("adapted_revision", sa.BigInteger),
    _required("reset_revision", sa.BigInteger),
    _required("note", sa.Text),
    sa.Column("estimate", sa.JSON(none_as_null=True)),
    _required("learns_early", sa.Boolean, server_default=sa.false()),
    _counter("withdrawn_revision"),
    _counter("clicks"),
    _counter("clicked_searches"),
    _counter("adapted_clicked_searches"),
    sa.Column("aspects", sa.JSON(none_as_null=True)),
    sa.Column("gained_descriptors", sa.JSON(none_as_null=True)),
    _counter("things_revision"),
)

# Version 0 is the lens without learning, and is replaced as the library grows. The others never change,
# but lose their `model` when they are pruned.
metrics = _numbered(
    "metrics",
    _owner("lens_id", "lenses.id"),
    _required("version", sa.BigInteger),
    _required("model_id", sa.Text),
    _required("fingerprints", sa.JSON),
    _required("recipe", sa.Text),
    _required("note", sa.Text),
    sa.Column("estimate", sa.JSON(none_as_null=True)),
    _required("judgements", sa.Integer),
    _required("pairs", sa.Integer),
    _required("image_count", sa.BigInteger),
    _required("images_ever_added", sa.BigInteger),
    _required("created_at", sa.DateTime),
    _required("pruned", sa.Boolean),
    sa.Column("model", sa.LargeBinary),
    _counter("clicks"),
    sa.Column("basis", sa.Text),
    sa.Column("aspects", sa.JSON(none_as_null=True)),
    sa.Column("mix", sa.JSON(none_as_null=True)),
    sa.UniqueConstraint("lens_id", "version"),
)

feedback = _numbered(
    "feedback",
    _owner("lens_id", "lenses.id"),
    sa.Column("key", sa.Text),
    _owner("image_id", "images.id", nullable=True, index=True),
    _owner("query_id", "queries.id", nullable=True, index=True),
    _required("updated_at", sa.DateTime),
    sa.UniqueConstraint("lens_id", "key"),
)

# `relevant` is null for a result that was shown and not marked; `position` for one marked and not shown.
# `guessed_position` stands in for `position` in learning, and is never presented as what the user saw.
marks = _table(
    "marks",
    _owner("feedback_id", "feedback.id", primary_key=True),
    _owner("image_id", "images.id", primary_key=True, index=True),
    sa.Column("relevant", sa.Boolean),
    sa.Column("position", sa.Integer),
    sa.Column("guessed_position", sa.Integer),
    _required("revision", sa.BigInteger),
    _box(),
)

# When each mark was last set or withdrawn, which outlives the mark. `subject` names its query, or else a
# click record or a pair's other end. `verdict` is null for a withdrawal, `decided_at` if a file had none.
decisions = _table(
    "decisions",
    _owner("lens_id", "lenses.id", primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("image_id", _ID, primary_key=True, autoincrement=False),
    sa.Column("verdict", sa.Boolean),
    sa.Column("decided_at", sa.DateTime),
)

# One row for each search, apart from the far fewer judgements, whose ids and keys it shares. The lists
# may name images that have since been deleted or merged.
clicks = _table(
    "clicks",
    sa.Column("id", _ID, primary_key=True, autoincrement=False),
    _owner("lens_id", "lenses.id"),
    sa.Column("key", sa.Text),
    _owner("image_id", "images.id", nullable=True, index=True),
    _owner("query_id", "queries.id", nullable=True, index=True),
    _required("updated_at", sa.DateTime),
    _required("shown", sa.JSON),
    _required("clicked", sa.JSON),
    _required("chosen", sa.JSON),
    _required("has_click", sa.Boolean),
    _required("revision", sa.BigInteger),
    sa.Column("visitor", sa.Integer),  # 16 bits of a keyed hash of the address, if the public key reported it
    sa.UniqueConstraint("lens_id", "key"),
    sa.Index(None, "lens_id", "visitor"),
    sa.Index(None, "lens_id", "id"),
    sa.Index(None, "lens_id", "has_click", "id"),
)

# The searches that a storefront made on one day, and how many of them had a click.
traffic = _table(
    "traffic",
    _owner("lens_id", "lenses.id", primary_key=True),
    sa.Column("day", sa.Text, primary_key=True),  # in UTC, as 2024-12-31
    _required("searches", sa.BigInteger),
    _required("clicked", sa.BigInteger),
)

# A storefront's searches with a click, for as long as they take events, so that each click counts once.
visits = _table(
    "visits",
    sa.Column("key", sa.Text, primary_key=True),
    _required("expires", sa.BigInteger),  # in seconds since 1970
    sa.Column("visitor", sa.Integer),
    _required("clicked", sa.Text),  # a JSON list
)

# A lens's latest interleaving of two versions. `wins` and `losses` count votes, for the challenger.
experiments = _numbered(
    "experiments",
    _owner("lens_id", "lenses.id", unique=True),
    _required("challenger", sa.BigInteger),
    _required("baseline", sa.BigInteger),
    _required("roll_back", sa.Boolean),
    _required("rolled_back", sa.Boolean),
    _required("searches", sa.BigInteger),
    _required("wins", sa.BigInteger),
    _required("losses", sa.BigInteger),
    _required("started_at", sa.DateTime),
    sa.Column("ended_at", sa.DateTime),
)

# A visitor's part in a running experiment. `margin` is the challenger's won searches less its lost ones.
ballots = _table(
    "ballots",
    _owner("experiment_id", "experiments.id", primary_key=True),
    sa.Column("visitor", sa.Integer, primary_key=True, autoincrement=False),
    _required("searches", sa.BigInteger),
    _required("margin", sa.BigInteger),
)

# `source` names the kind of label that a pair was made from, and is null where the user graded it.
pairs = _numbered(
    "pairs",
    _owner("lens_id", "lenses.id"),
    _owner("a", "images.id", index=True),
    _owner("b", "images.id", index=True),
    _required("similarity", sa.Float),
    sa.Column("source", sa.Text),
    _required("revision", sa.BigInteger),
    sa.UniqueConstraint("lens_id", "a", "b"),
)

# `revision` rises with every change to what the user said, and members are due while `sorted_revision`,
# `sorted_library_revision` or `sorted_model_id` lags. `query` is the search that the collection began with.
# A member is new if its id is above `seen_image_id`. `may_gain` and `may_lose` say whether the changes since
# the last sorting are a reason for unmarked images to join, and to leave.
collections = _numbered(
    "collections",
    _required("name", sa.Text, unique=True),
    _owner("lens_id", "lenses.id", index=True),
    _required("created_at", sa.DateTime),
    _required("threshold", sa.Float),
    sa.Column("query_id", _ID, sa.ForeignKey("queries.id", ondelete="SET NULL"), index=True),
    _required("seen_image_id", sa.BigInteger),
    _required("revision", sa.BigInteger),
    _required("sorted_revision", sa.BigInteger),
    _required("sorted_library_revision", sa.BigInteger),
    _required("sorted_model_id", sa.Text),
    sa.Column("estimate", sa.JSON(none_as_null=True)),
    _required("may_gain", sa.Boolean, server_default=sa.true()),
    _required("may_lose", sa.Boolean, server_default=sa.true()),
    _required("inside", sa.Boolean, server_default=sa.false()),  # It is of a thing inside pictures.
)

collection_marks = _table(
    "collection_marks",
    _owner("collection_id", "collections.id", primary_key=True),
    _owner("image_id", "images.id", primary_key=True, index=True),
    _required("relevant", sa.Boolean),
    _box(),
)

# The images that are in a collection, whether by a mark or by its classifier. A dropped one keeps its row
# for the day that it returns, so readers use `MEMBERS` in `records/collections.py`.
collection_members = _table(
    "collection_members",
    _owner("collection_id", "collections.id", primary_key=True),
    _owner("image_id", "images.id", primary_key=True, index=True),
)

# `due_at` is when a queued job may start, and when a running job's lease runs out. A job without a lens
# sorts the collections, builds an index, or is a batch of an import, with a `task` and a `result`.
jobs = _numbered(
    "jobs",
    _required("kind", sa.Text),
    _owner("lens_id", "lenses.id", nullable=True, index=True),
    _required("state", sa.Text, index=True),
    _required("progress", sa.Float),
    sa.Column("error", sa.Text),
    _required("attempts", sa.Integer),
    _required("created_at", sa.DateTime),
    _required("due_at", sa.DateTime),
    sa.Column("task", sa.JSON(none_as_null=True)),
    sa.Column("result", sa.JSON(none_as_null=True)),
)
