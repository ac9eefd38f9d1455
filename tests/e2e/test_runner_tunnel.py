"""Tunnels and remote services, through a real OpenSSH server on loopback."""

import getpass
import os
import signal
import socket
import subprocess
from pathlib import Path

import needs
import pytest
from harness import ATLAS, alive, free_port, until
from stacks import ask, finished, listening, living, logged, pids, process


@pytest.fixture
def ssh(project, tmp_path):
    """The environment in which the host "far" is a server of the test's own."""
    sshd, port = needs.program("sshd"), free_port()
    for key in ("host", "user"):
        keygen = [needs.program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", tmp_path / key]
        subprocess.run(keygen, check=True)
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd.conf").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nAuthenticationMethods publickey\nUsePAM yes\n"
    )
    (tmp_path / "ssh.conf").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
        f"IdentityFile {tmp_path}/user\nIdentityAgent none\nUserKnownHostsFile {tmp_path}/known\n"
    )
    wrapper = project.write(
        "ssh", f'#!/bin/sh\necho $$ >> pids\nexec {needs.program("ssh")} -F ../ssh.conf "$@"\n'
    )
    wrapper.chmod(0o755)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root, sshd insists on it.
    with process([sshd, "-Def", tmp_path / "sshd.conf"]):
        until(lambda: listening(port))
        yield {"ATLAS_SSH_BIN": str(wrapper)}
        project.down()


@pytest.fixture
def database():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        yield server


def tunnel_to(database, **keys):
    far = {"remote_host": "127.0.0.1", "remote_port": database.getsockname()[1]}
    return {"local_port": free_port(), "ssh_host": "far", "reconnect_cooldown": 1, **far, **keys}


def reach_tunnel(project, state):
    until(lambda: (project.status()["tunnel"] or {}).get("state") == state)


def assert_forwards(port, database):
    with socket.create_connection(("127.0.0.1", port)) as near:
        near.sendall(b"x")
        for _ in range(100):  # Probes came first, and sent nothing.
            with database.accept()[0] as far:
                if far.recv(1) == b"x":
                    return
    pytest.fail("nothing came through")


def test_a_failed_tunnel_fails_a_check(project, mcp, database):
    project.configure({}, tunnel=tunnel_to(database, reconnect_cooldown=60))
    project.up(env={"ATLAS_SSH_BIN": needs.program("false")})
    reach_tunnel(project, "failed")
    text = mcp.error("atlas_check")
    assert "tunnel: failed" in text and "exit code 1" in text


def test_the_tunnel_forwards_and_reconnects(project, ssh, database):
    tunnel = tunnel_to(database)
    project.configure({}, tunnel=tunnel)
    project.up(env=ssh)
    reach_tunnel(project, "running")
    assert_forwards(tunnel["local_port"], database)
    assert f"far -> 127.0.0.1:{tunnel['remote_port']}" in project.atlas("dev", "--status").stdout
    os.kill(pids(project)[0], signal.SIGKILL)
    reach_tunnel(project, "failed")
    reach_tunnel(project, "running")
    current, earlier = project.atlas("errors").stdout.split("--- earlier")
    assert "(no current errors)" in current and "SIGKILL" in earlier
    assert_forwards(tunnel["local_port"], database)
    project.down()
    assert not living(project)


@pytest.mark.parametrize("jump", [False, True])
@pytest.mark.parametrize("logged_in", [False, True])
def test_the_tunnel_is_ours_alone_and_on_loopback(
    project, ssh, database, tmp_path, logged_in, jump
):
    config, client = tmp_path / "ssh.conf", needs.program("ssh")
    route = "Host far\nProxyJump gate\n" if jump else ""
    config.write_text(
        route
        + config.read_text().replace("Host far", "Host far gate")
        + "ControlMaster auto\nControlPersist 600\nControlPath master-%n\nGatewayPorts yes\n"
    )
    # No wrapper can pass -F here: a script loses the name by which ssh starts the jump.
    as_system_config = ["--dev-bind", "/", "/", "--ro-bind", config, "/etc/ssh/ssh_config"]
    runner = [needs.program("bwrap"), *as_system_config, ATLAS, "dev", "--detach"]

    def user(*args):
        command = [client, "-F", config, *args]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        return subprocess.run(command, cwd=project.root, **quiet).returncode == 0

    def stop():
        """By a signal, since a runner takes no shutdown from another mount namespace."""
        if (project.logs / "atlas.sock").exists():
            os.kill(pid := project.status()["pid"], signal.SIGTERM)
            until(lambda: not alive(pid))

    def masters():
        return sorted(path.name for path in project.root.glob("master-*"))

    tunnel = tunnel_to(database)
    port = tunnel["local_port"]
    try:
        assert not logged_in or user("-fN", "far")
        own = masters()
        assert len(own) == logged_in * (1 + jump)
        project.configure({}, tunnel=tunnel)
        subprocess.run(runner, cwd=project.root, check=True)
        reach_tunnel(project, "running")
        assert_forwards(port, database)
        assert masters() == own
        with socket.socket() as elsewhere:
            elsewhere.bind(("127.0.0.2", port))  # A listener on every address would be in the way.
        assert user("-fN", "far")
        stop()
        assert not listening(port)
        assert user("-O", "check", "far")
    finally:
        stop()
        for host in ("far", "gate"):
            user("-O", "exit", host)


def test_why_ssh_failed_is_in_the_log(project, ssh, database, tmp_path):
    (tmp_path / "user.pub").write_text("")
    project.configure({}, tunnel=tunnel_to(database))
    project.up(env=ssh)
    reach_tunnel(project, "failed")
    logged(project, "tunnel", "Permission denied")


def test_an_action_opens_the_tunnel_for_as_long_as_it_runs(project, ssh, database):
    tunnel = tunnel_to(database, enabled=False)
    dial = f"socket.create_connection(('127.0.0.1', {tunnel['local_port']}))"
    action = {"key": "x", "label": "Dump", "command": f'python3 -c "import socket; {dial}"'}
    project.configure({}, tunnel=tunnel, actions=[{**action, "open_tunnel": True}])
    project.up(env=ssh)
    assert project.status()["tunnel"] is None
    ask(project, "run_action", action="x")
    assert finished(project, "Dump")["state"] == "ok"
    assert project.status()["tunnel"] is None
    until(lambda: not living(project))


def test_a_session_opens_the_tunnel(project, ssh, database):
    tunnel = tunnel_to(database, enabled=False)
    dial = f"socket.create_connection(('127.0.0.1', {tunnel['local_port']}))"
    action = {"key": "x", "label": "Shell", "command": f'python3 -c "import socket; {dial}"'}
    project.configure({}, tunnel=tunnel, actions=[action | {"open_tunnel": True, "session": True}])
    project.up(env=ssh)
    project.atlas("run", "x")
    until(lambda: not living(project))


def test_only_a_persons_reload_moves_the_tunnel(project, ssh, database, mcp):
    old, new = tunnel_to(database), tunnel_to(database)
    project.configure({}, tunnel=old)
    project.up(env=ssh)
    reach_tunnel(project, "running")
    project.configure({}, tunnel=new)
    assert mcp.text("atlas_reload").startswith("tunnel: changed, not applied")
    assert_forwards(old["local_port"], database)
    assert project.atlas("reload").stdout == "tunnel: changed\n"
    until(lambda: listening(new["local_port"]) and not listening(old["local_port"]))
    project.configure({})
    project.atlas("reload")
    until(lambda: not living(project))


def test_a_listener_of_the_users_is_adopted_until_it_closes(project, ssh, database):
    tunnel = tunnel_to(database)
    project.configure({}, tunnel=tunnel)
    with socket.create_server(("127.0.0.1", tunnel["local_port"])):
        project.up(env=ssh)
        reach_tunnel(project, "running")
        assert not pids(project)
    until(lambda: pids(project))
    reach_tunnel(project, "running")
    assert_forwards(tunnel["local_port"], database)


def test_a_remote_service(project, ssh, database):
    port = free_port()
    remote = {"ssh": "far", "host": "127.0.0.1", "port": database.getsockname()[1]}
    project.configure({"db": {"port": port, "remote": remote}})
    project.up(env=ssh)
    project.reach("db", "running")
    assert_forwards(port, database)
    os.kill(pids(project)[0], signal.SIGKILL)
    project.reach("db", "starting")
    assert project.reach("db", "running")["restarts"] == 1
