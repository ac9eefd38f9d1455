#!/usr/bin/env python3
"""Start a scratch copy of the demo, mend it over MCP as an agent would, and stop it."""

import argparse
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DEMO = Path(__file__).resolve().parent
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def say(text: str) -> None:
    print(f"\n# {text}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text, "    "), flush=True)


class Agent:
    """An MCP client, which prints each call that it makes."""

    def __init__(self, server: "subprocess.Popen[str]") -> None:
        assert server.stdin and server.stdout
        self.requests, self.replies = server.stdin, server.stdout
        self.ids = itertools.count(1)
        client = {"name": "tour", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.requests, flush=True)

    def request(self, method: str, **params: object) -> Any:
        self.send(id=next(self.ids), method=method, params=params)
        line = self.replies.readline()
        reply = json.loads(line or "{}")
        if "result" not in reply:
            sys.exit(f"tour: {method} failed: {line or 'atlas mcp has ended'}")
        return reply["result"]

    def call(self, tool: str, *, fails: bool = False, **arguments: object) -> str:
        print(f"> {tool} {json.dumps(arguments)}", flush=True)
        result = self.request("tools/call", name=tool, arguments=arguments)
        text: str = result["content"][0]["text"]
        if result["isError"] != fails:
            sys.exit(f"tour: {tool} gave an unexpected answer:\n{text}")
        return text

    def failed_services(self) -> list[str]:
        rows = json.loads(self.call("atlas_status"))["services"]
        for row in rows:
            show(f"{row['name']:10}{row['state']:9}{row['port'] or '-':<7}{row['note'] or ''}")
        return [row["name"] for row in rows if row["state"] == "failed"]


def converse(agent: Agent, root: Path) -> None:
    say("The agent waits for the stack, and asks how it is. (The status is abridged.)")
    show(agent.call("atlas_wait_ready", service="web"))
    show(agent.call("atlas_wait_ready", service="checkout", fails=True).partition("\n")[0])
    [broken] = agent.failed_services()

    say(f"Why did {broken} fail?")
    show(agent.call("atlas_errors", service=broken))

    say("The database is empty. Does the project have an action for that?")
    [action] = json.loads(agent.call("atlas_config"))["actions"]
    show(f"action {action['key']}: {action['label']}")
    show(agent.call("atlas_run_action", action=action["label"], fails=True))

    say("It needs the user's approval. This is a scratch copy, so we say yes.")
    show(agent.call("atlas_run_action", action=action["label"], confirmed=True, wait=True))

    say("With the cause gone, the agent restarts the service and checks.")
    show(agent.call("atlas_restart_service", service=broken, wait=True))
    if agent.failed_services():
        sys.exit("tour: the stack is still broken")

    say("The service prints its API key, which the agent never sees.")
    show(agent.call("atlas_logs", service=broken, lines=2))

    say("Next the agent edits api.py, and makes a typo. Did the change work?")
    source = (root / "api.py").read_text()
    (root / "api.py").write_text(source.replace(": products}", ": prodcuts}"))
    show(agent.call("atlas_check", fails=True))

    say("It mends the typo, and asks again.")
    (root / "api.py").write_text(source)
    show(agent.call("atlas_check"))


def is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def port_offset() -> int:
    """The smallest shift that puts each of the demo's ports on a free one."""
    ports = re.findall(r"^ +port: (\d+)$", (DEMO / "atlas.yaml").read_text(), re.MULTILINE)
    for offset in range(0, 10000, 10):
        if all(is_free(int(port) + offset) for port in ports):
            return offset
    sys.exit("tour: found no free ports")


def run_to_its_end(*command: str) -> str:
    """Hold signals back meanwhile: half a start or stop would leave processes behind."""

    def release() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)

    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        return subprocess.check_output(
            command, text=True, start_new_session=True, preexec_fn=release
        )
    finally:
        release()


@contextmanager
def running_stack(atlas: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="atlas-demo-") as root:
        for source in [DEMO / "atlas.yaml", *DEMO.glob("*.py")]:
            shutil.copy(source, root)
        offset = port_offset()
        if offset:
            say(f"The demo's ports are taken, so ATLAS_PORT_OFFSET={offset} moves them.")
        os.environ["ATLAS_PORT_OFFSET"] = str(offset)
        try:
            print("\n$ atlas dev --detach", flush=True)
            print(run_to_its_end(atlas, "dev", "--detach", "--dir", root), end="")
            yield root
        finally:
            # Stop first: printing fails if the reader of our output has gone.
            stopped = run_to_its_end(atlas, "down", "--dir", root)
            print(f"\n$ atlas down\n{stopped}", end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atlas", nargs="?", default="atlas", help="default: the one on PATH")
    found = shutil.which(parser.parse_args().atlas) or sys.exit("tour: atlas was not found")
    atlas = os.path.abspath(found)
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda caught, _frame: sys.exit(128 + caught))

    with running_stack(atlas) as root:
        print("$ atlas mcp", flush=True)
        pipe = subprocess.PIPE
        with subprocess.Popen([atlas, "mcp"], cwd=root, stdin=pipe, stdout=pipe, text=True) as mcp:
            converse(Agent(mcp), Path(root))


if __name__ == "__main__":
    main()
