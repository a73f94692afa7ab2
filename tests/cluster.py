"""Real PostgreSQL and S3 servers, and a library of its own in them for each test."""

import secrets
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
import pytest

from deploy import services
from likewise.app.common.settings import Settings


@dataclass
class Cluster:
    postgres: services.Service
    s3: services.Service
    url: str
    variables: dict

    def new_library(self):
        """The environment of a process that uses it."""
        name = f"library_{secrets.token_hex(6)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.variables | {
            "LIKEWISE_DATABASE_URL": f"{self.url.rpartition('/')[0]}/{name}",
            "LIKEWISE_STORAGE_URL": f"s3://{services.BUCKET}/{name}",
        }


def settings_in(data_dir, environment):
    return Settings(data_dir, 1, environment["LIKEWISE_DATABASE_URL"], environment["LIKEWISE_STORAGE_URL"])


@contextmanager
def running_cluster():
    if not services.are_installed():
        pytest.skip("PostgreSQL and the S3 server are not installed: python -m deploy.services install")
    with (
        services.postgres() as (postgres, url),
        services.s3() as (s3, variables),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in variables.items():
            patch.setenv(name, value)
        yield Cluster(postgres, s3, url, variables)


@contextmanager
def stopped(service):
    service.stop()
    try:
        yield
    finally:
        service.start()
