"""Named tokens, and the browser sign-ins that stand on them. Only digests of secrets are stored."""

import hashlib
import secrets
from datetime import datetime, timedelta

from msgspec import Struct
from sqlalchemy import Connection, select

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import check_name
from catalog.pricing.times import utcnow
from catalog.records import Conflict, NotFound, Role
from catalog.store import tables as t

FIRST_REVIEWER = "first-reviewer"
LINK_LIFE = timedelta(days=1)
SIGN_IN_LIFE = timedelta(days=30)
_COLUMNS = t.token.c["id", "name", "role", "created_at", "revoked_at"]
_LIVE = t.token.c.revoked_at.is_(None)


class Token(Struct, frozen=True):
    id: int
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


def digest(secret: str) -> str:
    """A fast hash is enough: the secrets are random, so there is nothing to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(connection: Connection, name: str, role: Role) -> str:
    check_name("name for a token", name)
    if name.lower().startswith(("rule:", "cli:")):
        raise BadInput("Names that start with rule: or cli: are kept for decisions that no token made.")
    if _live_id(connection, name):
        raise Conflict(f"There is a token named {name!r} already. Revoke it first, or choose another name.")
    secret = f"mpc_{secrets.token_urlsafe(32)}"
    connection.execute(t.token.insert().values(name=name, role=role, digest=digest(secret), created_at=utcnow()))
    return secret


def revoke(connection: Connection, name: str) -> None:
    if not connection.execute(t.token.update().filter_by(name=name).where(_LIVE).values(revoked_at=utcnow())).rowcount:
        raise NotFound(f"No token in use is named {name!r}. `catalog token list` shows them.")


def every(connection: Connection) -> list[Token]:
    return [Token(*row) for row in connection.execute(select(*_COLUMNS).order_by(t.token.c.id))]


def live(connection: Connection) -> dict[str, Token]:
    """By digest."""
    return {row[0]: Token(*row[1:]) for row in connection.execute(select(t.token.c.digest, *_COLUMNS).where(_LIVE))}


def first_link(connection: Connection) -> str | None:
    """The secret of a one-time link: at the first start, and then as long as no reviewer has another way in."""
    known = every(connection)
    reviewers = {token.name for token in known if token.role == "reviewer" and token.revoked_at is None}
    if reviewers - {FIRST_REVIEWER} and any(token.name == FIRST_REVIEWER for token in known):
        return None
    if _live_id(connection, FIRST_REVIEWER) is None:
        create(connection, FIRST_REVIEWER, "reviewer")  # its own secret is shown to nobody
    token = _live_id(connection, FIRST_REVIEWER)
    signed_in = select(t.sign_in).filter_by(token_id=token, is_link=False).where(t.sign_in.c.expires_at > utcnow())
    return None if token is None or connection.execute(signed_in).first() else _grant(connection, token, is_link=True)


def sign_in(connection: Connection, token: Token) -> str:
    """The secret for the browser's cookie."""
    return _grant(connection, token.id, is_link=False)


def redeem(connection: Connection, link: str) -> str | None:
    """Turn a one-time link into a sign-in. All links printed for that token end with it."""
    token = _holder(connection, link, is_link=True)
    if token is None:
        return None
    connection.execute(t.sign_in.delete().filter_by(token_id=token.id, is_link=True))
    return sign_in(connection, token)


def signed_in(connection: Connection, secret: str) -> Token | None:
    return _holder(connection, secret, is_link=False)


def sign_out(connection: Connection, secret: str) -> None:
    connection.execute(t.sign_in.delete().filter_by(digest=digest(secret)))


def _holder(connection: Connection, secret: str, is_link: bool) -> Token | None:
    found = (t.sign_in.c.digest == digest(secret), t.sign_in.c.is_link == is_link, t.sign_in.c.expires_at > utcnow())
    row = connection.execute(select(*_COLUMNS).join(t.sign_in).where(_LIVE, *found)).first()
    return Token(*row) if row else None


def _grant(connection: Connection, token: int, is_link: bool) -> str:
    secret, now = secrets.token_urlsafe(32), utcnow()
    connection.execute(t.sign_in.delete().where(t.sign_in.c.expires_at <= now))
    expires_at = now + (LINK_LIFE if is_link else SIGN_IN_LIFE)
    connection.execute(
        t.sign_in.insert().values(digest=digest(secret), token_id=token, is_link=is_link, expires_at=expires_at)
    )
    return secret


def _live_id(connection: Connection, name: str) -> int | None:
    return connection.scalars(select(t.token.c.id).filter_by(name=name).where(_LIVE)).first()
