"""An HTTP server that stands in for the BPMN engine, and records what reaches it."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import needs
from engine_model import OLDEST, Model, Refusal


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    connection: int  # the client's port
    user: str | None


@dataclass
class Reply:
    status: int = 200
    body: object = b""  # bytes as they are, or anything else as JSON
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)
PUBLIC = ("/api/v1/info", "/api/v1/openapi.json")


def certificate(directory, name="localhost"):
    """Make a self-signed certificate, and return its path and its key's."""
    cert, key = directory / f"{name}.pem", directory / f"{name}.key"
    options = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    command = [needs.program("openssl"), *options, *names, "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return str(cert), str(key)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        user = self.server.identify(self.headers)
        request = Request(self.command, self.path, self.headers, body, self.client_address[1], user)
        reply = self.server.answer(request)
        self.connection.settimeout(self.server.idle_s)
        if reply is HANG_UP:
            self.close_connection = True
            return
        body = reply.body
        if not isinstance(body, bytes):
            body = json.dumps(body, separators=(",", ":")).encode() + b"\n"
        kind = "application/xml" if body.startswith(b"<") else "application/json"
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(body),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """A context manager. tokens and cookies map credentials to users; either turns logins on."""

    request_queue_size = 1024
    idle_s = None  # after which a connection that has served a request is closed

    def __init__(
        self, tokens=None, cookies=None, tls=None, host="127.0.0.1", port=0, version=OLDEST
    ):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Handler)
        self.port = self.server_address[1]
        self.url = f"https://localhost:{self.port}" if tls else f"http://localhost:{self.port}"
        self.tokens, self.cookies = tokens or {}, cookies or {}
        self.requests = []
        self.connections = []
        self.override = None
        self.model = Model([*self.tokens.values(), *self.cookies.values()], version)
        self.lock = threading.Lock()
        self.context = tls and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if tls:
            self.context.load_cert_chain(*tls)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.drop_connections()

    def server_bind(self):
        """As the base class does, without its reverse lookup."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def get_request(self):
        connection, peer = self.socket.accept()
        if self.context:
            connection = self.context.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        self.connections.append(connection)
        return connection, peer

    def finish_request(self, request, client_address):
        with suppress(OSError):
            super().finish_request(request, client_address)

    def shutdown_request(self, request):
        """Say goodbye in TLS first, as proxies and the engine do."""
        if self.context:
            request.setblocking(False)
            with suppress(OSError, ValueError):
                request.unwrap()
        super().shutdown_request(request)

    def drop_connections(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def script(self, override):
        """Let override(request) answer with a Reply, or with None to leave it to the engine."""
        self.override = override

    def identify(self, headers):
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and token in self.tokens:
            return self.tokens[token]
        pairs = (pair.strip().partition("=") for pair in headers.get("Cookie", "").split(";"))
        return self.cookies.get({name: value for name, _, value in pairs}.get("atlas_session"))

    def answer(self, request):
        self.requests.append(request)
        if reply := self.override and self.override(request):
            return reply
        logins = bool(self.tokens or self.cookies)
        if logins and request.user is None and request.target not in PUBLIC:
            return Reply(401, {"error": "authentication required"})
        if request.target == "/api/v1/auth/me":
            user = request.user and {"username": request.user}
            return Reply(200, {"authEnabled": logins, "user": user})
        try:
            with self.lock:
                body, headers = self.model.handle(request)
        except Refusal as refusal:
            return Reply(refusal.status, refusal.body)
        return Reply(204) if body is None else Reply(200, body, headers)
