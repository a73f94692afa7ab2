"""What the tests of the library, the trash and the duplicates share."""

from tests.pictures import picture


def tile(page, name):
    return page.locator(f'.virtual a[title="{name}"]')


def tile_names(page):
    return page.locator(".virtual img").evaluate_all("pictures => pictures.map((picture) => picture.alt)")


def many_pictures(server, count):
    """Uploads `0.png`, `1.png` and so on, and returns their ids."""
    batches = (range(start, min(start + 50, count)) for start in range(0, count, 50))
    return [i for batch in batches for i in server.upload({f"{n}.png": picture(n) for n in batch})]


class HeldRequests:
    """Requests of the page that reach the server only after `release`."""

    def __init__(self, method):
        self.method, self.routes, self.is_released = method, [], False

    def take(self, route):
        if is_wanted := route.request.method == self.method:
            self.routes.append(route)
        if self.is_released or not is_wanted:
            route.fallback()

    def release(self):
        self.is_released = True
        for route in list(self.routes):
            route.fallback()


def hold(page, path, method="POST"):
    held = HeldRequests(method)
    page.route(f"**/api/v1{path}", lambda route: held.take(route))
    return held
