"""Restarting a service when its files change."""

import os
import shutil
import signal

from harness import until
from stacks import QUICK, Subscriber, after, ask, note, pids, quick


def test_which_changes_restart_a_service(project):
    for name in ("api/src/deep/old.py", "api/node_modules/x/a.py", "shared/a.txt"):
        project.write(name, "")
    globs = ["./**/*.{py,toml}", "../shared", "later/settings.ini"]
    project.configure({"api": quick(dir="api", watch=globs)})
    project.up()
    project.reach("api", "running")

    def save_by_rename():
        project.write("api/src/.draft", "").rename(project.root / "api/src/saved.toml")

    with Subscriber(project) as feed:
        for change, path in [
            (lambda: project.write("api/src/deep/old.py", "x"), "src/deep/old.py"),
            (lambda: project.write("api/new/er/a.py", ""), "new/er/a.py"),
            (lambda: project.write("api/new/er/b.py", ""), "new/er/b.py"),
            (save_by_rename, "src/saved.toml"),
            (lambda: shutil.rmtree(project.root / "api/src/deep"), "src/deep/old.py"),
            (lambda: project.write("shared/a.txt", "x"), "../shared/a.txt"),
            (lambda: project.write("api/later/settings.ini", ""), "later/settings.ini"),
            (lambda: (project.root / "api/new").rename(project.root / "gone"), "new"),
            (lambda: project.write("api/last.py", ""), "last.py"),
        ]:
            for other in ("api/notes.txt", "api/node_modules/x/a.py", "api/.venv/a.py", "top.py"):
                project.write(other, "x")
            project.write("shared/#a.txt#", "x")
            if path == "last.py":
                project.write("gone/er/a.py", "x")
            change()
            assert feed.read_to(t="note")[-1]["message"] == f"{path} changed"
            feed.read_to(t="state", state="running")


def test_a_burst_is_one_restart_and_revives_only_a_failed_service(project):
    project.configure(
        {
            "api": quick("echo $$ >> pids; [ -e src/0 ] || exit 1", watch=["src"]),
            "off": {**QUICK, "watch": ["src"]},
        }
    )
    project.up()
    project.reach("api", "failed")
    ask(project, "stop_service", service="off")
    for number in range(50):
        project.write(f"src/{number}", "")
    until(lambda: project.row("api")["uptime_s"])
    assert len(pids(project)) == 2
    assert project.row("off")["state"] == "disabled"


def test_a_restart_by_hand_covers_the_changes_before_it(project):
    project.configure({"api": quick(watch=["a"]), "witness": quick(watch=["b"])})
    project.up()
    project.reach("api", "running")
    project.reach("witness", "running")
    with Subscriber(project) as feed:
        os.kill(project.status()["pid"], signal.SIGSTOP)
        project.write("a", "")
        project.write("b", "")
        with project.connect() as connection:
            connection.sendall(b'{"cmd":"restart_service","args":{"service":"api"}}\n')
            os.kill(project.status()["pid"], signal.SIGCONT)
            events = feed.read_to(t="state", name="witness", state="running")
    assert [event["name"] for event in events if event["t"] == "note"] == ["witness"]


def test_a_change_starts_nothing_that_an_action_pauses(project):
    reset = {"key": "r", "label": "Reset", "command": after("go"), "pause_services": ["api"]}
    project.configure({"api": quick("[ -e fix ] || exit 1", watch=["fix"])}, actions=[reset])
    project.up()
    project.reach("api", "failed")
    ask(project, "run_action", action="r")
    project.write("fix", "")
    assert until(lambda: (state := project.row("api")["state"]) != "failed" and state) == (
        "suspended"
    )
    project.write("go", "")
    project.reach("api", "running")


def test_a_directory_that_comes_late_or_is_replaced_is_watched(project):
    project.configure({"api": quick("[ -e a.py ] || exit 1", dir="api", watch=["*.py"])})
    project.up()
    project.reach("api", "failed")
    project.write("api/a.py", "")
    project.reach("api", "running", timeout=10)
    shutil.rmtree(project.root / "api")
    project.reach("api", "failed")
    project.write("api/a.py", "")
    project.reach("api", "running", timeout=10)


def test_a_service_that_writes_where_it_watches_does_not_loop(project):
    project.write("src/app.py", "")
    project.configure({"api": quick("echo $$ >> pids; date +%N > src/built", watch=["src"])})
    project.up()
    note(project, "api", "src/built changes after every start")
    until(lambda: (project.row("api")["uptime_s"] or 0) >= 4, timeout=60)
    starts = len(pids(project))
    assert starts < 10
    project.write("src/app.py", "edited")
    until(lambda: len(pids(project)) > starts)
