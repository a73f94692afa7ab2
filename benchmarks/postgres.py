"""Search on PostgreSQL and S3 beside the bare pgvector query, and what each image costs there.

The library is that of `benchmarks.scale`, moved to scratch servers from `deploy.services`. The peer is the
same HNSW query from psycopg, with the same settings, plus an empty request to the same replica.

    python -m benchmarks.postgres PATH [PATH ...]
"""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from benchmarks.scale import client
from benchmarks.scale.client import Body, search, timed
from benchmarks.scale.library import TAGS, fill
from benchmarks.scale.peer import K, lens_vectors
from benchmarks.scale.stock import Stock, class_of, stock_of
from benchmarks.server import LIKEWISE, Server, resident_megabytes, running_server
from deploy import services
from likewise.app.common.settings import Settings
from likewise.learning.types import Floats
from likewise.storage.index.pgvector import LEAST_EF_SEARCH, table_name

QUERIES = 200
TURN = 20

Connection = psycopg.Connection[tuple[Any, ...]]


def active_table(connection: Connection) -> str:
    active = (
        "SELECT model_id FROM metrics m JOIN lenses l ON l.id = m.lens_id AND l.active_version = m.version"
    )
    return table_name(connection.execute(active).fetchall()[0][0])


def race(server: Server, connection: Connection, bodies: Sequence[Body], queries: Floats) -> str:
    connection.execute(f"SET hnsw.ef_search = {LEAST_EF_SEARCH}")
    bare = f"SELECT image_id FROM {active_table(connection)} ORDER BY point <-> %s::vector LIMIT {K}"
    points, empty = [str(query.tolist()) for query in queries], server.http.base_url.join("/healthz")
    sides = (
        lambda n: search(server, bodies[n]),
        lambda n: connection.execute(bare, [points[n]]).fetchall(),
        lambda _: server.http.get(empty),
    )
    turns = [range(start, start + TURN) for start in range(0, len(bodies), TURN)]
    # The first pass warms the caches for both.
    ours, query, request = np.mean(
        [[timed(side, turn) for side in sides] for turn in turns * 3][len(turns) :], axis=(0, 2)
    )
    peer = f"the query ({query:.1f} ms) plus an empty request ({request:.1f} ms)"
    return f"{ours:.1f} ms = {ours / (query + request):.2f}× {peer}"


def recall(server: Server, bodies: Sequence[Body], truths: Sequence[Sequence[int]] | None = None) -> str:
    truths = truths or [search(server, body | {"exact": True}) for body in bodies]
    found = list[list[int]]()
    spent = timed(lambda body: found.append(search(server, body)), bodies).mean()
    fraction = sum(len({*ids} & {*truth}) for ids, truth in zip(found, truths, strict=True)) / sum(
        map(len, truths)
    )
    return f"{spent:.1f} ms, recall {fraction:.3f}, at least {min(map(len, found))} results"


def report_plain(server: Server, connection: Connection, settings: Settings, plain: Sequence[Body]) -> None:
    ids, vectors, queries = lens_vectors(settings, [body["query_id"] for body in plain])
    nearest = [np.argsort(((vectors - query) ** 2).sum(axis=1))[:K] for query in queries]
    print("search by a held-out picture:", recall(server, plain, [ids[rows].tolist() for rows in nearest]))
    print("  latency:", race(server, connection, plain, queries))
    firsts = [rows[0] for rows in nearest]
    print(
        "  by a library image:",
        race(server, connection, [{"image_id": i} for i in ids[firsts].tolist()], vectors[firsts]),
    )


def report(
    server: Server, connection: Connection, settings: Settings, pictures: Sequence[Path], size: int
) -> None:
    plain: list[Body] = [{"query_id": client.register(server, picture)} for picture in pictures]
    client.teach(server, size, 200)
    seconds = client.adapt(server, "auto", plain)[0]
    print(f"adaptation by auto: {seconds:.0f} s, to", server.call("GET", "/lenses/default")["recipe"])
    report_plain(server, connection, settings, plain)
    marked = [
        b | client.marks(server, b, class_of(p)) for b, p in zip(plain[::10], pictures[::10], strict=True)
    ]
    print(
        "with 20 marks:", recall(server, [b | {"exclude": b["relevant"] + b["irrelevant"]} for b in marked])
    )
    filters: dict[str, Body] = {f"a random {tag}": {"tag": [tag]} for tag in TAGS}
    for name, wanted in (
        filters | {"one of the sets": {"folder": class_of(pictures[0]).partition("/")[0]}}
    ).items():
        print(f"among {name}:", recall(server, [body | {"filter": wanted} for body in plain[::10]]))
    print(f"16 clients: {len(client.under_load(server, plain, 16, 8)) / 8:.0f} searches a second")
    print(f"the replica's processes: {resident_megabytes(server.process, with_files=False):.0f} MB")
    for what, tables in (("the tables", "^(?!embedded_)"), ("a metric version", active_table(connection))):
        print(f"{what}, for each image: {bytes_per_image(connection, size, tables)}")


def bytes_per_image(connection: Connection, size: int, tables: str) -> str:
    total = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE relname ~ %s"
    return f"{connection.execute(total, [tables]).fetchall()[0][0] / size / 1000:.2f} kB"


@contextmanager
def moved_to_scratch_servers(home: Path, stock: Stock, size: int) -> Iterator[None]:
    fill(Settings(home), stock, size)
    services.install()
    with services.postgres() as (_, url), services.s3() as (_, variables):
        os.environ.update(
            variables, LIKEWISE_DATABASE_URL=url, LIKEWISE_STORAGE_URL=f"s3://{services.BUCKET}"
        )
        started = time.perf_counter()
        subprocess.run([LIKEWISE, "move", "--data", home], check=True)
        print(f"move, with verification and the first index: {time.perf_counter() - started:.0f} s")
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of class folders")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--plain", action="store_true", help="only the plain searches")
    parser.add_argument(
        "--moved",
        action="store_true",
        help="use the library that was moved to where LIKEWISE_DATABASE_URL and LIKEWISE_STORAGE_URL point",
    )
    arguments = parser.parse_args()
    stock, size = stock_of(arguments.folders), arguments.size
    home = stock.library(size)
    with nullcontext() if arguments.moved else moved_to_scratch_servers(home, stock, size):
        settings, pictures = Settings.from_environment(home), stock.queries(QUERIES)
        url = os.environ["LIKEWISE_DATABASE_URL"]
        with running_server() as server, psycopg.connect(url, autocommit=True) as connection:
            if arguments.plain:
                report_plain(server, connection, settings, client.prepare(server, size, pictures))
            else:
                report(server, connection, settings, pictures, size)


if __name__ == "__main__":
    main()
