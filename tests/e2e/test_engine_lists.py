"""Lists that are long, cut or paged, on each generation of engine."""

import json

import pytest
from engine_journey import BPMN, all_rows, column, rows_of
from engine_model import GENERATIONS, NEWEST, OLDEST, PAGING
from engine_standin import Reply, StandIn

every_generation = pytest.mark.parametrize("engine", GENERATIONS, indirect=True)
with_paging = pytest.mark.parametrize("engine", [PAGING, NEWEST], indirect=True)


@pytest.fixture
def engine(request):
    with StandIn(version=getattr(request, "param", OLDEST)) as started:
        yield started


@pytest.fixture
def mcp(serve, engine):
    return serve("--server", engine.url)


def populate(engine, count, **variables):
    """Deploy a definition with that many running instances, and return its key."""
    key = engine.model.define(BPMN.format(id="p", task="approve"), None)["key"]
    for _ in range(count):
        engine.model.start(key, variables)
    return key


@every_generation
def test_a_search_finds_what_a_termination_would_end(mcp, engine):
    many, few = populate(engine, 600, email="a@b"), populate(engine, 3, email="a@b", other=1)
    found = rows_of(mcp.json("atlas_search_instances", q="email=a@b", process=few))
    assert column(found, "variables") == [[{"name": "email", "value": "a@b"}]] * 3
    assert (
        mcp.json("atlas_terminate_instances", processDefKey=few, q="email=a@b")["terminated"] == 3
    )
    for scope in (None, many):
        assert mcp.json("atlas_search_instances", q="email=a@b", process=scope)["truncated"]
    part = mcp.json("atlas_search_instances", q="email=a@b", max_bytes=1000)
    assert "not all that it has" in part["omitted"]["how"]


def test_the_search_of_one_definition_ignores_case_and_admits_doubt(mcp, engine):
    populate(engine, 200, Straße="zürich")
    few = populate(engine, 1, Straße="in Zürich")
    for query in (" STRAßE = ZÜR ", "ÜRICH"):
        assert len(mcp.json("atlas_search_instances", q=query, process=few)) == 1
    for listing in (
        Reply(500),
        Reply(body=[{"key": 1}]),
        Reply(200, [], {"X-Instances-Truncated": "true"}),
    ):
        engine.script(lambda request, reply=listing: "/instances?" in request.target and reply)
        reply = mcp.json("atlas_search_instances", q="zürich", process=few)
        assert reply == {"items": [], "truncated": True}


@with_paging
@pytest.mark.parametrize("state", ["active", "finished"])
def test_cursors_are_opaque(mcp, engine, state):
    key = populate(engine, 5)
    if state == "finished":
        mcp.text("atlas_cancel_instances", key=key)
    wanted = {"process": key, "state": state, "limit": 2}
    keys = column(all_rows(mcp, "atlas_list_instances", **wanted), "key")
    assert keys == sorted(engine.model.instances, reverse=True)

    cursor = mcp.json("atlas_list_instances", **wanted)["nextCursor"]
    assert ("." in cursor) == (state == "finished")
    page = mcp.json(
        "atlas_list_instances", before=cursor if "." in cursor else int(cursor), **wanted
    )
    assert column(page["items"], "key") == keys[2:4]


@every_generation
def test_the_version_decides_whether_element_works(mcp, engine):
    key = populate(engine, 2)
    if engine.model.version == OLDEST:
        for newer in ({"element": "ship"}, {"before": "7", "state": "active"}):
            assert "(0.3.0) is too old" in mcp.error("atlas_list_instances", process=key, **newer)
    else:
        assert len(mcp.json("atlas_list_instances", process=key, element="approve")["items"]) == 2
        assert mcp.json("atlas_list_instances", process=key, element="ship")["items"] == []


@every_generation
def test_600_instances_come_in_parts(mcp, engine):
    key = populate(engine, 600, note="é" * 40)
    first = mcp.json("atlas_list_instances")
    assert first["omitted"]["rows"] == {"items": 600 - len(first["items"])}
    for filters in ({}, {"process": key, "state": "active"}):
        keys = column(all_rows(mcp, "atlas_list_instances", **filters), "key")
        assert sorted(keys) == sorted(engine.model.instances)
    assert 200_000 < len(mcp.text("atlas_list_instances", limit=600).encode()) <= 256 << 10
    assert len(mcp.json("atlas_list_instances", max_bytes=1 << 20)["items"]) == 600


@with_paging
def test_a_page_that_was_cut_goes_on_where_it_ended_though_its_rows_are_gone(mcp, engine):
    wanted = {"process": populate(engine, 40), "state": "active", "max_bytes": 2000}
    page = mcp.json("atlas_list_instances", **wanted)
    assert page["omitted"]["rows"] == {"items": 40 - len(page["items"])}
    mcp.text("atlas_terminate_instances", keys=column(page["items"], "key"))
    rest = all_rows(mcp, "atlas_list_instances", before=page["nextCursor"], **wanted)
    assert len(page["items"]) + len(rest) == 40


def test_a_timeline_comes_in_parts(mcp, engine):
    whole = {"state": "active", "steps": [{"at": 2**63 + n, "x": "y" * 300} for n in range(300)]}
    whole["frames"] = [{"position": n} for n in range(4000)]
    engine.script(lambda request: Reply(body=whole))
    joined, offset = {"state": "active", "steps": [], "frames": []}, 0
    while offset is not None:
        text = mcp.text("atlas_instance_timeline", key=1, offset=offset)
        part = json.loads(text)
        assert len(text) <= 40_000 and part["state"] == "active"
        joined["steps"] += part["steps"]
        joined["frames"] += part["frames"]
        offset = part["omitted"]["nextOffset"] if part["truncated"] else None
    assert joined == whole


def test_a_row_that_cannot_fit_keeps_its_short_fields(mcp, engine):
    key = populate(engine, 2, blob="x" * 50_000, truncated=[1])
    page = mcp.json("atlas_list_instances", process=key)
    assert column(page["items"], "key") == list(engine.model.instances)
    assert page["omitted"]["abridgedRows"] == 2

    instance = page["items"][0]["key"]
    part = mcp.json("atlas_instance_variables", key=instance)
    assert part["items"] == {"blob": "[50002 bytes left out]", "truncated": [1]}
    size = int(part["omitted"]["how"].split("max_bytes: ")[1].split()[0])
    assert len(mcp.json("atlas_instance_variables", key=instance, max_bytes=size)["blob"]) == 50_000


def test_the_long_reply_to_a_change_keeps_its_cursor_and_asks_for_no_repeat(mcp, engine):
    batch = {"refused": [{"problems": "x" * 200}] * 500, "remaining": True, "nextCursor": "9"}
    engine.script(lambda request: Reply(body=batch))
    told = mcp.json("atlas_migrate_instances", key=1, targetProcessDefKey=2, reason="r", limit=500)
    assert told["truncated"] and told["remaining"] and told["nextCursor"] == "9"
    assert "Do not repeat" in told["omitted"]["how"] and len(engine.requests) == 1


def test_a_document_is_whole_unless_parts_are_asked_for(mcp, engine):
    xml = "<a>" + "é" * 30_000 + "</a>"
    form = {"schema": {"components": [{"key": "x" * 100}] * 600}}
    engine.script(lambda request: Reply(body=xml.encode() if "xml" in request.target else form))
    assert mcp.text("atlas_get_process_xml", key=1) == xml
    assert mcp.json("atlas_get_form", id="f") == form
    notice, _, first = mcp.text("atlas_get_process_xml", key=1, max_bytes=40_000).partition("\n")
    assert f"of {len(xml.encode())}; repeat the call with offset: {len(first.encode())} " in notice
    rest = mcp.text("atlas_get_process_xml", key=1, offset=len(first.encode()))
    assert first + rest.partition("\n")[2] == xml


def test_any_list_that_a_header_calls_cut_says_so(mcp, engine):
    for body, reply in [([1], {"items": [1]}), ({"a": [1], "b": 2}, {"a": [1], "b": 2})]:
        engine.script(lambda request, body=body: Reply(200, body, {"X-Any-Truncated": "true"}))
        assert mcp.json("atlas_list_processes") == {**reply, "truncated": True}
