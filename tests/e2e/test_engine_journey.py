"""The 71 tools of every engine, in one journey.

ATLAS_TEST_ENGINE_URL names a real engine to use too, with ATLAS_TEST_ENGINE_TOKEN if it has
logins. The journey clears its mail outbox and leaves definitions behind: use a spare one.
"""

import os

import pytest
from engine_journey import Journey
from engine_model import GENERATIONS
from engine_routes import LATER
from engine_standin import StandIn, certificate

REAL = os.environ.get("ATLAS_TEST_ENGINE_URL")


def travel(mcp):
    journey = Journey(mcp)
    journey.run()
    listed = {tool["name"] for tool in mcp.request("tools/list")["result"]["tools"]}
    assert journey.used == listed - LATER.keys()
    assert len(journey.used) == 71


@pytest.mark.parametrize("version", GENERATIONS)
def test_each_generation_on_one_connection(serve, version):
    with StandIn(version=version) as engine:
        travel(serve("--server", engine.url))
        assert len(engine.connections) == 1


def test_over_https_with_a_token(serve, tmp_path):
    tls = certificate(tmp_path)
    with StandIn(tokens={"sesame": "clerk"}, tls=tls) as engine:
        travel(serve("--server", engine.url, "--tls-ca", tls[0], "--token", "sesame"))
        assert len(engine.connections) == 1


@pytest.mark.skipif(not REAL, reason="ATLAS_TEST_ENGINE_URL is not set")
def test_on_a_real_engine(serve):
    token = os.environ.get("ATLAS_TEST_ENGINE_TOKEN", "")
    travel(serve("--server", REAL, env={"ATLAS_TOKEN": token}))
