"""Tab completion, typed into the real shells on a terminal."""

import json
import os
import pty
import re
import select
import subprocess
import sys

import needs
import pytest
from harness import ATLAS, SOURCE, until

SCRIPTS = SOURCE / "contrib" / "completions"
AWKWARD = ["one two", "two$(touch hit)`touch hit`", "three'\"!x", "four:a=b@c", "five*;\\é"]

# Completes as atlas does, but only records any other command line.
STAND_IN = f"""#!{sys.executable}
import json, os, sys
if sys.argv[1:2] == ["__complete"]:
    os.execv({ATLAS!r}, sys.argv)
with open(os.environ["HOME"] + "/ran", "a") as ran:
    print(json.dumps(sys.argv[1:]), file=ran)
"""

SHELLS = {
    "bash": (["--noprofile", "--rcfile", "rc"], 'PS1=ready:; . "$SCRIPTS/atlas.bash"'),
    "zsh": (["-d"], "PS1=ready:; fpath=($SCRIPTS $fpath); autoload compinit; compinit -u -D"),
    "fish": (
        ["--no-config", "--init-command", "source rc"],
        "function fish_prompt; echo ready:; end; source $SCRIPTS/atlas.fish",
    ),
}


class Shell:
    def __init__(self, terminal, home):
        self.terminal, self.ran, self.screen = terminal, home / "ran", b""

    def prompted(self):
        while select.select([self.terminal], [], [], 0)[0]:
            self.screen += os.read(self.terminal, 65536)
        return b"ready:" in self.screen

    def run(self, keys):
        """Type a line, and return the arguments that atlas is given."""
        until(self.prompted)
        self.ran.write_text("")
        os.write(self.terminal, keys.encode() + b"\r")
        until(lambda: self.prompted() and self.ran.read_text().endswith("\n"))
        return json.loads(self.ran.read_text())


@pytest.fixture(params=SHELLS)
def shell(request, project):
    program, (options, start) = needs.program(request.param), SHELLS[request.param]
    project.configure(
        {"api": "true", "dev:web": "true", "big worker": "true"},
        profiles={"backend": ["api"]},
        actions=[
            {"key": k, "label": v, "command": "true"} for k, v in zip("abcde", AWKWARD, strict=True)
        ],
    )
    project.write("other place/atlas.yaml", "name: x\nservices: {mailer: {command: 'true'}}")
    project.write(".logs/tunnel.log", "")
    project.write("token.txt", "")
    project.write("rc", start)
    project.write(".zshrc", start)
    project.write("bin/atlas", STAND_IN).chmod(0o700)
    env = {
        "HOME": str(project.root),
        "PATH": f"{project.root}/bin:{os.environ['PATH']}",
        "SCRIPTS": str(SCRIPTS),
        "TERM": "dumb" if request.param == "fish" else "vt100",
        "LANG": "C.UTF-8",
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    ours, theirs = pty.openpty()
    streams = dict(stdin=theirs, stdout=theirs, stderr=theirs)
    command = ["setsid", "--ctty", program, *options, "-i"]
    with subprocess.Popen(command, cwd=project.root, env=env, **streams) as process:
        yield Shell(ours, project.root)
        process.kill()
    os.close(ours)
    os.close(theirs)


def test_in_a_shell(shell, project):
    for keys, expected in {
        "atlas resta\t": ["restart"],
        "atlas --vers\t": ["--version"],
        "atlas help doc\t": ["help", "doctor"],
        "atlas dev --deta\t": ["dev", "--detach"],
        "atlas dev att\t": ["dev", "attach"],
        "atlas dev --profile b\t": ["dev", "--profile", "backend"],
        "atlas stop --timeout 5 a\tb\t": ["stop", "--timeout", "5", "api", "big worker"],
        "atlas stop big\\ w\t": ["stop", "big worker"],
        "atlas stop dev:\t": ["stop", "dev:web"],
        "atlas logs -fl e\ttu\t": ["logs", "-fl", "error", "tunnel"],
        "atlas logs --level=w\t": ["logs", "--level=warn"],
        "atlas setup cl\t--scope p\t": ["setup", "claude-code", "--scope", "project"],
        "atlas mcp --token-file to\t": ["mcp", "--token-file", "token.txt"],
        "atlas start -d 'other place' m\t": ["start", "-d", "other place", "mailer"],
        "atlas start -d ~/other\\ place m\t": [
            "start",
            "-d",
            f"{project.root}/other place",
            "mailer",
        ],
    }.items():
        assert shell.run(keys) == expected, keys
    for flag in "--dir ", "--dir=":
        assert shell.run(f"atlas down {flag}oth\t")[-1].rstrip("/").endswith("other place")

    for label in AWKWARD:
        for quote in "", "'", '"':
            assert shell.run(f"atlas run {quote}{label[:3]}\t") == ["run", label], quote
    assert not (project.root / "hit").exists()


def test_commands_and_flags_are_those_of_the_help(project):
    def offered(*words):
        kind, *lines = project.atlas("__complete", *words).stdout.splitlines()
        assert kind == "words"
        return [line.partition("\t")[0] for line in lines]

    commands = re.findall(r"^  (\S+)", project.atlas("--help").stdout, re.MULTILINE)
    assert offered("") == commands and "mcp" in commands
    for command in commands:
        options = project.atlas(command, "--help").stdout.partition("options:")[2]
        assert offered(command, "-") == re.findall(r"^ +(?:-\w, )?(--\S+)", options, re.MULTILINE)
    assert offered("config", "check", "") == []
    assert offered("stop", "") == []  # there is no atlas.yaml
