"""A plain MCP client over stdio, which lets a test send anything."""

import itertools
import json
import os
import subprocess
import tempfile
import threading

from harness import ATLAS, PATIENCE

NEW = "2026-07-28"


def new_meta(capabilities=None):
    """The _meta that makes a request one of the newest revision."""
    return {
        "io.modelcontextprotocol/protocolVersion": NEW,
        "io.modelcontextprotocol/clientCapabilities": capabilities or {},
    }


def text_of(result):
    return result["content"][0]["text"]


class Client:
    def __init__(self, *args, env=None, program=ATLAS, **options):
        self.stderr = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            [program, "mcp", *args],
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr,
            **options,
        )
        self.ids = itertools.count(1)
        self.replies = {}  # by id, until taken
        self.others = []  # notifications, requests and errors without an id
        self.ended = False
        self.changed = threading.Condition()
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        try:
            for line in self.process.stdout:
                message = json.loads(line)
                with self.changed:
                    if isinstance(message, list) or "method" in message:
                        self.others.append(message)
                    elif message.get("id") is None or message["id"] in self.replies:
                        self.others.append(message)
                    else:
                        self.replies[message["id"]] = message
                    self.changed.notify_all()
        finally:
            with self.changed:
                self.ended = True
                self.changed.notify_all()

    def diagnostics(self):
        return os.pread(self.stderr.fileno(), 1 << 20, 0).decode()

    def wait(self, condition, timeout):
        with self.changed:
            self.changed.wait_for(lambda: condition() or self.ended, timeout)
            assert condition(), f"no such message; stderr: {self.diagnostics()}"

    def send(self, message):
        """Send bytes as they are, or anything else as a line of JSON."""
        line = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def notify(self, method, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def begin(self, method, **params):
        """Send a request and return its id."""
        ident = next(self.ids)
        self.send({"jsonrpc": "2.0", "id": ident, "method": method, "params": params})
        return ident

    def begin_tool(self, tool, /, **arguments):
        return self.begin("tools/call", name=tool, arguments=arguments)

    def reply(self, ident, timeout=PATIENCE):
        self.wait(lambda: ident in self.replies, timeout)
        return self.replies.pop(ident)

    def other(self, timeout=PATIENCE):
        """The next message that answers none of our requests."""
        self.wait(lambda: self.others, timeout)
        return self.others.pop(0)

    def request(self, method, **params):
        return self.reply(self.begin(method, **params))

    def initialize(self, version="2025-11-25", capabilities=None):
        return self.request(
            "initialize",
            protocolVersion=version,
            capabilities=capabilities or {},
            clientInfo={"name": "test", "version": "0"},
        )["result"]

    def result(self, tool, /, **arguments):
        return self.reply(self.begin_tool(tool, **arguments))["result"]

    def text(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result["isError"], text_of(result)
        return text_of(result)

    def json(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def error(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result["isError"], text_of(result)
        return text_of(result)

    def close(self):
        self.process.terminate()
        self.process.wait(10)
        self.reader.join(10)
        diagnostics = self.diagnostics()
        for sign in ("unlisted system call", "Sanitizer", "runtime error:"):
            assert sign not in diagnostics, diagnostics
