"""atlas_logs_follow."""

import random

from client import text_of
from harness import until
from logfiles import append, rotate, stamped, texts, write_log


class Follower:
    """Passes each reply's cursor to the next call."""

    def __init__(self, mcp, **arguments):
        self.mcp = mcp
        self.arguments = arguments
        self.cursor = None
        self.first = self.read()

    def take(self, reply):
        *lines, last = reply.split("\n")
        assert last.startswith("cursor: ")
        self.cursor = last.removeprefix("cursor: ")
        self.notes = [line for line in lines if line.startswith("(")]
        self.reply = reply
        return texts(reply)

    def begin(self, **more):
        arguments = self.arguments | {"cursor": self.cursor} | more
        return self.mcp.begin_tool("atlas_logs_follow", **arguments)

    def finish(self, call):
        result = self.mcp.reply(call)["result"]
        assert not result["isError"], text_of(result)
        return self.take(text_of(result))

    def read(self, **more):
        return self.finish(self.begin(**more))

    def drain(self):
        lines = self.read()
        while any("more lines follow" in note for note in self.notes):
            lines += self.read()
        return lines


def test_starts_from_now_and_then_shows_only_what_is_new(project, serve):
    append(project, "api", *map(str, range(30)))
    follower = Follower(serve())
    assert follower.first == [str(i) for i in range(10, 30)]
    assert follower.read() == [] and "\n" not in follower.reply
    append(project, "api", "new")
    append(project, "web", "a new log")
    follower.mcp = serve()
    assert follower.read() == ["new", "a new log"]
    assert follower.reply.startswith(f"[api:31] {stamped('new')}\n")


def test_an_unfinished_line_waits_for_its_end(project, mcp):
    path = project.write(".logs/api.log", stamped("half"))
    follower = Follower(mcp)
    assert follower.first == []
    with path.open("a") as log:
        log.write(" and half\n")
    assert follower.read() == ["half and half"]


def test_no_repeat_and_no_gap_through_rotations_and_small_replies(project, mcp):
    project.configure({})
    chance = random.Random(1)
    written = {"a": 0, "b": 0}
    seen = []
    follower = Follower(mcp, max_bytes=30000)
    for _ in range(30):
        for stem, count in written.items():
            rotation = chance.randrange(4)
            for step in range(2):
                more = chance.choice([0, 1, 5, 2500])
                append(project, stem, *(f"{stem}{i}" for i in range(count, count + more)))
                count += more
                if step == rotation:
                    rotate(project, stem)
                    append(project, stem)
            written[stem] = count
        seen += follower.drain()
        assert follower.notes == [] and len(follower.reply) <= 30000
    for stem, count in written.items():
        assert [text for text in seen if text[0] == stem] == [f"{stem}{i}" for i in range(count)]


def test_follows_a_restart(project, mcp):
    project.configure({"api": 'i=0; while :; do i=$((i+1)); echo "$$ $i"; sleep 0.02; done'})
    project.up()
    until(lambda: project.log("api"))
    follower = Follower(mcp, service="api")
    seen = follower.first
    mcp.text("atlas_restart_service", service="api")
    while len({line.split()[0] for line in seen if line[0].isdigit()}) < 2:
        seen += follower.read(timeout_s=10)
    everything = project.log("api.prev") + project.log("api")
    start = everything.index(seen[0])
    assert seen == everything[start : start + len(seen)]


def test_says_when_lines_are_gone(project, mcp):
    append(project, "api", "1")
    follower = Follower(mcp)
    for text in "23":
        rotate(project, "api")
        append(project, "api", text)
    assert follower.read() == ["2", "3"] and "gone" in follower.notes[0]
    write_log(project, "api", [stamped("4"), stamped("5")])
    assert follower.read() == ["4", "5"] and "gone" in follower.notes[0]
    for log in project.logs.iterdir():
        log.unlink()
    assert follower.read() == [] and "gone" in follower.notes[0]
    assert follower.read() == [] and follower.notes == []


def test_until_waits_for_a_new_line(project, mcp):
    append(project, "api", "build 1 finished")
    call = mcp.begin(
        "tools/call",
        name="atlas_logs_follow",
        arguments={"until": "FINISHED"},
        _meta={"progressToken": 1},
    )
    assert mcp.other()["method"] == "notifications/progress"
    assert mcp.request("ping")["result"] == {}
    append(project, "api", "compiling", "build 2 finished", "build 3 finished", "idle")
    follower = Follower(mcp)
    assert follower.finish(call) == ["compiling", "build 2 finished"]
    assert follower.read(until="/build \\d/") == ["build 3 finished"]
    assert follower.read(until="never", timeout_s=1) == ["idle"]
    assert follower.notes == ["(timed out after 1s waiting for a matching line)"]


def test_a_match_is_shown_behind_any_backlog(project, mcp):
    project.configure({})
    follower = Follower(mcp)
    append(project, "api", *["noise"] * 9000, "ready", "later")
    assert follower.read(until="ready")[-1] == "ready"
    assert "left out" in follower.notes[0] and len(follower.reply) <= 40000
    assert "the earlier cursor and no until" in follower.notes[0]
    assert follower.read() == ["later"]


def test_a_match_in_the_previous_log_leaves_the_rest_of_it(project, mcp):
    project.configure({})
    follower = Follower(mcp)
    append(project, "api", "ready", "dying")
    rotate(project, "api")
    append(project, "api", "reborn")
    assert follower.read(until="ready") == ["ready"]
    assert follower.read() == ["dying", "reborn"]


def test_hundreds_of_waits_wake_together(project, mcp):
    for stem in range(10):
        append(project, f"s{stem}", *["noise"] * 5000)
    follower = Follower(mcp)
    calls = [follower.begin(until="ready") for _ in range(200)]
    append(project, "s3", "ready")
    assert [follower.finish(call) for call in calls] == [["ready"]] * 200


def test_cursors_are_checked(project, mcp):
    append(project, "api", "1")
    append(project, "web", "1")
    cursor = Follower(mcp, service="api").cursor
    append(project, "api", "2")
    append(project, "web", "3")
    assert texts(mcp.text("atlas_logs_follow", cursor=cursor)) == ["2"]
    assert "follows 'api'" in mcp.error("atlas_logs_follow", cursor=cursor, service="web")
    for bad in (cursor[:-1], cursor[:9] + cursor[10:], "nonsense"):
        assert mcp.error("atlas_logs_follow", cursor=bad).startswith("invalid cursor")
    assert mcp.error("atlas_logs_follow", until="/(/").startswith("invalid regex")
    assert mcp.error("atlas_logs_follow", service="db").startswith("no log file")
