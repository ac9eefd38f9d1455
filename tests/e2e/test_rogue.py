"""A worker that breaks the protocol is replaced, and gains nothing."""

import pytest
from harness import BUILD, alive, descriptors, named, until


@pytest.fixture
def rogue(serve):
    return serve(program=BUILD / "tests/e2e/rogue")


@pytest.mark.parametrize(
    "how,error",
    [
        *((how, "broke the protocol") for how in ["long", "type", "call", "id"]),
        *((how, "died") for how in ["half", "spawn", "short", "fd-to-broker"]),
        ("nothing", "took too long"),
    ],
)
def test_it_is_replaced(rogue, how, error):
    assert rogue.text("atlas_metrics", service="well") == "fine"
    first = named(rogue.process.pid, "atlas-reader")
    assert error in rogue.error("atlas_metrics", service=how)
    assert rogue.text("atlas_metrics", service="well") == "fine"
    until(lambda: not alive(first))
    assert (rogue.replies, rogue.others) == ({}, [])


def test_stray_descriptors_are_not_kept(rogue):
    rogue.text("atlas_metrics", service="well")
    before = descriptors(rogue.process.pid)
    for _ in range(20):
        assert rogue.text("atlas_metrics", service="fd-to-front") == "fine"
    assert descriptors(rogue.process.pid) == before


def test_its_bytes_stay_text(rogue):
    assert rogue.text("atlas_metrics", service="inject") == '"}]}}\n{"id":"x",\ufffd\0'
    rogue.text("atlas_metrics", service="terminal")
    assert "\033" not in until(lambda: "[2J" in rogue.diagnostics() and rogue.diagnostics())


def test_its_broker_grants_only_the_readers_files(project, rogue, other):
    project.write(".env", "KEY=made-up")
    config = project.write("atlas.yaml", "")
    readable = [config, project.logs / ".tui-status.json"]
    granted = set(map(int, rogue.text("atlas_metrics", service="beg").split()))
    assert granted - {0} == {path.stat().st_ino for path in readable}
    assert other.requests == []
