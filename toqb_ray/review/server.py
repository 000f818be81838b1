"""The review page's server. It listens on loopback, and answers only its own page."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from toqb_ray.analysis.pages import render
from toqb_ray.errors import StoreError, UsageError
from toqb_ray.review.decide import KINDS, RowChanged
from toqb_ray.review.page import Action, Place, ReviewPage

_LARGEST_BODY = 2**18
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, page: ReviewPage, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it must be from 0 to 65535"
            raise UsageError(f"Cannot listen on port {port}: {cause}. Choose another --port.") from None
        self.page = page
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.one_at_a_time = threading.Lock()


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if not self._from_our_page():
            self._reply(HTTPStatus.FORBIDDEN, b"Open the address that toqb printed.")
        elif url.path == "/":
            self._reply(HTTPStatus.OK, render("review/templates/review.html", kinds=KINDS), "text/html")
        elif url.path == "/review.js":
            script = files("toqb_ray.review").joinpath("templates/review.js").read_bytes()
            self._reply(HTTPStatus.OK, script, "text/javascript")
        elif url.path == "/view":
            self._answer(lambda: self.server.page.view(msgspec.convert(dict(parse_qsl(url.query)), Place)))
        else:
            self._reply(HTTPStatus.NOT_FOUND, b"There is no such page.")

    def do_POST(self) -> None:
        page, size = self.server.page, self.headers.get("Content-Length", "")
        act = {"/checks": page.check, "/decisions": page.decide, "/undo": page.undo}.get(self.path)
        # Another site's form cannot send JSON, and its scripts would first need a consent that we never give.
        if not self._from_our_page() or self.headers.get_content_type() != "application/json":
            self._reply(HTTPStatus.FORBIDDEN, b"Decisions come from the review page alone.")
        elif act is None:
            self._reply(HTTPStatus.NOT_FOUND, b"There is no such page.")
        elif not size.isdecimal() or int(size) > _LARGEST_BODY:
            self._reply(HTTPStatus.BAD_REQUEST, b"The text is too long.")
        else:
            body = self.rfile.read(int(size))
            self._answer(lambda: act(msgspec.json.decode(body, type=Action)))

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _answer(self, work: Callable[[], dict[str, Any]]) -> None:
        try:
            with self.server.one_at_a_time:
                self.server.page.output.refresh()
                answer = work()
        except RowChanged as error:
            self._reply(HTTPStatus.CONFLICT, str(error).encode())
        except StoreError as error:
            self._reply(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode())
        except (UsageError, msgspec.DecodeError) as error:
            self._reply(HTTPStatus.BAD_REQUEST, str(error).encode())
        else:
            self._reply(HTTPStatus.OK, msgspec.json.encode(answer), "application/json")

    def _from_our_page(self) -> bool:
        """Checking the host stops a site whose own name has been pointed at loopback."""
        host = self.headers.get("Host", "")
        ours = host.rpartition(":")[0] in ("127.0.0.1", "localhost")
        return ours and self.headers.get("Origin", f"http://{host}") == f"http://{host}"

    def _reply(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        self.send_response(status)
        for name, value in (
            _HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
