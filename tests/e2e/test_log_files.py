"""log_files: what an application writes to files of its own."""

import os
import signal

import confined
import pytest
from harness import named, until
from stacks import QUICK, ask, logged, quick

SECRET = "madeup-key-90210-xyz"


def append(project, name, text):
    with open(project.root / name, "a") as file:
        file.write(text)


def start(project, patterns, **keys):
    project.configure({"api": {**QUICK, "log_files": patterns, **keys}})
    project.up(env={"PAY_API_KEY": SECRET})
    project.reach("api", "running")


def test_new_lines_are_logged_masked_and_judged(project, mcp):
    project.write("sub/log/app.log", "from last week\n")
    start(project, ["log/*.log", "var/**/*.txt"], dir="sub")
    append(project, "sub/log/app.log", f"\033[31mERROR\033[0m bad key {SECRET}\n")
    logged(project, "api", "bad key")
    project.write("sub/log/other.txt", "not wanted\n")
    project.write("sub/var/a/b/deep.txt", "in a new directory\n")
    logged(project, "api", "in a new directory")
    assert project.log("api") == ["up", "ERROR bad key [masked:PAY_API_KEY]", "in a new directory"]
    assert "ERROR bad key" in mcp.text("atlas_errors")


def test_each_line_comes_once_across_rotations_restarts_and_loggers(project):
    path = project.write("app.log", "")
    start(project, ["app.log*"])
    with open(path, "a", buffering=1) as old:
        old.write("line 1\n")
        path.rename(project.root / "app.log.1")
        old.write("line 2\n")
        project.write("app.log", "line 3, which is long\n")
        logged(project, "api", "line 3")
        project.write("app.log.2.gz", b"\x1f\x8b")
        (project.root / "app.log.1").unlink()
        old.write("line 4\n")
        logged(project, "api", "line 4")
    project.write("app.log", "line 5\n")
    logged(project, "api", "line 5")
    os.kill(named(project.status()["pid"], "atlas-logger"), signal.SIGKILL)
    append(project, "app.log", "line 6\n")
    logged(project, "api", "line 6")
    assert [line[5] for line in project.log("api") if line.startswith("line")] == list("123456")
    ask(project, "restart_service", service="api")
    project.reach("api", "running")
    append(project, "app.log", "line 7\n")
    logged(project, "api", "line 7")
    assert project.log("api") == ["up", "line 7"]


def test_a_crash_comes_with_what_it_wrote_to_a_new_file(project, mcp):
    command = "mkdir log; echo 'FATAL: no such table' > log/app.log; exit 3"
    project.configure({"api": {"command": command, "log_files": ["log"], "autostart": False}})
    project.up()
    assert "no such table" in mcp.error("atlas_start_service", service="api", wait=True)


def test_a_service_with_no_command_has_them_too(project):
    project.write("db.log", "")
    project.configure({"db": {"port": 1, "log_files": ["db.log"]}, "api": QUICK})
    project.up()
    project.reach("db", "starting")
    append(project, "db.log", "recovering\n")
    logged(project, "db", "recovering")


@pytest.mark.parametrize("layers", ["bubblewrap+landlock", "landlock"])
def test_they_show_nothing_that_the_sandbox_hides(layers):
    with confined.account(layers) as user:
        key = user.at_home(".ssh/id_private", "made-up key\n")
        user.at_home("notes/open.txt", "")
        user.write("log/keep", "")
        links = (
            f"ln -s {key} log/soft.log; ln -s {key.parent} log/dir;"
            "ln -s ../.logs/api.log log/loop.log; ln -s /proc/self/environ log/env.log;"
            f"ln -s {user.home}/notes/open.txt log/open.log; echo own > /tmp/private.log"
        )
        patterns = ["log/**", "/tmp/*.log", f"{key.parent}/*"]
        user.configure({"api": quick(links, log_files=patterns)})
        user.up()
        user.reach("api", "running")
        os.link(user.at_home(".ssh/other", "made-up key\n"), user.root / "log/hard.log")
        for name in ("soft", "loop", "hard"):
            logged(user, "api", f"log/{name}.log is not followed")
        append(user, key, "made-up key\n")
        append(user, user.home / "notes/open.txt", "open to it\n")
        logged(user, "api", "open to it")
        assert layers == "landlock" or until(lambda: "own" in user.log("api"))
        text = "\n".join(user.log("api"))
        assert "made-up key" not in text and "PATH=" not in text and ".ssh/other" not in text
