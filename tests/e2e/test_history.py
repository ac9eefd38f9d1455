"""Earlier runs, true times, and current and earlier errors."""

import binascii
import contextlib
import json
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from harness import ATLAS, named, process_state, until
from logfiles import append, rotate, stamped, texts, write_log
from stacks import QUICK, after, ask, finished, held, logged, pids, quick

CRASH = """python3 -c "{}['price']" """
COUNT_RUNS = "echo >> runs; run=$(wc -l < runs)"


def sections(mcp, **arguments):
    """The current and the earlier part of an atlas_errors reply."""
    current, _, earlier = mcp.text("atlas_errors", **arguments).partition("\n--- earlier")
    return current, earlier.split("\n")[1:]


def restart(project, service="api"):
    project.atlas("restart", "--wait", service)


def history(project, *args):
    return json.loads(project.atlas("history", "--json", *args).stdout)


def test_a_crash_stays_current_until_a_restart_on_purpose(project, mcp):
    once = f"[ -e ran ] || {{ touch ran; exec {CRASH}; }}"
    project.configure({"api": quick(once, restart="on_failure")})
    project.up()
    project.reach("api", "running")
    heading, *trace = mcp.text("atlas_errors").split("\n")
    assert re.fullmatch(r"\[api \(prev run\):1\] count 1, .*; run 1 ended: exit code 1", heading)
    assert trace[0].startswith("  Traceback") and trace[-1] == "  KeyError: 'price'"

    restart(project)
    current, [earlier] = sections(mcp)
    assert current == "(no current errors)"
    assert earlier.startswith("[api (run 1):1] KeyError: 'price'")
    [row] = mcp.json("atlas_status")["services"]
    assert (row["restarts"], row["last_crash"]["exit_code"]) == (0, 1)
    assert json.loads(project.atlas("errors", "--json").stdout) == []
    [entry] = json.loads(project.atlas("errors", "--json", "--earlier").stdout)
    assert (entry["current"], entry["run"], entry["exit"]["code"]) == (False, 1, 1)

    assert [(r["run"], r["cause"], r["stopped_for"], r["running"]) for r in history(project)] == [
        (3, "request", None, True),
        (2, "exit", "request", False),
        (1, "runner", None, False),
    ]
    rows = project.atlas("history", "api").stdout.splitlines()
    assert [re.split(" {2,}", row)[3::2] for row in rows] == [
        ["WHY", "ENDED"],
        ["on request", "running"],
        ["automatic restart", "stopped on request"],
        ["atlas dev started", "exit code 1"],
    ]


def test_what_a_service_writes_as_it_crashes_mends_nothing(project, mcp):
    crash = "mkdir state; echo 1 > state/dirty; echo 'ERROR out of step'; exit 1"
    once = f"[ -e state ] || {{ echo $$ > .pid; {after('.go')}; {crash}; }}"
    project.configure({"api": quick(once, restart="on_failure")})
    project.up()
    [pid] = until(lambda: pids(project, ".pid"))
    # The runner then learns of the file and of the exit at once.
    with held(project.status()["pid"]):
        project.write(".go", "")
        until(lambda: process_state(pid) is None)
    project.reach("api", "running")
    assert "ERROR out of step" in sections(mcp)[0]


def test_the_first_error_of_a_crash_loop_is_kept(project, mcp):
    command = (
        "if [ -e lock ]; then echo 'ERROR lock file exists'; "
        "else touch lock; echo 'ERROR column price is missing'; fi; exit 3"
    )
    project.configure({"api": {"command": command, "restart": "on_failure", "max_restarts": 2}})
    project.up()
    project.reach("api", "failed")
    assert re.sub(r"first .*;", "..;", mcp.text("atlas_errors")).split("\n") == [
        "[api:1] count 2, ..; run 3 ended: exit code 3",
        "  ERROR lock file exists",
        "[api (run 1):1] count 1, ..; run 1 ended: exit code 3",
        "  ERROR column price is missing",
    ]


def test_an_exit_without_an_error_is_an_entry(project, mcp):
    words = 'time: missing unit in duration "30"'
    once = "[ -e ran ] || { touch ran; echo working; kill -SEGV $$; }"
    project.configure(
        {
            "api": f"echo '{words}'; exit 1",
            "job": quick(once, restart="on_failure"),
            "mute": {"command": "exit 0", "ready_log": "never"},
            "seed": {"command": "echo seeded", "oneshot": True},
        },
        actions=[{"key": "t", "label": "Check", "command": "echo '2 of 3 passed'; exit 4"}],
    )
    project.up()
    project.reach("job", "running")
    ask(project, "run_action", action="t")
    finished(project, "Check")
    found = re.findall(r"^\[(.*?)[: ].*; run 1 ended: (.*)\n  (.*)", mcp.text("atlas_errors"), re.M)
    assert sorted(found) == [
        ("action-check", "exit code 4", "2 of 3 passed"),
        ("api", "exit code 1", words),
        ("job", "signal 11 (SIGSEGV)", "working"),
        ("mute", "exit code 0", "(no output)"),
    ]
    assert project.row("job")["last_crash"]["signal"] == signal.SIGSEGV


def test_a_kill_for_lack_of_memory_is_named(project, mcp):
    """The runner sees a stand-in for the kernel's count, which the service raises."""
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs the right to mount")
    group = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.M)[1]
    count = project.write(f"cgroup{group}/memory.events", "oom_kill 0\n")
    raising = f"{after('go')}; echo oom_kill 1 > {count}; kill -KILL $$"
    project.configure({"big": quick(f"({raising}) &"), "small": "kill -KILL $$"})
    mounting = f"mount --bind cgroup /sys/fs/cgroup && exec {ATLAS} dev --detach"
    subprocess.run(["unshare", "-m", "sh", "-c", mounting], cwd=project.root, check=True)
    assert "oom" not in project.reach("small", "failed")["last_crash"]
    project.write("go", "")
    assert project.reach("big", "failed")["last_crash"]["oom"]
    assert "(SIGKILL), killed by the kernel: out of memory" in sections(mcp, service="big")[0]
    # Its runner is in another mount namespace, and outlasts the fixture.
    os.kill(project.status()["pid"], signal.SIGTERM)


def test_an_error_is_no_excuse_for_a_later_exit(project, mcp):
    project.configure({"api": "echo 'ERROR cache miss'; seq 20; echo 'bad flag'; exit 2"})
    project.up()
    project.reach("api", "failed")
    exit_heading, *_, last, error_heading, _ = mcp.text("atlas_errors").split("\n")
    assert exit_heading.endswith("exit code 2") and last == "  bad flag"
    assert "ended" not in error_heading


def test_an_error_outlasts_the_rotation_of_its_run(project, mcp):
    flood = "echo 'ERROR db down'; seq -f 'line %095.0f' 50000"
    project.configure({"api": quick(flood)}, logs={"max_size": "8M"})
    project.up()
    project.reach("api", "running")
    assert "db down" not in str(project.log("api") + project.log("api.prev"))
    assert re.fullmatch(r"\[api \(part 1\):1\] .*\n  ERROR db down", mcp.text("atlas_errors"))
    assert texts(mcp.text("atlas_logs_search", query="db down")) == ["ERROR db down"]
    assert len(project.atlas("logs", "-n", "all").stdout.splitlines()) == 50002
    assert [run["run"] for run in history(project)] == [1]


def sealed(data):
    return data + struct.pack("<H", binascii.crc_hqx(data, 0xFFFF))


def test_a_copied_store_as_the_manual_describes_it_has_true_dates(project, serve):
    now = int(time.time())
    times = [now - 48 * 3600 - 20 * 60, now - 1]
    local = [time.gmtime(when + 9 * 3600) for when in times]
    lines = [time.strftime(f"%T [stdout] ERROR {w}", t) for w, t in zip("ab", local, strict=True)]
    write_log(project, "api", lines)
    header = sealed(b"atlas-t2" + struct.pack("<QqIH", 1, 0, 1, 0))
    marks = [
        sealed(struct.pack("<qIh", when * 10**6 + 250_000, offset, 9 * 60))
        for when, offset in zip(times, (0, len(lines[0]) + 1), strict=True)
    ]
    project.write(".logs/history/api/4.1.times", header + b"".join(marks))
    mcp = serve(env={"TZ": "UTC0"})
    assert texts(mcp.text("atlas_logs", since_minutes=30)) == ["ERROR b"]
    assert texts(mcp.text("atlas_logs", since_minutes=48 * 60)) == ["ERROR b"]
    assert time.strftime("(on %F)\n[api:1]", local[0]) in mcp.text("atlas_logs", since_minutes=3000)
    assert time.strftime("last %F %T", local[0]) in mcp.text("atlas_errors")
    row = json.loads(project.atlas("logs", "--json").stdout.split("\n")[0])
    assert (row["run"], row["timestamp"]) == (4, time.strftime("%FT%T.250+09:00", local[0]))


def test_a_healthy_stack_starts_without_errors(project, mcp):
    noisy = "trap 'echo \" ELIFECYCLE  Command failed.\"; exit 1' TERM; echo up; sleep 300 & wait"
    web = {**QUICK, "command": noisy}
    project.configure({"old": quick("echo 'ERROR db down'"), "web": web})
    project.up()
    project.reach("old", "running")
    project.reach("web", "running")
    project.down()
    assert "ELIFECYCLE" in project.log("web")[-1]
    assert re.fullmatch(r"\[old:1\] .*\n  ERROR db down", mcp.text("atlas_errors"))

    project.configure({"new": QUICK, "web": web})
    project.up()
    current, [earlier] = sections(mcp)
    assert current == "(no current errors)" and "db down" in earlier


def test_no_call_fails_while_a_log_rotates(project, mcp):
    project.configure({"api": "exec yes"}, logs={"max_size": "4M"})
    project.up()
    until(lambda: (project.logs / "api.prev.log").exists())
    for service in ["api", None] * 50:
        assert texts(mcp.text("atlas_logs", service=service, lines=3)) == ["y"] * 3
    assert mcp.text("atlas_errors").startswith("(no errors)")


def test_merged_logs_are_in_true_order(project, mcp):
    def talker(hears, says):
        return f"for i in 1 2 3; do {after(f'{hears}$i')}; echo {says} $i; sleep 0.03; touch {says}"

    project.configure(
        {
            "a": talker("request", "answer") + "$((i + 1)); done; sleep 300",
            "z": talker("answer", "request") + "$i; done; sleep 300",
        }
    )
    project.up()
    project.write("answer1", "")
    logged(project, "a", "answer 3")
    said = [f"{word} {i}" for i in "123" for word in ("request", "answer")]
    assert texts(mcp.text("atlas_logs")) == said
    assert texts(mcp.text("atlas_logs_search", query="e")) == said


@pytest.mark.parametrize("size", [None, 1000])
@pytest.mark.parametrize("query", ["NEEDLE", "/needle.*/", "/.*needle/"])
def test_a_clipped_line_shows_its_match(project, mcp, query, size):
    append(project, "api", f"start {'é ' * 2500}the needle here {'z ' * 2500}")
    [text] = texts(reply := mcp.text("atlas_logs_search", query=query, max_bytes=size))
    assert text.startswith("start é") and "the needle here" in text and text.endswith("[clipped]")
    assert len(text) < 2000 and len(reply.encode()) <= (size or 40000)


def test_one_server_follows_a_log_from_run_to_run(project, mcp):
    """It remembers which run a log was, and must not go by that alone."""
    project.configure({"api": quick(f"{COUNT_RUNS}; echo run $run")})
    project.up()
    for run in 1, 2, 3:
        logged(project, "api", f"run {run}")
        for _ in range(2):
            first = mcp.text("atlas_logs", service="api").split("\n")[0]
            assert re.fullmatch(rf"\[api:1] .* run {run}", first)
        restart(project)
    project.down()
    mcp.text("atlas_logs", service="api")
    rotate(project, "api")
    write_log(project, "api", [stamped("another runner's")])
    assert texts(mcp.text("atlas_logs", service="api")) == ["another runner's"]


def test_runs_reach_back(project, mcp):
    project.configure({"api": quick(f"{COUNT_RUNS}; echo run $run")})
    project.up()
    project.reach("api", "running")
    cursor = mcp.text("atlas_logs_follow").split()[-1]
    for _ in range(3):
        restart(project)

    def tags(tool, **arguments):
        return re.findall(r"^\[(.*):1\] .* run (\d)$", mcp.text(tool, **arguments), re.M)

    every = [("api (run 1)", "1"), ("api (run 2)", "2"), ("api (prev run)", "3"), ("api", "4")]
    assert tags("atlas_logs") == tags("atlas_logs", since_minutes=5) == every[3:]
    assert tags("atlas_logs", runs=3) == every[1:]
    assert tags("atlas_logs", since_minutes=2000) == every
    assert tags("atlas_logs_search", query="run", runs=99) == every
    assert tags("atlas_logs_search", query="run", include_previous=True) == every[2:]
    assert tags("atlas_logs_follow", cursor=cursor) == every[1:]
    assert project.atlas("logs", "--runs", "all", "-g", "run").stdout.count("] run") == 4

    (project.logs / "history/api/1.1.log").unlink()
    assert "older lines of api are gone" in mcp.text("atlas_logs", runs=99)
    assert "gone" not in mcp.text("atlas_logs", runs=3)
    assert "gone" in mcp.text("atlas_logs_follow", cursor=cursor)


def test_exclude_and_where(project, mcp):
    project.configure({})
    lines = [
        '{"level":"info","status":200,"req":{"id":"abc"},"path":"/health"}',
        '{"level":"error","status":503,"req":{"id":"abc"},"msg":"upstream down"}',
        "level=error status=500 req.id=def msg=boom password=opensesame1",
        "TypeError: no cart",
        "    at health (a.js:1:1)",
    ]
    cursor = mcp.text("atlas_logs_follow").split()[-1]
    append(project, "api", *lines)
    lines[2] = lines[2].replace("opensesame1", "[masked]")
    assert texts(mcp.text("atlas_logs", where="status>=500")) == lines[1:3]
    assert texts(mcp.text("atlas_logs", where="req.id=abc", exclude="HEALTH")) == lines[1:2]
    assert texts(mcp.text("atlas_logs", level="error", exclude="/health|boom/")) == lines[1:2]
    assert texts(mcp.text("atlas_logs_search", query="error", where="status=500")) == lines[2:3]
    assert texts(mcp.text("atlas_logs_follow", cursor=cursor, where="status<300")) == lines[:1]
    assert "cart" not in mcp.text("atlas_errors", exclude="health")
    assert project.atlas("logs", "-w", "status>=500", "-x", "boom").stdout.count("\n") == 1
    assert mcp.error("atlas_logs", where="status").startswith("invalid where")
    assert mcp.error("atlas_logs", exclude="/(/").startswith("exclude: invalid regex")
    for form, arguments in [("password={}", "where"), ("password!={}", "where"), ("{}", "exclude")]:
        right, wrong = (
            mcp.text("atlas_logs", **{arguments: form.format(guess)})
            for guess in ("opensesame1", "opensesame2")
        )
        assert right == wrong


def test_what_the_first_release_left_opens_whole(project, mcp):
    then = int(time.time()) - 30 * 86400
    trace = ["Traceback (most recent call last):", '  File "a.py", line 1, in f', "KeyError: 'x'"]
    left = {
        "api.prev": ["first run"],
        "api": ["second run", "paying with [masked:PAY_API_KEY]"],
        "web": ["Zürich", *trace],
        "action-greet": ["hello"],
    }
    for i, (stem, lines) in enumerate(left.items()):
        write_log(project, stem, [stamped(line, then + i) for line in lines], modified=then + i)
    entry = {"ts": "2026-01-01T08:36:46.220+00:00", "caller": "human", "result": "allowed"}
    write_log(project, "atlas-audit", [json.dumps(entry | {"tool": "run_action", "target": "g"})])
    project.configure({"api": QUICK, "web": QUICK})
    everything = [line for lines in left.values() for line in lines]
    assert texts(mcp.text("atlas_logs", runs=9)) == everything
    assert "KeyError" in sections(mcp)[0] and "journal" not in mcp.text("atlas_errors")

    for _ in range(2):
        project.up()
        restart(project)
        project.reach("web", "running")
        project.down()
    assert [text for text in texts(mcp.text("atlas_logs", runs=9)) if text != "up"] == everything
    current, [earlier] = sections(mcp)
    assert current == "(no current errors)"
    assert time.strftime("%F %T", time.localtime(then + 2)) in earlier
    audit = re.findall(r"human (\w+)", mcp.text("atlas_logs", service="audit"))
    assert audit == ["run_action", "restart_service", "restart_service"]


@pytest.mark.parametrize("restarts", [0, 1])
def test_another_runners_status_says_whether_its_last_restart_mended(project, mcp, restarts):
    append(project, "api.prev", "ERROR db down")
    append(project, "api", "up")
    status = {"services": {"api": {"state": "running", "restarts": restarts}}}
    project.write(".logs/.tui-status.json", json.dumps(status))
    current, earlier = sections(mcp)
    assert ("db down" in current, len(earlier)) == (bool(restarts), 1 - restarts)


def test_lost_side_files_are_admitted_and_made_again(project, mcp):
    talk = "(while :; do echo tick; sleep 0.05; done) &"
    once = "[ -e ran ] || { touch ran; echo 'ERROR db down'; exit 1; }"
    project.configure({"api": quick(f"{once}; {talk}", restart="on_failure")})
    project.up()
    project.reach("api", "running")
    (project.logs / "history/api/journal").unlink()
    current, earlier = sections(mcp)
    assert "db down" in current and "journal of api is incomplete" in current and earlier == []
    shutil.rmtree(project.logs / "history")
    assert "db down" in sections(mcp)[0]
    until(lambda: list(project.logs.glob("history/api/*.times")))
    assert "db down" in sections(mcp)[0]
    restart(project)
    assert "db down" in sections(mcp)[1][0]


# Each line names its run and its place in it. A line on the pipe is an order.
WORKER = """
import os, sys
number = 0
def say(count):
    global number
    lines = (f"pid {os.getpid()} {n} {'.' * 86}\\n" for n in range(number, number + count))
    sys.stdout.write("".join(lines))
    sys.stdout.flush()
    number += count
orders = open(os.open(sys.argv[1], os.O_RDWR))
say(1)
for order in orders:
    say(int(order.split()[1]))
    open(f"{sys.argv[1]}.done", "w").close()
    if order.startswith("crash"):
        sys.exit(1)
"""


def disk_use(path):
    total = 0
    for entry in [path, *path.rglob("*")]:
        with contextlib.suppress(FileNotFoundError):
            total += entry.lstat().st_blocks * 512 * (entry.name != "filler")
    return total


@pytest.fixture
def own_disk(project):
    """Whether .logs is a small file system of its own, which a test may fill."""
    project.logs.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", project.logs]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0
    yield mounted
    project.atlas("down", check=False)
    if mounted:
        subprocess.run(["umount", "--lazy", project.logs], check=True)


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 12))]
)
def test_every_kept_line_is_there_once_and_in_order(project, own_disk, seed):
    chance, limit, names = random.Random(seed), 2 << 20, ["loud", "quiet"]
    project.write("worker.py", WORKER)
    for name in names:
        os.mkfifo(project.root / name)
    row = {"restart": "on_failure", "ready_log": " 0 "}
    services = {name: row | {"command": f"exec python3 -S worker.py {name}"} for name in names}
    project.configure(services, logs={"max_size": "2M"})
    project.up()
    runner, filler = project.status()["pid"], project.logs / "filler"

    def order(name, text, meanwhile=lambda: None):
        with open(project.root / name, "w") as pipe:
            pipe.write(f"{text}\n")
        meanwhile()
        until((project.root / f"{name}.done").exists)
        (project.root / f"{name}.done").unlink()

    def kill_logger():
        os.kill(until(lambda: named(runner, "atlas-logger")), signal.SIGKILL)

    def flood(meanwhile=lambda: None):
        order("loud", f"say {chance.randrange(3000, 20000)}", meanwhile)

    def fill_disk():
        with contextlib.suppress(OSError), open(filler, "wb", buffering=0) as file:
            while own_disk:
                file.write(bytes(4096))
        flood()
        ask(project, "restart_service", service="loud")
        ask(project, "info")
        filler.unlink()
        project.reach("loud", "running")

    def crash():
        order("loud", "crash 1")
        until(lambda: history(project, "loud")[0]["cause"] == "exit")
        project.reach("loud", "running")

    steps = [flood, lambda: flood(kill_logger), lambda: restart(project, "loud")] * 3 + [fill_disk]
    chance.shuffle(steps)
    order("quiet", "say 50")
    project.reach("loud", "running")
    for step in [crash, *steps]:
        step()
        assert disk_use(project.logs) <= limit
    project.down()

    done = project.atlas("logs", "--runs", "all", "-n", "all", "--json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["timestamp"] for row in rows] == sorted(row["timestamp"] for row in rows)
    last, pid_of_run = {}, {}
    for row, later in zip(rows, [*rows[1:], None], strict=True):
        run = (row["service"], row["run"])
        if not (line := re.fullmatch(r"pid (\d+) (\d+) \.{86}", row["text"])):
            # A line that a killed logger had half read lies next to its warning.
            assert "atlas: warning" in row["text"] + later["text"] or last[run][1], row
            last[run] = (last.get(run, (-1,))[0], True)
            continue
        number, (before, excused) = int(line[2]), last.get(run, (-1, False))
        assert pid_of_run.setdefault(run, line[1]) == line[1] and number > before
        assert number == before + 1 or excused or row["line_no"] == 1, row
        last[run] = (number, False)
    assert len(set(pid_of_run.values())) == len(pid_of_run)
    assert last["quiet", 1][0] == 50 and last["loud", 1][0] == 1
    assert len(rows) > 5000 and "older lines of loud are gone" in done.stderr
