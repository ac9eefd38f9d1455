"""atlas config check, atlas config schema, and the loader in the confined reader."""

import json
import os

import needs
import pytest
from harness import SOURCE

TUNNEL = {"local_port": 1, "remote_host": "db", "remote_port": 2, "ssh_host": "gate"}
ACTION = {"key": "x", "label": "Reset", "command": "reset"}
TEXT = """\
# Caf\u00e9
name: shop
x-base: &base
  command: |
    serve
services:
  api: {<<: *base, port: 3000}
"""


def check(project, **options):
    return project.atlas("config", "check", check=False, **options)


@pytest.fixture
def schema(project):
    found = json.loads(project.atlas("config", "schema").stdout)
    validator = needs.module("jsonschema").Draft7Validator
    validator.check_schema(found)
    return validator(found)


def test_valid_with_a_warning(project):
    project.configure({"tunnel": "serve"})
    done = project.atlas("config", "check", "--dir", project.root)
    assert done.stdout == f"OK: {project.root}/atlas.yaml is valid\n"
    assert done.stderr.startswith("warning: atlas.yaml:4: services.tunnel: ")


def test_errors_of_both_files(project):
    project.write("atlas.yaml", "name: shop\nservices:\n  api:\n    comand: serve\n")
    project.write("atlas.local.yaml", "\nservices:\n  api: {port: high}\n")
    done = check(project)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines() == [
        "error: 2 config errors:",
        "  atlas.yaml:4: services.api.comand: unknown field (did you mean 'command'?)",
        "  atlas.local.yaml:3: services.api.port: must be a whole number from 1 to 65535",
    ]


def test_files_that_cannot_be_used(project):
    assert "atlas.yaml not found" in check(project).stderr
    project.write("atlas.yaml", TEXT + "#" * 2**20)
    assert "atlas.yaml is larger than 1 MiB" in check(project).stderr
    project.write("atlas.yaml", TEXT)
    os.mkfifo(project.root / "atlas.local.yaml")
    assert "atlas.local.yaml is not a regular file" in check(project).stderr


def test_env_files(project):
    project.configure({}, env_files=["missing", ".env"])
    project.write(".env", "A=1\n")
    assert check(project).returncode == 0
    project.write(".env", "A=1\n".encode("utf-16"))
    assert "env_files: .env: it holds NUL bytes, as UTF-16 does" in check(project).stderr
    (project.root / ".env").unlink()
    os.mkfifo(project.root / ".env")
    assert "env_files: .env: it is not a regular file" in check(project).stderr


def test_port_offset_past_the_last_port(project):
    project.configure({"api": {"port": 60000}})
    assert "past 65535" in check(project, env={"ATLAS_PORT_OFFSET": "6000"}).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_windows_saves_it(project, mcp, encoding):
    project.write("atlas.yaml", TEXT.replace("\n", "\r\n").encode(encoding))
    [api] = mcp.json("atlas_config")["services"]
    assert (api["port"], api["command"]) == (3000, "serve\n")


def test_largest_config_in_the_sandbox(project, serve):
    services = {
        f"s{i}": {
            "command": "serve",
            "port": 2000 + i,
            "ready_log": "up",
            "depends_on": [f"s{i + 1}"],
        }
        for i in range(999)
    }
    project.configure({**services, "s999": "serve"}, actions=[ACTION])
    found = serve(env={"ATLAS_PORT_OFFSET": "7"}).json("atlas_config")["services"]
    assert (len(found), found[0]["name"], found[0]["port"]) == (1000, "s0", 2007)


def test_deepest_config_in_the_sandbox(project, mcp):
    project.write("atlas.yaml", TEXT + "x-deep: " + "[a: " * 31 + "]" * 31)
    assert mcp.json("atlas_config")["project"] == "shop"
    project.write("atlas.yaml", TEXT + "x-deep: " + "[" * 100_000)
    assert "nested more than 32 levels" in mcp.error("atlas_config")


@pytest.mark.parametrize(
    ("valid", "api", "top"),
    [
        (True, None, {"x-anchors": [1], "mobile": {"any": "thing"}}),
        (True, {"command": None, "env": {"A": 1, "B": None, "C": True}}, {}),
        (True, {"max_memory": "1.5 GB", "memory_warn": 1024, "watch": ["*.c"]}, {}),
        (True, {"depends_on": {"db": "started"}, "restart": "no"}, {"tunnel": TUNNEL}),
        (True, {"depends_on": ["db"]}, {"actions": [{**ACTION, "key": 7, "heavy": 1}]}),
        (True, {}, {"agents": {"control": "deny", "run_action": {"allow": []}}}),
        (False, {"prot": 1}, {}),
        (False, {"port": 65536}, {}),
        (False, {"enabled": "no"}, {}),
        (False, {"max_memory": "1T"}, {}),
        (False, {"max_restarts": -1}, {}),
        (False, {"depends_on": {"db": "up"}}, {}),
        (False, {"ready": {"command": "true", "status": 42}}, {}),
        (False, {}, {"name": None}),
        (False, {}, {"infra": {}}),
        (False, {}, {"actions": [{"key": "x"}]}),
        (False, {}, {"agents": {"run_action": {"permit": []}}}),
        (False, {}, {"agents": {"run_action": {"allow": [], "deny": []}}}),
    ],
)
def test_schema_and_loader_agree(project, schema, valid, api, top):
    project.configure({"api": api, "db": {}}, **top)
    config = json.loads((project.root / "atlas.yaml").read_text())
    assert schema.is_valid(config) == valid
    assert (check(project).returncode == 0) == valid


def described_keys(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from described_keys(part)


def test_manual_names_every_key(schema):
    words = set((SOURCE / "man/atlas.yaml.5").read_text().split())
    assert set(described_keys(schema.schema)) <= words


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_a_strangers_overrides_are_used_only_by_name(project):
    project.configure({"api": "true"})
    os.chown(project.write("atlas.local.yaml", "pre_command: touch ran\n"), 54321, 54321)
    refused = project.up(check=False)
    assert refused.returncode == 1 and not (project.root / "ran").exists()
    assert "atlas.local.yaml belongs to another user" in refused.stderr
    project.atlas("config", "check", "--dir", ".")
