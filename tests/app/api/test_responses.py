import io

import anyio

from likewise.app.api.responses import streamed


def test_a_file_is_closed_if_the_client_leaves_before_its_first_piece():
    async def receive():
        return {"type": "http.disconnect"}

    async def send(_):
        await anyio.sleep_forever()

    file = io.BytesIO(b"picture")
    anyio.run(streamed(file, "image/jpeg"), {"type": "http"}, receive, send)
    assert file.closed
