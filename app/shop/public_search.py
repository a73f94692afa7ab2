"""Searches with the public key: what such a request may ask, and what its answer may show."""

from pydantic_core import to_json

from likewise.app.api.access import PublicKey
from likewise.app.common import limits
from likewise.app.common.errors import Forbidden
from likewise.app.common.text import listed
from likewise.app.images.selection import parse_filter
from likewise.app.library import Library
from likewise.app.search.schemas import PictureSearch, SearchBody
from likewise.storage.records.expressions import METADATA, fields_in

# What is added to a search later stays closed to the public until it is named here.
_OPTIONS = {"image_id", "external_id", "query_id", "examples", "picture", "text", "but", "without"}
_OPTIONS |= {"lens", "k", "min_closeness", "one_per_group", "exclude", "filter"}
_SHOWN = ("id", "external_id", "group")


def search_json(library: Library, public: PublicKey, address: str, body: SearchBody) -> bytes:
    _check(public, body)
    results = library.search_for_storefront(body, address)
    for hit in results["items"]:
        hit["metadata"] = {key: value for key, value in hit["metadata"].items() if key in public.fields}
        hit["thumbnail"] += f"&s={library.visits.signer.for_thumbnail(public.key, hit['id'])}"
        hit["name"] = ""
        del hit["folder"]
    return to_json(results)


def _check(public: PublicKey, body: SearchBody) -> None:
    # A part of a library image would be cut from its original, which the key cannot see.
    options = _OPTIONS | {"crop"} if isinstance(body, PictureSearch) else _OPTIONS
    for name in sorted(body.model_fields_set - options):
        if getattr(body, name) != type(body).model_fields[name].default:
            raise Forbidden(f"The public key cannot use `{name}`.")
    if body.lens not in public.lenses:
        raise Forbidden(f"The public key cannot use the lens {body.lens!r}. See --public-lens.")
    if body.k > limits.PUBLIC_RESULTS:
        raise Forbidden(f"The public key gets at most {limits.PUBLIC_RESULTS} results.")
    if body.filter is None:
        return
    used = {name for part in parse_filter(body.filter).parts for name in fields_in(part)}.difference(_SHOWN)
    if hidden := used - {f"{METADATA}{key}" for key in public.fields}:
        raise Forbidden(f"The public key cannot filter by {listed(sorted(hidden))}. See --public-field.")
