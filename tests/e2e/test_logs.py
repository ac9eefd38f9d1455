"""atlas_logs and atlas_logs_search."""

import calendar
import json
import os
import resource
import threading

import pytest
from client import text_of
from harness import until
from logfiles import NOW, append, rotate, stamped, texts, write_log

DAY = 86400
FILLER = [stamped(f"request {i} served from the cache in good time") for i in range(30000)]


def test_tail_is_tagged_and_merged_by_time(project, mcp):
    down = stamped("ERROR db down", NOW - 7, "stderr")
    write_log(project, "api", [stamped("up", NOW - 9), down, "  at main", stamped("ok", NOW - 1)])
    write_log(project, "web", [stamped("warn: slow", NOW - 5)])
    write_log(project, "web.prev", [stamped("old")])
    write_log(project, ".hidden", [stamped("hidden")])
    assert mcp.text("atlas_logs", lines=4).split("\n") == [
        f"[api:2] {down}",
        "[api:3]   at main",
        f"[web:1] {stamped('warn: slow', NOW - 5)}",
        f"[api:4] {stamped('ok', NOW - 1)}",
    ]
    assert texts(mcp.text("atlas_logs", level="WARNING", service="web")) == ["warn: slow"]
    assert mcp.text("atlas_logs", level="error", service="web") == "(no matching log lines)"


def test_a_project_that_never_ran_has_no_lines(project, mcp):
    project.configure({})
    assert mcp.text("atlas_logs") == "(no matching log lines)"
    assert mcp.text("atlas_logs_search", query="x") == "(no matches)"


def test_bad_arguments_are_named(project, mcp):
    append(project, "web", "x")
    append(project, "api", "x")
    missing = "no log file for service 'db'. Services with logs: api, web"
    assert mcp.error("atlas_logs", service="db") == missing
    assert mcp.error("atlas_logs_search", service="db", query="x") == missing
    assert mcp.error("atlas_logs", service="../x") == "invalid service name '../x'"
    assert mcp.error("atlas_logs", level="loud") == "invalid level 'loud' (use error or warn)"
    assert mcp.error("atlas_logs_search") == "missing required arg: query"
    assert mcp.error("atlas_logs_search", query="/(/").startswith("invalid regex: ")
    assert "longer than 4096 bytes" in mcp.error("atlas_logs_search", query="x" * 4097)


def test_links_and_pipes_are_not_read(project, mcp):
    append(project, "api", "mine")
    private = project.write("private", "theirs\n")
    (project.logs / "soft.log").symlink_to(private)
    os.link(private, project.logs / "hard.log")
    os.mkfifo(project.logs / "pipe.log")
    assert mcp.text("atlas_logs") == f"[api:1] {stamped('mine')}"
    for name in ("soft", "hard", "pipe"):
        assert f"{name}.log" in mcp.error("atlas_logs", service=name)


def test_actions_and_the_audit_log(project, mcp):
    append(project, "action-run-checks", "passed")
    entry = {"ts": "2027-01-01T10:00:05.120+01:00", "tool": "stop_service", "target": "api"}
    refused = {"caller": "agent", "client": "a\nb/1", "result": "denied", "detail": "policy"}
    entries = [entry | {"caller": "human", "result": "allowed"}, entry | refused]
    write_log(project, "atlas-audit", map(json.dumps, entries))
    for service in ("action:Run checks", "action-run-checks", None):
        assert (
            mcp.text("atlas_logs", service=service) == f"[action-run-checks:1] {stamped('passed')}"
        )
    assert mcp.text("atlas_logs", service="audit").split("\n") == [
        "10:00:05 human stop_service api -> allowed",
        "10:00:05 agent [a b/1] stop_service api -> denied: policy",
    ]
    found = mcp.text("atlas_logs_search", service="audit", query="denied")
    assert found == f"[atlas-audit:2] {json.dumps(entries[1])}"


def test_since_minutes_tells_days_apart(project, mcp):
    times = [NOW - DAY - 30, NOW - DAY // 2, NOW - 1800, NOW - 30]
    write_log(project, "api", [stamped(str(i), when) for i, when in enumerate(times)])
    write_log(project, "old", [stamped("stale", NOW - 20)], modified=NOW - 2 * DAY - 20)
    assert texts(mcp.text("atlas_logs", since_minutes=20)) == ["3"]
    assert texts(mcp.text("atlas_logs", since_minutes=1440)) == ["1", "2", "3"]
    assert texts(mcp.text("atlas_logs", since_minutes=1500)) == ["0", "1", "2", "3"]
    assert texts(mcp.text("atlas_logs")) == ["stale", "0", "1", "2", "3"]


def test_a_short_log_can_span_a_day(project, mcp):
    times = [NOW - DAY - 60, NOW - DAY // 2, NOW - 5]
    write_log(
        project,
        "api",
        [stamped(t, when) for t, when in zip(["ERROR x", "a", "b"], times, strict=True)],
    )
    assert mcp.text("atlas_logs", level="error", since_minutes=20) == "(no matching log lines)"


def test_a_log_modified_in_the_future_is_not_the_newest(project, mcp):
    write_log(project, "api", [stamped("old", NOW - 7200)], modified=NOW + 2 * DAY)
    write_log(project, "web", [stamped("new")])
    assert texts(mcp.text("atlas_logs")) == ["old", "new"]
    assert texts(mcp.text("atlas_logs", since_minutes=60)) == ["new"]


def test_a_byte_order_mark_hides_no_stamp(project, mcp):
    first = stamped("first password=opensesame1", NOW - 7200)
    write_log(project, "api", [f"\ufeff{first}", stamped("last")])
    found = mcp.text("atlas_logs_search", query="/^\\d.*first/")
    assert found == f"[api:1] {first.replace('opensesame1', '[masked]')}"
    assert texts(mcp.text("atlas_logs", since_minutes=60)) == ["last"]


def test_merging_survives_the_clocks_going_back(project, serve):
    end = calendar.timegm((2026, 11, 1, 6, 20, 0))
    write_log(project, "a", ["01:40:00 [stdout] 1", "01:10:00 [stdout] 3"], modified=end - 600)
    write_log(project, "b", ["01:50:00 [stdout] 2", "01:20:00 [stdout] 4"], modified=end)
    mcp = serve(env={"TZ": "EST5EDT,M3.2.0,M11.1.0"})
    assert texts(mcp.text("atlas_logs")) == ["1", "2", "3", "4"]


def test_a_level_brings_the_whole_trace(project, mcp):
    command = "echo 'INFO starting'; python3 -c \"import json; json.loads('{')\""
    project.configure({"api": f"{command}; echo 'INFO carrying on'; sleep 300"})
    project.up()
    until(lambda: "INFO carrying on" in project.log("api"))
    trace = [line for line in project.log("api") if not line.startswith("INFO")]
    assert "JSONDecodeError" in trace[-1]
    assert texts(mcp.text("atlas_logs", service="api", level="error")) == trace


@pytest.mark.parametrize(
    "arguments, asked, size",
    [({}, 100, 40000), ({"lines": 2000}, 2000, 256 << 10), ({"max_bytes": 5000}, 100, 5000)],
)
def test_a_reply_keeps_the_newest_lines_that_fit(project, mcp, arguments, asked, size):
    append(project, "api", *(f"{i} {'ab ' * 500}" for i in range(3000)))
    reply = mcp.text("atlas_logs", **arguments)
    notice, *lines = reply.split("\n")
    assert size - 1800 < len(reply.encode()) <= size
    assert notice.startswith(f"({asked - len(lines)} earlier lines left out")
    assert "max_bytes" in notice
    assert lines[-1].startswith("[api:3000] ")


def test_long_and_broken_lines(project, mcp):
    long = "é" * 3000 + "needle"
    project.write(".logs/api.log", f"{long}\n{'y ' * 1500000}\n".encode() + b"bad \xff\r\nlast")
    assert mcp.text("atlas_logs").split("\n") == [
        f"[api:1] {'é' * 2000}… [clipped]",
        f"[api:2] {'y ' * 1000}… [clipped]",
        "[api:3] bad \ufffd",
        "[api:4] last",
    ]
    assert (
        mcp.text("atlas_logs_search", query="/bad .$|LAST/") == "[api:3] bad \ufffd\n[api:4] last"
    )
    reply = mcp.text("atlas_logs_search", query="ÉNEEDLE", max_bytes=1000)
    assert reply.startswith("[api:1] é") and len(reply.encode()) <= 1000


def test_search_returns_the_newest_hits_of_all_logs(project, mcp):
    write_log(project, "a", [stamped("hit a.1", NOW - 9), stamped("HIT a.2", NOW - 1)])
    write_log(project, "z", [stamped("hit z.1", NOW - 8), stamped("hit z.2", NOW - 2)])
    assert texts(mcp.text("atlas_logs_search", query="hit", limit=2)) == ["hit z.2", "HIT a.2"]
    assert texts(mcp.text("atlas_logs_search", query="/Z\\.1|nothing/")) == ["hit z.1"]
    assert mcp.text("atlas_logs_search", query="h.t") == "(no matches)"
    assert mcp.text("atlas_logs_search", query="//") == "(no matches)"


def test_search_of_the_previous_run(project, mcp):
    append(project, "api", "boom 1")
    rotate(project, "api")
    assert mcp.text("atlas_logs_search", query="boom", service="api") == "(no matches)"
    append(project, "api", "boom 2")
    assert mcp.text("atlas_logs_search", query="boom", include_previous=True).split("\n") == [
        f"[api (prev run):1] {stamped('boom 1')}",
        f"[api:1] {stamped('boom 2')}",
    ]


def test_context_shows_no_line_twice(project, mcp):
    append(project, "api", *("hit" if i in (1, 4, 10) else "-" for i in range(1, 11)))
    reply = mcp.text("atlas_logs_search", query="hit", context=2)
    assert [line.split()[0] for line in reply.split("\n")] == [
        *(f"[api:{i}]" for i in range(1, 7)),
        "--",
        *(f"[api:{i}]" for i in range(8, 11)),
    ]


def test_context_does_not_crowd_out_the_hit(project, mcp):
    append(project, "api", *["ab " * 600] * 5, "hit", *["ab " * 600] * 5)
    reply = mcp.text("atlas_logs_search", query="hit", context=3, max_bytes=4000)
    assert len(reply.encode()) <= 4000
    assert [line.split()[0] for line in reply.split("\n")[1:-1]] == [
        f"[api:{n}]" for n in (6, 7, 8)
    ]
    assert reply.startswith("(3 earlier lines left out")
    assert reply.endswith("\n(1 later line left out)")


@pytest.mark.parametrize("query", ["/user.*error.*timeout/", "/zebra|.*(user|id).+error.*timeout/"])
def test_words_with_gaps_are_found_in_long_lines(project, mcp, query):
    dump = json.dumps([{"id": i, "user": "bob", "error": None} for i in range(350)])
    append(project, "api", f"user error timeout {dump}", *[f"timeout {dump}"] * 200)
    reply = mcp.text("atlas_logs_search", query=query)
    assert reply.startswith("[api:1] ") and "\n" not in reply


def test_a_query_learns_nothing_about_a_secret(project, serve):
    append(project, "api", "db password=opensesame1 ok")
    append(project, "web", "db password=xq7 ok")
    mcp = serve()
    for query in ("opensesame", "/password=(o|\\[m)/", "/=.{8} ok/", "/=\\w{11}/", "masked", "ask"):
        api, web = (mcp.text("atlas_logs_search", query=query, service=s) for s in ("api", "web"))
        assert texts(api) == texts(web)
    assert (
        texts(mcp.text("atlas_logs_search", query="=[masked]")) == ["db password=[masked] ok"] * 2
    )
    assert "opensesame1" in serve("--no-mask").text("atlas_logs_search", query="opensesame")


def test_a_failing_regex_learns_nothing_either(project, mcp):
    append(project, "api", f"{'a' * 60}! password=opensesame1")
    for guess in ("opens", "closa"):
        assert mcp.text("atlas_logs_search", query=f"/(a+)+{guess}/") == "(no matches)"
    assert "simplify" in mcp.error("atlas_logs_search", query="/(a+)+passw/")


def test_a_log_of_one_huge_line(project, mcp):
    project.write(".logs/api.log", b"x " * (20 << 20))
    assert mcp.text("atlas_logs") == f"[api:1] {'x ' * 1000}… [clipped]"


@pytest.mark.parametrize(
    "query, line, count",
    [
        ("/(a+)+$/", "a" * 60 + "!", 1),
        pytest.param("/(a+)+$/", "a" * 21 + "!", 50000, marks=pytest.mark.long),
        pytest.param("/(.*.*.*.*)[xy]\\W/", "x" + "a" * 900000, 4, marks=pytest.mark.long),
        pytest.param("/(?=\\S*\\s)[xy]/", "x" * 1000000, 40, marks=pytest.mark.long),
    ],
    ids=["one line", "many lines", "long lines", "uncounted steps"],
)
def test_an_explosive_regex_ends(project, mcp, query, line, count):
    write_log(project, "api", [line] * count)
    search = mcp.begin_tool("atlas_logs_search", query=query)
    assert mcp.json("atlas_status")["running"] is False
    result = mcp.reply(search, timeout=10)["result"]
    assert result["isError"] and "simplify" in text_of(result)


def test_what_is_remembered_follows_the_file(project, mcp):
    def found():
        reply = mcp.text("atlas_logs_search", query="needle")
        return [line.split()[0] for line in reply.split("\n") if line.startswith("[")]

    path = write_log(project, "api", FILLER, modified=NOW - 1)
    assert found() == []
    append(project, "api", "needle")
    assert found() == ["[api:30001]"]
    with path.open("r+b") as log:
        log.seek(sum(len(line) + 1 for line in FILLER[:7000]))
        log.write(b"needle\n")
    os.utime(path, (NOW + 1, NOW + 1))
    assert found() == ["[api:7001]", "[api:30002]"]
    write_log(project, "api", ["", "needle", *FILLER, *FILLER])
    assert found() == ["[api:2]"]
    write_log(project, "api", [*FILLER[:9000], "needle"])
    assert found() == ["[api:9001]"]
    rotate(project, "api")
    write_log(project, "api", [*FILLER[:100], "needle", *FILLER])
    assert found() == ["[api:101]"]


@pytest.mark.parametrize("how", ["truncate", "rotate", "delete"])
def test_logs_may_change_during_a_call(project, mcp, how):
    lines = [f"needle {i}" if i % 7001 == 0 else line for i, line in enumerate(FILLER, 1)]
    content = write_log(project, "api", lines).read_bytes()
    path = project.logs / "api.log"
    done = threading.Event()

    def churn():
        while not done.wait(0.002):
            if how == "rotate":
                rotate(project, "api")
            elif how == "delete":
                path.unlink()
            path.write_bytes(content)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for i in range(100):
            result = mcp.result("atlas_logs_search", query=f"/needle|unseen{i}/")
            reply = text_of(result)
            if result["isError"]:
                assert "while it was" in reply
            elif reply != "(no matches)":
                whole = "\n".join(f"[api:{n}] needle {n}" for n in range(7001, 30000, 7001))
                assert whole.startswith(reply)
    finally:
        done.set()
        thread.join()


def test_more_logs_than_descriptors(project, serve):
    for i in range(300):
        write_log(project, f"s{i:03}.prev", [stamped(f"hit {i} old", NOW - 700)])
        write_log(project, f"s{i:03}", [stamped(f"hit {i}", NOW - 600 + i)])
    mcp = serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    calls = [
        mcp.begin_tool("atlas_logs_search", query="hit", include_previous=True, limit=2)
        for _ in range(4)
    ]
    for call in calls:
        reply = text_of(mcp.reply(call)["result"])
        assert texts(reply) == ["hit 298", "hit 299"], reply
