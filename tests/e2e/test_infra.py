"""Containers, with a stand-in for the engine."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import needs
import pytest
from client import text_of
from harness import Project, free_port, until
from stacks import QUICK, logged, note, process, quick

STANDIN = Path(__file__).with_name("docker_standin.py")
INFRA = {"compose_file": "compose.yaml"}


class Docker:
    def __init__(self, home, program="docker"):
        self.home = home
        (home / "bin").mkdir(parents=True)
        script = home / "bin" / program
        script.write_text(f'#!/bin/sh\nexec {sys.executable} -IS {STANDIN} {program} "$@"\n')
        script.chmod(0o755)
        self.env = {"PATH": f"{home}/bin:{os.environ['PATH']}", "STANDIN": str(home)}

    def write(self, name, text):
        (self.home / "new").write_text(text)
        (self.home / "new").rename(self.home / name)

    def run(self, service, port, working_dir="", **state):
        """From now on there is one container, in that state."""
        labels = {"service": service, "project": "shop", "project.working_dir": str(working_dir)}
        container = {
            "Name": f"/shop-{service}-1",
            "Config": {"Labels": {f"com.docker.compose.{k}": v for k, v in labels.items()}},
            "State": {"Running": True, "ExitCode": 0} | state,
        }
        ports = [{"published": str(port), "target": 5432}]
        self.write("config.yaml", json.dumps({"services": {service: {"ports": ports}}}))
        self.write("containers.json", json.dumps([container]))

    def calls(self, last):
        path = self.home / "calls"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [call for call in map(json.loads, lines) if call["words"][-1] == last]

    def up(self):
        return until(lambda: self.calls("-d"))[-1]


@pytest.fixture
def docker(tmp_path):
    return Docker(tmp_path / "docker")


@pytest.fixture
def database():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_services_wait_for_the_containers_health_checks(project, docker, database):
    docker.run("postgres", database, Health={"Status": "starting"})
    project.configure({"db": {"port": database}, "api": QUICK}, infra={"compose_file": "a b.yml"})
    project.up(env=docker.env)
    assert docker.up()["words"] == ["docker", "compose", "-f", "a b.yml", "up", "-d"]
    until(lambda: "for the health checks of postgres" in (project.logs / "setup.log").read_text())
    assert project.row("api")["note"] == "waiting for infra"
    assert project.row("db")["state"] != "running"
    docker.run("postgres", database, Health={"Status": "healthy"})
    project.reach("api", "running")
    assert project.row("db")["state"] == "running"

    project.down()
    project.up("api", env=docker.env)
    project.reach("api", "running")
    assert len(docker.calls("-d")) == 1


@pytest.mark.parametrize(
    "state, why",
    [
        ({"Health": {"Status": "unhealthy"}}, "its container is unhealthy"),
        ({"Running": False, "ExitCode": 137, "OOMKilled": True}, "code 137, out of memory"),
    ],
)
def test_an_open_port_does_not_hide_a_failed_container(project, docker, database, state, why):
    docker.run("postgres", database, **state)
    services = {"db": {"port": database}, "api": quick(depends_on=["db"]), "web": QUICK}
    project.configure(services, infra=INFRA)
    project.up(env=docker.env)
    project.reach("web", "running")
    assert note(project, "db", why)["state"] == "failed"
    assert project.row("api")["note"] == "dependency db failed"
    docker.run("postgres", database)
    project.reach("api", "running")


def test_failed_infra_fails_only_what_needs_it(project, docker):
    docker.write("failure", "no such image")
    services = {"db": {"port": free_port()}, "api": quick(depends_on=["db"]), "web": QUICK}
    project.configure(services, infra=INFRA)
    project.up(env=docker.env)
    project.reach("web", "running")
    assert note(project, "db", "docker compose failed: exit 1: no such image")["state"] == "failed"
    assert project.row("api")["note"] == "dependency db failed"
    assert len(docker.calls("-d")) == 2
    with socket.create_server(("127.0.0.1", services["db"]["port"])):
        project.reach("api", "running")


PROXY = """
import os, socket, sys
server, held = socket.create_server(("127.0.0.1", int(sys.argv[1]))), []
while True:
    held.append(server.accept()[0])
    if not os.path.exists(".serving"):
        held.pop().close()
        print("turned away", flush=True)
"""


def test_a_proxy_that_hangs_up_is_not_the_database(project):
    port = free_port()
    project.configure({"db": {"port": port}, "migrate": quick(depends_on=["db"])})
    # In a session of its own, it does not queue behind the tests for a processor.
    options = {"cwd": project.root, "stdout": subprocess.PIPE, "start_new_session": True}
    with process([sys.executable, "-c", PROXY, str(port)], **options) as proxy:
        project.up()
        assert [proxy.stdout.readline() for _ in range(3)] == [b"turned away\n"] * 3
        assert project.row("db")["state"] == "starting"
        project.write(".serving", "")
        project.reach("migrate", "running")


def test_a_containers_errors_reach_the_tools(project, docker, database, serve):
    docker.run("postgres", database)
    os.mkfifo(output := docker.home / "shop-postgres-1.log")
    project.write(".env", "DB_PASSWORD=hunter2-hunter2\n")
    project.configure({"db": {"port": database}}, infra=INFRA, env_files=[".env"])
    project.up(env=docker.env)
    project.reach("db", "running")
    with output.open("w") as pipe:
        pipe.write('2027-01-02 10:00:00 UTC [7] ERROR:  role "hunter2-hunter2" does not exist\n')
        pipe.flush()
        logged(project, "db", 'role "[masked:DB_PASSWORD]"')
        assert "does not exist" in serve().text("atlas_errors")
        docker.run("postgres", database, Running=False, ExitCode=3)
    logged(project, "db", "its container exited with code 3")


def test_a_check_counts_a_container_that_is_no_service(project, docker, mcp):
    def verdict():
        return text_of(mcp.result("atlas_check"))

    docker.run("queue", free_port())
    os.mkfifo(output := docker.home / "shop-queue-1.log")
    project.configure({"api": QUICK}, infra=INFRA)
    project.up(env=docker.env)
    assert verdict() == "ok: api is running, with no current errors"
    with output.open("w") as pipe:
        print("ERROR: no such exchange", file=pipe, flush=True)
        until(lambda: "queue: container; 1 current error" in verdict())
        mcp.text("atlas_restart_service", service="api", wait=True)
        assert verdict().startswith("ok")
        docker.run("queue", free_port(), Running=False, ExitCode=3)
    until(lambda: "run 1 ended: exit code 3" in verdict())
    mcp.text("atlas_restart_service", service="api", wait=True)
    assert "exit code 3" in verdict()

    docker.run("queue", free_port())
    output.write_text("back again\n")
    logged(project, "queue", "back again")


def test_compose_sees_overrides_and_only_the_variables_that_it_names(project, docker):
    project.write("infra/compose.yaml", "include: [more.yml]\nx: ${A} ${HOME}\n")
    project.write("infra/more.yml", "environment:\n  - B\n  - C=1\n")
    project.write("infra/compose.override.yaml", "x: $D ${DOCKER_HOST}\n")
    names = ["A", "B", "C", "D", "E", "HOME", "DOCKER_HOST", "LD_PRELOAD"]
    project.write(".env", "".join(f"{name}=file\n" for name in names))
    project.configure({}, infra={"compose_file": "infra/compose.yaml"}, env_files=[".env"])
    project.up(env=docker.env)
    up = docker.up()
    assert up["words"][2:-2] == ["-f", "infra/compose.yaml", "-f", "infra/compose.override.yaml"]
    assert [name for name in names if up["env"].get(name) == "file"] == ["A", "B", "D"]


def test_several_files_and_podman(project, tmp_path):
    podman = Docker(tmp_path / "podman", "podman")
    project.write("compose.override.yaml", "")
    project.configure({}, infra={"compose_file": ["compose.yaml", "ci.yaml"], "engine": "podman"})
    project.up(env=podman.env)
    assert " ".join(podman.up()["words"]) == "podman compose -f compose.yaml -f ci.yaml up -d"


def test_the_containers_of_another_clone_are_not_moved(project, docker, tmp_path):
    docker.run("db", 21000, working_dir=tmp_path)
    project.configure({"db": {"port": 21000}}, infra=INFRA)
    project.up(env=docker.env | {"ATLAS_PORT_OFFSET": "1"})
    note(project, "db", "set COMPOSE_PROJECT_NAME")
    assert docker.calls("-d") == []


def add_worktree(project, path):
    git = [needs.program("git"), "-C", project.root, "-c", "user.name=t", "-c", "user.email=t@t"]
    for args in (["init"], ["add", "."], ["commit", "-m."], ["worktree", "add", "--detach", path]):
        subprocess.run([*git, *args], capture_output=True, check=False)
    return Project(path)


@pytest.mark.parametrize(
    "declared, directory, offset, expected",
    [
        ("name: shop\n", "fix", "100", ["-p", "shop-fix"]),
        ("name: shop\n", "fix", "", []),
        ("", "fix", "100", ["-p", "fix"]),
        ("", "other/shop", "100", ["-p", "shop-shop"]),
    ],
)
def test_a_worktree_keeps_a_project_name_that_is_its_own(
    project, docker, tmp_path, declared, directory, offset, expected
):
    docker.write("config.yaml", declared + "services: {}\n")
    project.configure({}, infra=INFRA)
    linked = add_worktree(project, tmp_path / directory)
    try:
        linked.up(env=docker.env | {"ATLAS_PORT_OFFSET": offset})
        assert docker.up()["words"][4:-2] == expected
    finally:
        linked.down()


COMPOSE = """\
name: shop
services:
  postgres:
    image: postgres
    container_name: shopdb
    ports: ["127.0.0.1:21432:5432", "21500-21501:80-81/udp", "77"]
    environment: {URL: "${API_URL}"}
    volumes: [data:/data, dumps:/dumps, shared:/shared]
  cache: {image: redis, ports: ["21379:6379"]}
volumes: {data: {}, dumps: {name: dumps}, shared: {name: shared, external: true}}
"""


@pytest.mark.long
def test_real_compose_accepts_what_separates_a_worktree(project, docker, tmp_path):
    real = shutil.which("docker-compose") or pytest.skip("needs docker-compose 2.24 or later")
    project.write("compose.yaml", COMPOSE)
    project.write(".env", "API_URL=http://localhost:${db.port}\n")
    services = {"db": {"port": 21432}, "cache": {"port": "auto"}}
    project.configure(services, infra=INFRA, env_files=[".env"])
    linked = add_worktree(project, tmp_path / "fix")
    try:
        linked.up(env=docker.env | {"ATLAS_PORT_OFFSET": "100", "STANDIN_COMPOSE": real})
        up, cache = docker.up(), linked.row("cache")["port"]
    finally:
        linked.down()
    words = [real, *up["words"][2:-2], "config", "--format", "json"]
    model = json.loads(subprocess.check_output(words, cwd=linked.root, env=up["env"]))
    postgres = model["services"]["postgres"]
    assert (model["name"], postgres["container_name"]) == ("shop-fix", "shopdb-fix")
    assert [(p.get("host_ip"), p.get("published"), p["protocol"]) for p in postgres["ports"]] == [
        ("127.0.0.1", "21532", "tcp"),
        (None, "21600", "udp"),
        (None, "21601", "udp"),
        (None, None, "tcp"),
    ]
    assert postgres["environment"] == {"URL": "http://localhost:21532"}
    assert model["services"]["cache"]["ports"][0]["published"] == str(cache)
    volumes = sorted(volume["name"] for volume in model["volumes"].values())
    assert volumes == ["dumps-fix", "shared", "shop-fix_data"]


def test_only_the_named_services_of_compose_start(project, docker, database):
    docker.run("postgres", database)
    project.configure({"db": {"port": database}}, infra=INFRA | {"services": ["postgres"]})
    project.up(env=docker.env)
    assert until(lambda: docker.calls("postgres"))[0]["words"][-4:-1] == ["up", "-d", "--"]
    assert docker.calls("-d") == []
