import pytest

from likewise.app.shop.feeds import fetching
from likewise.app.shop.schemas import SyncOptions
from tests.pictures import picture
from tests.shop import serving_files


@pytest.fixture
def site(monkeypatch, tmp_path):
    # Each sync would load all root certificates, which this plain server does not need.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setattr(fetching, "FIRST_PAUSE_SECONDS", 0)
    with serving_files() as served:
        served.files |= {f"/{n}.png": picture(n) for n in range(8)}
        yield served


@pytest.fixture
def run(library, site, tmp_path):
    """Syncs rows of a product, its price and its picture's path."""

    def with_rows(*rows, progress=lambda *_: None, **options):
        lines = [f"{name},{price},{path and site.url}{path}" for name, price, path in rows]
        (feed := tmp_path / "feed.csv").write_text("\n".join(["id,price,image_link", *lines, ""]))
        site.log.clear()
        return library.feed_sync.run(str(feed), SyncOptions(**options), progress)

    return with_rows


@pytest.fixture
def sync_text(library, site):
    """Syncs a feed that lies on the site, beside its pictures."""

    def with_text(feed, **options):
        site.files["/feed"] = feed.encode() if isinstance(feed, str) else feed
        site.log.clear()
        return library.feed_sync.run(f"{site.url}/feed", SyncOptions(**options), lambda *_: None)

    return with_text
