"""Resources, prompts, completions and subscriptions."""

from client import new_meta

STATUS = "atlas://status"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"


def read(mcp, uri):
    (content,) = mcp.request("resources/read", uri=uri)["result"]["contents"]
    assert content["uri"] == uri
    return content["mimeType"], content["text"]


def prompt(mcp, which, **arguments):
    (message,) = mcp.request("prompts/get", name=which, arguments=arguments)["result"]["messages"]
    assert message["role"] == "user"
    return message["content"]["text"]


def test_resources(project, mcp):
    project.configure({"my api": "true"})
    project.write(".logs/my api.log", "".join(f"10:00:00 [stdout] {n}\n" for n in range(300)))
    listed = mcp.request("resources/list")["result"]["resources"]
    assert [(r["name"], r["uri"]) for r in listed] == [
        ("status", STATUS),
        ("config", "atlas://config"),
    ]
    (template,) = mcp.request("resources/templates/list")["result"]["resourceTemplates"]
    assert template["uriTemplate"] == "atlas://logs/{service}"
    assert read(mcp, STATUS) == ("application/json", mcp.text("atlas_status"))
    assert read(mcp, "atlas://config") == ("application/json", mcp.text("atlas_config"))
    assert read(mcp, "atlas://logs/my%20api") == ("text/plain", mcp.text("atlas_logs", lines=200))


def test_missing_resources(mcp):
    for uri in ["atlas://x", "atlas://logs/", "atlas://logs/web", "atlas://logs/..%2F.env"]:
        assert mcp.request("resources/read", uri=uri)["error"]["code"] == -32002
        assert mcp.request("resources/read", uri=uri, _meta=new_meta())["error"]["code"] == -32602
    assert mcp.request("resources/read")["error"]["code"] == -32602


def test_prompts(mcp):
    listed = mcp.request("prompts/list")["result"]["prompts"]
    assert {p["name"]: [a["name"] for a in p["arguments"] if a["required"]] for p in listed} == {
        "diagnose": ["service"],
        "add-service": ["name", "command"],
        "status": [],
    }
    assert 'atlas_errors with {"service": "api"}' in prompt(mcp, "diagnose", service="api")
    assert "atlas_status" in prompt(mcp, "status")
    added = prompt(
        mcp, "add-service", name="w", command='run "a: b" --token made-up-12345', port="80"
    )
    assert '"w":\n    command: "run \\"a: b\\" --token [masked]"\n    port: 80\n' in added
    error = mcp.request("prompts/get", name="diagnose", arguments={"service": 1})["error"]
    assert error == {"code": -32602, "message": "missing required argument: service"}
    assert mcp.request("prompts/get", name="x")["error"]["message"] == "unknown prompt: x"


def test_completions(project, mcp):
    def complete(ref, value, name="service"):
        argument = {"name": name, "value": value}
        return mcp.request("completion/complete", ref=ref, argument=argument)["result"][
            "completion"
        ]

    project.configure(dict.fromkeys(["web", "api", *(f"job{n}" for n in range(150))], "true"))
    project.write(".logs/action-seed.log", "")
    diagnose = {"type": "ref/prompt", "name": "diagnose"}
    logs = {"type": "ref/resource", "uri": "atlas://logs/{service}"}
    assert complete(diagnose, "A")["values"] == ["api"]
    assert complete(logs, "a")["values"] == ["api", "action-seed"]
    assert complete(diagnose, "", name="port")["values"] == []
    many = complete(diagnose, "job")
    assert (len(many["values"]), many["total"], many["hasMore"]) == (100, 150, True)


def test_subscription_fires_on_a_change_and_not_on_a_heartbeat(mcp, other):
    other.set("api", "running")
    for _ in range(2):
        assert mcp.request("resources/subscribe", uri=STATUS)["result"] == {}
    other.set("api", "running", uptime_s=9, mem_mb=3, note="up 9s")
    mcp.text("atlas_wait_ready")
    assert mcp.others == []
    other.set("api", "failed")
    update = mcp.other()
    assert (update["method"], update["params"]) == (
        "notifications/resources/updated",
        {"uri": STATUS},
    )
    mcp.request("resources/unsubscribe", uri=STATUS)
    other.set("api", "running")
    mcp.text("atlas_wait_ready")
    assert mcp.others == []


def test_listen(mcp, other):
    asked = {"resourceSubscriptions": [STATUS, "atlas://config"], "toolsListChanged": True}
    listen = mcp.begin("subscriptions/listen", notifications=asked, _meta=new_meta())
    assert mcp.other()["params"] == {
        "notifications": {"resourceSubscriptions": [STATUS]},
        "_meta": {SUBSCRIPTION: listen},
    }
    other.set("api", "running")
    assert mcp.other()["params"] == {"uri": STATUS, "_meta": {SUBSCRIPTION: listen}}
    mcp.process.stdin.close()
    assert mcp.reply(listen)["result"]["_meta"][SUBSCRIPTION] == listen
    assert mcp.process.wait(10) == 0
