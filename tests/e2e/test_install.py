"""The automatic install of a project's packages."""

import json
import os
import subprocess
import time

import needs
import pytest
from harness import Project

NO_WAIT = {"ATLAS_CI_MIN_WAIT_SECS": "0"}
NPM_UPDATE = "npm install --no-save --no-audit --no-fund"
NEEDS_A = '{"dependencies": {"a": "1"}}'


def installs(project):
    """Run atlas dev with stand-ins for the package managers, and return their calls."""
    for name in ("npm", "pnpm", "yarn", "bun"):
        script = f'#!/bin/sh\necho "{name} $*" >> calls\nmkdir -p node_modules/a\n'
        project.write(f"bin/{name}", script).chmod(0o755)
    calls = project.write("calls", "")
    project.configure({})
    project.atlas("dev", "--ci", env=NO_WAIT | {"PATH": f"{project.root}/bin:{os.environ['PATH']}"})
    return calls.read_text().splitlines()


def touch(path):
    os.utime(path, (time.time() + 5,) * 2)


@pytest.mark.parametrize(
    "lockfile, first, later",
    [
        ("bun.lock", "bun install --no-save", None),
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", None),
        ("yarn.lock", "yarn install --frozen-lockfile", None),
        ("package-lock.json", "npm ci", NPM_UPDATE),
    ],
)
def test_packages_are_installed_when_the_lockfile_is_newer(project, lockfile, first, later):
    project.write("package.json", "{}")
    lock = project.write(lockfile, "")
    assert installs(project) == [first]
    assert installs(project) == []
    touch(lock)
    assert installs(project) == [later or first]
    project.write("atlas.local.yaml", 'pre_command: ""\n')
    assert installs(project) == []


@pytest.mark.parametrize(
    "files, expected",
    [
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""}, "pnpm install --frozen-lockfile"),
        ({"package.json": '{"workspaces": ["apps/*"]}', "package-lock.json": ""}, NPM_UPDATE),
        ({"package.json": '\ufeff{"packageManager": "pnpm@9.0.0"}'}, "pnpm install --no-lockfile"),
        ({"package.json": "{}", "yarn.lock": ""}, "yarn install"),
        ({"package-lock.json": "", "apps/web/bun.lock": ""}, "bun install --no-save"),
        ({"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "", "apps/web/.git": ""}, NPM_UPDATE),
        ({"apps/web/node_modules/a/x": "", "apps/web/node_modules/.modules.yaml": ""}, None),
        ({"apps/web/package.json": "{}"}, None),
    ],
)
def test_the_projects_own_manager_is_used(tmp_path, files, expected):
    top = Project(tmp_path / "top")
    for name, content in ({".git": "", "apps/web/package.json": NEEDS_A} | files).items():
        top.write(name, content)
    assert installs(Project(top.root / "apps/web")) == ([expected] if expected else [])


def test_what_another_manager_installed_is_left_alone(project):
    project.write("package.json", NEEDS_A)
    project.write("node_modules/a/index.js", "")
    project.write("node_modules/.package-lock.json", "")
    touch(project.write("pnpm-lock.yaml", ""))
    assert installs(project) == []


def test_a_failed_npm_install_leaves_what_worked(project, tmp_path):
    npm = needs.program("npm")
    env = NO_WAIT | {"npm_config_offline": "true", "npm_config_cache": str(project.root / "cache")}
    project.write("a/package.json", '{"name": "a", "version": "1.0.0"}')
    project.write("package.json", "{}")
    subprocess.run(["tar", "czf", "a.tgz", "a"], cwd=project.root, check=True)
    quiet = {"cwd": project.root, "env": os.environ | env, "capture_output": True, "check": True}
    subprocess.run([npm, "install", "./a.tgz"], **quiet)
    subprocess.run(["rm", "-r", "a.tgz", "cache"], **quiet)
    manifest = {"dependencies": {"a": "file:a.tgz", "b": "file:absent.tgz"}}
    project.write("package.json", json.dumps(manifest))
    lock = project.root / "package-lock.json"
    before = lock.read_text()
    touch(lock)
    project.configure({})
    assert project.atlas("dev", "--ci", env=env, check=False).returncode != 0
    assert (project.root / "node_modules/a/package.json").exists()
    assert lock.read_text() == before
