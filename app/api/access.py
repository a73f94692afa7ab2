"""Who may do what: tokens, the sessions made from them, and the names that the server answers to."""

import hashlib
import hmac
import ipaddress
import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from likewise.app.common.errors import InvalidRequest
from likewise.app.common.settings import TOKEN_FILE, Settings
from likewise.app.shop.public_key import PublicKey
from likewise.storage.errors import StorageError

Role = Literal["write", "read"]

SESSION_SECONDS = 30 * 24 * 3600
_PORTS = {"http": 80, "https": 443}
_SOUND_TOKEN = re.compile(r"[!-~]{16,}")


@dataclass(frozen=True)
class Access:
    """Decides who may read and write. Without a `token`, everyone who can reach loopback may write."""

    token: str | None = field(default=None, repr=False)
    read_token: str | None = field(default=None, repr=False)
    allowed_hosts: frozenset[str] = frozenset()
    public: PublicKey | None = None

    def __post_init__(self) -> None:
        if any(token is not None and not _SOUND_TOKEN.fullmatch(token) for token in self._tokens.values()):
            raise InvalidRequest("A token needs at least 16 ASCII characters, none of them a space.")
        if self.token and self.token == self.read_token:
            raise InvalidRequest("The read-only token must differ from the token.")
        if self.public and not re.fullmatch("[!-~]+", self.public.key):
            raise InvalidRequest("The public key needs ASCII characters, none of them a space.")
        if self.public and self.public.key in self._tokens.values():
            raise InvalidRequest("The public key must differ from the tokens, since anyone can read it.")

    @property
    def _tokens(self) -> dict[Role, str | None]:
        return {"write": self.token, "read": self.read_token}

    def answers_to(self, host: str) -> bool:
        """Checks a host name: a site can point its own at this machine, and only a token makes that safe."""
        return is_loopback(host) or host in self.allowed_hosts or bool(self.token and not self.allowed_hosts)

    def role_of_token(self, given: str) -> Role | None:
        return next((role for role, token in self._tokens.items() if token and _same(token, given)), None)

    def session_for(self, role: Role, expires: int | None = None) -> str:
        """Makes a unique session, signed with the token so that it ends when that is changed."""
        return self._signed(role, f"{expires or int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(16)}")

    def role_of_session(self, session: str) -> Role | None:
        """Checks a session's signature and expiry. The database knows whether it was signed out of."""
        parts = re.fullmatch(r"[a-z]+\.([0-9]{1,12}\.[0-9a-f]{32})\.[0-9a-f]{64}", session)
        if parts is None or expiry_of(session) < time.time():
            return None
        roles = (role for role, token in self._tokens.items() if token)
        return next((role for role in roles if _same(self._signed(role, parts[1]), session)), None)

    def _signed(self, role: Role, details: str) -> str:
        claim = f"{role}.{details}"
        signature = hmac.new((self._tokens[role] or "").encode(), claim.encode(), hashlib.sha256)
        return f"{claim}.{signature.hexdigest()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def origin_of(url: str) -> str:
    """Writes a site's address as browsers send it in `Origin`."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in _PORTS and parts.hostname and "*" not in parts.netloc and parts.path in ("", "/"):
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname.encode("idna").decode()
            port = "" if parts.port in (None, _PORTS[parts.scheme]) else f":{parts.port}"
            return f"{parts.scheme}://{host}{port}"
    raise InvalidRequest(
        f"An origin is like https://shop.example, with no path and no `*`, not {url[:100]!r}."
    )


def expiry_of(session: str) -> int:
    """Gives the Unix time at which a well-formed session ends by itself."""
    return int(session.split(".")[1])


def generated_token(settings: Settings) -> str:
    """Reads the library's own token, or makes it: in PostgreSQL, or in a file for its owner alone."""
    if settings.database_url:
        from likewise.app.common.stores import shared_token  # slow to import

        return shared_token(settings)
    path = settings.data_dir / TOKEN_FILE
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+", errors="replace") as file:
            if not (token := file.read().strip()):
                file.write(token := secrets.token_urlsafe(32))
            return token
    except OSError as error:
        raise StorageError(f"The token cannot be kept in {path}: {error.strerror}.") from error


def _same(secret: str, given: str) -> bool:
    return hmac.compare_digest(secret.encode(), given.encode(errors="replace"))
