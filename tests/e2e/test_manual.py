"""The manual against the program: nothing is left out, and its examples are valid."""

import re

import pytest
from harness import SOURCE

PAGES = {path.name: path.read_text() for path in sorted((SOURCE / "man").glob("*.[1-8]"))}
OWN_PAGES = {
    "dev": ["atlas-dev.1"],
    "mcp": ["atlas-mcp.1", "atlas-http.7", "atlas-engine.7"],
    "setup": ["atlas-setup.1"],
}


def words(*pages):
    return set(re.findall(r"[-\w]+", "".join(PAGES[page] for page in pages)))


def configurations():
    for page, text in PAGES.items():
        for number, block in enumerate(re.findall(r"^\.Bd .*?\n(.*?)^\.Ed", text, re.M | re.S)):
            if block.startswith("name: "):
                yield pytest.param(block, id=f"{page}-{number}")


def test_every_page_is_listed_and_has_examples():
    for page, text in PAGES.items():
        name, section = page.rsplit(".", 1)
        assert page == "atlas.1" or f".It Xr {name} {section}\n" in PAGES["atlas.1"]
        assert "\n.Sh EXAMPLES\n" in text, page
        for target in re.findall(r"Xr (atlas\S*) (\d)", text):
            assert ".".join(target) in PAGES, page


def test_every_command_and_option_is_described(project):
    commands = re.findall(r"^  (\w+)  ", project.atlas("--help").stdout, re.M)
    assert "dev" in commands and set(commands) <= words("atlas.1")
    for command in commands:
        options = re.findall(
            r"^  (?:-\w,|   ) -(\S+)", project.atlas(command, "--help").stdout, re.M
        )
        pages = OWN_PAGES.get(command, []) + ["atlas.1"]
        pages += [f"atlas-{command}.1"] * (f"atlas-{command}.1" in PAGES)
        assert "-help" in options and set(options) <= words(*pages), command


def test_every_tool_and_argument_is_described(mcp):
    described = words("atlas-mcp.1", "atlas-logs.7")
    for tool in mcp.request("tools/list")["result"]["tools"]:
        assert {tool["name"], *tool["inputSchema"]["properties"]} <= described


@pytest.mark.parametrize("example", list(configurations()))
def test_example_configuration_is_valid(project, example):
    project.write("atlas.yaml", example)
    project.write(".env", "DB_PASSWORD=t0pSecret9\n")
    done = project.atlas("config", "check")
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
