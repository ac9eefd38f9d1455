"""The index that the logger makes of its logs."""

import os
import resource
import struct

import pytest
from client import text_of
from harness import until
from stacks import after, logged, quick

BLOCK = 65536
FILLER = "GET /v1/orders 200 in 12 ms " + "." * 60
RARE = {
    1500: "ERROR cannot save order 17",
    2500: "login password=opensesame1 ok",
    3500: "WARN slow query",
    4500: "ERROR cannot save order 18",
    4501: "paid with made-up-key-90210 today",
}


def index_of(project):
    return project.logs / "history/api/1.1.index"


def is_indexed(project):
    """Whether the header is of the log as it is, and all but its end is covered."""
    size = (project.logs / "api.log").stat().st_size
    header = index_of(project).read_bytes()[:48] if index_of(project).exists() else b""
    return len(header) == 48 and struct.unpack("=16xQ20xI", header) == (size, size // BLOCK - 1)


@pytest.fixture
def indexed(project):
    project.write("output", "".join(f"{RARE.get(n, FILLER)}\n" for n in range(1, 7000)))
    command = f"cat output; {after('more')}; echo the end; exec sleep 300"
    project.configure({"api": {"command": command, "env": {"PAY_KEY": "made-up-key-90210"}}})
    project.up()
    until(lambda: len(project.log("api")) == 6999 and is_indexed(project))
    return project


def answers(mcp):
    queries = ["ORDER 17", "/slow|save/", "opensesame", "90210", "=[masked]", "/^.{0,40}$/"]
    return [
        *(mcp.text("atlas_logs_search", query=query) for query in queries),
        mcp.text("atlas_logs", level="warn"),
        mcp.text("atlas_logs", lines=1),
        mcp.text("atlas_errors"),
    ]


def overwrite(project, text):
    """Puts text into a line of the second block, and moves no other byte."""
    path = project.logs / "api.log"
    with path.open("r+b") as log:
        log.seek(path.read_bytes().index(b"....", BLOCK + 1000))
        log.write(text)


def test_answers_do_not_depend_on_it(indexed, serve):
    mcp = serve()
    right = answers(mcp)
    assert right[0].startswith("[api:1500] ") and right[2:4] == ["(no matches)"] * 2
    assert right[-1].startswith("[api:4500] count 2, ")
    assert "opensesame1" in serve("--no-mask").text("atlas_logs_search", query="opensesame")

    whole = index_of(indexed).read_bytes()
    for damaged in whole[:3000], whole[:600] + bytes(len(whole) - 600), b"":
        index_of(indexed).write_bytes(damaged)
        assert answers(mcp) == right
    index_of(indexed).unlink()
    assert answers(mcp) == right


def test_a_search_skips_blocks_until_the_log_is_seen_to_be_edited(indexed, mcp):
    path = indexed.logs / "api.log"
    before = path.stat()
    overwrite(indexed, b"zebra")
    assert "zebra" in mcp.text("atlas_logs_search", query="zebra")
    # With the edit hidden, only reading the block would show it.
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert mcp.text("atlas_logs_search", query="zebra") == "(no matches)"

    os.utime(path)
    indexed.write("more", "")
    logged(indexed, "api", "the end")
    until(lambda: is_indexed(indexed))
    assert "zebra" in mcp.text("atlas_logs_search", query="zebra")


def test_the_next_runner_makes_one_that_is_missing(indexed):
    indexed.down()
    index_of(indexed).unlink()
    indexed.configure({"other": quick()})
    indexed.up()
    until(lambda: is_indexed(indexed))


@pytest.mark.long
@pytest.mark.parametrize("descriptors", [1024, None])
def test_many_calls_over_many_logs_are_all_answered(project, serve, descriptors):
    service = quick(f"yes '{FILLER}' | head -n 300; echo ERROR no such order")
    project.configure({f"s{n}": service for n in range(500)})
    project.up()
    until(
        lambda: {row["state"] for row in project.status()["services"].values()} == {"running"}, 300
    )

    def limit():
        if descriptors is not None:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    mcp = serve(preexec_fn=limit)
    kinds = [
        ("atlas_logs_search", {"query": "such order"}),
        ("atlas_logs", {"level": "error"}),
        ("atlas_errors", {}),
    ]
    calls = [mcp.begin_tool(tool, **arguments) for tool, arguments in kinds * 8]
    for call in calls:
        assert "no such order" in text_of(mcp.reply(call, timeout=120)["result"])
