"""How services are stopped: with time to finish, and in order."""

import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import needs
import pytest
from harness import ATLAS, alive, free_port, until
from stacks import QUICK, after, ask, held, living, logged, note, pids, process, quick

# Its child does the work, and must hear of the stop from nobody else.
POOL = """
import os, signal, sys, time
def record(text):
    with open("events", "a") as events:
        print(text, file=events)
read, write = os.pipe()
if os.fork() == 0:
    signal.signal(signal.SIGTERM, lambda *_: record("child signalled"))
    print("up", flush=True)
    os.read(read, 1)
    record("child done")
    os._exit(0)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
signal.sigwait([signal.SIGTERM])
time.sleep(float(sys.argv[1]))
os.write(write, b"x")
os.wait()
record("parent done")
"""


def events(project):
    path = project.root / "events"
    return path.read_text().splitlines() if path.exists() else []


def on_signal(name, then, **keys):
    """A service that runs a command on a signal, and then exits."""
    loop = "echo up; while :; do sleep 0.05; done"
    return {**QUICK, "command": f"trap '{then}; exit' {name}; {loop}", **keys}


def up(project, services, **top):
    project.configure(services, **top)
    project.up()
    for name in services:
        project.reach(name, "running")


def test_a_parent_gets_time_to_stop_its_own_children(project):
    project.write("pool.py", POOL)
    up(project, {"worker": {**QUICK, "command": "python3 pool.py 2.5; echo after"}})
    assert project.down().stderr == ""
    assert events(project) == ["child done", "parent done"]


def test_a_pool_is_spared_at_half_time(project):
    project.write("pool.py", POOL)
    up(project, {"worker": {**QUICK, "command": "python3 pool.py 3.3", "stop_timeout": 6}})
    assert project.down().stderr == ""
    assert events(project) == ["child done", "parent done"]


@pytest.mark.parametrize("handler", ["signal.SIG_IGN", "lambda *_: None"])
def test_a_parent_that_passes_nothing_on_does_not_shield_its_forks(project, handler):
    script = f"""
import os, signal, sys
signal.signal(signal.SIGTERM, {handler})
if os.fork() != 0:
    sys.exit(os.wait()[1])
signal.signal(signal.SIGTERM, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("up", flush=True)
signal.sigwait([signal.SIGTERM])
print("child signalled", file=open("events", "a"), flush=True)
"""
    project.write("deaf.py", script)
    up(project, {"api": {**QUICK, "command": "python3 deaf.py", "stop_timeout": 2}})
    project.down()
    assert events(project) == ["child signalled"]


def test_a_shell_with_a_trap_does_not_shield_its_foreground_command(project):
    command = "trap 'echo trap >> events' TERM; echo up; sh -c 'echo $$ > pids; exec sleep 300'"
    up(project, {"api": {**QUICK, "command": command, "stop_timeout": 600}})
    until(lambda: pids(project))
    project.down()
    assert events(project) == ["trap"]


def test_what_is_left_at_half_time_is_signalled(project):
    child = "trap 'echo child >> events; exit' TERM; echo up; while :; do sleep 0.05; done"
    command = f"trap : TERM; ({child}) & until wait; do :; done"
    up(project, {"api": {**QUICK, "command": command, "stop_timeout": 4}})
    assert project.down().stderr == ""
    assert events(project) == ["child"]


def test_a_kill_is_reported_wherever_the_stop_is(project, mcp):
    said = "was killed by SIGKILL, as it did not stop within stop_timeout (1s)"
    up(project, {"api": quick("trap '' TERM; echo $$ >> pids", stop_timeout=1)})
    assert f"api {said}" in mcp.text("atlas_restart_service", service="api", wait=True)
    assert project.row("api")["note"] == f"its last copy {said}"
    logged(project, "api.prev", said)
    assert f"api {said}" in project.atlas("stop", "--wait", "api").stderr
    project.atlas("start", "--wait", "api")
    assert project.down().stderr == f"warning: api {said}\n"
    assert not living(project)


def test_stop_signal_also_after_the_runner_is_killed(project):
    up(project, {"api": on_signal("INT", "echo INT >> events", stop_signal="SIGINT")})
    project.atlas("restart", "--wait", "api")
    os.kill(project.status()["pid"], signal.SIGKILL)
    until(lambda: events(project) == ["INT", "INT"])


@pytest.mark.parametrize("stop, seen", [("touch stop", "done"), ("false", "TERM")])
def test_stop_command_also_after_the_runner_is_killed(project, stop, seen):
    traps = "trap 'echo TERM >> events; exit' TERM"
    command = f"{traps}; echo $$ > pids; echo up; {after('stop')}; sleep 0.2; echo done >> events"
    namespace = "readlink /proc/self/ns/mnt >> namespaces"
    keys = {"stop_command": f"{namespace}; echo $WORD; {stop}", "env": {"WORD": "bye"}}
    up(project, {"api": {**QUICK, "command": f"{namespace}; {command}", **keys}})
    os.kill(project.status()["pid"], signal.SIGKILL)
    until(lambda: not living(project))
    assert events(project) == [seen]
    logged(project, "api", "bye")
    service, stopper = (project.root / "namespaces").read_text().split()
    assert stopper == service


def test_stop_command_takes_the_place_of_the_signal(project):
    keys = {"dir": "sub", "env": {"WORD": "bye"}, "stop_command": "echo $WORD; touch stop"}
    command = f"trap 'echo TERM >> ../events' TERM; echo up; {after('stop')}; sleep 0.2"
    project.write("sub/file", "")
    up(project, {"api": {**QUICK, "command": f"{command}; echo done >> ../events", **keys}})
    assert project.down().stderr == ""
    assert events(project) == ["done"]
    assert "bye" in project.log("api")


@pytest.mark.parametrize(
    "stop, line, signalled",
    [
        ("echo no; exit 3", "stop_command failed: exit 3: no", True),
        ("echo $$ >> pids; exec sleep 300", "stop_command did not finish in 1s", False),
        ("true", "was killed by SIGKILL", False),
    ],
)
def test_a_stop_command_that_does_not_work(project, stop, line, signalled):
    keys = {"stop_command": stop, "stop_timeout": 60 if signalled else 1}
    up(project, {"api": on_signal("TERM", "echo TERM >> events", **keys)})
    project.down()
    assert any(line in text for text in project.log("api"))
    assert events(project) == ["TERM"] * signalled
    assert not living(project)


def test_stop_command_undoes_a_finished_oneshot_but_not_a_crash(project):
    project.configure(
        {
            name: {"command": command, "oneshot": True, "stop_command": f"echo {name} >> events"}
            for name, command in (("good", "true"), ("bad", "false"))
        }
    )
    project.up()
    note(project, "good", "done")
    project.reach("bad", "failed")
    assert events(project) == []
    project.down()
    assert events(project) == ["good"]


@pytest.mark.parametrize(
    "command", ["down", "stop -w store app", "restart -w store app", "restart -w --all", "run x"]
)
def test_dependents_stop_first_and_start_last(project, command):
    def service(name, delay, **keys):
        row = on_signal("TERM", f"sleep {delay}; echo {name} stops >> events", **keys)
        return row | {"command": f"echo {name} starts >> events; {row['command']}"}

    project.configure(
        {
            "store": service("store", 0),
            "migrate": {"command": "true", "depends_on": ["store"]},
            "app": service("app", 0.3, depends_on={"migrate": "completed_successfully"}),
        },
        actions=[{"key": "x", "label": "X", "command": "true", "pause_services": ["store", "app"]}],
    )
    project.up()
    project.reach("app", "running")
    project.atlas(*command.split())
    assert events(project)[2:4] == ["app stops", "store stops"]
    if "restart" in command or "run" in command:
        until(lambda: events(project)[4:] == ["store starts", "app starts"])


def test_a_restart_goes_on_waiting_and_a_start_does_not(project, mcp):
    project.configure({"db": quick(after("go")), "api": quick(depends_on=["db"])})
    project.up()
    assert "waiting for db (healthy)" in mcp.text("atlas_restart_service", service="api")
    assert "waiting for db (healthy)" in project.atlas("restart", "api").stdout
    assert project.row("api")["started_at"] is None
    project.atlas("start", "--wait", "api")
    ask(project, "restart_service", service="api")
    assert note(project, "api", "waiting for db (healthy)")["state"] == "starting"
    project.write("go", "")
    project.reach("api", "running")


def test_a_second_interrupt_kills_at_once(project):
    project.configure({"api": quick("trap '' TERM; echo $$ >> pids", stop_timeout=600)})
    options = {"cwd": project.root, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with process([ATLAS, "dev", "--headless"], **options) as runner:
        until(lambda: pids(project))
        until(lambda: runner.send_signal(signal.SIGINT) or runner.poll() is not None)
    assert not living(project)


def test_the_project_can_be_deleted_under_its_stack(project):
    """The deleter is as slow as on a large project, and comes to .logs first."""
    up(project, {"api": quick("echo $$ >> pids")})
    running = [project.status()["pid"], *pids(project)]
    deleter = """
import os, shutil, sys, time
root = os.open(sys.argv[1], os.O_RDONLY)
names = [name for name in os.listdir(root) if name != ".logs"]
while ".logs" in os.listdir(root):  # a file may be saved there just then
    shutil.rmtree(".logs", dir_fd=root, ignore_errors=True)
end = time.monotonic() + 1.5
while time.monotonic() < end:
    pass
for name in names:
    os.unlink(name, dir_fd=root)
os.rmdir(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", deleter, project.root], check=True)
    until(lambda: not any(map(alive, running)))


def test_a_request_whose_sender_gave_up_is_not_carried_out(project):
    up(project, {"api": QUICK})
    runner = project.status()["pid"]
    with held(runner), project.connect() as connection:
        connection.sendall(b'{"cmd":"stop_service","args":{"service":"api"},"awaited":true}\n')
    until(lambda: "gave up" in (project.logs / "atlas-audit.log").read_text())
    assert project.row("api")["state"] == "running"


@pytest.mark.long
def test_a_tool_call_that_timed_out_does_not_run_later(project, mcp):
    up(project, {"api": QUICK})
    runner = project.status()["pid"]
    with held(runner):
        assert "timed out" in mcp.error("atlas_stop_service", service="api")
    until(lambda: "gave up" in (project.logs / "atlas-audit.log").read_text())
    assert project.row("api")["state"] == "running"


def test_a_replaced_project_is_not_taken_for_an_idle_one(project, mcp):
    project.configure({"api": QUICK})
    assert '"running": false' in mcp.text("atlas_status")
    project.root.rename(project.root.with_name("old"))
    project.configure({"api": QUICK})
    project.up()
    for tool in ("atlas_status", "atlas_errors", "atlas_logs", "atlas_wait_ready"):
        assert "deleted or replaced" in mcp.error(tool)
    assert "deleted or replaced" in mcp.error("atlas_stop_service", service="api")


def redis(port, command):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"{command}\r\n".encode())
        return connection.recv(4096).decode()


@pytest.mark.long
def test_redis_in_the_middle_of_a_save(project):
    port = free_port()
    options = "--bind 127.0.0.1 --enable-debug-command local --rdb-key-save-delay 10000"
    command = f"{needs.program('redis-server')} --port $PORT {options}"
    up(project, {"redis": {"command": command, "port": port}})
    assert redis(port, "DEBUG POPULATE 300") == "+OK\r\n"
    assert "started" in redis(port, "BGSAVE")
    assert project.atlas("restart", "--wait", "redis").stderr == ""
    until(lambda: redis(port, "DBSIZE") == ":300\r\n")


@pytest.mark.long
def test_celery_in_the_middle_of_a_task(project):
    port, celery = free_port(), needs.program("celery")
    project.write(
        "tasks.py",
        f"""
import celery, time
app = celery.Celery(broker="redis://127.0.0.1:{port}", backend="redis://127.0.0.1:{port}")
@app.task
def slow():
    print("begun", file=open("events", "a"), flush=True)
    time.sleep(8)
    print("finished", file=open("events", "a"), flush=True)
""",
    )
    store = f"{needs.program('redis-server')} --port $PORT --bind 127.0.0.1"
    worker = f"{celery} -A tasks worker --concurrency 2 --loglevel info"
    project.configure(
        {
            "redis": {"command": store, "port": port},
            "worker": {"command": worker, "ready_log": r" ready\.", "depends_on": ["redis"]},
        }
    )
    project.up()
    project.reach("worker", "running", timeout=120)
    subprocess.run([celery, "-A", "tasks", "call", "tasks.slow"], cwd=project.root, check=True)
    until(lambda: events(project))
    assert project.down().stderr == ""
    assert events(project) == ["begun", "finished"]
    assert any("succeeded" in line for line in project.log("worker"))


@pytest.mark.long
def test_postgresql_with_a_client_connected(project):
    """On SIGTERM it waits for its clients, until they are signalled at half time."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else Path(needs.program("initdb"))
    # It refuses to run as root.
    user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    port = free_port()
    create = [initdb, "--no-sync", "-A", "trust", "-U", "test", "data"]
    subprocess.run([*user, *create], cwd=project.root, check=True)
    command = f"{initdb.with_name('postgres')} -D data -p $PORT -h 127.0.0.1 -k ''"
    project.configure({"db": {"command": command, "ready_log": "ready to accept", "port": port}})
    options = {"cwd": project.root, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with process([*user, ATLAS, "dev", "--headless"], **options) as runner:
        until((project.logs / ".tui-status.json").exists)
        project.reach("db", "running")
        with socket.create_connection(("127.0.0.1", port)) as client:
            login = b"user\0test\0database\0postgres\0\0"
            client.sendall(struct.pack("!ii", 8 + len(login), 3 << 16) + login)
            assert client.recv(1) == b"R"
            runner.terminate()
            assert runner.wait(60) == 0
    assert "database system is shut down" in project.log("db")[-1]
    assert not (project.root / "data/postmaster.pid").exists()
