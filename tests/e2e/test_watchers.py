"""A harmless edit, a breaking one and its fix under real watchers, each checked at once.

The default run has those that the other tests' packages bring along. The rest are marked long,
and install their packages first, or take them from the directory in ATLAS_TEST_WATCHERS.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import needs
import pytest
from client import text_of
from harness import BUILD, free_port

NPM = "nodemon tsx typescript@5 vitest@3 vite next@15 react react-dom esbuild webpack"
NPM += " webpack-cli bun deno astro"
PIP = "uvicorn fastapi django flask watchfiles"
AIR = "github.com/air-verse/air@v1.61.7"


@dataclass
class Watcher:
    command: str
    edited: str
    good: str  # with @N for a number that a harmless edit changes
    broken: str
    cause: str
    files: dict = field(default_factory=dict)
    port: bool = True
    health: str = ""
    program: str = ""  # that is not installed here, and may be absent

    def source(self, number):
        return self.good.replace("@N", str(number))


NODE = """require("http").createServer((q, r) => r.end("v@N"))
  .listen(process.env.PORT, "127.0.0.1", () => console.log("listening"));
"""
WORKER = 'console.log("worker @N up"); setInterval(() => {}, 1e6);\n'
MODULE = "export const total = (): number => @N;\n"
MISSING = 'require("./nope");\n'
FASTAPI = """from fastapi import FastAPI
app = FastAPI()
app.get("/")(lambda: @N)
"""
FLASK = """from flask import Flask
app = Flask(__name__)
app.get("/")(lambda: "@N")
"""
DJANGO = """from django.http import HttpResponse
from django.urls import path
urlpatterns = [path("", lambda request: HttpResponse("@N"))]
"""
GO = """package main

import ("log"; "net/http"; "os")

func main() {
	log.Println("listening", @N)
	http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil)
}
"""
PAGE = "export default function Page() { return <h1>@N</h1> }\n"
LAYOUT = "export default function L({children}) { return <html><body>{children}</body></html> }\n"
TEST = """import {expect, test} from "vitest"; import {total} from "./cart";
test("total", () => expect(total()).toBeGreaterThan(0));
"""
TSCONFIG = '{"compilerOptions": {"types": [], "lib": ["es5"], "outDir": "js"}, "include": ["src"]}'
SETTINGS = 'SECRET_KEY = "x"\nDEBUG = True\nROOT_URLCONF = "urls"\n'


def node(command, **more):
    return Watcher(command, "server.js", NODE, MISSING + NODE, "Cannot find module", **more)


def bundler(command, **more):
    good = "export const total = () => @N;\n"
    return Watcher(command, "src/index.js", good, "export const = ;\n", "index.js", **more)


def python(command, edited, good, **more):
    return Watcher(command, edited, good, "import nope\n" + good, "named 'nope'", **more)


def vite(edited, good, cause):
    files = {"index.html": f'<script type="module" src="/{edited}"></script>'}
    command = "vite --host 127.0.0.1 --port $PORT"
    return Watcher(command, edited, good, "export const = ;\n", cause, files)


def next_js(**more):
    files = {"app/layout.js": LAYOUT}
    command = "next dev -H 127.0.0.1"
    broken = PAGE.replace("</h1>", "</h2>")
    return Watcher(command, "app/page.js", PAGE, broken, "page.js", files, **more)


QUICK = {"node": node("node --watch server.js")}
LONG = {
    "nodemon": node("nodemon server.js"),
    "nodemon-worker": Watcher(
        "nodemon job.js", "job.js", WORKER, MISSING, "Cannot find module", port=False
    ),
    "nodemon-delayed": node("nodemon --delay 2 server.js"),
    "tsx": Watcher(
        "tsx watch server.ts", "server.ts", NODE, "const a = (;\n" + NODE, "server.ts:1"
    ),
    "tsc": Watcher(
        "tsc --watch",
        "src/cart.ts",
        MODULE,
        MODULE.replace("@N", '"one"'),
        "TS2322",
        {"tsconfig.json": TSCONFIG},
        port=False,
    ),
    "vitest": Watcher(
        "vitest --watch",
        "src/cart.ts",
        MODULE,
        MODULE.replace("@N", "-1"),
        "AssertionError",
        {"src/cart.test.ts": TEST},
        port=False,
    ),
    "vite": vite("src/main.ts", MODULE, "main.ts:1"),
    "vite-js": vite("src/main.js", "export const total = @N;\n", "src/main.js:1: SyntaxError"),
    "astro": Watcher(
        "astro dev --host 127.0.0.1 --port $PORT",
        "src/pages/cart.astro",
        "<h1>@N</h1>\n",
        "<h1>{nope}</h1>\n",
        "nope is not defined",
    ),
    "next": next_js(),
    "next-health": next_js(health="/"),
    "uvicorn": python("uvicorn app:app --reload --port $PORT", "app.py", FASTAPI),
    "django": python(
        "django-admin runserver --settings settings --pythonpath . $PORT",
        "urls.py",
        DJANGO,
        files={"settings.py": SETTINGS},
    ),
    "air": Watcher(
        "air",
        "main.go",
        GO,
        GO.replace("@N", "nope"),
        "undefined: nope",
        {"go.mod": "module shop\n"},
    ),
    "flask": python("flask --app app run --debug --port $PORT", "app.py", FLASK, health="/"),
    "watchfiles": python(
        "watchfiles --filter python 'python -u job.py'",
        "job.py",
        "import time\nprint(@N)\ntime.sleep(300)\n",
        port=False,
    ),
    "esbuild": bundler("esbuild src/index.js --bundle --outfile=b.js --watch=forever", port=False),
    "webpack": bundler("webpack --watch --mode development", port=False),
    "watchexec": node("watchexec -r -e js node server.js", program="watchexec"),
    "bun": node("bun --watch server.js", program="bun"),
    "deno": Watcher(
        "deno run -A --watch job.js",
        "job.js",
        WORKER,
        "nope();\n",
        "nope is not defined",
        port=False,
        program="deno",
    ),
}


def install(home):
    def run(*command, **more):
        subprocess.run(command, cwd=home, check=True, capture_output=True, **more)

    (home / "package.json").write_text("{}")
    run(needs.program("npm"), "install", *NPM.split())
    run(sys.executable, "-m", "venv", "py")
    run("py/bin/pip", "install", *PIP.split())
    run(needs.program("go"), "install", AIR, env={**os.environ, "GOBIN": str(home / "bin")})


@pytest.fixture
def packages():
    """The directory that has them. Several tests may ask for it at once."""
    home = Path(os.environ.get("ATLAS_TEST_WATCHERS", BUILD / "watchers"))
    home.mkdir(exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "bin/air").exists():
            install(home)
    return home


@pytest.fixture(params=["calm", "busy"])
def machine(request):
    count = len(os.sched_getaffinity(0)) if request.param == "busy" else 0
    loads = [subprocess.Popen(["sha256sum", "/dev/zero"]) for _ in range(count)]
    yield
    for load in loads:
        load.kill()
        load.wait()


def edit_break_and_mend(project, mcp, watcher, path):
    port = free_port()
    service = {
        "command": watcher.command,
        "env": {
            "PATH": path,
        },
    }
    service["env"] |= {f"{tool}_TELEMETRY_DISABLED": "1" for tool in ("ASTRO", "NEXT")}
    if watcher.port:
        service["port"] = port
    if watcher.health:
        service["health"] = f"http://127.0.0.1:{port}{watcher.health}"
    for name, text in {**watcher.files, watcher.edited: watcher.source(1)}.items():
        project.write(name, text)
    project.configure({"app": service}, pre_command="")
    project.up()

    def check(source=None):
        if source is not None:
            project.write(watcher.edited, source)
        result = mcp.reply(mcp.begin_tool("atlas_check", timeout_s=120), 130)["result"]
        text = text_of(result)
        assert result["isError"] != text.startswith("ok")
        return text

    def assert_ok(text):
        assert text.startswith("ok") and "older" not in text and len(text) < 300, text
        (row,) = mcp.json("atlas_status")["services"]
        assert (row["state"], row["errors"]) == ("running", 0)

    assert_ok(check())
    for number in (2, 3):
        assert_ok(text := check(watcher.source(number)))
        assert "app reloaded" in text
        text = check(watcher.broken.replace("@N", "1"))
        assert text.startswith("not ok") and watcher.cause in text, text
        assert watcher.cause in check()
        text = check(watcher.source(number + 10))
        # Django overlooks an edit in the first second after a failed import.
        if "runserver" in watcher.command and "did not reload" in text:
            text = check(watcher.source(number + 20))
        # air may hang as it stops the old program that it ran after a failed build.
        if watcher.command.startswith("air") and "did not reload" in text:
            mcp.text("atlas_restart_service", service="app", wait=True)
            text = check()
        assert_ok(text)
        assert mcp.text("atlas_errors").startswith("(no current errors)")


@pytest.mark.parametrize("name", QUICK)
def test_a_watcher_that_is_at_hand(project, mcp, name):
    path = [str(Path(needs.node_program()).parent), *os.get_exec_path()]
    edit_break_and_mend(project, mcp, QUICK[name], os.pathsep.join(path))


@pytest.mark.long
@pytest.mark.parametrize("name", QUICK | LONG)
def test_real_watchers(project, mcp, packages, machine, name, monkeypatch):
    watcher = (QUICK | LONG)[name]
    for folder in ("node_modules/.bin", "py/bin", "bin"):
        monkeypatch.setenv("PATH", str(packages / folder), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(needs.node_program()).parent), prepend=os.pathsep)
    if watcher.program and not shutil.which(watcher.program):
        pytest.skip(f"needs {watcher.program}, which contrib/check cannot install")
    (project.root / "node_modules").mkdir()
    for package in (packages / "node_modules").iterdir():
        (project.root / "node_modules" / package.name).symlink_to(package)
    project.write("package.json", "{}")
    edit_break_and_mend(project, mcp, watcher, os.environ["PATH"])
