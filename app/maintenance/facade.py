# mypy: ignore-errors
"""Methods that are on their way into the services."""

from pathlib import Path

from likewise.app.ingest.folders.sync import Counting
from likewise.app.maintenance import backup, check


class MaintenanceFacade:
    def back_up(self, file: Path, progress: Counting) -> backup.BackupSummary:
        """Saves the library, as it is at one moment, to a tar file."""
        return backup.back_up(self.stores, file, progress)

    def run_check(self, progress: Counting) -> check.Findings:
        """Verifies the database and the originals, and rebuilds thumbnails and indexes."""
        return self.check.run(progress)

    def sweep(self, hours: float) -> int:
        """Removes the stored files, over so many hours old, that no image refers to. Returns how many."""
        return check.sweep(self.stores, hours)
