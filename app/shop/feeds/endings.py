"""Tells a table that was cut inside a row's last cell from one that just ends without a line break."""

import zlib
from dataclasses import dataclass, field

from likewise.app.common.csv_files import Row
from likewise.app.shop.feeds.addresses import without_password


@dataclass
class Ending:
    """How a table and its rows end. A sync keeps it for the next."""

    is_open: bool = False  # No line break follows the last row.
    product: str = ""  # of the last row
    last_cell: str = ""  # of the last row
    last_cells: dict[str, list[int]] = field(default_factory=dict)  # of each product's rows, as checksums

    def note(self, product: str, row: Row) -> None:
        self.is_open, self.product, self.last_cell = row.is_open, product, without_password(row.last_cell)
        self.last_cells.setdefault(product, []).append(zlib.crc32(row.last_cell.encode()))

    def looks_cut(self, earlier: "Ending | None", *, loses_products: bool) -> bool:
        """Compares with the last sync. Each sign of a cut also has a harmless cause, so it takes two."""
        if not self.is_open:
            return False
        cell = self.last_cells[self.product][-1]
        is_unique = sum(cells.count(cell) for cells in self.last_cells.values()) == 1
        if earlier is None:
            return loses_products and is_unique
        known = earlier.last_cells.get(self.product)
        has_other_cell = cell not in known if known else loses_products and is_unique
        lacks_the_end = loses_products and earlier.product not in self.last_cells
        is_shortened = bool(self.last_cell) and earlier.last_cell[:-1].startswith(self.last_cell)
        return has_other_cell + lacks_the_end + (not earlier.is_open or (is_shortened and is_unique)) >= 2
