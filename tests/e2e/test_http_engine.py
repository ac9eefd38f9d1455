"""The engine toolset over HTTP: each caller reaches the engine as itself."""

import json
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from client import text_of
from engine_journey import Journey
from engine_standin import HANG_UP, Reply, StandIn
from harness import SANITIZED, free_port, until
from listener import BODY_MAX, PING, message, newest, response_on, tool_call

ANN = {"Authorization": "Bearer ann's"}
CREDENTIALS = ["Authorization", "Cookie", "X-Atlas-Via-MCP"]
ME = "/api/v1/auth/me"
STATS = tool_call("atlas_stats")


@pytest.fixture
def engine():
    with StandIn(tokens={"ann's": "ann"}, cookies={"bob's": "bob"}) as made:
        yield made


@pytest.fixture
def web(listen, engine):
    """Its own token is one that the engine would take, and is never lent."""

    def cap():
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    return listen("--server", engine.url, env={"ATLAS_TOKEN": "ann's"}, preexec_fn=cap)


def targets(engine):
    return [request.target for request in engine.requests]


def test_the_whole_journey(web):
    class Caller:
        def text(self, tool, /, fails=False, **arguments):
            result = web.post(tool_call(tool, **arguments), ANN).result()
            assert result["isError"] == fails, text_of(result)
            return text_of(result)

        def error(self, tool, /, **arguments):
            return self.text(tool, fails=True, **arguments)

    Journey(Caller()).run()


@pytest.mark.parametrize("credential", [{}, {"Authorization": "Bearer x"}, {"Cookie": "a=b"}])
def test_every_request_needs_a_valid_credential(web, credential):
    listen = newest(message("subscriptions/listen", notifications={}))
    for body, headers, method, status in [
        (STATS, {}, "POST", 200),
        (*newest(STATS), "POST", 200),
        (*listen, "POST", 200),
        (tool_call("atlas_info"), {}, "POST", 200),
        (tool_call("atlas_delete_project"), {}, "POST", 200),
        (tool_call("atlas_delete_project", id=".."), {}, "POST", 200),
        (tool_call("no_such_tool"), {}, "POST", 200),
        (message("initialize"), {}, "POST", 200),
        (message("tools/list"), {}, "POST", 200),
        ([STATS, message("tools/list")], {}, "POST", 200),
        ({"jsonrpc": "2.0", "method": "notifications/initialized"}, {}, "POST", 202),
        ({key: STATS[key] for key in STATS.keys() - {"id"}}, {}, "POST", 202),
        (json.dumps(STATS).encode()[:-1] + b',"m\\u0065thod":"tools/list"}', {}, "POST", 200),
        (json.dumps(STATS).encode()[:-1] + b",}", {}, "POST", 400),
        (b"{", {}, "POST", 400),
        (PING, {"Content-Type": "text/plain"}, "POST", 415),
        (b"", {"Content-Length": BODY_MAX + 1}, "POST", 413),
        (b"", {}, "GET", 405),
        (b"", {}, "DELETE", 204),
    ]:
        line = f"{method} /mcp HTTP/1.1"
        assert web.post(body, headers | ANN, line).status == status, body
        response = web.post(body, headers | credential, line)
        assert response.status == 401, body
        assert response.headers["WWW-Authenticate"] == 'Bearer realm="atlas"'


def test_a_tool_call_is_its_own_proof(web, engine):
    web.post(STATS, ANN).result()
    assert web.post(STATS).status == 401
    engine.script(lambda _: Reply(403, {"error": "not yours"}))
    assert web.post(STATS, ANN).text() == "atlas server error (403): not yours"
    assert targets(engine) == ["/api/v1/stats"] * 3


@pytest.mark.parametrize("status", [302, 502])
def test_a_proxys_answer_proves_nothing(web, engine, status):
    refusal = Reply(status, b"atlas server error (403)")
    engine.script(lambda request: None if request.target == ME else refusal)
    assert web.post(STATS).status == 401
    assert targets(engine) == ["/api/v1/stats", ME]


def test_a_narrow_scope_is_a_valid_credential(web, engine):
    engine.script(lambda _: Reply(403, {"error": "scope"}))
    assert web.post(PING, ANN).result() == {}


def test_a_revoked_credential_fails_at_once(web, engine):
    with web.begin(PING, ANN) as connection:
        response_on(connection).result()
        engine.tokens = {"another": "ann"}
        connection.sendall(web.encode(PING, ANN))
        assert response_on(connection).status == 401


def test_a_batch_keeps_the_results_that_came_before_a_refusal(web, engine):
    engine.script(lambda request: Reply(401) if request.target == "/api/v1/stats" else None)
    batch = [tool_call("atlas_create_project", name="a"), STATS | {"id": 2}]
    replies = web.post(batch, ANN).json()
    assert {reply["id"]: reply["result"]["isError"] for reply in replies} == {1: False, 2: True}


def test_an_engine_without_logins_takes_anyone_until_it_has_them(web, engine):
    engine.tokens, engine.cookies = {}, {}
    assert web.post(message("tools/list")).result()["tools"]
    engine.tokens = {"ann's": "ann"}
    assert web.post(STATS).status == 401
    until(lambda: web.post().status == 401)


def test_three_headers_go_verbatim(web, engine):
    sent = {
        "Authorization": 'Odd  a="b\\",\tc',
        "Cookie": "name=José; atlas_session=bob's",
        "X-Atlas-Via-MCP": "%0d%0a",
    }
    web.post(STATS, sent | {"X-Forwarded-User": "ann"}).result()
    (request,) = engine.requests
    assert {name: request.headers[name].encode("latin-1").decode() for name in sent} == sent
    assert request.user == "bob" and "X-Forwarded-User" not in request.headers
    assert web.post(STATS, {"Cookie": "a=\udcff"}).status == 400


def test_200_callers_each_reach_the_engine_as_themselves(web, engine):
    count = 200
    together = threading.Barrier(count, timeout=30)

    def echo(request):
        together.wait()
        return Reply(
            200, [json.loads(request.body)["name"], *map(request.headers.get, CREDENTIALS)]
        )

    def call(number):
        with web.connect() as connection:
            for turn in range(4):
                name = f"{number}-{turn}"
                # Each of the eight mixes of headers follows others on a connection.
                mix = number + 3 * turn
                values = [
                    f"{n} {name}" if mix >> i & 1 else None for i, n in enumerate(CREDENTIALS)
                ]
                headers = dict(zip(CREDENTIALS, values, strict=True))
                connection.sendall(
                    web.encode(tool_call("atlas_create_project", name=name), headers)
                )
                assert json.loads(response_on(connection).text()) == [name, *values]

    engine.script(echo)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(call, range(count)))
    assert len(engine.requests) == 4 * count > len(engine.connections)


def test_a_large_body_is_read_only_for_a_valid_credential(web, engine):
    large = {"Content-Length": BODY_MAX, "Expect": "100-continue"}
    assert web.begin(b"", large).recv(12) == b"HTTP/1.1 401"
    assert web.begin(b"", large | ANN).recv(12) == b"HTTP/1.1 100"
    chunked = {"Content-Length": None, "Transfer-Encoding": "chunked"}
    assert web.begin(b"100000\r\n", chunked).recv(12) == b"HTTP/1.1 401"
    assert targets(engine) == [ME] * 3


def test_large_calls_and_replies_fit_in_memory(web, engine):
    def weigh(request):
        return None if request.target == ME else Reply(200, b'"' * (request.body.count(b"x") // 2))

    def create(size):
        return len(web.post(tool_call("atlas_create_project", name="x" * size), ANN).text())

    engine.script(weigh)
    sizes = [BODY_MAX - 1000, 7 << 20] * 2
    with ThreadPoolExecutor(len(sizes)) as pool:
        assert list(pool.map(create, sizes)) == [size // 2 for size in sizes]


def test_an_engine_that_is_down_admits_nobody(listen):
    web = listen("--server", f"http://127.0.0.1:{free_port()}")
    response = web.post(message("tools/list"), ANN)
    assert response.status == 502 and "cannot reach" in response.json()["error"]["message"]
    result = web.post(STATS, ANN).result()
    assert result["isError"] and "Check that the engine is running" in text_of(result)


def test_a_write_in_doubt_is_reported_so(web, engine):
    engine.script(lambda _: HANG_UP)
    assert "outcome is unknown" in web.post(tool_call("atlas_create_project", name="a"), ANN).text()


def test_a_disconnect_reaches_the_engine(web, engine):
    release = threading.Event()
    engine.script(lambda _: release.wait(30) and None)
    body, headers = newest(STATS)
    with web.begin(body, headers | ANN):
        until(lambda: engine.requests)
    assert engine.connections[0].recv(1) == b""
    release.set()
    web.post(STATS, ANN).result()
