"""The forms of atlas dev, atlas down, and the steps before services start."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ATLAS, alive, until
from stacks import QUICK, after, ask, living, pids, process, quick, working_in

NO_WAIT = {"ATLAS_CI_MIN_WAIT_SECS": "0"}


def tool(project, name, script):
    """Put a stand-in for a program first on PATH. It records its arguments."""
    project.write(f"bin/{name}", f'#!/bin/sh\necho "{name} $*" >> calls\n{script}\n').chmod(0o755)
    return {"PATH": f"{project.root}/bin:{os.environ['PATH']}"}


def calls(project):
    path = project.root / "calls"
    return path.read_text().splitlines() if path.exists() else []


def test_detach_status_and_down(project):
    project.configure({"api": quick(port=4100), "lazy": quick(autostart=False)})
    absent = project.atlas("dev", "--status", check=False)
    assert (absent.returncode, absent.stdout) == (3, "atlas dev not running (no status file)\n")
    assert project.down().stdout == "atlas is not running\n"
    assert not project.logs.exists()

    started = project.up().stdout
    pid = project.status()["pid"]
    assert started == f"atlas runner started (pid {pid}) · attach: atlas dev · stop: atlas down\n"
    assert project.up().stdout.startswith(f"atlas runner already running (pid {pid})")
    assert project.atlas("dev", "--headless", check=False).stderr == (
        f"error: atlas dev is already running (pid {pid}); use 'atlas dev --status'\n"
    )
    project.reach("api", "running")
    assert project.atlas("dev", "--status").stdout.splitlines()[1:] == [
        "mode: runner · 0 attached",
        "SERVICE              STATE     PORT   HEALTH",
        "api                  running   4100   -",
        "lazy                 stopped   -      -",
    ]
    assert project.down().stdout == f"atlas stopped (pid {pid})\n"
    assert not alive(pid) and not working_in(project.root)
    assert not (project.logs / ".pids").exists()


def test_simultaneous_starts_make_one_runner(project):
    project.configure({"api": quick("echo $$ >> pids")})
    with ThreadPoolExecutor(6) as pool:
        said = [done.stdout for done in pool.map(lambda _: project.up(), range(6))]
    assert sum("started" in text for text in said) == 1
    project.reach("api", "running")
    assert len(pids(project)) == 1


@pytest.mark.parametrize(
    "args, status, message",
    [
        (["-D", "nope"], 1, "unknown service 'nope'. Known services: api"),
        (["-D", "--profile", "nope"], 1, "unknown profile 'nope'"),
        (["-D", "--no-deps"], 1, "--no-deps needs"),
        (["--ci", "--timeout", "soon"], 2, "timeout"),
        ([], 2, "atlas dev --detach"),
    ],
)
def test_mistakes_start_nothing(project, args, status, message):
    project.configure({"api": QUICK})
    done = project.atlas("dev", *args, check=False)
    assert done.returncode == status and message in done.stderr
    assert not project.logs.exists()


def test_detach_passes_on_what_is_wrong_with_the_config(project):
    project.configure({"api": {"comand": "true"}})
    assert "did you mean 'command'" in project.up(check=False).stderr
    project.configure({"api": quick(depends_on=["db"]), "db": quick(autostart=False)})
    assert project.up().stderr.startswith("warning: ")


@pytest.mark.parametrize(
    "args, chosen",
    [
        (["web"], {"web", "api", "db"}),
        (["web", "--no-deps"], {"web"}),
        (["db", "--profile", "extra"], {"db", "lazy"}),
    ],
)
def test_selection(project, args, chosen):
    services = {
        "db": QUICK,
        "api": quick(depends_on=["db"]),
        "web": quick(depends_on=["api"]),
        "lazy": quick(autostart=False),
    }
    project.configure(services, profiles={"extra": ["lazy"]})
    project.up(*args)
    for name in services:
        row = project.reach(name, "running" if name in chosen else "disabled")
        assert row["deselected"] == (name not in chosen)
    assert " off " in project.atlas("dev", "--status").stdout
    ask(project, "start_service", service="api")
    assert not project.reach("api", "running")["deselected"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_headless_prints_and_stops_on_a_signal(project, stop):
    project.configure({"db": QUICK, "frontend": quick(depends_on=["db"])})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with process(
        [ATLAS, "dev", "--headless"],
        cwd=project.root,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        **pipes,
    ) as runner:
        assert [runner.stdout.readline() for _ in range(2)] == ["[db   ] up\n", "[front] up\n"]
        runner.send_signal(stop)
        assert runner.wait(20) == 0
        assert "db: running\n" in runner.stderr.read()
    assert not working_in(project.root)


def test_headless_output_that_nobody_reads_holds_nothing_up(project):
    project.configure({"api": quick("seq 2000000")})
    with process([ATLAS, "dev", "--headless"], cwd=project.root, stdout=subprocess.PIPE) as runner:
        until((project.logs / ".tui-status.json").exists)
        project.reach("api", "running")
        runner.stdout.close()
        ask(project, "restart_service", service="api")
        project.reach("api", "running")


def test_ci_verdicts(project):
    project.configure(
        {
            "api": quick(depends_on={"once": "completed_successfully"}),
            "once": "true",
            "broken": "exit 3",
            "stuck": {"command": "sleep 300", "ready_log": "never"},
        }
    )
    good = json.loads(project.atlas("dev", "--ci", "api", env=NO_WAIT).stdout)
    rows = {row.pop("name"): row for row in good["services"]}
    assert good["ok"] and rows["api"] == {"state": "running", "port": None}
    assert rows["once"]["completed"] and rows["broken"]["off"]

    for name, reason in [("broken", "exited with error"), ("stuck", "waiting for ready_log")]:
        done = project.atlas("dev", "--ci", "--timeout", "1", name, env=NO_WAIT, check=False)
        verdict = json.loads(done.stdout)
        assert (done.returncode, verdict["ok"]) == (1, False)
        assert reason in next(row for row in verdict["services"] if row["name"] == name)["reason"]
    assert not working_in(project.root)


def test_ci_serves_no_socket_and_can_be_interrupted(project):
    project.configure({"api": quick("echo $$ >> pids")})
    with process([ATLAS, "dev", "--ci"], cwd=project.root) as runner:
        until(lambda: pids(project))
        assert not (project.logs / "atlas.sock").exists()
        runner.send_signal(signal.SIGINT)
        assert runner.wait(20) == 130
    assert not living(project)


def test_setup_blocks_nothing_but_services_and_fails_only_ci(project):
    command = f"echo working; {after('go')}; echo no luck; exit 2"
    project.configure({"api": QUICK}, pre_command=command)
    project.up()
    log = project.logs / "setup.log"
    assert json.loads((project.logs / "setup.json").read_text())["state"] == "running"
    assert project.row("api")["note"] == "waiting for setup"
    beat = project.status()["updated_at"]
    until(lambda: project.status()["updated_at"] > beat)
    ask(project, "info")
    project.write("go", "")
    project.reach("api", "running")
    assert log.read_text() == f"$ {command}\nworking\nno luck\nexit status: 2\n"
    assert json.loads((project.logs / "setup.json").read_text())["reason"] == "exit 2: no luck"
    project.down()
    assert json.loads(project.atlas("dev", "--ci", check=False).stdout) == {
        "ok": False,
        "reason": "pre_command failed: exit 2: no luck",
        "services": [],
    }
