"""How a loop in the foreground reports its progress."""

from collections.abc import Callable

Counting = Callable[[int, int], None]
"""Is told how many items are done, and how many there are. It may raise, to stop the loop."""
