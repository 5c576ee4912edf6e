"""What every request passes before it reaches a page, and the headers that every answer carries.

The token is the first part of each path, and never a cookie: a browser would send a cookie to every other
port of this machine too.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gamkit import limits
from gamkit.messages import LANGUAGES, msg
from gamkit.web.rendering import rendered

# Any larger file would get no copy in its run folder, and so could not be run again.
UPLOAD_BYTES = limits.COPIED_INPUT_BYTES
_FORM_BYTES = 2**16  # what a form adds around its file

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",  # with no-referrer, browsers give our own forms the Origin "null"
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class TooLargeError(Exception):
    """Raised in whichever page is reading the request, as soon as it passes the limit."""


class Guard:
    """Hands on /TOKEN/LANGUAGE/page as /page, with `root` and `lang` in the scope."""

    def __init__(self, app: ASGIApp, token: str, lang: str) -> None:
        self._app, self._token, self._lang = app, token, lang

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app, scope = self._routed(scope)
        return await app(scope, _limited(scope, receive), send_with_headers)

    def _routed(self, scope: Scope) -> tuple[ASGIApp, Scope]:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not _LOOPBACK.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
            refusal = msg("gamkit answers only its own page on this computer.")
            return PlainTextResponse(refusal.render(self._lang), 403), scope
        token, _, rest = scope["path"].removeprefix("/").partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            page = rendered("locked.html", self._lang, languages=LANGUAGES)
            return HTMLResponse(page, 200 if scope["path"] == "/" else 403), scope
        lang, _, page = rest.partition("/")
        if lang not in LANGUAGES:
            return RedirectResponse(f"/{token}/{self._lang}/"), scope
        return self._app, {**scope, "path": f"/{page}", "raw_path": None, "root": f"/{token}", "lang": lang}


def _limited(scope: Scope, receive: Receive) -> Receive:
    length = Headers(scope=scope).get("content-length", "")
    declared, received = int(length) if length.isdecimal() else 0, 0

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if max(declared, received) > UPLOAD_BYTES + _FORM_BYTES:
            raise TooLargeError
        return message

    return receive_within_limit
