"""Reads a photo's facts from XMP, embedded or in a sidecar, and tags from its hierarchies of keywords."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from likewise.features.decoding.facts import values
from likewise.features.decoding.facts.values import MOST_METADATA_BYTES, NO_FACTS, Facts

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_TIFF = "{http://ns.adobe.com/tiff/1.0/}"
_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_EXIF_EX = "{http://cipa.jp/exif/1.0/}"
_AUX = "{http://ns.adobe.com/exif/1.0/aux/}"
_PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ORIENTATIONS = {str(number): number for number in range(1, 9)}
# Where programs keep a keyword's whole path, and what parts its levels.
_HIERARCHIES = {
    "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject": "|",
    "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets": "|",
    "{http://www.digikam.org/ns/1.0/}TagsList": "/",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "/",
    "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP": "/",
}

_INTERNAL_ROOTS = ("darktable", "_Digikam_Internal_Tags_")
_NAMELESS_ROOT = "_Digikam_root_tag_"
_DARKTABLES_STATES = {"format", "changed", "exported", "printed", "local-copy"}
_DARKTABLES_FORMAT = re.compile(
    "jpe?g|tiff?|png|webp|avif|heic|jxl|dng|cr[23w]|n(ef|rw)|[as]rw|(or|pe|ra)f|rw2"
)


def parse_xmp(packet: str) -> Element:
    """Parses a packet, or raises `ValueError`. XMP never has a DTD, which entities need."""
    if len(packet) > MOST_METADATA_BYTES:
        raise ValueError("it is too long")
    try:
        root: Element = fromstring(packet.strip("\ufeff\0 \t\r\n"), forbid_dtd=True)
    except ParseError as error:
        raise ValueError(str(error)) from None
    except ValueError:
        raise ValueError("it has a document type declaration") from None
    return root


def from_xmp(packet: str, extension: str | None = None) -> Facts:
    """Reads a packet. A malformed one says nothing.

    A sidecar that says it was written for a file with another `extension` gives no orientation.
    """
    try:
        found = _properties(parse_xmp(packet))
    except ValueError:
        return NO_FACTS

    def text(name: str) -> str:
        return next(iter(found.get(name, ())), "").strip()

    paths = [(path, mark) for name, mark in _HIERARCHIES.items() for path in found.get(name, ())]
    keywords, hierarchies = keywords_of(found.get(f"{_DC}subject", ()), paths)
    is_own = extension is None or text(f"{_PHOTOSHOP}SidecarForExtension").lower() in ("", extension.lower())
    return Facts(
        taken_at=values.moment(text(f"{_EXIF}DateTimeOriginal"))
        or values.moment(text(f"{_PHOTOSHOP}DateCreated")),
        created_at=values.moment(text(f"{_XMP}CreateDate")),
        keywords=keywords,
        hierarchies=hierarchies,
        caption=values.caption(text(f"{_DC}description")) or values.caption(text(f"{_DC}title")),
        rating=values.rating(text(f"{_XMP}Rating")),
        camera=values.camera(text(f"{_TIFF}Make"), text(f"{_TIFF}Model")),
        lens=values.lens(text(f"{_EXIF_EX}LensModel")) or values.lens(text(f"{_AUX}Lens")),
        place=values.place(
            _degrees(text(f"{_EXIF}GPSLatitude"), text(f"{_EXIF}GPSLatitudeRef")),
            _degrees(text(f"{_EXIF}GPSLongitude"), text(f"{_EXIF}GPSLongitudeRef")),
        ),
        orientation=_ORIENTATIONS.get(text(f"{_TIFF}Orientation")) if is_own else None,
    )


def _properties(root: Element) -> dict[str, list[str]]:
    """Lists the values of the photo's own properties. Nested descriptions are of faces, edits and sources."""
    found: dict[str, list[str]] = {}
    for rdf in root.iter(f"{_RDF}RDF"):
        for description in rdf.iterfind(f"{_RDF}Description"):
            found |= {name: [value] for name, value in description.items()}
            for element in description:
                items = element.findall(f"*/{_RDF}li") or [element]
                items.sort(key=lambda item: item.get(_LANGUAGE) != "x-default")
                found[element.tag] = [item.text for item in items if item.text]
    return found


def _degrees(text: str, direction: str) -> float | None:
    """Reads XMP's `43,28.05N` and `43,28,3N`, and plain degrees, whose direction Apple gives apart."""
    if text[-1:].isalpha():
        text, direction = text[:-1], text[-1]
    return values.degrees(text.split(","), direction)


def keywords_of(
    plain: Sequence[str], paths: Iterable[tuple[str, str]] = ()
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Returns the keywords, with each level of the `paths`, and the paths, less photo programs' bookkeeping.

    A path comes with its separator. Some programs write paths, or their levels, among the plain keywords.
    """
    words = dict.fromkeys(word.strip() for word in plain)
    stated = [*paths, *((word, "|") for word in words if "|" in word and " | " not in word)]
    # A slash may be part of a name, as in "Music|AC/DC", which digiKam repeats as "Music/AC/DC".
    barred = {text.replace("|", "/") for text, mark in stated if mark == "|"}
    own, left_out = list[list[str]](), set() if stated else _darktables_among(words)
    for text, mark in stated:
        if mark == "|" or text not in barred:
            levels = _levels(text, mark, words)
            is_internal = len(levels) > 1 and levels[0] in _INTERNAL_ROOTS
            left_out.update([text, *levels] if is_internal else [text] if len(levels) > 1 else [])
            own += [] if is_internal else [levels]
    kept = (word for word in words if word not in left_out)
    return values.keywords(chain(kept, *own)), values.hierarchies(own)


def _levels(path: str, mark: str, words: Collection[str]) -> list[str]:
    levels = path.split(mark)
    if mark == "/" and len(levels) > 2 and (name := "/".join(levels[-2:])) in words:
        levels[-2:] = [name]
    return [level.strip() for level in levels if level != _NAMELESS_ROOT]


def _darktables_among(words: Collection[str]) -> set[str]:
    """Picks darktable's bookkeeping from keywords that have lost their hierarchy."""
    if "darktable" not in words or _DARKTABLES_STATES.isdisjoint(words):
        return set()
    return {"darktable", *_DARKTABLES_STATES, *filter(_DARKTABLES_FORMAT.fullmatch, words)}
