"""Words the conditions of a filter in SQL, alike for SQLite and PostgreSQL."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from likewise.storage.db.containment import contains
from likewise.storage.db.tables import (
    aliases,
    attributes,
    copy_folders,
    feed_images,
    hierarchies,
    images,
    photo_facts,
    tags,
    variants,
)
from likewise.storage.records.catalogue import indexable
from likewise.storage.records.collections import MEMBERS
from likewise.storage.records.expressions import (
    BOUNDS,
    METADATA,
    AllOf,
    AnyOf,
    Contains,
    Exists,
    Expression,
    Near,
    Not,
    OneOf,
    OneVariant,
    Range,
    Value,
    operands,
)

Test = sa.ColumnElement[bool]

_EARTH_RADIUS_KM = 6371.0088
_OF_IMAGES = "id name kind format width height byte_size taken_at added_at missing dropped external_id group"
_OF_PHOTOS = "caption rating camera lens latitude longitude"
# By field: the column with the image's id, and the value beside it.
_COLUMNS: Mapping[str, tuple[sa.ColumnElement[int], sa.ColumnElement[Any]]] = {
    **{name: (images.c.id, images.c[name]) for name in _OF_IMAGES.split()},
    **{name: (photo_facts.c.image_id, photo_facts.c[name]) for name in _OF_PHOTOS.split()},
    "source": (images.c.id, images.c.source_id),
    "date": (images.c.id, images.c.dated_at),
    "pixels": (images.c.id, sa.cast(images.c.width, sa.BigInteger) * images.c.height),
    "place": (photo_facts.c.image_id, photo_facts.c.latitude),
    "feed": (feed_images.c.image_id, feed_images.c.feed),
    "tag": (tags.c.image_id, tags.c.tag),
    "hierarchy": (hierarchies.c.image_id, hierarchies.c.path),
    "collection": (MEMBERS.c.image_id, MEMBERS.c.collection_id),
}


@dataclass(frozen=True)
class Condition:
    """A test that can list the images that pass, or be asked of a single one."""

    owner: sa.ColumnElement[int]  # the image's id, in the table that `test` speaks of
    test: Test  # never NULL on `images`, so that its negation passes all the other images
    # Where no one index serves `test`: tests that each have one, and that pass the same images, each once.
    cases: tuple[Test, ...] = ()
    # Or else: conditions that together pass the same images, some perhaps twice.
    alternatives: tuple["Condition", ...] = ()
    # Whether `test` covers a stretch of an index, which SQLite would walk anew for each image asked about.
    is_wide: bool = False

    def ids(self) -> sa.Select[Any]:
        """Selects the ids that pass. One may come more than once."""
        each = [part.ids() for part in self.alternatives]
        if each := each or [sa.select(self.owner).where(case).correlate(None) for case in self.cases]:
            return sa.select(sa.union_all(*each).subquery())
        return sa.select(self.owner.label("id")).where(self.test).correlate(None)

    def on_images(self, *, row_by_row: bool) -> Test:
        if self.owner.table is images and (row_by_row or not (self.cases or self.alternatives)):
            return self.test
        if not row_by_row:
            return images.c.id.in_(self.ids())
        # Inside CASE, no condition can tempt the planner away from the image's own rows.
        test = sa.case((self.test, sa.true()), else_=sa.false()) if self.is_wide else self.test
        return sa.exists().where(self.owner == images.c.id, test)


def conditions_of(parts: Iterable[Expression]) -> list[Condition]:
    """Lists conditions that must all hold. Those that may take a pass over all images come last."""
    each = map(_condition, parts)
    return sorted(each, key=lambda c: c.owner.table is images and not (c.cases or c.alternatives))


def _in_folder(folder: str) -> Condition:
    """Passes the images that are shown in or below the folder, and those with a copy there."""

    def is_within(column: sa.ColumnElement[str]) -> Test:
        # A range, unlike LIKE, uses the index and gives % and _ no meaning. "0" follows "/".
        return (column >= folder) & (column < f"{folder}0") & ((column == folder) | (column >= f"{folder}/"))

    is_shown, is_copied = is_within(images.c.folder), is_within(copy_folders.c.folder)
    copies = sa.select(copy_folders.c.image_id).where(is_copied)
    # The first is evaluated once, and spares a folder without copies a look-up for each image.
    has_copy = copies.exists() & copies.where(copy_folders.c.image_id == images.c.id).exists()
    return Condition(images.c.id, is_shown | has_copy, (is_shown, images.c.id.in_(copies) & ~is_shown))


def _condition(expression: Expression) -> Condition:
    # Operators go row by row: PostgreSQL takes quadratic time for a long `IN (SELECT …)` under NOT or OR.
    match expression:
        case AllOf():
            tests = [part.on_images(row_by_row=True) for part in conditions_of(operands(expression, AllOf))]
            return Condition(images.c.id, sa.and_(sa.true(), *tests))
        case AnyOf():
            return _any_of([_condition(part) for part in operands(expression, AnyOf)])
        case Not(part):
            return Condition(images.c.id, ~_condition(part).on_images(row_by_row=True))
        case OneVariant(part):
            return _of_one_variant(part)
        case OneOf("external_id", names):
            own = images.c.external_id.in_(names) & images.c.external_id.is_not(None)
            by_alias = Condition(aliases.c.image_id, aliases.c.name.in_(names), is_wide=len(names) > 1)
            return _any_of([Condition(images.c.id, own), by_alias])
        case OneOf("kind", kinds) if "picture" not in kinds:  # The index of parts spares the pictures.
            return Condition(images.c.id, images.c.source_id.is_not(None) & images.c.kind.in_(kinds))
        case Near():
            return _near(expression)
        case OneOf("folder", folders):
            everywhere = Condition(images.c.id, sa.true())
            return _any_of([_in_folder(str(folder)) if folder else everywhere for folder in folders])
        case Exists("folder"):
            has_copy = sa.exists().where(copy_folders.c.image_id == images.c.id)
            return Condition(images.c.id, (images.c.folder != "") | has_copy)
        case OneOf(field) | Range(field) | Exists(field) if field.startswith(METADATA):
            return _any_of(_of_metadata(expression))
    owner, column = _COLUMNS[expression.field]
    test = _test(column, expression)
    if owner.table is images and getattr(column, "nullable", False):
        test &= column.is_not(None)
    is_one_value = isinstance(expression, OneOf) and len(expression.values) == 1
    return Condition(owner, test, is_wide=owner.table is photo_facts or not is_one_value)


def _any_of(parts: Sequence[Condition]) -> Condition:
    if len(parts) == 1:
        return parts[0]
    test = sa.or_(sa.false(), *(part.on_images(row_by_row=True) for part in parts))
    return Condition(images.c.id, test, alternatives=tuple(parts))


def _test(column: sa.ColumnElement[Any], comparison: OneOf | Range | Contains | Exists) -> Test:
    match comparison:
        case OneOf(_, values):
            # SQLAlchemy gives a whole list the type of its first value.
            floats_first = sorted(values, key=lambda value: not isinstance(value, float))
            return _typed_for(column, values).in_(floats_first)
        case Range(_, bounds):
            return sa.and_(*(BOUNDS[bound](_typed_for(column, [value]), value) for bound, value in bounds))
        case Contains(_, part):
            return contains(column, part)
        case Exists():
            return column.is_not(None)


def _typed_for(column: sa.ColumnElement[Any], values: Sequence[Value]) -> sa.ColumnElement[Any]:
    """Keeps PostgreSQL from casting a number to the column's own type, which may round or overflow."""
    if not isinstance(column.type, sa.Integer):
        return column
    return sa.type_coerce(column, sa.Float if any(isinstance(v, float) for v in values) else sa.BigInteger)


def _of_metadata(comparison: OneOf | Range | Exists) -> list[Condition]:
    """Lists conditions on `attributes`, of which one must hold."""
    owner = attributes.c.image_id
    has_key = attributes.c.key == indexable(comparison.field.removeprefix(METADATA))
    if isinstance(comparison, Exists):
        return [Condition(owner, has_key, is_wide=True)]
    if isinstance(comparison, Range):
        return [Condition(owner, has_key & _test(attributes.c.number, comparison), is_wide=True)]
    texts = [indexable(value) for value in comparison.values if isinstance(value, str)]
    numbers = [value for value in comparison.values if not isinstance(value, str)]
    by_text = Condition(owner, has_key & attributes.c.value.in_(texts), is_wide=len(texts) > 1)
    by_number = Condition(owner, has_key & attributes.c.number.in_(numbers), is_wide=True)
    return [part for part, values in ((by_text, texts), (by_number, numbers)) if values]


def _of_one_variant(whole: Expression) -> Condition:
    image = images.alias()
    number = sa.literal(",") + sa.cast(variants.c.number, sa.Text) + ","
    is_its_value = attributes.c.variants.is_(None) | attributes.c.variants.contains(number)

    def holds(expression: Expression) -> Test:
        match expression:
            case AllOf():
                return sa.and_(sa.true(), *map(holds, operands(expression, AllOf)))
            case AnyOf():
                return sa.or_(sa.false(), *map(holds, operands(expression, AnyOf)))
            case Not(part):
                return ~holds(part)
            case OneOf(field) | Range(field) | Exists(field) if field.startswith(METADATA):
                any_test = sa.or_(sa.false(), *(each.test for each in _of_metadata(expression)))
                passes = sa.case((any_test & is_its_value, sa.true()), else_=sa.false())
                return (
                    sa.exists().where(attributes.c.image_id == image.c.id, passes).correlate(image, variants)
                )
        return image.c.id.in_(_condition(expression).ids())

    each = image.outerjoin(variants, variants.c.image_id == image.c.id)
    passing = sa.exists().select_from(each).where(image.c.id == images.c.id, holds(whole))
    return Condition(images.c.id, passing.correlate(images))


def _near(place: Near) -> Condition:
    """Passes the photos within a great-circle distance. The band of latitudes is for the index."""
    angle = min(place.km / _EARTH_RADIUS_KM, math.pi)
    latitude, longitude, band = photo_facts.c.latitude, photo_facts.c.longitude, math.degrees(angle)

    def cos(degrees: sa.ColumnElement[float]) -> sa.ColumnElement[float]:
        return sa.func.cos(degrees * math.radians(1), type_=sa.Float)

    # The spherical law of cosines, rearranged to give exactly 1 at the place itself.
    across = cos(latitude) * math.cos(math.radians(place.latitude)) * (1.0 - cos(longitude - place.longitude))
    is_near = cos(latitude - place.latitude) - across >= math.cos(angle)
    in_band = latitude.between(place.latitude - band, place.latitude + band)
    return Condition(photo_facts.c.image_id, in_band & is_near, is_wide=True)
