"""Matches the pictures that a feed names with those that its products had, which stand in if they fail."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from likewise.app.shop.feeds.feed import NO_PICTURE, Feed
from likewise.storage.records.feeds import Member


class OldPictures:
    def __init__(self, feed: Feed, before: Mapping[int, Member], sharing: Iterable[tuple[str, int]]) -> None:
        """`before` has the feed's images so far. `sharing` pairs products with their variants' images."""
        self._feed = feed
        self.of_products: dict[str, list[int]] = {}
        self.in_place_of: dict[int, int] = {}  # by the number of a showing that is not that image
        for product, image_id in sorted({*sharing, *((member.product, i) for i, member in before.items())}):
            if image_id in before and not before[image_id].dropped:
                self.of_products.setdefault(product, []).append(image_id)

    def of(self, product: str) -> Sequence[int]:
        return self.of_products.get(product, ())

    def match(self, hints: Mapping[int, int]) -> None:
        """Goes by the `hints`, and gives a product's other new pictures its other images, in their order."""
        taken, unmatched = set(), []
        for showing in self._feed.showings:
            settled = self._feed.image_ids.get(showing.picture)
            if (hint := hints.get(showing.number, settled)) is None:
                unmatched.append(showing)
            elif hint != settled:
                self.in_place_of[showing.number] = hint
            taken |= {(showing.product, hint), (showing.product, settled)}
        for showing in unmatched:
            free = (old for old in self.of(showing.product) if (showing.product, old) not in taken)
            if image_id := next(free, None):
                self.in_place_of[showing.number] = image_id
                taken.add((showing.product, image_id))

    def at_stake(self) -> dict[str, int]:
        """Gives, by picture, the image that its product would lose if other content came for it."""
        feed, earlier = self._feed, sorted(self.in_place_of.items())
        return {feed.showings[n].picture: i for n, i in earlier if not feed.pictures_of[i]} | feed.image_ids

    def stand_in(self, excused: Collection[str]) -> None:
        """Lets them show the variants of each picture that is neither settled nor `excused`."""
        feed, kept, failed = self._feed, defaultdict[str, list[int]](list), []
        for showing in feed.showings:
            if showing.picture in feed.image_ids:
                kept[showing.product].append(feed.image_ids[showing.picture])
            elif showing.picture not in excused:
                failed.append(showing)
        bare = {showing.product: showing for showing in reversed(failed) if showing.product not in kept}
        for showing in failed:
            own = kept[showing.product]
            old = self.in_place_of.get(showing.number, own[0] if own else None)
            # Even without a picture of their own, its SKUs must find the product and pass a filter.
            if old and (showing.names or old not in own):
                feed.stand_ins[old].append(showing)
                own.append(old)
        for product, showing in bare.items():
            for image_id in set(self.of(product)).difference(kept[product]):
                feed.stand_ins[image_id].append(showing._replace(names=[]))  # One image gets the names.
            if showing.picture == NO_PICTURE and kept[product]:
                cause = f"the product {product[:200]!r} keeps its old pictures, unless you add --force."
                feed.note(showing.line, cause)
