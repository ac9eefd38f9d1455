"""atlas_check, and the states and waits that follow reloads. test_watchers.py has real watchers."""

import json
import os
import shlex
from pathlib import Path

import needs
import pytest
from client import text_of
from harness import children, free_port, until
from stacks import QUICK, after, held, logged, quick

# Rebuilds within its own process, as a compiler does. It polls, and knows no inotify.
COMPILER = """
import os, time
seen = None
while True:
    if (stamp := os.stat("cart.py").st_mtime_ns) != seen:
        seen = stamp
        bad = [line for line in open("cart.py").read().split() if line.startswith("bad")]
        print("\\n".join(f"cart.py:1: error: {word} is no name" for word in bad) or "built")
    time.sleep(0.05)
"""

# Holds the port open for a child that it replaces, and leaves a dead one unreaped.
PARENT = """
import os, socket, subprocess, sys, time
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
seen = child = None
while True:
    if (stamp := os.stat("app.py").st_mtime_ns) != seen:
        seen = stamp
        if child:
            child.terminate()
            child.wait()
        child = subprocess.Popen([sys.executable, "app.py"])
    time.sleep(0.05)
"""
APP = """
import signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit("ERROR: the worker was lost"))
print("serving")
time.sleep(300)
"""
SERVER = """
const server = require("http").createServer((q, r) => r.end());
const listen = () => server.listen(process.env.PORT, "127.0.0.1");
const fs = require("fs");
const timer = setInterval(() => fs.existsSync(".go") && (clearInterval(timer), listen()), 20);
"""


def row(mcp, name):
    return next(row for row in mcp.json("atlas_status")["services"] if row["name"] == name)


@pytest.fixture
def compiling(project):
    def start(source, **keys):
        project.write(".build.py", COMPILER)
        project.write("cart.py", source)
        service = {"command": "python3 .build.py", "ready_log": "built|error", **keys}
        project.configure({"types": service})
        project.up()

    return start


@pytest.fixture
def node_watch(project):
    def start(source, **keys):
        project.write("server.js", source)
        path = os.pathsep.join([str(Path(needs.node_program()).parent), os.environ["PATH"]])
        service = {"command": "node --watch server.js", "env": {"PATH": path}, **keys}
        project.configure({"api": service})
        project.up()

    return start


def test_without_a_runner(project, mcp):
    assert mcp.error("atlas_check").startswith("atlas dev is not running")
    assert project.atlas("check", check=False).returncode == 3


def test_all_is_well(project, serve):
    lazy = {**QUICK, "autostart": False}
    project.configure({"api": QUICK, "seed": {"command": "true", "oneshot": True}, "docs": lazy})
    project.up()
    mcp = serve("--read-only")
    assert mcp.text("atlas_check") == "ok: 2 services are up, with no current errors"
    assert project.atlas("check", "api").stdout == "ok: api is running, with no current errors\n"
    assert mcp.error("atlas_check", service="docs") == "not ok\ndocs: stopped"
    assert mcp.error("atlas_check", service="x").startswith("unknown service 'x'")


def test_a_rebuild_mends_an_error_and_the_status_counts_it(project, mcp, compiling):
    compiling("bad1")
    assert "bad1 is no name" in mcp.error("atlas_check")
    assert (row(mcp, "types")["state"], row(mcp, "types")["errors"]) == ("running", 1)
    assert "1 error" in project.atlas("status").stdout
    done = project.atlas("check", check=False)
    assert (done.returncode, "bad1 is no name" in done.stdout) == (1, True)

    project.write("cart.py", "good")
    assert mcp.text("atlas_check").endswith("types reloaded after the edit of cart.py")
    assert row(mcp, "types")["errors"] == 0
    current, earlier = mcp.text("atlas_errors").split("--- earlier")
    assert current.startswith("(no current errors)") and earlier.count("bad1 is no name") == 1


def test_what_is_new_comes_first(project, mcp):
    project.write(".build.py", COMPILER)
    project.write("cart.py", "good")
    types = {"command": "python3 .build.py", "ready_log": "built"}
    project.configure({"old": quick("echo 'ERROR: the cache is cold'"), "types": types})
    project.up()
    mcp.error("atlas_check")
    project.write("cart.py", "bad")
    new, old = mcp.error("atlas_check").split("--- from before the edit ---")
    assert new.startswith("not ok after the edit of cart.py\ntypes: running; 1 current error\n")
    assert "bad is no name" in new and "the cache is cold" in old


def test_known_noise_is_set_aside(project, mcp, compiling):
    compiling("badA badnoise", ignore_errors=["/bad[ab]\\b/", "BADNOISE"])
    assert mcp.text("atlas_check").startswith("ok")
    assert row(mcp, "types")["errors"] == 0
    for text in mcp.text("atlas_errors"), project.atlas("errors").stdout:
        assert "set aside by ignore_errors" in text and "is no name" not in text
    project.write("cart.py", "badnoise badreal")
    assert "badreal" in mcp.error("atlas_check")

    project.configure({"types": {**QUICK, "ignore_errors": ["fine", "/(/"]}})
    refused = project.atlas("config", "check", check=False).stderr
    assert "ignore_errors: entry 2 is no valid query" in refused


def test_chatter_is_no_reload_and_old_code_is_named(project, mcp):
    loop = "import time\nprint('ERROR: once')\nwhile True: print('tick'); time.sleep(0.05)\n"
    project.write("job.py", loop)
    project.configure({"job": {"command": "python3 job.py", "ready_log": "tick"}})
    project.up()
    mcp.error("atlas_check")
    project.write("job.py", loop.replace("ERROR", "fine") + "#" * 500).read_text()
    text = mcp.error("atlas_check")
    assert "ERROR: once" in text and "code older than the edit of job.py" in text
    assert row(mcp, "job")["stale"] == "job.py"
    mcp.text("atlas_restart_service", service="job", wait=True)
    assert "older" not in mcp.text("atlas_check")


def test_only_a_services_own_code_makes_it_stale(project, mcp):
    project.write("api/app.py", "import time\nprint('up')\ntime.sleep(300)\n")
    project.write(".gitignore", "/api/generated/\n")
    project.configure({"api": {"command": "python3 app.py", "dir": "api", "ready_log": "up"}})
    project.up()
    mcp.text("atlas_check")
    for name in "web/a.py api/a.ts api/README.md api/tests/test_a.py api/generated/a.py".split():
        project.write(name, "x = 1\n")
    assert "older" not in mcp.text("atlas_check")
    project.write("api/new/deep/" + "long" * 50 + ".py", "x = 1\n")
    text = mcp.text("atlas_check")
    assert "But api did not reload" in text and len(text.encode()) < 300


def test_a_script_is_its_code_though_another_word_ends_in_its_name(project, mcp):
    project.write("run.sh", "echo up; sleep 300\n")
    project.configure({"api": {"command": "HOOK=prerun.sh sh run.sh", "ready_log": "up"}})
    project.up()
    mcp.text("atlas_check")
    project.write("run.sh", "echo up; sleep 301\n")
    assert "But api did not reload" in mcp.text("atlas_check")


def test_a_program_dies_while_its_watcher_holds_the_port(project, mcp):
    project.write(".parent.py", PARENT)
    project.write("app.py", APP)
    project.configure({"api": {"command": "python3 .parent.py", "port": free_port()}})
    project.up()
    mcp.text("atlas_check")
    project.write("app.py", APP + "# harmless\n")
    assert mcp.text("atlas_check").startswith("ok")  # in spite of its last words
    project.write("app.py", "import asyncio, nope\n")  # more work than a small helper does
    assert "named 'nope'" in mcp.error("atlas_check")
    assert project.row("api")["note"] == "its program exited with code 1 under its watcher"
    assert "named 'nope'" in mcp.error("atlas_restart_service", service="api", wait=True)
    project.write("app.py", APP)
    assert mcp.text("atlas_wait_ready").endswith("api=running")


def test_a_restart_reports_a_crash_under_a_watcher_with_no_port(project, mcp, node_watch):
    node_watch('require("./nope")')
    project.reach("api", "failed")
    assert "Cannot find module" in mcp.error("atlas_restart_service", service="api", wait=True)


def test_a_crash_under_a_watcher_while_the_runner_is_held_up(project):
    project.write("server.js", 'require("./nope")')
    busy = "echo begun; until [ -e .go ]; do :; done"
    watching = f"{busy}; exec {needs.node_program()} --watch server.js"
    project.configure({"api": {"command": watching, "ready_log": "never"}})
    project.up()
    logged(project, "api", "begun")
    with held(project.status()["pid"]):
        project.write(".go", "")
        logged(project, "api", "Failed running")
    assert project.reach("api", "failed")["note"].endswith("under its watcher")


def test_a_program_that_dies_later_fails_its_service(project, mcp, node_watch):
    node_watch("console.log(process.pid); setInterval(() => {}, 1e6)", ready_log="^\\d+$")
    mcp.text("atlas_check")
    os.kill(int(next(line for line in project.log("api") if line.isdigit())), 9)
    project.reach("api", "failed")
    assert "api: failed" in mcp.error("atlas_check")


@pytest.mark.parametrize("listens_first", [True, False])
def test_a_helper_that_fails_is_no_death(project, mcp, listens_first):
    helper = "console.error('Error: no display'); setTimeout(() => process.exit(6), 100)"
    start = f"fs.watch('.'); require('child_process').fork('-e', [{helper!r}], {{execArgv: []}});"
    project.write("server.js", SERVER + start)
    if listens_first:
        project.write(".go", "")
    command = f"{needs.node_program()} server.js"
    project.configure({"api": {"command": command, "port": free_port()}})
    project.up()
    assert "no display" in mcp.error("atlas_check")
    project.write(".go", "")
    project.reach("api", "running")
    assert mcp.error("atlas_check").startswith("not ok\napi: running;")


def test_a_wait_follows_a_slow_reload(project, mcp, node_watch):
    go = project.write(".go", "")
    node_watch(SERVER, port=free_port())
    mcp.text("atlas_check")
    project.write("server.js", "nope(\n")
    assert "SyntaxError" in mcp.error("atlas_wait_ready")

    go.unlink()
    project.write("server.js", SERVER)
    wait = mcp.begin_tool("atlas_wait_ready")
    text = mcp.error("atlas_check", timeout_s=2)
    assert text.startswith("could not tell within 2s: still waiting for api")
    assert project.reach("api", "starting")["note"].startswith("reloading: server.js changed")
    go.touch()
    assert not mcp.reply(wait)["result"]["isError"]


def test_a_check_waits_for_the_restart_that_a_watch_glob_sets_off(project, mcp):
    project.write("run.sh", "echo up; exec sleep 300")
    project.configure({"job": {"command": "sh run.sh", "ready_log": "up", "watch": ["*.sh"]}})
    project.up()
    mcp.text("atlas_check")
    project.write("run.sh", "echo no such table; exit 4")
    text = mcp.error("atlas_check")
    assert "exit code 4" in text and "no such table" in text
    project.write("run.sh", "echo up; exec sleep 300")
    assert mcp.text("atlas_check").endswith("job reloaded after the edit of run.sh")


def test_an_automatic_restart_that_brings_in_an_edit_mends(project, mcp):
    project.write("job.py", "import nope\n")
    service = {"command": "python3 job.py", "restart": "on_failure", "ready_log": "^up"}
    project.configure({"job": service})
    project.up()
    assert "named 'nope'" in mcp.error("atlas_check")
    runner = project.status()["pid"]

    def mend_between_two_runs():
        with held(runner):
            mended = "import time\nprint('up')\ntime.sleep(300)\n"
            return len(children(runner)) == 1 and project.write("job.py", mended)

    until(mend_between_two_runs)
    assert mcp.text("atlas_check").startswith("ok")


def test_a_check_probes_afresh(project, mcp):
    port = free_port()
    healthy = project.write(".healthy", "")
    command = "exec python3 -m http.server $PORT --bind 127.0.0.1"
    health = f"http://127.0.0.1:{port}/.healthy"
    api = {"command": command, "port": port, "health": health, "failure_threshold": 99}
    project.configure({"api": api})
    project.up()
    mcp.text("atlas_check")
    healthy.unlink()
    assert "404" in until(lambda: (r := mcp.result("atlas_check"))["isError"] and json.dumps(r))


def test_another_runner_gets_a_verdict_with_its_limit(project, mcp, other):
    other.set("api", "running")
    assert "does not follow edits" in mcp.text("atlas_check")
    project.write(".logs/api.log", "10:00:00 [stderr] FATAL no disk\n")
    assert "FATAL no disk" in mcp.error("atlas_check")


IDLE = "import time\nprint('up')\ntime.sleep(300)\n"


def idle(folder, **keys):
    return {"command": "python3 main.py", "dir": folder, "ready_log": "^up", **keys}


def test_a_shared_package_and_an_env_file_make_their_users_stale(project, mcp):
    needs_of = {"apps/api": "orders", "apps/mail": "smtp", "libs/orders": "money", "libs/money": ""}
    for folder, dependency in needs_of.items():
        project.write(f"{folder}/requirements.txt", f"{dependency}\n")
        project.write(f"{folder}/main.py", IDLE)
    project.configure({"api": idle("apps/api"), "mail": idle("apps/mail")})
    project.up()
    mcp.text("atlas_check")
    project.write("libs/money/main.py", "broken(")
    assert "But api did not reload" in mcp.text("atlas_check")
    mcp.text("atlas_restart_service", service="api", wait=True)
    project.write("apps/mail/.env", "A=1\n")
    assert "But mail did not reload" in mcp.text("atlas_check")


def test_a_check_sees_the_configuration_as_it_is_now(project, mcp):
    project.write(".gitignore", "/clone/\n")
    project.write("clone/main.py", IDLE)
    project.write("../beside/main.py", IDLE)
    project.configure({"a": idle("clone")}, sandbox=False)
    project.atlas("allow", "--yes")
    project.up()
    mcp.text("atlas_check")
    project.configure({"a": idle("clone"), "b": idle("../beside")}, sandbox=False)
    assert "the configuration has changed (b)" in mcp.text("atlas_check")
    project.atlas("reload")
    assert "problem" not in mcp.text("atlas_check")
    project.write("clone/main.py", IDLE)
    project.write("../beside/main.py", IDLE)
    assert "But a, b did not reload" in mcp.text("atlas_check")


def test_chatter_after_a_deletion_mends_nothing(project, mcp):
    loop = "import time\nprint('ERROR: once')\nwhile True: print('up'); time.sleep(0.05)\n"
    project.write("job/main.py", loop)
    unused = project.write("job/unused.py", "")
    project.configure({"job": idle("job")})
    project.up()
    mcp.error("atlas_check")
    lines = len(project.log("job"))
    until(lambda: len(project.log("job")) > lines + 1)
    unused.unlink()
    assert "ERROR: once" in mcp.error("atlas_check")


@pytest.mark.parametrize("edit", [Path.unlink, lambda path: path.write_text("other\n")])
def test_a_scripts_next_step_mends_nothing(project, mcp, edit):
    unrelated = project.write("input", "some\n")
    os.mkfifo(project.root / ".gate")
    second = """python3 -c 'import time; print("second"); time.sleep(300)'"""
    project.configure({"api": f"echo 'ERROR: a step failed'; cat .gate; {second}"})
    project.up()
    mcp.error("atlas_check")
    edit(unrelated)
    project.write(".gate", "")
    logged(project, "api", "second")
    assert "a step failed" in mcp.error("atlas_check")


def test_a_poller_mends_by_a_restart_for_a_file_that_is_no_code(project, mcp):
    read = "import time\ntime.sleep(0.1)\nprint(open('settings').read())\ntime.sleep(300)\n"
    project.write(".parent.py", PARENT.replace('stat("app.py")', 'stat("settings")'))
    project.write("app.py", read)
    project.write("settings", "ERROR: no such mode")
    project.configure({"api": {"command": "python3 .parent.py", "port": free_port()}})
    project.up()
    logged(project, "api", "no such mode")
    mcp.error("atlas_check")
    project.write("settings", "fine")
    assert mcp.text("atlas_check").startswith("ok")


def test_a_mended_setting_ends_a_crash_streak(project, mcp):
    project.write("job/main.py", "import json\njson.load(open('a.json'))\n" + IDLE)
    project.write("job/a.json", "{")
    project.configure({"job": idle("job", restart="on_failure")})
    project.up()
    assert "JSONDecodeError" in mcp.error("atlas_check")
    project.write("job/a.json", "{}")
    assert mcp.text("atlas_check").startswith("ok")


def test_a_check_waits_for_an_action_that_pauses_a_service(project, mcp):
    action = {"key": "1", "label": "seed", "command": after(".go"), "pause_services": ["api"]}
    project.configure({"api": QUICK}, actions=[action])
    project.up()
    mcp.text("atlas_check")
    project.request("run_action", action="seed")
    project.reach("api", "suspended")
    assert mcp.error("atlas_check", timeout_s=1).startswith("could not tell")
    project.write(".go", "")
    assert mcp.text("atlas_check").startswith("ok")


def test_a_failed_setup_step_is_told_and_a_clean_exit_is_no_error(project, mcp):
    services = {"api": QUICK, "tests": "echo 3 passed"}
    project.configure(services, pre_command="echo lockfile is out of date; exit 7")
    project.up()
    assert "the setup step failed: exit 7: lockfile" in mcp.text("atlas_check", service="api")
    text = mcp.text("atlas_errors")
    assert "run 1 ended: exit code 7" in text and "lockfile is out of date" in text
    project.reach("tests", "failed")
    assert mcp.text("atlas_errors", service="tests") == "(no errors)"


@pytest.mark.parametrize(
    "pause", ["print('Building...'); time.sleep(1)", "print('build'); os.system('sleep 1')"]
)
def test_a_rebuild_that_waits_has_not_ended(project, mcp, pause):
    slow = COMPILER.replace(
        '        print("', f'        seen and bad and [{pause.replace(";", ",")}]\n        print("'
    )
    project.write(".build.py", slow)
    project.write("cart.py", "good")
    project.configure({"types": {"command": "python3 .build.py", "ready_log": "built"}})
    project.up()
    mcp.text("atlas_check")
    project.write("cart.py", "bad")
    assert "bad is no name" in mcp.error("atlas_check")


def test_a_helper_that_fails_is_no_death_without_a_port(project, mcp):
    project.write(
        "helper.js", "console.error('Error: no display'); setTimeout(process.exit, 100, 6)"
    )
    project.write("job.js", "require('fs').watch('.'); require('child_process').fork('helper.js')")
    project.configure({"job": f"{needs.node_program()} job.js"})
    project.up()
    until(lambda: "no display" in text_of(mcp.result("atlas_check")))
    project.reach("job", "running")


def test_a_helper_that_is_reaped_late_is_no_death(project, mcp):
    failing = "sum(range(3000000)); exit('ERROR no display')"
    script = f"""import os, subprocess, time
helper = subprocess.Popen(["python3", "-c", {failing!r}])
os.waitid(os.P_PID, helper.pid, os.WEXITED | os.WNOWAIT)
time.sleep(0.05)
helper.wait()
time.sleep(300)"""
    project.configure({"job": shlex.join(["python3", "-c", script])})
    project.up()
    until(lambda: "no display" in text_of(mcp.result("atlas_check")))
    assert "last_crash" not in project.reach("job", "running")


def test_a_reload_that_is_over_before_the_runner_hears_of_the_edit(project, mcp):
    project.write("cart.js", "first")
    watcher = """const fs = require("fs");
    const load = () => console.log("loaded " + fs.readFileSync("cart.js"));
    fs.watch(".", (_, name) => name == "cart.js" && setTimeout(load, 30));
    load()"""
    project.write(".watcher", watcher)
    project.configure({"job": f"{needs.node_program()} .watcher"})
    project.up()
    assert mcp.text("atlas_check").startswith("ok")
    runner = project.status()["pid"]
    with held(runner):
        project.write("cart.js", "second")
        until(lambda: "loaded second" in (project.logs / "job.log").read_text())
    assert "job reloaded" in mcp.text("atlas_check")


def test_an_error_is_not_taken_for_the_rest_of_one_before_the_reload(project, mcp):
    watcher = """const fs = require("fs");
    let timer;
    fs.watch(".", (_, name) => name == "cart.js" && (clearTimeout(timer), timer = setTimeout(() =>
        process.stderr.write(fs.readFileSync("cart.js")), 30)))"""
    project.write(".watcher", watcher)
    project.configure({"job": f"{needs.node_program()} .watcher"})
    project.up()
    mcp.text("atlas_check")
    project.write("cart.js", "Compilation error in cart.js\n")
    assert "Compilation error" in mcp.error("atlas_check")
    project.write("cart.js", "TypeError: no price\n    at total (cart.js:2:17)\n")
    text = mcp.error("atlas_check")
    assert "TypeError: no price" in text and "Compilation" not in text


def test_a_program_that_its_watcher_starts_again_and_again(project, mcp):
    watcher = """import os, subprocess, sys, time
while True:
    seen, child = os.stat("app.py").st_mtime_ns, subprocess.Popen([sys.executable, "app.py"])
    while child.poll() is None and os.stat("app.py").st_mtime_ns == seen:
        time.sleep(0.05)
    child.kill()
    child.wait()
"""
    project.write(".watch.py", watcher)
    project.write("app.py", APP)
    project.configure({"job": "python3 .watch.py"})
    project.up()
    mcp.text("atlas_check")
    project.write("app.py", "import time\ntime.sleep(0.1)\nimport nope\n")
    for _ in range(2):
        text = mcp.error("atlas_check", timeout_s=15)
        assert text.startswith("not ok") and "job: failed" in text and "'nope'" in text
    project.write("app.py", APP)
    assert mcp.text("atlas_check").startswith("ok")


def test_a_page_that_fails_without_a_word(project, mcp):
    server = SERVER.replace("r.end()", "(r.statusCode = +fs.readFileSync('pages/a.js'), r.end())")
    project.write(".bin/astro", server)
    project.write(".go", "")
    project.write("pages/a.js", "200")
    command = f"{needs.node_program()} .bin/astro"
    project.configure({"web": {"command": command, "port": free_port()}})
    project.up()
    mcp.text("atlas_check")
    project.write("pages/a.js", "500")
    assert "GET /a gave status 500" in mcp.error("atlas_check")
    project.write("pages/a.js", "200")
    assert mcp.text("atlas_check").startswith("ok")


def test_a_watcher_that_loops_on_the_logs_is_named(project, mcp):
    watcher = """let child, timer;
    const start = () => { child?.kill(); child = require("child_process").spawn(process.execPath,
        ["-e", "console.log('up'); setInterval(() => {}, 1e6)"], {stdio: "inherit"}) };
    require("fs").watch(".logs", () =>
        timer ??= setTimeout(() => { timer = null; start() }, 500));
    start()"""
    project.write(".watcher", watcher)
    project.configure({"job": f"{needs.node_program()} .watcher"}, sandbox=False)
    project.atlas("allow", "--yes")
    project.up()
    until(lambda: "tell it to ignore .logs" in (project.status()["problem"] or ""))


def test_a_file_that_a_chatty_watcher_ignores_mends_nothing(project, mcp):
    project.write("a.txt", "a")
    project.write(".job.js", "require('fs').watch('.'); console.error('Error: once');")
    command = f"{needs.node_program()} -r ./.job.js -e 'setInterval(console.log, 50, 1)'"
    project.configure({"job": {"command": command, "ready_log": "^1$"}})
    project.up()
    mcp.error("atlas_check")
    lines = len(project.log("job"))
    until(lambda: len(project.log("job")) > lines + 1)
    (project.root / "a.txt").unlink()
    assert "Error: once" in mcp.error("atlas_check")


def test_a_moved_directory_is_an_edit_and_a_builds_output_is_none(project, mcp):
    build = "open('out.py', 'w').write('x = 1') if not bad else os.remove('out.py')\n        print("
    project.write(".build.py", COMPILER.replace("print(", build))
    project.write("cart.py", "good")
    project.write("parts/a.py", "")
    project.configure({"types": {"command": "python3 .build.py", "ready_log": "built"}})
    project.up()
    mcp.text("atlas_check")
    project.write("cart.py", "bad")
    assert "bad is no name" in mcp.error("atlas_check")
    (project.root / "parts").rename(project.root.parent / "parts")
    assert mcp.error("atlas_check").startswith("not ok after the edit of parts\n")


@pytest.fixture
def vite(project, mcp):
    """As Vite does, it passes a .js file on without parsing it."""

    def start(path):
        serve = "r.end(q.url.startsWith('/@fs') ? fs.readFileSync(decodeURI(q.url.slice(4))) : '')"
        project.write(".bin/vite.js", SERVER.replace("r.end()", serve))
        project.write(".go", "")
        command = f"{needs.node_program()} .bin/vite.js"
        project.configure({"web": {"command": command, "port": free_port(), "env": {"PATH": path}}})
        project.up()
        mcp.text("atlas_check")

    return start


def test_a_syntax_error_that_only_a_browser_would_see(project, mcp, vite):
    vite(str(Path(needs.node_program()).parent))
    project.write("src/a $b.js", "import 'nowhere';\nexport const = ;")
    assert "src/a $b.js:2: SyntaxError" in mcp.error("atlas_check")
    project.write("src/b.ts", "")
    assert "src/a $b.js:2: SyntaxError" in mcp.error("atlas_check")
    project.write("src/a $b.js", "import 'nowhere';\nthrow new Error('never run');")
    assert "browser" not in mcp.text("atlas_check")


def test_an_edit_that_nothing_can_parse_is_no_plain_ok(project, mcp, vite):
    vite("/nonexistent")
    project.write("src/a.js", "export const = ;")
    assert "only in the browser" in mcp.text("atlas_check")


def test_noise_hides_no_error_that_differs_in_a_number(project, mcp):
    lines = "for n in 404 500 404; do echo ERROR upstream gave $n; done"
    project.configure({"api": quick(lines, ignore_errors=["404"])})
    project.up()
    assert "gave 500" in mcp.error("atlas_check")
