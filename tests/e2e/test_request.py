"""atlas_request: what it may reach, what it sends, and what it shows of the answer."""

import json
import socket
import sys
from pathlib import Path

import pytest
from harness import descendants, free_port, until
from stacks import AGENT, QUICK, after, listening

SERVER = f"{sys.executable} {Path(__file__).with_name('echo_server.py')}"
SECRET = "tall-" + "giraffe-umbrella"


def start(project, command=f"exec {SERVER} 127.0.0.1", env=None, others=None, **top):
    port = free_port()
    api = {"command": command, "port": port, "env": env or {}}
    project.configure({"api": api, **(others or {})}, **top)
    project.up()
    return port


def ask(mcp, path="/", **arguments):
    return mcp.text("atlas_request", service="api", path=path, **arguments)


def refusal(mcp, path="/", service="api", **arguments):
    return mcp.error("atlas_request", service=service, path=path, **arguments)


def echoed(text):
    return json.loads(text.split("\n\n")[1].split("\n--- ")[0])


def audit(project):
    return [json.loads(line) for line in (project.logs / "atlas-audit.log").open()]


def test_a_request_with_the_errors_and_lines_that_followed(project, mcp):
    port = start(project)
    assert ask(mcp, "/earlier").startswith("HTTP 200 OK\n")
    until(lambda: "served /earlier" in project.log("api"))
    told = ask(mcp, "/boom")
    assert told.startswith("HTTP 500 Oops\n\nsorry\n--- errors that followed\n")
    assert told.count("KeyError: 'missing-gear'") == 1 and "/earlier" not in told
    until(lambda: "served /boom" in project.log("api"))

    told = until(lambda: "served" in (told := ask(mcp, "/é <a>%20?q=1#top")) and told)
    head, body = echoed(told)
    assert head.startswith(f"GET /%C3%A9%20%3Ca%3E%20?q=1 HTTP/1.1\r\nHost: localhost:{port}\r\n")
    assert "--- log lines that followed\n[api:" in told and "KeyError" not in told

    told = refusal(mcp, "/exit")
    assert "closed the connection without a reply" in told and "out of gears" in told
    project.reach("api", "failed")
    assert "no process to answer" in refusal(mcp)


def test_only_get_and_head_need_no_permission(project, mcp, serve):
    start(project, env={"API_TOKEN": SECRET})
    assert ask(mcp, f"/?x={SECRET}", method="head").startswith("HTTP 200 OK\nContent-Length: ")
    for unsafe in (
        {"method": "POST"},
        {"body": "x"},
        {"headers": {"x-http-method-override": "PUT"}},
    ):
        assert "request: allow" in refusal(mcp, **unsafe)
    assert [(row["tool"], row["result"], row["caller"]) for row in audit(project)] == [
        ("request", result, "agent") for result in ("allowed", "denied", "denied", "denied")
    ]
    assert audit(project)[0]["args"] == {"method": "head", "path": "/?x=[masked:API_TOKEN]"}
    assert "request api POST / -> denied" in mcp.text("atlas_logs", service="audit")
    hidden = serve("--read-only").request("tools/call", name="atlas_request")
    assert hidden["error"]["code"] == -32602


@pytest.mark.parametrize(
    ("agents", "allowed"),
    [
        ({"control": "deny"}, []),
        ({"request": "deny"}, ["GET"]),
        ({"request": {"allow": ["idle"]}}, ["GET"]),
        ({"control": "deny", "request": {"allow": ["api"]}}, ["GET", "DELETE"]),
    ],
)
def test_the_policy(project, agents, allowed):
    start(project, others={"idle": QUICK}, agents=agents)
    for method in ("GET", "DELETE"):
        reply = project.request("request", AGENT, service="api", path="/", method=method)
        assert reply.get("kind") == (None if method in allowed else "denied")


def test_text_stays_text(project, mcp):
    start(project, agents={"request": "allow"})
    headers = {"accept": "text/x", "X-Count": 3}
    head, body = echoed(ask(mcp, method="post", headers=headers, body={"é": 2**70}))
    assert json.loads(body) == {"é": 2**70} and head.startswith("POST / ")
    assert {"accept: text/x", "X-Count: 3", "Content-Type: application/json"} < {
        *head.split("\r\n")
    }
    assert "Accept:" not in head
    for arguments, complaint in [
        ({"path": "/a\r\nX: 1"}, "control character"),
        ({"path": "http://localhost/"}, "must start with /"),
        ({"method": "GET / HTTP/1.1\r\nX:"}, "'method' must be"),
        ({"method": "connect"}, "not CONNECT"),
        ({"headers": {"X": "1\r\nY: 2"}}, "holds a character"),
        ({"headers": {"X: 1\r\nY": "2"}}, "holds a character"),
        ({"headers": {"X": "\0"}}, "cannot be passed on"),
        ({"headers": {"X": 2**70}}, "cannot be passed on"),
        ({"headers": {"X": []}}, "must be a string"),
        ({"headers": {"transfer-encoding": "chunked"}}, "set by atlas"),
        ({"headers": {"Range": "bytes=0-3"}}, "could not be masked"),
        ({"method": "PUT", "body": "x" * 65_500}, "too large"),
    ]:
        assert complaint in refusal(mcp, **arguments), arguments
    until(lambda: project.log("api"))
    assert project.log("api") == ["served /"]
    assert "text/x" not in json.dumps(audit(project))


def test_replies(project, mcp):
    start(project, env={"API_TOKEN": SECRET})

    def shown(canned, path="/canned"):
        project.write("../canned", canned)
        result = mcp.result("atlas_request", service="api", path=path)
        return result["content"][0]["text"].split("\n--- ")[0], result["isError"]

    ok = "HTTP/1.1 200 OK\r\n"
    chunked = ok + "Transfer-Encoding: chunked\r\n\r\n"
    halves = f"5\r\n{SECRET[:5]}\r\n{len(SECRET) - 5:x}\r\n{SECRET[5:]}\r\n0\r\n\r\n"
    for canned, text, failed in [
        (
            "HTTP/1.0 302 Found\nLocation: /next\nDate: x\n\n",
            "HTTP 302 Found\nLocation: /next",
            False,
        ),
        ("HTTP/1.1 103 Hints\r\n\r\n" + chunked + halves, "OK\n\n[masked:API_TOKEN]", False),
        (
            ok + f"X-Echo: {SECRET}\r\n\r\npostgres://u:hunter22@h",
            "X-Echo: [masked:API_TOKEN]\n\npostgres://u:[masked]@h",
            False,
        ),
        (ok + "Set-Cookie: sid=8f7d6s5a4f3g2h1j\r\n\r\n", "[masked]", False),
        (
            ok + "\r\n" + "." * 15_995 + SECRET + "." * 99,
            ".[mask\n[truncated: the body has 16115 bytes]",
            False,
        ),
        (ok + "\r\n" + "." * 400_000, " bytes]", False),
        (ok + "\r\n\x89PNG\0", "[6 bytes that are not text]", False),
        (
            ok + "Content-Length: 99\r\n\r\n." + SECRET[:9],
            "\n.\nthe service closed the connection without the end of the body",
            True,
        ),
        (chunked + "zz\r\n", "the chunks of the body are malformed", True),
        ("\x15\x03\x01", "speaks no TLS", True),
    ]:
        told, is_error = shown(canned)
        assert told.endswith(text) and is_error == failed and len(told) < 20_000, canned[:200]
    assert not [line for line in project.log("api") if "/next" in line]

    told, is_error = shown(ok + "Content-Type: text/event-stream\r\n\r\ndata: 1\n\n", "/held")
    assert "data: 1\n[the stream goes on" in told and not is_error


@pytest.mark.parametrize("how", ["::1", "127.0.0.1 defer"])
def test_it_waits_for_a_listener_anywhere_in_the_services_tree(project, mcp, how):
    if ":" in how and not Path("/proc/net/if_inet6").read_text():
        pytest.skip("no IPv6 loopback")
    start(project, f"{after('go')}; {SERVER} {how} & wait")
    project.reach("api", "starting")
    call = mcp.begin_tool("atlas_request", service="api", path="/")
    until(lambda: (project.logs / "atlas-audit.log").exists() and audit(project))
    project.write("go", "")
    assert mcp.reply(call)["result"]["content"][0]["text"].startswith("HTTP 200 OK")


@pytest.mark.parametrize("stopped", [False, True])
def test_it_is_held_while_the_old_copy_ends(project, mcp, stopped):
    start(project, f"trap '{after('go')}; exit' TERM; {SERVER} 127.0.0.1 & wait")
    project.reach("api", "running")
    mcp.text("atlas_restart_service", service="api")
    call = mcp.begin_tool("atlas_request", service="api", path="/")
    until(lambda: "request" in [row["tool"] for row in audit(project)])
    if stopped:
        project.request("stop_service", service="api")
    project.write("go", "")
    told = mcp.reply(call)["result"]["content"][0]["text"]
    assert ("(it is disabled)" if stopped else "HTTP 200 OK") in told


@pytest.mark.parametrize("watch", [["app.py"], []])
def test_an_edit_is_loaded_first_or_said_not_to_be(project, mcp, watch):
    code = Path(SERVER.split()[-1]).read_text()
    project.write("app.py", code)
    command = f"exec {sys.executable} app.py 127.0.0.1"
    project.configure({"api": {"command": command, "port": free_port(), "watch": watch}})
    project.up()
    mcp.text("atlas_wait_ready")
    project.write("app.py", code.replace("200 OK", "200 Edited"))
    told = ask(mcp)
    assert told.startswith("HTTP 200 Edited" if watch else "HTTP 200 OK")
    assert ("not reloaded since app.py changed" in told) == (not watch)


def test_a_socket_that_is_bound_elsewhere_is_no_matter(project, mcp):
    start(project)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        assert ask(mcp).startswith("HTTP 200 OK")


def test_it_reaches_no_listener_but_the_services_own(project, mcp):
    with socket.create_server(("127.0.0.1", 0)) as outside:
        others = {"db": {"port": outside.getsockname()[1]}, "idle": QUICK}
        port = start(project, QUICK["command"], others=others)
        assert "has no command" in refusal(mcp, service="db")
    assert "has no port" in refusal(mcp, service="idle")
    assert "unknown service" in refusal(mcp, service="nobody")
    until(lambda: "up" in project.log("api"))
    with socket.create_server(("127.0.0.1", port)) as stranger:
        assert "was not sent" in refusal(mcp, "/private")
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            while True:  # the runner's probes connect, and say nothing
                with stranger.accept()[0] as connection:
                    assert b"private" not in connection.recv(4096)


def test_the_reply_is_parsed_by_a_confined_process_that_ends_with_its_caller(project):
    port = start(project)
    until(lambda: listening(port))
    project.write("../canned", "HTTP/1.1 200")

    def requesters():
        found = descendants(project.status()["pid"])
        return [pid for pid in found if Path(f"/proc/{pid}/comm").read_text() == "atlas-request\n"]

    with project.connect() as connection:
        connection.sendall(b'{"cmd":"request","args":{"service":"api","path":"/held"}}\n')
        until(lambda: "served /held" in project.log("api"))
        (pid,) = requesters()
        assert "Seccomp:\t2" in Path(f"/proc/{pid}/status").read_text()
        assert project.request("info")["ok"]
    until(lambda: not Path(f"/proc/{pid}").exists())
