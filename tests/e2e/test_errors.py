"""Levels, stack traces and atlas_errors."""

import re
import shlex
import sys
import time
from pathlib import Path

import pytest
from harness import until

HEADING = re.compile(r"\[(.+):(\d+)\] count (\d+), first (.+), last (.+)")


def stamp(seconds_ago=0):
    return time.strftime("%H:%M:%S", time.localtime(time.time() - seconds_ago))


def stamped(lines, seconds_ago=0, stream="stderr"):
    prefix = f"{stamp(seconds_ago)} [{stream}] "
    return "".join(f"{prefix}{line}\n" for line in lines)


def texts(reply):
    return [line.split("] ", 2)[2] for line in reply.split("\n")]


def entries(reply):
    """Each entry of an atlas_errors reply as (service, line number, count, lines)."""
    found = []
    for line in reply.split("\n"):
        if heading := HEADING.fullmatch(line):
            found.append((heading[1], int(heading[2]), int(heading[3]), []))
        elif found:
            assert line.startswith("  ")
            found[-1][3].append(line[2:])
    return found


def word(number):
    """A different word, with no digit in it, for each number."""
    return "w" + "".join("ghijklmnop"[int(digit)] for digit in str(number))


def run(project, command):
    project.configure({"api": f"{command}; echo the end; sleep 300"})
    project.up()
    until(lambda: "the end" in project.log("api"))


@pytest.fixture(autouse=True)
def configured(project):
    project.configure({"api": "true", "web": "true"})


def test_a_real_traceback_comes_whole(project, mcp):
    crash = shlex.join([sys.executable, "-c", "import json; json.loads('{')"])
    run(project, f"echo 'INFO starting'; {crash}; echo 'INFO carrying on'")
    trace = until(lambda: (log := project.log("api")) and "Error:" in "".join(log) and log)
    trace = [line for line in trace if not line.startswith(("INFO", "the end"))]

    assert trace[0].startswith("Traceback")
    assert texts(mcp.text("atlas_logs", level="error")) == trace
    [(service, _, count, lines)] = entries(reply := mcp.text("atlas_errors"))
    assert (service, count, lines[:2], lines[-1]) == ("api", 1, trace[:2], trace[-1])
    assert "  (3 library frames)" in lines
    assert len(reply) < 2000


def test_a_message_of_several_lines_comes_whole(project, mcp):
    message = ["ValueError: bad settings", "port is no number", "", "see the manual"]
    raising = "raise ValueError({!r})".format("\n".join(message).removeprefix("ValueError: "))
    request = '127.0.0.1 - - "GET / HTTP/1.1" 200 -'
    run(project, f"{shlex.join([sys.executable, '-c', raising])}; echo '{request}' >&2")
    until(lambda: request in project.log("api"))
    [(_, _, _, lines)] = entries(mcp.text("atlas_errors"))
    assert lines[-4:] == message


@pytest.mark.parametrize(
    "trace",
    [
        ["TypeError: no id", "    at {name} (/srv/a.js:{n}:2)", "    at next (/srv/b.js:1:2)"],
        ["java.lang.NullPointerException", "\tat shop.A.{name}(A.java:{n})"],
        ["Traceback (most recent call last):", '  File "a.py", line {n}, in {name}', "KeyError"],
        ["panic: nil map", "", "goroutine {n} [running]:", "main.f()", "\t/srv/{name}.go:{n} +0x4"],
        ["fail: Shop.Worker[0]", "      Could not {name} order {n} in {n} ms"],
    ],
)
def test_the_same_first_line_can_be_different_errors(project, mcp, trace):
    names = ["load", "save", "load"]
    lines = [line.format(name=name, n=n) for n, name in enumerate(names) for line in trace]
    project.write(".logs/api.log", stamped(lines))
    assert [entry[2] for entry in entries(mcp.text("atlas_errors"))] == [1, 2]


def test_a_declared_level_beats_stray_words(project, mcp):
    lines = [
        'level=info msg="sweep done" error=none failed=0',
        "GET /api/errors 200",
        '{"level":40,"msg":"error budget is low"}',
        '{"level":50,"msg":"card declined"}',
        "compiled with 0 errors",
    ]
    project.write(".logs/api.log", stamped(lines))
    assert texts(mcp.text("atlas_logs", level="error")) == lines[3:4]
    assert texts(mcp.text("atlas_logs", level="warn")) == lines[2:4]


def test_the_other_stream_stays_out_of_a_trace(project, mcp):
    trace = ["TypeError: no cart", "    at a (a.js:1:1)", "    at b (b.js:2:2)"]
    other = stamped(["    tick"], stream="stdout")
    project.write(".logs/api.log", other.join(stamped([line]) for line in trace))
    assert texts(mcp.text("atlas_logs", level="error")) == trace
    assert entries(mcp.text("atlas_errors")) == [("api", 1, 1, trace)]


def test_repeats_cost_one_entry(project, mcp):
    run(
        project,
        "echo 'ERROR CACHE_URL is not set'; "
        'for i in $(seq 1 3000); do echo "ERROR cache unreachable, attempt $i"; done',
    )
    found = entries(mcp.text("atlas_errors", service="api"))
    found.sort(key=lambda entry: entry[2])
    assert [entry[2:] for entry in found] == [
        (1, ["ERROR CACHE_URL is not set"]),
        (3000, ["ERROR cache unreachable, attempt 3000"]),
    ]
    assert project.log("api")[found[1][1] - 1] == "ERROR cache unreachable, attempt 3000"


def test_traces_are_counted_once_across_blocks(project, mcp):
    def trace(number, cause):
        frames = ['  File "a.py", line 1, in load', "    error = fail()"] * (number % 40 + 1)
        return ["Traceback (most recent call last):", *frames, f"{cause}: {number}"]

    causes = ["KeyError", "ValueError"]
    log = "".join(stamped(trace(n, causes[n % 2])) for n in range(2000))
    project.write(".logs/api.log", log)
    assert sorted(entry[2:] for entry in entries(mcp.text("atlas_errors"))) == [
        (1000, [*trace(1, "")[:5], "  (37 repeated frames)", "KeyError: 1998"]),
        (1000, [*trace(1, "")[:5], "  (38 repeated frames)", "ValueError: 1999"]),
    ]


def test_order_times_and_filters(project, mcp):
    old, new = stamped(["ERROR job 1 lost"], 3600), stamped(["ERROR job 2 lost"], 10)
    project.write(".logs/api.log", old + stamped(["ERROR disk full"], 1800) + new)
    project.write(".logs/web.log", stamped(["ERROR job 3 lost"], 900))

    reply = mcp.text("atlas_errors")
    assert [entry[:3] for entry in entries(reply)] == [("api", 3, 2), ("web", 1, 1), ("api", 2, 1)]
    heading = HEADING.match(reply)
    assert (heading[4][-8:], heading[5][-8:]) == (old[:8], new[:8])

    assert [e[:3] for e in entries(mcp.text("atlas_errors", since_minutes=5))] == [("api", 3, 1)]
    assert [e[:3] for e in entries(mcp.text("atlas_errors", service="web"))] == [("web", 1, 1)]
    assert mcp.text("atlas_errors", limit=1).startswith("(2 older distinct errors left out")


def test_no_errors_and_no_log(project, mcp):
    assert mcp.text("atlas_errors") == "(no errors)"
    project.write(".logs/api.log", stamped(["WARN slow"]))
    assert mcp.text("atlas_errors") == "(no errors)"
    assert "no log file for service 'db'" in mcp.error("atlas_errors", service="db")


def test_very_many_distinct_errors(project, mcp):
    lines = [f"ERROR {word(n)} broke{' badly' * 100}" for n in range(5000)]
    project.write(".logs/api.log", stamped([lines[-1], *lines[:-20]], 60) + stamped(lines[-20:]))

    reply = mcp.text("atlas_errors")
    assert reply.startswith("(over 980 older distinct errors left out; raise limit")
    assert [entry[2] for entry in entries(reply)] == [1] * 19 + [2]

    reply = mcp.text("atlas_errors", limit=500)
    assert 250_000 < len(reply) <= 256 * 1024
    assert "raise max_bytes" in reply.split("\n")[0]


def test_a_huge_trace_keeps_its_cause_and_hides_nothing(project, mcp):
    frames = [f'  File "{"deep/" * 20}a.py", line {n}, in f' for n in range(380)]
    trace = ["Traceback (most recent call last):", *frames, "RecursionError: too deep"]
    project.write(".logs/api.log", stamped(["ERROR disk full", "INFO next", *trace]))

    reply = mcp.text("atlas_errors")
    huge, small = (entry[3] for entry in entries(reply))
    assert len(reply) <= 40_000
    assert huge[:-2] == trace[: len(huge) - 2]
    assert huge[-2:] == [
        f"({len(trace) - len(huge) + 1} lines left out; raise max_bytes)",
        trace[-1],
    ]
    assert small == ["ERROR disk full"]
    assert entries(mcp.text("atlas_errors", max_bytes=100_000))[0][3] == trace


def test_the_smallest_reply_size_holds(project, mcp):
    project.write(".logs/api.log", stamped(["ERROR one"], 9) + stamped(["ERROR " + "é" * 3000]))
    reply = mcp.text("atlas_errors", max_bytes=1000)
    assert len(reply.encode()) <= 1000
    assert reply.startswith("(1 older distinct error left out")
    assert reply.endswith("é… [clipped]")


TRANSCRIPTS = Path(__file__).with_name("transcripts")


def replay(project, name, service="api"):
    lines = (TRANSCRIPTS / f"{name}.txt").read_text().splitlines()
    now, streams = stamp(), {"1": "stdout", "2": "stderr"}
    log = "".join(f"{now} [{streams[line[0]]}] {line[2:]}\n" for line in lines)
    project.write(f".logs/{service}.log", log)


def test_real_failures_come_first_with_cause_and_place(project, mcp):
    wrong = {}
    for row in (TRANSCRIPTS / "expect.tsv").read_text().splitlines()[2:]:
        name, count, *wanted = row.split("\t")
        replay(project, name, name)
        reply = mcp.text("atlas_errors", service=name)
        found = entries(reply)
        first = "\n".join(found[0][3]) if found else ""
        if len(found) != int(count) or len(reply.encode()) > 2048:
            wrong[name] = reply
        if not all(text in first for text in wanted):
            wrong[name] = reply
    assert wrong == {}


def test_library_frames_fold_and_the_projects_stay(project, mcp):
    replay(project, "fastapi-keyerror")
    [(_, _, _, lines)] = entries(mcp.text("atlas_errors"))
    assert lines[2:4] == [
        "  (26 library frames: uvicorn, fastapi, starlette)",
        '  File "/app/main.py", line 4, in i',
    ]
    assert mcp.text("atlas_logs", level="error").count('File "') == 27


def test_a_chained_traceback_keeps_its_hint(project, mcp):
    def trace(error):
        return [
            "Traceback (most recent call last):",
            '  File "/srv/views.py", line 3, in orders',
            f'{error}: column "nope" does not exist',
            "LINE 1: select nope from orders",
            "               ^",
            'HINT:  Perhaps you meant to reference the column "orders.name".',
        ]

    chain = ["", "The above exception was the direct cause of the following exception:", ""]
    lines = [*trace("psycopg.errors.UndefinedColumn"), *chain, *trace("db.ProgrammingError")]
    for stream in ("stdout", "stderr"):
        project.write(".logs/api.log", stamped(lines, stream=stream))
        assert entries(mcp.text("atlas_errors")) == [("api", 1, 1, lines)]


def test_what_tells_most_comes_first(project, mcp):
    crash = ["TypeError: no cart", "    at total (/srv/cart.js:3:1)"]
    project.write(".logs/api.log", stamped(["ERROR disk is slow"], 600) + stamped(crash, 32))
    project.write(
        ".logs/web.log", stamped(["ERROR api is away"], 30) + stamped(["GET /cart 502 3 ms"], 1)
    )
    assert [entry[3] for entry in entries(mcp.text("atlas_errors"))] == [
        crash,
        ["ERROR api is away"],
        ["ERROR disk is slow"],
        ["GET /cart 502 3 ms"],
    ]


def test_a_trace_longer_than_the_margin_keeps_its_cause(project, mcp):
    recursion = "def a(): b()\ndef b(): a()\nimport sys; sys.setrecursionlimit(3000); a()"
    run(project, shlex.join([sys.executable, "-c", recursion]))
    until(lambda: "RecursionError" in "".join(project.log("api")))
    [(_, _, _, lines)] = entries(reply := mcp.text("atlas_errors"))
    assert lines[-1].startswith("RecursionError")
    assert len(reply) < 2048


def test_the_lines_around_an_error_are_masked(project, mcp):
    stack = r'{"level":50,"stack":"Error: no\n    at f (/a.js:1:2)\ntoken=canary1"}'
    project.write(".logs/api.log", stamped(["using password=canary2", "exit status 1"], 99))
    project.write(".logs/web.log", stamped([stack]))
    reply = mcp.text("atlas_errors")
    assert "using password=[masked]" in reply
    assert "canary" not in reply


def test_steady_output_and_lists_of_complaints_stay_apart(project, mcp):
    steady = [f"handled request {n}" for n in range(30)]
    project.write(".logs/api.log", stamped([*steady, "could not save order 7", *steady]))
    assert entries(mcp.text("atlas_errors")) == [("api", 31, 1, ["could not save order 7"])]

    project.write(".logs/api.log", stamped([f"{word(n)} failed" for n in range(12)]))
    assert sum(len(entry[3]) == 1 for entry in entries(mcp.text("atlas_errors"))) >= 9
