"""Two git worktrees of a Vite and API project run at once, and each talks only to itself."""

import json
import subprocess
import urllib.request

import needs
import pytest
from harness import Project, free_port

pytestmark = pytest.mark.long

API = """
import express from "express";
import { readFileSync } from "node:fs";
express()
  .get("/api/who", (_, reply) => reply.send(readFileSync("who", "utf8") + process.env.MARK))
  .listen(process.env.PORT, "127.0.0.1");
"""
VITE = """
export default {
  server: { port: +process.env.PORT, strictPort: true, proxy: { "/api": process.env.API_URL } },
};
"""


def get(port, path):
    with urllib.request.urlopen(f"http://localhost:{port}{path}", timeout=60) as reply:
        return reply.read().decode()


@pytest.fixture
def second(tmp_path):
    made = Project(tmp_path / "feature")
    yield made
    made.atlas("down", check=False)


@pytest.mark.parametrize("ports", ["auto", "offset"])
def test_two_worktrees(project, second, serve, ports):
    def run(program, *args):
        subprocess.run([needs.program(program), *args], cwd=project.root, check=True)

    api, web = ("auto", "auto") if ports == "auto" else (free_port(), free_port())
    url = "http://127.0.0.1:" + ("${api.port}" if ports == "auto" else str(api))
    dotenv = f"API_URL={url}\nVITE_API={url}/api\n"
    packages = {"express": "5", "vite": "6"}
    manifest = {"type": "module", "scripts": {"dev": "vite"}, "dependencies": packages}
    project.write("package.json", json.dumps(manifest))
    project.write("api.js", API)
    project.write("vite.config.js", VITE)
    project.write("index.html", '<script type="module" src="/main.js"></script>')
    project.write("main.js", "fetch(import.meta.env.VITE_API);\n")
    project.write(".env", dotenv + "MARK=.\n")
    services = {
        "api": {"command": "node --watch api.js", "port": api},
        "web": {"command": "npm run dev", "port": web, "depends_on": ["api"]},
    }
    project.configure(services, env_files=[".env"])
    run("npm", "install", "--package-lock-only", "--no-audit")
    run("git", "init", "-q")
    run("git", "add", ".")
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Begin")
    run("git", "worktree", "add", "-q", second.root)

    project.write("who", "main")
    second.write("who", "feature")
    project.up()
    second.up(env={"ATLAS_PORT_OFFSET": "101"} if ports == "offset" else {})
    clients = {project: serve(), second: serve(cwd=second.root)}

    def assert_own(checkout, answer):
        mcp = clients[checkout]
        checkout.reach("web", "running", timeout=600)
        mcp.text("atlas_wait_ready")
        used = {row["name"]: row["port"] for row in mcp.json("atlas_config")["services"]}
        assert used == {name: checkout.row(name)["port"] for name in services}
        assert get(used["web"], "/api/who") == answer
        assert answer in mcp.text("atlas_request", service="web", path="/api/who")
        assert f"http://127.0.0.1:{used['api']}/api" in get(used["web"], "/main.js")
        return used

    first_ports, second_ports = assert_own(project, "main."), assert_own(second, "feature.")
    assert len({*first_ports.values(), *second_ports.values()}) == 4

    # A reload, by a client that knows of no offset, moves no port and leaves the other alone.
    started = project.row("api")["started_at"]
    second.write(".env", dotenv + "MARK=!\n")
    assert "api" in clients[second].text("atlas_reload")
    assert assert_own(second, "feature!") == second_ports
    assert assert_own(project, "main.") == first_ports
    assert project.row("api")["started_at"] == started

    second.write("api.js", API + 'throw new Error("only in the feature");\n')
    assert "only in the feature" in clients[second].error("atlas_check")
    assert clients[project].text("atlas_check").startswith("ok")
    second.down()
    assert_own(project, "main.")
