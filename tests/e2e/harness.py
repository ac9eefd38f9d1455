"""Real atlas processes, and the project directories that they serve."""

import contextlib
import json
import os
import random
import re
import resource
import socket
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ATLAS_BUILD_DIR", SOURCE / "build")).resolve()
ATLAS = str(BUILD / "atlas")
# Sanitizers use memory and address space of their own.
SANITIZED = re.search(rb"__[at]san_init", Path(ATLAS).read_bytes()) is not None

# A system call that a policy does not list kills the process and names itself.
os.environ["ATLAS_SANDBOX_TRAP"] = "1"

# How long a test waits for what should come, even on a busy machine.
PATIENCE = 60


def until(condition, timeout=PATIENCE):
    """Return the first true value of condition()."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value


reservations = contextlib.ExitStack()


def free_port():
    """One that neither the kernel, `port: auto` nor another test will pick."""
    while True:
        port = random.SystemRandom().randrange(10000, 19000)
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("", port))
            reservations.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0test-port-{port}")
            return port


def process_state(pid):
    """The state letter in /proc, or None if there is no such process."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def alive(pid):
    return process_state(pid) not in (None, "Z", "X")


def children(pid):
    try:
        tasks = list(Path(f"/proc/{pid}/task").iterdir())
        return [int(child) for task in tasks for child in (task / "children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []


def descendants(pid):
    return [found for child in children(pid) for found in (child, *descendants(child))]


def named(pid, name):
    """The live process of that name below pid, such as "atlas-reader", or None."""
    for child in descendants(pid):
        try:
            if Path(f"/proc/{child}/comm").read_text().strip() == name and alive(child):
                return child
        except (FileNotFoundError, ProcessLookupError):
            continue
    return None


def status_number(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


def memory_kib(pid, key="VmRSS"):
    return status_number(pid, key)


def descriptors(pid):
    return [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()]


class Project:
    """A project directory, with the commands and files that a user has."""

    def __init__(self, root):
        self.root = Path(root)
        self.logs = self.root / ".logs"
        self.reports = self.root.parent / "sanitizer"
        self.root.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def configure(self, services, **top):
        """Write atlas.yaml. A service may be given as just its command."""
        rows = {k: {"command": v} if isinstance(v, str) else v for k, v in services.items()}
        config = {"name": "shop", "services": rows, **top}
        self.write("atlas.yaml", json.dumps(config, indent=2, ensure_ascii=False))

    def atlas(self, *args, check=True, env=None, timeout=60, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [ATLAS, *args],
            cwd=self.root,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def up(self, *args, env=None, **options):
        """Start the runner. In a sanitized build, it reports its leaks as it exits."""
        checks = {"ASAN_OPTIONS": f"detect_leaks=1:log_path='{self.reports}'"}
        return self.atlas("dev", "--detach", *args, env=checks | (env or {}), **options)

    def sanitizer_reports(self):
        text = "".join(path.read_text() for path in self.reports.parent.glob("sanitizer.*"))
        # The leak checker says so of a thread that ends as it looks.
        return re.sub(r".*Unable to get registers from thread.*\n", "", text)

    def down(self):
        return self.atlas("down")

    def status(self):
        return json.loads((self.logs / ".tui-status.json").read_text())

    def row(self, service):
        return self.status()["services"][service]

    def reach(self, service, state, timeout=PATIENCE):
        """Wait for a service's state, and return its row."""
        return until(lambda: (row := self.row(service))["state"] == state and row, timeout)

    def log(self, stem):
        """The text of each line of a log, without its prefix."""
        path = self.logs / f"{stem}.log"
        text = path.read_text() if path.exists() else ""
        return [line[len("00:00:00 [stdout] ") :] for line in text.split("\n")[:-1]]

    def connect(self):
        """A connection to the control socket, however long its path."""
        logs = os.open(self.logs, os.O_RDONLY)
        try:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(f"/proc/self/fd/{logs}/atlas.sock")
            connection.settimeout(30)
            return connection
        finally:
            os.close(logs)

    def request(self, cmd, caller=None, **args):
        request = {"cmd": cmd, "args": args} | ({"caller": caller} if caller else {})
        with self.connect() as connection:
            connection.sendall(json.dumps(request).encode() + b"\n")
            return json.loads(connection.makefile().readline())


def cap_memory():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
