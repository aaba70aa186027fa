"""Who may see the dashboard and press its buttons.

The page sends the token in a header, and there is no cookie. So a browser adds nothing to a request that another site
makes, nor gives anything away to another server on this machine.
"""

import hmac
from collections.abc import Sequence
from urllib.parse import quote

from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

LOOPBACK = "127.0.0.1"
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class TokenLock:
    def __init__(self, token: str, proxies: Sequence[str]) -> None:
        self._token, self._proxies = token, proxies

    def middleware(self) -> list[Middleware]:
        hosts = [LOOPBACK, "localhost", *self._proxies]
        return [
            Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
            Middleware(BaseHTTPMiddleware, dispatch=self._guard),
        ]

    def link(self, path: str) -> str:
        """A link cannot send a header, so it carries a key that opens this one path and nothing else."""
        return f"{quote(path)}?key={self._key(path)}"

    def _key(self, path: str) -> str:
        return hmac.new(self._token.encode(), path.encode(), "sha256").hexdigest()

    async def _guard(self, request: Request, answer: RequestResponseEndpoint) -> Response:
        response: Response
        if self._is_from_another_site(request):
            response = PlainTextResponse("Requests from other sites are refused.", 403)
        elif not self._is_allowed(request):
            response = PlainTextResponse("Locked: open the address that `dashboard` printed.", 401)
        else:
            response = await answer(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _is_from_another_site(self, request: Request) -> bool:
        origin = request.headers.get("origin")
        return origin is not None and origin.partition("://")[2] not in (request.headers["host"], *self._proxies)

    def _is_allowed(self, request: Request) -> bool:
        """The empty page and its scripts are open, since they hold nothing of the user's."""
        path = request.scope["path"]
        if _equal(request.headers.get("authorization", ""), f"Bearer {self._token}"):
            return True
        is_open = path == "/" or path.startswith("/static/")
        return request.method == "GET" and (is_open or _equal(request.query_params.get("key", ""), self._key(path)))


def _equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
