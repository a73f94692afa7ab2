"""Routes that sign a browser in and out: an `img` element cannot send a token."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from likewise.app.api.access import SESSION_SECONDS, Access, expiry_of
from likewise.app.api.guard import cookie_name, role_of
from likewise.app.api.policy import ANYONE
from likewise.app.common.errors import Unauthorised
from likewise.app.common.schemas import StrictModel


class Credentials(StrictModel):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    role: Literal["write", "read"] | None = Field(description="Null until the client has signed in.")
    needs_token: bool


router = APIRouter(tags=["status"])


@router.get("/session", openapi_extra=ANYONE)
async def read_session(request: Request) -> Session:
    """Tells what the caller may do, and whether the server needs a token."""
    return Session(role=await role_of(request), needs_token=bool(request.app.state.access.token))


@router.post("/session", openapi_extra=ANYONE)
async def sign_in(credentials: Credentials, request: Request, response: Response) -> Session:
    """Signs a browser in. The cookie lasts 30 days, or until signing out or a change of the token."""
    access: Access = request.app.state.access
    if (role := access.role_of_token(credentials.token.strip())) is None:
        raise Unauthorised("That is not this server's token.")
    is_https = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        cookie_name(request),
        access.session_for(role),
        SESSION_SECONDS,
        httponly=True,
        samesite="strict",
        secure=is_https,
    )
    return Session(role=role, needs_token=True)


@router.delete("/session", openapi_extra=ANYONE, status_code=204)
def sign_out(request: Request, response: Response) -> None:
    """Ends this browser's session, also for any copy of its cookie. Other browsers stay signed in."""
    session = request.cookies.get(cookie_name(request), "")
    if request.app.state.access.role_of_session(session):
        request.app.state.library.sessions.end(session, expiry_of(session))
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")
