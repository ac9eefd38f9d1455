"""Fixtures for the tests of --listen."""

import pytest
from listener import Listener


@pytest.fixture
def listen(project, tmp_path, monkeypatch):
    """Start `atlas mcp --listen ARGS` in the project, as often as the test likes."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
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
