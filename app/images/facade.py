# mypy: ignore-errors
"""Methods that are on their way into the services."""

from types import SimpleNamespace

from likewise.app.images.selection import filter_of, ids_of


class ImagesFacade:
    def _filter(self, given):
        with self.stores.database.statements() as connection:
            return filter_of(connection, given)

    @property
    def browser(self):
        def resolve(*arguments, **options):
            with self.stores.database.statements() as connection:
                return ids_of(connection, *arguments, **options)

        return SimpleNamespace(ids_of=resolve)
