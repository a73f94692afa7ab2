import ipaddress
import re
from pathlib import Path

import pytest
import typer.main
import yaml
from starlette.testclient import TestClient
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from likewise.app.api.access import Access
from likewise.app.api.application import create_app
from likewise.app.cli import serve
from likewise.app.cli.main import cli
from likewise.app.shop.public_key import PublicKey
from tests.proxy import blocks_of

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = {
    name: service["environment"]
    for file in (DEPLOY.parent / "docker-compose.yml", DEPLOY / "compose.yml")
    for name, service in yaml.safe_load(file.read_text())["services"].items()
    if "build" in service
}
# Docker's default pools, Docker Desktop's gateway, and Podman's.
GATEWAYS = ("172.17.0.1", "172.31.0.1", "192.168.16.1", "192.168.65.1", "10.89.0.1")


def test_the_proxy_drops_an_idle_connection_before_the_server_does():
    caddyfile = (DEPLOY / "Caddyfile").read_text()
    configured, by_default = int(re.search(r"^\s*keepalive (\d+)s$", caddyfile, re.M)[1]), 120
    assert max(configured, by_default) < serve._KEEP_ALIVE_SECONDS
    assert f"the {serve._KEEP_ALIVE_SECONDS} s for which" in caddyfile


def test_compose_has_a_pgvector_whose_vacuum_keeps_indexes_whole():
    version = re.search(r"pgvector/pgvector:([\d.]+)-", (DEPLOY / "compose.yml").read_text())[1]
    assert tuple(map(int, version.split("."))) >= (0, 8, 4)


@pytest.mark.parametrize("name", SERVICES)
def test_compose_passes_every_setting_of_a_server_and_a_sync(name):
    commands = typer.main.get_command(cli).commands
    settings = {option.envvar for command in ("serve", "sync") for option in commands[command].params}
    settings.update(re.findall(r"^\w+(?==)", "".join(blocks_of("guide/shop.md", "ini")), re.M))
    of_the_image = ["DATA", "HOST", "PORT"]
    of_one_run = ["DRY_RUN", "ALLOW_DROP", "FORCE", "RECHECK_ALL", "JSON"]
    of_one_machine = ["DEMO", "JOBS"] if "LIKEWISE_DATABASE_URL" in SERVICES[name] else []
    settings -= {None, *(f"LIKEWISE_{each}" for each in (*of_the_image, *of_one_run, *of_one_machine))}
    assert {*settings, "TZ", "FORWARDED_ALLOW_IPS"} - SERVICES[name].keys() == set()


def statuses_behind(trusted, proxy, headers):
    """Sends a search from the proxy's address with each of the headers. A visitor may make one."""
    app = create_app(None, Access("the-owners-long-token", public=PublicKey("pk", rate=1)))
    key = {"Authorization": "Bearer pk"}
    client = TestClient(ProxyHeadersMiddleware(app, trusted), headers=key, client=(proxy, 1))
    return [client.post("/api/v1/search", headers=each).status_code for each in headers]


def test_under_compose_visitors_are_told_apart_behind_the_hosts_proxy(caplog):
    [setting] = {environment["FORWARDED_ALLOW_IPS"] for environment in SERVICES.values()}
    trusted = re.fullmatch(r"\$\{FORWARDED_ALLOW_IPS:-(.*)\}", setting)[1]
    # The last came through Caddy too, which adds the address that nginx has in Docker.
    visitors = [{"X-Forwarded-For": each} for each in ("192.0.2.1", "192.0.2.2", "192.0.2.1, 172.18.0.1")]
    assert statuses_behind(trusted, "172.18.0.2", visitors) == [422, 422, 429]
    assert "share one address" not in caplog.text
    assert statuses_behind(trusted, "198.51.100.7", visitors) == [422, 429, 429]
    assert caplog.text.count("If 198.51.100.7 is your proxy, name it in FORWARDED_ALLOW_IPS") == 1

    networks = re.search(r"^\s*trusted_proxies (.*)", (DEPLOY / "Caddyfile").read_text(), re.M)[1].split()
    assert networks == trusted.split(",")
    for gateway in map(ipaddress.ip_address, GATEWAYS):
        assert any(gateway in ipaddress.ip_network(network) for network in networks)


def test_the_log_tells_of_a_proxy_that_names_no_visitor(caplog):
    statuses_behind("127.0.0.1", "127.0.0.1", [{"X-Forwarded-Proto": "https"}])
    assert "Let the proxy set X-Forwarded-For" in caplog.text
