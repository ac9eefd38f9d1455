"""The engine toolset's settings, credentials and connections."""

import os
import signal
import socket
import threading
from pathlib import Path

import needs
import pytest
from client import text_of
from engine_standin import HANG_UP, Reply, StandIn, certificate
from harness import ATLAS, alive, cap_memory, descendants, free_port, named, status_number, until

TOKEN = "open-" + "sesame"


@pytest.fixture
def engine():
    with StandIn() as started:
        yield started


@pytest.fixture
def mcp(serve, engine):
    return serve("--server", engine.url)


@pytest.fixture
def gate(engine):
    """Holds every call but atlas_info until it is set."""
    event = threading.Event()
    engine.script(lambda request: None if "info" in request.target else event.wait() and None)
    yield event
    event.set()


def worker_of(mcp):
    return descendants(mcp.process.pid)[-1]


@pytest.mark.parametrize(
    ("args", "status", "complaint"),
    [
        ("--server localhost:8080", 2, "takes a URL"),
        ("--server ftp://localhost", 2, "takes a URL"),
        ("--server http://localhost:99999", 2, "takes a URL"),
        (f"--server http://ann:{TOKEN}@localhost", 2, "no user or password"),
        (f"--server http://localhost/?token={TOKEN}", 2, "no ? or #"),
        (f"--token {TOKEN} --dir .", 2, "--dir is for the dev stack"),
        (f"-tokn={TOKEN}", 2, "unknown option -tokn;"),
        ("--toolsets task", 2, "--toolsets needs --server"),
        ("--token-file empty", 2, "needs --server or --listen"),
        ("URL --no-mask", 2, "--no-mask is for the dev stack"),
        ("URL --toolsets task,tsak", 2, "unknown group 'tsak'"),
        ("URL --toolsets=", 2, "there are: server, process, instance"),
        (f"URL --token {TOKEN} --token-file empty", 2, "not both"),
        (f"URL --token {TOKEN} --listen 127.0.0.1:0", 2, "--token"),
        (f"URL --token-file {TOKEN}", 1, "cannot read the --token-file"),
        ("URL --token-file empty", 1, "is empty"),
        ("URL --token-file lines", 1, "the token alone"),
        ("URL --tls-ca missing", 1, "cannot read the CA file missing"),
        ("URL --tls-ca empty", 1, "holds no PEM certificate"),
        ("URL --tls-ca damaged", 1, "certificate 1 in the CA file is damaged"),
    ],
)
def test_bad_settings_stop_the_start(project, args, status, complaint):
    project.write("empty", "\n")
    project.write("lines", f"{TOKEN}\nX-Other: 1\n")
    project.write("damaged", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    args = args.replace("URL", f"--server http://localhost:{free_port()}")
    # A sanitizer cannot look for leaks as a confined process exits.
    done = project.atlas("mcp", *args.split(), check=False, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (done.returncode, done.stdout) == (status, "")
    assert complaint in done.stderr and TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("args", "variable"),
    [
        (["--token", "outdated", "--token", TOKEN], "outdated"),
        ([f"--token={TOKEN}"], ""),
        (["--token-file", "token"], "outdated"),
        ([], f" {TOKEN}\n"),
    ],
)
def test_the_token_is_sent_and_shown_nowhere(serve, project, args, variable):
    project.write("token", f"\ufeff{TOKEN}\r\n")
    with StandIn(tokens={TOKEN: "clerk"}) as engine:
        mcp = serve("--server", engine.url, *args, env={"ATLAS_TOKEN": variable})
        assert mcp.json("atlas_list_projects") == []
        engine.script(lambda request: Reply(401, {"error": request.headers["Authorization"]}))
        assert "(401): Bearer [masked]" in mcp.error("atlas_stats")
    pids = [mcp.process.pid, *descendants(mcp.process.pid)]
    shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
    for pid in pids:
        entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
        shown += [entry for entry in entries if not entry.startswith("PYTEST")]
    assert len(pids) == 3
    assert not [text for text in [*shown, mcp.diagnostics()] if TOKEN in text or "outdated" in text]


def test_the_command_lines_of_the_engines_own_adapter(serve):
    with StandIn(tokens={TOKEN: "clerk"}) as engine:
        for args in (
            ["-server", engine.url, "-token", TOKEN, "-tls-ca", ""],
            [f"-server={engine.url}", f"-token={TOKEN}", "--tls-ca="],
        ):
            assert serve(*args, env={"ATLAS_TLS_CA": "missing"}).json("atlas_list_projects") == []


@pytest.mark.parametrize("flag", [f"--token={TOKEN}", "-token=", "--tls-ca="])
def test_an_engines_flag_alone_means_its_default_server(project, flag):
    """No call is made, so nothing is connected to."""
    assert "serving http://localhost:8080 on stdio" in project.atlas("mcp", flag).stderr


def test_a_missing_token_is_explained(serve):
    with StandIn(tokens={TOKEN: "clerk"}) as engine:
        assert "ATLAS_TOKEN" in serve("--server", engine.url).error("atlas_stats")


def test_a_token_without_tls_is_warned_of_only_off_loopback(project):
    """No call is made, so nothing is resolved or connected to."""
    for url, warned in {
        "http://engine.invalid": True,
        "https://engine.invalid": False,
        "http://127.0.0.2": False,
        "http://[::1]": False,
        "http://localhost": False,
    }.items():
        assert ("warning" in project.atlas("mcp", "--server", url, "--token=t").stderr) == warned


def test_no_cookie_is_remembered_and_no_proxy_used(serve, engine):
    engine.script(lambda request: Reply(body={}, headers={"Set-Cookie": "atlas_session=s"}))
    with StandIn() as proxy:
        mcp = serve("--server", engine.url, env={"http_proxy": proxy.url, "no_proxy": ""})
        mcp.text("atlas_stats")
        mcp.text("atlas_stats")
        assert proxy.connections == []
    assert "Cookie" not in engine.requests[1].headers


def test_tls_is_verified_against_the_host_and_the_named_roots(serve, tmp_path):
    tls, other = certificate(tmp_path), certificate(tmp_path, "other.invalid")
    with StandIn(tls=tls) as engine:
        assert "--tls-ca" in serve("--server", engine.url).error("atlas_info")
        assert "--tls-ca" in serve("--server", engine.url, "--tls-ca", other[0]).error("atlas_info")
        by_address = serve("--server", f"https://127.0.0.1:{engine.port}", "--tls-ca", tls[0])
        assert "cannot verify" in by_address.error("atlas_info")
        assert engine.requests == []
        assert serve("--server", engine.url, env={"ATLAS_TLS_CA": tls[0]}).json("atlas_info")
        both = serve("--server", engine.url, "--tls-ca", other[0], env={"SSL_CERT_FILE": tls[0]})
        assert both.json("atlas_info")


def test_a_ca_file_saved_on_windows(serve, project, tmp_path):
    tls = certificate(tmp_path)
    project.write("ca.pem", "\ufeff" + Path(tls[0]).read_text().replace("\n", "\r\n"))
    with StandIn(tls=tls) as engine:
        assert serve("--server", engine.url, "--tls-ca", "ca.pem").json("atlas_info")


def test_https_to_a_plain_port(serve):
    with socket.create_server(("127.0.0.1", 0)) as plain:
        plain.settimeout(20)
        mcp = serve("--server", f"https://localhost:{plain.getsockname()[1]}")
        call = mcp.begin_tool("atlas_info")
        with plain.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert "serves https" in text_of(mcp.reply(call)["result"])


@pytest.mark.parametrize("name", ["localhost", "[::1]"])
def test_an_engine_on_ipv6(serve, name):
    try:
        engine = StandIn(host="::1", port=free_port())
    except OSError:
        pytest.skip("no IPv6 loopback")
    with engine:
        assert serve("--server", f"http://{name}:{engine.port}").json("atlas_info")


def test_an_engine_that_is_down_comes_up_and_restarts(serve):
    port = free_port()
    mcp = serve("--server", f"http://127.0.0.1:{port}")
    told = mcp.error("atlas_create_project", name="Shop")
    assert "Connection refused" in told and "is running" in told and "not sent" in told
    for _ in range(2):
        with StandIn(port=port):
            assert mcp.json("atlas_create_project", name="Shop")["name"] == "Shop"


@pytest.mark.parametrize("status", [301, 302, 307])
def test_no_redirect_is_followed(mcp, engine, status):
    place = f"{engine.url}/login"
    engine.script(lambda request: Reply(status, headers={"Location": f"{place}?state=hidden"}))
    told = mcp.error("atlas_delete_project", id="p")
    assert f"({status}): a redirect to {place}," in told and "hidden" not in told
    assert len(engine.requests) == 1


def test_a_huge_reply_is_refused(mcp, engine):
    engine.script(lambda request: Reply(body=b"1" * ((8 << 20) + 1)))
    assert "8 MiB" in mcp.error("atlas_list_instances")
    assert "did accept" in mcp.error("atlas_create_project", name="Shop")
    engine.script(None)
    assert mcp.json("atlas_info")


def test_a_reply_that_is_cut_short_is_no_result(mcp, engine):
    cut = Reply(body=b"[1", headers={"Content-Length": 99, "Connection": "close"})
    engine.script(lambda request: cut)
    assert "lost the connection" in mcp.error("atlas_list_projects")


@pytest.mark.parametrize("idle", [0, 1, 3])
def test_a_write_is_never_sent_twice(mcp, engine, idle):
    together = threading.Barrier(max(idle, 1))
    engine.script(lambda request: together.wait() and None)
    for call in [mcp.begin_tool("atlas_info") for _ in range(idle)]:
        mcp.reply(call)
    engine.script(lambda request: HANG_UP)
    assert "outcome is unknown" in mcp.error("atlas_create_instance", key=1)
    assert len(engine.requests) == idle + 1


@pytest.mark.parametrize("secure", [False, True])
def test_a_write_avoids_a_connection_that_was_closed_while_idle(serve, tmp_path, secure):
    tls = certificate(tmp_path)
    with StandIn(tls=tls if secure else None) as engine:
        engine.idle_s = 0.2
        mcp = serve("--server", engine.url, "--tls-ca", tls[0])
        for _ in range(2):
            assert mcp.json("atlas_create_project", name="Shop")["name"] == "Shop"
            until(lambda: engine.connections[-1].fileno() < 0)
        assert len(engine.requests) == 2


def test_endless_headers_are_refused(mcp, engine):
    engine.script(lambda request: Reply(headers={f"X-{n}": "x" * 50_000 for n in range(20)}))
    assert "headers are larger than 256 KiB" in mcp.error("atlas_stats")


def test_a_read_is_repeated_if_its_idle_connection_was_closing(mcp, engine):
    engine.script(lambda request: HANG_UP if len(engine.requests) == 2 else None)
    assert mcp.json("atlas_info") == mcp.json("atlas_info")
    assert len(engine.requests) == 3


@pytest.mark.parametrize("secure", [False, True])
def test_256_calls_run_at_once_and_more_wait(serve, tmp_path, secure):
    tls = certificate(tmp_path)
    gate = threading.Event()
    with StandIn(tls=tls if secure else None) as engine:
        engine.script(lambda request: gate.wait() and Reply(body=request.target.encode()))
        mcp = serve("--server", engine.url, "--tls-ca", tls[0], preexec_fn=cap_memory)
        calls = {key: mcp.begin_tool("atlas_get_task", key=key) for key in range(1, 301)}
        try:
            until(lambda: len(engine.requests) == 256)
        finally:
            gate.set()
        for key, call in calls.items():
            assert text_of(mcp.reply(call)["result"]) == f"/api/v1/tasks/{key}"
        assert len(engine.connections) == 256


@pytest.mark.long
@pytest.mark.parametrize("secure", [False, True])
def test_many_large_replies_fit_in_memory(serve, tmp_path, secure):
    body = b"1" * (7 << 20)
    tls = certificate(tmp_path)
    with StandIn(tls=tls if secure else None) as engine:
        engine.script(lambda request: Reply(body=body))
        mcp = serve("--server", engine.url, "--tls-ca", tls[0], preexec_fn=cap_memory)
        calls = [mcp.begin_tool("atlas_stats") for _ in range(50)]
        until(lambda: mcp.replies)
        for call in calls[40:]:
            mcp.notify("notifications/cancelled", requestId=call)
        for call in calls[:40]:
            result = mcp.reply(call)["result"]
            assert not result["isError"], text_of(result)
            assert len(text_of(result)) == len(body)
        assert len(mcp.text("atlas_stats")) == len(body)


def test_a_slow_connect_holds_up_no_other_call(serve):
    def answer(connection):
        assert connection.recv(4096).startswith(b"GET ")
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")

    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        listener.settimeout(20)
        address = listener.getsockname()
        mcp = serve("--server", f"http://localhost:{address[1]}")
        first = mcp.begin_tool("atlas_info")
        # With its queue full, the listener lets no more connections complete.
        with listener.accept()[0] as live, socket.create_connection(address):
            live.settimeout(20)
            broker = descendants(mcp.process.pid)[0]
            until(lambda: status_number(broker, "Threads") == 1)
            stuck = mcp.begin_tool("atlas_stats")
            until(lambda: status_number(broker, "Threads") == 2)
            mcp.request("ping")
            answer(live)
            mcp.reply(first)
            third = mcp.begin_tool("atlas_info")
            answer(live)
            assert not mcp.reply(third)["result"]["isError"]
            assert stuck not in mcp.replies
            mcp.notify("notifications/cancelled", requestId=stuck)
            until(lambda: status_number(broker, "Threads") == 1, timeout=8)


def test_a_cancelled_call_lets_go_of_its_connection(mcp, engine, gate):
    call = mcp.begin_tool("atlas_stats")
    until(lambda: engine.requests)
    assert mcp.json("atlas_info")
    mcp.notify("notifications/cancelled", requestId=call)
    assert engine.connections[0].recv(1) == b""
    assert mcp.json("atlas_info") and call not in mcp.replies


@pytest.mark.long
def test_a_slow_engine(mcp, gate):
    read, write = mcp.begin_tool("atlas_stats"), mcp.begin_tool("atlas_create_project", name="x")
    read, write = (text_of(mcp.reply(call)["result"]) for call in (read, write))
    assert "within 30 s" in read and "unknown" not in read
    assert "within 30 s" in write and "outcome is unknown" in write


def test_a_worker_that_dies_is_replaced_with_its_token(serve):
    with StandIn(tokens={TOKEN: "clerk"}) as engine:
        mcp = serve("--server", engine.url, "--token", TOKEN)
        mcp.text("atlas_stats")
        worker = worker_of(mcp)
        os.kill(worker, signal.SIGKILL)
        until(lambda: not alive(worker))
        assert mcp.json("atlas_list_projects") == []


def test_the_worker_is_confined_and_holds_only_sockets_and_pipes(mcp):
    mcp.text("atlas_info")
    worker = Path(f"/proc/{worker_of(mcp)}")
    status = dict(line.split(":\t", 1) for line in (worker / "status").read_text().splitlines())
    assert (status["Name"], status["NoNewPrivs"], status["Seccomp"]) == ("atlas-engine", "1", "2")
    kinds = {os.readlink(fd).partition(":")[0] for fd in (worker / "fd").iterdir()}
    assert kinds <= {"/dev/null", "socket", "pipe", "anon_inode"}


@pytest.fixture
def with_hosts(project):
    """A program that runs atlas with the project's own hosts file, and no DNS."""
    files = {"hosts": "127.0.0.1 engine.test\n", "nsswitch.conf": "hosts: files\n"}
    binds = " ".join(f"--ro-bind {project.write(k, v)} /etc/{k}" for k, v in files.items())
    script = f'#!/bin/sh\nexec {needs.program("bwrap")} --dev-bind / / {binds} {ATLAS} "$@"\n'
    project.write("with-hosts", script).chmod(0o700)
    return project.root / "with-hosts"


def test_names_are_looked_up_by_a_confined_process(project, serve, engine, with_hosts):
    url = f"http://engine.test:{engine.url.rpartition(':')[2]}"
    mcp = serve("--server", url, program=with_hosts, env={"ATLAS_TOKEN": TOKEN})
    project.write("hosts", "")
    assert "not known" in mcp.error("atlas_info")
    project.write("hosts", "127.0.0.1 engine.test\n")
    calls = [mcp.begin_tool("atlas_info") for _ in range(20)]
    assert not any(mcp.reply(call)["result"]["isError"] for call in calls)
    resolver = named(mcp.process.pid, "atlas-resolver")
    assert "Seccomp:\t2" in Path(f"/proc/{resolver}/status").read_text()
    mcp.process.stdin.close()
    until(lambda: not alive(resolver))


def test_a_dead_resolver_ends_the_server(serve, with_hosts):
    mcp = serve("--server", "http://unlisted.test", program=with_hosts)
    assert "not known" in mcp.error("atlas_info")
    os.kill(resolver := named(mcp.process.pid, "atlas-resolver"), signal.SIGKILL)
    until(lambda: not alive(resolver))
    mcp.error("atlas_info")
    assert mcp.process.wait(10) == 1
    assert "atlas-resolver has died" in mcp.diagnostics()
