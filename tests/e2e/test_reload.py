"""Changing the configuration of a running stack."""

import json
import socket

import pytest
from harness import free_port, until
from stacks import AGENT, QUICK, after, ask, finished, living, logged, note, pids, quick, refusal
from test_infra import Docker


def says(word="$WORD", **keys):
    return quick(f'echo "word={word}"', **keys)


def up(project, services, **top):
    project.configure(services, **top)
    project.up()
    until(lambda: all(row["state"] != "starting" for row in project.status()["services"].values()))
    return project.write("pids", "")


def counted(name):
    return quick(f"echo $$ >> {name}.pids")


def changes(project, *flags):
    return project.atlas("reload", *flags).stdout.splitlines()


def test_a_start_takes_the_present_definition_and_touches_nothing_else(project, mcp):
    project.write(".env", "WORD=old\n")
    services = {"api": says(), "other": counted("other")}
    up(project, services, env_files=[".env"])
    project.write(".env", "WORD=new\n")
    action = {"key": "x", "label": "Say", "command": "echo $WORD"}
    project.configure(services | {"added": says()}, env_files=[".env"], actions=[action])
    for tool, name in (("restart", "api"), ("start", "added")):
        reply = mcp.text(f"atlas_{tool}_service", service=name, wait=True)
        assert project.log(name)[0] == "word=new"
    assert "the configuration has changed (other)" in reply
    assert mcp.text("atlas_run_action", action="Say", wait=True).endswith("new")
    assert len(pids(project, "other.pids")) == 1


def test_reload_shows_and_applies_the_whole_difference(project):
    keep = {"same": counted("same"), "tuned": counted("tuned"), "lazy": says(autostart=False)}
    up(project, keep | {"api": says(env={"WORD": "a"}), "old": counted("old")})
    assert changes(project) == ["nothing has changed"]
    keep["tuned"]["max_restarts"] = 9
    keep["lazy"]["command"] += " "
    new = {"api": says(env={"WORD": "b"}, depends_on=["db"]), "db": quick(after("go"))}
    project.configure(keep | new, actions=[{"key": "x", "label": "Seed", "command": "true"}])
    until(lambda: "`atlas reload`" in (project.status()["problem"] or ""))
    planned = changes(project, "--dry-run")
    assert "api: changed (depends_on, env, $WORD), would restart" in planned
    assert project.log("api")[0] == "word=a" and living(project, "old.pids")
    assert sorted(changes(project)) == [
        "action:Seed: added",
        "api: changed (depends_on, env, $WORD), restarting",
        "db: added, starting",
        "lazy: changed (command)",
        "old: removed, stopping",
        "tuned: changed (max_restarts)",
    ]
    note(project, "api", "waiting for db (healthy)")
    project.write("go", "")
    project.reach("api", "running")
    until(lambda: "old" not in project.status()["services"])
    assert project.log("api")[0] == "word=b" and not living(project, "old.pids")
    assert len(pids(project, "same.pids")) == len(pids(project, "tuned.pids")) == 1
    assert project.row("lazy")["state"] == "stopped" and project.status()["problem"] is None


def test_an_invalid_file_changes_nothing(project, mcp):
    up(project, {"api": says("old")})
    project.configure({"api": says("new", port="soon")})
    assert "nothing was changed: " in mcp.error("atlas_reload")
    assert "services.api.port" in project.atlas("reload", check=False).stderr
    assert "last valid configuration" in mcp.json("atlas_restart_service", service="api")["warning"]
    assert "services.api.port" in mcp.text("atlas_restart_service", service="api", wait=True)
    assert project.log("api")[0] == "word=old"
    project.configure({"api": says("new")})
    assert mcp.text("atlas_reload", wait=True).startswith(
        "api: changed (command), restarting\nready"
    )
    assert project.log("api")[0] == "word=new"


def test_a_reload_that_breaks_a_service_says_so(project, mcp):
    up(project, {"api": QUICK})
    project.configure({"api": quick("echo 'error: no such flag'; exit 2")})
    assert "no such flag" in mcp.error("atlas_reload", wait=True)
    project.configure({"api": QUICK})
    assert changes(project, "--wait")[-1].startswith("api ready after")


def test_new_secrets_are_masked_and_old_ones_stay_so(project):
    old, new = "old-value-1234", "new-value-5678"
    project.write(".env", f"API_TOKEN={old}\n")
    late = {**QUICK, "command": f"echo up; {after('go')}; echo late $API_TOKEN; sleep 300"}
    up(project, {"api": says("$API_TOKEN"), "late": late}, env_files=[".env"])
    project.write(".env", f"API_TOKEN={new}\n")
    project.atlas("restart", "--wait", "api")
    project.write("go", "")
    logged(project, "late", "late [masked:API_TOKEN]")
    assert project.log("api")[0] == "word=[masked:API_TOKEN]"
    assert changes(project) == ["late: changed ($API_TOKEN), restarting"]


def test_the_local_file_sets_variables_and_adds_services(project):
    up(project, {"api": says("$A$B", env={"A": "1", "B": "2"})})
    local = {"services": {"api": {"env": {"B": "3"}}, "mine": says("mine")}}
    project.write("atlas.local.yaml", json.dumps(local))
    changes(project, "--wait")
    assert (project.log("api")[0], project.log("mine")[0]) == ("word=13", "word=mine")


def test_an_agent_cannot_lift_its_own_limits(project, mcp):
    wipe = {"key": "w", "label": "Wipe", "command": "touch wiped", "confirm": "Sure?"}
    deploy = {"key": "d", "label": "Deploy", "command": "touch deployed"}
    agents = {"stop_service": {"deny": ["db"]}, "run_action": {"deny": ["Deploy"]}}
    up(project, {"db": counted("db")}, actions=[wipe, deploy], agents=agents)
    remote = {"port": free_port(), "remote": {"ssh": "gate", "port": 1}, "autostart": False}
    renamed = [{**wipe, "key": "a", "label": "A", "confirm": None}, deploy | {"label": "B"}]
    project.configure({"far": remote}, actions=renamed)
    waiting = [line for line in mcp.text("atlas_reload").splitlines() if "for a person" in line]
    assert sorted(line.split(": ")[0] for line in waiting) == ["action:A", "agents", "db", "far"]
    assert "requires confirmation" in mcp.error("atlas_run_action", action="A")
    assert "denies agents" in mcp.error("atlas_run_action", action="B")
    assert "denies agents" in mcp.error("atlas_stop_service", service="db")
    assert "waits for `atlas reload`" in mcp.error("atlas_start_service", service="far")
    assert living(project, "db.pids") and "agents" in project.status()["problem"]

    assert "agents: changed" in changes(project)
    for label in "AB":
        mcp.text("atlas_run_action", action=label, wait=True)
    until(lambda: list(project.status()["services"]) == ["far"])


def test_agents_control_covers_reload(project, mcp, serve):
    up(project, {"api": QUICK}, agents={"control": "deny"})
    assert "denies agents reload" in mcp.error("atlas_reload")
    assert '"tool":"reload"' in (project.logs / "atlas-audit.log").read_text()
    assert "atlas_reload" not in json.dumps(serve("--read-only").request("tools/list"))


def test_a_changed_pre_command_runs_before_what_restarts(project):
    up(project, {"api": says("a")}, pre_command="true")
    project.reach("api", "running")
    project.configure({"api": says("$(cat made)")}, pre_command="sleep 0.2; echo b > made")
    changes(project, "--wait")
    assert project.log("api")[0] == "word=b"


def test_only_a_persons_reload_brings_up_other_containers(project, mcp, tmp_path):
    docker = Docker(tmp_path / "docker")
    with socket.create_server(("127.0.0.1", 0)) as server:
        services = {"db": {"port": server.getsockname()[1]}}
        docker.run("postgres", services["db"]["port"])
        project.configure(services, infra={"compose_file": "a.yml"})
        project.up(env=docker.env)
        project.reach("db", "running")
        project.configure(services | {"api": QUICK}, infra={"compose_file": "b.yml"})
        assert "infra: changed, not applied" in mcp.text("atlas_reload", wait=True)
        assert changes(project) == ["infra: changed"]
        until(lambda: [call["words"][3] for call in docker.calls("-d")] == ["a.yml", "b.yml"])
        project.atlas("restart", "--wait", "api")


@pytest.mark.parametrize("name, text", [("a.yml", "services: {b: {}}"), (".env", "TAG=17")])
def test_what_compose_reads_is_part_of_infra(project, mcp, tmp_path, name, text):
    docker = Docker(tmp_path / "docker")
    project.write("a.yml", 'services: {postgres: {image: "postgres:${TAG}"}}')
    project.write(".env", "TAG=16")
    with socket.create_server(("127.0.0.1", 0)) as server:
        services = {"db": {"port": server.getsockname()[1]}}
        docker.run("postgres", services["db"]["port"])
        project.configure(services, infra={"compose_file": "a.yml"}, env_files=[".env"])
        project.up(env=docker.env)
        project.reach("db", "running")
        project.write(".env", "TAG=16\nOTHER=1")
        assert changes(project) == ["nothing has changed"]
        project.write(name, text)
        until(lambda: "has changed (infra)" in mcp.text("atlas_status"))
        assert "infra: changed, not applied" in mcp.text("atlas_reload")
        assert len(docker.calls("-d")) == 1
        assert changes(project) == ["infra: changed"]
        until(lambda: len(docker.calls("-d")) == 2)
        assert changes(project) == ["nothing has changed"]


def test_a_service_that_is_removed_and_put_back_has_one_copy(project):
    slow = f"trap '{after('go')}; exit' TERM; echo $$ >> pids; echo up; while :; do sleep 1; done"
    services = {"api": {**QUICK, "command": slow}}
    project.configure(services)
    project.up()
    project.reach("api", "running")
    for content in ({}, services):
        project.configure(content)
        changes(project)
    assert len(pids(project)) == 1
    project.write("go", "")
    until(lambda: len(pids(project)) == 2)
    assert living(project) == pids(project)[1:]


def test_a_new_service_stays_off_outside_the_selection(project):
    project.configure({"api": QUICK})
    project.up("api")
    project.configure({"api": quick(depends_on=["db"]), "db": QUICK, "other": QUICK})
    changes(project, "--wait")
    assert (project.row("db")["state"], project.row("other")["deselected"]) == ("running", True)


def test_restart_all_leaves_alone_what_was_stopped(project):
    up(project, {name: counted(name) for name in "ab"} | {"lazy": says(autostart=False)})
    project.atlas("stop", "b")
    assert project.atlas("restart", "--all", "--wait").stdout.startswith("a ready after")
    assert [len(pids(project, f"{name}.pids")) for name in "ab"] == [2, 1]
    assert project.row("lazy")["state"] == "stopped"
    assert project.atlas("restart", check=False).returncode == 2
    assert "agents may not" in refusal(
        project, "stop_service", caller=AGENT, service="b", services=["a"]
    )


HANG = {"key": "h", "label": "Hang", "command": "echo $$ >> pids; exec sleep 300"}


@pytest.mark.parametrize("way", ["tool", "command", "timeout"])
def test_a_hung_action_ends_and_its_services_resume(project, mcp, way):
    hang = HANG | {"pause_services": ["api"], "timeout": 1 if way == "timeout" else None}
    up(project, {"api": QUICK}, actions=[hang])
    ask(project, "run_action", action="h")
    until(lambda: pids(project))
    if way == "tool":
        assert "api=suspended" in mcp.error("atlas_wait_ready", timeout_s=1)
        mcp.text("atlas_stop_service", service="action:hang")
    elif way == "command":
        assert "action:Hang stopped" in project.atlas("stop", "-w", "action:Hang").stdout
    run = finished(project, "Hang")
    assert run["note"] == ("timed out after 1s" if way == "timeout" else "stopped on request")
    assert run["state"] == "failed" and not living(project)
    project.reach("api", "running")
    assert "is not running" in mcp.error("atlas_stop_service", service="action:Hang")


def test_an_agent_cannot_stop_an_action_that_it_may_not_run(project, mcp):
    up(project, {}, actions=[HANG], agents={"run_action": {"deny": ["Hang"]}})
    ask(project, "run_action", action="h")
    for name in ("action:Hang", "action:h"):
        assert "denies agents" in mcp.error("atlas_stop_service", service=name)


def test_arguments_reach_an_action_untouched(project, mcp):
    words = ["a b", "", "$(touch hacked)", "'; touch hacked; '", "-k", "*", "é\nz"]
    keys = {"key": "x", "label": "Test", "command": "printf '%s\\0' \"$@\" > got", "args": True}
    asks = keys | {"key": "c", "label": "Asks", "confirm": "Sure?"}
    up(project, {}, actions=[keys, asks, HANG])
    for run in (
        lambda: mcp.text("atlas_run_action", action="Test", args=words, wait=True),
        lambda: project.atlas("run", "Test", "--", *words),
    ):
        got = project.write("got", "")
        run()
        assert got.read_text().split("\0")[:-1] == words
    assert not (project.root / "hacked").exists()
    assert "takes no arguments" in mcp.error("atlas_run_action", action="Hang", args=["x"])
    assert 'Sure? Arguments: ["x"]' in mcp.error("atlas_run_action", action="Asks", args=["x"])
    assert [row.get("args") for row in mcp.json("atlas_config")["actions"]] == [True, True, None]
