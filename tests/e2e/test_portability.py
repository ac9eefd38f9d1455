"""Other kernels and file systems, and machines where "atlas" is another program."""

import json
import os
import re
import subprocess

import needs
import pytest
from harness import ATLAS, BUILD, until
from stacks import living, process, quick


def test_a_stack_stops_on_a_kernel_like_older_gvisor(project, tmp_path):
    project.configure({"api": quick("setsid sleep 300 & echo $! $$ > pids")})
    trace = tmp_path / "trace"
    strace = [needs.program("strace"), "-fqqI2", "-o", trace, "-e", "trace=close_range,pidfd_open"]
    strace += ["-e", "inject=pidfd_open:error=ENOSYS"]
    with process([*strace, ATLAS, "dev", "--headless"], cwd=project.root) as runner:
        until(lambda: len(living(project)) == 2)
        project.down()
        runner.wait(20)
    assert not living(project)
    ends = re.findall(r"close_range\(\d+, (\d+)", trace.read_text())
    assert ends
    assert max(map(int, ends)) < 2**31


def test_a_file_system_that_cannot_hold_a_socket(project, serve):
    project.configure({"api": quick()})
    strace = [needs.program("strace"), "-qqI2", "-o", os.devnull, "-e", "trace=bind"]
    strace += ["-e", "inject=bind:error=EOPNOTSUPP:when=1"]
    with process([*strace, ATLAS, "dev", "--headless"], cwd=project.root) as runner:
        until(lambda: project.atlas("check", check=False).returncode == 0)
        assert not (project.logs / "atlas.sock").exists()
        assert serve().text("atlas_restart_service", service="api", wait=True).startswith("ready")
        project.down()
        runner.wait(20)
    assert "not running" in project.atlas("restart", "api", check=False).stderr


@pytest.mark.parametrize("target", ["install-binPROGRAMS", "install-man1", "uninstall"])
def test_make_leaves_another_atlas_alone(tmp_path, target):
    other = tmp_path / "bin" / "atlas"
    other.parent.mkdir()
    other.write_text("a database tool")
    make = ["make", "-C", BUILD, f"prefix={tmp_path}", target]
    done = subprocess.run(make, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    assert done.returncode != 0
    assert "--program-suffix" in done.stderr
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [other]
    assert other.read_text() == "a database tool"


@pytest.mark.long
def test_a_renamed_command_names_itself(project, serve, tmp_path):
    renamed = os.environ.get("ATLAS_RENAMED") or pytest.skip("contrib/check renamed runs this")
    path = f"{os.path.dirname(renamed)}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HOME": str(tmp_path), "CLAUDE_CONFIG_DIR": ""}
    project.configure({"api": quick()})
    said = serve(program=renamed).error("atlas_restart_service", service="api")
    for args in ("--help", "status", "doctor", "setup claude-code --apply", "dev -D", "down"):
        command = ["atlas-x", *args.split()]
        done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
        said += done.stdout + done.stderr
    assert "attach: atlas-x dev" in said
    assert re.findall(r"\batlas (?:dev|down|init|mcp|setup|status)\b", said) == []
    entry = json.loads((tmp_path / ".claude.json").read_text())["mcpServers"]["atlas"]
    assert entry["command"] == "atlas-x"
