"""When a service counts as ready, and when it stops counting."""

import os
import signal
import socket
import subprocess
import sys

import needs
import pytest
from harness import alive, free_port, until
from stacks import after, ask, listening, living, logged, note, pids, process, quick, web

TLS_SERVER = """
import http.server, os, ssl
address = ("127.0.0.1", int(os.environ["PORT"]))
server = http.server.HTTPServer(address, http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""


# Listens until the file "close" appears, and complains of every connection.
TOUCHY_SERVER = """
import os, select, socket, time
server = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while not os.path.exists("close"):
    if select.select([server], [], [], 0.05)[0] and not os.path.exists("hang"):
        server.accept()
        print("ERROR: handshake failed", flush=True)
    time.sleep(0.02)
server.close()
time.sleep(300)
"""


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def stranger(port, cwd, program=sys.executable):
    return process([program, *web(port).split()[1:]], cwd=cwd, stderr=subprocess.DEVNULL)


@pytest.mark.parametrize("bind", ["127.0.0.1", "::1"])
def test_either_loopback_address_will_do(project, bind):
    if bind == "::1" and not has_ipv6():
        pytest.skip("needs IPv6")
    port, command = free_port(), f"exec {web(bind=bind)}"
    project.configure(
        {
            "health": {"command": command, "port": port, "health": f"http://localhost:{port}/"},
            "port": {"command": command, "port": free_port()},
        }
    )
    project.up()
    project.reach("health", "running")
    project.reach("port", "running")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_strangers_listener_is_named_and_not_believed(project, tmp_path, when):
    port = free_port()
    project.configure({"api": {"command": f"{after('go')}; exec {web()}", "port": port}})
    if when == "after":
        project.up()
    with stranger(port, tmp_path) as other:
        until(lambda: listening(port))
        project.up()
        row = note(project, "api", f"port {port} is held by pid {other.pid} (")
        assert row["state"] == "starting" and "http.server" in row["note"]
        assert row["port_conflict"]["pid"] == other.pid
        assert row["port_conflict"]["cwd"] == str(tmp_path)
        project.write("go", "")
        assert f"pid {other.pid}" in project.reach("api", "failed")["note"]
        ask(project, "restart_service", service="api")
        ask(project, "stop_service", service="api")
        assert alive(other.pid)
    ask(project, "start_service", service="api")
    assert "port_conflict" not in project.reach("api", "running")


def test_a_container_engine_listens_on_a_services_behalf(project, tmp_path):
    port = free_port()
    (tmp_path / "docker-proxy").symlink_to(os.path.realpath(sys.executable))
    project.configure({"db": {"command": "sleep 300", "port": port}})
    project.up()
    with stranger(port, tmp_path, tmp_path / "docker-proxy"):
        project.reach("db", "running")


def test_health_is_lost_and_regained(project):
    port = free_port()
    health = f"http://127.0.0.1:{port}/ok?deep=1"
    keys = {"port": port, "health": health, "failure_threshold": 2, "probe_interval": 1}
    project.configure({"api": {"command": f"echo $$ >> pids; exec {web()}", **keys}})
    project.up(env={"http_proxy": f"http://127.0.0.1:{free_port()}"})
    until(lambda: project.row("api").get("probe_error") == "HTTP 404")
    assert project.row("api")["note"].startswith(f"waiting for :{port} (")
    ok = project.write("ok", "")
    project.reach("api", "running")
    ok.unlink()
    row = project.reach("api", "failed")
    assert row["note"].startswith("unhealthy for ") and row["unhealthy_misses"] >= 2
    assert "404" in row["unhealthy_lines"][-1]
    ok.mkdir()  # Answered with a redirect, which counts and is not followed.
    assert project.reach("api", "running")["note"] is None
    assert len(pids(project)) == 1
    assert not any("Traceback" in line for line in project.log("api"))


def test_probes_leave_next_to_nothing_in_the_logs_yet_see_a_listener_close(project):
    port = free_port()
    project.write("touchy.py", TOUCHY_SERVER)
    command = f"{web()} & echo $! >> pids; sleep 300"
    project.configure(
        {
            "api": {"command": command, "port": port, "health": f"http://127.0.0.1:{port}/"},
            "tls": {"command": "sleep 0.3; exec python3 touchy.py", "port": free_port()},
        }
    )
    project.up()
    until(lambda: all((project.row(name)["uptime_s"] or 0) >= 4 for name in ("api", "tls")))
    assert sum("GET /" in line for line in project.log("api")) <= 2
    assert project.log("tls") == []
    os.kill(pids(project)[0], signal.SIGKILL)
    project.write("close", "")
    for name in ("api", "tls"):
        assert project.reach(name, "failed", timeout=10)["probe_error"] == "connection refused"


def test_the_probes_of_a_quiet_day_do_not_push_real_lines_out_of_a_reply(project, mcp):
    probe = '127.0.0.1 - "GET /up?deep=1 HTTP/1.1" {} -\n'
    real = ['127.0.0.1 - "GET /up?deep=10 HTTP/1.1" 200 -\n', probe.format(503)]
    health = f"http://localhost:{free_port()}/up?deep=1"
    project.write("day", "".join(real) + probe.format(200) * 500)
    project.configure({"api": quick("cat day", health=health)})
    project.up()
    project.reach("api", "running")
    notice, *lines = mcp.text("atlas_logs").splitlines(keepends=True)
    assert "probes are left out: GET /up?deep=1;" in notice
    assert [line.partition("[stdout] ")[2] for line in lines] == [*real, "up"]
    assert mcp.text("atlas_logs", lines=100).count("GET /up?deep=1 ") == 99


def test_a_stopped_process_does_not_serve_its_port(project):
    keys = {"port": free_port(), "probe_interval": 1}
    project.configure({"api": {"command": f"echo $$ >> pids; exec {web()}", **keys}})
    project.up()
    project.reach("api", "running")
    (pid,) = pids(project)
    os.kill(pid, signal.SIGSTOP)
    assert project.reach("api", "failed")["probe_error"] == f"pid {pid} is stopped"
    os.kill(pid, signal.SIGCONT)
    project.reach("api", "running")


@pytest.mark.long
def test_a_hang_is_seen_with_no_keys_set(project):
    port, plain = free_port(), free_port()
    project.write("touchy.py", TOUCHY_SERVER)
    project.write("hang", "")
    api = {"command": f"echo $$ >> pids; exec {web()}", "health": f"http://127.0.0.1:{port}/"}
    project.configure(
        {"api": api | {"port": port}, "plain": {"command": "python3 touchy.py", "port": plain}}
    )
    project.up()
    project.reach("api", "running")
    project.reach("plain", "running")
    os.kill(pids(project)[0], signal.SIGSTOP)
    with socket.create_connection(("127.0.0.1", plain)):
        assert project.reach("api", "failed", timeout=60)["probe_error"] == "no answer in 2s"
        assert project.reach("plain", "failed")["probe_error"] == "it accepts no connections"


def test_a_requested_start_is_probed_often_though_it_answers_badly(project):
    port = free_port()
    keys = {"port": port, "health": f"http://127.0.0.1:{port}/ok", "autostart": False}
    project.configure({"api": {"command": f"exec {web()}", **keys}})
    project.up()
    ask(project, "start_service", service="api")
    # With nobody waiting, it would take over half a minute to get this many.
    until(lambda: sum("GET /ok" in line for line in project.log("api")) > 120)


def test_a_hung_service_is_restarted_if_asked(project):
    port = free_port()
    keys = {"health_timeout": 1, "failure_threshold": 1, "on_unhealthy": "restart"}
    keys["probe_interval"] = 1
    command = f"echo $$ >> pids; exec {web(port)}"
    project.configure({"api": {"command": command, "health": f"http://localhost:{port}", **keys}})
    project.up()
    project.reach("api", "running")
    os.kill(pids(project)[0], signal.SIGSTOP)
    assert note(project, "api", "restarted ×1")["state"] == "running"
    assert living(project) == pids(project)[1:]
    logged(project, "api.prev", "no answer in 1s")


def test_https_with_a_self_signed_certificate(project):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=dev -keyout key.pem -out cert.pem"
    openssl = [needs.program("openssl"), *request.split()]
    subprocess.run(openssl, cwd=project.root, check=True, capture_output=True)
    port = free_port()
    project.write("server.py", TLS_SERVER)
    keys = {"port": port, "health": f"https://localhost:{port}/ok"}
    project.configure({"api": {"command": "exec python3 server.py", **keys}})
    project.up(env={"https_proxy": f"http://127.0.0.1:{free_port()}"})
    until(lambda: project.row("api").get("probe_error") == "HTTP 404")
    project.write("ok", "fine")
    project.reach("api", "running")


@pytest.mark.parametrize(
    "ready, why",
    [({"http": "/ok"}, "HTTP 404"), ({"command": "echo $WORD; test -e ok"}, "exit 1: cold")],
)
def test_a_failing_ready_probe_keeps_a_service_starting(project, ready, why):
    keys = {"port": free_port(), "ready": ready, "env": {"WORD": "cold"}, "failure_threshold": 1}
    project.configure({"api": {"command": f"exec {web()}", "probe_interval": 1, **keys}})
    project.up()
    row = note(project, "api", "waiting for ready (")
    assert (row["state"], row["ready"]) == ("starting", False)
    assert row["probe_error"] == f"ready probe failed: {why}"
    assert "READY" in project.atlas("dev", "--status").stdout
    ok = project.write("ok", "")
    assert project.reach("api", "running")["ready"]
    ok.unlink()
    assert not project.reach("api", "starting")["ready"]


def test_a_ready_command_that_hangs_is_ended(project):
    ready = {"command": "echo $$ >> pids; exec sleep 300", "timeout": 1}
    project.configure({"api": quick(ready=ready)})
    project.up()
    until(lambda: len(pids(project)) == 2)
    assert not alive(pids(project)[0])
    project.down()
    assert not living(project)


def test_start_timeout_warns_and_kills_nothing(project):
    project.configure({"api": quick(after("go"), start_timeout=1)})
    project.up()
    row = note(project, "api", "start timeout: still waiting for ready_log (")
    assert row["state"] == "starting"
    project.write("go", "")
    project.reach("api", "running")


def test_ready_log_gets_past_an_inline_source_map(project):
    project.write("map", f"{'eyJ2ZXJzaW9uIjoz' * 1000}\n" * 500)
    command = "cat map; echo api listening on 3000; exec sleep 600"
    project.configure({"api": {"command": command, "ready_log": r"\S+ listening on \d+"}})
    project.up()
    project.reach("api", "running")


def test_a_launcher_leaves_the_verdict_to_the_probe(project):
    keys = {"port": free_port(), "restart": "always", "failure_threshold": 1}
    project.configure({"api": {"command": f"setsid {web()} & echo $! >> pids", **keys}})
    project.up()
    assert project.reach("api", "running")["exit_code"] == 0
    os.kill(pids(project)[0], signal.SIGKILL)
    note(project, "api", "restarted ×1")
    project.down()
    assert not living(project)


def test_a_server_that_exits_0_is_no_launcher(project):
    command = f"{web()} & {after('go')}; kill $!; wait"
    project.configure({"api": {"command": command, "port": free_port(), "restart": "on_failure"}})
    project.up()
    project.reach("api", "running")
    project.write("go", "")
    assert project.reach("api", "stopped")["note"] == "done"


def test_a_service_with_no_command_is_only_watched(project):
    port = free_port()
    project.configure(
        {"db": {"port": port, "failure_threshold": 1}, "api": quick(depends_on=["db"])}
    )
    project.up()
    assert project.row("db")["state"] == "starting"
    with socket.create_server(("127.0.0.1", port)):
        project.reach("api", "running")
    project.reach("db", "failed")
    assert project.row("api")["state"] == "running"
    assert not (project.logs / "db.log").exists()


@pytest.mark.long
def test_a_port_that_never_opens_fails_its_dependents_until_it_does(project):
    port = free_port()
    project.configure({"db": {"port": port}, "api": quick(depends_on=["db"])})
    project.up()
    assert project.reach("db", "failed", timeout=60)["note"] == "no answer within 30s"
    assert project.row("api")["note"] == "dependency db failed"
    with socket.create_server(("127.0.0.1", port)):
        project.reach("api", "running")


@pytest.mark.parametrize("probe", ["ready", "health"])
def test_a_stranger_on_the_port_of_a_url_is_not_believed(project, tmp_path, probe):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    keys = {"ready": {"http": url}} if probe == "ready" else {"health": url, "port": free_port()}
    project.configure({"api": {"command": f"{after('go')}; exec {web(port)}", **keys}})
    with stranger(port, tmp_path) as other:
        until(lambda: listening(port))
        project.up()
        assert note(project, "api", f"{port} is held by pid {other.pid}")["state"] == "starting"
    project.write("go", "")
    assert "port_conflict" not in project.reach("api", "running")


def test_a_stranger_stays_named_when_the_log_says_ready(project, tmp_path):
    port = free_port()
    project.configure({"vite": quick(port=port)})
    with stranger(port, tmp_path) as other:
        until(lambda: listening(port))
        project.up()
        assert f"held by pid {other.pid}" in str(project.reach("vite", "running")["note"])
    until(lambda: project.row("vite")["note"] is None)


def test_a_script_may_attach_to_a_container_that_runs_already(project, tmp_path):
    port = free_port()
    (tmp_path / "docker-proxy").symlink_to(os.path.realpath(sys.executable))
    (project.root / "docker").symlink_to("/bin/sh")
    project.write("db.sh", "./docker -c 'read line'")
    project.configure({"db": {"command": "sh db.sh", "port": port}})
    with stranger(port, tmp_path, tmp_path / "docker-proxy"):
        until(lambda: listening(port))
        project.up()
        project.reach("db", "running", timeout=10)


def test_a_server_that_dies_while_unready_is_lost(project):
    keys = {"port": free_port(), "ready": {"http": "/ok"}, "failure_threshold": 1}
    keys["probe_interval"] = 1
    project.configure({"api": {"command": f"{web()} & echo $! >> pids; sleep 300", **keys}})
    ok = project.write("ok", "")
    project.up()
    project.reach("api", "running")
    ok.unlink()
    project.reach("api", "starting")
    os.kill(pids(project)[0], signal.SIGKILL)
    # The probe and the watch on its processes race to find out.
    causes = ("unhealthy for ", "its program was killed by signal 9")
    assert project.reach("api", "failed")["note"].startswith(causes)


def test_a_launcher_whose_daemon_never_answers_fails_until_it_does(project):
    port = free_port()
    project.configure({"db": {"command": "false &", "port": port, "start_timeout": 1}})
    project.up()
    assert project.reach("db", "failed", timeout=10)["note"] == "exited, and no answer within 1s"
    with socket.create_server(("127.0.0.1", port)):
        project.reach("db", "running")


def test_a_shutdown_does_not_make_a_launcher_look_done(project, mcp):
    project.configure(
        {"db": {"command": "trap '' TERM; sleep 300 &", "port": free_port(), "stop_timeout": 2}}
    )
    project.up()
    call = mcp.begin_tool("atlas_start_service", service="db", wait=True)
    until(lambda: project.row("db")["exit_code"] == 0 and project.log("atlas-audit"))
    project.down()
    assert mcp.reply(call)["result"]["isError"]


def test_a_oneshot_at_work_is_not_ready(project, mcp):
    project.configure({"migrate": {"command": f"{after('go')}; exit 3", "oneshot": True}})
    project.up()
    project.reach("migrate", "running")
    assert mcp.error("atlas_wait_ready", timeout_s=1).startswith("timed out")
