"""HTTP itself: framing, and the limits on size, memory, time and connections."""

import json
import resource
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import SANITIZED, descriptors, memory_kib, until
from listener import BODY_MAX, PING, message, response_on, tool_call

CHUNKED = {"Content-Length": None, "Transfer-Encoding": "chunked"}


def chunks(body, size):
    parts = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts) + b"0\r\n\r\n"


def ping_of(size):
    return (
        json.dumps(message("ping", pad="")).encode().replace(b'""', b'"%s"' % (b"x" * (size - 68)))
    )


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


@pytest.fixture
def capped(listen):
    return listen(**({} if SANITIZED else limited(resource.RLIMIT_AS, 256 << 20)))


def is_readable(connection, timeout=0):
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(timeout * 1000))


def test_methods_paths_and_media_types(web):
    for method in ["GET", "PUT", "OPTIONS", "post"]:
        response = web.post(b"", line=f"{method} /mcp HTTP/1.1")
        assert (response.status, response.headers["Allow"]) == (405, "POST, DELETE")
    assert web.post(b"", line="DELETE /mcp HTTP/1.1").status == 204
    for target in ["/mcp/", "/mcp?x=1", "http://localhost/mcp"]:
        assert web.post(line=f"POST {target} HTTP/1.1").status == 200
    for target in ["/", "/mcp/x", "/MCP", "/.well-known/oauth-protected-resource"]:
        assert web.post(line=f"POST {target} HTTP/1.1").status == 404
    for headers, status in [
        ({"Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": None}, 415),
        ({"Content-Encoding": "gzip"}, 415),
        ({"Accept": "text/event-stream, application/json;q=0.5"}, 200),
        ({"Accept": "*/*"}, 200),
        ({"Accept": None}, 200),
        ({"Accept": "text/html"}, 406),
        ({"Cookie": "x" * 15000}, 200),
        ({"Cookie": "x" * 17000}, 431),
    ]:
        assert web.post(PING, headers).status == status, headers


def test_pipelined_requests_are_answered_in_order(web, other):
    bodies = [[tool_call("atlas_status"), message("ping")][n % 2] | {"id": n} for n in range(300)]
    with web.connect() as connection, ThreadPoolExecutor() as pool:
        replies = pool.submit(connection.makefile("rb").read)
        connection.sendall(web.encode(b"", line="HEAD /mcp HTTP/1.1"))
        connection.sendall(b"".join(web.encode(body) for body in bodies))
        connection.sendall(web.encode(b"", {"Connection": "close"}, "DELETE /mcp HTTP/1.1"))
        _, head, *posts, delete = replies.result().split(b"HTTP/1.1 ")
    assert head.startswith(b"405") and head.endswith(b"\r\n\r\n") and delete.startswith(b"204")
    assert [json.loads(post.split(b"\r\n\r\n")[1])["id"] for post in posts] == list(range(300))


def test_a_byte_at_a_time(web):
    with web.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in web.encode(chunks(PING, 7), CHUNKED):
            connection.send(bytes([byte]))
        assert response_on(connection).result() == {}


@pytest.mark.parametrize("size", [100, 100_000])
@pytest.mark.parametrize("chunked", [False, True])
def test_expect_continue(web, size, chunked):
    body = chunks(ping_of(size), 1000) if chunked else ping_of(size)
    framing = CHUNKED if chunked else {"Content-Length": len(body)}
    with web.begin(b"", framing | {"Expect": "100-continue"}) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert response_on(connection).result() == {}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Content-Type": "text/plain"}, 415),
        ({"Transfer-Encoding": "chunked"}, 400),
        ({"Content-Length": "+0"}, 400),
        (CHUNKED, 400),
    ],
)
def test_a_refused_body_is_never_taken_for_a_request(web, other, headers, status):
    hidden = web.encode(tool_call("atlas_stop_service", service="api"))
    with web.begin(hidden, headers) as connection:
        said = connection.makefile("rb").read()
    assert said.startswith(b"HTTP/1.1 %d" % status) and said.count(b"HTTP/1.1 4") == 1
    assert b"Connection: close" in said and other.requests == []


def test_tls_is_refused_at_once(web):
    with web.connect() as connection:
        connection.sendall(b"\x16\x03\x01\x02\x00")
        assert response_on(connection).status == 400


def test_refusals_come_before_the_body(web):
    for headers, status in [
        ({"Content-Length": BODY_MAX, "Authorization": None}, 401),
        ({"Content-Length": BODY_MAX + 1}, 413),
        ({"Content-Length": 2**64 - 1}, 413),
    ]:
        with web.begin(b"", headers | {"Expect": "100-continue"}) as connection:
            assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_the_largest_body(capped):
    largest = ping_of(BODY_MAX)
    assert len(largest) == BODY_MAX
    assert capped.post(largest).result() == {}
    assert capped.post(chunks(largest, 60000), CHUNKED).result() == {}
    assert capped.post(largest + b" ").status == 413
    assert capped.post(chunks(largest + b" ", 60000), CHUNKED).status == 413


def test_large_bodies_take_turns(capped):
    whole = capped.encode(ping_of(5 << 20))
    pieces = capped.encode(chunks(ping_of(1 << 20), 5000), CHUNKED)

    def post(request):
        with capped.connect() as connection:
            connection.sendall(request)
            return response_on(connection).result()

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(post, [whole, whole, pieces] * 4)) == [{}] * 12


def test_a_waiting_body_holds_up_no_small_one(web):
    holder = web.begin(b"", {"Content-Length": BODY_MAX, "Expect": "100-continue"})
    assert holder.recv(100).startswith(b"HTTP/1.1 100")
    waiter = web.begin(b"", {"Content-Length": BODY_MAX, "Expect": "100-continue"})
    assert web.post().result() == {}
    assert not is_readable(waiter)
    holder.close()
    assert waiter.recv(100).startswith(b"HTTP/1.1 100")


@pytest.mark.long
def test_a_body_waits_its_turn_only_so_long(web):
    large = {"Content-Length": BODY_MAX, "Expect": "100-continue"}
    holder = web.begin(b"", large)
    assert holder.recv(100).startswith(b"HTTP/1.1 100")
    waiter = web.begin(b"", large)
    while not is_readable(waiter, 2):
        holder.sendall(b" " * (64 << 10))
    assert response_on(waiter).status == 503
    assert not is_readable(holder)


def test_replies_that_nobody_reads_are_bounded(listen, tmp_path):
    cap = {} if SANITIZED else limited(resource.RLIMIT_AS, 256 << 20)
    web = listen(address=f"unix:{tmp_path}/s", **cap)
    batch = [message("tools/list")] * 128
    size = len(web.post(batch).read())
    deaf = [web.begin(batch) for _ in range(((100 if SANITIZED else 300) << 20) // size)]
    until(lambda: is_readable(deaf[-1]), 60)
    assert len(web.post(batch).read()) == size
    assert SANITIZED or memory_kib(web.pid, "VmHWM") < 100 << 10


def test_slow_clients_are_dropped(listen, tmp_path):
    web = listen(address=f"unix:{tmp_path}/s")
    patient = web.begin()
    response_on(patient).result()
    # Once the reader has answered, its channel is among the descriptors.
    patient.sendall(web.encode(message("tools/call", name="atlas_status")))
    response_on(patient).result()
    before = len(descriptors(web.pid))
    silent, head = web.connect(), web.connect()
    head.sendall(b"POST /mcp HTTP/1.1\r\nX: ")
    body = web.begin(b"", {"Content-Length": 1 << 20})
    deaf = web.begin([message("tools/list")] * 128)

    for _ in range(60):
        if is_readable(head, 0.5):
            break
        head.send(b"x"), body.send(b" ")
    assert [response_on(head).status, response_on(body).status] == [408, 408]
    assert silent.recv(1) == b""
    head.close(), body.close()
    until(lambda: len(list(Path(f"/proc/{web.pid}/fd").iterdir())) == before)
    deaf.close()
    patient.sendall(web.encode())
    assert response_on(patient).result() == {}


def test_idle_connections_make_way(listen, other):
    web = listen(**limited(resource.RLIMIT_NOFILE, 64))
    idle = [web.connect() for _ in range(60)]
    assert not web.post(tool_call("atlas_stop_service", service="api")).result()["isError"]
    assert idle[0].recv(1) == b"" and not is_readable(idle[-1])


def test_more_callers_than_connections(listen, other):
    web = listen(**limited(resource.RLIMIT_NOFILE, 64))
    closing = {"Connection": "close"}
    with ThreadPoolExecutor(200) as pool:
        results = pool.map(
            lambda _: web.post(tool_call("atlas_status"), closing).text(), range(600)
        )
        assert all(json.loads(text)["running"] for text in results)


def test_no_spinning_without_descriptors(web):
    def cpu_ticks():
        fields = Path(f"/proc/{web.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    most = resource.prlimit(web.pid, resource.RLIMIT_NOFILE)[1]
    resource.prlimit(web.pid, resource.RLIMIT_NOFILE, (3, most))
    before = cpu_ticks()
    with web.begin() as connection:
        assert not is_readable(connection, 1)
        assert cpu_ticks() - before <= 5
        resource.prlimit(web.pid, resource.RLIMIT_NOFILE, (most, most))
        assert response_on(connection).result() == {}
