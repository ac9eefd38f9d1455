"""The terminals that services get, and typing at them."""

import json
import shutil
import sys

import needs
import pytest
from harness import free_port, until
from stacks import AGENT, QUICK, ask, finished, logged, quick, refusal
from terminal import PROMPT, Terminal

SECRET = "madeup-key-90210-xyz"
WHICH = 'for n in 0 1 2; do [ -t $n ] && t="$t$n"; done; echo "ttys=$t"'
ASKS = 'printf "Name? "; read name; echo "hello $name, $PAY_API_KEY"'
ALLOW = {"send_input": "allow"}


@pytest.fixture
def term(project):
    terminal = Terminal(project.root)
    yield terminal
    terminal.close()


def waiting(project, service):
    return until(lambda: (row := project.row(service)).get("waiting_for_input") and row)


def test_each_kind_of_command_gets_its_streams(project):
    project.configure(
        {
            "plain": quick(f"{WHICH}; echo $TERM $PAGER $GIT_PAGER; echo oops >&2"),
            "full": quick(f"{WHICH}; echo $TERM > /dev/tty", tty=True),
            "pipes": quick(WHICH, tty=False),
            "once": {"command": f"{WHICH}; cat", "oneshot": True},
            "own": quick(
                "echo $TERM $PAGER $BROWSER", env={"TERM": "a", "PAGER": "b", "BROWSER": "c"}
            ),
        },
        actions=[
            {"key": "a", "label": "a", "command": f"{WHICH}; cat"},
            {"key": "b", "label": "b", "command": WHICH, "tty": True},
        ],
    )
    project.up(env={"TERM": "xterm", "PAGER": "less"})
    for name in ("plain", "full", "pipes", "own"):
        project.reach(name, "running")
    for key in "ab":
        ask(project, "run_action", action=key)
        finished(project, key)
    logged(project, "plain", "oops")
    assert sorted(project.log("plain")) == ["dumb cat cat", "oops", "ttys=1", "up"]
    assert "[stderr] oops" in (project.logs / "plain.log").read_text()
    assert project.log("full") == ["ttys=012", "xterm-256color", "up"]
    assert project.log("pipes") == ["ttys=", "up"]
    assert project.log("own") == ["a b c", "up"]
    assert project.log("once") == project.log("action-a") == ["ttys="]
    assert project.log("action-b") == ["ttys=012"]


def test_a_line_is_logged_at_once_in_a_language_that_buffers(project):
    perl = needs.program("perl")
    project.configure(
        {
            "perl": {
                "command": f"""{perl} -e 'print "ready\\n"; sleep 300'""",
                "ready_log": "ready",
            },
            "c": {"command": "(echo ready; sleep 300) | sed s/r/r/", "ready_log": "ready"},
        }
    )
    project.up()
    for name in ("perl", "c"):
        project.reach(name, "running")
        assert project.log(name) == ["ready"]


def test_an_agent_answers_a_debugger(project, mcp):
    project.write("app.py", "print('up')\nx = 6\nbreakpoint()\nprint('on', x)\n")
    command = f"{sys.executable} app.py; exec sleep 300"
    project.configure({"api": {**QUICK, "command": command}}, agents=ALLOW)
    project.up()
    assert "waiting for input" in waiting(project, "api")["note"]
    assert "waiting for input" in mcp.text("atlas_status")
    reply = mcp.text("atlas_send_input", service="api", text="p x * 7")
    assert "] 42\n" in reply and reply.endswith("--- api is waiting for input again")
    reply = mcp.text("atlas_send_input", service="api", text="c")
    assert "] on 6\n" in reply and reply.endswith("--- api is running")
    assert "waiting_for_input" not in project.row("api")
    audit = (project.logs / "atlas-audit.log").read_text().splitlines()
    assert [json.loads(line)["args"]["text"] for line in audit] == ["p x * 7", "c"]


@pytest.mark.parametrize("agents", [{}, {"control": "allow"}, {"send_input": {"allow": ["web"]}}])
def test_agents_may_not_type_unless_the_project_says_so(project, agents):
    project.configure({"api": ASKS, "web": QUICK}, agents=agents)
    project.up()
    assert "send_input: allow" in refusal(project, "send_input", caller=AGENT, service="api")
    assert "may not use" in refusal(project, "attach", caller=AGENT, service="api")


def test_an_action_asks_a_question(project, mcp):
    actions = [
        {"key": "a", "label": "Greet", "command": ASKS, "tty": True},
        {"key": "b", "label": "Mute", "command": "sleep 300"},
    ]
    project.configure({"api": QUICK}, actions=actions, agents=ALLOW)
    project.up(env={"PAY_API_KEY": SECRET})
    said = mcp.error("atlas_run_action", action="a", wait=True)
    assert "waiting for input" in said and "Name?" in said and "timed out" not in said
    reply = mcp.text("atlas_send_input", service="action:a", text="Ada")
    assert "hello Ada, [masked:PAY_API_KEY]" in reply
    assert finished(project, "Greet")["state"] == "ok"
    assert "is not running" in mcp.error("atlas_send_input", service="action:Greet")
    ask(project, "run_action", action="b")
    assert "give it tty: true" in mcp.error("atlas_send_input", service="action:Mute")


def test_a_wait_ends_when_a_starting_service_asks(project, mcp):
    asks = {"command": "echo Continue; read answer", "port": free_port(), "autostart": False}
    project.configure({"api": asks})
    project.up()
    said = mcp.error("atlas_start_service", service="api", wait=True)
    assert said.startswith("service 'api' is waiting for input") and "Continue" in said


def test_listening_to_input_is_no_wait(project):
    project.configure(
        {
            "helper": quick("exec 3<&0; cat <&3 &"),
            "dots": quick("exec 3<&0; cat <&3 & printf 'Compiling...' >&2"),
            "later": "sleep 0.6; read answer",
        }
    )
    project.up()
    waiting(project, "later")
    assert not any(project.row(name).get("waiting_for_input") for name in ("helper", "dots"))


def test_a_service_at_a_breakpoint_is_not_restarted_as_unhealthy(project):
    project.write(
        "app.py",
        "import os, socket, time\n"
        "server = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))\n"
        "while not os.path.exists('go'): time.sleep(0.02)\n"
        "input('> '); server.close(); input('>> ')\n",
    )
    service = {"command": f"exec {sys.executable} app.py", "port": free_port()}
    project.configure({"api": service | {"on_unhealthy": "restart", "failure_threshold": 2}})
    project.up()
    started = project.reach("api", "running")["started_at"]
    project.write("go", "")
    waiting(project, "api")
    ask(project, "send_input", service="api")
    missed = until(lambda: project.row("api").get("probe_error") and project.status()["updated_at"])
    until(lambda: project.status()["updated_at"] >= missed + 3)
    row = waiting(project, "api")
    assert (row["state"], row["started_at"]) == ("running", started)


@pytest.mark.parametrize("tty", [None, True])
def test_a_person_attaches_types_and_detaches(project, term, tty):
    project.configure({"api": {"command": f"while :; do {ASKS}; done", "tty": tty}})
    project.up(env={"PAY_API_KEY": SECRET})
    waiting(project, "api")
    before = term.state()
    term.enter("atlas attach api; echo status=$?")
    term.see("Ctrl-] detaches", "Name?")
    term.enter("Ada")
    term.see("Name? Ada\nhello Ada, [masked:PAY_API_KEY]\nName?")
    term.press("C-]")
    term.see("api keeps running", "status=0")
    assert term.state() == before
    assert "hello Ada, [masked:PAY_API_KEY]" in project.log("api")


def test_atlas_run_lets_a_person_answer_an_action(project, term):
    action = {"key": "a", "label": "Greet", "command": f"{ASKS}; exit 7", "tty": True}
    project.configure({"api": QUICK}, actions=[action | {"pause_services": ["api"]}])
    project.up()
    term.enter("atlas run a; echo status=$?")
    term.see("Name?")
    term.enter("Ada")
    assert term.see("status=7").count("\nhello Ada") == 1


@pytest.mark.parametrize("pager", ["less", "more"])
def test_a_pager_neither_hangs_nor_loses_lines(project, pager):
    if shutil.which(pager) is None:
        pytest.skip(f"needs {pager}")
    project.configure({"api": quick(f"seq 100 | {pager}")})
    project.up()
    project.reach("api", "running")
    assert [line for line in project.log("api") if line] == [*map(str, range(1, 101)), "up"]


def test_attach_takes_piped_input_and_says_what_is_wrong(project):
    project.configure({"api": f"{ASKS}; sleep 0.1"})
    assert project.atlas("attach", "api", check=False).returncode == 3
    project.up()
    waiting(project, "api")
    project.atlas("attach", "api", input="Ada\n")
    logged(project, "api", "hello Ada")
    assert "unknown service" in project.atlas("attach", "apx", check=False).stderr
    until(lambda: "is not running" in project.atlas("attach", "api", check=False).stderr)


def test_a_full_screen_program_from_the_dashboard(project, term):
    project.write(
        "app.py",
        "import curses\n"
        "def main(screen):\n"
        "    key = 'none'\n"
        "    while True:\n"
        "        screen.erase(); screen.addstr(3, 5, f'last key {key}')\n"
        "        screen.addstr(1, 0, f'width {screen.getmaxyx()[1]}'); key = screen.getkey()\n"
        "curses.wrapper(main)\n",
    )
    project.configure({"api": {"command": f"exec {sys.executable} app.py", "tty": True}})
    project.up()
    logged(project, "api", "last key none")
    assert project.log("api") == ["width 200", "     last key none"]
    term.enter("atlas dev")
    term.see("following", "api")
    term.press("1", "Enter")
    term.see("width 80", absent=["following"])
    term.press("x")
    term.see("last key x")
    logged(project, "api", "last key x")
    term.press("C-]")
    term.see("following")
    term.press("D")
    term.see(PROMPT)


def test_a_program_that_asks_the_terminal_gets_an_answer(project):
    asks = (
        "stty -icanon -echo; printf '\\033[6n'; dd bs=6 count=1 2> /dev/null | tr -d '\\033'; echo"
    )
    project.configure({"api": quick(asks, tty=True)})
    project.up()
    project.reach("api", "running")
    assert project.log("api") == ["[1;1R", "up"]
