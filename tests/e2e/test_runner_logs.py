"""What reaches a service's log file."""

import os
import re
import time

import pytest
from harness import free_port, until
from stacks import Subscriber, after, ask, listening, logged, note, process, quick

LISTENER = """
import socket, sys, time
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
time.sleep(300)
"""


def test_python_output_is_not_held_back(project, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    project.configure({"api": "python3 -c \"import time; print('booted'); time.sleep(300)\""})
    project.up()
    logged(project, "api", "booted")


def test_a_progress_bar_is_one_line(project):
    bar = r"printf '\r\033[K\033[32mbundling %s/500\033[0m' $i"
    project.configure({"api": rf"for i in $(seq 1 500); do {bar}; done; printf '\ndone\r\n'; cat"})
    project.up()
    logged(project, "api", "done")
    assert project.log("api") == ["bundling 500/500", "done"]


def test_an_unfinished_line_shows_and_nothing_is_doubled(project):
    command = f"printf 'applying... '; {after('go')}; echo ok; printf ab; echo cd; cat"
    project.configure({"api": command})
    project.up()
    logged(project, "api", "applying...")
    project.write("go", "")
    logged(project, "api", "cd")
    assert project.log("api") == ["applying... ", "ok", "abcd"]


def test_lines_are_stamped_and_each_spawn_has_its_own_file(project):
    project.configure({"api": quick("echo $$ >&2")})
    project.up()
    project.reach("api", "running")
    path = project.logs / "api.log"
    first = until(lambda: (text := path.read_text()).count("\n") == 2 and text)
    assert sorted(re.findall(r"^\d\d:\d\d:\d\d \[(\w+)\] ", first, re.M)) == ["stderr", "stdout"]
    ask(project, "restart_service", service="api")
    project.reach("api", "running")
    assert (project.logs / "api.prev.log").read_text() == first


def test_a_flood_rotates_and_loses_nothing(project):
    count = 600_000
    project.configure({"api": {"command": f"seq -f '%0100.0f' {count}", "oneshot": True}})
    project.up()
    note(project, "api", "done")
    assert 49 << 20 < (project.logs / "api.prev.log").stat().st_size <= 50 << 20
    assert list(map(int, project.log("api.prev") + project.log("api"))) == [*range(1, count + 1)]


def test_a_service_named_as_one_of_the_runners_own_logs_loses_nothing(project):
    project.configure({"runner": quick("echo first")})
    project.up()
    until(lambda: (project.row("runner")["uptime_s"] or 0) >= 2)
    assert project.log("runner") == ["first", "up"]


def test_secrets_do_not_reach_the_disk(project):
    values = [f"madeup-{name}-90210-xyz" for name in ("own", "file", "shell")]
    project.write(".env", f"DB_PASSWORD={values[1]}\n")
    project.configure(
        {
            "api": quick(
                "echo $PAY_API_KEY $DB_PASSWORD $CI_TOKEN", env={"PAY_API_KEY": values[0]}
            ),
        },
        env_files=[".env"],
        pre_command="cat .env; false",
    )
    project.up(env={"CI_TOKEN": values[2]})
    project.reach("api", "running")
    assert project.log("api")[0] == "[masked:PAY_API_KEY] [masked:DB_PASSWORD] [masked:CI_TOKEN]"
    for path in project.logs.iterdir():
        assert not path.is_file() or "madeup" not in path.read_text(), path


def test_a_secret_that_a_later_file_overrides_is_masked_too(project):
    project.write(".env", "DB_PASSWORD=madeup-old-90210\n")
    project.write(".env.local", "DB_PASSWORD=madeup-new-90210\n")
    project.configure({"api": quick("cut -d= -f2 .env")}, env_files=[".env", ".env.local"])
    project.up()
    project.reach("api", "running")
    assert project.log("api")[0] == "[masked:DB_PASSWORD]"


def test_stamps_follow_a_change_to_summer_time(project):
    change = time.gmtime(time.time() + 2)
    rule = f"AAA0BBB,{change.tm_yday - 1}/{time.strftime('%T', change)},365/23:59"
    project.configure({"api": quick("(while sleep 0.1; do date -u +%H; done) &")})
    project.up(env={"TZ": rule})

    def shifted():
        lines = (project.logs / "api.log").read_text().splitlines()
        return any(line[-2:] == f"{(int(line[:2]) - 1) % 24:02}" for line in lines)

    until(shifted)
    assert project.row("api")["state"] == "running"
    assert os.path.getmtime(project.logs / "api.log") <= time.time()


@pytest.mark.parametrize("zone", ["EAST-13", "WEST5:30"])
def test_a_server_need_not_share_the_runners_time_zone(project, serve, zone):
    project.configure({"api": quick("echo ERROR new")})
    project.up(env={"TZ": zone})
    project.reach("api", "running")
    project.down()
    mcp = serve(env={"TZ": "UTC0"})
    assert "ERROR new" in mcp.text("atlas_logs", since_minutes=5)
    for narrowing in ({}, {"since_minutes": 5}):
        stamp = (project.logs / "api.log").read_text()[:8]
        heading = mcp.text("atlas_errors", **narrowing).split("\n")[0]
        assert heading == f"[api:1] count 1, first {stamp}, last {stamp}"


def test_secrets_in_commands_and_urls_reach_no_file_or_subscriber(project):
    secret, port = "madeup-key-90210-xyz", free_port()
    project.write("listen.py", LISTENER)
    health = f"http://127.0.0.1:{port}/{secret}"
    project.configure(
        {"api": quick(port=port, health=health)}, pre_command=f"{after('go')} # {secret}"
    )
    # So many, that one lies across the point where a command is cut.
    with process(["python3", "listen.py", str(port), *[secret] * 9], cwd=project.root):
        until(lambda: listening(port))
        project.up(env={"API_KEY": secret})
        with Subscriber(project) as feed:
            ask(project, "start_service", service="api")
            assert "[masked:API_KEY]" in note(project, "api", "is held by")["note"]
            ask(project, "add_service", command=f"true {secret}")
            seen = [feed.snapshot, feed.read_to(t="state", name="adhoc-1")]
        assert "madeup" not in str([seen, project.status()])
