"""The HTTP server that the shop's services share."""

import os
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def serve(content_type: str, pages: dict[str, Callable[[], str]]) -> None:
    """Serve the pages and /health on loopback, at the PORT that atlas sets."""
    pages = {"/health": lambda: "true", **pages}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path not in pages:
                self.send_error(404)
                return
            body = pages[self.path]().encode() + b"\n"
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            if getattr(self, "path", None) != "/health":
                print("INFO", format % args)

    with ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler) as server:
        print(f"INFO listening on http://127.0.0.1:{server.server_port}")
        server.serve_forever()
