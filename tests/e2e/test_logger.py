"""The logger: the one process of atlas dev that reads what services print."""

import os
import signal
import subprocess
from pathlib import Path

from harness import ATLAS, alive, descriptors, named, status_number, until
from stacks import Subscriber, after, ask, logged, pids, process, quick, working_in

SECRET = "madeup-key-90210-xyz"


def start(project, services):
    project.configure(services)
    project.up(env={"PAY_API_KEY": SECRET})
    runner = project.status()["pid"]
    return runner, named(runner, "atlas-logger")


def bytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def test_it_is_confined_and_the_runner_reads_no_output(project):
    runner, logger = start(project, {"api": quick(f"{after('go')}; seq 2000000")})
    assert status_number(logger, "Seccomp") == 2 and status_number(logger, "NoNewPrivs") == 1
    assert SECRET.encode() not in Path(f"/proc/{logger}/environ").read_bytes()
    assert not [name for name in descriptors(logger) if name.endswith("atlas.lock")]
    project.write("go", "")
    project.reach("api", "running")
    assert bytes_read(logger) > 14_000_000 and bytes_read(runner) < 4_000_000


def test_a_killed_logger_is_replaced_and_stops_no_service(project):
    command = (
        f"echo $$ > pids; echo before; {after('go')}; echo key $PAY_API_KEY; echo up; sleep 300"
    )
    runner, logger = start(project, {"api": {"command": command, "ready_log": "^up$"}})
    logged(project, "api", "before")
    with Subscriber(project) as subscriber:
        os.kill(logger, signal.SIGKILL)
        project.write("go", "")
        until(lambda: subscriber.lines.readline() == "")
    assert project.reach("api", "running")["restarts"] == 0 and alive(pids(project)[0])
    before, warning, *rest = project.log("api")
    assert (before, rest) == ("before", ["key [masked:PAY_API_KEY]", "up"])
    assert warning.startswith("atlas: warning: the logger died and was replaced")
    assert "the logger was replaced" in project.status()["problem"]
    assert named(runner, "atlas-logger") != logger
    with Subscriber(project) as subscriber:
        assert subscriber.snapshot["logs"][-1]["line"] == "up"


def test_a_request_outlasts_the_logger_that_it_waits_for(project):
    runner, logger = start(project, {"api": quick()})
    project.reach("api", "running")
    for _ in range(5):
        os.kill(until(lambda: named(runner, "atlas-logger")), signal.SIGKILL)
        ask(project, "start_service", service="api")
    assert len((project.logs / "atlas-audit.log").read_text().splitlines()) == 5


def test_a_signal_to_every_process_costs_no_last_words(project):
    last_words = "trap 'sleep 0.1; echo saved; exit' TERM; echo up; while :; do sleep 0.02; done"
    runner, logger = start(project, {"api": {"command": last_words, "ready_log": "^up$"}})
    project.reach("api", "running")
    os.kill(logger, signal.SIGTERM)
    os.kill(runner, signal.SIGTERM)
    until(lambda: not alive(runner))
    assert project.log("api")[-1] == "saved" and not alive(logger)


def test_last_words_are_written_after_the_runner_is_killed(project):
    last_words = (
        "trap 'sleep 0.1; printf \"saved $PAY_API_KEY\"; exit' TERM; echo up;"
        "while :; do sleep 0.02; done"
    )
    runner, _ = start(project, {"api": {"command": last_words, "ready_log": "^up$"}})
    project.reach("api", "running")
    os.kill(runner, signal.SIGKILL)
    until(lambda: not working_in(project.root))
    assert project.log("api")[-1] == "saved [masked:PAY_API_KEY]"


def test_a_command_that_shows_logs_is_confined(project):
    start(project, {"api": quick()})
    with process([ATLAS, "logs", "-f"], cwd=project.root, stdout=subprocess.PIPE) as follower:
        assert follower.stdout.readline().endswith(b" up\n")
        assert status_number(follower.pid, "Seccomp") == 2


def test_catching_up_with_a_burst_cuts_no_line_in_two(project):
    flood = "seq 10000 999999 | cat"
    project.configure({"api": quick(f"({after('go')}; {flood}) &")}, agents={"send_input": "allow"})
    project.up()
    project.reach("api", "running")
    project.write("go", "")
    log = project.logs / "api.log"
    until(lambda: log.stat().st_size > 100_000)
    for _ in range(20):
        ask(project, "send_input", service="api")
    until(lambda: log.read_bytes().endswith(b" 999999\n"))
    assert project.log("api")[1:] == [str(n) for n in range(10000, 1000000)]
