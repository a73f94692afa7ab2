"""Simulated side information: random pairs drawn from class labels, and what follows from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise.learning.constraints.groups import implied_pairs, transitive_closure
from likewise.learning.constraints.pairs import Pairs
from likewise.learning.types import Rows


@dataclass(frozen=True, eq=False)
class Constraints:
    """`stated` are the paper's S₀ and D₀; `closed` its S and D (section 2), in full; `groups` link them."""

    stated: Pairs
    groups: Rows
    closed: Pairs

    @classmethod
    def inferred(cls, count: int, stated: Pairs, rng: np.random.Generator) -> Self:
        groups = transitive_closure(count, stated)
        return cls(stated, groups, implied_pairs(groups, stated, count**2, count**2, rng))


@dataclass(frozen=True, eq=False)
class PairPool:
    """Every pair (p, 2) of `count` labelled points, by whether its ends share a class."""

    count: int
    similar: Rows
    dissimilar: Rows

    @classmethod
    def of(cls, labels: Rows) -> Self:
        ends = np.column_stack(np.triu_indices(len(labels), 1))
        same = labels[ends[:, 0]] == labels[ends[:, 1]]
        return cls(len(labels), ends[same], ends[~same])

    def draw(self, similar: int, dissimilar: int, rng: np.random.Generator) -> Constraints:
        if similar > len(self.similar) or dissimilar > len(self.dissimilar):
            raise ValueError(f"{self.count} points lack {similar} similar and {dissimilar} dissimilar pairs.")
        stated = Pairs.all_graded(rng.choice(self.similar, similar, replace=False), 1)
        stated += Pairs.all_graded(rng.choice(self.dissimilar, dissimilar, replace=False), 0)
        return Constraints.inferred(self.count, stated, rng)
