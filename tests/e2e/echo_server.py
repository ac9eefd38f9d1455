"""A service for the tests of atlas_request. It takes its address as an argument."""

import json
import os
import socket
import sys
import traceback
from pathlib import Path

host = sys.argv[1]
listener = socket.create_server(
    (host, int(os.environ["PORT"])), family=socket.AF_INET6 if ":" in host else socket.AF_INET
)
if "defer" in sys.argv:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 30)
held = []


def reply(status, body):
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body.encode())}\r\n\r\n{body}".encode()


def answer(connection, head, body):
    path = head.split()[1]
    if path == "/exit":
        print("fatal error: out of gears", flush=True)
        os._exit(3)
    if path == "/boom":
        connection.sendall(reply("500 Oops", "sorry"))
        try:
            return {}["missing-gear"]
        except KeyError:
            traceback.print_exc()
    elif path in ("/canned", "/held"):
        connection.sendall(Path("../canned").read_bytes())
        held.extend([connection.dup()] * (path == "/held"))
    else:
        connection.sendall(reply("200 OK", json.dumps([head, body])))
    return print("served", path, flush=True)


while True:
    with listener.accept()[0] as connection, connection.makefile("rb") as stream:
        head = b"".join(iter(stream.readline, b"\r\n")).decode() if stream.peek() else ""
        length = head.partition("Content-Length: ")[2].partition("\r")[0]
        if head:
            answer(connection, head, stream.read(int(length or 0)).decode())
