"""The first tables."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ORDERED_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "images",
        sa.Column("id", ID, nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sort_name", ORDERED_TEXT, nullable=False),
        sa.Column("folder", ORDERED_TEXT, nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("byte_size", sa.BigInteger(), nullable=False),
        sa.Column("uploaded", sa.Boolean(), nullable=False),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.Column("added_at", sa.DateTime(), nullable=False),
        sa.Column("taken_at", sa.DateTime(), nullable=True),
        sa.Column("dated_at", sa.DateTime(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("external_id", sa.Text(), nullable=True),
        sa.Column("group", sa.Text(), nullable=True),
        sa.Column("metadata", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_images")),
        sa.UniqueConstraint("external_id", name=op.f("uq_images_external_id")),
        sa.UniqueConstraint("sha256", name=op.f("uq_images_sha256")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_images_dated_at_id"), "images", ["dated_at", "id"], unique=False)
    op.create_index(op.f("ix_images_folder"), "images", ["folder"], unique=False)
    op.create_index(op.f("ix_images_group"), "images", ["group"], unique=False)
    op.create_index(op.f("ix_images_missing"), "images", ["missing"], unique=False)
    op.create_index(op.f("ix_images_name"), "images", ["name"], unique=False)
    op.create_index(op.f("ix_images_revision"), "images", ["revision"], unique=False)
    op.create_index(op.f("ix_images_sort_name_id"), "images", ["sort_name", "id"], unique=False)
    op.create_table(
        "lenses",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("descriptors", sa.JSON(), nullable=False),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.Column("parameters", sa.JSON(), nullable=False),
        sa.Column("adapt_after", sa.Integer(), nullable=True),
        sa.Column("active_version", sa.Integer(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("adapted_version", sa.Integer(), nullable=False),
        sa.Column("last_version", sa.Integer(), nullable=False),
        sa.Column("feedback_revision", sa.BigInteger(), nullable=False),
        sa.Column("adapted_revision", sa.BigInteger(), nullable=False),
        sa.Column("reset_revision", sa.BigInteger(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("estimate", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lenses")),
        sa.UniqueConstraint("name", name=op.f("uq_lenses_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "library",
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("label_revision", sa.BigInteger(), nullable=False),
        sa.Column("image_count", sa.BigInteger(), nullable=False),
        sa.Column("images_ever_added", sa.BigInteger(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
    )
    op.create_table(
        "queries",
        sa.Column("id", ID, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queries")),
        sa.UniqueConstraint("token", name=op.f("uq_queries_token")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_queries_expires_at"), "queries", ["expires_at"], unique=False)
    op.create_index(op.f("ix_queries_text"), "queries", ["text"], unique=False)
    op.create_table(
        "removals",
        sa.Column("image_id", ID, autoincrement=False, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_removals")),
    )
    op.create_index(op.f("ix_removals_revision"), "removals", ["revision"], unique=False)
    op.create_table(
        "settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_settings")),
    )
    op.create_table(
        "indexes",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("built_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("token", name=op.f("pk_indexes")),
    )
    op.create_table(
        "unwanted",
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_unwanted")),
    )
    op.create_table(
        "attributes",
        sa.Column("image_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_attributes_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("image_id", "key", "value", name=op.f("pk_attributes")),
    )
    op.create_index(
        op.f("ix_attributes_key_value_image_id"), "attributes", ["key", "value", "image_id"], unique=False
    )
    op.create_table(
        "dismissals",
        sa.Column("number", ID, nullable=False),
        sa.Column("image_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_dismissals_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", "image_id", name=op.f("pk_dismissals")),
    )
    op.create_index(op.f("ix_dismissals_image_id"), "dismissals", ["image_id"], unique=False)
    op.create_table(
        "examples",
        sa.Column("id", ID, nullable=False),
        sa.Column("query_id", ID, nullable=False),
        sa.Column("image_id", ID, nullable=True),
        sa.Column("picture", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_examples_image_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["query_id"], ["queries.id"], name=op.f("fk_examples_query_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_examples")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_examples_image_id"), "examples", ["image_id"], unique=False)
    op.create_index(op.f("ix_examples_query_id"), "examples", ["query_id"], unique=False)
    op.create_table(
        "feedback",
        sa.Column("id", ID, nullable=False),
        sa.Column("lens_id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("image_id", ID, nullable=True),
        sa.Column("query_id", ID, nullable=True),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_feedback_image_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["lens_id"], ["lenses.id"], name=op.f("fk_feedback_lens_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["query_id"], ["queries.id"], name=op.f("fk_feedback_query_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_feedback")),
        sa.UniqueConstraint("lens_id", "key", name=op.f("uq_feedback_lens_id_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_feedback_image_id"), "feedback", ["image_id"], unique=False)
    op.create_index(op.f("ix_feedback_query_id"), "feedback", ["query_id"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("lens_id", ID, nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("progress", sa.Float(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.Column("task", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["lens_id"], ["lenses.id"], name=op.f("fk_jobs_lens_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_lens_id"), "jobs", ["lens_id"], unique=False)
    op.create_index(op.f("ix_jobs_state"), "jobs", ["state"], unique=False)
    op.create_table(
        "locations",
        sa.Column("directory", sa.LargeBinary(), nullable=False),
        sa.Column("file_name", sa.LargeBinary(), nullable=False),
        sa.Column("image_id", ID, nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("byte_size", sa.BigInteger(), nullable=False),
        sa.Column("modified_ns", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_locations_image_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("directory", "file_name", name=op.f("pk_locations")),
    )
    op.create_index(op.f("ix_locations_image_id"), "locations", ["image_id"], unique=False)
    op.create_table(
        "metrics",
        sa.Column("id", ID, nullable=False),
        sa.Column("lens_id", ID, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("fingerprints", sa.JSON(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("estimate", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("judgements", sa.Integer(), nullable=False),
        sa.Column("pairs", sa.Integer(), nullable=False),
        sa.Column("image_count", sa.BigInteger(), nullable=False),
        sa.Column("images_ever_added", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("pruned", sa.Boolean(), nullable=False),
        sa.Column("model", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["lens_id"], ["lenses.id"], name=op.f("fk_metrics_lens_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_metrics")),
        sa.UniqueConstraint("lens_id", "version", name=op.f("uq_metrics_lens_id_version")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pairs",
        sa.Column("id", ID, nullable=False),
        sa.Column("lens_id", ID, nullable=False),
        sa.Column("a", ID, nullable=False),
        sa.Column("b", ID, nullable=False),
        sa.Column("similarity", sa.Float(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["a"], ["images.id"], name=op.f("fk_pairs_a"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["b"], ["images.id"], name=op.f("fk_pairs_b"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["lens_id"], ["lenses.id"], name=op.f("fk_pairs_lens_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pairs")),
        sa.UniqueConstraint("lens_id", "a", "b", name=op.f("uq_pairs_lens_id_a_b")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_pairs_a"), "pairs", ["a"], unique=False)
    op.create_index(op.f("ix_pairs_b"), "pairs", ["b"], unique=False)
    op.create_table(
        "sketches",
        sa.Column("image_id", ID, nullable=False),
        sa.Column("hash", sa.BigInteger(), nullable=False),
        sa.Column("miniature", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_sketches_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("image_id", name=op.f("pk_sketches")),
    )
    op.create_index(op.f("ix_sketches_hash"), "sketches", ["hash"], unique=False)
    op.create_table(
        "tags",
        sa.Column("image_id", ID, nullable=False),
        sa.Column("tag", ORDERED_TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_tags_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("image_id", "tag", name=op.f("pk_tags")),
    )
    op.create_index(op.f("ix_tags_tag_image_id"), "tags", ["tag", "image_id"], unique=False)
    op.create_table(
        "vectors",
        sa.Column("image_id", ID, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_vectors_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("image_id", "fingerprint", name=op.f("pk_vectors")),
    )
    op.create_table(
        "example_vectors",
        sa.Column("example_id", ID, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["example_id"], ["examples.id"], name=op.f("fk_example_vectors_example_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("example_id", "fingerprint", name=op.f("pk_example_vectors")),
    )
    op.create_table(
        "marks",
        sa.Column("feedback_id", ID, nullable=False),
        sa.Column("image_id", ID, nullable=False),
        sa.Column("relevant", sa.Boolean(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("guessed_position", sa.Integer(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["feedback_id"], ["feedback.id"], name=op.f("fk_marks_feedback_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_marks_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("feedback_id", "image_id", name=op.f("pk_marks")),
    )
    op.create_index(op.f("ix_marks_image_id"), "marks", ["image_id"], unique=False)
    only_row = "INSERT INTO library VALUES (0, 0, 0, 0, :token)"
    op.execute(sa.text(only_row).bindparams(token=secrets.token_hex(8)))
