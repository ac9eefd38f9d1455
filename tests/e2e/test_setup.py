"""atlas setup, under a home directory of the test's own."""

import json
import os
import random
import shutil
import stat
import struct
import tomllib

import pytest
from harness import ATLAS

CLAUDE = {"type": "stdio", "command": "atlas", "args": ["mcp"], "env": {}}
SHORT = {"command": "atlas", "args": ["mcp"]}
FILES = {"claude-code": ".claude.json", "codex": ".codex/config.toml", "cursor": ".cursor/mcp.json"}

# Answers as OMP's plugin command does, keeping its state in a file.
OMP = """#!/bin/sh
case $2 in
list) read -r on < "$HOME/omp" && row='{"name":"atlas-omp","enabled":'$on'}'
	echo '{"npm":['"$row"'],"marketplace":[]}';;
link) [ -f "$3/package.json" ] && echo true > "$HOME/omp";;
enable) echo true > "$HOME/omp";;
uninstall) : > "$HOME/omp";;
esac
"""


@pytest.fixture
def atlas(project, home):
    def run(*args, check=True, **env):
        base = {"HOME": str(home.root), "PATH": str(home.root / "bin")}
        unset = {"CLAUDE_CONFIG_DIR": "", "CODEX_HOME": ""}
        return project.atlas(*args, check=check, env=base | unset | env)

    project.configure({})
    return run


@pytest.fixture
def setup(atlas):
    return lambda *args, **options: atlas("setup", *args, **options)


@pytest.fixture
def user(setup):
    return lambda *args, **options: setup(*args, "--scope=user", "--apply", **options)


def parse(path):
    text = path.read_text("utf-8-sig")
    return (
        tomllib.loads(text)["mcp_servers"]
        if path.suffix == ".toml"
        else json.loads(text)["mcpServers"]
    )


@pytest.mark.parametrize(
    ("args", "name", "entry"),
    [
        (["claude-code"], "home/.claude.json", CLAUDE),
        (["claude-code", "--scope=project"], "shop/.mcp.json", CLAUDE),
        (["codex"], "home/.codex/config.toml", SHORT),
        (["codex", "--scope=project"], "shop/.codex/config.toml", SHORT),
        (["cursor"], "shop/.cursor/mcp.json", SHORT),
        (["cursor", "--scope=user"], "home/.cursor/mcp.json", SHORT),
    ],
)
def test_show_apply_repeat_uninstall(setup, tmp_path, args, name, entry):
    path = tmp_path / name
    assert f"would create {path}" in setup(*args).stdout
    assert not path.exists()
    setup(*args, "--apply")
    assert parse(path) == {"atlas": entry}
    assert name.startswith("shop") or stat.S_IMODE(path.stat().st_mode) == 0o600
    inode = path.stat().st_ino
    assert "nothing to do" in setup(*args, "--apply").stdout
    assert "would remove" in setup(*args, "--uninstall").stdout
    assert path.stat().st_ino == inode
    setup(*args, "--uninstall", "--apply")
    assert not path.exists()
    assert "nothing to do" in setup(*args, "--uninstall", "--apply").stdout


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude-code", '{"cost":0.10,"id":123456789012345678901234567890,"cut":"\\ud83d\\u0000"}'),
        (
            "claude-code",
            '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"db": {"env": {"K": "hush"}}\r\n\t}\r\n}\r\n',
        ),
        ("claude-code", '{"projects": {"/a": {"mcpServers": {"atlas": {"url": "hush"}}}}}\n'),
        (
            "cursor",
            '// mine\n{\n  "mcpServers": {\n    "a": {"url": "http://hush"} // a\n  } /* b */\n}\n',
        ),
        ("cursor", '{\n  "mcpServers": {\n    "a": {"args": [1,],},\n  },\n}\n'),
        ("codex", '# mine\r\nmodel = "x"\r\n\r\n[mcp_servers.db]\r\nenv = { K = "hush" } # a\r\n'),
        (
            "codex",
            "note = '''\n[mcp_servers.atlas]\n'''\nn = [\n  [1_000], # ]\n]\n"
            "[mcp_servers]\na.url = 'hush'\n",
        ),
    ],
)
def test_keeps_every_other_byte(user, home, client, text):
    path = home.write(FILES[client], text)
    path.chmod(0o640)
    assert "hush" not in user(client).stdout
    written = path.read_bytes().decode()
    assert "\r" not in text or written.count("\n") == written.count("\r\n")
    assert client == "cursor" or "atlas" in parse(path)
    assert "hush" not in user(client, "--uninstall").stdout
    assert path.read_bytes().decode() == text
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_any_layout_of_json(user, home):
    dice = random.Random(1)
    for _ in range(40):
        names = dice.sample(["a", "b", "atlas", "c"], dice.randint(0, 4))
        servers = {name: SHORT if name == "atlas" else {"args": ['"},']} for name in names}
        layout = {
            "indent": dice.choice([None, 0, 4, "\t"]),
            "separators": dice.choice([(",", ":"), (" , ", " : ")]),
        }
        path = home.write(
            ".claude.json", json.dumps({"x": 1, "mcpServers": servers, "y": []}, **layout)
        )
        user("claude-code")
        assert parse(path) == {"atlas": CLAUDE} | servers
        user("claude-code", "--uninstall")
        servers.pop("atlas", None)
        assert json.loads(path.read_text()) == {"x": 1, "y": []} | (
            {"mcpServers": servers} if servers else {}
        )


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "claude-code",
            '{"mcpServers":{"atlas":{"command":"/old/atlas","timeout":9,"args":["mcp"]}}}',
        ),
        (
            "codex",
            '[mcp_servers."atlas"]\ncommand = "/old/atlas" # mine\n'
            "args = [ 'mcp', ]\ntool_timeout_sec = 9\n",
        ),
        ("codex", '[mcp_servers]\natlas = { command = "/old/atlas", args = ["mcp"] }\n'),
    ],
)
def test_moved_program_changes_only_the_command(user, home, client, text):
    path = home.write(FILES[client], text)
    user(client)
    assert path.read_text() == text.replace("/old/atlas", "atlas")


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "claude-code",
            '{"mcpServers":{"atlas":{"command":"atlas","args":["mcp"],"env":{"K":"hush"}},"z":{}}}',
        ),
        ("cursor", '{"mcpServers":{"atlas":{"url":"http://hush"},"z":{}}}'),
        (
            "codex",
            '[mcp_servers.atlas]\ncommand = "npx"\n[mcp_servers.z]\n'
            '[mcp_servers.atlas.env]\nK = "hush"\n',
        ),
    ],
)
def test_entry_of_another_needs_force(user, home, client, text):
    path = home.write(FILES[client], text)
    for more in [], ["--uninstall"]:
        done = user(client, *more, check=False)
        assert (done.returncode, path.read_text()) == (1, text)
        assert "--force" in done.stderr
    assert "hush" not in user(client, "--force").stdout
    assert parse(path) == {"atlas": CLAUDE if client == "claude-code" else SHORT, "z": {}}


@pytest.mark.parametrize(
    ("client", "text", "why"),
    [
        ("claude-code", '{\n"key": hush}', "invalid JSON at line 2"),
        ("claude-code", "{} // hush", "invalid JSON"),
        ("claude-code", '["hush"]', "not a JSON object"),
        ("cursor", '{"mcpServers": ["hush"]}', "mcpServers is not a JSON object"),
        ("codex", "a = 1\nkey = hush\n", "invalid TOML at line 2"),
        ("codex", 'key = """hush\n', "invalid TOML"),
        ("codex", 'mcp_servers = { a = { url = "hush" } }\n', "written inline"),
    ],
)
def test_leaves_what_it_cannot_parse(user, home, client, text, why):
    path = home.write(FILES[client], text)
    done = user(client, "--force", check=False)
    assert (done.returncode, path.read_text()) == (1, text)
    assert why in done.stderr
    assert "hush" not in done.stderr


def test_links_stay_links(user, home):
    link = home.root / ".claude.json"
    link.symlink_to("dotfiles/claude.json")
    assert "cannot follow the link" in user("claude-code", check=False).stderr
    target = home.write("dotfiles/claude.json", "{}")
    user("claude-code")
    assert parse(target) == {"atlas": CLAUDE}
    user("claude-code", "--uninstall")
    assert link.is_symlink()
    assert json.loads(target.read_text()) == {}
    assert list(target.parent.iterdir()) == [target]
    os.link(target, home.root / "copy")
    assert "hard links" in user("claude-code", check=False).stderr


def test_keeps_owner_and_access_list(user, home):
    path = home.write(".claude.json", "{}")
    nobody = 2**32 - 1
    rights = [(1, 6, nobody), (2, 4, 4242), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *right) for right in rights)
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
        os.chown(path, 4243, 4244)
    except OSError:
        pytest.skip("needs root, and a file system with access lists")
    user("claude-code")
    assert os.getxattr(path, "system.posix_acl_access") == acl
    assert (path.stat().st_uid, path.stat().st_gid) == (4243, 4244)


def test_directories_from_the_environment(user, tmp_path):
    user("claude-code", CLAUDE_CONFIG_DIR=str(tmp_path / "a"))
    user("codex", CODEX_HOME=str(tmp_path / "b"))
    assert "atlas" in parse(tmp_path / "a/.claude.json")
    assert "atlas" in parse(tmp_path / "b/config.toml")


def test_another_atlas_on_the_path(user, home, serve):
    (home.root / "bin/atlas").unlink()
    shutil.copy(shutil.which("true"), home.root / "bin/atlas")
    user("codex")
    command = parse(home.root / FILES["codex"])["atlas"]["command"]
    assert command == ATLAS
    assert serve(program=command).json("atlas_config")["project"] == "shop"


def test_bad_arguments(setup, project):
    for args in ["vim"], ["codex", "--scope=all"], ["omp", "--scope=project"]:
        assert setup(*args, check=False).returncode == 2
    (project.root / "atlas.yaml").unlink()
    assert "no atlas.yaml" in setup("cursor", "--apply", check=False).stderr


def test_omp(setup, home):
    plugin = home.root / ".atlas/omp-plugin"
    legacy = home.write(
        ".omp/agent/mcp.json", json.dumps({"$schema": "x", "mcpServers": {"atlas": SHORT}})
    )
    assert "omp is not on PATH" in setup("omp", "--apply").stdout
    assert parse(plugin / ".mcp.json") == {"atlas": {"type": "stdio", **SHORT}}
    assert json.loads((plugin / "package.json").read_text())["name"] == "atlas-omp"
    assert legacy.exists()

    home.write("bin/omp", OMP).chmod(0o755)
    state = home.write("omp", "")
    assert f"would run omp plugin link {plugin}" in setup("omp").stdout
    assert state.read_text() == ""
    setup("omp", "--apply")
    assert (state.read_text(), legacy.exists()) == ("true\n", False)
    assert "nothing to do" in setup("omp", "--apply").stdout
    state.write_text("false\n")
    assert "omp plugin enable atlas-omp" in setup("omp", "--apply").stdout
    setup("omp", "--uninstall", "--apply")
    assert (state.read_text(), plugin.exists()) == ("", False)


def test_what_doctor_is_told(atlas, project, home):
    local = {"projects": {str(project.root): {"mcpServers": {"atlas": CLAUDE}}}}
    home.write(FILES["claude-code"], json.dumps(local))
    project.write(FILES["codex"], '[mcp_servers.atlas]\ncommand = "/old/atlas"\nargs = ["mcp"]\n')
    home.write(FILES["cursor"], "{}")
    before = atlas("doctor", check=False).stdout
    assert "claude-code: registered for this project" in before
    assert "does not start this atlas" in before
    assert "cursor: not registered" in before
    assert "omp: not installed" in before
    for mend in "setup codex --scope project --apply", "setup cursor --apply":
        assert f"atlas {mend}" in before
        atlas(*mend.split())
    after = atlas("doctor", check=False).stdout
    assert "codex: registered in" in after
    assert "cursor: registered in" in after
