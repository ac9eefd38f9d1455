"""What the engine toolset sends, and what it makes of the engine's replies."""

import json

import pytest
from client import text_of
from engine_standin import Reply, StandIn

KEY_MAX = 2**64 - 1


@pytest.fixture
def engine():
    with StandIn() as started:
        started.script(lambda request: Reply(body={}))
        yield started


@pytest.fixture
def mcp(serve, engine):
    return serve("--server", engine.url)


def test_numbers_keep_their_digits_both_ways(mcp, engine):
    variables = b'{"id":9007199254740993,"price":19.99,"tiny":1.10e-7,"huge":%d}' % 10**30
    engine.script(lambda request: Reply(body=request.body))
    mcp.send(
        b'{"jsonrpc":"2.0","id":"n","method":"tools/call","params":{"name":"atlas_create_instance",'
        b'"arguments":{"key":%d,"variables":%s}}}\n' % (KEY_MAX, variables)
    )
    assert text_of(mcp.reply("n")["result"]).encode() == b'{"variables":%s}' % variables
    assert engine.requests[0].target == f"/api/v1/processes/{KEY_MAX}/instances"


REQUESTS = [
    ("get_task", {"key": "281474976710657"}, "GET /tasks/281474976710657", b""),
    ("get_form", {"id": "a/b?c#d% é"}, "GET /forms/a%2Fb%3Fc%23d%25%20%C3%A9", b""),
    ("search_instances", {"q": "a=b c&d+"}, "GET /instances/search?q=a%3Db+c%26d%2B", b""),
    ("list_incidents", {"elementIndex": 0, "type": ""}, "GET /incidents?elementIndex=0", b""),
    ("delete_process", {"key": 1, "force": False}, "DELETE /processes/1", b""),
    ("delete_process", {"key": 1, "force": "true"}, "DELETE /processes/1?force=true", b""),
    ("deploy", {"xml": '<a b="é">\r\n'}, "POST /deployments", '<a b="é">\r\n'.encode()),
    ("deploy_project", {"id": "p"}, "POST /projects/p/deploy", b""),
    ("unclaim_task", {"key": 1, "note": "x"}, "POST /tasks/1/unclaim", b"{}"),
    ("claim_task", {"key": 1}, "POST /tasks/1/claim", b'{"assignee":""}'),
    ("fail_job", {"key": 1, "message": None}, "POST /jobs/1/fail", b'{"retries":0}'),
    ("complete_task", {"key": 1}, "POST /tasks/1/complete", b'{"variables":{}}'),
    ("terminate_instances", {"keys": ["7", 8]}, "POST /instances/terminate", b'{"keys":[7,8]}'),
    ("stats", {"anything": 1}, "GET /stats", b""),
]


def test_requests(serve, engine):
    mcp = serve("--server", engine.url + "/behind/proxy//")
    for tool, arguments, line, body in REQUESTS:
        mcp.text("atlas_" + tool, **arguments)
        sent = engine.requests.pop()
        method, target = line.split()
        assert (sent.method, sent.target, sent.body) == (
            method,
            f"/behind/proxy/api/v1{target}",
            body,
        )
        kind = "application/xml" if "xml" in arguments else "application/json"
        assert sent.headers["Content-Type"] == (kind if method == "POST" else None)
        assert sent.headers["Host"] == f"localhost:{engine.port}"
        assert sent.headers["X-Atlas-MCP-Adapter"] == "1"
        assert "Authorization" not in sent.headers


MISTAKES = [
    ("get_task", {}, "missing required arg: key"),
    ("get_task", {"key": -1}, "'key' must be"),
    ("get_task", {"key": 1.5}, "'key' must be"),
    ("get_task", {"key": KEY_MAX + 1}, "'key' must be"),
    ("get_task", {"key": "1/../2"}, "'key' must be"),
    ("delete_project", {"id": ".."}, "'id' must not be"),
    ("delete_draft", {"id": "."}, "'id' must not be"),
    ("delete_draft", {"id": "a\0b"}, "NUL"),
    ("delete_process", {"key": 1, "force": "yes"}, "'force' must be"),
    ("deploy", {"xml": "x" * ((4 << 20) + 1)}, "longer than"),
    ("create_instance", {"key": 1, "vars": {"a": 1}}, "unknown argument 'vars'"),
    ("list_drafts", {"projectId": 7}, "'projectId' must be a string"),
    ("list_drafts", {"project_id": "p"}, "this tool takes projectId"),
    ("list_incidents", {"instance": 0}, "at least 1"),
    ("list_instances", {"state": "running"}, "one of: active, finished, all"),
    ("list_instances", {"element": "ship"}, "only together with 'process'"),
    ("clear_mail_outbox", {"limit": 1}, "unknown argument 'limit'"),
    ("cancel_instances", {"key": 1, "limit": 0}, "at least 1"),
    ("cancel_instances", {"key": 1, "limit": ""}, "'limit' is empty"),
    ("cancel_instances", {"key": 1, "limit": 9, "q": "a=b"}, "unknown argument 'q'"),
    ("terminate_instances", {}, "keys or processDefKey"),
    ("terminate_instances", {"keys": [1], "processDefKey": 1}, "not both"),
    ("publish_message", {"name": "m", "messageId": "1"}, "together with 'timeToLiveMs'"),
    ("migration_plan", {"key": 1, "targetProcessDefKey": 2, "mapping": [{"a": "b"}]}, '"from"'),
    ("list_instances", {"before": 1.5}, "'before' must be"),
    ("resolve_incidents", {"retries": 2}, "keys or processDefKey or"),
    ("resolve_incidents", {"keys": [1], "type": "job"}, "not both"),
    ("resolve_incidents", {"type": "job", "message": " "}, "'message' is empty"),
    ("delete_finished_instances", {"key": 1, "confirm": "p", "before": ""}, "'before' is empty"),
    ("unlink_catalog_product_content", {"id": "p", "reason": "r", "lang": ""}, "'lang' is empty"),
    ("import_catalog", {"dry_run": True}, "unknown argument 'dry_run'"),
    ("place_order", {"releaseId": "r", "items": []}, "'items' must not be empty"),
    ("terminate_instances", {"keys": [1, None]}, "'keys' must be"),
    ("terminate_instances", {"keys": [1], "q": "a=b"}, "only together with"),
    ("terminate_instances", {"keys": [1, 2], "limit": 1}, "only together with"),
    ("terminate_instances", {"processDefKey": 1, "keys": []}, "'keys' is empty"),
    ("terminate_instances", {"processDefKey": 1, "q": 4711}, "'q' must be a string"),
    ("terminate_instances", {"processDefKey": 1, "q": ""}, "'q' is empty"),
    ("terminate_instances", {"processDefKey": 1, "q": "\u00a0\f"}, "'q' is empty"),
    ("terminate_instances", {"processDefKey": 1, "query": "a=b"}, "unknown argument 'query'"),
]


def test_mistakes_never_reach_the_engine(mcp, engine):
    for tool, arguments, complaint in MISTAKES:
        assert complaint in mcp.error("atlas_" + tool, **arguments), tool
    assert engine.requests == []


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", ""),
        (b" plain words\n", ": plain words"),
        (b'{"error":"no \\"x\\""}', ': no "x"'),
        (b'{"problems":[1.10]}\n', ': {"problems":[1.10]}'),
        (b'{"key":9007199254740993,"error":"no"}', ': no\n{"key":9007199254740993}'),
        (
            b'{"error":"no","findings":["a",{"message":"b"},{"reason":"c","at":1}]}',
            ': no; a; b; c\n{"findings":["a",{"message":"b"},{"reason":"c","at":1}]}',
        ),
        (b"\xff", ": \ufffd"),
        pytest.param(b"x" * 40000, f": {'x' * 32768}\n[7232 more bytes left out]", id="long"),
    ],
)
def test_errors_keep_what_the_engine_said(mcp, engine, body, message):
    engine.script(lambda request: Reply(409, body))
    assert mcp.error("atlas_stats") == "atlas server error (409)" + message


def test_lists_of_older_engines_tell_when_they_are_cut(mcp, engine):
    headers = {"x-tasks-truncated": "true", "X-Tasks-Next-Cursor": KEY_MAX}
    engine.script(lambda request: Reply(body=[{"key": 1}], headers=headers))
    page = {"items": [{"key": 1}], "truncated": True, "nextCursor": KEY_MAX}
    assert mcp.json("atlas_list_tasks") == page

    headers = {"X-Incidents-Truncated": "true"}
    engine.script(lambda request: Reply(body={"incidents": []}, headers=headers))
    assert mcp.json("atlas_list_incidents") == {"incidents": [], "truncated": True}


def test_lists_of_newer_engines_pass_unchanged(mcp, engine):
    page = b'{"items":[{"state":"odd"}], "total":1,"truncated":false,"nextCursor":"a"}'
    engine.script(lambda request: Reply(body=page))
    assert mcp.text("atlas_list_tasks").encode() == page
    assert mcp.text("atlas_list_instances", process=1, element="e", state="active").encode() == page


def test_a_filter_that_the_engine_ignores_is_applied_or_refused(mcp, engine):
    rows = [{"state": state} for state in ("active", "completed", "terminated")]
    engine.script(lambda request: Reply(body=rows))
    for state, kept in {"active": rows[:1], "finished": rows[1:], "all": rows}.items():
        assert mcp.json("atlas_list_instances", state=state)["items"] == kept
    assert "gives no version" in mcp.error("atlas_list_instances", process=1, element="ship")


def test_a_purge_is_not_claimed_to_have_happened(mcp, engine):
    engine.script(lambda request: Reply(204))
    told = mcp.json("atlas_delete_application", id='a"b', purge=True)
    assert told == {"deleted": True, "id": 'a"b', "purgeRequested": True}


def test_a_web_page_confirms_nothing(mcp, engine):
    engine.script(lambda request: Reply(body=b"<p>Log in", headers={"Content-Type": "text/html"}))
    assert "--server" in mcp.error("atlas_delete_project", id="p")


def test_large_bodies_pass_whole(mcp, engine):
    xml = '<a b="é"/>\n' * 340_000
    engine.script(lambda request: Reply(body=request.body * 2))
    assert mcp.text("atlas_save_draft", xml=xml) == xml * 2
    assert "Expect" not in engine.requests[0].headers


def test_a_call_without_an_id_does_nothing(mcp, engine):
    mcp.notify("tools/call", name="atlas_clear_mail_outbox")
    assert json.loads(mcp.text("atlas_stats")) == {}
    assert [request.method for request in engine.requests] == ["GET"]
