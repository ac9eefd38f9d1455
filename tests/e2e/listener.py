"""A real `atlas mcp --listen`, and plain HTTP clients for it."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
from pathlib import Path

from client import NEW, new_meta, text_of
from harness import ATLAS, until

OLD = "2025-11-25"
BODY_MAX = 16 << 20
PING = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def tool_call(tool, /, **arguments):
    return message("tools/call", name=tool, arguments=arguments)


def newest(request, capabilities=None):
    """The request in the newest revision, and the headers that repeat it."""
    params = request["params"]
    meta = new_meta(capabilities) | params.get("_meta", {})
    headers = {
        "MCP-Protocol-Version": NEW,
        "Mcp-Method": request["method"],
        "Mcp-Name": params.get("name", params.get("uri")),
    }
    return request | {"params": params | {"_meta": meta}}, headers


class Response(http.client.HTTPResponse):
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.read())

    def result(self):
        reply = self.json()
        assert self.status == 200 and "result" in reply, reply
        return reply["result"]

    def text(self):
        return text_of(self.result())

    def failure(self):
        return self.status, self.json()["error"]["code"]

    def events(self):
        assert self.headers["Content-Type"] == "text/event-stream"
        return (json.loads(line[5:]) for line in self if line.startswith(b"data:"))


def response_on(connection, method="POST"):
    response = Response(connection, method=method)
    response.begin()
    return response


class Listener:
    def __init__(self, *args, address="127.0.0.1:0", program=ATLAS, env=None, **options):
        self.stderr = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [program, "mcp", "--listen", address, *args],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stderr=self.stderr,
            **options,
        )
        self.pid = self.process.pid
        until(lambda: "serving" in self.said() or self.process.poll() is not None)
        assert self.process.poll() is None, self.said()
        self.url = re.search(r"serving .* on (.*)", self.said())[1]
        found = re.search(r"token is in (.*)", self.said())
        self.token_file = found and Path(options.get("cwd", ""), found[1])
        self.token = found and self.token_file.is_file() and self.token_file.read_text().strip()
        self.port = self.url.startswith("http") and int(re.search(r":(\d+)/mcp", self.url)[1])

    def said(self):
        return os.pread(self.stderr.fileno(), 1 << 20, 0).decode()

    def connect(self, host="127.0.0.1"):
        if self.port:
            return socket.create_connection((host, self.port), timeout=40)
        path = Path(self.url.removeprefix("unix:"))
        directory = os.open(path.parent, os.O_PATH)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(40)
        connection.connect(f"/proc/self/fd/{directory}/{path.name}")
        os.close(directory)
        return connection

    def encode(self, body=PING, headers=None, line="POST /mcp HTTP/1.1"):
        """A request's bytes. A header whose value is None is left out."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {
            "Host": "localhost",
            "Authorization": f"Bearer {self.token}" if self.token else None,
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "Content-Length": len(body),
        } | (headers or {})
        lines = [f"{name}: {value}" for name, value in fields.items() if value is not None]
        return "\r\n".join([line, *lines, "", ""]).encode(errors="surrogateescape") + body

    def begin(self, *args, **options):
        """Send a request on a new connection, and return that."""
        connection = self.connect()
        connection.sendall(self.encode(*args, **options))
        return connection

    def post(self, *args, **options):
        """Closing the response closes its connection."""
        with self.begin(*args, **options) as connection:
            return response_on(connection)

    def close(self):
        self.process.terminate()
        self.process.wait(10)
        for sign in ("unlisted system call", "Sanitizer", "runtime error:", "out of memory"):
            assert sign not in self.said(), self.said()
