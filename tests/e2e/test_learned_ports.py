"""The runner learns the ports that services listen on."""

import re
import sys

import pytest
from harness import free_port, until

# It listens while a file exists. Its ports are in no command.
SERVER = """
import http.server, os, socket, sys, threading, time
ports = [int(word) for word in open("ports").read().split()]
print("up", flush=True)
while True:
    while not os.path.exists("open"):
        time.sleep(0.02)
    handler = http.server.SimpleHTTPRequestHandler
    servers = [http.server.HTTPServer(("127.0.0.1", port), handler) for port in ports]
    for server in servers:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    while os.path.exists("open"):
        time.sleep(0.02)
    for server in servers:
        server.shutdown()
        server.server_close()
"""


def start(project, ports, **keys):
    project.write("server.py", SERVER)
    project.write("ports", " ".join(map(str, ports)))
    project.configure({"web": {"command": f"{sys.executable} server.py", **keys}})
    project.up()
    until(lambda: "up" in project.log("web"))


def test_ports_are_shown_as_urls_and_take_requests(project, mcp):
    first, second = sorted([free_port(), free_port()])
    start(project, [first, second])
    assert "url" not in project.reach("web", "running")
    project.write("open", "")
    until(lambda: project.row("web").get("other_urls"))
    (row,) = mcp.json("atlas_status")["services"]
    assert (row["port"], row["url"]) == (first, f"http://localhost:{first}")
    assert f"{row['url']} http://localhost:{second}" in project.atlas("status").stdout
    assert "server.py" in mcp.text("atlas_request", service="web", path="/")

    # Now that it is known to be a server, a new copy is not ready before it listens.
    project.atlas("stop", "web")
    (project.root / "open").unlink()
    project.atlas("start", "web")
    until(lambda: re.search(r"a port to open \(([3-9]|\d\d)s", project.row("web")["note"] or ""))
    project.write("open", "")
    assert project.reach("web", "running")["port"] == first


def test_a_server_is_as_well_as_its_listener(project):
    port = free_port()
    start(project, [port], listens=True, env={"ITS_PORT": str(port)})
    assert "waiting for a port" in project.row("web")["note"]
    project.write("open", "")
    assert project.reach("web", "running")["url"] == f"http://localhost:{port}"
    (project.root / "open").unlink()
    assert project.reach("web", "failed")["probe_error"] == "it listens on no port"
    project.write("open", "")
    project.reach("web", "running")


def test_a_passing_listener_is_no_sign_of_life(project):
    project.write("open", "")
    start(project, [0])
    until(lambda: project.row("web").get("url"))
    project.reach("web", "running")
    (project.root / "open").unlink()
    until(lambda: "url" not in project.row("web"))
    assert project.atlas("check").returncode == 0


def test_the_note_says_where_it_listens_instead(project):
    real, written = free_port(), free_port()
    project.write("open", "")
    start(project, [real], port=written)
    note = f"it listens on :{real}, not on its port {written}"
    until(lambda: note in (project.row("web")["note"] or ""))
    assert project.row("web")["state"] == "starting"


@pytest.mark.long
def test_a_port_that_opens_after_a_long_sleep(project):
    """The runner does not look for the ports of a tree that has not run."""
    port = free_port()
    server = f"{sys.executable} -m http.server -b 127.0.0.1 {port}"
    project.configure({"web": f"sleep 18; {server}"})
    project.up()
    until(lambda: project.row("web")["port"] == port, 60)
