"""Matches the pictures that a feed names with those that its products had, which stand in if they fail."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from likewise.app.shop.feeds.feed import NO_PICTURE, Feed, Problem, Showing


class OldPictures:
    def __init__(self, shown: Iterable[tuple[str, int]]) -> None:
        """`shown` pairs each product with each image that showed it before this sync."""
        self.of_products: dict[str, list[int]] = {}
        self.in_place_of: dict[int, int] = {}  # by the number of a showing that is not that image
        for product, image_id in sorted(set(shown)):
            self.of_products.setdefault(product, []).append(image_id)

    def of(self, product: str) -> Sequence[int]:
        return self.of_products.get(product, ())

    def match(
        self, showings: Sequence[Showing], image_ids: Mapping[str, int], hints: Mapping[int, int]
    ) -> None:
        """Goes by the `hints`, and gives a product's other new pictures its other images, in their order."""
        taken, unmatched = set(), []
        for showing in showings:
            settled = image_ids.get(showing.picture)
            if (hint := hints.get(showing.number, settled)) is None:
                unmatched.append(showing)
            elif hint != settled:
                self.in_place_of[showing.number] = hint
            taken |= {(showing.product, hint), (showing.product, settled)}
        for showing in unmatched:
            if image_id := next(
                (i for i in self.of(showing.product) if (showing.product, i) not in taken), 0
            ):
                self.in_place_of[showing.number] = image_id
                taken.add((showing.product, image_id))

    def keep(self, feed: Feed, failed: Sequence[Showing], shown: Iterable[tuple[str, int]]) -> None:
        """Lets them stand in for the `failed`, with the feed's new fields. `shown` is what did not fail."""
        kept = defaultdict[str, list[int]](list)
        for product, image_id in shown:
            kept[product].append(image_id)
        bare = {showing.product: showing for showing in reversed(failed) if showing.product not in kept}
        for showing in failed:
            own = kept[showing.product]
            old = self.in_place_of.get(showing.number, own[0] if own else None)
            # Even without a picture of their own, its SKUs must find the product and pass a filter.
            if old and (showing.name or old not in own):
                feed.stand_in(showing, old)
                own.append(old)
        for product, showing in bare.items():
            for image_id in set(self.of(product)).difference(kept[product]):
                feed.stand_in(showing, image_id, is_named=False)
            if showing.picture == NO_PICTURE and kept[product]:
                cause = f"the product {product[:200]!r} keeps its old pictures, unless you add --force."
                feed.problems.append(Problem(showing.line, cause))
