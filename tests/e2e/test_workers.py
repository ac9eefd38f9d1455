"""The server's processes under faults and load: each call gets exactly one answer."""

import json
import os
import random
import resource
import select
import signal
import subprocess
import threading
import time

import pytest
from client import text_of
from harness import (
    ATLAS,
    SANITIZED,
    alive,
    cap_memory,
    descendants,
    descriptors,
    memory_kib,
    named,
    status_number,
    until,
)

CALLS = [
    ("atlas_status", {}),
    ("atlas_config", {}),
    ("atlas_logs", {"lines": 20}),
    ("atlas_logs", {"level": "error", "lines": 3}),
    ("atlas_logs_search", {"query": "/line 9\\d$/"}),
    ("atlas_logs_follow", {}),
    ("atlas_errors", {}),
    ("atlas_stop_service", {"service": "api"}),
]


@pytest.fixture
def stack(project, other):
    project.configure({"api": "true"})
    lines = (f"10:00:00 [stdout] {'ERROR ' * (n % 50 == 0)}line {n}\n" for n in range(500))
    project.write(".logs/api.log", "".join(lines))
    other.set("api", "starting")
    return other


def begin_mixed(mcp, rng, count):
    return [mcp.begin_tool(tool, **args) for tool, args in rng.choices(CALLS, k=count)]


def begin_wait(mcp):
    call = mcp.begin("tools/call", name="atlas_wait_ready", _meta={"progressToken": 1})
    mcp.other()
    return call


def test_killing_the_reader_fails_only_its_calls(mcp, stack):
    release = threading.Event()
    stack.answer = lambda request: release.wait() and stack.accept(request)
    control, wait = mcp.begin_tool("atlas_stop_service", service="api"), begin_wait(mcp)
    os.kill(named(mcp.process.pid, "atlas-reader"), signal.SIGKILL)
    assert "reader worker died" in text_of(mcp.reply(wait)["result"])
    release.set()
    assert not mcp.reply(control)["result"]["isError"]
    assert mcp.json("atlas_status")["running"]


def test_killing_control_fails_only_its_calls(mcp, stack):
    stack.answer = lambda request: os.kill(named(mcp.process.pid, "atlas-control"), signal.SIGKILL)
    wait = begin_wait(mcp)
    mcp.error("atlas_stop_service", service="api")
    stack.answer = stack.accept
    assert mcp.json("atlas_stop_service", service="api")["queued"]
    stack.set("api", "running")
    assert not mcp.reply(wait)["result"]["isError"]


def test_a_worker_that_keeps_dying_idle_costs_no_call_but_is_restarted_with_backoff(mcp, stack):
    for _ in range(7):
        assert mcp.json("atlas_status")["running"]
        reader = named(mcp.process.pid, "atlas-reader")
        killed = time.monotonic()
        os.kill(reader, signal.SIGKILL)
        until(lambda pid=reader: not os.path.exists(f"/proc/{pid}"))
    assert mcp.json("atlas_status")["running"]
    assert time.monotonic() - killed > 0.39


@pytest.mark.parametrize("broker", ["broker-reader", "broker-control"])
def test_a_dead_broker_ends_the_server_after_its_replies(mcp, stack, broker):
    mcp.text("atlas_stop_service", service="api")
    wait = begin_wait(mcp)
    family = descendants(mcp.process.pid)
    os.kill(named(mcp.process.pid, broker), signal.SIGKILL)
    assert "died" in text_of(mcp.reply(wait)["result"])
    assert mcp.process.wait(10) == 1
    assert "broker has died" in mcp.diagnostics()
    until(lambda: not any(map(alive, family)))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None])
def test_no_process_is_left_even_a_stopped_one(serve, stack, ending):
    mcp = serve(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    mcp.text("atlas_stop_service", service="api")
    mcp.text("atlas_status")
    family = descendants(mcp.process.pid)
    assert len(family) == 4
    for name in ["atlas-reader", "broker-control"]:
        os.kill(named(mcp.process.pid, name), signal.SIGSTOP)
    mcp.process.send_signal(ending) if ending else mcp.process.stdin.close()
    mcp.process.wait(10)
    until(lambda: not any(map(alive, family)))


def disturb(mcp, rng, rounds, names, signals, resume):
    for _ in range(rounds):
        calls = begin_mixed(mcp, rng, 40)
        mcp.reply(calls.pop(rng.randrange(10)), 90)
        if victim := named(mcp.process.pid, rng.choice(names)):
            os.kill(victim, sent := rng.choice(signals))
            if sent == signal.SIGSTOP and resume:
                os.kill(victim, signal.SIGCONT)
        for call in calls:
            assert "result" in mcp.reply(call, 300)
    assert (mcp.replies, mcp.others) == ({}, [])


def test_workers_killed_and_paused_under_load(mcp, stack):
    signals = [signal.SIGKILL, signal.SIGSTOP]
    disturb(mcp, random.Random(1), 14, ["atlas-reader", "atlas-control"], signals, resume=True)
    assert not any(mcp.reply(c)["result"]["isError"] for c in begin_mixed(mcp, random.Random(), 40))


@pytest.mark.long
@pytest.mark.parametrize(
    "name,fault",
    [
        *((f"atlas-{role}", signal.SIGKILL) for role in ["reader", "control"]),
        *((f"{k}-{r}", signal.SIGSTOP) for k in ["atlas", "broker"] for r in ["reader", "control"]),
    ],
)
def test_any_process_killed_or_left_stopped_under_load(mcp, stack, name, fault):
    disturb(mcp, random.Random(2), 3, [name], [fault], resume=False)
    family = descendants(mcp.process.pid)
    mcp.process.stdin.close()
    mcp.process.wait(10)
    until(lambda: not any(map(alive, family)))


@pytest.mark.long
def test_a_runner_that_hangs(mcp, stack):
    release = threading.Event()
    stack.answer = lambda request: release.wait() and None
    call = mcp.begin_tool("atlas_stop_service", service="api")
    assert mcp.json("atlas_status")["running"]
    assert text_of(mcp.reply(call)["result"]) == "timed out waiting for atlas dev"
    release.set()


@pytest.mark.parametrize("name", ["atlas-reader", "broker-reader"])
def test_no_free_descriptors(mcp, stack, name):
    mcp.text("atlas_logs")
    pid = named(mcp.process.pid, name)
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    assert "Too many open files" in mcp.error("atlas_logs")
    assert "Too many open files" in mcp.json("atlas_status")["reason"]
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert "line 499" in mcp.text("atlas_logs")


def test_the_readers_descriptor_table_need_not_grow(mcp):
    """Once there are threads, the kernel stalls for milliseconds to grow it."""
    mcp.text("atlas_status")
    assert status_number(named(mcp.process.pid, "atlas-reader"), "FDSize") > 512


def test_five_thousand_pipelined_calls(serve, stack):
    mcp = serve(preexec_fn=cap_memory)
    for call in begin_mixed(mcp, random.Random(3), 5000):
        result = mcp.reply(call)["result"]
        assert not result["isError"], result
    assert mcp.others == []


def test_waits_past_the_limit_are_refused(serve, stack):
    mcp = serve(preexec_fn=cap_memory)
    waits = [mcp.begin_tool("atlas_wait_ready") for _ in range(256)]
    assert "256 calls are waiting" in mcp.error("atlas_wait_ready")
    assert "line 499" in mcp.text("atlas_logs")
    stack.set("api", "running")
    assert not any(mcp.reply(wait)["result"]["isError"] for wait in waits)


def test_the_largest_messages_fit_a_memory_cap(serve, stack):
    mcp = serve(preexec_fn=cap_memory)
    assert mcp.json("atlas_status", unknown="x" * (15 << 20))["running"]
    assert mcp.json("atlas_status", unknown=[{}] * 249000)["running"]
    assert "longer than" in mcp.error("atlas_logs_search", query="x" * (15 << 20))


def test_a_client_that_stops_reading_meets_back_pressure(project, stack):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": "atlas_logs", "arguments": {"lines": 500}}
    line = json.dumps(call).encode() + b"\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([ATLAS, "mcp"], cwd=project.root, bufsize=0, **pipes) as server:
        sent = 0
        while select.select([], [server.stdin], [], 1)[1]:
            server.stdin.write(line)
            sent += 1
            assert sent < 10000
        assert SANITIZED or memory_kib(server.pid) < 16 << 10
        assert server.communicate()[0].count(b'"isError":false}}\n') == sent


@pytest.mark.long
def test_a_million_calls_leave_memory_and_descriptors_flat(mcp, stack):
    def run(rounds):
        for _ in range(rounds):
            stack.beat()
            stack.requests.clear()
            assert not any(mcp.reply(c)["result"]["isError"] for c in begin_mixed(mcp, rng, 500))
        mcp.text("atlas_status")
        family = [mcp.process.pid, *descendants(mcp.process.pid)]
        return family, sum(map(memory_kib, family)), sum(len(descriptors(pid)) for pid in family)

    rng = random.Random(4)
    family, memory, count = run(100)
    family_after, memory_after, count_after = run(1900)
    print(f"{memory} -> {memory_after} KiB, {count} -> {count_after} descriptors")
    assert family_after == family
    assert count_after <= count + 1
    assert SANITIZED or memory_after < memory + 2048
