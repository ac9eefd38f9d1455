"""atlas status, logs, errors, start, stop, restart and run."""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from harness import ATLAS, alive, free_port, until
from terminal import Terminal

IDLE = "exec sleep 300"
QUICK = {"command": f"echo pid $$; {IDLE}", "ready_log": "pid"}
EVIL = "\033]2;owned\007\u009b31m"
SECRET = "postgres://app:madeup-pw-4471@db/shop"


def write_log(project, stem, *lines):
    stamp = time.strftime("%H:%M:%S", time.localtime(time.time() - 5))
    project.write(f".logs/{stem}.log", "".join(f"{stamp} [stdout] {line}\n" for line in lines))


def texts(done):
    return [line.split("[stdout] ")[1] for line in done.stdout.splitlines()]


def outcome(project, *args):
    done = project.atlas(*args, check=False)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def term(project):
    made = Terminal(project.root, width=120)
    yield made
    made.close()


def test_status(project):
    port = free_port()
    web = {"command": f"exec python3 -m http.server {port} -b 127.0.0.1", "port": port}
    project.configure({"web": web, "日本": {"command": "exit 3", "autostart": False}})
    assert outcome(project, "status")[0] == 3
    assert json.loads(outcome(project, "status", "--json")[1])["running"] is False

    project.up()
    project.reach("web", "running")
    title, first, second, sandbox, *_ = project.atlas("status").stdout.splitlines()
    assert sandbox == f"sandbox: {project.status()['sandbox']}"
    assert title.split() == "SERVICE STATE PORT UPTIME MEMORY CPU NOTE".split()
    assert re.match(rf"web +running +{port} +\d+s ", first)
    assert first.index("running") == title.index("STATE") == second.index("stopped") + 2

    project.atlas("start", "日本")
    project.reach("日本", "failed")
    code, text = outcome(project, "status")
    assert (code, "exit code 3\n" in text) == (1, True)
    rows = json.loads(outcome(project, "status", "--json")[1])["services"]
    assert [(row["name"], row["state"]) for row in rows] == [("web", "running"), ("日本", "failed")]


def test_names_for_completion(project):
    assert outcome(project, "__complete", "stop", "") == (0, "words\n")
    assert outcome(project, "__complete", "stop", "-d", "absent", "") == (0, "words\n")
    action = {"key": "x", "label": "Reset DB", "command": "true"}
    project.configure({"web": IDLE, "api": IDLE}, actions=[action], profiles={"back": ["api"]})
    write_log(project, "setup", "x")
    lists = {"stop": "api\nweb\n", "logs": "api\nweb\nsetup\n", "run": "Reset DB\n"}
    for words, names in (lists | {"dev --profile": "back\n"}).items():
        assert outcome(project, "__complete", *words.split(), "") == (0, "words\n" + names)


def test_logs_are_not_cut_to_an_agents_size(project):
    lines = [f"{i} {'x' * 200}" for i in range(30000)] + ["y" * 9000]
    write_log(project, "api", *lines)
    assert texts(project.atlas("logs")) == lines[-100:]
    assert texts(project.atlas("logs", "api", "-n", "25000")) == lines[-25000:]
    assert texts(project.atlas("logs", "-n", "all")) == lines
    assert texts(project.atlas("logs", "-n", "all", "--grep", "xx")) == lines[:-1]


def test_logs_filters(project):
    trace = ["Traceback (most recent call last):", '  File "a.py", line 1, in f', "KeyError: 'db'"]
    write_log(project, "api", "INFO db up", "WARN db slow", "WARN disk", *trace, "INFO on")
    assert texts(project.atlas("logs", "--level", "error")) == trace
    assert texts(project.atlas("logs", "--grep", "/DB (up|slow)/")) == [
        "INFO db up",
        "WARN db slow",
    ]
    assert texts(project.atlas("logs", "-l", "warn", "-g", "slow")) == ["WARN db slow"]
    assert len(texts(project.atlas("logs", "--since", "5"))) == 7
    done = project.atlas("logs", "--grep", "absent")
    assert (done.stdout, done.stderr) == ("", "(no matches)\n")

    old = time.time() - 3600
    project.write(".logs/old.log", time.strftime("%T [stdout] db old\n", time.localtime(old)))
    os.utime(project.logs / "old.log", (old, old))
    assert "db old" in project.atlas("logs", "-g", "db").stdout
    assert "db old" not in project.atlas("logs", "-g", "db", "--since", "5").stdout


def test_logs_of_the_previous_run(project):
    write_log(project, "api.prev", "INFO up", "ERROR crash")
    write_log(project, "api", "INFO again")
    assert texts(project.atlas("logs", "api")) == ["INFO again"]
    assert texts(project.atlas("logs", "-g", "crash")) == []
    assert texts(project.atlas("logs", "api", "-p")) == ["INFO up", "ERROR crash", "INFO again"]
    for narrowing in (["-l", "error"], ["-g", "crash"]):
        row = json.loads(project.atlas("logs", "--previous", "--json", *narrowing).stdout)
        assert (row["service"], row["previous"], row["line_no"]) == ("api", True, 2)


def test_logs_as_json(project):
    write_log(project, "a:b] c", "ERROR é")
    project.write(".logs/setup.log", "(bare)\n")
    rows = [json.loads(line) for line in project.atlas("logs", "--json").stdout.splitlines()]
    rows.sort(key=lambda row: row["service"])
    assert re.fullmatch(r"\d\d:\d\d:\d\d", rows[0].pop("time"))
    assert rows[0] == {
        "service": "a:b] c",
        "line_no": 1,
        "previous": False,
        "stream": "stdout",
        "level": "error",
        "text": "ERROR é",
    }
    assert (rows[1]["text"], rows[1]["time"], rows[1]["stream"]) == ("(bare)", None, None)


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["logs", "nope"], 1, "no log file for service 'nope'"),
        (["logs", "../x"], 1, "invalid service name"),
        (["logs", "-n", "many"], 2, "whole number"),
        (["logs", "-n", "9" * 15], 2, "at most"),
        (["logs", "--level", "loud"], 2, "invalid level"),
        (["logs", "--grep", "/(/"], 1, "invalid regex"),
        (["logs", "--grep", b"\xff"], 2, "not UTF-8"),
        (["logs", "audit", "-f"], 2, "cannot be followed"),
        (["logs", "--runs", "some"], 2, "whole number"),
        (["restart"], 2, "missing SERVICE"),
        (["restart", "api"], 3, "not running"),
        (["run", "x"], 3, "not running"),
    ],
)
def test_mistakes(project, args, code, message):
    project.configure({"api": IDLE})
    write_log(project, "api", "hello")
    done = project.atlas(*args, check=False)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr


def test_following_misses_nothing_across_a_restart(project):
    api = {"command": f"echo skip; seq -f 'keep %g' 5000; echo up; {IDLE}", "ready_log": "up"}
    project.configure({"api": api})
    project.up()
    project.reach("api", "running")
    command = [ATLAS, "logs", "api", "-f", "-n", "2", "--grep", "keep", "--json"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as follower:

        def take(count):
            return [json.loads(follower.stdout.readline())["text"] for _ in range(count)]

        try:
            assert take(2) == ["keep 4999", "keep 5000"]
            project.atlas("restart", "api")
            assert take(5000) == [f"keep {i}" for i in range(1, 5001)]
        finally:
            follower.terminate()


def test_following_waits_for_a_first_log(project):
    project.configure({"api": QUICK | {"autostart": False}})
    assert "no log file" in outcome(project, "logs", "-f", "typo")[1]
    project.up()
    command = [ATLAS, "logs", "api", "-f"]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE) as follower:
        try:
            until(lambda: len(os.listdir(f"/proc/{follower.pid}/task")) > 1)
            project.atlas("start", "api")
            assert b"[stdout] pid " in follower.stdout.readline()
        finally:
            follower.terminate()


def test_errors(project):
    write_log(project, "api", "INFO fine")
    assert project.atlas("errors").stdout == "(no errors)\n"
    assert json.loads(project.atlas("errors", "--json").stdout) == []

    write_log(project, "api", "ERROR no key", *(f"ERROR retry {i}" for i in range(300)))
    assert re.search(r"count 300, .*\n  ERROR retry 299\n", project.atlas("errors").stdout)
    found = json.loads(project.atlas("errors", "api", "--json").stdout)
    assert [(e["service"], e["line_no"], e["count"], e["lines"]) for e in found] == [
        ("api", 1, 1, ["ERROR no key"]),
        ("api", 301, 300, ["ERROR retry 299"]),
    ]
    assert all(re.search(r"\d\d:\d\d:\d\d$", found[0][key]) for key in ("first", "last"))
    assert len(json.loads(project.atlas("errors", "-n", "1", "--json").stdout)) == 1


@pytest.mark.parametrize("args", ["logs", "logs -g ERROR", "errors", "status", "dev --status"])
def test_files_drive_no_terminal_and_show_no_secret(project, args):
    write_log(project, "api", f"ERROR {SECRET} {EVIL} end")
    row = {"state": "running", "note": f"{SECRET} {EVIL} end"}
    status = {"pid": os.getpid(), "updated_at": int(time.time()), "services": {"api": row}}
    project.write(".logs/.tui-status.json", json.dumps(status))
    for extra in ([], ["--json"]) if args != "dev --status" else ([],):
        text = project.atlas(*args.split(), *extra).stdout
        assert " end" in text
        assert not re.search("[\0-\10\13-\37\x7f-\x9f]", text)
        assert "madeup-pw" not in text
    if args != "dev --status":
        assert SECRET in project.atlas(*args.split(), "--no-mask").stdout


def test_colour_is_for_terminals_that_want_it(project, term):
    write_log(project, "api", "ERROR red")
    term.enter("NO_COLOR=1 atlas logs; atlas logs | cat; TERM=dumb atlas logs; echo end$?")
    assert term.see("end0").count("ERROR red") == 3
    assert "\033" not in term.screen(styles=True)
    term.enter("atlas logs")
    until(lambda: re.search("\033\\[31m(\033\\[49m)?ERROR red", term.screen(styles=True)))


def test_start_stop_and_restart(project):
    project.configure({"api": QUICK, "db": QUICK})
    project.up()
    project.reach("api", "running")
    first = int(project.log("api")[0].split()[1])

    text = project.atlas("restart", "api", "db", "--wait").stdout
    assert re.fullmatch(r"api ready after [\d.]+s\ndb ready after [\d.]+s\n", text)
    second = int(project.log("api")[0].split()[1])
    assert (alive(first), alive(second)) == (False, True)

    assert project.atlas("stop", "api", "-w").stdout.startswith("api stopped after")
    assert not alive(second)
    assert project.atlas("start", "api").stdout == "api: start requested\n"
    project.reach("api", "running")
    assert "human stop_service api -> allowed" in project.atlas("logs", "audit").stdout
    code, text = outcome(project, "stop", "nope")
    assert (code, "Known services: api, db" in text) == (1, True)
    both = subprocess.run(
        f"{ATLAS} stop db nope 2>&1", shell=True, cwd=project.root, stdout=subprocess.PIPE
    )
    assert both.stdout.startswith(b"error: unknown service")


def test_a_person_is_not_bound_by_the_agents_policy(project):
    project.configure({"api": QUICK}, agents={"control": "deny"})
    project.up()
    project.atlas("restart", "api", "--wait")


def test_waiting_tells_why_not(project, term):
    lazy = {"autostart": False, "ready_log": "never"}
    bad = lazy | {"command": "echo ERROR no such table; exit 7"}
    project.configure({"bad": bad, "slow": lazy | {"command": IDLE}})
    project.up()
    code, text = outcome(project, "start", "bad", "--wait")
    assert (code, "exit code 7" in text, "no such table" in text) == (1, True, True)
    code, text = outcome(project, "start", "slow", "--timeout", "1")
    assert (code, text.startswith("error: timed out"), "\r" in text) == (4, True, False)

    term.enter("atlas restart slow --wait; echo status=$?")
    term.see("slow=starting: waiting for ready_log")
    project.atlas("stop", "slow")
    term.see("was stopped before it was ready", "status=1", absent=["slow=starting"])


def test_run_prints_the_output_and_gives_the_status(project):
    actions = [
        {"key": "c", "label": "Count up", "command": "seq 6000"},
        {"key": "f", "label": "Fail", "command": f"echo '(so)'; echo {SECRET}; exit 9"},
    ]
    project.configure({"api": QUICK}, actions=actions)
    project.up()
    for name in ("c", "count UP"):
        assert project.atlas("run", name).stdout.split() == [str(i) for i in range(1, 6001)]
    done = project.atlas("run", "f", check=False)
    assert (done.returncode, done.stdout) == (9, "(so)\npostgres://app:[masked]@db/shop\n")
    assert "action 'Fail' failed" in done.stderr
    assert "madeup-pw" not in done.stderr
    code, text = outcome(project, "run", "nope")
    assert (code, "Known actions" in text) == (1, True)


def test_run_prints_nothing_of_a_busy_log(project):
    action = {"key": "x", "label": "Greet", "command": "echo hello"}
    busy = {"command": "while :; do echo noise; done >> .logs/busy.log"}
    project.configure({"api": busy | {"sandbox": {"write": [".logs"]}}}, actions=[action])
    project.atlas("allow", "--yes")
    project.up()
    until((project.logs / "busy.log").exists)
    assert {project.atlas("run", "x").stdout for _ in range(10)} == {"hello\n"}


def test_an_action_outlives_its_caller(project):
    os.mkfifo(project.root / "go")
    action = {"key": "x", "label": "Slow", "command": "echo begun; cat go"}
    project.configure({"api": QUICK}, actions=[action])
    project.up()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([ATLAS, "run", "x"], cwd=project.root, **pipes) as caller:
        assert caller.stdout.readline() == b"begun\n"
        caller.send_signal(signal.SIGINT)
        assert b"goes on" in caller.stderr.read()
    assert "already running" in outcome(project, "run", "x")[1]
    (project.root / "go").write_text("")
    until(lambda: project.status()["actions"]["Slow"]["state"] == "ok")
    assert project.atlas("run", "x", "--detach").stdout == "Slow: started\n"


@pytest.mark.parametrize("session", [False, True])
def test_confirm_text_is_asked(project, term, session):
    action = {"key": "x", "label": "Wipe", "command": "echo >> wiped", "session": session}
    project.configure({"api": QUICK}, actions=[action | {"confirm": f"Really?{EVIL[:-4]}"}])
    project.up()
    done = project.atlas("run", "x", check=False, input="y\n")
    assert (done.returncode, "Really?" in done.stderr, "--yes" in done.stderr) == (1, True, True)

    for count, (answer, status) in enumerate([("", 1), ("no", 1), ("y", 0)], 1):
        assert not (project.root / "wiped").exists()
        term.enter(f"atlas run x; echo {count}:$?")
        until(lambda count=count: term.screen().count("[y/N]") == count)
        term.enter(answer)
        term.see(f"{count}:{status}")
    assert term.ask("pane_title") != "owned"
    project.atlas("run", "x", "--yes")
    assert (project.root / "wiped").read_text() == "\n\n"


def test_session_runs_on_the_callers_terminal(project, term):
    command = 'test -t 0 && echo "$GREETING $(basename "$PWD")?" && read code && exit $code'
    action = {"key": "c", "label": "Console", "command": command, "session": True}
    project.write(".env", "GREETING=hello\n")
    project.write("deep/file", "")
    project.configure(
        {"api": QUICK, "idle": {"command": IDLE, "autostart": False}},
        env_files=[".env"],
        actions=[action | {"pause_services": ["api", "idle"]}],
    )
    term.enter("cd deep; atlas run console; echo alone=$?")
    term.see("hello shop?")
    term.enter("5")
    term.see("alone=5")

    project.up()
    project.reach("api", "running")
    assert "atlas run" in project.request("run_action", action="c")["error"]
    term.enter("atlas run c; echo status=$?")
    until(lambda: term.screen().count("hello shop?") == 2)
    assert project.row("api")["note"] == "paused by Console"
    term.press("C-c")
    term.see("status=130")
    project.reach("api", "running")
    assert project.row("idle")["state"] == "stopped"


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_services_resume_if_a_session_is_given_up_while_they_pause(project, name):
    stubborn = QUICK | {"command": f"trap '' TERM; {QUICK['command']}", "stop_timeout": 2}
    action = {"key": "c", "label": "Console", "command": "touch ran", "session": True}
    project.configure({"api": stubborn}, actions=[action | {"pause_services": ["api"]}])
    project.up()
    project.reach("api", "running")
    with subprocess.Popen([ATLAS, "run", "c"], cwd=project.root) as caller:
        project.reach("api", "suspended")
        caller.send_signal(getattr(signal, name))
    assert caller.returncode == -getattr(signal, name)
    assert not (project.root / "ran").exists()
    project.reach("api", "running")


def test_services_resume_in_order_when_the_last_session_is_killed(project):
    action = {"key": "c", "label": "Console", "command": "echo in; read line", "session": True}
    db = QUICK | {"command": f"until [ -e go ]; do sleep 0.02; done; {QUICK['command']}"}
    project.configure(
        {"api": QUICK | {"depends_on": ["db"]}, "db": db},
        actions=[action | {"pause_services": ["api", "db"]}],
    )
    go = project.write("go", "")
    project.up()
    project.reach("api", "running")
    go.unlink()
    options = {"cwd": project.root, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([ATLAS, "run", "c"], **options) as caller:
        assert caller.stdout.readline() == b"in\n"
        assert project.atlas("run", "c", input="\n").stdout == "in\n"
        assert project.row("db")["state"] == "suspended"
        caller.kill()
    until(lambda: project.row("api")["note"] == "waiting for db (healthy)")
    project.write("go", "")
    project.reach("api", "running")


def test_a_session_that_needs_the_tunnel_runs_only_while_it_is_up(project, other):
    tunnel = {"local_port": 1, "remote_host": "db", "remote_port": 2, "ssh_host": "gate"}
    action = {"key": "c", "label": "Console", "command": "echo ran", "session": True}
    project.configure({"api": IDLE}, tunnel=tunnel, actions=[action | {"open_tunnel": True}])
    refusal = (1, "error: action 'Console' needs the tunnel, which is not up\n")
    for row, expected in [
        (None, refusal),
        ({"state": "failed"}, refusal),
        ({"state": "running"}, (0, "ran\n")),
    ]:
        other.top["tunnel"] = row
        other.beat()
        assert outcome(project, "run", "c") == expected
