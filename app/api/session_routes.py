"""Routes that sign a browser in and out: an `img` element cannot send a token."""

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from likewise.app.api.access import SESSION_SECONDS, Access, Role, expiry_of
from likewise.app.api.access_control import cookie_name, has_ended, role_of
from likewise.app.api.policy import ANYONE
from likewise.app.common.schemas import StrictModel
from likewise.storage.records import sessions


class Credentials(StrictModel):
    token: str = Field(max_length=1000)


class Session(BaseModel):
    role: Role | None = Field(description="Null until the client has signed in.")
    needs_token: bool


router = APIRouter(tags=["status"])


# This dependency puts the token into the OpenAPI schema. On a search, it would cost a tenth of the time.
@router.get("/session", openapi_extra=ANYONE, dependencies=[Depends(HTTPBearer(auto_error=False))])
async def read_session(request: Request) -> Session:
    """Tells what the caller may do, and whether the server needs a token."""
    return Session(role=await role_of(request), needs_token=bool(request.app.state.access.token))


@router.post("/session", openapi_extra=ANYONE)
async def sign_in(credentials: Credentials, request: Request, response: Response) -> Session:
    """Signs a browser in. The cookie lasts 30 days, or until signing out or a change of the token."""
    access: Access = request.app.state.access
    if (role := access.role_of_token(credentials.token.strip())) is None:
        raise HTTPException(401, "That is not this server's token.")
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
    # Only a session with a right signature is stored, or anyone could fill the table.
    if request.app.state.access.role_of_session(session) and not has_ended(request, session):
        with request.app.state.library.stores.database.writing() as tx:
            sessions.add(tx, session, expiry_of(session))
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")
