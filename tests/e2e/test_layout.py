"""Includes point one way, as src/README.md says."""

import re

from harness import SOURCE

PROCESSES = {"front", "reader", "control", "engine", "runner", "dashboard"}
LAYERS = [{"base"}, {"config", "logs", "project"}, {"tools", "privsep"}, PROCESSES, {"cli"}]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}


def test_includes_point_one_way():
    files = [*SOURCE.glob("src/*/*.c"), *SOURCE.glob("include/atlas/*/*.h")]
    assert {path.parent.name for path in files} == RANK.keys()
    wrong = [
        f"{path.parent.name}/{path.name} includes {used}"
        for path in files
        for used in re.findall(r'#include "atlas/(\w+)/', path.read_text())
        if used != path.parent.name
        and (RANK[used] > RANK[path.parent.name] or used in PROCESSES and path.parent.name != "cli")
    ]
    assert wrong == []
