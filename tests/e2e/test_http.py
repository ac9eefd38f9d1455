"""MCP over Streamable HTTP, with the dev-stack toolset."""

import base64
import json
import os
import signal
import socket
import threading

import pytest
from client import NEW, new_meta, text_of
from harness import named, until
from listener import OLD, PING, message, newest, response_on, tool_call
from other_runner import REFUSAL

STATUS = "atlas://status"
LISTEN = message("subscriptions/listen", notifications={"resourceSubscriptions": [STATUS]})
ELICITS = {"elicitation": {}}


def watched_wait(timeout_s=600):
    request = tool_call("atlas_wait_ready", service="api", timeout_s=timeout_s)
    request["params"]["_meta"] = {"progressToken": "p"}
    return request


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", OLD])
def test_older_revisions_keep_no_session(web, listen, other, version):
    response = web.post(message("initialize", protocolVersion=version, capabilities={}))
    assert "Mcp-Session-Id" not in response.headers
    result = response.result()
    assert result["protocolVersion"] == version
    assert result["capabilities"]["resources"]["subscribe"] is False

    copy = listen()
    headers = {"MCP-Protocol-Version": version}
    done = copy.post({"jsonrpc": "2.0", "method": "notifications/initialized"}, headers)
    assert (done.status, done.read()) == (202, b"")
    assert json.loads(copy.post(tool_call("atlas_status"), headers).text())["running"]
    subscribe = message("resources/subscribe", uri=STATUS)
    assert copy.post(subscribe, headers).failure() == (200, -32601)


def test_replies_are_those_of_stdio(web, mcp, other, project):
    project.write(".logs/api.log", "10:00:00 [stderr] ERROR héllo \x1b\n")
    for request in [
        message("tools/list"),
        message("resources/read", uri="atlas://logs/api"),
        message("prompts/list"),
        tool_call("atlas_logs", service="api"),
        tool_call("atlas_logs"),
        tool_call("atlas_stop_service", service="api"),
        tool_call("no_such_tool"),
    ]:
        for body, headers in [(request, {"MCP-Protocol-Version": OLD}), newest(request)]:
            mcp.send(body)
            response = web.post(body, headers)
            assert (response.status, response.json()) == (200, mcp.reply(1))


def test_discover(web):
    result = web.post(*newest(message("server/discover"))).result()
    assert result["supportedVersions"] == [NEW]
    assert result["capabilities"]["resources"]["subscribe"] is True


def test_statuses_of_messages(web):
    unknown = {"MCP-Protocol-Version": "1999-01-01"}
    assert web.post(b"{").failure() == (400, -32700)
    assert web.post(b"").failure() == (400, -32700)
    assert web.post({"id": 1}).failure() == (400, -32600)
    assert web.post(message("nope")).failure() == (200, -32601)
    assert web.post(*newest(message("nope"))).failure() == (404, -32601)
    assert web.post(*newest(message("ping"))).failure() == (404, -32601)
    assert web.post(PING, {"MCP-Protocol-Version": NEW}).failure() == (400, -32602)
    assert web.post(PING, unknown).failure() == (400, -32600)
    assert web.post({"jsonrpc": "2.0", "method": "x"}, unknown).status == 400
    assert web.post(message("initialize"), unknown).result()["protocolVersion"] == OLD
    assert web.post({"jsonrpc": "2.0", "id": 4, "result": {}}).status == 202

    meta = new_meta() | {"io.modelcontextprotocol/protocolVersion": "1999-01-01"}
    body, headers = newest(message("tools/list", _meta=meta))
    assert web.post(body, headers).failure() == (400, -32020)
    assert web.post(body, headers | unknown).failure() == (400, -32022)


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("a\ud83d", "a\ufffd"),
        ("\ude00\ud83d\U0001f600\\ud83d", "\ufffd\ufffd\U0001f600\\ud83d"),
        ("x" * 9000 + "\ud83d", "x" * 9000 + "\ufffd"),
    ],
    ids=["cut", "mixed", "long"],
)
def test_half_a_surrogate_pair_is_replaced(web, other, sent, read):
    web.post(tool_call("atlas_stop_service", service=sent)).result()
    assert other.requests[0]["args"]["service"] == read


@pytest.mark.parametrize("member", [b'"a":1e999', b'"\\u0000":1', b'"a":"\xff"'])
def test_an_unreadable_value_is_refused_by_id(web, member):
    reply = web.post(PING[:-1] + b',"params":{%s}}' % member).json()
    assert (reply["id"], reply["error"]["code"]) == (1, -32700)


def test_a_name_is_not_cut_short_at_a_nul(web, other):
    """A proxy that filters by name would see another."""
    call = tool_call("atlas_stop_service", service="api")
    assert web.post(tool_call("atlas_stop_service\0x", service="api")).failure() == (200, -32602)
    assert web.post(call | {"method": "tools/call\0x"}).failure() == (400, -32600)
    assert other.requests == []


def test_a_call_without_an_id_does_not_run(web, other):
    request = tool_call("atlas_stop_service", service="api")
    del request["id"]
    assert web.post(request).status == 202
    web.post(tool_call("atlas_start_service", service="api")).result()
    assert [request["cmd"] for request in other.requests] == ["start_service"]


@pytest.mark.parametrize("header", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
def test_headers_must_repeat_the_message(web, other, header):
    body, headers = newest(tool_call("atlas_stop_service", service="api"))
    for value in [None, "", OLD, headers[header].upper() + "x", "=?base64?!?="]:
        assert web.post(body, headers | {header: value}).failure() == (400, -32020)
    assert other.requests == []


@pytest.mark.parametrize("uri", ["atlas://é", "atlas://éa", "atlas://éab", "=?base64?QQ==?="])
def test_encoded_names(web, uri):
    body, headers = newest(message("resources/read", uri=uri))
    encoded = base64.b64encode(uri.encode()).decode()
    for name, failure in [(encoded, (200, -32602)), (encoded[:-1], (400, -32020))]:
        assert web.post(body, headers | {"Mcp-Name": f"=?base64?{name}?="}).failure() == failure


def test_batches(web, other):
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [tool_call("atlas_status"), note, message("ping") | {"id": 2}]
    assert sorted(reply["id"] for reply in web.post(batch).json()) == [1, 2]
    assert web.post([note, note]).status == 202
    assert web.post(batch, {"MCP-Protocol-Version": OLD}).failure() == (400, -32600)


def test_progress_is_a_stream_and_the_connection_lives_on(web, other):
    other.set("api", "starting")
    with web.begin(watched_wait()) as connection:
        events = response_on(connection).events()
        assert next(events)["params"]["progressToken"] == "p"
        other.set("api", "running")
        assert text_of(list(events)[-1]["result"]).startswith("ready")
        connection.sendall(web.encode())
        assert response_on(connection).result() == {}


def test_a_stream_for_http_1_0_ends_by_closing(web, other):
    other.set("api", "starting")
    response = web.post(watched_wait(1), line="POST /mcp HTTP/1.0")
    assert "Transfer-Encoding" not in response.headers
    first, *_, last = response.events()
    assert first["method"] == "notifications/progress" and last["result"]["isError"]


def test_a_client_that_takes_no_stream_gets_none(web, other):
    other.set("api", "starting")
    plain = {"Accept": "application/json"}
    assert web.post(watched_wait(1), plain).result()["isError"]
    body, headers = newest(LISTEN)
    assert web.post(body, headers | plain).failure() == (200, -32600)


def test_listen(web, other):
    events = web.post(*newest(LISTEN)).events()
    assert next(events)["method"] == "notifications/subscriptions/acknowledged"
    other.set("api", "running")
    assert next(events)["params"]["uri"] == STATUS


@pytest.mark.long
def test_a_quiet_stream_has_a_heartbeat(web):
    response = web.post(*newest(message("subscriptions/listen", notifications={})))
    assert next(response.events())["params"]["notifications"] == {}
    assert [response.readline(), response.readline()] == [b"\n", b":\n"]


@pytest.mark.parametrize("request_", [(watched_wait(),), newest(watched_wait()), newest(LISTEN)])
def test_a_disconnect_ends_a_wait(web, other, request_):
    other.set("api", "starting")

    def is_full():
        return "waiting already" in web.post(tool_call("atlas_wait_ready", service="x")).text()

    waits = [web.begin(*request_) for _ in range(256)]
    for wait in waits:
        wait.recv(1)
    assert is_full()
    waits[0].close()
    until(lambda: not is_full())


@pytest.mark.parametrize("is_newest", [False, True])
def test_a_disconnect_cancels_a_change_only_in_the_newest_revision(web, other, is_newest):
    release = threading.Event()
    other.answer = lambda request: release.wait(30) and other.accept(request)
    blockers = [web.begin(tool_call("atlas_start_service", service="api")) for _ in range(16)]
    until(lambda: len(other.requests) == 16)

    queued = tool_call("atlas_stop_service", service="api")
    with web.begin(*(newest(queued) if is_newest else [queued])) as connection:
        connection.shutdown(socket.SHUT_WR)
        if is_newest:
            assert connection.recv(1) == b""
        web.post().result()
        release.set()
        if not is_newest:
            assert json.loads(response_on(connection).text())["queued"]
    for blocker in blockers:
        response_on(blocker).result()
    web.post(tool_call("atlas_start_service", service="api")).result()
    assert len(other.requests) == 18 - is_newest


def test_confirmation_needs_no_session(listen, other):
    first, second = listen("--confirm", "user"), listen("--confirm", "user")
    action = tool_call("atlas_run_action", action="R", confirmed=True)
    assert first.post(action).text().startswith(REFUSAL)
    opening = message("initialize", protocolVersion=OLD, capabilities=ELICITS) | {"id": 0}
    assert first.post([opening, action]).json()[1]["result"]["isError"]

    (key,) = first.post(*newest(action, ELICITS)).result()["inputRequests"]
    assert other.confirmed_runs() == 0
    action["params"]["inputResponses"] = {key: {"action": "accept", "content": {"confirm": True}}}
    assert not second.post(*newest(action, ELICITS)).result()["isError"]
    assert other.confirmed_runs() == 1


def test_a_dead_worker_costs_no_restart(web, other):
    os.kill(until(lambda: named(web.pid, "atlas-reader")), signal.SIGKILL)
    until(lambda: not web.post(tool_call("atlas_status")).result()["isError"])


@pytest.mark.parametrize("broker", ["broker-reader", "broker-control"])
def test_a_dead_broker_ends_the_server_after_its_replies(web, other, broker):
    other.set("api", "starting")
    idle = web.connect()
    wait, listen = web.post(watched_wait()).events(), web.post(*newest(LISTEN)).events()
    next(wait), next(listen)
    os.kill(named(web.pid, broker), signal.SIGKILL)
    assert list(listen)[-1]["result"]["resultType"] == "complete"
    assert "died" in json.dumps(list(wait)[-1])
    assert idle.recv(1) == b""
    assert web.process.wait(20) == 1
    assert "broker has died" in web.said()
