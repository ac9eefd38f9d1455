"""MCP clients that encode before the clock starts, and decode after it stops."""

import json
import os
import re
import socket
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from measure import ATLAS, expect, running

NEWEST = "2026-07-28"
CHUNK = 1 << 16


def encode(method: str, **params: object) -> bytes:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return json.dumps(message).encode() + b"\n"


INITIALIZE = encode(
    "initialize",
    protocolVersion="2025-11-25",
    capabilities={},
    clientInfo={"name": "bench", "version": "1"},
)
INITIALIZED = b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n'


@dataclass
class Reply:
    seconds: float
    text: str
    failed: bool


def decode(seconds: float, message: bytes) -> Reply:
    result = json.loads(message)["result"]
    return Reply(seconds, result["content"][0]["text"], result.get("isError", False))


class Client(ABC):
    pid: int

    @abstractmethod
    def attempt(self, tool: str, /, **arguments: object) -> Reply: ...

    def call(self, tool: str, /, **arguments: object) -> Reply:
        reply = self.attempt(tool, **arguments)
        expect(not reply.failed, f"{tool} {arguments}: {reply.text}")
        return reply


class Stdio(Client):
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self.pid = process.pid
        self.input, self.output = process.stdin.fileno(), process.stdout.fileno()

    def exchange(self, request: bytes) -> tuple[float, bytes]:
        began = perf_counter()
        os.write(self.input, request)
        chunks = [os.read(self.output, CHUNK)]
        while chunks[-1] and not chunks[-1].endswith(b"\n"):
            chunks.append(os.read(self.output, CHUNK))
        return perf_counter() - began, b"".join(chunks)

    def attempt(self, tool: str, /, **arguments: object) -> Reply:
        return decode(*self.exchange(encode("tools/call", name=tool, arguments=arguments)))


class Http(Client):
    """One connection that is kept open, as an agent's is."""

    def __init__(self, pid: int, connection: socket.socket, token: str) -> None:
        self.pid, self.connection, self.token = pid, connection, token

    def attempt(self, tool: str, /, **arguments: object) -> Reply:
        meta = {
            "io.modelcontextprotocol/protocolVersion": NEWEST,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        body = encode("tools/call", name=tool, arguments=arguments, _meta=meta)
        request = (
            f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {NEWEST}\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        ).encode() + body

        began = perf_counter()
        self.connection.sendall(request)
        first = self.connection.recv(CHUNK)
        ended = perf_counter()
        head, _, reply = first.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        expect(length is not None, f"{tool} over HTTP: {first!r}")
        if length and (missing := int(length[1]) - len(reply)):
            reply += self.connection.recv(missing, socket.MSG_WAITALL)
            ended = perf_counter()
        return decode(ended - began, reply)


@contextmanager
def stdio(root: Path, command: tuple[str, ...] = (ATLAS, "mcp")) -> Iterator[Stdio]:
    """A server whose handshake is done."""
    with running(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = Stdio(process)
        client.exchange(INITIALIZE)
        os.write(client.input, INITIALIZED)
        yield client


@contextmanager
def http(root: Path) -> Iterator[Http]:
    token = root / "token"
    command = [ATLAS, "mcp", "--listen", "127.0.0.1:0", "--token-file", str(token)]
    with running(command, cwd=root, stderr=subprocess.PIPE) as process:
        assert process.stderr
        said = (re.search(rb"serving .*:(\d+)/mcp", line) for line in process.stderr)
        port = int(next(filter(None, said))[1])
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield Http(process.pid, connection, token.read_text().strip())
