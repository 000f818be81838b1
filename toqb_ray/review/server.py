"""The review page's server. It listens on loopback, and answers only its own page."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
from msgspec import Struct

from toqb_ray.analysis.pages import render
from toqb_ray.errors import UsageError
from toqb_ray.review.desk import KINDS, Desk

_LARGEST_BODY = 2**16
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Verdict(Struct):
    number: int
    query: str
    fault: str | None = None


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, desk: Desk, port: int, on_decision: Callable[[], None]) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise UsageError(f"Cannot listen on port {port}: {error}. Choose another --port.") from None
        self.desk = desk
        self.on_decision = on_decision
        self.deciding = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer

    def do_GET(self) -> None:
        desk, number = self.server.desk, self.path.removeprefix("/cases/")
        if not self._from_our_page():
            self._reply(HTTPStatus.FORBIDDEN, b"Open the address that toqb printed.")
        elif self.path == "/":
            cases = [desk.listing(number) for number in range(len(desk.cases))]
            domains = list(desk.dataset.manifest.domains)
            page = render("review.html", cases=cases, domains=domains, kinds=KINDS, error_rate=desk.error_rate())
            self._reply(HTTPStatus.OK, page, "text/html")
        elif number.isdecimal() and int(number) < len(desk.cases):
            self._reply(HTTPStatus.OK, render("review-case.html", case=desk.cases[int(number)]), "text/html")
        else:
            self._reply(HTTPStatus.NOT_FOUND, b"There is no such page.")

    def do_POST(self) -> None:
        # Another site's form cannot send JSON, and its scripts would first need a consent that we never give.
        if not self._from_our_page() or self.headers.get_content_type() != "application/json":
            return self._reply(HTTPStatus.FORBIDDEN, b"Decisions come from the review page alone.")
        desk = self.server.desk
        try:
            size = int(self.headers.get("Content-Length", 0))
            if not 0 < size <= _LARGEST_BODY:
                raise ValueError("The query is too long.")
            verdict = msgspec.json.decode(self.rfile.read(size), type=_Verdict)
            if not 0 <= verdict.number < len(desk.cases):
                raise ValueError("There is no such row.")
            with self.server.deciding:
                desk.decide(verdict.number, verdict.query, verdict.fault)
                reply = {"case": desk.listing(verdict.number), "error_rate": desk.error_rate()}
        except (ValueError, msgspec.DecodeError, UsageError) as error:
            return self._reply(HTTPStatus.BAD_REQUEST, str(error).encode())
        self.server.on_decision()
        return self._reply(HTTPStatus.OK, msgspec.json.encode(reply), "application/json")

    def log_message(self, format: str, *args: object) -> None:
        pass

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
