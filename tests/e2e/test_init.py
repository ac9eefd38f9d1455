"""atlas init."""

import json
import os
import sys

import needs
import pytest
from harness import Project, free_port, until


class Written:
    """What atlas init says and writes, for a project made of these files."""

    def __init__(self, project, files):
        for name, content in files.items():
            project.write(name, content if isinstance(content, str) else json.dumps(content))
        self.said = project.atlas("init").stdout
        assert project.atlas("config", "check").stderr == ""
        self.text = (project.root / "atlas.yaml").read_text()
        self.config = needs.module("yaml").safe_load(self.text)
        self.services = self.config["services"] or {}
        self.actions = {action["label"]: action for action in self.config.get("actions", [])}
        self.started = {
            name: (row.get("dir", "."), row["command"])
            for name, row in self.services.items()
            if "command" in row and row.get("autostart", True)
        }
        self.ports = {name: row["port"] for name, row in self.services.items() if "port" in row}


@pytest.fixture
def init(project):
    return lambda files: Written(project, files)


def package(scripts, **more):
    return {"scripts": scripts, **more}


DJANGO = "from django.core.management import execute_from_command_line\n"
FASTAPI = "from fastapi import FastAPI\napp = FastAPI()\n"
MEMBERS = {
    "apps/web/package.json": package({"dev": "vite"}, name="@s/web", dependencies={"@s/ui": "*"}),
    "apps/api/package.json": package({"dev": "next dev -p 4000", "test": "jest"}, name="@s/api"),
    "packages/ui/package.json": package({"dev": "tsc --watch"}, name="@s/ui"),
    "packages/old/package.json": package({"dev": "vite"}, name="@s/old"),
}
GLOBS = ["apps/*", "packages/*", "!packages/old"]


@pytest.mark.parametrize(
    ("command", "port"),
    [
        ("python manage.py runserver", 8000),
        ("python manage.py runserver 0.0.0.0:8001", 8001),
        ("./manage.py runserver --noreload 8002", 8002),
        ("python manage.py runserver [::]:8003", 8003),
        ("python manage.py runserver 0.0.0.0:$PORT", "auto"),
        ("python manage.py runserver $ADDRESS", None),
        ("uvicorn a:b --reload --port=${PORT:-8004}", 8004),
        ("uvicorn a:b --reload --uds /run/a", None),
        ("gunicorn --reload -b 127.0.0.1:8005 a:b", 8005),
        ("gunicorn --reload -k uvicorn.workers.UvicornWorker a:b", None),
        ("bin/rails s", 3000),
        ("PORT=3006 bin/rails server -b 0.0.0.0", 3006),
        ("PORT=3007 vite", None),
        ("mkdir -p 2024 && ./serve", None),
        ("wait-for --port 5432 && ./serve", None),
        ("./serve", None),
    ],
)
def test_a_port_is_the_one_that_it_will_use_or_none(init, command, port):
    assert init({"Procfile": f"web: {command}\n"}).ports.get("web") == port


def test_two_processes_with_one_variable_both_start(init):
    written = init({"Procfile.dev": "jobs: env PORT=3000 sidekiq\nweb: env PORT=3000 rails s\n"})
    assert list(written.started) == ["jobs", "web"]
    assert written.ports == {"web": 3000}


def test_variants_of_one_server_do_not_start_together(init):
    written = init({"Procfile": "web: rails s -p 3000\ndebug: rdbg -c -- rails s -p 3000\n"})
    assert list(written.started) == ["web"]
    assert "guessed: debug is a variant of web" in written.said


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_procfile_as_people_save_it(init, end):
    lines = ["\ufeff# a: b", "web: serve", "", "job: echo 'a: b' # c", ""]
    written = init({"Procfile": "web: production\n", "Procfile.dev": end.join(lines)})
    assert written.started == {"web": (".", "serve"), "job": (".", "echo 'a: b' # c")}


def test_procfile_runs(project, init):
    server = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"
    init(
        {
            "Procfile": f"web: export PORT={free_port()}; {server}\n"
            'release: source venv/bin/activate && echo "$WHO\'s $WHERE"\n',
            "venv/bin/activate": "WHERE=venv\n",
            ".env": "WHO=world\n",
        }
    )
    project.up()
    project.reach("web", "running")
    until(lambda: "world's venv" in project.log("release"))


def test_a_procfile_for_deployment_gives_way(init):
    written = init({"Procfile": "web: gunicorn a.wsgi\njobs: rq worker\n", "manage.py": DJANGO})
    assert written.started == {"web": (".", "python3 manage.py runserver $PORT")}
    assert "jobs" in written.services


def test_a_procfile_for_deployment_is_better_than_nothing(init):
    assert init({"Procfile": "web: gunicorn a:b\n"}).started == {"web": (".", "gunicorn a:b")}


def test_scripts_of_one_package(init):
    scripts = {
        "start": "next start",
        "dev": "next dev --port=3001",
        "dev:https": "next dev --experimental-https",
        "dev:api": "PORT=3002 node api.js",
        "build": "next build",
        "test": "vitest",
        "test:watch": "vitest --watch",
        "lint": "eslint .",
        "db:migrate": "prisma migrate dev",
        "db:reset": "prisma migrate reset",
        "db:studio": "prisma studio",
        "db:up": "docker start db",
    }
    written = init({"package.json": package(scripts), "api.js": "app.listen(process.env.PORT)"})
    assert list(written.started) == ["dev", "dev-api"]
    assert written.ports == {"dev": 3001, "dev-api": 3002}
    assert set(written.actions) == {"test", "lint", "db:migrate", "db:reset", "db:up"}
    assert written.actions["test"]["command"] == 'npm run test -- "$@"'
    assert [name for name, row in written.actions.items() if "confirm" in row] == ["db:reset"]
    assert [name for name, row in written.actions.items() if "sandbox" in row] == ["db:up"]


@pytest.mark.parametrize(
    ("dev", "started"),
    [
        ("run-p dev:*", ["dev-api", "dev-web"]),
        ('concurrently -n a,b "npm:dev:api" "npm run dev:web"', ["dev-api", "dev-web"]),
        ('concurrently "npm run dev:api" "vite"', ["dev"]),
        ("npm run dev:api & npm run dev:web", ["dev"]),
        ("node all.js", ["dev"]),
    ],
)
def test_no_script_is_started_twice(init, dev, started):
    scripts = {"dev": dev, "dev:api": "a", "dev:web": "vite"}
    assert list(init({"package.json": package(scripts)}).started) == started


@pytest.mark.parametrize(
    ("lockfile", "more", "manager"),
    [
        ("bun.lock", {}, "bun"),
        ("pnpm-lock.yaml", {}, "pnpm"),
        ("bun.lock", {"packageManager": "yarn@4.1.0"}, "yarn"),
    ],
)
def test_package_manager(init, lockfile, more, manager):
    written = init({"package.json": package({"serve": "x"}, **more), lockfile: ""})
    assert written.started == {"serve": (".", f"{manager} run serve")}


@pytest.mark.parametrize(
    ("dev", "started"),
    [
        (None, "api web ui"),
        ("pnpm -r --parallel dev", "api web ui"),
        ("turbo run dev --concurrency 20", "api web ui"),
        ("turbo dev --filter=@s/web...", "web ui"),
        ("turbo dev -F '!@s/ui'", "api web"),
        ("pnpm --filter './apps/*' run dev", "api web"),
        ("npm run dev -w apps/api", "api"),
        ("yarn workspace @s/web dev", "web"),
        ("yarn workspaces foreach -Api run dev", "api web ui"),
        ("bun run --filter '*' dev", "api web ui"),
        ("nx run-many -t dev -p api,web", "api web"),
        ('concurrently "cd apps/api && npm run dev" "yarn --cwd apps/web dev"', "api web"),
        ("node scripts/dev.js", "dev"),
        ("doppler run -- turbo dev", "dev"),
    ],
)
def test_workspace(init, dev, started):
    root = package({"dev": dev} if dev else {}, workspaces=GLOBS)
    assert list(init({"package.json": root, **MEMBERS}).started) == started.split()


def test_pnpm_workspace(init):
    written = init(
        {
            "package.json": package({"dev": "dotenv -e .env.dev -- turbo dev", "db:seed": "x"}),
            "pnpm-workspace.yaml": {"packages": GLOBS},
            "turbo.json": {"tasks": {"dev": {"dependsOn": ["^build"]}}},
            **MEMBERS,
        }
    )
    assert written.started["web"] == ("apps/web", "pnpm run dev")
    assert written.started["prepare"][1].startswith("turbo run build '--filter=@s/api^...'")
    assert written.services["web"]["depends_on"] == {"prepare": "completed_successfully"}
    assert written.services["web"]["listens"]
    assert written.ports == {"api": 4000}
    assert written.config["env_files"] == [".env.dev"]
    assert written.actions["api test"]["command"] == 'cd apps/api && pnpm run test "$@"'
    assert "db:seed" in written.actions


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"manage.py": DJANGO, "uv.lock": ""}, "uv run python manage.py runserver $PORT"),
        ({"manage.py": DJANGO, "venv/pyvenv.cfg": ""}, "venv/bin/python manage.py runserver $PORT"),
        ({"main.py": FASTAPI}, "uvicorn main:app --reload --port $PORT"),
        (
            {"pyproject.toml": "[tool.poetry]", "src/shop/api.py": FASTAPI},
            "poetry run uvicorn shop.api:app --app-dir src --reload --port $PORT",
        ),
        (
            {"requirements.txt": "fastapi", "a/__init__.py": "", "a/main.py": "def create_app():"},
            "uvicorn a.main:create_app --factory --reload --port $PORT",
        ),
        (
            {"app.py": "from flask import Flask\napp = Flask(__name__)"},
            "flask --app app run --debug --port $PORT",
        ),
        ({"config/application.rb": "", "bin/rails": ""}, "bin/rails server -p $PORT"),
        ({"artisan": ""}, "php artisan serve"),
        (
            {"go.mod": "", "cmd/api/a.go": "func main() {}", "cmd/migrate/a.go": "func main() {}"},
            "go run ./cmd/api",
        ),
        (
            {"go.mod": "", "a.go": "func main() { cmd.Execute() }", "cmd/s.go": 'Use: "serve",'},
            "go run . serve",
        ),
        (
            {
                "Cargo.toml": '[workspace]\nmembers = [\n  "crates/*",\n]',
                "crates/a/Cargo.toml": '[package]\nname = "shop"\n[dependencies]\naxum = "1"',
                "crates/a/src/main.rs": "",
                "crates/a/src/bin/seed.rs": "",
                "crates/b/Cargo.toml": '[package]\nname = "convert"',
                "crates/b/src/main.rs": "",
            },
            "cargo run -p shop --bin=shop",
        ),
    ],
)
def test_frameworks(init, files, command):
    assert list(init(files).started.values()) == [(".", command)]


def test_laravel_runs_each_part_once(init):
    dev = 'npx concurrently -c "a,b" "php artisan serve" "php artisan queue:listen" "npm run dev"'
    written = init(
        {
            "artisan": "<?php",
            "composer.json": {"scripts": {"dev": ["Composer\\Config::x", dev]}},
            "package.json": package({"dev": "vite"}),
            ".env": "A=b",
        }
    )
    assert list(written.started) == ["web", "queue", "vite"]
    assert "env_files" not in written.config


def test_parts_in_folders(init):
    written = init(
        {
            "backend/manage.py": DJANGO,
            "api/main.py": FASTAPI,
            "frontend/package.json": package({"dev": "vite"}, devDependencies={"vite": "6"}),
            "examples/package.json": package({"dev": "vite"}),
            "server/.git/HEAD": "",
            "server/manage.py": DJANGO,
        }
    )
    assert list(written.started) == ["api", "backend", "frontend"]
    assert written.ports == {"api": 8000, "backend": "auto"}
    assert written.config["pre_command"].startswith("(cd frontend && test -d node_modules || npm")
    assert {"backend test", "backend migrate"} <= set(written.actions)


def test_a_script_that_runs_the_backend_is_enough(init):
    scripts = {"dev": 'concurrently "vite" "cd backend && python manage.py runserver"'}
    written = init({"package.json": package(scripts), "backend/manage.py": DJANGO})
    assert list(written.started) == ["dev"]


COMPOSE = """services:
  app: {build: ., ports: ["8000:8000"], depends_on: [db]}
  proxy: {image: nginx, ports: ["80:80"], depends_on: [app]}
  db: {image: "postgres:17", ports: ["127.0.0.1:${DB_PORT:-5432}:5432"]}
  mail: {image: axllent/mailpit, ports: [{published: 1025, target: 1025}]}
  debug: {image: redis, ports: ["6379:6379"], profiles: [debug]}
"""


def test_compose_does_not_run_a_second_copy(init):
    written = init({"compose.yaml": COMPOSE, "manage.py": DJANGO, ".env": "DB_PORT=5544\n"})
    assert written.config["infra"] == {"compose_file": "compose.yaml", "services": ["db", "mail"]}
    assert written.ports == {"web": 8000, "db": 5544, "mail": 1025}
    assert written.services["web"]["depends_on"] == {"db": "healthy"}
    assert "skipped: app, proxy in compose.yaml" in written.said


def test_compose_for_development_is_taken_whole(init):
    services = {"db": {"image": "postgres", "ports": ["1:1"]}, "s3": {"image": "garage"}}
    written = init({"compose.dev.yaml": {"services": services}, "manage.py": DJANGO})
    assert written.config["infra"] == {"compose_file": "compose.dev.yaml"}


def test_compose_alone_runs_all(init):
    written = init({"compose.yaml": COMPOSE})
    assert written.config["infra"] == {"compose_file": "compose.yaml"}
    assert written.ports == {"app": 8000, "proxy": 80, "db": 5432, "mail": 1025}


def test_compose_that_a_process_runs_is_no_infra(init):
    written = init({"compose.yaml": COMPOSE, "Procfile": "db: docker compose up db\n"})
    assert "infra" not in written.config
    assert "sockets" in written.services["db"]["sandbox"]
    assert "atlas allow" in written.said


def test_process_compose(init):
    written = init(
        {
            "process-compose.yaml": """
vars: {PORT: 8080}
environment: [A=1]
processes:
  schema: {command: ./apply}
  db:
    command: postgres
    ready_log_line: ready (1.0)
    shutdown: {signal: 2, timeout_seconds: 5}
  api:
    command: echo $$HOME
    working_dir: ./api
    environment: [B=$$x, C=2]
    availability: {restart: on_failure, max_restarts: 2}
    readiness_probe: {http_get: {port: "{{.PORT}}", path: /up}}
    depends_on:
      db: {condition: process_log_ready}
      schema: {condition: process_completed_successfully}
  jobs:
    entrypoint: [work, a b]
    readiness_probe: {exec: {command: ping}}
    depends_on: {api: {condition: process_healthy}}
""",
            "process-compose.override.yaml": "processes: {api: {environment: [C=3]}}",
            "api/main.py": FASTAPI,
        }
    )
    assert list(written.started) == ["schema", "db", "api", "jobs"]
    assert written.services["api"] == {
        "command": "echo $HOME",
        "dir": "api",
        "env": {"A": "1", "B": "\\$x", "C": "3"},
        "ready": {"http": "http://127.0.0.1:8080/up"},
        "restart": "on_failure",
        "max_restarts": 2,
        "depends_on": {"db": "log_ready", "schema": "completed_successfully"},
    }
    assert written.services["db"]["ready_log"] == r"ready \(1\.0\)"
    assert written.services["jobs"]["command"] == "work 'a b'"
    assert written.services["jobs"]["ready"] == {"command": "ping"}
    assert written.services["jobs"]["depends_on"] == {"api": "healthy"}


def test_mprocs_runs_with_its_text_intact(project, init):
    odd = "a'; $(b) ${C} $HOME #: \"\\"
    procs = {
        "first one": {"cmd": ["sh", "-c", 'printf "%s|%s\\n" "$0" "$E"; sleep 99', odd]}
        | {"env": {"E": odd}, "cwd": "<CONFIG_DIR>/sub"},
        "second": {"shell": {"$select": "os", "windows": "w", "$else": "e"}, "autostart": False}
        | {"deps": ["first one"]},
    }
    written = init({"mprocs.yaml": {"procs": procs}, "sub/a": ""})
    assert written.services["second"] == {
        "command": "e",
        "autostart": False,
        "depends_on": {"first-one": "started"},
    }
    project.up()
    assert until(lambda: project.log("first-one")) == [f"{odd}|{odd}"]


@pytest.mark.parametrize(
    ("files", "order"),
    [
        ({"package.json": package({"dev": "next dev"})}, "- development local development.local"),
        ({"package.json": package({"dev": "vite"})}, "- local development development.local"),
        (
            {"Procfile": "web: rails s", "Gemfile": 'gem "dotenv-rails"'},
            "- development local development.local",
        ),
        ({"Procfile": "web: serve"}, "-"),
        ({"package.json": package({"dev": "node a.js"})}, ""),
    ],
)
def test_env_files_come_in_the_order_of_the_app(init, files, order):
    written = init({".env": "A=1\n", ".env.local": "A=2\n", **files})
    names = [".env" if name == "-" else f".env.{name}" for name in order.split()]
    assert written.config.get("env_files", []) == names


def test_tests_do_not_get_the_database_of_development(project, init):
    makefile = 'test:\n\t@echo "[$$DB]"\nmigrate:\n\t@echo "[$$DB]"\n'
    init({"Procfile": "web: sleep 99", ".env": "DB=dev\n", "Makefile": makefile})
    project.up()
    assert "[]" in project.atlas("run", "test").stdout
    assert "[dev]" in project.atlas("run", "migrate").stdout


def test_odd_names_stay_text(tmp_path):
    project = Project(tmp_path / 'null: #"\\\x85')
    written = Written(
        project,
        {
            "package.json": package({}, workspaces=["*"]),
            "a'; $(b)\nagents: #/package.json": package({"dev": "x"}),
            "no/package.json": package({"dev": "x", "test": "x"}),
        },
    )
    assert [where for where, _ in written.started.values()] == ["a'; $(b)\nagents: #", "no"]
    assert written.config["name"] == project.root.name
    assert "agents" not in written.config


def test_package_runs(project, init):
    needs.program("npm")
    port = free_port()
    (project.root / "node_modules").mkdir()
    server = f"require('http').createServer().listen({port}, '127.0.0.1')"
    init({"package.json": package({"dev:it's": "node server.js"}), "server.js": server})
    project.up(env={"npm_config_update_notifier": "false"})
    until(lambda: project.row("dev-it-s")["port"] == port)


def test_nothing_to_detect(init):
    written = init({})
    assert written.services == {}
    assert "edit it before" in written.said


def test_print_writes_nothing(project):
    project.write("Procfile", "web: serve\n")
    assert "command: serve" in project.atlas("init", "--print").stdout
    assert os.listdir(project.root) == ["Procfile"]


def test_never_overwrites(project):
    (project.root / "atlas.yaml").symlink_to("elsewhere.yaml")
    assert "already exists" in project.atlas("init", check=False).stderr
    assert not (project.root / "elsewhere.yaml").exists()
    project.write("elsewhere.yaml", "mine")
    assert project.atlas("init", check=False).returncode == 1
    assert (project.root / "atlas.yaml").read_text() == "mine"


def test_no_link_leads_out(project, tmp_path):
    (tmp_path / "hosts.yml").write_text("token: hunter2\n")
    (project.root / "Procfile").symlink_to(tmp_path / "hosts.yml")
    assert "outside the project" in project.atlas("init", check=False).stderr


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("Procfile", b"web: caf\xe9\n", "Procfile: save it as UTF-8"),
        ("Procfile", "web: a\n".encode("utf-16"), "Procfile: save it as UTF-8"),
        ("Procfile", b"a: b\nserve\n", "line 2 is not"),
        ("package.json", b"{\n,", "package.json: invalid JSON at line 2"),
        ("mprocs.yaml", b"procs:\n  a: [", "mprocs.yaml: invalid YAML at line"),
        ("mprocs.yaml", b"procs: {a: {shell: x, deps: [a]}}", "mprocs.yaml gives no valid"),
    ],
)
def test_a_broken_file_writes_nothing(project, name, text, why):
    project.write(name, text)
    assert why in project.atlas("init", check=False).stderr
    assert not (project.root / "atlas.yaml").exists()
