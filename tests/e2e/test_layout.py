"""The tree is laid out as src/README.md says."""

import re
from collections import Counter

from harness import SOURCE

PROCESSES = {
    "front",
    "reader",
    "control",
    "engine",
    "runner",
    "logger",
    "dashboard",
    "setup",
    "compose",
}
LAYERS = [
    {"base"},
    {"status", "config", "log", "project"},
    {"tools", "privsep", "confine"},
    PROCESSES,
    {"cli", "libexec"},
]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}
PUBLIC = sorted(SOURCE.glob("include/atlas/*/*.h"))
FILES = sorted(SOURCE.glob("src/**/*.[ch]")) + PUBLIC


def folder(path):
    return path.parent.name if path in PUBLIC else path.relative_to(SOURCE / "src").parts[0]


INCLUDES = [
    (path, header) for path in FILES for header in re.findall(r'#include "(.+)"', path.read_text())
]


def owner(header):
    return header.removeprefix("atlas/").split("/")[0]


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_includes_point_one_way():
    assert {folder(path) for path in FILES} == RANK.keys()

    def allowed(user, used):
        return user == used or RANK[used] < RANK[user] + (used not in PROCESSES)

    assert [(p.name, h) for p, h in INCLUDES if not allowed(folder(p), owner(h))] == []


def test_a_private_header_stays_in_its_folder():
    private = [(path, header) for path, header in INCLUDES if not header.startswith("atlas/")]
    assert [(p.name, h) for p, h in private if p in PUBLIC or owner(h) != folder(p)] == []


def test_a_public_header_crosses_folders():
    used = {h for path, h in INCLUDES if path in PUBLIC or owner(h) != folder(path)}
    assert {str(path.relative_to(SOURCE / "include")) for path in PUBLIC} - used == set()


def test_no_folder_is_crowded():
    sizes = Counter(path.parent for path in FILES if path.suffix == ".c")
    assert {path.name: size for path, size in sizes.items() if size > 22} == {}


def test_no_two_modules_share_a_name():
    assert repeated(path.name for path in FILES) == []


def test_no_two_types_share_a_name():
    definition = re.compile(r"\b(?:struct|enum|union) (\w+) \{")
    assert repeated(name for path in FILES for name in definition.findall(path.read_text())) == []


def test_messages_name_the_command_as_it_is_installed():
    """They say PROGRAM, which follows --program-suffix."""
    commands = "|".join(re.findall(r"&cmd_(\w+)", (SOURCE / "src/cli/main.c").read_text()))
    token = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])*'|((?:"(?:\\.|[^"\\])*"[\s\\]*)+)""", re.S)
    texts = [
        (path.name, re.sub(r'"[\s\\]*"', "", run))
        for path in FILES
        for run in token.findall(path.read_text())
    ]
    assert [pair for pair in texts if re.search(rf"\batlas ({commands})\b", pair[1])] == []
