"""The control tools and their confirmation, mostly against a runner of another make."""

import socket
import time

import pytest
from client import new_meta, text_of
from other_runner import REFUSAL
from stacks import after, quick

ELICITS = {"elicitation": {}}
YES = {"action": "accept", "content": {"confirm": True}}
NOT_YES = [
    {"action": "decline"},
    {"action": "cancel", "content": {"confirm": True}},
    {"action": "accept", "content": {}},
    {"action": "accept", "content": {"confirm": "true"}},
]


def test_every_request_is_stamped_as_an_agents(serve, other):
    mcp = serve(env={"ATLAS_AGENT_SESSION": "s-1", "CODEX_SESSION_ID": " "})
    reply = mcp.text("atlas_stop_service", service="api", caller={"kind": "human"})
    assert reply == '{\n  "service": "api",\n  "queued": true\n}'
    assert other.requests[0]["args"] == {"service": "api"}
    caller = other.requests[0]["caller"]
    assert (caller["kind"], caller["session"]["ATLAS_AGENT_SESSION"]) == ("agent", "s-1")
    assert "CODEX_SESSION_ID" not in caller["session"]

    mcp.request("initialize", clientInfo={"name": "é" * 300, "version": "2", "kind": "human"})
    mcp.text("atlas_restart_service", service="api")
    caller = other.requests[1]["caller"]
    assert (caller["kind"], caller["name"], caller["version"]) == ("agent", "é" * 100, "2")


def test_argument_errors(mcp, other):
    assert mcp.error("atlas_stop_service", service=" ") == "missing required arg: service"
    assert mcp.error("atlas_stop_service", service=4) == "'service' must be a string"
    assert "NUL" in mcp.error("atlas_stop_service", service="a\0b")
    assert mcp.error("atlas_run_action") == "missing required arg: action (key or label)"
    assert mcp.error("atlas_wait_ready", timeout_s="soon").endswith("a non-negative integer")
    assert other.requests == []


@pytest.mark.parametrize(
    "answer,error",
    [
        (None, "atlas dev closed the connection"),
        (b"?\n", "atlas dev sent an invalid reply"),
        ({"ok": False, "error": "no: password=made-up-991"}, "no: password=[masked]"),
    ],
)
def test_runner_faults(mcp, other, answer, error):
    other.answer = lambda request: answer
    assert mcp.error("atlas_stop_service", service="api") == error


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_link_to_another_socket_is_not_followed(project, mcp, link, monkeypatch):
    project.logs.mkdir()
    monkeypatch.chdir(project.root)
    with socket.socket(socket.AF_UNIX) as decoy:
        decoy.bind("decoy.sock")
        decoy.listen()
        getattr(project.logs / "atlas.sock", link)(project.root / "decoy.sock")
        assert "not running" in mcp.error("atlas_stop_service", service="api")
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()


def test_wait_sees_the_new_process_of_a_slow_runner(mcp, other):
    other.set("api", "running", started_at=int(time.time()) - 100)
    arguments = {"service": "api", "wait": True}
    call = mcp.begin(
        "tools/call", name="atlas_restart_service", arguments=arguments, _meta={"progressToken": 1}
    )
    while mcp.other()["params"]["progress"] < 3:
        assert call not in mcp.replies
    other.set("api", "running", started_at=int(time.time()))
    assert text_of(mcp.reply(call)["result"]).endswith("\napi=running")


def test_confirmed_flag(mcp, other):
    for confirmed in [None, False, "yes", 1]:
        assert mcp.error("atlas_run_action", action="R", confirmed=confirmed) == REFUSAL
    assert mcp.json("atlas_run_action", action="R", confirmed="true")["queued"]


@pytest.mark.parametrize("response", [YES, *NOT_YES])
def test_user_is_asked_in_an_old_revision(mcp, other, response):
    mcp.initialize(capabilities=ELICITS)
    call = mcp.begin_tool("atlas_run_action", action="R")
    question = mcp.other()
    assert question["method"] == "elicitation/create"
    assert question["params"]["message"] == "This wipes the database. Go on?"
    assert question["params"]["requestedSchema"]["required"] == ["confirm"]
    assert mcp.json("atlas_status")["running"]
    mcp.send({"jsonrpc": "2.0", "id": question["id"], "result": response})
    assert (text_of(mcp.reply(call)["result"]) == REFUSAL) == (response != YES)
    assert other.confirmed_runs() == (response == YES)


@pytest.mark.parametrize("response", [YES, *NOT_YES])
def test_user_is_asked_in_the_newest_revision(mcp, other, response):
    def call(**more):
        params = {"name": "atlas_run_action", "arguments": {"action": "R"}, **more}
        return mcp.request("tools/call", _meta=new_meta(ELICITS), **params)["result"]

    (key,) = call()["inputRequests"]
    assert call(inputResponses={"confirm_0": YES})["resultType"] == "input_required"
    assert call(inputResponses={key: response})["isError"] == (response != YES)
    assert other.confirmed_runs() == (response == YES)


def test_a_question_that_holds_a_secret_is_still_asked(project, serve):
    action = {"key": "X", "label": "Seed", "command": "touch seeded"}
    project.configure({}, actions=[action | {"confirm": "Sets the login to password=changeme1"}])
    project.up()
    mcp = serve("--confirm", "user")
    assert 'password=[masked]". Ask the user' in mcp.error("atlas_run_action", action="X")
    mcp.initialize(capabilities=ELICITS)
    call = mcp.begin_tool("atlas_run_action", action="X", wait=True)
    question = mcp.other()
    assert question["params"]["message"] == "Sets the login to password=[masked]"
    mcp.send({"jsonrpc": "2.0", "id": question["id"], "result": YES})
    assert not mcp.reply(call)["result"]["isError"]
    assert (project.root / "seeded").exists()


def test_url_elicitation_is_no_way_to_ask(mcp, other):
    mcp.initialize(capabilities={"elicitation": {"url": {}}})
    assert mcp.error("atlas_run_action", action="R") == REFUSAL


def test_confirm_user_overrules_the_agent(serve, other):
    mcp = serve("--confirm", "user")
    assert mcp.error("atlas_run_action", action="R", confirmed=True).startswith(REFUSAL)
    mcp.initialize(capabilities=ELICITS)
    call = mcp.begin_tool("atlas_run_action", action="R", confirmed=True)
    question = mcp.other()
    assert other.confirmed_runs() == 0
    mcp.send({"jsonrpc": "2.0", "id": question["id"], "result": YES})
    assert not mcp.reply(call)["result"]["isError"]


def test_open_question_ends_with_the_input(mcp, other):
    mcp.initialize(capabilities=ELICITS)
    call = mcp.begin_tool("atlas_run_action", action="R")
    mcp.other()
    mcp.process.stdin.close()
    assert text_of(mcp.reply(call)["result"]) == REFUSAL
    assert mcp.process.wait(10) == 0


def test_wait_outlasts_a_running_oneshot(project, mcp):
    project.configure(
        {"migrate": quick(oneshot=True) | {"command": f"echo up; {after('end')}; exit 4"}}
    )
    project.up()
    call = mcp.begin(
        "tools/call",
        name="atlas_restart_service",
        arguments={"service": "migrate", "wait": True},
        _meta={"progressToken": 1},
    )
    while mcp.other()["params"]["message"] != "migrate=running":
        continue
    project.write("end", "")
    assert "migrate: exit code 4" in text_of(mcp.reply(call)["result"])
