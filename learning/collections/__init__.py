"""From a collection's marks to its members, its next questions, and an estimate of how right it is."""
