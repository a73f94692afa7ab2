"""Writes a set as a contact sheet: one HTML page, from the template `sheet.html`, that holds its pictures."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import jinja2

from likewise.app.common import limits
from likewise.app.common.errors import NotFound, TooLarge
from likewise.app.common.lookups import stored_query
from likewise.app.common.places import in_words
from likewise.app.common.text import counted, jpeg_url
from likewise.app.images.schemas import LeftOut
from likewise.app.images.sets.export import Export, Member
from likewise.storage.records import images, partners, photos, queries

_MOST_TAGS = 8


class _Entry(NamedTuple):
    member: Member
    source: str | None  # None if the picture cannot be read
    partner: str | None
    facts: photos.PhotoFacts


def as_sheet(export: Export) -> bytes:
    """Shows a photo and its partner once, and the members of a collection from the surest down."""
    ids = export.ids[: 2 * limits.SHEET_PICTURES + 1]  # Even as pairs, that is too many.
    with export.database.reading() as tx:
        partner_ids, facts = partners.of_images(tx, ids), photos.facts_of(tx, ids)
        paired = images.by_ids(tx, partner_ids)

    def precedence(image_id: int) -> tuple[int, bool]:
        """A search's own order comes before the preference for the JPEG."""
        is_second = paired[image_id].format == "RAW" or paired[image_id].kind == "video"
        return export.ranks.get(image_id, (len(ids) + 1, None))[0], is_second

    listed = set(ids)
    twice = {i: other for i, other in partner_ids.items() if other in listed}
    shown = [i for i in ids if i not in twice or precedence(i) < precedence(twice[i])]
    if len(shown) > limits.SHEET_PICTURES:
        raise TooLarge(
            f"A contact sheet holds at most {limits.SHEET_PICTURES:,} pictures, and this set has "
            f"{len(export.ids):,} images. Narrow it, or list it as CSV."
        )
    names = {i: paired[other].name for i, other in twice.items()}
    entries = [
        _Entry(member, _picture_of(export, member), names.get(member.image.id), facts[member.image.id])
        for member in export.members(shown, scored=True)
    ]
    if export.collection:
        entries.sort(key=lambda entry: -(entry.member.chance or 0))
    loader = jinja2.PackageLoader("likewise.app.images.sets", "")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(percent=lambda share, digits=0: f"{share:.{digits}%}", counted=counted)
    templates.filters.update(in_words=in_words)
    page = templates.get_template("sheet.html").render(
        export=export,
        entries=entries,
        examples=_examples(export),
        today=datetime.now().astimezone(),
        most_tags=_MOST_TAGS,
    )
    return page.encode()


def _picture_of(export: Export, member: Member) -> str | None:
    try:
        return jpeg_url(export.files.thumbnail(member.image.id)[1])
    except NotFound as error:
        export.summary.left_out.append(LeftOut(member.image.id, member.path, str(error)))
        return None


def _examples(export: Export) -> list[tuple[str, str]]:
    """Reads the query's pictures with their names, as far as they still exist."""
    found = []
    with export.database.reading() as tx:
        for public_id in export.subject.query_ids:
            with suppress(NotFound):
                kept = (queries.picture(tx, example) for example in stored_query(tx, public_id).outside_ids)
                found += [(jpeg_url(p), "") for p in kept if p and not p.startswith(queries.NO_PICTURE)]
    for image_id in export.subject.image_ids:
        with suppress(NotFound):
            image, jpeg = export.files.thumbnail(image_id)
            found.append((jpeg_url(jpeg), image.name + in_words(image.within)))
    return found
