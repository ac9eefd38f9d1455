"""The tools that read the status, config and metrics files, and waiting on them."""

import json
import os
import socket
import subprocess
import time

import needs
import pytest
from client import text_of
from harness import ATLAS, free_port, process_state, until
from stacks import QUICK

NOT_RUNNING = "atlas dev is not running; start it in a terminal"
STATUS = ".logs/.tui-status.json"


def reason(mcp):
    status = mcp.json("atlas_status")
    assert (status["running"], status["hint"]) == (False, NOT_RUNNING)
    return status["reason"]


def test_nothing_running(project, mcp):
    project.configure({})
    expected = {
        "running": False,
        "root": str(project.root),
        "reason": "no status file",
        "hint": NOT_RUNNING,
    }
    assert mcp.text("atlas_status") == json.dumps(expected, indent=2)
    assert mcp.error("atlas_wait_ready") == f"{NOT_RUNNING} (no status file)"
    assert mcp.error("atlas_restart_service", service="api") == NOT_RUNNING


@pytest.mark.parametrize(
    "content", ["", '{"pid": 1', "[]", "{}", "\0" * 99, " " * (5 << 20)], ids=len
)
def test_corrupt_status_file(project, mcp, content):
    project.write(STATUS, content)
    assert reason(mcp).startswith("unreadable status file: ")


def test_reasons_for_not_running(project, mcp):
    now = int(time.time())
    project.write(STATUS, json.dumps({"pid": os.getpid()}))
    assert reason(mcp) == "status file has no heartbeat (written by an older atlas)"
    project.write(STATUS, json.dumps({"pid": os.getpid(), "updated_at": now - 300}))
    assert reason(mcp).startswith("status is stale (last heartbeat 30")

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as heir:
        dead = f"process {heir.pid} is not alive"
        project.write(STATUS, json.dumps({"pid": heir.pid, "updated_at": now - 60}))
        assert reason(mcp) == dead
        project.write(STATUS, json.dumps({"pid": heir.pid, "updated_at": int(time.time())}))
        assert mcp.json("atlas_status")["running"]
        heir.kill()
        until(lambda: process_state(heir.pid) == "Z")
        assert reason(mcp) == dead
    assert reason(mcp) == dead


def test_a_runner_lives_although_its_pid_cannot_be_seen(project):
    hidden = [needs.program("unshare"), "--map-current-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*hidden, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs user namespaces")

    def atlas(*args):
        command = [*hidden, ATLAS, *args]
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=60)

    project.configure({"api": QUICK})
    project.up()
    assert atlas("restart", "api", "--wait").stdout.startswith("api ready after")
    assert json.loads(atlas("status", "--json").stdout)["running"]
    assert "this shell is confined" in atlas("down").stderr
    project.down()
    assert atlas("status").returncode == 3


def test_a_dead_runner_is_not_revived_by_an_heir_to_its_pid(project, mcp):
    project.configure({"api": QUICK})
    project.up()
    project.down()
    project.write(STATUS, json.dumps(project.status() | {"pid": os.getpid()}))
    assert reason(mcp) == f"process {os.getpid()} is not alive"


def test_rows_of_another_runner_pass_through(mcp, other):
    other.top["tunnel"] = {"state": "running", "local_port": 1, "remote": "a:2", "ssh_host": "b"}
    other.set("web", "degraded", deselected=True, autostart=True, unhealthy_lines=None, cpu=0.1)
    other.set("api", "running", port=3001, health="http://app:made-up-pw-77@localhost/up")
    status = mcp.json("atlas_status")
    assert (status["running"], status["pid"], status["setup"]) == (True, os.getpid(), None)
    assert status["tunnel"] == {"state": "running", "local_port": 1, "ssh_host": "b"}
    web, api = status["services"]
    nulls = dict.fromkeys("port health exit_code restarts uptime_s started_at note".split())
    extras = {"off": True, "unhealthy_lines": [], "cpu": 0.1}
    assert web == {"name": "web", "state": "degraded", **nulls, **extras}
    assert api["health"] == "http://app:[masked]@localhost/up"


def test_config_summary(project, mcp, serve):
    action = {"key": "R", "label": "Reset", "command": "x", "confirm": "Sure?"}
    api = {"command": "API_TOKEN=made-up-4471-x run", "port": 3001, "depends_on": ["db"]}
    project.configure({"db": {"port": 5432}, "api": api}, actions=[action])
    config = mcp.json("atlas_config")
    assert config["services"][0] == {
        "name": "api",
        "port": 3001,
        "depends_on": [{"service": "db", "condition": "healthy"}],
        "command": "API_TOKEN=[masked] run",
        "enabled": True,
    }
    assert config["services"][1]["command"] is None
    assert config["actions"] == [
        {"key": "R", "label": "Reset", "confirm": "Sure?", "pause_services": [], "session": False}
    ]
    plain = serve("--no-mask", env={"ATLAS_PORT_OFFSET": "10"}).json("atlas_config")["services"][0]
    assert (plain["command"], plain["port"]) == (api["command"], 3011)

    project.write("atlas.local.yaml", "services:\n  api:\n    prot: 1\n")
    assert "did you mean 'port'?" in mcp.error("atlas_config")
    project.write("atlas.local.yaml", "services:\n  api:\n    port: 9\n")
    assert mcp.json("atlas_config")["services"][0]["port"] == 9


def test_metrics(project, mcp, other):
    other.set("api", "running")
    assert mcp.error("atlas_metrics", service="api").startswith("no metrics yet: ")
    assert mcp.error("atlas_metrics", service="x") == "unknown service 'x'. Known services: api"
    row = {"samples": [[1, 50], [6, 10], [11, 30]], "interval_s": 5, "memory_rss": 0, "cycles": 2}
    project.write(
        ".logs/.tui-metrics.json", json.dumps({"updated_at": 11, "services": {"api": row}})
    )
    metrics = mcp.json("atlas_metrics", service="api", last="2")
    assert metrics["samples"] == [[6, 10], [11, 30]]
    assert (metrics["min_bytes"], metrics["max_bytes"], metrics["rss_bytes"]) == (10, 30, 30)
    assert (metrics["state"], metrics["cycles"], metrics["leak"]) == ("running", 2, None)
    (project.root / STATUS).unlink()
    metrics = mcp.json("atlas_metrics", service="api")
    assert (metrics["running"], metrics["state"], metrics["max_bytes"]) == (False, None, 50)


def test_wait_ready_skips_what_should_not_run(mcp, other):
    other.set("api", "running")
    other.set("migrate", "stopped", exit_code=0, note="done")
    other.set("lazy", "stopped", autostart=False)
    other.set("off", "disabled")
    other.set("paused", "suspended")
    targeted = mcp.begin_tool("atlas_wait_ready", service="off", timeout_s=2)
    first, second = mcp.text("atlas_wait_ready", timeout_s=1).split("\n")
    assert float(first.removeprefix("ready after ").removesuffix("s")) >= 1.5
    assert second == "api=running migrate=stopped lazy=stopped off=disabled paused=suspended"
    timeout = text_of(mcp.reply(targeted)["result"])
    assert timeout == f"timed out after 2s waiting for readiness\n{second}"
    assert mcp.error("atlas_wait_ready", service="x").startswith("unknown service 'x'. Known")


def test_wait_ready_distrusts_an_early_failure(mcp, other):
    other.set("api", "failed")
    wait = mcp.begin("tools/call", name="atlas_wait_ready", _meta={"progressToken": 1})
    assert mcp.other()["params"]["message"] == "api=failed"
    other.set("api", "running")
    assert text_of(mcp.reply(wait)["result"]).startswith("ready after")


def test_a_wait_fails_at_once_on_a_port_that_another_process_holds(project, mcp):
    port = free_port()
    project.configure({"api": {"command": "sleep 300", "port": port}, "web": QUICK})
    with socket.create_server(("127.0.0.1", port)):
        project.up()
        for reply in (
            mcp.error("atlas_wait_ready", service="api", timeout_s=300),
            mcp.error("atlas_restart_service", service="api", wait=True, timeout_s=300),
        ):
            assert f"port {port} is held by" in reply


def test_failure_names_the_root_cause(project, mcp, other):
    project.write(".logs/db.log", "10:00:00 [stdout] loading\n10:00:01 [stderr] FATAL no disk\n")
    other.set("db", "failed", exit_code=3, note="exited with error")
    other.set("api", "failed", note="dependency db failed")
    project.write(".logs/api.log", "09:00:00 [stderr] ERROR of an earlier run\n")
    *lines, heading, error = mcp.error("atlas_wait_ready", service="api").split("\n")
    assert heading.startswith("[db:2] count 1") and error == "  FATAL no disk"
    assert lines == [
        "service 'api' failed",
        "db=failed api=failed",
        "api: dependency db failed",
        "db: exit code 3, exited with error",
        "--- last errors (db) ---",
    ]


def failure_with(project, mcp, other, lines):
    project.write(".logs/api.log", "".join(f"10:00:00 [stderr] {line}\n" for line in lines))
    other.set("api", "failed", exit_code=1)
    return mcp.error("atlas_wait_ready")


def test_failure_keeps_the_message_above_a_long_trace(project, mcp, other):
    frames = [f"    at step{i} (/srv/app.js:{i}:7)" for i in range(500)]
    text = failure_with(project, mcp, other, ["TypeError: the cause", *frames])
    assert "TypeError: the cause" in text and len(text) < 4000


def test_failure_shows_last_words_that_are_no_error(project, mcp, other):
    text = failure_with(project, mcp, other, ["ERROR cache is cold", "please set SHOP_URL"])
    errors, output = text.split("\n--- last output (api) ---\n")
    assert errors.endswith("ERROR cache is cold") and output.endswith("please set SHOP_URL")
