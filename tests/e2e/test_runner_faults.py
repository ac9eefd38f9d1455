"""The runner when processes are killed, and when the machine lets it down."""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import needs
import pytest
from harness import SANITIZED, alive, children, free_port, named, until
from stacks import (
    AGENT,
    QUICK,
    answers,
    ask,
    living,
    logged,
    note,
    pids,
    proc_kib,
    process,
    quick,
    web,
    working_in,
)

TREE = "echo $$ >> pids; sleep 300 & echo $! >> pids; (setsid sleep 300 & echo $! >> pids)"
COUNTER = "echo $$ >> pids; echo up; n=0; while sleep 0.01; do echo $((n += 1)); done"


def start(project, service):
    """Run one service, and return the pids of the runner and the keeper."""
    project.configure({"api": service})
    project.up()
    project.reach("api", "running")
    runner = project.status()["pid"]
    return runner, named(runner, "atlas-keeper")


def kill(pid, number=signal.SIGKILL):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def problem(project, text):
    def says():
        with contextlib.suppress(OSError, ValueError):
            return text in (project.status()["problem"] or "")

    until(says)


def counted(project):
    return [int(line) for line in project.log("api") if line.isdigit()]


def test_a_killed_runner_takes_its_services_along(project):
    runner, _ = start(project, quick(TREE))
    kill(runner)
    until(lambda: not working_in(project.root))


def test_a_killed_keeper_takes_its_tree_and_no_other(project):
    project.configure({"api": quick(TREE), "web": quick("echo $$ > web")})
    project.up()
    project.reach("api", "running")
    project.reach("web", "running")
    leader = pids(project)[0]
    kill(next(pid for pid in children(project.status()["pid"]) if leader in children(pid)))
    assert project.reach("api", "failed")["note"] == "killed by SIGKILL"
    assert not living(project) and living(project, "web")


@pytest.mark.parametrize("then", ["up", "down"])
def test_what_outlives_both_is_found_later(project, then):
    runner, keeper = start(project, quick(TREE))
    orphans = pids(project)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        kill(runner, number)
        kill(keeper, number)
    assert living(project) == orphans
    with process(["sleep", "300"], cwd=project.root) as bystander:
        getattr(project, then)()
        if then == "up":
            project.reach("api", "running")
        assert not any(map(alive, orphans)) and alive(bystander.pid)


def test_a_list_of_pids_is_not_trusted_alone(project, tmp_path):
    start(project, quick(TREE))
    copy = type(project)(tmp_path / "copy")
    ignore = shutil.ignore_patterns("atlas.sock", "*.tmp")
    shutil.copytree(project.root, copy.root, ignore=ignore, dirs_exist_ok=True)
    with process(["sleep", "300"], cwd=copy.root) as younger:
        listed = copy.logs / ".pids"
        listed.write_text(f"{younger.pid}\n")
        os.utime(listed, (time.time() - 60,) * 2)
        copy.down()
        listed.write_text((project.logs / ".pids").read_text())
        copy.down()
        assert alive(younger.pid) and living(project) == pids(project)


def test_a_stopped_keeper_still_stops_its_tree(project):
    _, keeper = start(project, quick(TREE))
    kill(keeper, signal.SIGSTOP)
    ask(project, "stop_service", service="api")
    until(lambda: not living(project))


def test_a_stopped_runner_loses_no_line(project):
    runner, _ = start(project, {**QUICK, "command": COUNTER})
    kill(runner, signal.SIGSTOP)
    time.sleep(1.2)
    kill(runner, signal.SIGCONT)
    seen = len(counted(project))
    until(lambda: len(counted(project)) > seen + 10)
    assert (numbers := counted(project)) == list(range(1, len(numbers) + 1))
    assert project.row("api")["state"] == "running"


def test_logs_deleted_while_running(project):
    runner, _ = start(project, {**QUICK, "command": COUNTER.replace("done", "echo >> count; done")})
    kill(runner, signal.SIGSTOP)
    until(lambda: (project.root / "count").exists())
    shutil.rmtree(project.logs)
    last = (project.root / "count").stat().st_size + 1
    kill(runner, signal.SIGCONT)
    assert f"already running (pid {runner})" in project.up().stdout
    problem(project, ".logs was deleted")
    logged(project, "api", str(last + 20))
    numbers = counted(project)
    assert numbers[0] <= last + 1 and numbers == list(range(numbers[0], numbers[-1] + 1))
    assert len(living(project)) == len(pids(project)) == 1
    assert project.logs.stat().st_mode & 0o777 == 0o700


def test_single_files_deleted_while_running(project):
    start(project, {**QUICK, "command": COUNTER})
    for name in ("api.log", "atlas.sock", ".tui.lock"):
        (project.logs / name).unlink()
    until(lambda: answers(project) and counted(project))
    assert project.atlas("dev", "--headless", check=False).returncode == 1


def test_the_runner_of_a_deleted_project_ends(project):
    runner, _ = start(project, quick(TREE))
    services = pids(project)
    kill(runner, signal.SIGSTOP)
    shutil.rmtree(project.root)
    kill(runner, signal.SIGCONT)
    until(lambda: not any(map(alive, [runner, *services])))


@pytest.fixture
def small_disk(project):
    project.logs.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs", project.logs]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("needs the right to mount")
    yield
    project.atlas("down", check=False)
    subprocess.run(["umount", project.logs], check=True)


def test_a_full_disk(project, small_disk):
    padded = COUNTER.replace("done", "printf '%0200d.\\n' 0; done")
    project.configure({"api": {**QUICK, "command": padded}, "web": QUICK})
    project.up()
    project.reach("api", "running")
    project.reach("web", "running")
    filler = project.logs / "filler"
    with open(filler, "wb", buffering=0) as file:

        def fill():
            with contextlib.suppress(OSError):
                while file.write(bytes(4096)):
                    pass
            with contextlib.suppress(ValueError):
                return "lines lost" in (project.status()["problem"] or "")

        until(fill)
    problem(project, "the disk is full")
    ask(project, "stop_service", service="web")
    assert project.row("web")["state"] == "disabled"
    ask(project, "start_service", service="web")
    project.reach("web", "running")

    filler.unlink()
    logged(project, "api", "lines lost here")
    problem(project, "the disk was full")
    assert len(living(project)) == len(pids(project)) == 1
    lines = project.log("api")[1:]
    assert all(line.isdigit() or len(line) == 201 or "lines lost" in line for line in lines)


def test_no_free_descriptors(project):
    port = free_port()
    project.configure(
        {
            "api": {"command": f"exec {web()}", "port": port, "failure_threshold": 1},
            "lazy": quick(autostart=False),
        }
    )
    project.up()
    project.reach("api", "running")
    runner = project.status()["pid"]
    with project.connect() as early:
        replies = early.makefile()
        early.sendall(b'{"cmd":"info"}\n')
        replies.readline()
        limit = resource.prlimit(runner, resource.RLIMIT_NOFILE)
        resource.prlimit(runner, resource.RLIMIT_NOFILE, (3, limit[1]))
        early.sendall(b'{"cmd":"start_service","args":{"service":"lazy"}}\n')
        replies.readline()
    with project.connect() as late:
        late.sendall(b'{"cmd":"info"}\n')
        assert note(project, "lazy", "Too many open files")["state"] == "failed"
        beat = project.status()["updated_at"]
        until(lambda: project.status()["updated_at"] >= beat + 2)
        assert project.row("api")["state"] == "running"
        resource.prlimit(runner, resource.RLIMIT_NOFILE, limit)
        assert b'"ok":true' in late.recv(4096)
    ask(project, "start_service", service="lazy")
    project.reach("lazy", "running")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer must be the first library loaded")
@pytest.mark.parametrize("jump_s", [86400, -86400])
def test_the_clock_jumps(project, jump_s):
    show = [needs.program("faketime"), "-f", "+0", "printenv", "LD_PRELOAD"]
    library = subprocess.run(show, check=True, capture_output=True, text=True).stdout.strip()
    offset = project.write("offset", "+0")
    project.configure({"api": QUICK, "flaky": {"command": "false", "restart": "always"}})
    project.up(
        env={
            "LD_PRELOAD": library,
            "FAKETIME_TIMESTAMP_FILE": str(offset),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_DISABLE_SHM": "1",
        }
    )
    note(project, "flaky", "(1/5)")
    project.write("next", f"{jump_s:+}").rename(offset)
    note(project, "flaky", "(2/5)")
    assert abs(project.status()["updated_at"] - time.time() - jump_s) < 60
    assert project.reach("api", "running")["uptime_s"] < 60


def test_random_operations_never_make_two_copies(project):
    """Each copy holds a lock with its whole tree, and tells if it finds it taken."""
    names = ["a", "b", "c"]
    hold = "exec 9> {0}.lock; flock -n 9 || echo {0} >> doubles; (setsid sleep 300 &)"
    slow = "(trap 'sleep 0.03; exit' TERM; while :; do sleep 1 & wait; done) &"
    rng = random.Random(3)

    def edit():
        """Leave one out now and then, and change what the others run and wait for."""
        kept = [name for name in names if rng.random() < 0.85]
        services = {
            name: quick(
                f"{hold.format(name)}; {slow}",
                restart="always",
                stop_timeout=2,
                env={"N": str(rng.randrange(2))},
                depends_on=[other for other in kept if other < name and rng.random() < 0.4],
                stop_command=rng.choice([None, None, "false"]),
            )
            for name in kept
        }
        pause = {"key": "x", "label": "X", "command": "sleep 0.02", "pause_services": kept[:2]}
        project.configure(services, actions=[pause])
        return kept

    present = edit()
    project.up()
    for _ in range(200):
        runner = project.status()["pid"]
        keepers = [pid for pid in children(runner) if pid != named(runner, "atlas-logger")]
        faults = ["x", "service", "keeper", "runner", "break"]
        step = rng.choice(["start", "stop", "restart", "edit", "reload"] * 2 + faults)
        name, index = rng.choice(names), rng.randrange(6)
        if step == "x":
            project.request("run_action", action="x")
        elif step == "edit":
            present = edit()
        elif step == "break":
            good = (project.root / "atlas.yaml").read_text()
            project.write("atlas.yaml", good[: len(good) // 2])
            assert not project.request("reload")["ok"]
            project.write("atlas.yaml", good)
        elif step == "reload":
            ask(project, "reload", caller=rng.choice([None, AGENT]))
            assert ask(project, "reload")["changes"] == []
        elif step == "runner":
            kill(runner)
            project.up()
        elif step in ("service", "keeper"):
            victims = keepers if step == "keeper" else [p for k in keepers for p in children(k)]
            if victims:
                kill(victims[index % len(victims)])
        else:
            reply = project.request(f"{step}_service", service=name)
            assert reply["ok"] or name not in present or step == "stop", reply
        time.sleep(rng.random() ** 3 / 10)
    ask(project, "reload")
    until(lambda: sorted(project.status()["services"]) == present)
    for name in present:
        ask(project, "start_service", service=name)
        project.reach(name, "running")
    project.down()
    assert not (project.root / "doubles").exists()
    assert not working_in(project.root)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has memory of its own")
def test_ten_idle_services_cost_little_memory(project):
    project.configure({f"s{number}": QUICK for number in range(10)})
    project.up()
    until(lambda: all(row["mem_mb"] is not None for row in project.status()["services"].values()))
    runner = project.status()["pid"]
    own = [proc_kib(pid, "smaps_rollup", "Anonymous") for pid in (runner, *children(runner))]
    assert sum(own) < 2560 * resource.getpagesize() // 4096


@pytest.mark.long
def test_a_thousand_restarts_leave_memory_and_descriptors_flat(project):
    runner, _ = start(project, quick(TREE, ready={"command": "true"}))

    def after_restarts(count):
        for _ in range(count):
            ask(project, "restart_service", service="api")
            project.reach("api", "running")
        until(lambda: len(children(runner)) == 2)
        descriptors = min(len(list(Path(f"/proc/{runner}/fd").iterdir())) for _ in range(500))
        return descriptors, proc_kib(runner, "status", "RssAnon")

    descriptors, memory = after_restarts(100)
    later_descriptors, later_memory = after_restarts(1000)
    # It holds a pidfd for each process of the service that it has seen so far.
    assert later_descriptors <= descriptors + 3
    assert SANITIZED or later_memory <= memory + 160
    assert len(living(project)) == 3
