"""Clicks, the trash, ended sessions, refused files, caches about images, and plainer names of ids.

Collections, with their marks and members. Feeds, variants, and a storefront's traffic.
The user's own descriptors, and the index of originals.
Queries get words beside their examples.
Stored images get local file dates, a natural order of names, and the folders of their copies.
Metadata that reads as a number is indexed as one.
"""

import re
import secrets
from datetime import UTC

import sqlalchemy as sa
from alembic import op

from likewise.storage.numbers import as_number

revision = "2"
down_revision = "1"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "provisional_vectors",
        _owner("provisional_vectors", "image_id", "images"),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "fingerprint", name=op.f("pk_provisional_vectors")),
    )
    op.create_table(
        "comparisons",
        _owner("comparisons", "a", "images"),
        _owner("comparisons", "b", "images"),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("same", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("a", "b", name=op.f("pk_comparisons")),
    )
    _index("comparisons", "b")
    op.create_table(
        "trash",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("uploaded", sa.Boolean(), nullable=False),
        sa.Column("trashed_at", sa.DateTime(), nullable=False),
        sa.Column("image", sa.JSON(), nullable=False),
        sa.Column("merged_into", ID),
        sa.Column("merge", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trash")),
    )
    _index("trash", "sha256")
    _index("trash", "trashed_at")
    op.create_table(
        "trashed_rows",
        sa.Column("id", ID, nullable=False),
        _owner("trashed_rows", "trash_id", "trash"),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("row_id", ID),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trashed_rows")),
        sqlite_autoincrement=True,
    )
    _index("trashed_rows", "trash_id")
    _index("trashed_rows", "table_name", "row_id")
    op.create_table(
        "ended_sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_ended_sessions")),
    )
    renamed = {"library": "library_id", "metrics": "model_id", "indexes": "model_id", "queries": "public_id"}
    for table, name in renamed.items():
        op.alter_column(table, "token", new_column_name=name)
    for words in ("but", "without"):
        op.add_column("queries", sa.Column(words, sa.Text()))
    _date_in_local_time()
    _note_file_dates()
    _add_clicks()
    _add_refusals()
    _add_copy_folders()
    _sort_names_naturally()
    _index_numbers()
    _add_photo_facts()
    _add_collections()
    _add_feeds()
    _add_traffic()
    _add_descriptors()
    _add_originals()


def _add_originals() -> None:
    def numbered(name: str, *parts: sa.schema.SchemaItem) -> None:
        key = sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}"))
        op.create_table(name, sa.Column("id", ID, nullable=False), *parts, key, sqlite_autoincrement=True)

    numbered("vocabularies", sa.Column("content", sa.LargeBinary(), nullable=False))
    numbered(
        "local_features",
        _owner("local_features", "image_id", "images"),
        sa.Column("hash", sa.BigInteger(), nullable=False),
        sa.Column("points", sa.LargeBinary(), nullable=False),
        sa.UniqueConstraint("image_id", name=op.f("uq_local_features_image_id")),
    )
    numbered(
        "edits",
        _owner("edits", "original_id", "images"),
        _owner("edits", "edit_id", "images"),
        sa.Column("changes", sa.JSON(), nullable=False),
    )
    _index("edits", "original_id")
    _index("edits", "edit_id")


def _add_descriptors() -> None:
    op.create_table(
        "descriptors",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("preprocessing", sa.JSON(none_as_null=True)),
        sa.Column("arrivals", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("model", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_descriptors")),
    )


def _add_feeds() -> None:
    op.add_column("images", sa.Column("dropped", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("attributes", sa.Column("variants", sa.Text()))
    op.create_table(
        "variants",
        _owner("variants", "image_id", "images"),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "number", name=op.f("pk_variants")),
    )
    op.create_table(
        "aliases",
        _owner("aliases", "image_id", "images"),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "name", name=op.f("pk_aliases")),
    )
    _index("aliases", "name")
    op.create_table(
        "feeds",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("keys", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_feeds")),
    )
    op.create_table(
        "feed_images",
        _owner("feed_images", "image_id", "images"),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("feed", "product", "digest")),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_feed_images")),
    )
    op.create_table(
        "feed_pictures",
        _owner("feed_pictures", "image_id", "images"),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("etag", sa.Text()),
        sa.Column("modified", sa.Text()),
        sa.Column("checked_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "address", name=op.f("pk_feed_pictures")),
    )
    _index("feed_pictures", "address")


def _add_traffic() -> None:
    op.create_table(
        "traffic",
        _owner("traffic", "lens_id", "lenses"),
        sa.Column("day", sa.Text(), nullable=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("searches", "clicked")),
        sa.PrimaryKeyConstraint("lens_id", "day", name=op.f("pk_traffic")),
    )
    op.create_table(
        "experiments",
        sa.Column("id", ID, nullable=False),
        _owner("experiments", "lens_id", "lenses"),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("challenger", "baseline")),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("roll_back", "rolled_back")),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("searches", "wins", "losses")),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_experiments")),
        sa.UniqueConstraint("lens_id", name=op.f("uq_experiments_lens_id")),
        sqlite_autoincrement=True,
    )
    settings = sa.table("settings", sa.column("name"), sa.column("value"))
    op.execute(settings.insert().values(name="storefront_secret", value=secrets.token_hex(32)))


def _add_collections() -> None:
    started_with = sa.ForeignKey("queries.id", name=op.f("fk_collections_query_id"), ondelete="SET NULL")
    op.create_table(
        "collections",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        _owner("collections", "lens_id", "lenses"),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("threshold", sa.Float(), nullable=False),
        sa.Column("query_id", ID, started_with),
        sa.Column("seen_image_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("sorted_revision", sa.BigInteger(), nullable=False),
        sa.Column("sorted_library_revision", sa.BigInteger(), nullable=False),
        sa.Column("sorted_model_id", sa.Text(), nullable=False),
        sa.Column("estimate", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collections")),
        sa.UniqueConstraint("name", name=op.f("uq_collections_name")),
        sqlite_autoincrement=True,
    )
    _index("collections", "lens_id")
    _index("collections", "query_id")
    op.create_table(
        "collection_marks",
        _owner("collection_marks", "collection_id", "collections"),
        _owner("collection_marks", "image_id", "images"),
        sa.Column("relevant", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "image_id", name=op.f("pk_collection_marks")),
    )
    _index("collection_marks", "image_id")
    op.create_table(
        "collection_members",
        _owner("collection_members", "collection_id", "collections"),
        _owner("collection_members", "image_id", "images"),
        sa.PrimaryKeyConstraint("collection_id", "image_id", name=op.f("pk_collection_members")),
    )
    _index("collection_members", "image_id")


def _add_photo_facts() -> None:
    ordered_text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "photo_facts",
        _owner("photo_facts", "image_id", "images"),
        sa.Column("caption", sa.Text()),
        sa.Column("rating", sa.Integer()),
        sa.Column("camera", ordered_text),
        sa.Column("lens", ordered_text),
        sa.Column("latitude", sa.Float()),
        sa.Column("longitude", sa.Float()),
        sa.Column("embedded", sa.JSON(none_as_null=True)),
        sa.Column("offered_keywords", sa.JSON(none_as_null=True)),
        sa.Column("named_at", sa.DateTime()),
        sa.Column("own_date", sa.DateTime()),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_photo_facts")),
    )
    for column in ("rating", "camera", "latitude"):
        _index("photo_facts", column)
    op.create_table(
        "unread_photos",
        _owner("unread_photos", "image_id", "images"),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_unread_photos")),
    )
    op.execute("INSERT INTO unread_photos (image_id) SELECT id FROM images")
    op.add_column("images", sa.Column("dated_from", sa.Text()))
    op.add_column("locations", sa.Column("sidecar_stamp", sa.Text()))
    op.add_column("locations", sa.Column("sidecar_facts", sa.JSON(none_as_null=True)))
    op.add_column("tags", sa.Column("is_keyword", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("merged_copies", sa.Column("facts", sa.JSON(none_as_null=True)))


def _add_copy_folders() -> None:
    table = op.create_table(
        "copy_folders",
        _owner("copy_folders", "image_id", "images"),
        sa.Column("folder", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "folder", name=op.f("pk_copy_folders")),
    )
    _index("copy_folders", "folder", "image_id")
    copies = """SELECT id, folder, label FROM images JOIN locations ON image_id = id
        WHERE label != folder || '/' || name"""
    connection, found = op.get_bind(), set()
    for image_id, own, label in connection.execute(sa.text(copies)):
        if (folder := label.rpartition("/")[0][:1000].encode()[:2400].decode(errors="ignore")) != own:
            found.add((image_id, folder))
    if found:
        connection.execute(table.insert(), [{"image_id": i, "folder": folder} for i, folder in found])


def _sort_names_naturally() -> None:
    """Puts its length before each number in `sort_name`. Format 1 only folded the case."""

    def with_length(number: re.Match[str]) -> str:
        nines, rest = divmod(len(digits := number[0].lstrip("0")), 9)
        return f"{'9' * nines}{rest}{digits}"

    images = sa.table("images", sa.column("id"), sa.column("sort_name"))
    change = images.update().where(images.c.id == sa.bindparam("image"))
    op.drop_index(op.f("ix_images_sort_name_id"), "images")  # Building it anew is faster than keeping it up.
    connection, last = op.get_bind(), 0
    while rows := connection.execute(
        images.select().where(images.c.id > last).order_by("id").limit(10_000)
    ).all():
        keys = ((i, old, re.sub("[0-9]+", with_length, old)) for i, old in rows)
        if changed := [{"image": i, "sort_name": new} for i, old, new in keys if new != old]:
            connection.execute(change, changed)
        last = rows[-1].id
    _index("images", "sort_name", "id")


def _index_numbers() -> None:
    """Stores, beside each value of the metadata, the number that it reads as."""
    op.add_column("attributes", sa.Column("number", sa.Float()))
    some = sa.text("SELECT image_id, key, value FROM attributes WHERE image_id BETWEEN :first AND :last")
    change = sa.text("UPDATE attributes SET number = :n WHERE image_id = :i AND key = :k AND value = :v")
    connection, step = op.get_bind(), 1_000
    highest = connection.scalar(sa.text("SELECT MAX(image_id) FROM attributes")) or 0
    for first in range(0, highest + 1, step):
        if numbers := [
            {"i": image_id, "k": key, "v": value, "n": number}
            for image_id, key, value in connection.execute(some, {"first": first, "last": first + step - 1})
            if (number := as_number(key, value)) is not None
        ]:
            connection.execute(change, numbers)
    is_number = sa.text("number IS NOT NULL")
    op.create_index(
        op.f("ix_attributes_key_number_image_id"),
        "attributes",
        ["key", "number", "image_id"],
        sqlite_where=is_number,
        postgresql_where=is_number,
    )


def _add_refusals() -> None:
    op.create_table(
        "refusals",
        sa.Column("id", ID, nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_refusals")),
        sa.UniqueConstraint("path", name=op.f("uq_refusals_path")),
        sqlite_autoincrement=True,
    )


def _note_file_dates() -> None:
    op.add_column(
        "images", sa.Column("dated_by_file", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute("UPDATE images SET dated_by_file = TRUE WHERE taken_at IS NULL AND NOT uploaded")


def _add_clicks() -> None:
    op.create_table(
        "clicks",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        _owner("clicks", "lens_id", "lenses"),
        sa.Column("key", sa.Text()),
        _owner("clicks", "image_id", "images", nullable=True),
        _owner("clicks", "query_id", "queries", nullable=True),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("clicked", sa.JSON(), nullable=False),
        sa.Column("chosen", sa.JSON(), nullable=False),
        sa.Column("has_click", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_clicks")),
        sa.UniqueConstraint("lens_id", "key", name=op.f("uq_clicks_lens_id_key")),
    )
    _index("clicks", "image_id")
    _index("clicks", "query_id")
    _index("clicks", "lens_id", "id")
    _index("clicks", "lens_id", "has_click", "id")
    op.create_table(
        "merged_copies",
        sa.Column("copy_id", ID, nullable=False),
        _owner("merged_copies", "image_id", "images"),
        sa.PrimaryKeyConstraint("copy_id", "image_id", name=op.f("pk_merged_copies")),
    )
    _index("merged_copies", "image_id")
    op.add_column(
        "lenses", sa.Column("learns_early", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    for counter in ("withdrawn_revision", "clicks", "clicked_searches", "adapted_clicked_searches"):
        op.add_column("lenses", sa.Column(counter, sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("metrics", sa.Column("clicks", sa.BigInteger(), nullable=False, server_default="0"))
    op.add_column("metrics", sa.Column("basis", sa.Text()))


def _owner(table: str, column: str, parent: str, nullable: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey(f"{parent}.id", name=op.f(f"fk_{table}_{column}"), ondelete="CASCADE")
    return sa.Column(column, ID, key, nullable=nullable)


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f("_".join(["ix", table, *columns])), table, list(columns))


def _date_in_local_time() -> None:
    """Format 1 dated a picture without a capture time in UTC."""
    images = sa.table("images", sa.column("id"), sa.column("taken_at"), sa.column("dated_at", sa.DateTime()))
    undated = sa.select(images.c.id, images.c.dated_at).where(images.c.taken_at.is_(None))
    change = images.update().where(images.c.id == sa.bindparam("image"))
    connection, last = op.get_bind(), 0
    while rows := connection.execute(undated.where(images.c.id > last).order_by("id").limit(10_000)).all():
        local = ((i, utc, utc.replace(tzinfo=UTC).astimezone().replace(tzinfo=None)) for i, utc in rows)
        if changed := [{"image": i, "dated_at": moment} for i, utc, moment in local if moment != utc]:
            connection.execute(change, changed)
        last = rows[-1].id
