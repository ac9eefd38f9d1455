"""The official TypeScript clients against a listener and a real runner."""

import json
import subprocess
from pathlib import Path

import needs
import pytest


@pytest.mark.parametrize("kind", ["v1", "auto", "v2"])
def test_a_client(web, project, kind):
    command = [needs.node_program(), Path(__file__).with_name("sdk_http.mjs"), kind]
    action = {"key": "R", "label": "Reset", "command": "true", "confirm": "Sure?"}
    project.configure({"api": {"command": "cat", "ready_log": "never"}}, actions=[action])
    project.up()
    done = subprocess.run([*command, web.url, web.token], capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()

    seen = json.loads(done.stdout)
    assert seen["complaints"] == [] and seen["stranger"] != "admitted"
    assert "atlas_logs" in seen["tools"] and json.loads(seen["status"])["running"]
    assert seen["progress"] > 0 and "api=starting" in seen["wait"]
    if kind == "v1":
        assert not seen["subscribes"] and "requires confirmation" in seen["action"]
    else:
        assert (seen["questions"], seen["updated"]) == (1, "atlas://status")
        assert json.loads(seen["action"])["queued"]
