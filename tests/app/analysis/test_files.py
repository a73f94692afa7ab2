import io

import pytest
from PIL import Image

from likewise.features.errors import NeedsMemory
from tests.pictures import picture


def preview_size(api, size):
    (image_id,) = api.upload([picture(1, "JPEG", size)])
    with Image.open(io.BytesIO(api.request("GET", f"/images/{image_id}/preview").content)) as preview:
        return preview.size


@pytest.mark.slow
def test_a_long_picture_keeps_a_readable_short_side_in_its_preview(api):
    previews = {
        (1800, 1350): (1600, 1200),
        (4000, 1000): (3200, 800),
        (900, 2700): (800, 2400),
        (300, 6000): (300, 6000),
        (32_768, 100): (16_384, 50),
    }
    assert {size: preview_size(api, size) for size in previews} == previews


def test_a_long_picture_that_is_too_heavy_for_that_gets_an_ordinary_preview(api, library, monkeypatch):
    decoders = library.files.analyser.decoders
    decode = decoders.decode

    def with_little_memory(content, **options):
        if options.get("side", 0) > 1600:
            raise NeedsMemory(2**31)
        return decode(content, **options)

    monkeypatch.setattr(decoders, "decode", with_little_memory)
    assert preview_size(api, (4000, 500)) == (1600, 200)
