"""Variables and ports, as services, actions and the tools see them."""

import json
import socket
import sys

from harness import Project, until
from stacks import ask, finished, quick, web

DUMP = f"{sys.executable} -c 'import json, os; print(json.dumps(dict(os.environ)))' > env.tmp"
DUMP += "; mv env.tmp env.json"


def environment(project):
    path = project.root / "env.json"
    until(path.exists)
    found = json.loads(path.read_text())
    path.unlink()
    return found


def test_references_are_replaced_for_services_and_actions(project):
    project.write(".env", 'DB_URL=postgres://${DB_HOST}/shop\nDB_HOST=db\nTWO="one\\ntwo"\n')
    project.write("bin/hello", "#!/bin/sh\n").chmod(0o755)
    api = quick(f"hello && {DUMP}", env={"PATH": "./bin:$PATH", "DB_HOST": "mine"})
    action = {"key": "x", "label": "Dump", "command": DUMP}
    session = action | {"key": "s", "label": "Session", "session": True}
    project.configure({"api": api}, env_files=[".env"], actions=[action, session])
    project.up()
    seen = environment(project)
    assert (seen["DB_URL"], seen["TWO"]) == ("postgres://mine/shop", "one\ntwo")
    ask(project, "run_action", action="x")
    assert finished(project, "Dump")["state"] == "ok"
    assert environment(project)["DB_URL"] == "postgres://db/shop"
    project.atlas("run", "s")
    assert environment(project)["DB_URL"] == "postgres://db/shop"


def test_a_secret_that_is_put_together_is_masked(project):
    project.write(".env", "LEFT=Zq81mvPx\nAPI_TOKEN=${LEFT}-${RIGHT}\n")
    api = quick("echo got $API_TOKEN", env={"RIGHT": "k3Lw0aTy"})
    project.configure({"api": api}, env_files=[".env"])
    project.up()
    project.reach("api", "running")
    assert project.log("api")[0] == "got [masked:API_TOKEN]"


def test_a_cycle_and_an_unset_name_are_reported(project):
    project.write(".env", "A=1\nURL=${NO_SUCH_NAME}/x\nSELF=http://localhost:${PORT}\n")
    project.configure({"api": quick(port=4100)}, env_files=[".env"])
    assert project.atlas("config", "check").stderr == (
        "warning: .env:2: URL: ${NO_SUCH_NAME} is not set, so it is empty\n"
    )
    project.configure({"api": quick(env={"X": "${Y}", "Y": "a$X"})})
    for command in (["config", "check"], ["dev", "--detach"]):
        done = project.atlas(*command, check=False)
        assert done.returncode == 1
        assert "services.api.env.X: a cycle of references leads back to it" in done.stderr


def test_a_file_wins_over_the_shell_and_says_so(project):
    project.write(".env", "MODE=file\nSAME=1\nPATH=bin:$PATH\n")
    project.configure({"api": quick(DUMP)}, env_files=[".env"])
    started = project.up(env={"MODE": "shell", "SAME": "1"})
    assert started.stderr == (
        "warning: .env:1: MODE: your shell sets it too, and the file's value wins\n"
    )
    assert environment(project)["MODE"] == "file"


def test_a_second_checkout_talks_to_itself(project, serve):
    project.write(".env", "FROM_FILE=ws://localhost:21000/x\nAPI_PORT=21000\nLIMIT=21000\n")
    front = quick(DUMP, env={"API_URL": "http://127.0.0.1:21000", "FAR": "https://a.test:21000"})
    action = {"key": "x", "label": "Dump", "command": DUMP}
    services = {"api": quick(port=21000), "web": front}
    project.configure(services, env_files=[".env"], actions=[action])
    project.up(env={"ATLAS_PORT_OFFSET": "100"})
    seen = environment(project)
    assert [seen[name] for name in ("API_URL", "FROM_FILE", "API_PORT", "LIMIT", "FAR")] == [
        "http://127.0.0.1:21100",
        "ws://localhost:21100/x",
        "21100",
        "21000",
        "https://a.test:21000",
    ]

    # Neither of these has the offset in its own environment.
    mcp = serve()
    assert mcp.json("atlas_config")["services"][0]["port"] == 21100
    assert project.row("api")["port"] == 21100
    project.atlas("run", "x")
    assert environment(project)["API_PORT"] == "21100"
    project.down()
    assert mcp.json("atlas_config")["services"][0]["port"] == 21000


def test_what_the_offset_cannot_move_is_named(project):
    project.write("web/.env.local", "VITE_API=http://localhost:21000\n")
    front = {"command": "serve --port 21001", "port": 21001, "dir": "web"}
    project.configure({"api": quick(port=21000), "web": front})
    warnings = project.atlas("config", "check", env={"ATLAS_PORT_OFFSET": "9"}).stderr
    assert "services.web.command: ATLAS_PORT_OFFSET does not move the 21001" in warnings
    assert "web/.env.local:1: VITE_API: ATLAS_PORT_OFFSET does not move its port" in warnings
    assert project.atlas("config", "check").stderr == ""


def test_an_offset_that_is_no_number_is_named(project):
    project.configure({"api": quick(port=21000)})
    for offset, wrong in {"1oo": True, "-100": True, "70000": True, "0": False, "": False}.items():
        said = project.atlas("config", "check", env={"ATLAS_PORT_OFFSET": offset}).stderr
        assert ("ATLAS_PORT_OFFSET is ignored" in said) == wrong


def test_a_stop_command_can_name_a_port(project):
    api = {"command": web(), "port": "auto", "stop_command": "echo ${api.port} > port; false"}
    project.configure({"api": api})
    project.up()
    port = project.reach("api", "running")["port"]
    project.down()
    assert (project.root / "port").read_text() == f"{port}\n"


def test_an_automatic_port_is_free_and_stays(project, serve, tmp_path):
    services = {
        "api": {"command": web(), "port": "auto", "health": "http://localhost:${api.port}/"},
        "web": quick(f"echo ${{api.port}} > port; {DUMP}", env={"API": ":${api.port}"}),
    }
    project.configure(services)
    project.up()
    port = project.reach("api", "running")["port"]
    assert environment(project)["API"] == f":{port}"
    assert (project.root / "port").read_text() == f"{port}\n"
    assert serve().json("atlas_config")["services"][0]["port"] == port

    second = Project(tmp_path / "second")
    second.configure(services)
    second.up()
    try:
        assert second.reach("api", "running")["port"] != port
    finally:
        second.down()

    project.down()
    project.up()
    assert project.reach("api", "running")["port"] == port
    project.down()
    with socket.create_server(("127.0.0.1", port)):
        project.up()
        moved = project.reach("api", "running")["port"]
    assert moved != port
    project.down()
    project.up()
    assert project.row("api")["port"] == moved
