"""atlas init."""

import json
import sys

import needs
import pytest
from harness import Project, free_port, until


def init(project, mcp):
    """The command and port of each service that it writes."""
    project.atlas("init")
    assert project.atlas("config", "check").stderr == ""
    return {s["name"]: (s["command"], s["port"]) for s in mcp.json("atlas_config")["services"]}


def package(project, scripts, **more):
    project.write("package.json", json.dumps({"scripts": scripts, **more}))


def lazy(project):
    return (project.root / "atlas.yaml").read_text().count("autostart: false")


def test_scripts_and_their_ports(project, mcp):
    package(
        project,
        {
            "start": "next start -p 3001",
            "dev": "next dev --port=3001",
            "dev:api": "PORT=3002 node api.js",
            "dev:css": "tailwindcss --watch",
            "dev:site": "vite",
            "dev:jobs": "node --watch src/jobs.js",
            "dev:mail": "node mail.js",
            "preserve": "make",
            "build": "next build",
        },
    )
    project.write("src/jobs.js", "const port = process.env.PORT || 3003; app.listen(port)")
    project.write("mail.js", "app.listen(process.env.PORT)")
    assert init(project, mcp) == {
        "dev": ("npm run dev", 3001),
        "dev-api": ("npm run dev:api", 3002),
        "dev-css": ("npm run dev:css", None),
        "dev-site": ("npm run dev:site", 5173),
        "dev-jobs": ("npm run dev:jobs", 3003),
        "dev-mail": ("npm run dev:mail", 4015),
        "start": ("npm run start", None),
    }
    assert lazy(project) == 1


def test_scripts_that_dev_starts_are_not_started_twice(project, mcp):
    package(project, {"dev": "run-p dev:*", "dev:a": "a", "dev:b": "b"})
    assert len(init(project, mcp)) == 3
    assert lazy(project) == 2


@pytest.mark.parametrize(
    ("lockfile", "more", "manager"),
    [
        ("bun.lock", {}, "bun"),
        ("pnpm-lock.yaml", {}, "pnpm"),
        ("bun.lock", {"packageManager": "yarn@4.1.0"}, "yarn"),
    ],
)
def test_package_manager(project, mcp, lockfile, more, manager):
    package(project, {"serve": "x"}, **more)
    project.write(lockfile, "")
    assert init(project, mcp) == {"serve": (f"{manager} run serve", None)}


def test_odd_names_stay_text(tmp_path, serve):
    project = Project(tmp_path / 'null: #"\\\x85')
    package(project, {"dev:a'; $(b) #": "x", "dev:a/b": "x", "dev:a.b": "x"})
    mcp = serve(cwd=project.root)
    assert [command for command, _ in init(project, mcp).values()] == [
        "npm run 'dev:a'\\''; $(b) #'",
        "npm run 'dev:a/b'",
        "npm run dev:a.b",
    ]
    assert mcp.json("atlas_config")["project"] == project.root.name


def test_procfile(project, mcp):
    project.write("Procfile", "web: production\n")
    project.write(
        "Procfile.dev",
        "\ufeff# a: b\r\nweb: serve\r\n\r\njob: echo 'a: b' # c\r\nui: ui -p 3000\r\n",
    )
    assert init(project, mcp) == {
        "web": ("serve", 4010),
        "job": ("echo 'a: b' # c", None),
        "ui": ("ui -p 3000", 3000),
    }


def test_nothing_to_detect(project, mcp):
    assert init(project, mcp) == {}


def test_never_overwrites(project):
    (project.root / "atlas.yaml").symlink_to("elsewhere.yaml")
    assert "already exists" in project.atlas("init", check=False).stderr
    assert not (project.root / "elsewhere.yaml").exists()
    project.write("elsewhere.yaml", "mine")
    assert project.atlas("init", check=False).returncode == 1
    assert (project.root / "atlas.yaml").read_text() == "mine"


def test_broken_package_writes_nothing(project):
    project.write("package.json", "{\n,")
    assert "package.json: invalid JSON at line 2" in project.atlas("init", check=False).stderr
    assert not (project.root / "atlas.yaml").exists()


def test_procfile_runs(project):
    server = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"
    project.write(
        "Procfile", f'web: export PORT={free_port()}; {server}\nrelease: echo "to: $WHO"\n'
    )
    project.write(".env", "WHO=world\n")
    project.atlas("init")
    project.up()
    project.reach("web", "running")
    until(lambda: "to: world" in project.log("release"))


def test_package_runs(project):
    needs.program("npm")
    package(project, {"dev:it's": "node server.js"})
    project.write("server.js", f"require('http').createServer().listen({free_port()}, '127.0.0.1')")
    (project.root / "node_modules").mkdir()
    project.atlas("init")
    project.up(env={"npm_config_update_notifier": "false"})
    assert project.reach("dev-it-s", "running")["port"]


@pytest.mark.parametrize(
    ("text", "why"), [(b"web: caf\xe9\n", "save it as UTF-8"), (b"a: b\nserve\n", "line 2 is not")]
)
def test_broken_procfile_writes_nothing(project, text, why):
    project.write("Procfile", text)
    assert why in project.atlas("init", check=False).stderr
    assert not (project.root / "atlas.yaml").exists()
