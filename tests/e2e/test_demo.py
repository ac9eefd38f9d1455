"""The demo stack, and the tour of it that contrib/quickstart gives."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from harness import ATLAS, SOURCE, alive, free_port

DEMO = SOURCE / "contrib" / "demo"
FIRST_PORT = 18400


def processes_under(directory):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "cwd").startswith(str(directory)) and alive(process.name):
                found.append(process.name)
    return found


def get(port, path):
    with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


# One test, because two tours at once could choose the same ports.
def test_the_tour_mends_the_stack_and_always_stops_it(tmp_path):
    def tour():
        return subprocess.Popen(
            [sys.executable, DEMO / "tour.py", ATLAS],
            env={**os.environ, "TMPDIR": str(tmp_path)},
            stdout=subprocess.PIPE,
            text=True,
        )

    def nothing_is_left():
        return processes_under(tmp_path) == [] and list(tmp_path.iterdir()) == []

    with ExitStack() as held:
        with suppress(OSError):  # then it is taken anyway
            held.enter_context(socket.create_server(("127.0.0.1", FIRST_PORT)))
        whole = tour()
        told = whole.communicate(timeout=90)[0]
    assert whole.returncode == 0 and nothing_is_left()
    for expected in (
        "ports are taken",
        "LookupError: no tax rate for NL",
        "requires confirmation",
        "checkout  running",
        "[masked:PAYMENT_API_KEY]",
        "not ok after the edit of api.py",
        "name 'prodcuts' is not defined",
        "api reloaded after the edit of api.py",
        "atlas stopped",
    ):
        assert expected in told

    for interrupt in (lambda run: run.send_signal(signal.SIGINT), lambda run: run.stdout.close()):
        with tour() as cut:
            assert any(line.startswith("> atlas_wait_ready") for line in cut.stdout)
            interrupt(cut)
            assert cut.wait(60) != 0
        assert nothing_is_left()


def test_the_services_serve_the_seeded_shop(project, serve):
    for source in DEMO.glob("*.py"):
        shutil.copyfile(source, project.root / source.name)
    web, api, checkout = ports = [free_port() for _ in range(3)]
    config = (DEMO / "atlas.yaml").read_text()
    for index, port in enumerate(ports):
        config = config.replace(str(FIRST_PORT + index), str(port))
    project.write("atlas.yaml", config)
    assert project.atlas("config", "check").stderr == ""

    project.up()
    project.reach("checkout", "failed")
    mcp = serve()
    mcp.text("atlas_run_action", action="R", confirmed=True, wait=True)
    mcp.text("atlas_restart_service", service="checkout", wait=True)
    project.reach("web", "running")
    assert json.loads(get(api, "/products"))["Globe"] == 4500
    assert json.loads(get(checkout, "/prices"))["Globe"] == 5445
    assert "<li>Globe: 45.00</li>" in get(web, "/")
