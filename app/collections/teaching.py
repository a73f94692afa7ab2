"""Words a collection's marks as judgements, for its lens to learn from."""

from dataclasses import dataclass

import numpy as np

from likewise.app.collections.collections import Collections
from likewise.app.common.errors import Conflict
from likewise.app.common.lookups import lens_named, require_images
from likewise.app.feedback.corrections import note_replacement
from likewise.app.lenses.trigger import FeedbackChange
from likewise.storage.index.base import sampled
from likewise.storage.records import feedback, jobs
from likewise.storage.records.feedback import Marks

_MOST_SEARCHES = 10
_MOST_OF_A_KIND = 200


@dataclass(frozen=True)
class Teaching:
    collections: Collections

    def teach_lens(self, collection_id: int) -> int:
        """Gives the lens the marks in place of those it got before, and returns the adaptation's job id."""
        lens_name = self.collections.get(collection_id).lens
        right, wrong = (
            sampled(np.array(ids, np.int64), _MOST_OF_A_KIND).tolist()
            for ids in self.collections.marks(collection_id)
        )
        if len(right) < 2:
            raise Conflict("To teach its lens, a collection needs at least two images that are marked right.")
        searches = _as_searches(right, wrong)
        with self.collections.database.writing() as tx:
            require_images(tx, [*right, *wrong])
            lens = lens_named(tx, lens_name)
            change = FeedbackChange(tx, lens)
            for number in range(_MOST_SEARCHES):
                key = f"collection-{collection_id}-{number}"
                earlier = feedback.by_key(tx, lens.id, key)
                if number < len(searches):
                    query, marks = searches[number]
                    note_replacement(tx, lens.id, earlier, (query, None), marks)
                    feedback.save(tx, lens.id, key, query, None, marks, change.revision)
                elif earlier:
                    note_replacement(tx, lens.id, earlier)
                    feedback.delete(tx, earlier.id)
            change.finish()
            return jobs.enqueue(tx, "adapt", lens.id)


def _as_searches(right: list[int], wrong: list[int]) -> list[tuple[int, Marks]]:
    """Deals the marks out to several queries, since a lens validates on searches that it holds out.

    Each query has the next among its right results, so that they all form one group.
    """
    count = min(_MOST_SEARCHES, len(right) - 1)
    return [(right[n], Marks(right[n + 1 :: count], wrong[n::count])) for n in range(count)]
