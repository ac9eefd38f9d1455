"""The dashboard, through tmux and against a real runner."""

import base64
import contextlib
import json
import os
import random
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from harness import BUILD, SANITIZED, alive, descendants, free_port, process_state, until
from terminal import PROMPT, Terminal

IDLE = "exec sleep 300"
TRACE = "python3 -c \"import json; json.loads('{')\""


def service(output):
    """One that counts as running as soon as it has printed its output."""
    return {"command": f"{output}; echo up; {IDLE}", "ready_log": "^up$"}


@pytest.fixture
def attach(project):
    """Open `atlas dev` in a new terminal."""
    terminals = []

    def start(command="atlas dev", **options):
        terminals.append(term := Terminal(project.root, **options))
        term.before = term.state()
        term.enter(f"{command}; echo status=$?")
        term.see("following", "SERVICE", absent=["waiting for atlas dev"])
        term.pid = next(
            pid
            for pid in descendants(term.shell)
            if Path(f"/proc/{pid}/comm").read_text().startswith("atlas-dash")
        )
        return term

    yield start
    for term in terminals:
        term.close()


def row(screen, name):
    return next(line for line in screen.splitlines() if re.match(rf". [\d ] {name} ", line))


def assert_restored(term, status):
    term.see(f"status={status}")
    assert term.state() == term.before


def test_table_shows_each_service_at_80_by_24(project, attach):
    port = free_port()
    project.configure(
        {
            "web": {"command": f"exec python3 -m http.server {port} -b 127.0.0.1", "port": port},
            "job": "echo ERROR no queue; exit 3",
            "once": {"command": "echo migrated", "oneshot": True},
            "lazy": {"command": IDLE, "autostart": False},
        }
    )
    screen = attach().see("1 running", "1 failed", "2 idle", " MB", "ERROR no queue", "migrated")
    assert re.search(rf"running +{port} +\d+s +\d+ MB", row(screen, "web"))
    assert re.search("failed +exit code 3", row(screen, "job"))
    assert "done" in row(screen, "once")
    assert "stopped" in row(screen, "lazy")


def test_table_counts_current_errors(project, attach):
    errors = "test -e mended || { echo ERROR no queue; echo ERROR no cache; }"
    project.configure({"job": service(errors)})
    term = attach()
    term.see("2 errors")
    project.write("mended", "")
    project.atlas("restart", "job", "--wait")
    term.see("running", absent=["2 errors"])


def test_the_tunnel_has_a_row_and_a_log(project, attach):
    port = free_port()
    listen = f"exec python3 -m http.server {port} -b 127.0.0.1"
    project.write("ssh", f"#!/bin/sh\necho $$ > pid; echo dialling >&2; {listen}").chmod(0o700)
    far = {"ssh_host": "gate", "remote_host": "db", "remote_port": 5432}
    project.configure({"api": service("echo api says")}, tunnel={"local_port": port, **far})
    term = attach(width=100, ATLAS_SSH_BIN=project.root / "ssh")
    term.see("tunnel")
    until(lambda: re.search(rf"running +{port} .* gate -> db:5432", row(term.screen(), "tunnel")))
    assert re.search(rf"tunnel +running +{port} .* gate", project.atlas("status").stdout)
    term.press("2", "S")
    term.see("─ tunnel ─", "dialling", "Select a service first", absent=["api says"])
    os.kill(int((project.root / "pid").read_text()), signal.SIGKILL)
    term.see("» failed")


def test_selecting_shows_one_log_and_controls_its_service(project, attach):
    project.configure({"api": service("echo api says $$"), "db": service("echo db says $$")})
    term = attach()
    term.see("api says", "db says", "2 running")
    term.press("r")
    term.see("Select a service first")

    term.press("Down")
    first = re.search(r"api says \d+", term.see("─ api ─", absent=["db says"]))[0]
    term.press("r")
    until(lambda: term.screen().count("api says") == 2)
    assert project.log("api")[0] != first
    term.press("2", "S")
    project.reach("db", "disabled")
    term.see("1 idle")
    term.press("s")
    term.see("2 running")
    term.press("v")
    term.see("you restarted api", "you stopped db", "you started db")


def test_scrolling_pauses_and_following_resumes(project, attach):
    os.mkfifo(project.root / "go")
    project.configure({"api": service("seq -f 'line %g.' 200; cat go; echo the newest")})
    term = attach()
    term.see("line 200.")
    term.press("PageUp")
    paused = term.see("paused", absent=["line 200."])
    (project.root / "go").write_text("")
    assert re.findall(r"line \d+", term.see("1 running")) == re.findall(r"line \d+", paused)
    term.press("g")
    term.see("line 1.")
    term.press("j")
    term.see("line 2.", absent=["line 1."])
    term.press("f")
    term.see("following", "the newest")


def test_mouse_selects_and_scrolls(project, attach):
    project.configure({"api": service("seq -f 'line %g.' 200")})
    term = attach()
    term.see("line 200.", "1 running")
    term.type("\033[M &$\033[M#&$")  # a click at column 6 of row 4
    term.see("─ api ─")
    term.type("\033[M`&0")
    term.see("paused", absent=["line 200."])


def test_find_walks_the_matches(project, attach):
    lines = "echo Näher one; seq 100; echo NÄHER two; seq 100"
    project.configure({"api": service(lines)})
    term = attach()
    term.see("1 running")
    term.enter("/näher")
    term.see("NÄHER two", "find: näher")
    assert re.search("\033\\[[\\d;]*7m(\033\\[\\d+m)*NÄHER", term.screen(styles=True))
    term.press("n")
    term.see("Näher one", absent=["two"])
    term.press("n")
    term.see("No older line has 'näher'")
    term.enter("//t[w]o$/")
    term.see("NÄHER two")
    term.enter("//(/")
    term.see("invalid regex")
    term.press("Escape")
    term.see("following", absent=["find:"])


def test_level_filter_keeps_a_trace_whole(project, attach):
    project.configure({"api": service(f"echo INFO calm; echo WARN slow; {TRACE}")})
    term = attach(width=160, height=40)
    term.see("JSONDecodeError", "1 running")
    term.press("L")
    term.see("warnings and errors", "WARN slow", absent=["INFO calm"])
    term.press("L")
    term.see("errors only", "Traceback", "in raw_decode", "JSONDecodeError", absent=["WARN slow"])
    term.press("L")
    term.see("INFO calm")


def test_actions_run_by_key_after_their_question(project, attach):
    actions = [
        {"key": "x", "label": "Wipe", "command": "echo gone | tee -a wiped", "confirm": "Really?"},
        {"key": "r", "label": "Reindex", "command": "echo indexed; exit 1"},
        {"key": "é", "label": "Accent", "command": "echo accented"},
    ]
    project.configure({"api": service("true")}, actions=actions)
    term = attach()
    term.see("x Wipe")
    term.press("x")
    term.see("Really?")
    term.press("n", "x", "Enter", "x", "y")
    term.see("gone", "done", "you ran Wipe")
    assert (project.root / "wiped").read_text() == "gone\n"

    term.press(":", "r")
    assert "failed" in row(term.see("indexed", "» failed"), "Reindex")
    term.type("é")
    term.see("accented")
    assert "exit 1: indexed" in row(attach(width=100).see("indexed"), "Reindex")


def test_every_key_without_a_warning_reaches_its_action(project, attach):
    keys = [chr(code) for code in range(33, 127)]
    actions = [{"key": k, "label": f"a{ord(k)}", "command": f"touch ran.{ord(k)}"} for k in keys]
    project.configure({"api": service("true")}, actions=actions)
    warned = re.findall("'(.)' is also a key", project.atlas("config", "check").stderr)
    assert "q" in warned
    term = attach()
    for key in keys:
        term.press("-H", *([] if key not in warned else ["3a"]), f"{ord(key):x}")
        until((project.root / f"ran.{ord(key)}").exists)


def test_a_yes_counts_only_for_the_question_that_was_shown(project, other, attach):
    """Another runner may reload its actions, which the next snapshot then has."""
    actions = [{"key": "x", "label": "Tidy", "confirm": "Tidy up?"}]
    reloaded, ended = threading.Event(), threading.Event()

    def talk(connection):
        with connection, contextlib.suppress(ConnectionError):
            request = json.loads(connection.makefile().readline())
            if request["cmd"] != "subscribe":
                other.requests.append(request)
                connection.sendall(json.dumps(other.accept(request)).encode() + b"\n")
                return
            data = {"pid": os.getpid(), "services": [], "actions": actions}
            connection.sendall(json.dumps({"ok": True, "data": data}).encode() + b"\n")
            (ended if reloaded.is_set() else reloaded).wait(60)

    other.talk = talk
    term = attach("atlas-dashboard")
    term.press("x")
    term.see("Tidy up?")
    actions = [{"key": "w", "label": "Wipe"}]
    reloaded.set()
    term.see("w Wipe", absent=["Yes, run it"])
    term.press("y", "w")
    term.see("requires confirmation")
    assert [r["args"] for r in other.requests] == [{"action": "w", "confirmed": False}]
    ended.set()


def test_session_action_gets_the_terminal(project, attach):
    shell = {"key": "c", "label": "Ask", "session": True}
    shell["command"] = 'echo name?; read name; echo "$name" > answer; test "$name" = good'
    project.configure({"api": service("true")}, actions=[shell])
    term = attach()
    term.press("c")
    term.see("name?")
    assert term.state() == term.before
    term.enter("good")
    term.see("Ask has ended", "SERVICE")
    assert (project.root / "answer").read_text() == "good\n"

    term.press("c")
    until(lambda: term.screen().count("name?") == 2)
    term.press("C-c")
    term.see("Press Enter")
    term.press("Enter")
    term.see("Ask ended with status 130", "SERVICE")


def test_follows_a_reload_and_stops_an_action(project, attach):
    project.configure({"old": service("true")})
    term = attach()
    hang = {"key": "h", "label": "Hang", "command": IDLE}
    project.configure({"new": service("true")}, actions=[hang])
    project.atlas("reload", "--wait")
    until(lambda: re.search(r"(?m)^. 1 new ", term.screen()))
    term.press("h")
    until(lambda: re.search(r"(?m)^. 2 .*Hang", term.screen()))
    term.press("2", "S")
    term.see("stopped on request")


def test_shows_what_an_agent_did(project, attach):
    project.configure({"api": service("true")}, agents={"stop_service": "deny"})
    term = attach()
    agent = {"kind": "agent", "name": "robo\033[2J", "version": "1"}
    project.request("restart_service", agent, service="api")
    term.see("agent robo\ufffd[2J restarted api, ")
    project.request("stop_service", agent, service="api")
    term.see("was not allowed to stop api, ")


def test_quitting_asks_whether_to_detach_or_stop(project, attach):
    project.configure({"api": service("true")})
    term = attach()
    runner = project.status()["pid"]
    term.press("q")
    term.see("Detach", "Stop everything")
    term.press("Escape")
    term.see("SERVICE", absent=["Detach"])
    term.press("C-c", "d")
    assert_restored(term, 0)
    assert alive(runner)

    term = attach("atlas dev attach")
    term.press("q", "s")
    assert_restored(term, 0)
    term.see(f"atlas stopped (pid {runner})")
    assert not alive(runner)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGABRT"])
def test_a_signal_restores_the_terminal(project, attach, name):
    project.configure({"api": service("true")})
    term = attach("ulimit -c 0; atlas dev")
    assert term.state() != term.before
    os.kill(term.pid, getattr(signal, name))
    until(lambda: not alive(term.pid))
    assert term.state() == term.before
    assert alive(project.status()["pid"])


def test_suspending_restores_the_terminal(project, attach):
    project.configure({"api": service("true")})
    term = attach()
    during = term.state()
    term.press("C-z")
    until(lambda: process_state(term.pid) == "T")
    assert term.state() == term.before
    term.resize(100, 30)
    term.enter("fg")
    until(lambda: "─" * 100 in term.screen())
    assert term.state() == during
    term.press("?")
    term.see("Keys")


def test_ends_with_the_runner(project, attach):
    project.configure({"api": service("true")})
    term = attach()
    project.down()
    assert_restored(term, 0)

    term = attach()
    os.kill(project.status()["pid"], signal.SIGKILL)
    assert_restored(term, 1)
    term.see("has gone")


def test_ends_when_its_terminal_closes(project, attach):
    project.configure({"api": service("true")})
    term = attach()
    term.close()
    until(lambda: not alive(term.pid))
    assert alive(project.status()["pid"])


def test_any_size_with_any_dialog(project, attach):
    services = {f"service-{i:02}": {"command": IDLE, "autostart": False} for i in range(30)}
    action = {"key": "x", "label": "Long " * 30, "command": "true", "confirm": "Sure? " * 200}
    project.configure(services | {"a": service("echo 日本語のログ")}, actions=[action])
    term = attach()
    term.see("0 above, 24 below")
    term.press("Up")
    term.see("24 above, 0 below", "─ service-29 ─")
    for key in "0?:xq/":
        term.press(key)
        for width, height in [(1, 1), (30, 6), (31, 9), (200, 60), (45, 12)]:
            term.resize(width, height)
        until(lambda: "atlas" in term.screen() or "╭" in term.screen())
        term.press("Escape")
        term.see("? help", absent=["╭"])
    term.resize(20, 5)
    term.see("too small")
    term.resize(80, 24)
    term.see("日本語のログ", "following")


def test_wide_characters_wrap_without_loss(project, attach):
    text = "x" + "漢字かな" * 30 + "e\u0301"
    project.configure({"日本": service(f"echo {text}")})
    term = attach()
    screen = term.see("1 running", "e\u0301")
    assert text in "".join(re.findall("│ (.*)", screen))
    term.press("W")
    term.see("…", absent=["e\u0301"])
    term.press(*["Right"] * 10)
    term.see("e\u0301")


def test_no_color_and_ascii(project, attach):
    project.configure({"api": service("echo ERROR é")})
    colour = "\033\\[([\\d;]*;)?(3[0-8]|4[0-8])[;m]"
    term = attach()
    term.see("ERROR é")
    assert re.search(colour, term.screen(styles=True))

    term = attach(NO_COLOR="1", LC_ALL="C")
    assert term.see("ERROR ?", "* running").isascii()
    assert not re.search(colour, term.screen(styles=True))


def test_no_text_drives_the_terminal(project, attach):
    evil = "<\033]2;owned\007\033[2J\u009b31m\u202e>"
    action = {"key": "x", "label": "l" + evil, "command": "true", "confirm": "c" + evil}
    project.write("evil", "o" + evil + "\n")
    project.configure({"api": service("cat evil")}, name="n" + evil, actions=[action])
    config = project.root / "atlas.yaml"
    config.write_text(config.read_text().replace("\u009b", "\\u009b"))
    term = attach(width=140)
    term.see("1 running", "o<")
    term.press("x")
    screen = term.see("c<\ufffd]2;owned\ufffd\ufffd[2J\ufffd31m>", "n<\ufffd]2", "SERVICE")
    assert "\u202e" not in screen
    assert term.ask("pane_title") != "owned"


def test_pastes_and_unknown_sequences_are_not_commands(project, attach):
    project.configure({"api": service("true")})
    term = attach()
    term.press("1")
    term.paste("Sqs\n")
    term.type("\033[1;9S")
    term.press("/")
    term.paste("pasted")
    term.see("find: pasted")
    term.press("Enter", "v")
    term.see("Nobody has started, stopped or run anything")


def test_secrets_are_masked_until_asked_for(project, attach):
    project.configure({"api": service("echo postgres://app:madeup-pw-4471@db/shop")})
    term = attach()
    term.see("app:[masked]@db")
    term.enter("/madeup-pw")
    term.see("No line has")
    term.press("m")
    term.see("madeup-pw-4471", "secrets shown")


def test_a_private_key_is_masked_to_its_last_line(project, attach):
    body = base64.encodebytes(random.Random(1).randbytes(57 * 3 + 24)).decode()
    label = "PRIVATE KEY-----"
    project.write("key", f"-----BEGIN {label}\n{body}-----END {label}\n")
    project.configure({"api": service("cat key")})
    assert attach().see("-----END").count("[masked]") == len(body.splitlines())


def test_flood_loses_no_last_lines_and_takes_bounded_memory(project, attach):
    os.mkfifo(project.root / "go")
    # Twice the memory that the dashboard may take.
    flood = f"yes {'is a line of the flood ' * 7} | head -n 500000 | cat -n"
    project.configure(
        {
            "loud": {"command": f"{flood}; echo > go; echo flood over; {IDLE}", "autostart": False},
            "quiet": service("echo said before; cat go; echo said during"),
        }
    )
    term = attach()
    term.see("said before")
    term.press("1", "s")
    term.see("flood over", absent=["skipped"], timeout=120)
    term.press("2")
    term.see("said before", "said during")
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{term.pid}/status").read_text())
    assert int(peak[1]) < 40_000 or SANITIZED


def test_refuses_what_it_cannot_do(project):
    project.configure({"api": service("true")})
    done = subprocess.run([BUILD / "atlas-dashboard"], cwd=project.root, capture_output=True)
    assert (done.returncode, b"needs a terminal" in done.stderr) == (2, True)

    term = Terminal(project.root)
    try:
        term.enter("atlas dev attach; echo status=$?")
        term.see("not running", "status=3")
        before = term.state()
        for kind in ("dumb", "no-such-type"):
            term.enter(f"TERM={kind} atlas dev; echo {kind}=$?")
            term.see(f"terminal of type '{kind}'", f"{kind}=1", PROMPT)
        assert term.state() == before
    finally:
        term.close()
