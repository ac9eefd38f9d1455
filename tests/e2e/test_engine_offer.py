"""Which tools are offered for which engine, how they are described, and the later ones."""

import json
import re
import threading
from urllib.parse import urlsplit

import pytest
from client import new_meta
from engine_model import NEWEST, OLDEST, PAGING
from engine_routes import LATER
from engine_standin import Reply, StandIn
from harness import SOURCE, free_port, until
from listener import message, tool_call

CHANGED = "notifications/tools/list_changed"


@pytest.fixture
def engine():
    with StandIn(version=NEWEST) as started:
        yield started


@pytest.fixture
def mcp(serve, engine):
    return serve("--server", engine.url)


def tools_of(client):
    return {tool["name"]: tool for tool in client.request("tools/list")["result"]["tools"]}


def later_tools_of(client):
    """On a loaded machine the stand-in can be too slow for one attempt."""
    return until(lambda: (tools := tools_of(client)).keys() & LATER.keys() and tools)


@pytest.mark.parametrize(("version", "docs"), [(OLDEST, True), (PAGING, True), (NEWEST, False)])
def test_without_a_later_route_there_are_71_tools(serve, version, docs):
    with StandIn(version=version) as engine:
        engine.model.docs = docs
        mcp = serve("--server", engine.url)
        assert len(tools_of(mcp)) == 71
        refusal = mcp.request("tools/call", name="atlas_list_completed_tasks")["error"]
        assert refusal["code"] == -32602 and "does not offer it" in refusal["message"]
        assert {r.target for r in engine.requests} == {"/api/v1/info", "/api/v1/openapi.json"}


def test_the_document_decides_by_method_and_path(mcp, engine):
    paths = {
        "/api/v1/stats": {"get": {}},
        "/api/v1/capabilities/{slug}": {"put": {}, "parameters": []},
        "/api/v1/tasks/{key}": {"get": {}},
        "/api/v1/storage/more": {"get": {}},
    }
    engine.script(lambda request: Reply(body={"paths": paths}))
    assert set(later_tools_of(mcp)) == {"atlas_stats", "atlas_save_capability", "atlas_get_task"}


def test_the_catalogue_can_be_switched_off(mcp, engine):
    tools = later_tools_of(mcp)
    assert len(tools) == 71 + len(LATER) == 217
    engine.model.catalogue = False
    gone = tools.keys() - later_tools_of(mcp).keys()
    assert {"atlas_place_order", "atlas_get_catalog", "atlas_preview_content_page"} < gone
    assert len(gone) == 53
    assert mcp.request("tools/call", name="atlas_list_orders")["error"]["code"] == -32602


def test_a_silent_engine_holds_up_neither_handshake_nor_list(mcp, engine):
    gate = threading.Event()
    engine.script(lambda request: gate.wait() and None)
    try:
        assert mcp.initialize()["capabilities"]["tools"]["listChanged"]
        assert engine.requests == []
        assert len(tools_of(mcp)) == 71
    finally:
        gate.set()


@pytest.mark.parametrize("newest", [False, True])
def test_the_client_hears_of_the_tools_of_an_engine_that_came_up_later(serve, newest):
    port = free_port()
    mcp = serve("--server", f"http://127.0.0.1:{port}")
    meta = {"_meta": new_meta()} if newest else {}
    if newest:
        mcp.begin("subscriptions/listen", notifications={"toolsListChanged": True}, **meta)
        assert mcp.other()["params"]["notifications"] == {"toolsListChanged": True}
    assert len(mcp.request("tools/list", **meta)["result"]["tools"]) == 71
    with StandIn(port=port, version=NEWEST):
        mcp.text("atlas_stats")
        assert mcp.other()["method"] == CHANGED
        assert len(later_tools_of(mcp)) == 217


def test_a_listener_asks_with_the_callers_credential(listen):
    ann = {"Authorization": "Bearer ann's"}
    with StandIn(tokens={"ann's": "ann"}, version=NEWEST) as engine:
        engine.script(lambda r: "openapi" in r.target and r.user is None and Reply(401))
        web = listen("--server", engine.url)
        assert web.post(tool_call("atlas_storage")).status == 401
        assert web.post(tool_call("atlas_storage"), ann).text() == "{}\n"
        assert len(web.post(message("tools/list"), ann).result()["tools"]) == 217
        assert web.post(tool_call("atlas_storage")).status == 401


def test_annotations_follow_the_effect(mcp):
    assert mcp.initialize()["serverInfo"]["name"] == "atlas-mcp"
    hints = {name: tool["annotations"] for name, tool in later_tools_of(mcp).items()}
    verbs = ("delete", "cancel", "terminate", "clear", "fork", "prune", "unlink", "return")
    assert {name for name, hint in hints.items() if hint["destructiveHint"]} == {
        name for name in hints if name.split("_")[1] in verbs
    }
    reads = {name for name, hint in hints.items() if hint["readOnlyHint"]}
    assert len(reads - LATER.keys()) == 37
    assert reads & LATER.keys() == {name for name in LATER if LATER[name][0] == "GET"} | {
        "atlas_try_decision",
        "atlas_validate_information_model",
        "atlas_shop_form_query",
    }


def test_read_only_and_groups_limit_what_is_listed_and_called(serve, engine):
    groups = ["--toolsets", "form, job", "--tools=incident"]
    mcp = serve("--server", engine.url, "--read-only", *groups)
    for hidden in ("atlas_save_form", "atlas_info", "atlas_resolve_incidents"):
        assert mcp.request("tools/call", name=hidden)["error"]["code"] == -32602
    assert engine.requests == []
    assert {name.removeprefix("atlas_") for name in later_tools_of(mcp)} == {
        "list_forms",
        "get_form",
        "list_incidents",
        "incident_summary",
    }


@pytest.mark.parametrize("flags", [["--read-only"], ["--toolsets=task,shop"], []])
def test_no_text_names_a_tool_that_is_not_offered(serve, engine, flags):
    engine.model.docs = bool(flags)
    mcp = serve("--server", engine.url, *flags)
    tools = later_tools_of(mcp) if flags else tools_of(mcp)
    text = json.dumps([tools, mcp.initialize()["instructions"]])
    assert set(re.findall(r"atlas_\w+", text)) == set(tools)
    assert '"description": ""' not in text


def test_descriptions_and_schemas_say_what_a_first_call_needs(mcp):
    tools = {name.removeprefix("atlas_"): tool for name, tool in tools_of(mcp).items()}
    for name, words in {
        "deploy": ["zeebe:taskDefinition", "FEEL", "${"],
        "create_instance": ["atlas_search_instances"],
        "migrate_instances": ["migrated is 0"],
    }.items():
        assert all(word in tools[name]["description"] for word in words), name
    assert "atlas_search" not in json.dumps(tools["terminate_instances"])
    schema = tools["migrate_instances"]["inputSchema"]["properties"]
    assert schema["limit"]["minimum"] == schema["key"]["minimum"] == 1
    assert schema["mapping"]["items"]["required"] == ["from", "to"]


def test_the_manual_names_every_tool(mcp):
    words = set(re.findall(r"\w+", (SOURCE / "man/atlas-engine.7").read_text()))
    assert {name.removeprefix("atlas_") for name in later_tools_of(mcp)} - words == set()


def sample(name, schema):
    if schema["type"] == "array":
        return [sample(name, schema["items"])]
    by_type = {"integer": 4711, "boolean": True, "object": {name: "v"}, "string": f"my-{name}"}
    return schema.get("enum", [by_type[schema["type"]]])[0]


def test_every_later_tool_takes_its_route(mcp, engine):
    tools = later_tools_of(mcp)
    for name, (method, path) in LATER.items():
        schema = tools[name]["inputSchema"]
        required = schema.get("required", ["keys"] if name == "atlas_resolve_incidents" else [])
        arguments = {key: sample(key, schema["properties"][key]) for key in required}
        mcp.text(name, **arguments)
        sent = engine.requests[-1]
        assert sent.method == method, name
        assert re.fullmatch("/api/v1" + path.replace("*", "[^/]+"), urlsplit(sent.target).path)
        words = [value for value in arguments.values() if isinstance(value, str)]
        assert all(word in sent.target + sent.body.decode() for word in words), name


RELEASE = {"blueprintId": "b", "version": "1", "digest": "d"}
REQUESTS = [
    ("runtime_profile", {"kind": "heap", "gc": True}, "/debug/pprof/heap/summary?gc=1", b""),
    ("runtime_health", {"seconds": 0}, "/debug/runtime?seconds=0", b""),
    ("list_value_streams", {"stale": "false"}, "/value-streams?stale=false", b""),
    ("process_statistics", {"key": 1, "to": 2**62}, f"/processes/1/statistics?to={2**62}", b""),
    (
        "get_published_interface",
        {"id": "i", "version": 2},
        "/published-interfaces/i/versions/2",
        b"",
    ),
    ("export_catalog_products", {"ids": ["a b", "c"]}, "/catalog-products/document?ids=a+b,c", b""),
    ("hub_import_release", RELEASE, "/blueprints/b/releases/1/import?digest=d&dryRun=true", b""),
    (
        "hub_import_release",
        {**RELEASE, "dryRun": False, "keep": []},
        "/blueprints/b/releases/1/import?digest=d",
        b"",
    ),
    ("save_value_stream", {"key": "k", "name": "n"}, "/value-streams/k", b'{"key":"k","name":"n"}'),
    (
        "update_mock_api",
        {"id": "m", "filename": "", "enabled": False},
        "/mock-apis/m",
        b'{"filename":"","enabled":false}',
    ),
    ("adopt_artifacts", {"applicationId": "a", "forms": []}, "/applications/a/adopt", b"{}"),
    ("update_catalog", {"id": "c", "items": []}, "/catalogs/c", b'{"items":[]}'),
    ("cancel_order_line", {"orderId": "o", "item": "a#b"}, "/orders/o/lines/a%23b/cancel", b"{}"),
    ("refresh_catalog_content", {"id": "c"}, "/catalogs/c/content/refresh?wait=false", b""),
]


def test_arguments_that_travel_in_unusual_ways(mcp, engine):
    engine.script(lambda request: None if "openapi" in request.target else Reply(body={}))
    for tool, arguments, target, body in REQUESTS:
        mcp.text("atlas_" + tool, **arguments)
        assert (engine.requests[-1].target, engine.requests[-1].body) == ("/api/v1" + target, body)
    assert "comma" in mcp.error("atlas_import_catalog", overwrite=["product:a,*"])


def test_documents(mcp, engine):
    for given, sent in {None: "text/plain; charset=utf-8", "text/csv": "text/csv"}.items():
        mcp.text("atlas_upload_document", name="n", content="a,é\n", contentType=given)
        request = engine.requests[-1]
        assert (request.headers["Content-Type"], request.body) == (sent, "a,é\n".encode())
    injected = {"name": "n", "content": "x", "contentType": "a\r\nCookie: b"}
    assert "control character" in mcp.error("atlas_upload_document", **injected)

    def read(kind, body, **arguments):
        engine.script(lambda request: Reply(200, body, {"Content-Type": kind}))
        return mcp.text("atlas_read_document", id="d", **arguments)

    assert read("text/html", b"<p>") == "document d (text/html, 3 bytes)\n<p>"
    assert read("text/csv", "aéb".encode(), maxBytes=2).endswith("offset: 1 for more]\na")
    assert len(read("application/json", b"1" * 100_000)) < 40_000
    for kind, body in [("image/png", b"PNG"), ("text/plain", b"\xff")]:
        assert read(kind, body).endswith("is not text, so its content is left out")
