"""Allowed traffic arrives as it was sent, in any pair of versions, however its peers behave."""
import asyncio
import random
import socket

import pytest

from harness import wait_until
from peers import Broken
from servers import describe, drive

EVERYTHING = 'allow_http "a.test" { allow_requests ["* /**"] }'
PAIRS = [("1.1", "1.1"), ("1.1", "2"), ("2", "1.1"), ("2", "2")]
all_pairs = pytest.mark.parametrize("version, server_version", PAIRS)
CONTENT = random.Random(1).randbytes(1_500_000)
UPGRADE = (b"GET /chat HTTP/1.1\r\nHost: a.test\r\nConnection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n"
           b"Sec-WebSocket-Key: a2V5\r\n\r\n")
SWITCH = b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"


async def application(stream, head):
    target = head.get(":path")
    if target == "/duplex":
        await stream.send_head([(":status", "200"), ("content-type", "application/grpc")])
        while piece := await stream.read():
            await stream.send(piece)
        await stream.end([("grpc-status", "0"), *stream.trailers])
    elif target == "/hints":
        await stream.send_head([(":status", "103"), ("link", "</a>")])
        await describe(stream, head)
    elif target == "/continue":
        await stream.send_head([(":status", "100")])
        await describe(stream, head)
    elif target == "/cut":
        await stream.send_head([(":status", "200")])
        await stream.send(b"part")
        await stream.read()
        await stream.reset()
    elif target[1:].isdigit():
        await stream.send_head([(":status", target[1:]), ("set-cookie", "a"), ("set-cookie", "b"),
                                *[("content-length", "7")] * (target != "/204")], end=True)
    else:
        await describe(stream, head)


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
@all_pairs
def test_messages_cross_one_kept_connection(internet, version, server_version, secure):
    server = internet.mock(handler=application, version=server_version, secure=secure)
    inside = internet.inside(EVERYTHING)

    async def client():
        connection = await inside.connect(version=version, secure=secure)
        assert (await connection.fetch("POST", "/first", content=b"small")).content == b"POST /first\nsmall"
        connections = server.connections
        assert (await connection.fetch("PUT", "/a?b", content=CONTENT)).content == b"PUT /a?b\n" + CONTENT
        for method, status, length in [("HEAD", 200, "7"), ("GET", 304, "7"), ("GET", 204, None)]:
            if status == 304 and "2" in (version, server_version):
                continue  # h2 insists on content of the stated length
            response = await connection.fetch(method, f"/{status}")
            assert (response.status, response.content) == (status, b"")
            assert response.head.get("content-length") == length
            assert response.head.all("set-cookie") == ["a", "b"]

        stream = await connection.request("GET", "/hints", end=True)
        assert list(await stream.head()) == [(":status", "103"), ("link", "</a>")]
        assert (await stream.response()).content == b"GET /hints\n"

        stream = await connection.request("PUT", "/continue", [("expect", "100-continue")])
        assert (await stream.head()).status == 100
        await stream.send(b"late")
        await stream.end()
        assert (await stream.response()).content == b"PUT /continue\nlate"

        # Each side waits for the other, so nothing may be held back.
        stream = await connection.request("POST", "/duplex", [("te", "trailers")])
        assert (await stream.head()).status == 200
        for event in (b"data: 1\n\n", b"data: 2\n\n"):
            await stream.send(event)
            assert await stream.read() == event
        await stream.end([("sum", "1")])
        assert (await stream.read(), stream.trailers) == (b"", [("grpc-status", "0"), ("sum", "1")])
        assert server.requests[-1].get("te") == "trailers"
        assert server.connections == connections
    drive(client())


@all_pairs
def test_a_message_that_is_cut_never_looks_whole(internet, version, server_version):
    outcomes = []

    async def handler(stream, head):
        if head.get(":path") != "/upload":
            return await application(stream, head)
        await stream.send_head([(":status", "200")])
        try:
            outcomes.append(await stream.read_all())
        except Broken:
            outcomes.append("broken")
    internet.mock(handler=handler, version=server_version, secure=False)
    inside = internet.inside(EVERYTHING)

    async def client():
        stream = await (await inside.connect(version=version, secure=False)).request("POST", "/cut")
        assert ((await stream.head()).status, await stream.read()) == (200, b"part")
        await stream.end()
        with pytest.raises(Broken):
            await stream.read()

        stream = await (await inside.connect(version=version, secure=False)).request("POST", "/upload")
        await stream.send(b"part")
        await stream.head()
        await stream.reset()
        await asyncio.to_thread(wait_until, lambda: outcomes)
    drive(client())
    assert outcomes == ["broken"]


@all_pairs
def test_a_server_may_answer_before_an_upload_ends(internet, version, server_version):
    async def refuse(stream, head):
        await stream.respond(b"too large", 413, [("connection", "close")] * (server_version == "1.1"))
        if server_version == "2":
            await stream.reset(0)
    internet.mock(handler=refuse, version=server_version)
    inside = internet.inside(EVERYTHING)

    async def client():
        stream = await (await inside.connect(version=version, secure=True)).request("PUT", "/")
        response = await stream.response()
        await stream.send(CONTENT)
        return response
    assert drive(client())[::2] == (413, b"too large")


def test_a_denied_upload_is_not_asked_for(internet):
    server = internet.mock(secure=False)
    inside = internet.inside('allow_http "a.test" { allow_requests ["GET /**"] }')
    with inside.dial("a.test", 80) as connection:
        connection.sendall(b"PUT / HTTP/1.1\r\nHost: a.test\r\nExpect: 100-continue\r\n"
                           b"Content-Length: 9\r\n\r\n")
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 403 ") and b"Connection: close" in answer
    assert server.connections == 0


def scripted(*answers):
    """Sends each answer in turn after a request's head. None closes the connection there."""
    remaining = list(answers)

    async def handler(reader, writer):
        while remaining and await reader.readuntil(b"\r\n\r\n") and (answer := remaining.pop(0)):
            writer.write(answer)
    return handler


def test_old_and_odd_peers(internet):
    get = b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"
    chunks = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"
    cases = [
        (b"GET / HTTP/1.0\r\n\r\n", chunks, b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab"),
        (get, b"HTTP/1.1 200\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\naHTTP/1.1 200 Extra\r\n\r\n",
         b"HTTP/1.1 200 \r\nContent-Length: 1\r\n\r\na"),
        (get, chunks.replace(b"OK", b"OK\r\nContent-Length: 2"), b"and a Transfer-Encoding\n"),
        (get, SWITCH, b"a protocol that was not asked for\n"),
        (get, b"220 mail\r\n", b"HTTP/1.0 message\n"),
        (get, None, b"the server closed the connection\n"),
    ]
    internet.mock(handler=scripted(*(case[1] for case in cases)), version=None, secure=False)
    inside = internet.inside(EVERYTHING)
    for request, _, ending in cases:
        answer = inside.exchange(request)
        assert answer.endswith(ending) and (answer == ending or answer.startswith(b"HTTP/1.1 502 ")), answer


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_a_response_may_end_with_its_connection(internet, version):
    async def handler(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + CONTENT)
    server = internet.mock(handler=handler, version=None)
    inside = internet.inside(EVERYTHING)

    async def client():
        connection = await inside.connect(version=version)
        return [(await connection.fetch("GET", "/")).content for _ in range(2)]
    assert drive(client()) == [CONTENT] * 2
    assert server.connections == 2


def test_only_a_harmless_request_is_sent_again_when_a_kept_connection_closes(internet):
    done = b"HTTP/1.1 204 Done\r\n\r\n"
    server = internet.mock(handler=scripted(done, None, done, None, done), version=None, secure=False)
    inside = internet.inside(EVERYTHING)

    async def client():
        connection = await inside.connect(secure=False)
        assert [(await connection.fetch("GET", "/")).status for _ in range(2)] == [204, 204]
        with pytest.raises(Broken):
            await connection.fetch("POST", "/", content=b"")
    drive(client())
    assert server.connections == 2


@pytest.mark.parametrize("refusals, size, attempts", [(4, 1, 5), (5, 1, 5), (1, 60_000, 2), (1, 70_000, 1)])
def test_limits_on_sending_a_request_again(internet, refusals, size, attempts):
    seen = []

    async def handler(stream, head):
        await stream.read_all()
        seen.append(head)
        await (stream.reset(code=7) if len(seen) <= refusals else stream.respond())  # REFUSED_STREAM
    internet.mock(handler=handler, version="2")
    inside = internet.inside(EVERYTHING)

    async def client():
        try:
            return (await (await inside.connect(version="2")).fetch("POST", "/", content=bytes(size))).status
        except Broken:
            return None
    assert (drive(client()) == 200, len(seen)) == (attempts > refusals, attempts)


@pytest.mark.parametrize("version, server_version", [("1.1", "1.1"), ("2", "1.1"), ("2", "2")])
def test_a_connection_that_a_client_left_is_taken_over_or_replaced(box, internet, version, server_version):
    async def handler(stream, head):
        if len(server.requests) == 3:
            return server.writers[-1].transport.abort()
        await describe(stream, head)
    server = internet.mock(handler=handler, version=server_version)
    # Under emulation, loading the roots can take curl longer than a left connection stays open.
    result = box.sh(f"for n in 1 2 3 4; do curl -ksSf --http{version} https://a.test/$n; done",
                    *internet.policy(EVERYTHING))
    assert result.stdout == "GET /1\nGET /2\nGET /3\nGET /4\n", result
    assert server.targets.count("/3") == 2


def test_an_unreachable_server_is_a_502(box, internet):
    internet.names.add("a.test")
    result = box.run("curl", "-si", "http://a.test/", options=internet.policy(EVERYTHING))
    assert result.stdout.startswith("HTTP/1.1 502 ") and "refused" in result.stdout, result


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_websocket_is_relayed_after_a_101(internet, secure):
    async def handler(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        assert b"Upgrade: websocket\r\n" in head and b"Sec-WebSocket-Key: a2V5\r\n" in head
        writer.write(SWITCH + b"first")
        while data := await reader.read(1 << 16):
            writer.write(data)
        writer.write(b"" if secure else b"last")
    server = internet.mock(handler=handler, version=None, secure=secure)
    inside = internet.inside('allow_http "a.test" { allow_requests ["WS /chat", "GET /other"] }')

    async def client():
        connection = await inside.connect(secure=secure)
        assert (await connection.fetch("GET", "/chat")).status == 403
        reader, writer = connection.reader, connection.writer
        writer.write(UPGRADE.replace(b"/chat", b"/other"))
        assert (await reader.readuntil(b"`\n")).startswith(b"HTTP/1.1 403 ") and server.connections == 0
        writer.write(UPGRADE + b"early")
        await reader.readuntil(SWITCH)
        writer.write(CONTENT)
        assert await reader.readexactly(len(CONTENT) + 10) == b"firstearly" + CONTENT
        if not secure:
            writer.write_eof()
            assert await reader.read() == b"last"
    drive(client())


@pytest.mark.parametrize("answer, status", [
    (b"HTTP/1.1 200 OK\r\nUpgrade: websocket\r\nContent-Length: 0\r\n\r\n", b"200"),
    (b"HTTP/1.1 426 No\r\nContent-Length: 0\r\n\r\n", b"426"),
    (SWITCH.replace(b"websocket", b"h2c"), b"502")])
def test_a_declined_upgrade_opens_nothing(internet, answer, status):
    after = []

    async def handler(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answer)
        after.append(await reader.read())
    internet.mock(handler=handler, version=None, secure=False)
    inside = internet.inside('allow_http "a.test" { allow_requests ["WS /chat"] }')
    answers = inside.exchange(UPGRADE + b"GET /admin HTTP/1.1\r\nHost: a.test\r\n\r\n").split(b"HTTP/1.1 ")
    assert [text[:3] for text in answers[1:]] == [status, b"403"]
    assert wait_until(lambda: after) == [b""]


def test_a_hello_may_arrive_a_byte_at_a_time(internet):
    internet.mock()
    inside = internet.inside(EVERYTHING)

    async def dribble(source, sink, size):
        loop = asyncio.get_running_loop()
        while data := await loop.sock_recv(source, size):
            await loop.sock_sendall(sink, data)
            await asyncio.sleep(0)

    async def client():
        outer, near, far = inside.dial("a.test", 443), *socket.socketpair()
        outer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for end in (outer, far):
            end.setblocking(False)
        pumps = [asyncio.create_task(dribble(far, outer, 1)), asyncio.create_task(dribble(outer, far, 4096))]
        inside.dial = lambda host, port: near
        response = await (await inside.connect()).fetch("POST", "/", content=b"slow")
        for pump in pumps:
            pump.cancel()
        return response.content
    assert drive(client()) == b"POST /\nslow"


def test_git_clones_over_https_and_cannot_push(box, internet):
    origin = box.repository(box.outside / "origin")

    async def git_server(stream, head):
        path, _, query = head.get(":path").partition("?")
        variables = {"GIT_PROJECT_ROOT": box.outside, "GIT_HTTP_EXPORT_ALL": 1, "REMOTE_USER": "tester",
                     "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": head.get(":method"),
                     "CONTENT_TYPE": head.get("content-type"), "GIT_PROTOCOL": head.get("git-protocol")}
        backend = box.host("git", "http-backend", input=await stream.read_all(), text=False, env=variables)
        fields, _, content = backend.stdout.partition(b"\r\n\r\n")
        await stream.respond(content, fields=[line.split(": ", 1) for line in fields.decode().splitlines()])
    server = internet.mock(handler=git_server)
    reading = 'allow_http "a.test" { allow_requests ["GET /*/info/refs", "POST /*/git-upload-pack"] }'
    push = "git -C copy push -q https://a.test/origin HEAD:refs/heads/new"
    writable = ["--write", box.workspace]

    cloned = box.sh("git clone -q https://a.test/origin copy", *writable, *internet.policy(reading))
    assert cloned.returncode == 0, cloned
    assert (box.workspace / "copy/README").read_text() == "hello\n"
    denied = box.sh(push, *writable, *internet.policy(reading))
    assert denied.returncode != 0 and "POST https://a.test/origin/git-receive-pack" in denied.stderr
    assert "/origin/git-receive-pack" not in server.targets and not (origin / ".git/refs/heads/new").exists()
    assert box.sh(push, *writable, *internet.policy(EVERYTHING)).returncode == 0
    assert (origin / ".git/refs/heads/new").exists()
