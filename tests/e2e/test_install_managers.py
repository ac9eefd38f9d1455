"""The automatic install with real package managers, in the sandbox and with no key set.

Each starts with a new home, and fetches from its usual registry.
"""

import fcntl
import json
import os
import shutil
import socket
import subprocess

import needs
import pytest
from harness import BUILD, Project, until

pytestmark = pytest.mark.long
SLOW = 600

# The package that each comes in, its lockfile, and what it needs in a workspace.
MANAGERS = {
    "npm": (None, "package-lock.json", {}),
    "pnpm": ("pnpm@10", "pnpm-lock.yaml", {"pnpm-workspace.yaml": "packages: [apps/*]\n"}),
    "yarn-1": ("yarn@1", "yarn.lock", {}),
    "yarn-4": ("@yarnpkg/cli-dist@4", "yarn.lock", {".yarnrc.yml": "nodeLinker: node-modules\n"}),
    "yarn-pnp": ("@yarnpkg/cli-dist@4", "yarn.lock", {".yarnrc.yml": "enableGlobalCache: false\n"}),
    "bun": ("bun@1", "bun.lock", {}),
}


def installed(package):
    """The folder of a package's programs."""
    folder = BUILD / "package-managers" / package.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            subprocess.run(
                [needs.program("npm"), "install", "--prefix", folder, package], check=True
            )
            (folder / "done").touch()
    return folder / "node_modules/.bin"


@pytest.fixture
def offline():
    """The environment in which every download meets a closed port."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        names = ["https_proxy", "HTTPS_PROXY", "npm_config_https_proxy", "YARN_HTTPS_PROXY"]
        yield dict.fromkeys(names, proxy) | {
            "no_proxy": "",
            "NO_PROXY": "",
            "npm_config_fetch_retries": "0",
            "YARN_HTTP_RETRY": "0",
        }


@pytest.mark.parametrize("place", [".", "apps/web"])
@pytest.mark.parametrize("manager", MANAGERS)
def test_what_worked_still_works(tmp_path, monkeypatch, serve, offline, manager, place):
    package, lockfile, files = MANAGERS[manager]
    program, home, top = manager.partition("-")[0], tmp_path / "home", Project(tmp_path / "top")
    project, lock = Project(top.root / place), top.root / lockfile
    if package:
        monkeypatch.setenv("PATH", str(installed(package)), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(home))
    if manager == "yarn-1":  # For root it would use a cache outside the home.
        monkeypatch.setenv("YARN_CACHE_FOLDER", str(home / ".cache/yarn"))
    for name in ("CI", "XDG_CACHE_HOME", "XDG_DATA_HOME", "BUN_INSTALL", "PNPM_HOME"):
        monkeypatch.delenv(name, raising=False)

    def empty_caches():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()

    def commit(**dependencies):
        """The files that a colleague would push, after an install of their own."""
        manifest = json.dumps({"name": "web", "version": "1.0.0", "dependencies": dependencies})
        project.write("package.json", manifest)
        subprocess.run([program, "install"], cwd=top.root, check=True, stdin=subprocess.DEVNULL)
        return manifest, lock.read_text()

    def pull(manifest, locked):
        project.write("package.json", manifest)
        lock.write_text(locked)

    def run(module, env=None):
        """The state of the setup step, after which the module has to load."""
        node = "yarn node" if manager == "yarn-pnp" else "node"
        before = lock.read_text()
        project.configure({"use": {"command": f"{node} -r {module} -e 0", "oneshot": True}})
        project.up(env=env)
        try:
            until(lambda: project.row("use")["exit_code"] is not None, SLOW)
            status = serve(cwd=project.root).json("atlas_status")
        finally:
            project.down()
        said = "".join(log.read_text() for log in project.logs.glob("*.log"))
        assert project.row("use")["exit_code"] == 0, said
        assert "the sandbox" not in said and lock.read_text() == before, said
        return (status.get("setup") or {}).get("state")

    empty_caches()
    top.write(".git/HEAD", "")
    top.write("package.json", '{"name": "top", "private": true, "workspaces": ["apps/*"]}')
    for name, text in files.items():
        top.write(name, text)
    older, newer = commit(ms="2.1.3"), commit(ms="2.1.3", isarray="2.0.5")
    for made in ("node_modules", ".yarn", f"{place}/node_modules"):
        shutil.rmtree(top.root / made, ignore_errors=True)
    (top.root / ".pnp.cjs").unlink(missing_ok=True)

    empty_caches()
    pull(*older)
    assert run("ms") == "ok"
    assert run("ms") is None
    empty_caches()
    lock.touch()
    run("ms", offline)
    pull(*newer)
    if manager != "yarn-pnp":  # It runs nothing at all until the lockfile is installed.
        assert run("ms", offline) == "failed"
    assert run("isarray") == "ok"
    others = {name for _, name, _ in MANAGERS.values()} - {lockfile}
    assert not [name for name in others for at in (top, project) if (at.root / name).exists()]
