"""`likewise serve`, `worker` and `token`."""

import logging
import signal
import socket
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from likewise.app.api.access import Access, generated_token, is_loopback, origin_of
from likewise.app.cli.options import DataDir, Exclude, Neural, Objects, flag, repeatable, settings_for
from likewise.app.common import limits
from likewise.app.common.errors import InvalidRequest
from likewise.app.common.settings import TOKEN_FILE, Settings
from likewise.app.common.text import counted
from likewise.app.lenses.commands import OFFER
from likewise.app.shop.public_key import PublicKey

# Each decoder is a process of about 50 MB that stays, so only a folder to import gets one for every core.
_DECODERS_FOR_UPLOADS = 2
# Longer than clients and proxies keep a connection, so that none sends into one that is just closing.
# Caddy keeps one for 120 seconds.
_KEEP_ALIVE_SECONDS = 130
_GRACE_SECONDS = 20

Several = list[str] | None

cli = typer.Typer()


@cli.command()
def serve(
    folder: Annotated[Path | None, typer.Argument(help="A folder to import and keep watching.")] = None,
    data: DataDir = None,
    port: Annotated[int, flag("port", "NUMBER", "0 takes any free port.", min=0, max=65535)] = 8000,
    host: Annotated[str, flag("host", "ADDRESS", "The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None, flag("token", "TEXT", "Needed off loopback, where one is generated.")
    ] = None,
    read_token: Annotated[str | None, flag("read-token", "TEXT", "One that only searches and reads.")] = None,
    allowed_hosts: Annotated[Several, repeatable("allowed-host", "NAME", "A name to answer to")] = None,
    public_key: Annotated[str | None, flag("public-key", "TEXT", "A key for a shop's pages.")] = None,
    origins: Annotated[Several, repeatable("allow-origin", "URL", "A site that may use that key")] = None,
    public_fields: Annotated[Several, repeatable("public-field", "KEY", "Metadata that the key sees")] = None,
    public_lenses: Annotated[
        Several,
        repeatable("public-lens", "NAME", "A lens that it may use", "PUBLIC_LENSES", show_default="default"),
    ] = None,
    public_rate: Annotated[
        int, flag("public-rate", "NUMBER", "Its requests a minute from one address; 0: any.", min=0)
    ] = PublicKey.rate,
    objects: Objects = False,
    neural: Neural = False,
    demo: Annotated[bool, flag("demo", None, "Serve a temporary library of sample pictures.")] = False,
    jobs: Annotated[
        bool, flag("jobs/--no-jobs", None, "Run the jobs, or leave them to workers.", envvar="LIKEWISE_JOBS")
    ] = True,
    verbose: Annotated[bool, flag("verbose", None, "Log every request.")] = False,
    exclude: Exclude = None,
) -> None:
    """Serve the page and the REST API."""
    import uvicorn

    from likewise.app.api.application import create_app
    from likewise.app.library import open_library

    if demo and folder:
        raise InvalidRequest("The demo never mixes with your pictures: give a folder or --demo, not both.")
    if (origins or public_fields or public_lenses) and not public_key:
        raise InvalidRequest("--allow-origin, --public-field and --public-lens need a --public-key.")
    sites, lenses = frozenset(map(origin_of, _listed(origins))), _listed(public_lenses) or PublicKey.lenses
    public = PublicKey(public_key, sites, _listed(public_fields), lenses, public_rate) if public_key else None
    _run_as_a_service(verbose=verbose)
    _allow_open_files()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-"))) if demo else None
        decoders = None if folder else _DECODERS_FOR_UPLOADS
        settings = (
            Settings(scratch / "library", _DECODERS_FOR_UPLOADS) if scratch else settings_for(data, decoders)
        )
        library = stack.enter_context(open_library(settings))
        if neural:
            library.lenses.make_default_neural()
        if objects:
            library.objects.turn_on()
        library.analyser.warm_up()
        library.lenses.load_text_model()
        if not token and (read_token or not is_loopback(listener.getsockname()[0])):
            token = generated_token(settings)
            kept = f"in {settings.data_dir / TOKEN_FILE}"
            if settings.database_url:
                kept = "that `likewise token` prints"
            # A terminal is the user's own; anything else may be a log.
            print(f"Sign in with the token {token if sys.stdout.isatty() else kept}")
        access = Access(
            token or None, read_token or None, frozenset(map(str.lower, _listed(allowed_hosts))), public
        )
        if scratch:
            from likewise.app.cli.demo import held_back, write_demo_pictures

            print("Preparing the demo. It is discarded when the server stops.", flush=True)
            write_demo_pictures(scratch / "demo")
            for later in held_back():
                library.folders.import_folder(scratch / "demo", exclude=later)
            library.status.is_demo = True
        if folder:
            library.watch.follow(folder, exclude or ())
        if jobs:
            library.jobs.start()
        elif folder:
            library.jobs.start_task("watch")
            library.jobs.start_task("sources")
        config = uvicorn.Config(
            create_app(library, access),
            log_config=None,
            access_log=False,
            lifespan="off",
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        source = "of the demo" if demo else f"from {settings.place}"
        print(f"Serving {counted(library.status.read().images, 'image')} {source} at {address}", flush=True)
        if folder and library.status.read().objects == "offered":
            print(OFFER, flush=True)
        uvicorn.Server(config).run([listener])


@cli.command()
def worker(data: DataDir = None) -> None:
    """Run the library's jobs, and serve nothing. Any number of workers can share a library."""
    from likewise.app.library import open_library

    _run_as_a_service(verbose=False)
    with open_library(settings_for(data)) as library:
        library.jobs.start()
        print(f"Working for the library in {settings_for(data).place}", flush=True)
        threading.Event().wait()


@cli.command("token")
def show_token(data: DataDir = None) -> None:
    """Print the token that a server generates when it needs one and is given none."""
    print(generated_token(settings_for(data)))


def _listed(flags: list[str] | None) -> frozenset[str]:
    """Joins the values of a flag that may be repeated, or have commas."""
    return frozenset(value.strip() for given in flags or [] for value in given.split(",")) - {""}


def _allow_open_files() -> None:
    """Raises the limit on open files: every file of an upload waits in a temporary one."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * limits.FILES * limits.UPLOADS_AT_ONCE
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (max(allowed, min(wanted, most) if most > 0 else wanted), most)
            )


def _listen(host: str, port: int) -> socket.socket:
    """Takes the port before any slow work, so that a clash is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InvalidRequest(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try --port or --host."
        ) from error
    # Accepted connections inherit this; without it, a small answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _run_as_a_service(*, verbose: bool) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("likewise.app").setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.getLogger("likewise.features").setLevel(logging.INFO)
    # As an exception, it lets the library close. uvicorn raises the signal again after its own shutdown.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
