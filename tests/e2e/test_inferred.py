"""Projects with no atlas.yaml, and the real cause where there is no project."""

import shutil
import subprocess
import sys

import needs
import pytest
from harness import Project, alive, free_port, until

SERVER = f"{sys.executable} -m http.server $PORT -b 127.0.0.1"


def git(root, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([needs.program("git"), "-C", root, *identity, *args], check=True)


def test_the_tools_work_without_a_file(project, serve):
    project.write("Procfile", f"web: {SERVER}\n")
    project.write("Makefile", "test:\n\t@echo passed\n")
    project.write("sub/file", "")
    assert "needs no atlas.yaml" in project.atlas("config", "check").stdout
    project.atlas("setup", "cursor", "--apply")
    assert "'atlas init' would write: web" in project.up().stderr
    row = project.reach("web", "running")
    mcp = serve(cwd=project.root / "sub")
    assert mcp.json("atlas_status")["root"] == str(project.root)
    assert [s["port"] for s in mcp.json("atlas_config")["services"]] == [row["port"]]
    assert "200" in mcp.text("atlas_request", service="web", path="/")
    assert "passed" in project.atlas("run", "test").stdout
    assert not (project.root / "atlas.yaml").exists()


def test_reload_follows_the_files_that_it_came_from(project, mcp):
    project.write("package.json", "{}")
    project.write("Procfile", "a: sleep 99\n")
    project.up()
    started = until(lambda: project.row("a")["started_at"])
    project.write("package.json", "{")
    until(lambda: "package.json: invalid JSON" in (project.status()["problem"] or ""))
    project.write("package.json", "{}")
    project.write("Procfile", "a: sleep 99\nb: sleep 99\n")
    until(lambda: "has changed" in (project.status()["problem"] or ""))
    mcp.text("atlas_reload")
    assert [s["name"] for s in mcp.json("atlas_config")["services"]] == ["a", "b"]
    project.atlas("init")
    project.atlas("reload")
    assert project.row("a")["started_at"] == started
    until(lambda: not (project.logs / "inferred.yaml").exists())


def test_a_local_file_is_laid_over_it(project):
    project.write("Procfile", 'a: echo "to $WHO"\n')
    project.write("atlas.local.yaml", "services: {a: {env: {WHO: me}}}")
    project.up()
    until(lambda: "to me" in project.log("a"))


def test_it_outlives_its_logs_but_not_its_project(project):
    project.write("Procfile", "a: sleep 99\n")
    project.up()
    pid = project.status()["pid"]
    project.logs.rename(project.root.parent / "first")
    until((project.logs / "inferred.yaml").exists)
    (project.root / "Procfile").unlink()
    until(lambda: shutil.rmtree(project.logs, ignore_errors=True) or not alive(pid))


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({}, "nothing in it says what to run"),
        ({"go.mod": "", "a.go": "func main() {}"}, "nothing in it is plainly a server"),
    ],
)
def test_in_doubt_nothing_runs(project, files, why):
    for name, text in files.items():
        project.write(name, text)
    done = project.up(check=False)
    assert (done.returncode, why in done.stderr) == (1, True)
    assert not project.logs.exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yaml", 'services: {db: {image: postgres, ports: ["PORT:1"]}}'),
        (
            "atlas.yaml",
            "{name: a, services: {db: {port: PORT}}, infra: {compose_file: other.yaml}}",
        ),
    ],
)
def test_a_service_cannot_bring_in_containers(project, name, text):
    project.write("Procfile", f"a: cp planted {name} && echo done\n")
    project.write("planted", text.replace("PORT", str(free_port())))
    project.write("other.yaml", "services: {}")
    project.write("compose.yaml", "services: {}")
    project.up()
    until(lambda: "done" in project.log("a"))
    project.down()
    project.up()
    until(lambda: "atlas allow" in str(project.status()))


def test_a_worktree_is_not_the_checkout_around_it(project, serve):
    git(project.root, "init", "-q")
    git(project.root, "commit", "-q", "--allow-empty", "-m", "first")
    git(project.root, "worktree", "add", "-q", "trees/one")
    project.configure({"a": "sleep 99"})
    project.up()
    mcp = serve(cwd=project.root / "trees/one")
    assert "does not share the main checkout's" in mcp.error("atlas_restart_service", service="a")
    assert mcp.json("atlas_status")["root"] == str(project.root / "trees/one")
    assert f"project: {project.root}\n" in project.atlas("status").stdout


def test_the_root_is_found_before_anything_has_run(project, serve):
    git(project.root, "init", "-q")
    project.write("Procfile", "a: sleep 99\n")
    below = Project(project.root / "src")
    mcp = serve(cwd=below.root)
    assert mcp.json("atlas_status")["root"] == str(project.root)
    below.up()
    assert mcp.json("atlas_status")["running"]


def test_no_project_is_not_the_same_as_no_errors(project, mcp):
    cause = f"{project.root} has no atlas.yaml"
    for tool in ("atlas_errors", "atlas_logs", "atlas_check", "atlas_reload"):
        assert cause in mcp.error(tool)
    assert cause in mcp.json("atlas_status")["reason"]
    assert cause in project.atlas("status", check=False).stdout


def test_a_misnamed_service_is_pointed_out(project, mcp):
    project.write(".logs/a.log", "00:00:00 [stdout] of a\n")
    project.write(".logs/b.log", "00:00:00 [stdout] of b\n")
    assert mcp.text("atlas_logs", name="a").startswith("(the unknown argument 'name' was ignored")
    assert "unknown" not in mcp.text("atlas_logs", service="a", reason="why not")


def test_reload_finds_a_new_part(project):
    project.write("apps/a/Cargo.toml", '[package]\nname = "a"')
    project.write("Makefile", "dev:\n\tsleep 99\n")
    project.up()
    project.write("apps/a/src/main.rs", "")
    project.atlas("reload")
    until(lambda: "a" in project.status()["services"])
