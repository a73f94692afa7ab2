"""What an import reports, on the way and at the end."""

from collections.abc import Callable
from dataclasses import dataclass, field

from app.text import counted

Counting = Callable[[int, int], None]
"""Is told how many files are done, and how many there are. May raise, to stop the import."""


@dataclass(frozen=True)
class Refusal:
    path: str
    reason: str


@dataclass
class ImportSummary:
    added: int = 0
    updated: int = 0
    moved: int = 0
    missing: int = 0
    unchanged: int = 0
    duplicates: int = 0
    deleted_earlier: int = 0
    refused: list[Refusal] = field(default_factory=list)
    skipped_videos: int = 0
    skipped_documents: int = 0
    excluded: int = 0  # files that were imported from where imports no longer look; their images stay

    def left_out(self) -> list[str]:
        """Phrases for what was not looked at."""
        skipped = {"video": self.skipped_videos, "document": self.skipped_documents}
        phrases = [f"{counted(count, kind)} skipped" for kind, count in skipped.items() if count]
        return [*phrases, f"{self.excluded:,} kept though now excluded"] if self.excluded else phrases
