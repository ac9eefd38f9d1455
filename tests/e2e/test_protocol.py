"""JSON-RPC and the five MCP revisions, over stdio."""

import json
import os
import socket
import subprocess

import pytest
from client import NEW, new_meta, text_of
from harness import ATLAS, alive, descendants, named, until

OLD = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
META = "io.modelcontextprotocol/"
CONTROL_TOOLS = {
    "atlas_reload",
    "atlas_restart_service",
    "atlas_stop_service",
    "atlas_start_service",
    "atlas_run_action",
    "atlas_send_input",
    "atlas_request",
}


def line(ident, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": ident, "method": method, "params": params}) + "\n"


@pytest.mark.parametrize("asked", [*OLD, NEW, "1999-01-01"])
def test_initialize_echoes_an_old_revision(mcp, asked):
    result = mcp.initialize(asked)
    assert result["protocolVersion"] == (asked if asked in OLD else "2025-11-25")
    assert result["serverInfo"]["name"] == "atlas"
    assert result["capabilities"]["tools"] == {"listChanged": False}
    assert {"resources", "prompts"} <= result["capabilities"].keys()
    assert ("completions" in result["capabilities"]) == (asked != OLD[0])
    assert "atlas_status" in result["instructions"]
    assert len(result["instructions"].encode()) < 2000
    tool = mcp.request("tools/list")["result"]["tools"][0]
    assert ("annotations" in tool) == (asked != OLD[0])


def test_tool_list_is_small_and_truthful(mcp):
    reply = mcp.request("tools/list", _meta=new_meta())
    on_the_wire = json.dumps(reply, separators=(",", ":"), ensure_ascii=False).encode()
    assert len(on_the_wire) < 10_000
    tools = reply["result"]["tools"]
    assert {t["name"] for t in tools if not t["annotations"]["readOnlyHint"]} == CONTROL_TOOLS
    for tool in tools:
        schema = tool["inputSchema"]
        assert set(schema.get("required", [])) <= schema["properties"].keys()
        assert all(isinstance(p["type"], str) for p in schema["properties"].values())


def test_read_only_has_no_control(serve, other):
    mcp = serve("--read-only")
    assert not CONTROL_TOOLS & {t["name"] for t in mcp.request("tools/list")["result"]["tools"]}
    reply = mcp.reply(mcp.begin_tool("atlas_stop_service", service="api"))
    assert reply["error"]["code"] == -32602
    until(lambda: len(descendants(mcp.process.pid)) == 2)
    assert named(mcp.process.pid, "atlas-control") is None
    assert other.requests == []


def test_newest_revision_needs_no_handshake(mcp):
    found = mcp.request("server/discover", _meta=new_meta())["result"]
    assert found["supportedVersions"] == [NEW]
    assert found["_meta"][META + "serverInfo"]["name"] == "atlas"
    for method in ["tools/list", "resources/list", "resources/templates/list", "prompts/list"]:
        result = mcp.request(method, _meta=new_meta())["result"]
        assert (result["resultType"], result["ttlMs"]) == ("complete", 0)
        assert result["cacheScope"] == "private"
    called = mcp.request("tools/call", name="atlas_status", _meta=new_meta())["result"]
    assert called["resultType"] == "complete"
    assert "resultType" not in mcp.result("atlas_status")


def test_newest_revision_errors(mcp):
    for method in ["initialize", "ping", "resources/subscribe", "logging/setLevel"]:
        assert mcp.request(method, _meta=new_meta())["error"]["code"] == -32601
    assert mcp.request("server/discover")["error"]["code"] == -32602
    assert mcp.request("ping", _meta={META + "protocolVersion": NEW})["error"]["code"] == -32602
    error = mcp.request("ping", _meta=new_meta() | {META + "protocolVersion": "2099"})["error"]
    assert (error["code"], error["data"]) == (-32022, {"supported": [NEW], "requested": "2099"})


@pytest.mark.parametrize("ident", ["0", '"a\\u00e9\\""', "18446744073709551617", "-1.50"])
def test_id_comes_back_as_it_was_sent(project, ident):
    out = project.atlas("mcp", input=f'{{"jsonrpc":"2.0","id":{ident},"method":"ping"}}').stdout
    assert out == f'{{"jsonrpc":"2.0","id":{ident},"result":{{}}}}\n'


@pytest.mark.parametrize(
    "text,code",
    [
        (b"{nope", -32700),
        (b'{"id":"\xff"}', -32700),
        (b"42", -32600),
        (b"[]", -32600),
        (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', -32600),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600),
        (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600),
        (b"[" * 100000, -32600),
        (b"[" + b"{}," * 1000000 + b"0]", -32600),
        (b'"' + b"x" * (40 << 20) + b'"', -32600),
    ],
    ids=lambda value: str(value)[:24] if isinstance(value, int) else repr(value[:24]),
)
def test_bad_input_gets_one_error_and_the_server_carries_on(mcp, text, code):
    mcp.send(text + b"\n")
    assert mcp.request("ping")["result"] == {}
    (reply,) = mcp.others
    assert reply["error"]["code"] == code
    assert "id" not in reply


def test_older_revisions_get_a_null_id(mcp):
    mcp.initialize("2025-06-18")
    mcp.send(b"{\n")
    assert mcp.other()["id"] is None


def test_request_errors(mcp):
    mcp.send({"jsonrpc": "1.0", "id": "v", "method": "ping"})
    assert mcp.reply("v")["error"]["code"] == -32600
    mcp.send({"jsonrpc": "2.0", "id": "m"})
    assert mcp.reply("m")["error"]["code"] == -32600
    mcp.send(b'{"jsonrpc":"2.0","id":"deep","params":' + b"[" * 999 + b"]" * 999 + b"}\n")
    assert "nests deeper" in mcp.reply("deep")["error"]["message"]
    assert mcp.request("x")["error"] == {"code": -32601, "message": "method not found: x"}
    assert mcp.request("tools/call", name="x")["error"]["message"] == "unknown tool: x"
    assert mcp.request("tools/call")["error"]["code"] == -32602
    error = mcp.request("tools/call", name="atlas_status", arguments=[])["error"]
    assert error == {"code": -32602, "message": "arguments must be an object"}


def test_some_messages_get_no_reply(mcp, other):
    mcp.send(b"\n \r\n")
    mcp.notify("notifications/initialized")
    mcp.notify("tools/call", name="atlas_stop_service", arguments={"service": "api"})
    mcp.send({"jsonrpc": "2.0", "id": 9, "result": {}})
    mcp.text("atlas_start_service", service="api")
    assert (mcp.others, mcp.replies) == ([], {})
    assert [request["cmd"] for request in other.requests] == ["start_service"]


def test_batch(mcp):
    mcp.initialize("2025-03-26")
    status = json.loads(line("s", "tools/call", name="atlas_status"))
    mcp.send([status, {"jsonrpc": "2.0", "method": "x"}, json.loads(line("p", "ping")), 7])
    replies = {reply["id"]: reply for reply in mcp.other()}
    assert replies.keys() == {"s", "p", None}
    assert replies[None]["error"]["code"] == -32600
    mcp.send([{"jsonrpc": "2.0", "method": "x"}])
    mcp.send([])
    assert mcp.other()["error"]["code"] == -32600


def test_wait_reports_progress_delays_nothing_and_can_be_cancelled(mcp, other):
    other.set("api", "starting")
    wait = mcp.begin("tools/call", name="atlas_wait_ready", _meta={"progressToken": "t"})
    first, second = mcp.other()["params"], mcp.other()["params"]
    assert (first["progressToken"], first["message"]) == ("t", "api=starting")
    assert second["progress"] > first["progress"]
    assert mcp.request("ping")["result"] == {}
    assert mcp.json("atlas_status")["running"]
    mcp.notify("notifications/cancelled", requestId=wait)
    mcp.request("ping")
    other.set("api", "running")
    mcp.text("atlas_wait_ready")
    assert wait not in mcp.replies


def test_end_of_input_answers_calls_in_flight(project, other):
    other.set("api", "running")
    done = project.atlas("mcp", input=line(1, "tools/call", name="atlas_wait_ready"))
    assert text_of(json.loads(done.stdout)["result"]).startswith("ready after")
    assert done.stderr == f"atlas mcp: serving {project.root} on stdio\n"


def test_input_may_be_empty_or_a_file(project):
    assert project.atlas("mcp").stdout == ""
    with project.write("in", line(1, "ping")).open() as file:
        assert json.loads(project.atlas("mcp", stdin=file).stdout)["id"] == 1


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_server_does_not_outlive_a_crashed_client(project, other, kind):
    other.set("api", "starting")
    pair = os.pipe if kind == "pipe" else lambda: [s.detach() for s in socket.socketpair()]
    (stdin, to_server), (from_server, stdout) = pair(), pair()
    server = subprocess.Popen([ATLAS, "mcp"], cwd=project.root, stdin=stdin, stdout=stdout)
    wait = line(1, "tools/call", name="atlas_wait_ready", arguments={"timeout_s": 600})
    os.write(to_server, (wait + line(2, "ping")).encode())
    assert json.loads(os.read(from_server, 999))["id"] == 2
    assert os.get_blocking(stdin) and os.get_blocking(stdout)
    family = descendants(server.pid)
    for fd in (stdin, stdout, to_server, from_server):
        os.close(fd)
    assert server.wait(10) == 0
    until(lambda: not any(map(alive, family)))


def test_project_is_found_from_below_or_named(project, serve, tmp_path):
    project.configure({"api": "true"})
    below = project.write("src/deep/file", "").parent
    assert serve(cwd=below).json("atlas_config")["project"] == "shop"
    assert serve("--dir", project.root, cwd="/").json("atlas_config")["project"] == "shop"
    assert "atlas.yaml" in serve(cwd=tmp_path).error("atlas_config")
    missing = project.atlas("mcp", "--dir", "nowhere", check=False)
    assert missing.returncode == 1 and "nowhere" in missing.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_a_strangers_config_is_used_only_by_name(project, serve):
    project.configure({"api": "true"})
    os.chown(project.root / "atlas.yaml", 54321, 54321)
    refused = project.atlas("mcp", check=False)
    assert refused.returncode == 1 and "belongs to another user" in refused.stderr
    assert serve("--dir", ".").json("atlas_config")["project"] == "shop"
