"""How long an agent waits after a restart or an edit, beyond what the service itself takes."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from clients import stdio
from measure import ATLAS, Row, alternate, configure, expect, idle_service, stack, time_command
from peers import dekit
from setting import Setting

# Each start is counted, so that a reply about the old copy cannot pass.
COUNTED = "echo >> starts.log; echo up; exec sleep 600"
RESTARTS = 41

# It says when it has come up, or is about to crash.
SERVER = """
const done = () => console.log("edit %d done at " + Date.now());
if (%s) { done(); throw new TypeError("no price"); }
require("http").createServer((_, reply) => reply.end()).listen(process.env.PORT, "127.0.0.1", done);
"""
EDITS = 5


def restart(setting: Setting) -> Iterator[Row]:
    confined, free, theirs = (setting.directory() for _ in range(3))
    service = idle_service() | {"command": COUNTED}
    configure(confined, {"idle0": service})
    configure(free, {"idle0": service | {"sandbox": False}})

    def counted(root: Path, *command: str | Path) -> float:
        time.sleep(0.02)  # for whatever the last contender does after its reply
        before = (root / "starts.log").stat().st_size
        seconds = time_command(*command, stderr=subprocess.STDOUT)[0]
        expect((root / "starts.log").stat().st_size == before + 1, f"{command} started nothing")
        return seconds

    with (
        stack(confined),
        stack(free, allow=True),
        dekit(theirs, 1, COUNTED),
        stdio(free) as client,
    ):

        def tool() -> float:
            time.sleep(0.02)
            reply = client.call("atlas_restart_service", service="idle0", wait=True)
            expect("ready" in reply.text, reply.text)
            return reply.seconds

        own, *medians = alternate(
            RESTARTS,
            lambda: time_command("/bin/sh", "-c", "echo up")[0],
            lambda: counted(confined, ATLAS, "restart", "-w", "-d", confined, "idle0"),
            lambda: counted(free, ATLAS, "restart", "-w", "-d", free, "idle0"),
            lambda: counted(theirs, "dekit", "restart", "--wait", "-C", theirs, "idle0"),
            tool,
        )
    inside, outside, peer, by_tool = (seconds - own for seconds in medians)
    work = "Restart until ready, `sandbox: false`"
    yield Row(f"{work}: `atlas restart --wait`", outside, "dekit", peer, limit=0.010)
    yield Row(f"{work}: `atlas_restart_service`", by_tool, limit=0.010)
    yield Row("Restart until ready, in the sandbox: `atlas restart --wait`", inside, "dekit", peer)
    yield Row("What the sandbox adds to a restart", inside - outside, limit=0.015)


def verdict(setting: Setting) -> Iterator[Row]:
    root = setting.directory()
    configure(root, {"web": {"command": "node --watch server.js", "port": "auto"}})
    (root / "server.js").write_text(SERVER % (0, "false"))
    numbers = iter(range(1, 2 * EDITS + 1))
    sizes: dict[bool, int] = {}

    with stack(root), stdio(root) as client:

        def edit(broken: bool) -> float:
            number = next(numbers)
            time.sleep(0.3)
            (root / "server.js").write_text(SERVER % (number, str(broken).lower()))
            reply = client.attempt("atlas_check")
            answered = time.time()
            right = "TypeError: no price" in reply.text if broken else reply.text.startswith("ok")
            expect(right and reply.failed == broken, reply.text)
            sizes[broken] = len(reply.text.encode())
            done = re.search(rf"edit {number} done at (\d+)", (root / ".logs/web.log").read_text())
            expect(done is not None, f"answered before the watcher had reacted: {reply.text}")
            return answered - int(done[1]) / 1000 if done else 0

        client.call("atlas_check")
        failed, mended = alternate(EDITS, lambda: edit(True), lambda: edit(False))
        (unchanged,) = alternate(11, lambda: client.call("atlas_check").seconds)
    yield Row("Edit to verdict under `node --watch`: broken", failed, limit=0.4)
    yield Row("Edit to verdict under `node --watch`: mended", mended, limit=0.4)
    yield Row("Verdict with nothing changed", unchanged, limit=0.05)
    yield Row("The verdict's size: broken", sizes[True], unit="bytes")
    yield Row("The verdict's size: mended", sizes[False], unit="bytes", limit=300)
