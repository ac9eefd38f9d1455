"""In fresh, real projects, atlas dev and atlas setup alone lead to a right atlas_check."""

import json
import os
import subprocess
import sys

import needs
import pytest
from client import text_of
from harness import free_port

pytestmark = pytest.mark.long

API = """import http from "node:http";
http.createServer((q, r) => r.end("api")).listen(@PORT, "127.0.0.1");
"""


def run(project, *command):
    subprocess.run(command, cwd=project.root, check=True, stdout=subprocess.DEVNULL)


def as_registered(project, serve):
    """The server that a client would start from what atlas setup has written."""
    project.atlas("setup", "claude-code", "--scope", "project", "--apply")
    entry = json.loads((project.root / ".mcp.json").read_text())["mcpServers"]["atlas"]
    assert entry["args"][0] == "mcp"
    mcp = serve(*entry["args"][1:])
    mcp.reply(mcp.begin_tool("atlas_wait_ready", timeout_s=300), timeout=320)
    return mcp


def check_edit(project, mcp, name, breakage, *causes):
    def verdict():
        result = mcp.reply(mcp.begin_tool("atlas_check", timeout_s=120), timeout=140)["result"]
        return bool(result.get("isError")), text_of(result)

    good = (project.root / name).read_text()
    assert verdict()[0] is False
    project.write(name, breakage + good)
    failed, text = verdict()
    assert failed and all(cause in text for cause in causes), text
    project.write(name, good)
    failed, text = verdict()
    # Django misses an edit that comes within a second of its error, and exits over
    # broken settings. The reply then says what to do.
    if "restart it" in text.lower() and name.endswith(".py"):
        mcp.text("atlas_restart_service", service="web", wait=True)
        failed, text = verdict()
    assert not failed, text
    assert not (project.root / "atlas.yaml").exists()


def test_pnpm_monorepo(project, serve, tmp_path):
    npm = needs.program("npm")
    run(project, npm, "install", "--prefix", tmp_path / "tools", "pnpm@9", "create-vite@6")
    tools = tmp_path / "tools/node_modules/.bin"
    run(project, tools / "create-vite", "apps/web", "--template", "vanilla-ts")
    api = {"name": "api", "type": "module", "scripts": {"dev": "node --watch index.js"}}
    project.write("apps/api/package.json", json.dumps(api))
    project.write("apps/api/index.js", API.replace("@PORT", str(free_port())))
    project.write("apps/web/vite.config.js", f"export default {{server: {{port: {free_port()}}}}}")
    project.write("package.json", json.dumps({"scripts": {"dev": "pnpm -r --parallel dev"}}))
    project.write("pnpm-workspace.yaml", "packages:\n  - apps/*\n")
    project.up(env={"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"})
    mcp = as_registered(project, serve)
    rows = mcp.json("atlas_status")["services"]
    assert [(row["name"], row["state"], "url" in row) for row in rows] == [
        ("api", "running", True),
        ("web", "running", True),
    ]
    check_edit(project, mcp, "apps/web/src/counter.ts", "export const = ;\n", "web", "counter.ts")
    check_edit(project, mcp, "apps/api/index.js", 'import "./nope.js";\n', "api", "nope.js")


def test_django(project, serve):
    run(project, sys.executable, "-m", "venv", ".venv")
    run(project, ".venv/bin/pip", "install", "django")
    run(project, ".venv/bin/django-admin", "startproject", "shop", ".")
    # Django's own port may be taken on this machine.
    port = free_port()
    manage = (project.root / "manage.py").read_text()
    choice = "from django.core.management.commands.runserver import Command\n"
    project.write("manage.py", f'{choice}Command.default_port = "{port}"\n{manage}')
    project.up()
    mcp = as_registered(project, serve)
    assert project.reach("web", "running")["url"] == f"http://localhost:{port}"
    check_edit(project, mcp, "shop/urls.py", "import nope\n", "named 'nope'", "urls.py")
    check_edit(project, mcp, "shop/settings.py", "def (\n", "SyntaxError", "settings.py")
