import re
from pathlib import Path

from likewise.app.cli import serve

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_the_proxy_drops_an_idle_connection_before_the_server_does():
    caddyfile = (DEPLOY / "Caddyfile").read_text()
    configured, by_default = int(re.search(r"^\s*keepalive (\d+)s$", caddyfile, re.M)[1]), 120
    assert max(configured, by_default) < serve._KEEP_ALIVE_SECONDS
    assert f"the {serve._KEEP_ALIVE_SECONDS} s for which" in caddyfile


def test_compose_has_a_pgvector_whose_vacuum_keeps_indexes_whole():
    version = re.search(r"pgvector/pgvector:([\d.]+)-", (DEPLOY / "compose.yml").read_text())[1]
    assert tuple(map(int, version.split("."))) >= (0, 8, 4)
