"""What the tests of the runner share: commands for services, and ways to watch them."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from harness import alive, process_state, until

AGENT = {"kind": "agent", "name": "tester", "version": "1.0"}

# Ready at once, where a service with no probe takes two seconds.
QUICK = {"command": "echo up; exec sleep 300", "ready_log": "^up$"}


def quick(before="", **keys):
    return {**QUICK, "command": f"{before}\n{QUICK['command']}", **keys}


def web(port="$PORT", bind="127.0.0.1"):
    """Serves the project's files, so a file is a health check that a test controls."""
    return f"python3 -m http.server {port} --bind {bind}"


def after(name):
    """A command that waits until the test makes a file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def pids(project, name="pids"):
    path = project.root / name
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def living(project, name="pids"):
    return [pid for pid in pids(project, name) if alive(pid)]


def working_in(root):
    """The live processes whose working directory is in root."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (os.readlink(entry / "cwd") + "/").startswith(f"{root}/"):
                found.append(int(entry.name))
    return found


def note(project, service, text):
    """Wait for a note that holds text, and return the row."""
    return until(lambda: text in ((row := project.row(service))["note"] or "") and row)


def logged(project, stem, text):
    until(lambda: any(text in line for line in project.log(stem)))


def finished(project, label):
    """Wait for an action to end, and return its entry."""
    return until(lambda: (run := project.status()["actions"][label])["state"] != "running" and run)


def ask(project, cmd, **args):
    reply = project.request(cmd, **args)
    assert reply["ok"], reply
    return reply["data"]


def answers(project):
    with contextlib.suppress(OSError, ValueError):
        return project.request("info")["ok"]


def refusal(project, cmd, **args):
    reply = project.request(cmd, **args)
    assert not reply["ok"], reply
    return reply["error"]


def proc_kib(pid, file, key):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


@contextlib.contextmanager
def process(command, **options):
    """A process of the test's own, ended afterwards."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.terminate()


@contextlib.contextmanager
def held(pid):
    """Keeps a process from running."""
    os.kill(pid, signal.SIGSTOP)
    try:
        until(lambda: process_state(pid) == "T")
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


class Subscriber:
    def __init__(self, project):
        self.connection = project.connect()
        self.connection.sendall(b'{"cmd":"subscribe"}\n')
        self.lines = self.connection.makefile()
        self.snapshot = json.loads(self.lines.readline())["data"]

    def read_to(self, **wanted):
        """The events up to the first that has these members."""
        events, deadline = [], time.monotonic() + 30
        for line in self.lines:
            events.append(json.loads(line))
            if wanted.items() <= events[-1].items():
                return events
            assert time.monotonic() < deadline, f"no {wanted} in time"
        raise AssertionError(f"the stream ended without {wanted}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lines.close()
        self.connection.close()
