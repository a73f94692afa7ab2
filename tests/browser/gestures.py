"""What fingers and a mouse do beyond a click."""

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}

_SMALL_TARGETS = """(root) => [...root.querySelectorAll("a, button, summary, input")]
    .filter((target) => target.checkVisibility() && !target.closest(".plane, .history"))
    .filter((target) => Math.min(target.offsetWidth, target.offsetHeight) < 44)
    .map((target) => target.outerHTML)"""


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def touch(page, *fingers):
    """Moves fingers at once, each given as its start and its end."""
    device = page.context.new_cdp_session(page)
    for step in range(5):
        points = [
            {"id": n, "x": x0 + (x1 - x0) * step / 4, "y": y0 + (y1 - y0) * step / 4}
            for n, ((x0, y0), (x1, y1)) in enumerate(fingers)
        ]
        device.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points}
        )
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    device.detach()


def pinch_open(page, x, y):
    """Spreads two fingers to three times their distance."""
    touch(page, ((x - 20, y), (x - 60, y)), ((x + 20, y), (x + 60, y)))


def too_small_for_a_finger(locator):
    return locator.evaluate(_SMALL_TARGETS)
