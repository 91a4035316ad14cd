"""The one stylesheet and the one script."""

import base64
import hashlib
from pathlib import Path

from litestar import Response, get

_FOLDER = Path(__file__).parent / "static"
STYLE = (_FOLDER / "review.css").read_text(encoding="utf-8")
SCRIPT = (_FOLDER / "review.js").read_text(encoding="utf-8")
# A visitor who is not signed in may load nothing, so the sign-in page carries the style, allowed by this hash.
STYLE_HASH = f"sha256-{base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()}"
RELEASE = hashlib.sha256((STYLE + SCRIPT).encode()).hexdigest()[:12]  # in their addresses, so they can be kept for ever
_KEEP = {"cache-control": "private, max-age=31536000, immutable"}


@get("/static/review.css")
async def style() -> Response[str]:
    return Response(STYLE, media_type="text/css", headers=_KEEP)


@get("/static/review.js")
async def script() -> Response[str]:
    return Response(SCRIPT, media_type="text/javascript", headers=_KEEP)


HANDLERS = [style, script]
