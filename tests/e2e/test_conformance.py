"""The official MCP conformance suite: the scenarios that need no made-up tool."""

import re
import subprocess
from pathlib import Path

import needs
import pytest
from client import NEW
from engine_standin import StandIn
from listener import OLD

EXPECTED_FAILURES = Path(__file__).with_name("conformance.yml")
COMMON = ["tools-list", "dns-rebinding-protection"]
SCENARIOS = {
    OLD: [*COMMON, "server-initialize", "ping"],
    NEW: [
        *COMMON,
        "http-header-validation",
        "input-required-result-unsupported-methods",
        "server-sse-multiple-streams",
        "server-stateless",
    ],
}
# The engine toolset has neither resources nor prompts.
OF_THE_STACK = {
    OLD: ["resources-list", "prompts-list"],
    NEW: ["resources-list", "prompts-list", "caching", "sep-2164-resource-not-found"],
}


def cases(*tables):
    return [(revision, name) for table in tables for revision in table for name in table[revision]]


def run_suite(web, revision, scenario, directory):
    suite = [needs.node_program(), needs.node_program("conformance"), "server"]
    options = ["--url", web.url, "--spec-version", revision, "--scenario", scenario]
    return subprocess.run(
        [*suite, *options, "--expected-failures", EXPECTED_FAILURES],
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=100,
    )


def conform(web, revision, scenario, directory):
    done = run_suite(web, revision, scenario, directory)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Passed: [1-9]", done.stdout), done.stdout


@pytest.mark.parametrize(("revision", "scenario"), cases(SCENARIOS, OF_THE_STACK))
def test_dev_stack(listen, other, tmp_path, revision, scenario):
    conform(listen("--no-auth"), revision, scenario, tmp_path)


@pytest.mark.long  # the same front as above serves it
@pytest.mark.parametrize(("revision", "scenario"), cases(SCENARIOS))
def test_engine(listen, tmp_path, revision, scenario):
    with StandIn() as engine:
        conform(listen("--server", engine.url), revision, scenario, tmp_path)


@pytest.mark.parametrize(
    ("scenario", "finding"),
    [
        ("server-session-lifecycle", "INFO.*Server is stateless"),
        ("server-sse-multiple-streams", "WARNING.*session ID"),
    ],
)
def test_scenarios_about_sessions_find_none(listen, tmp_path, scenario, finding):
    """Sessions are optional, and without one these have nothing to check."""
    output = run_suite(listen("--no-auth"), OLD, scenario, tmp_path).stdout
    assert re.search(finding, output) and "Passed: 0/0, 0 failed" in output, output
