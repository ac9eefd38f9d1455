"""Starting, stopping and restarting services, and what they are given."""

import json
import os
import resource
import signal
import time

import pytest
from harness import Project, alive, free_port, until
from stacks import (
    QUICK,
    after,
    ask,
    listening,
    living,
    logged,
    note,
    pids,
    process,
    quick,
    refusal,
    web,
    working_in,
)


@pytest.mark.parametrize("how", ["stop", "down"])
def test_a_descendant_that_left_the_group_is_stopped(project, mcp, how):
    port = free_port()
    project.configure({"api": {"command": f"setsid {web()} & wait", "port": port}})
    project.up()
    project.reach("api", "running")
    if how == "stop":
        mcp.text("atlas_stop_service", service="api")
        until(lambda: "stopping" not in project.row("api"))
    else:
        project.down()
    assert not listening(port)


def test_a_new_copy_waits_until_a_stubborn_one_is_killed(project):
    check = "for p in $(cat pids); do kill -0 $p 2>/dev/null && echo $p >> overlap; done"
    daemon = "(setsid sleep 300 & echo $! >> pids)"
    project.write("pids", "")
    project.configure(
        {"api": quick(f"[ -s pids ] || trap '' TERM; {check}; {daemon}", stop_timeout=1)}
    )
    project.up()
    project.reach("api", "running")
    ask(project, "restart_service", service="api")
    row = project.row("api")
    assert (row["state"], row["exit_code"]) == ("starting", None)
    project.reach("api", "running")
    assert living(project) == pids(project)[1:]
    assert not pids(project, "overlap")


def test_a_service_can_clean_up_and_be_heard(project):
    command = "trap 'echo closing; exit' TERM; echo up; while :; do sleep 1 & wait; done"
    project.configure({"api": {**QUICK, "command": command}})
    project.up()
    project.reach("api", "running")
    project.down()
    assert project.log("api") == ["up", "closing"]
    assert project.row("api")["state"] == "stopped"


def test_simultaneous_restarts_leave_one_copy(project, serve):
    project.configure({"api": quick("echo $$ >> pids")})
    project.up()
    clients = [serve(), serve()]
    calls = [(c, c.begin_tool("atlas_restart_service", service="api")) for c in clients * 5]
    assert not any(client.reply(call)["result"]["isError"] for client, call in calls)
    project.reach("api", "running")
    assert len(living(project)) == 1
    project.down()
    assert not living(project)


def test_start_leaves_a_running_service_alone(project):
    project.configure({"api": quick("echo $$ >> pids")})
    project.up()
    project.reach("api", "running")
    assert ask(project, "start_service", service=" api ") == {"service": "api", "queued": True}
    assert project.row("api")["state"] == "running"
    assert (project.logs / ".pids").read_text().split() == [str(pid) for pid in pids(project)]


def test_only_a_long_running_service_has_input_that_stays_open(project):
    command = "echo watching; cat > /dev/null; echo stdin closed"
    project.configure({"watcher": command, "once": {"command": command, "oneshot": True}})
    project.up()
    assert project.reach("watcher", "running")["restarts"] == 0
    assert project.log("watcher") == ["watching"]
    assert project.log("once") == ["watching", "stdin closed"]
    ask(project, "stop_service", service="watcher")
    until(lambda: "stopping" not in project.row("watcher"))


def test_environment_layers(project):
    project.write(".env", "A=file\nB=file\nC=file\n")
    project.write(".env.local", "B=local\nC=local\n")
    project.write("sub/keep", "")
    keys = {"dir": "sub", "port": 4000, "env": {"C": "own", "PORT": "1", "PEER": "4000"}}
    project.configure(
        {"api": quick("env > seen", **keys)}, env_files=[".env", "absent", ".env.local"]
    )
    project.up(env={"A": "shell", "D": "shell", "NO_COLOR": "1", "ATLAS_PORT_OFFSET": "7"})
    assert project.reach("api", "running")["port"] == 4007
    lines = (project.root / "sub/seen").read_text().splitlines()
    seen = dict(line.split("=", 1) for line in lines if "=" in line)
    assert [seen[name] for name in "ABCD"] == ["file", "local", "own", "shell"]
    assert (seen["PORT"], seen["PEER"], seen["BROWSER"]) == ("4007", "4007", "none")
    assert seen["ATLAS_SESSION"] == project.status()["session"] + ":api"
    assert seen["NO_COLOR"] == "1" and "FORCE_COLOR" not in seen


def test_a_service_inherits_nothing_of_the_runners_own(project):
    show = "ls /proc/$$/fd; ulimit -n; umask; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    project.configure({"api": {"command": show, "oneshot": True}})
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with open(project.root / "atlas.yaml") as leaked:
        project.up(
            pass_fds=[leaked.fileno()],
            umask=0o027,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (300, hard)),
        )
    note(project, "api", "done")
    *rest, blocked, ignored = project.log("api")
    assert rest == ["0", "1", "2", "300", "0027"]
    assert [int(line.split()[1], 16) & 0x7FFFFFFF for line in (blocked, ignored)] == [0, 0]


def test_how_an_exit_is_shown(project):
    project.configure(
        {
            "broken": "printf 'last words' >&2; exit 3",
            "quits": "true",
            "killed": "kill -KILL $$",
            "nowhere": {"command": "true", "dir": "absent"},
            "once": {"command": "true", "oneshot": True},
            "content": {"command": "true", "restart": "on_failure"},
        }
    )
    project.up()
    project.reach("broken", "failed")
    assert project.log("broken") == ["last words"]
    until(lambda: all(row["state"] != "starting" for row in project.status()["services"].values()))
    rows = project.status()["services"]
    assert {name: (r["state"], r["exit_code"], r["note"]) for name, r in rows.items()} == {
        "broken": ("failed", 3, "exited with error"),
        "quits": ("failed", 0, "exited"),
        "killed": ("failed", None, "killed by SIGKILL"),
        "nowhere": ("failed", 127, "exited with error"),
        "once": ("stopped", 0, "done"),
        "content": ("stopped", 0, "done"),
    }
    assert [name for name, row in rows.items() if "oneshot" in row] == ["once"]
    assert "cannot enter absent" in project.log("nowhere")[0]


def test_what_a_crash_leaves_is_stopped_and_what_a_oneshot_leaves_is_kept(project):
    project.configure(
        {
            "crash": "sleep 300 & echo $! > crash; exit 1",
            "once": {"command": "setsid sleep 300 & echo $! > once", "oneshot": True},
        }
    )
    project.up()
    project.reach("crash", "failed")
    note(project, "once", "done")
    until(lambda: not living(project, "crash"))
    assert living(project, "once")
    project.down()
    assert not living(project, "once")


def test_restarts_back_off_and_give_up(project):
    project.configure(
        {
            "doomed": {"command": "echo $$ >> pids; false", "restart": "always", "max_restarts": 2},
            "flaky": quick(
                "[ -e again ] || { touch again; exit 1; }", restart="on_failure", max_restarts=0
            ),
        }
    )
    project.up()
    assert note(project, "flaky", "restarting in 1s (1/∞)")["state"] == "starting"
    assert note(project, "doomed", "restarting in 2s (2/2)")["exit_code"] == 1
    assert project.reach("flaky", "running")["note"] == "restarted ×1"
    assert project.reach("doomed", "failed")["note"] == "gave up after 2 restarts"
    assert len(pids(project)) == 3
    ask(project, "restart_service", service="doomed")
    assert project.row("doomed")["restarts"] <= 1


def test_each_condition_gates_its_dependent(project):
    port = free_port()
    project.configure(
        {
            "db": {"command": f"{after('db')}; exec {web()}", "port": port},
            "migrate": after("migrated"),
            "queue": quick(after("queue")),
            "a": quick(depends_on={"db": "started"}),
            "b": quick(depends_on=["db"]),
            "c": quick(depends_on={"migrate": "completed_successfully"}),
            "d": quick(depends_on={"queue": "log_ready"}),
        }
    )
    project.up()
    project.reach("a", "running")
    for name, gate, file in [
        ("b", "db (healthy)", "db"),
        ("c", "migrate (completed_successfully)", "migrated"),
        ("d", "queue (log_ready)", "queue"),
    ]:
        row = project.row(name)
        assert (row["state"], row["note"]) == ("stopped", f"waiting for {gate}")
        project.write(file, "")
        project.reach(name, "running")


def test_a_failed_dependency_fails_its_dependents_until_it_is_mended(project):
    project.configure(
        {
            "db": quick("[ -e mended ] || exit 1"),
            "api": quick(depends_on=["db"]),
            "web": quick(depends_on=["api"]),
            "forced": quick(depends_on=["db"]),
        }
    )
    project.up()
    assert project.reach("web", "failed")["note"] == "dependency api failed"
    ask(project, "start_service", service="forced")
    project.reach("forced", "running")
    project.write("mended", "")
    ask(project, "restart_service", service="db")
    assert project.row("web")["state"] != "failed"
    project.reach("web", "running")


def test_lazy_and_disabled_services(project):
    project.configure(
        {
            "lazy": quick(autostart=False),
            "gone": quick(enabled=False),
            "api": quick(depends_on=["gone"]),
        }
    )
    project.up()
    project.reach("api", "running")
    assert sorted(project.status()["services"]) == ["api", "lazy"]
    assert project.row("lazy")["state"] == "stopped"
    assert "enabled: false" in refusal(project, "start_service", service="gone")
    ask(project, "start_service", service="lazy")
    project.reach("lazy", "running")


def test_a_deep_project_directory(tmp_path, serve):
    project = Project(tmp_path / ("d" * 120) / ("e" * 120))
    project.configure({"api": QUICK})
    project.up()
    try:
        serve(cwd=project.root).text("atlas_restart_service", service="api")
    finally:
        project.down()
    assert not (project.logs / "atlas.sock").exists()


@pytest.mark.parametrize("owner", ["inside", "outside", "younger", "dead"])
def test_lock_file(project, tmp_path, owner):
    project.configure({"api": quick(lock_file="dev.lock")})
    with process(["sleep", "300"], cwd=tmp_path if owner == "outside" else project.root) as other:
        lock = project.write("dev.lock", json.dumps({"pid": other.pid}))
        if owner == "younger":
            os.utime(lock, (time.time() - 60,) * 2)
        if owner == "dead":
            other.send_signal(signal.SIGKILL)
            other.wait()
        project.up()
        project.reach("api", "running")
        assert lock.exists() == (owner == "outside")
        assert alive(other.pid) == (owner in ("outside", "younger"))


def test_memory_limits_and_metrics(project, mcp):
    hog = "python3 -c \"import time; x = b'x' * (80 << 20); print('up'); time.sleep(300)\" & wait"
    project.configure(
        {
            "warned": {**QUICK, "command": hog, "memory_warn": "40M"},
            "noted": {**QUICK, "command": hog, "max_memory": "40M", "on_memory_max": "notify"},
            "limited": {**QUICK, "command": hog, "max_memory": "40M"},
        }
    )
    project.up()
    row = note(project, "warned", "MB, over memory_warn 40 MB")
    assert (row["state"], row["budget_state"]) == ("running", "warn")
    assert 80 <= row["mem_mb"] <= 130 and row["memory_rss"] == row["mem_mb"] << 20
    assert note(project, "noted", "over max_memory 40 MB")["restarts"] == 0
    until(lambda: project.row("limited")["restarts"] == 1)
    logged(project, "limited.prev", "over max_memory")
    metrics = mcp.json("atlas_metrics", service="warned")
    assert len(metrics["samples"]) >= 2 and metrics["max_bytes"] >= 80 << 20


def test_two_hundred_services_under_a_low_descriptor_limit(project):
    names = [f"s{number}" for number in range(200)]
    project.configure(dict.fromkeys(names, QUICK))
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    project.up(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)))
    until(lambda: all(r["state"] == "running" for r in project.status()["services"].values()), 60)
    project.down()
    assert not working_in(project.root)


def test_memory_that_workers_share_counts_once(project):
    server = "import os, time; x = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(300)"
    project.configure({"api": {"command": f'exec python3 -c "{server}"', "max_memory": "150M"}})
    project.up()
    assert 60 <= until(lambda: project.row("api")["mem_mb"]) <= 150


def test_a_steady_stack_keeps_its_heartbeat_and_sees_a_service_wake(project):
    block = "from signal import *; pthread_sigmask(SIG_BLOCK, [SIGUSR1]); print('up')"
    grow = "sigwait([SIGUSR1]); kept = b'x' * (60 << 20); pause()"
    command = f'echo $$ >> pids; exec python3 -c "{block}; {grow}"'
    project.configure({"api": {"command": command, "ready_log": "^up$"}})
    project.up()
    project.reach("api", "running")
    first = until(lambda: (status := project.status())["services"]["api"]["mem_mb"] and status)
    last = until(lambda: (s := project.status())["updated_at"] >= first["updated_at"] + 3 and s)
    grown = last["services"]["api"]["uptime_s"] - first["services"]["api"]["uptime_s"]
    assert abs(grown - (last["updated_at"] - first["updated_at"])) <= 1
    os.kill(pids(project)[0], signal.SIGUSR1)
    until(lambda: project.row("api")["mem_mb"] >= 60)
