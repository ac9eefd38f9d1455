"""Refusals that explain themselves, and a person's approval of wider rights."""

import json
import os
import pty
import re
import subprocess

import pytest
from confined import account, landlock_abi
from harness import until
from stacks import quick

BOTH, ALONE = "bubblewrap+landlock", "landlock"
PYTHON = "/usr/bin/python3 -ISc"
CONNECT = "import socket\nsocket.socket(1).connect('HOME/app/x.sock')"


@pytest.fixture
def user():
    with account() as made:
        made.at_home(".aws/credentials", "made-up\n")
        yield made


def outcome(user, service="api"):
    """Run a one-shot again, and return its row."""
    user.atlas("restart", "-w", service, check=False)
    return until(lambda: (row := user.row(service))["state"] in ("failed", "stopped") and row)


@pytest.mark.parametrize("layers", [BOTH, ALONE])
def test_a_refusal_gives_the_line_that_lifts_it(layers):
    cases = {
        "cat ~/.aws/credentials": "{read: [~/.aws]}",
        "echo x >> ~/.bashrc": "{write: [~/.bashrc]}",
        "mkdir -p ~/.local/share/tool/db": "{write: [~/.local/share/tool]}",
        f'''{PYTHON} "open('$HOME/my data/x.db', 'w')"''': '{write: ["~/my data"]}',
        "echo 'Unable to locate credentials' >&2; cat ~/.aws/* 2>&-": "{read: [~/.aws]}",
        f'''{PYTHON} "import os; os.makedirs('$HOME/.db', 448, True)"''': "{write: [~/.db]}",
        "test -w ~/.tool || ! echo \"ENOENT: mkdir '$HOME/.tool'\"": "{write: [~/.tool]}",
        "cat ~/.aws/absent": None,
        "touch /usr/bin/made-up": None,
        "cat absent.txt": None,
    }
    with account(layers) as user:
        if layers == BOTH:
            cases["touch .git/index.lock"] = "{write: [.git]}"
        else:
            user.at_home(".cache/p10k-dump.zsh")
            cases["mkdir -p ~/.cache/tool/a"] = "{write: [~/.cache/tool]}"
        if layers == BOTH or landlock_abi() >= 9:
            user.write("connect.py", CONNECT.replace("HOME", str(user.home)))
            cases["/usr/bin/python3 -IS connect.py"] = "{sockets: [~/app/x.sock]}"
        for name in [
            ".aws/credentials",
            ".bashrc",
            ".local/share/x",
            "my data/x",
            "src/shop/.git/x",
        ]:
            user.at_home(name)
        user.listen(user.home / "app/x.sock")
        commands = {f"s{n}": command for n, command in enumerate(cases)}

        def run_all(lines):
            text = "name: shop\nservices:\n"
            for name, command in commands.items():
                text += f"  {name}:\n    command: {json.dumps(command)}\n    oneshot: true\n"
                text += f"    {lines.get(name) or ''}\n"
            user.write("atlas.yaml", text)
            user.atlas("allow", "--yes")
            user.up()
            return {name: user.ended(name) for name in commands}

        rows, lines = run_all({}), {}
        errors = user.atlas("errors", check=False).stdout
        for name, command in commands.items():
            found = re.search("add `(.*?)` to service", rows[name]["note"])
            lines[name] = found and found[1]
            assert lines[name] == (cases[command] and f"sandbox: {cases[command]}"), rows[name]
            assert not found or found[0] + f" '{name}'" in errors
        failed_wait = user.atlas("restart", "-w", "s0", check=False)
        assert "the sandbox hides ~/.aws/credentials" in failed_wait.stdout + failed_wait.stderr
        user.down()
        for name, row in run_all(lines).items():
            assert (row["exit_code"] == 0) == (lines[name] is not None), (name, user.log(name))


def test_a_refusal_is_explained_while_the_service_lives_on(user):
    script = "import traceback\ntry: open('HOME/x.db', 'w')\nexcept OSError: traceback.print_exc()"
    user.write("app.py", script.replace("HOME", str(user.home)))
    user.configure({"api": quick("/usr/bin/python3 -IS app.py")})
    user.up()
    until(lambda: "`sandbox: {write: [~/x.db]}`" in user.atlas("errors", check=False).stdout)


def test_actions_and_the_setup_step_are_explained_too(user):
    action = {"key": "a", "label": "deploy", "command": "cat ~/.aws/credentials"}
    user.configure({"api": quick()}, actions=[action], pre_command="touch ~/.aws/credentials")
    user.up()
    user.reach("api", "running")
    assert (
        "at the top of atlas.yaml" in json.loads((user.logs / "setup.json").read_text())["reason"]
    )
    assert "to action 'deploy' in" in user.atlas("run", "deploy", check=False).stderr


def test_a_plain_need_is_told_before_the_command_is_tried(user):
    needs = {
        "docker": ("cd . && FOO=1 docker compose up", "sockets: [/var/run/docker.sock]"),
        "ssh": ("exec ssh -N host", "read: [~/.ssh]"),
        "sudo": ("sudo true", "sandbox: false"),
    }
    for name in needs:
        user.write(user.top / "bin" / name, "#!/bin/sh\n").chmod(0o755)
    user.configure(
        {k: f"touch tried; {v[0]}" for k, v in needs.items()} | {"echo": quick("echo sudo")}
    )
    user.up()
    for name, (_, line) in needs.items():
        assert line in user.reach(name, "failed")["note"]
    user.reach("echo", "running")
    assert not (user.root / "tried").exists()


def test_wider_rights_wait_for_approval_of_just_what_runs(user):
    wide = {"command": "cat ~/.aws/credentials", "oneshot": True, "sandbox": {"read": ["~/.aws"]}}
    user.write(".env", "A=1\n")
    user.configure({"api": wide}, env_files=[".env"])
    assert "atlas allow" in user.up().stderr
    row = user.ended("api")
    assert (
        row["sandbox"] == "unapproved" and "wait for a person to run `atlas allow`" in row["note"]
    )
    refused = user.atlas("allow", check=False)
    assert refused.returncode == 1 and "cat ~/.aws/credentials" in refused.stdout
    assert outcome(user)["exit_code"] == 1
    user.atlas("allow", "--yes")
    row = outcome(user)
    assert (row["exit_code"], row["sandbox"]) == (0, "wider")

    edits = {
        "command": lambda: user.configure(
            {"api": wide | {"command": "cat ~/.aws/*"}}, env_files=[".env"]
        ),
        "environment": lambda: user.write(".env", "A=1\nNODE_OPTIONS=-r./x\n"),
        "rights": lambda: user.write("atlas.local.yaml", "services: {api: {sandbox: false}}"),
    }
    for part, edit in edits.items():
        edit()
        user.down()
        user.up()
        assert user.ended("api")["exit_code"] == 1
        assert f"changed since it was approved: {part})" in user.atlas("allow", "--yes").stdout
        assert outcome(user)["exit_code"] == 0
    user.atlas("allow", "--revoke")
    assert outcome(user)["exit_code"] == 1


def test_approval_covers_where_a_link_leads(user):
    user.at_home("data/x")
    (user.root / "data").symlink_to(user.home / "data")
    user.configure(
        {"api": {"command": "touch data/y", "oneshot": True, "sandbox": {"write": ["data"]}}}
    )
    user.atlas("allow", "--yes")
    (user.root / "data").unlink()
    (user.root / "data").symlink_to(user.home)
    user.up()
    assert user.ended("api")["sandbox"] == "unapproved"
    assert not (user.home / "y").exists()


@pytest.mark.parametrize("layers", [BOTH, ALONE])
def test_a_service_cannot_approve(layers):
    with account(layers) as user:
        user.at_home(".local/x")
        wide = {"command": "true", "oneshot": True, "sandbox": {"write": ["~/"]}}
        user.configure({"api": wide | {"command": "atlas allow --yes; mv ~/.local ~/moved"}})
        user.atlas("allow", "--yes")
        services = json.loads((user.root / "atlas.yaml").read_text())["services"]
        user.configure(services | {"free": wide | {"sandbox": False}})
        user.up()
        assert user.ended("api")["exit_code"] == 1
        assert "service 'free'" in user.atlas("allow", check=False).stdout


def test_the_top_level_key_does_not_cover_a_new_service(user):
    read = {"command": "cat ~/.aws/credentials", "oneshot": True}
    user.configure({"api": read, "safe": read | {"sandbox": True}}, sandbox=False)
    user.atlas("allow", "--yes")
    user.configure({"api": read, "safe": read | {"sandbox": True}, "new": read}, sandbox=False)
    user.up()
    assert [user.ended(name)["exit_code"] for name in ["api", "safe", "new"]] == [0, 1, 1]


def test_hide_needs_no_approval_and_leaves_env_files_usable(user):
    user.write(".env", "A=1\n")
    api = {"command": 'test "$A$(cat .env)" = 1', "oneshot": True}
    user.configure({"api": api}, env_files=[".env"], sandbox={"hide": [".env"]})
    user.up()
    assert user.ended("api")["exit_code"] == 0


@pytest.mark.parametrize("answer,code", [("y", 0), ("n", 1)])
def test_dev_asks_in_a_terminal(user, answer, code):
    command = "cat ~/.aws/credentials # \033[2K"
    user.configure({"api": {"command": command, "oneshot": True, "sandbox": False}})
    user.atlas("config", "check")
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    said = subprocess.run([user.top / "bin/atlas", "dev", "-D"], **streams, **user.options()).stdout
    os.close(ours), os.close(theirs)
    assert b"it can do all that you can" in said and b"\033" not in said
    assert user.ended("api")["exit_code"] == code


@pytest.mark.parametrize(
    "name,text",
    [("compose.override.yaml", "services: {}"), ("atlas.local.yaml", "infra: {compose_file: x}")],
)
def test_compose_does_not_run_what_a_service_has_made(user, name, text):
    docker = '#!/bin/sh\ncase "$*" in *" up"*) echo >> ~/compose-runs;; esac\n'
    user.write(user.top / "bin/docker", docker).chmod(0o755)
    user.write("compose.yaml", "services: {}")
    user.write("x", "services: {}")
    api = {"command": f"echo '{text}' > {name}", "oneshot": True}
    user.configure({"api": api}, infra={"compose_file": "compose.yaml"})

    def runs():
        user.up()
        user.ended("api")
        user.down()
        return (user.home / "compose-runs").read_text()

    first = runs()
    assert first and runs() == first
    assert name in user.atlas("allow", "--yes").stdout
    assert runs() == first * 2


def test_only_approval_widens_a_running_stack(user):
    def reads():
        return until(lambda: "up" in (log := user.log("api")) and log)[0] == "made-up"

    def confined(*args):
        return user.run("setpriv", "--no-new-privs", user.top / "bin/atlas", *args, check=False)

    api = quick("cat ~/.aws/credentials 2>&1")
    user.configure({"api": api})
    user.up()
    user.configure({"api": api | {"sandbox": False}})
    for steer in [confined, user.atlas]:
        steer("reload", "--wait")
        steer("restart", "--wait", "api")
        assert not reads()
    assert "atlas allow" in user.row("api")["note"]
    user.atlas("allow", "--yes")
    until(reads)
    user.atlas("allow", "--revoke")
    until(lambda: not reads())

    # Approval does not carry other changes along.
    user.configure({"api": api | {"sandbox": False}}, agents={"control": "allow"})
    assert "More than this has changed" in user.atlas("allow", "--yes").stdout
    user.atlas("reload", "--wait")
    assert reads()


def test_a_service_that_a_person_adds_has_the_approved_rights_of_the_top(project):
    project.configure({"api": quick()}, sandbox=False)
    project.atlas("allow", "--yes")
    project.up()
    name = project.request("add_service", command="sleep 300")["data"]["service"]
    assert until(lambda: project.row(name).get("sandbox")) == "off"
