"""Other runners, each with idle services."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import IDLE_COMMAND, running, until


@contextmanager
def supervisord(root: Path, services: int) -> Iterator[int]:
    programs = "".join(f"[program:idle{n}]\ncommand=sleep 600\n" for n in range(services))
    (root / "supervisord.conf").write_text(f"[supervisord]\nchildlogdir={root}\n{programs}")
    log = root / "supervisord.log"
    with running(["supervisord", "--nodaemon", "-c", "supervisord.conf"], cwd=root) as process:
        until(lambda: log.exists() and log.read_text().count("RUNNING") == services, 0.05)
        yield process.pid


@contextmanager
def dekit(root: Path, services: int, command: str = IDLE_COMMAND) -> Iterator[int]:
    """The pid of its runner. As with atlas, the output of idle0 goes to idle0.log."""

    def run(*args: str) -> bytes:
        return subprocess.check_output(["dekit", *args], cwd=root, stderr=subprocess.STDOUT)

    task = {"cmd": ["/bin/sh", "-c", command], "ready": {"log": "up"}, "autostart": True}
    tasks = {f"idle{n}": task | {"log": str(root)} for n in range(services)}
    (root / "dekit.yaml").write_text(json.dumps({"tasks": tasks}))
    try:
        run("up", "--wait")
        yield json.loads(run("runner", "status", "--json"))["pid"]
    finally:
        run("runner", "stop")
