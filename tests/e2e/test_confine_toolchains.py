"""Real toolchains install, build, run and reload in the sandbox, with no key set.

Each runs as an ordinary user with a new home, and fetches from its usual registry.
"""

import contextlib
import json
import os
import subprocess
import urllib.request
from pathlib import Path

import needs
import pytest
from confined import account
from harness import free_port, until

pytestmark = pytest.mark.long
SLOW = 900


@pytest.fixture
def user():
    with account(os.environ.get("ATLAS_TEST_LAYERS", "bubblewrap+landlock")) as made:
        trust = {k: v for k, v in os.environ.items() if "CERT" in k or "CA_BUNDLE" in k}
        made.env |= trust | {"LANG": "C.UTF-8", "NEXT_TELEMETRY_DISABLED": "1"}
        made.env["PATH"] += f":{made.home}/.local/bin:{made.home}/go/bin"
        made.port = free_port()
        yield made


def use(user, *programs):
    """Put programs on the user's search path."""
    for name in programs:
        path = Path(needs.program(name))
        if subprocess.run(["test", "-x", path], **user.options() | {"cwd": "/"}).returncode != 0:
            pytest.skip(f"needs a {name} that any user can run")
        user.env["PATH"] += f":{path.parent}"


def serves(user, text, service="web", path=""):
    def page():
        assert user.row(service)["phase"] != "failed", "\n".join(user.log(service))
        with contextlib.suppress(OSError):
            url = f"http://127.0.0.1:{user.port}/{path}"
            return text in urllib.request.urlopen(url, timeout=120).read().decode()

    until(page, SLOW)


def run_and_edit(user, command, source, path="", setup=None, services=None, **keys):
    """The source holds "first", which the page at path shows."""
    web = {"command": command, "port": user.port, "start_timeout": 0, **keys}
    top = {"pre_command": setup} if setup else {}
    user.configure({"web": web, **(services or {})}, **top)
    user.up()
    serves(user, "first", path=path)
    if (user.logs / "setup.json").exists():
        assert json.loads((user.logs / "setup.json").read_text())["state"] == "ok"
    source.write_text(source.read_text().replace("first", "second"))
    serves(user, "second", path=path)
    said = "".join(log.read_text() for log in user.logs.glob("*.log")).lower()
    for complaint in ["read-only", "erofs", "permission denied", "eacces", "the sandbox"]:
        assert complaint not in said, said


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
@pytest.mark.parametrize("framework", ["vite", "next"])
def test_javascript(user, manager, framework):
    use(user, "node", "npm")
    packages = (
        {"vite": "7"} if framework == "vite" else {"next": "15", "react": "19", "react-dom": "19"}
    )
    user.write("package.json", json.dumps({"name": "shop", "dependencies": packages}))
    if manager == "pnpm":
        user.run("npm", "install", "-g", "--prefix", user.home / ".local", "pnpm@10", timeout=SLOW)
        user.write("pnpm-workspace.yaml", "packages: []\n")
    run = "npx" if manager == "npm" else "pnpm exec"
    if framework == "vite":
        user.write("index.html", '<script type="module" src="/main.js"></script>')
        source = user.write("main.js", 'console.log("first")')
        command = f"{run} vite build && {run} vite --host 127.0.0.1 --port $PORT"
        run_and_edit(user, command, source, "main.js")
    else:
        source = user.write("pages/index.js", "export default () => <p>first</p>")
        run_and_edit(user, f"{run} next dev -H 127.0.0.1", source)
    if manager == "pnpm":
        # Outside the sandbox, it accepts what was installed inside.
        user.run("pnpm", "add", "is-number@7", "-w", timeout=SLOW)
        assert not (user.root / ".pnpm-store").exists()


DJANGO = """
import os, sys
from celery import Celery
from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import HttpResponse
from django.urls import path
broker = "redis+socket://" + os.environ.get("TMPDIR", "/tmp") + "/redis.sock"
queue = Celery("app", broker=broker, backend=broker)
@queue.task(name="shout")
def shout(word): return word + "!"
urlpatterns = [path("", lambda _: HttpResponse(shout.delay("first").get(timeout=60)))]
if __name__ == "__main__":
    settings.configure(DEBUG=True, ROOT_URLCONF=__name__, SECRET_KEY="x")
    execute_from_command_line(sys.argv)
"""


@pytest.mark.parametrize("manager", ["pip", "uv"])
def test_django_with_celery_and_redis(user, manager):
    use(user, "redis-server")
    if manager == "uv":
        user.run("/usr/bin/python3", "-m", "venv", user.home / ".local")
        user.run(user.home / ".local/bin/pip", "install", "uv", timeout=SLOW)
        project = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n'
        user.write("pyproject.toml", project + 'dependencies = ["django", "celery[redis]"]\n')
        setup, run = "uv sync", "uv run "
    else:
        setup = "python3 -m venv .venv && .venv/bin/pip install django 'celery[redis]'"
        run = ".venv/bin/"
    redis = "redis-server --port 0 --unixsocket ${TMPDIR:-/tmp}/redis.sock"
    services = {
        "redis": {"command": redis, "ready_log": "(?i)ready to accept"},
        "worker": {"command": f"{run}celery -A app.queue worker -c 2", "depends_on": ["redis"]},
    }
    command = f"{run}python app.py runserver $PORT"
    source = user.write("app.py", DJANGO)
    run_and_edit(user, command, source, setup=setup, services=services, depends_on=["redis"])


GO = """package main
import ("net/http"; "os"; "github.com/google/uuid")
func main() {
  http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(
    func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("first " + uuid.NewString())) }))
}
"""


def test_go_with_air(user):
    use(user, "go")
    user.write("go.mod", "module shop\ngo 1.21\nrequire github.com/google/uuid v1.6.0\n")
    source = user.write("main.go", GO)
    run_and_edit(user, "go run github.com/air-verse/air@v1.61.7", source, setup="go mod tidy")


RUST = """use std::io::{Read, Write};
fn main() {
  let address = format!("127.0.0.1:{}", std::env::var("PORT").unwrap());
  for mut s in std::net::TcpListener::bind(address).unwrap().incoming().flatten() {
    let _ = s.read(&mut [0; 4096]);
    let _ = write!(s, "HTTP/1.0 200 OK\\r\\n\\r\\nfirst {}", itoa::Buffer::new().format(1));
  }
}
"""


def test_cargo(user):
    use(user, "cargo")
    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n'
    user.write("Cargo.toml", manifest + '[dependencies]\nitoa = "1"\n')
    run_and_edit(user, "cargo run", user.write("src/main.rs", RUST), watch=["src/**"])
    assert list((user.home / ".cargo/registry").glob("src/*/itoa-*"))


POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>example</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source>
<maven.compiler.target>11</maven.compiler.target></properties></project>
"""
JAVA = """import java.net.*;
public class App { public static void main(String[] a) throws Exception {
  java.io.File.createTempFile("shop", null);
  var at = new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT")));
  var server = com.sun.net.httpserver.HttpServer.create(at, 0);
  server.createContext("/", e -> {
    e.sendResponseHeaders(200, 0); e.getResponseBody().write("first".getBytes()); e.close(); });
  server.start();
} }
"""


def test_maven(user):
    use(user, "mvn", "java")
    user.write("pom.xml", POM)
    # Java goes by the account's home, and this user has no account.
    user.env["MAVEN_OPTS"] = f"-Duser.home={user.home}"
    source = user.write("src/main/java/App.java", JAVA)
    run_and_edit(user, "mvn -B -q compile && java -cp target/classes App", source, watch=["src/**"])
    assert list((user.home / ".m2/repository").iterdir())


def test_postgresql(user):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [needs.program("initdb")]
    user.env["PATH"] += f":{Path(found[-1]).parent}"
    if os.geteuid() == 0:
        user.uid = 65534  # PostgreSQL wants a user with a name
    at = "-h ${TMPDIR:-/tmp} -p ${db.port}"
    server = "[ -d data ] || initdb -D data; exec postgres -D data -k ${TMPDIR:-/tmp} -p $PORT"
    query = "create table if not exists t (n int); insert into t values (1); select count(*) from t"
    db = {"command": server, "port": user.port, "ready": {"command": f"pg_isready {at}"}}
    action = {"key": "q", "label": "query", "command": f"psql {at} -At postgres -c '{query}'"}
    user.configure({"db": db}, actions=[action])
    user.up()
    for count in "12":
        user.reach("db", "running", SLOW)
        assert user.atlas("run", "query").stdout.split()[-1] == count
        user.atlas("restart", "--wait", "db")
    user.down()
    assert "database system is shut down" in "".join(user.log("db"))
