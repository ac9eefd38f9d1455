"""The official TypeScript clients, which check each reply, against a real runner."""

import json
import subprocess
from pathlib import Path

import needs
import pytest
from client import NEW, text_of
from harness import ATLAS, until

BRIDGE = Path(__file__).with_name("sdk_bridge.mjs")
QUESTION = "This wipes the database. Continue?"


class Sdk:
    def __init__(self, version, process):
        self.version = version
        self.process = process
        self.called = set()

    def outcome(self, step, *args):
        print(json.dumps([step, *args]), file=self.process.stdin, flush=True)
        outcome = json.loads(self.process.stdout.readline())
        assert outcome.pop("complaints") == []
        return outcome

    def __call__(self, step, *args):
        outcome = self.outcome(step, *args)
        assert "error" not in outcome
        return outcome.get("value")

    def tool(self, name, /, fails=False, **arguments):
        self.called.add(name)
        result = self("callTool", {"name": name, "arguments": arguments})
        assert result["isError"] == fails, text_of(result)
        return text_of(result)

    def read(self, uri):
        [content] = self("readResource", {"uri": uri})["contents"]
        assert content["uri"] == uri
        return content


@pytest.fixture(params=["v1", "v2"])
def sdk(request, project, tmp_path):
    command = [needs.node_program(), BRIDGE, request.param, ATLAS, "mcp", "--dir", project.root]
    wipe = {"key": "W", "label": "Wipe", "command": "echo gone | tee wiped", "confirm": QUESTION}
    project.configure(
        {
            "api": {"command": "echo api is up; exec sleep 300", "ready_log": "is up"},
            "worker": {
                "command": "test -e cured || { echo ERROR no cure >&2; exit 3; }; echo ok; cat",
                "ready_log": "^ok",
            },
            "slow": {"command": "exec sleep 300", "ready_log": "never"},
        },
        actions=[wipe],
    )
    project.up()
    project.reach("api", "running")
    project.reach("worker", "failed")
    pipe = subprocess.PIPE
    with (
        open(tmp_path / "stderr", "w") as stderr,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, text=True) as process,
    ):
        yield Sdk(request.param, process)
    said = (tmp_path / "stderr").read_text().splitlines()
    assert [line for line in said if not line.startswith("atlas mcp: serving")] == []
    assert process.returncode == 0


def test_every_tool(sdk, project):
    assert sdk("getServerVersion")["name"] == "atlas"
    assert "atlas_status" in sdk("getInstructions")
    assert sdk.version == "v1" or sdk("getNegotiatedProtocolVersion") == NEW

    states = {row["name"]: row["state"] for row in json.loads(sdk.tool("atlas_status"))["services"]}
    assert states == {"api": "running", "slow": "starting", "worker": "failed"}
    assert json.loads(sdk.tool("atlas_config"))["actions"][0]["confirm"] == QUESTION
    assert "ERROR no cure" in sdk.tool("atlas_wait_ready", service="worker", fails=True)
    assert "ERROR no cure" in sdk.tool("atlas_errors")
    assert sdk.tool("atlas_logs", service="api").endswith("[stdout] api is up")
    assert sdk.tool("atlas_logs_search", query="/no c.re/").startswith("[worker:1] ")

    cursor = sdk.tool("atlas_logs_follow", service="worker").split()[-1]
    project.write("cured", "")
    assert sdk.tool("atlas_restart_service", service="worker", wait=True).startswith("ready after")
    news = sdk.tool("atlas_logs_follow", service="worker", cursor=cursor)
    assert "[stdout] ok" in news and "no cure" not in news

    queued = {"service": "api", "queued": True}
    assert json.loads(sdk.tool("atlas_stop_service", service="api")) == queued
    project.reach("api", "disabled")
    assert json.loads(sdk.tool("atlas_start_service", service="api")) == queued
    assert "api=running" in sdk.tool("atlas_wait_ready", service="api")
    assert "gone" in sdk.tool("atlas_run_action", action="W", confirmed=True, wait=True)
    assert "has no port" in sdk.tool("atlas_request", service="api", path="/", fails=True)
    assert "may not type" in sdk.tool("atlas_send_input", service="api", text="c", fails=True)
    assert "slow: " in sdk.tool("atlas_check", timeout_s=1, fails=True)
    assert sdk.tool("atlas_reload")
    assert f"sdk-{sdk.version}/1" in sdk.tool("atlas_logs", service="audit")

    metrics = {"name": "atlas_metrics", "arguments": {"service": "api"}}
    until(
        lambda: (
            '"rss_bytes": null' not in text_of(result := sdk("callTool", metrics))
            and not result["isError"]
        )
    )
    assert json.loads(sdk.tool("atlas_metrics", service="api"))["rss_bytes"] > 0

    assert sdk.called == {tool["name"] for tool in sdk("listTools")["tools"]}
    assert sdk.outcome("callTool", {"name": "atlas_nothing"})["error"]["code"] == -32602


def test_resources_prompts_and_completions(sdk):
    listed = sdk("listResources")["resources"]
    assert [resource["uri"] for resource in listed] == ["atlas://status", "atlas://config"]
    assert json.loads(sdk.read("atlas://status")["text"])["running"] is True
    assert json.loads(sdk.read("atlas://config")["text"])["project"] == "shop"
    [template] = sdk("listResourceTemplates")["resourceTemplates"]
    log = sdk.read(template["uriTemplate"].format(service="api"))
    assert log["mimeType"] == "text/plain" and "api is up" in log["text"]
    assert (
        "atlas://nothing"
        in sdk.outcome("readResource", {"uri": "atlas://nothing"})["error"]["message"]
    )

    prompts = {
        "diagnose": ({"service": "worker"}, '"worker"'),
        "add-service": ({"name": "db", "command": "postgres", "port": "5432"}, "port: 5432"),
        "status": ({}, "atlas_status"),
    }
    assert {prompt["name"] for prompt in sdk("listPrompts")["prompts"]} == set(prompts)
    for name, (arguments, expected) in prompts.items():
        [message] = sdk("getPrompt", {"name": name, "arguments": arguments})["messages"]
        assert expected in message["content"]["text"]

    for ref in (
        {"type": "ref/prompt", "name": "diagnose"},
        {"type": "ref/resource", "uri": template["uriTemplate"]},
    ):
        found = sdk("complete", {"ref": ref, "argument": {"name": "service", "value": "wo"}})
        assert found["completion"]["values"] == ["worker"]


def test_subscription_and_progress(sdk, project):
    sdk("subscribe", "atlas://status")
    project.request("stop_service", service="api")
    assert sdk("nextUpdate") == "atlas://status"
    sdk("unsubscribe")

    wait = {"name": "atlas_wait_ready", "arguments": {"service": "slow"}}
    first, second = sdk("callWatching", wait, 2)
    assert first["progress"] < second["progress"]
    assert "slow=starting" in second["message"]
    assert json.loads(sdk.tool("atlas_status"))["running"] is True


def test_the_user_is_asked_before_an_action(sdk, project):
    call = {"name": "atlas_run_action", "arguments": {"action": "wipe", "wait": True}}
    for answer, runs in [
        ({"action": "decline"}, False),
        ({"action": "cancel"}, False),
        ({"action": "accept", "content": {"confirm": False}}, False),
        ({"action": "accept", "content": {"confirm": True}}, True),
    ]:
        outcome = sdk("callAnswering", call, answer)
        assert [question["message"] for question in outcome["questions"]] == [QUESTION]
        assert outcome["result"]["isError"] != runs
        assert (project.root / "wiped").exists() == runs
