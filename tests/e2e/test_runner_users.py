"""The runner on a machine that it shares with another user."""

import os
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import needs
import pytest
from harness import ATLAS, BUILD, Project, alive, free_port, until
from stacks import QUICK, ask, listening, living, logged, note, pids, process, web

OWNER, OTHER = 61001, 61002
# No test here may run the real ssh.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "ATLAS_SSH_BIN": "false"}


def as_user(uid):
    env = {**os.environ, **ENVIRONMENT}
    return {"user": uid, "group": uid, "extra_groups": [], "env": env}


class SharedProject(Project):
    """One that both users can write in, with executables that both can reach."""

    def __init__(self, top):
        super().__init__(top / "shop")
        self.program = top / "atlas"
        for name in ("atlas", "atlas-keeper", "atlas-reader"):
            shutil.copy(BUILD / name, top)
        top.chmod(0o755)
        self.root.chmod(0o777)

    def run(self, uid, *args):
        command = [self.program, *args, "--dir", self.root]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, **as_user(uid))


@pytest.fixture
def shared():
    if os.geteuid() != 0:
        pytest.skip("needs root, to be two users")
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        made = SharedProject(Path(top))
        made.configure({"api": QUICK})
        yield made
        made.run(OWNER, "down")


def test_files_are_private_whatever_the_umask(project):
    project.configure({"api": QUICK}, pre_command="true")
    project.logs.mkdir()
    project.logs.chmod(0o777)
    project.up(umask=0)
    until((project.logs / ".tui-metrics.json").exists)
    project.reach("api", "running")
    assert stat.S_IMODE(project.logs.stat().st_mode) == 0o700
    paths = [path for path in project.logs.rglob("*") if path.suffix != ".tmp"]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(False, 0o600), (True, 0o700)}
    assert (project.logs / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_no_link_in_logs_is_written_through(project, link):
    project.configure({"api": QUICK})
    precious = project.write("precious", "keep")
    project.logs.mkdir()
    for name in ("api.log", "runner.log", ".tui-status.json", ".tui-status.json.tmp", ".pids"):
        link(project.logs / name, precious)
    project.up()
    project.reach("api", "running")
    project.down()
    (project.logs / ".tui.lock").unlink()
    link(project.logs / ".tui.lock", precious)
    assert "link" in project.up(check=False).stderr
    assert precious.read_text() == "keep"


def test_another_user_can_neither_see_nor_steer(shared):
    assert shared.run(OWNER, "dev", "-D").returncode == 0
    shared.reach("api", "running")
    assert shared.run(OTHER, "dev", "--status").returncode == 3
    assert shared.run(OTHER, "dev", "-D").returncode == 1
    shared.run(OTHER, "down")
    # File modes do not hold root back, so this shows the runner's own check.
    with shared.connect() as connection:
        assert connection.recv(1) == b""
    assert alive(shared.status()["pid"]) and shared.row("api")["state"] == "running"


@pytest.mark.parametrize("kind", ["directory", "link"])
def test_another_users_logs_directory_is_refused(shared, kind):
    target = shared.logs if kind == "directory" else shared.root / "elsewhere"
    target.mkdir()
    target.chmod(0o777)
    if kind == "link":
        shared.logs.symlink_to(target)
    os.chown(target, OTHER, OTHER)
    done = shared.run(OWNER, "dev", "-D")
    assert done.returncode == 1 and "another user" in done.stderr
    assert not list(target.iterdir())


def test_another_users_config_is_not_run_by_walking_up(shared):
    os.chown(shared.root / "atlas.yaml", OTHER, OTHER)
    command = [shared.program, "dev", "-D"]
    done = subprocess.run(command, cwd=shared.root, capture_output=True, **as_user(OWNER))
    assert done.returncode == 1 and not shared.logs.exists()


def test_another_users_lock_on_the_root_only_delays(shared):
    script = "import fcntl, os; fcntl.lockf(os.open('.', 0), fcntl.LOCK_SH); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": shared.root}
    with process(["python3", "-uc", script], **pipes, **as_user(OTHER)) as holder:
        assert holder.stdout.readline() == b"\n"
        assert shared.run(OWNER, "dev", "-D").returncode == 0


def test_another_users_listener_is_neither_ready_nor_a_tunnel(shared):
    port, local_port = free_port(), free_port()
    tunnel = {"local_port": local_port, "remote_host": "db", "remote_port": 1, "ssh_host": "far"}
    shared.configure({"api": {"command": "sleep 300", "port": port}}, tunnel=tunnel)
    quiet = {"cwd": shared.root, "stderr": subprocess.DEVNULL, **as_user(OTHER)}
    with process(web(local_port).split(), **quiet):
        until(lambda: listening(local_port))
        shared.run(OWNER, "dev", "-D")
        logged(shared, "tunnel", "another user listens")
        assert shared.status()["tunnel"]["state"] == "failed"
        with process(web(port).split(), **quiet):
            row = note(shared, "api", f"is held by a process of uid {OTHER}")
            assert row["state"] == "starting"
        shared.run(OWNER, "down")


def test_a_process_that_cannot_be_signalled_gets_no_second_copy(project):
    """As under sudo. Here it is the runner that lacks the right."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be two users")
    setpriv = needs.program("setpriv")
    command = f"echo $$ >> pids; exec {setpriv} --reuid {OTHER} sh -c '{QUICK['command']}'"
    project.configure({"proxy": {**QUICK, "command": command}})
    start = [setpriv, "--bounding-set", "-kill", ATLAS, "dev", "--detach"]
    subprocess.run(start, cwd=project.root, check=True)
    try:
        project.reach("proxy", "running")
        ask(project, "restart_service", service="proxy")
        row = note(project, "proxy", f"no permission to stop pid {pids(project)[0]}")
        assert row["state"] == "starting" and len(pids(project)) == 1
        os.kill(pids(project)[0], signal.SIGKILL)
        project.reach("proxy", "running")
        project.down()
        assert f"pid {pids(project)[1]}" in project.log("proxy")[-1]
    finally:
        for pid in living(project):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("command", ["down", "status"])
def test_another_users_stack_is_not_called_stopped(shared, command):
    shared.run(OWNER, "dev", "--detach")
    done = shared.run(OTHER, command)
    assert (done.returncode, "Permission denied" in done.stderr) == (1, True)
