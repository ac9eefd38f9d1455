"""A made-up user for the service sandbox: a home with secrets and sockets, and a project in it."""

import contextlib
import ctypes
import hashlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import needs
import pytest
from harness import BUILD, Project, until

ORDINARY = 61003
NO_NAMESPACES = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n"


def landlock_abi():
    return max(ctypes.CDLL(None).syscall(444, None, 0, 1), 0)


class Account(Project):
    """Its commands run as an ordinary user, unless root is asked for."""

    def __init__(self, top, layers="bubblewrap+landlock", root=False, place="src/shop"):
        self.top, self.home, self.layers = top, top / "home", layers
        super().__init__(self.home / place)
        self.uid = ORDINARY if os.geteuid() == 0 and not root else os.geteuid()
        self.sockets = []
        (top / "bin").mkdir()
        for program in BUILD.glob("atlas*"):
            if program.is_file() and os.access(program, os.X_OK):
                shutil.copy(program, top / "bin")
        if layers == "landlock":
            self.replace_bwrap(NO_NAMESPACES)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{top}/bin:{Path(needs.program('bwrap')).parent}:/usr/bin:/bin",
            "ASAN_OPTIONS": "detect_leaks=0",
            "ATLAS_SANDBOX_TRAP": "1",
        }

    def replace_bwrap(self, script):
        """In the script, {home} is the home and {bwrap} the real program."""
        program = self.top / "bin/bwrap"
        program.write_text(script.format(home=self.home, bwrap=needs.program("bwrap")))
        program.chmod(0o755)

    def at_home(self, name, content=""):
        return self.write(self.home / name, content)

    def listen(self, path):
        """A socket that takes connections. A name that starts with NUL is abstract."""
        if isinstance(path, Path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self.sockets.append(listener := socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen()
        return str(path)

    def options(self):
        user = {"user": self.uid, "group": self.uid, "extra_groups": []}
        return {"cwd": self.root, "env": self.env} | (user if self.uid != os.geteuid() else {})

    def run(self, *command, check=True, timeout=60):
        if self.uid != os.geteuid():
            subprocess.run(["chown", "-Rhf", f"{self.uid}:{self.uid}", self.home])
        options = self.options() | {"stdin": subprocess.DEVNULL, "timeout": timeout}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def atlas(self, *args, check=True, env=None, timeout=60):
        return self.run(self.top / "bin/atlas", *args, check=check, timeout=timeout)

    def ended(self, service):
        """Wait for a one-shot to end, and return its row."""
        return until(lambda: (row := self.row(service))["exit_code"] is not None and row)

    def result(self, service):
        """The JSON that a one-shot prints."""
        assert self.ended(service)["exit_code"] == 0, self.log(service)
        return json.loads(self.log(service)[-1])

    def close(self):
        self.atlas("down", check=False)
        for listener in self.sockets:
            listener.close()
        for parent in ("/tmp", "/dev/shm"):
            shutil.rmtree(self.private(parent), ignore_errors=True)

    def private(self, parent="/tmp"):
        name = hashlib.sha256(bytes(self.root)).hexdigest()[:16]
        return Path(f"{parent}/atlas-{self.uid}/{name}")


@contextlib.contextmanager
def account(layers="bubblewrap+landlock", parent="/var/tmp", **options):
    """Skips the test on a machine that lacks one of the layers."""
    works = subprocess.run([needs.program("bwrap"), "--unshare-user", "--bind", "/", "/", "true"])
    if landlock_abi() < 2 or (works.returncode != 0 and layers != "landlock"):
        pytest.skip(f"needs {layers}")
    with tempfile.TemporaryDirectory(dir=parent) as top:
        os.chmod(top, 0o755)
        made = Account(Path(top), layers, **options)
        try:
            yield made
        finally:
            made.close()
