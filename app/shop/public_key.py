"""The settings of a storefront's key. `likewise serve --help` reads them, so this imports nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PublicKey:
    """A key that can be published, and what it is good for."""

    key: str
    origins: frozenset[str] = frozenset()  # as browsers send them
    fields: frozenset[str] = frozenset()  # of the metadata
    lenses: frozenset[str] = frozenset({"default"})
    rate: int = 600  # requests a minute from one address; 0 for any number
