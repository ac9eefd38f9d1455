import hashlib
import os
import shutil
import signal

import pytest
from client import Client
from harness import ATLAS, Project, reservations
from listener import Listener
from other_runner import OtherRunner

# A shell's background job ignores it, and so would all that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def state_home(tmp_path_factory, monkeypatch):
    """Approvals and tokens stay out of the real home."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def ports_released():
    with reservations:
        yield


@pytest.fixture(autouse=True)
def no_private_dirs_left(tmp_path):
    """A stack's own /tmp outlasts a runner that is killed, and keeps a service's files."""
    yield
    for root in {tmp_path / "shop", *tmp_path.glob("*"), *tmp_path.glob("*/*")}:
        name = hashlib.sha256(bytes(root)).hexdigest()[:16]
        for parent in ("/tmp", "/dev/shm"):
            shutil.rmtree(f"{parent}/atlas-{os.geteuid()}/{name}", ignore_errors=True)


@pytest.fixture
def project(tmp_path):
    """An empty project, whose runner is stopped after the test."""
    made = Project(tmp_path / "shop")
    yield made
    if (made.logs / ".tui.lock").exists():
        made.atlas("down", check=False)
    if reports := made.sanitizer_reports():
        pytest.fail(reports, pytrace=False)


@pytest.fixture
def serve(project):
    """Start `atlas mcp ARGS` in the project, as often as the test likes."""
    clients = []

    def start(*args, **options):
        options.setdefault("cwd", project.root)
        clients.append(Client(*args, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def mcp(serve):
    return serve()


@pytest.fixture
def other(project):
    """A live runner of another make."""
    runner = OtherRunner(project)
    yield runner
    runner.close()


@pytest.fixture
def listen(project):
    """Start `atlas mcp --listen ARGS` in the project, as often as the test likes."""
    listeners = []

    def start(*args, **options):
        options.setdefault("cwd", project.root)
        listeners.append(Listener(*args, **options))
        return listeners[-1]

    yield start
    for listener in listeners:
        listener.close()


@pytest.fixture
def web(listen):
    return listen()


@pytest.fixture
def home(tmp_path):
    made = Project(tmp_path / "home")
    (made.root / "bin").mkdir()
    (made.root / "bin/atlas").symlink_to(ATLAS)
    return made
