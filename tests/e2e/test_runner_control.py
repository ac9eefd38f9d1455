"""The control socket: requests, actions, policy, audit and subscribers."""

import contextlib
import json
import socket
from datetime import datetime

import pytest
from harness import SANITIZED, until
from stacks import (
    AGENT,
    QUICK,
    Subscriber,
    after,
    answers,
    ask,
    finished,
    living,
    logged,
    note,
    proc_kib,
    quick,
    refusal,
)


def action(key, command="true", **keys):
    return {"key": key, "label": f"Do {key}", "command": command, **keys}


@pytest.fixture
def running(project):
    project.configure({"api": QUICK})
    project.up()
    project.reach("api", "running")
    return project


def test_bad_requests_are_answered_on_one_connection(running):
    cases = [
        (b"{", "invalid request: "),
        (b"[]", "invalid request: "),
        (b'{"cmd":"\xff"}', "invalid request: "),
        (b"[" * 5000, "invalid request: "),
        (b'{"cmd":"dance"}', "unknown cmd: dance"),
        (b'{"cmd":"stop_service","args":{"service":7}}', "missing required arg: service"),
        (b'{"cmd":"run_action","args":[]}', "missing required arg: action (key or label)"),
        (b'{"cmd":"add_service"}', "missing required arg: command"),
        (
            b'{"cmd":"stop_service","args":{"service":"x"}}',
            "unknown service 'x'. Known services: api",
        ),
    ]
    with running.connect() as connection:
        connection.sendall(b"\n\r\n".join(line for line, _ in cases) + b'\n{"cmd":"info"}')
        connection.shutdown(socket.SHUT_WR)
        *errors, info = map(json.loads, connection.makefile())
    for reply, (_, start) in zip(errors, cases, strict=True):
        assert reply["error"].startswith(start)
    assert info["data"]["pid"] == running.status()["pid"]
    assert (info["data"]["mode"], info["data"]["project"]) == ("runner", "shop")


def test_limits_of_size_and_connections(running):
    with running.connect() as connection:
        connection.sendall(b" " * 70_000)
        assert json.loads(connection.recv(4096))["error"] == "request too large"
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(running.connect()) for _ in range(65)]
        assert json.loads(connections[-1].recv(4096))["error"] == "atlas dev is busy; try again"
    until(lambda: answers(running))


def test_a_client_that_does_not_read_is_not_read_from(running):
    request = b'{"cmd":"info"}\n'
    with running.connect() as connection:
        connection.settimeout(0.5)
        sent = 0
        with pytest.raises(TimeoutError):
            while sent < 20 << 20:
                sent += connection.send(request)
        ask(running, "info")
        connection.settimeout(30)
        connection.shutdown(socket.SHUT_WR)
        assert sum(1 for _ in connection.makefile()) == sent // len(request)


def test_an_action_pauses_services_and_resumes_only_those_still_paused(project):
    command = f"kill -0 $(cat pids) 2>/dev/null; echo alive=$? $FROM; echo; {after('go')}; exit 4"
    slow = "trap 'sleep 0.3; exit' TERM; echo $$ >> pids; echo up; while :; do sleep 1 & wait; done"
    project.write(".env", "FROM=dotenv")
    project.configure(
        {"api": {**QUICK, "command": slow}, "worker": QUICK, "lazy": quick(autostart=False)},
        actions=[action("x", command, pause_services=["api", "worker", "lazy"])],
        env_files=[".env"],
    )
    project.up()
    project.reach("api", "running")
    assert ask(project, "run_action", action="do X") == {"action": "Do x", "queued": True}
    assert project.status()["actions"]["Do x"]["state"] == "running"
    assert project.row("api")["state"] == "suspended"
    assert refusal(project, "run_action", action="x") == "action 'Do x' is already running"
    ask(project, "stop_service", service="worker")
    project.write("go", "")
    run = finished(project, "Do x")
    assert (run["state"], run["exit_code"]) == ("failed", 4)
    assert project.log("action-do-x") == ["alive=1 dotenv"]
    project.reach("api", "running")
    assert [project.row(name)["state"] for name in ("worker", "lazy")] == ["disabled", "stopped"]


def test_a_service_stays_paused_until_the_last_action_ends(project):
    actions = [action(key, after(key), pause_services=["api"]) for key in "ab"]
    project.configure({"api": QUICK}, actions=actions)
    project.up()
    for key in "ab":
        ask(project, "run_action", action=key)
    project.write("a", "")
    assert finished(project, "Do a")["state"] == "ok"
    assert project.row("api")["state"] == "suspended"
    project.write("b", "")
    project.reach("api", "running")


def test_actions_that_share_a_label_take_turns(project, mcp):
    twins = [action("a", "exit 3", label="Build"), action("b", after("end"), label="Build")]
    project.configure({}, actions=twins)
    project.up()
    ask(project, "run_action", action="b")
    assert refusal(project, "run_action", action="a") == "action 'Build' is already running"
    project.write("end", "")
    finished(project, "Build")
    assert "exit code 3" in mcp.error("atlas_run_action", action="a", wait=True)


def test_actions_that_are_refused(project):
    project.configure(
        {},
        actions=[
            action("c", "echo $$", confirm="Sure?"),
            action("e", session=True),
            action("p", platform="ios"),
        ],
    )
    project.up()
    assert refusal(project, "run_action", action="c", confirmed="true") == (
        "action 'Do c' requires confirmation: \"Sure?\". "
        "Ask the user, then retry with confirmed: true."
    )
    assert "sessions are owner-only (atlas run" in refusal(project, "run_action", action="e")
    assert "device picker" in refusal(project, "run_action", action="p")
    assert refusal(project, "run_action", action="C") == (
        "unknown action 'C'. Known actions: c (Do c), e (Do e), p (Do p)"
    )
    assert project.status()["actions"] == {}
    for _ in range(2):
        ask(project, "run_action", action="c", confirmed=True)
        finished(project, "Do c")
    assert len(project.log("action-do-c")) == len(project.log("action-do-c.prev")) == 1


def test_the_policy_binds_agents_and_every_request_is_audited(project, mcp):
    agents = {"control": "deny", "start_service": "allow"}
    project.configure({"api": quick("echo $$ >> pids")}, agents=agents)
    project.up()
    project.reach("api", "running")
    copy = living(project)
    assert "denies agents stop_service on api" in mcp.error("atlas_stop_service", service="api")
    assert "denies" in refusal(project, "restart_service", caller={"kind": 1}, service="api")
    assert "agents may not" in refusal(project, "shutdown", caller=AGENT)
    assert "agents may not" in refusal(project, "add_service", caller=AGENT, command="true")
    ask(project, "start_service", caller=AGENT, service="api", why="é" * 300)
    assert living(project) == copy
    refusal(project, "stop_service", service="nope")
    ask(project, "stop_service", service="api")

    records = [json.loads(line) for line in (project.logs / "atlas-audit.log").open()]
    assert [(r["caller"], r["tool"], r["target"], r["result"]) for r in records] == [
        ("agent", "stop_service", "api", "denied"),
        ("agent", "restart_service", "api", "denied"),
        ("agent", "start_service", "api", "allowed"),
        ("human", "stop_service", "nope", "error"),
        ("human", "stop_service", "api", "allowed"),
    ]
    assert (records[2]["client"], records[2]["args"]) == ("tester/1.0", {"why": "é" * 200 + "…"})
    assert datetime.fromisoformat(records[0]["ts"]).tzinfo is not None


def test_the_control_brokers_connections_are_an_agents_whatever_they_say(project, mcp):
    project.configure({"api": QUICK}, agents={"control": "deny"})
    project.up()
    mcp.error("atlas_stop_service", service="api")

    # As a worker that was taken over could: after the broker's mark, a blank line and no caller.
    with project.connect() as connection:
        connection.sendall(b"\t \t\n")
        replies = connection.makefile()
        for cmd in ("stop_service", "shutdown", "subscribe"):
            for caller in (None, {"kind": "human"}):
                request = {"cmd": cmd, "args": {"service": "api"}, "caller": caller}
                connection.sendall(json.dumps(request).encode() + b"\n")
                assert json.loads(replies.readline())["kind"] == "denied"
    ask(project, "stop_service", service="api")


def test_a_service_can_be_added_for_one_run(running):
    added = ask(running, "add_service", command='echo "héllo: #1"; sleep 300')
    logged(running, added["service"], "héllo: #1")
    assert running.row(added["service"])["state"] in ("starting", "running")


def test_a_subscriber_gets_a_snapshot_and_then_every_event(project):
    command = f"seq 1500; {after('go')}; echo 'ERROR late' >&2; exit 1"
    project.configure(
        {"api": {"command": command, "critical": True}}, actions=[action("x", "echo step")]
    )
    project.up()
    logged(project, "api", "1500")
    with Subscriber(project) as feed:
        snapshot = feed.snapshot
        assert [e["line"] for e in snapshot["logs"]] == [str(n) for n in range(501, 1501)]
        assert snapshot["actions"] == [
            {"key": "x", "label": "Do x", "confirm": None, "session": False}
        ]
        assert snapshot["started"] and snapshot["events"][-1]["t"] == "state"
        assert {"name", "port", "uptime_s", "paused_by"} <= snapshot["services"][0].keys()
        until(lambda: project.status()["clients"] == 1)

        project.write("go", "")
        failure = feed.read_to(t="alert", service="api")
        (line,) = [event for event in failure if event["t"] == "log"]
        assert (line["line"], line["stream"], line["level"]) == ("ERROR late", "stderr", "error")
        assert (failure[-2]["state"], failure[-2]["exit_code"]) == ("failed", 1)

        ask(project, "run_action", action="x")
        events = feed.read_to(t="action_done", ok=True)
        assert {"t": "action_progress", "label": "Do x", "line": "step"} in events
        if not any(event["t"] == "rows" for event in failure + events):
            feed.read_to(t="rows")
        project.down()
        feed.read_to(t="bye")


def test_a_slow_subscriber_loses_lines_and_is_told_how_many(project):
    count = 1_000_000
    project.configure({"api": {"command": f"{after('go')}; seq {count}", "oneshot": True}})
    project.up()
    with Subscriber(project) as feed:
        before = proc_kib(project.status()["pid"], "status", "VmRSS")
        project.write("go", "")
        note(project, "api", "done")
        grown = proc_kib(project.status()["pid"], "status", "VmRSS") - before
        events = feed.read_to(t="gap")
    assert sum(event["t"] == "log" for event in events) + events[-1]["skipped"] == count
    assert any(event["t"] == "state" and event["completed_ok"] for event in events)
    assert SANITIZED or grown < 8 << 10


def test_paused_services_resume_in_the_order_of_their_dependencies(project):
    db = quick(f"trap 'rm open; exit' TERM; {after('go')}; touch open; echo up; sleep 300 & wait")
    project.configure(
        {"db": db, "api": quick("[ -e open ] || exit 1", depends_on=["db"])},
        actions=[action("x", "rm go", pause_services=["api", "db"])],
    )
    project.write("go", "")
    project.up()
    project.reach("api", "running")
    ask(project, "run_action", action="x")
    finished(project, "Do x")
    row = project.row("api")
    assert (row["state"], row["note"]) == ("suspended", "waiting for db (healthy)")
    project.write("go", "")
    project.reach("api", "running")
