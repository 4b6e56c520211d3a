"""What passes an inspected connection, what is refused, and what the refusal says."""
import asyncio
import hashlib
import re
import ssl

import pytest

from peers import Broken
from servers import Authority, drive

PUBLIC = 'allow_http "a.test" { allow_requests ["GET /public/**", "POST /public/**"] }'
EVERYTHING = 'allow_http "a.test" { allow_requests ["* /**"] }'
INJECTING = '''
    allow_http "a.test" {
        allow_requests ["* /private/**"]
        inject_headers { Authorization "Bearer ${env.TOKEN}" X-Api-Key "${env.TOKEN}" }
    }
    allow_http "a.test" { allow_requests ["GET /public/**"] }'''
TOKEN = "dummy-" + hashlib.sha256(b"token").hexdigest()
both_versions = pytest.mark.parametrize("version", ["1.1", "2"])


def statuses(answer):
    return [int(status) for status in re.findall(rb"HTTP/1\.1 (\d\d\d) ", answer)]


def get(target, *fields, host=b"a.test"):
    return b"\r\n".join([b"GET %s HTTP/1.1" % target, b"Host: " + host, *fields, b"", b""])


def fetch(inside, *request, version="1.1", secure=True, host="a.test", **settings):
    async def client():
        connection = await inside.connect(host, version, secure)
        try:
            return await connection.fetch(*request, **settings)
        finally:
            connection.close()
    return drive(client())


@both_versions
def test_a_denial_names_its_cause_and_the_server_sees_nothing(internet, version):
    server = internet.mock(version=version)
    inside = internet.inside(PUBLIC + '\ndeny_http "a.test" { deny_requests ["* /public/keys"] }')

    by_rule = fetch(inside, "GET", "/public/keys?secret=1", version=version)
    assert by_rule.status == 403
    for text in (by_rule.head.get("x-wardcell-denied"), by_rule.content.decode()):
        assert "* /public/keys" in text and "test-1.sbx:4" in text
    ungranted = fetch(inside, "DELETE", "/public/a", content=b"x" * 300_000, version=version)
    assert ungranted.status == 403
    for text in (ungranted.head.get("x-wardcell-denied"), ungranted.content.decode()):
        assert "no grant" in text and 'allow_requests "DELETE /public/a"' in text
    assert fetch(inside, "HEAD", "/public/a", version=version)[::2] == (403, b"")
    assert server.connections == 0

    assert fetch(inside, "GET", "/public/a?secret=1", version=version).content == b"GET /public/a?secret=1\n"
    records = inside.finish()
    assert [(record["decision"], record["target"]) for record in records] == [
        ("deny", "GET https://a.test/public/keys"), ("deny", "DELETE https://a.test/public/a"),
        ("deny", "HEAD https://a.test/public/a"), ("allow", "GET https://a.test/public/a")]
    assert [record["rule"] and record["rule"]["line"] for record in records] == [4, None, None, 3]


@both_versions
def test_a_path_must_be_allowed_under_every_reading(internet, version):
    server = internet.mock(version=version)
    inside = internet.inside(PUBLIC + '\ndeny_http "a.test" { deny_requests ["GET /public/keys"] }')
    for target in ["/public/../admin", "/public/%2e%2e/admin", "/public/..;/admin", "/public/..%2fadmin",
                   "/public/..\\admin", "/public//keys", "/public/KEYS/", "/public/%6beys", "/public/keys;a"]:
        assert fetch(inside, "GET", target, version=version).status == 403, target
    assert fetch(inside, "GET", "/public/keys#a", version=version).status == 400
    assert server.connections == 0
    assert fetch(inside, "GET", "/public/@scope%2fname", version=version).status == 200
    assert server.targets == ["/public/@scope%2fname"]


def test_ambiguous_requests_get_400_and_nothing_is_forwarded(internet):
    server = internet.mock(secure=False)
    inside = internet.inside(EVERYTHING)
    chunked = get(b"/", b"Transfer-Encoding: chunked")
    for request in [
        get(b"/", b"Content-Length: 5", b"Transfer-Encoding: chunked") + b"0\r\n\r\n",
        get(b"/", b"Content-Length: 1", b"Content-Length: 1") + b"a", get(b"/", b"Content-Length: +1") + b"a",
        get(b"/", b"Content-Length: 18446744073709551617") + b"a",
        get(b"/", b"Transfer-Encoding: gzip, chunked"), get(b"/", b"Transfer-Encoding : chunked"),
        get(b"/", b"Host: a.test"), b"GET / HTTP/1.1\r\n\r\n", b"GET / HTTP/1.1\nHost: a.test\n\n",
        get(b"/", b"A: b\nC: d"), get(b"/", b"A: b\rC: d"), get(b"/", b"A: b", b" folded"),
        get(b"/", b"A: \0"), get(b"/", b"no colon"), get(b"/a b"), get(b"/a\tb"), get(b"/a\xa0"), get(b"a"),
        b"GET / HTTP/1.2\r\nHost: a.test\r\n\r\n", b"GET / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        chunked + b"1\na\r\n0\r\n\r\n", chunked + b"1\r\nab\r\n0\r\n\r\n", chunked + b"0x1\r\na\r\n0\r\n\r\n",
        chunked + b"10000000000000001\r\na\r\n0\r\n\r\n", chunked + b"1;a\nb\r\na\r\n0\r\n\r\n",
    ]:
        answer = inside.exchange(request + get(b"/next"))
        assert statuses(answer) == [400] and b"X-Wardcell-Denied: " in answer, request
    assert server.connections == 0
    assert statuses(inside.exchange(chunked + b"1\r\na\r\n0\r\n\r\n" + get(b"/next"))) == [200, 200]


def test_the_server_gets_only_what_the_gateway_wrote(internet):
    server = internet.mock(secure=False)
    answer = internet.inside(EVERYTHING).exchange(
        b"POST http://A.test./a?b HTTP/1.1\r\nX-Kept:\t1 \r\nhost: a.test\r\nConnection: X-Hop\r\n"
        b"X-Hop: 1\r\nContent_Length: 1\r\ntransfer-encoding: CHUNKED\r\n\r\n002;x=y\r\nab\r\n0\r\n"
        b"Host: b.test\r\nX-HTTP-Method: PUT\r\nSum: 1\r\n\r\n")
    assert statuses(answer) == [200]
    assert server.received == (b"POST /a?b HTTP/1.1\r\nHost: A.test.\r\nX-Kept: 1\r\n"
                               b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\nSum: 1\r\n\r\n")


def test_content_that_a_server_may_ignore_ends_its_connection(internet):
    server = internet.mock(secure=False)
    inner = b"DELETE /admin HTTP/1.1\r\nHost: a.test\r\n\r\n"
    request = get(b"/public/a", b"Content-Length: %d" % len(inner)) + inner
    assert statuses(internet.inside(PUBLIC).exchange(request + get(b"/public/b"))) == [200, 200]
    assert [head.get("connection") for head in server.requests] == ["close", None]
    assert server.connections == 2


def test_pipelined_requests_are_judged_alone(internet):
    server = internet.mock(secure=False)
    hidden = get(b"/public/hidden")
    answer = internet.inside(PUBLIC).exchange(
        get(b"/public/1") + get(b"/admin") + get(b"/admin", b"Content-Length: %d" % len(hidden)) + hidden +
        get(b"/public/2"))
    assert statuses(answer) == [200, 403, 403, 200]
    assert (server.targets, server.connections) == (["/public/1", "/public/2"], 1)
    assert b"admin" not in server.received


@both_versions
def test_streams_are_judged_alone(internet, version):
    server = internet.mock(version=version)
    inside = internet.inside(PUBLIC)
    targets = [f"/{'public' if number % 2 else 'admin'}/{number}" for number in range(60)]

    async def client():
        connection = await inside.connect(version="2")
        return await asyncio.gather(*(connection.fetch("POST", target, content=target.encode())
                                      for target in targets))
    assert [response.status for response in drive(client())] == [403, 200] * 30
    assert sorted(server.targets) == sorted(targets[1::2])
    assert b"admin" not in server.received


def test_http2_cannot_smuggle_into_http1(internet):
    server = internet.mock()
    inside = internet.inside(EVERYTHING)
    injected = "\r\n\r\nGET /admin HTTP/1.1\r\nHost: a.test"
    for request in [("GET", "/", [("a", "b" + injected)]), ("GET", "/", [("a: b" + injected, "c")]),
                    ("GET", "/ HTTP/1.1" + injected), ("GET /admin", "/"), ("GET", "/a b"),
                    ("POST", "/", [("transfer-encoding", "chunked")]),
                    ("POST", "/", [("content-length", "5")]),
                    ("POST", "/", [("content-length", "0")], injected.encode())]:
        try:
            assert fetch(inside, *request, version="2").status == 400, request
        except Broken:
            pass
    assert server.received == b""
    assert fetch(inside, "GET", "/", [("cookie", "a=1"), ("cookie", "b=2")], version="2").status == 200
    assert server.requests[0].all("cookie") == ["a=1; b=2"]


@both_versions
def test_the_authority_must_be_what_was_dialled(internet, version):
    server = internet.mock(version=version)
    internet.names.add("b.test")
    inside = internet.inside(EVERYTHING + EVERYTHING.replace("a.test", "b.test"))
    for authority in ["b.test", "a.test:8443", "127.0.0.1", "a.test@b.test", "b.test@a.test", "a.test.b"]:
        assert fetch(inside, "GET", "/", authority=authority, version=version).status == 403, authority
    if version == "2":
        assert fetch(inside, "GET", "/", [("host", "b.test")], version=version).status == 403
    assert server.connections == 0
    for authority in ["a.test", "A.TEST.", "a.test:443"]:
        assert fetch(inside, "GET", "/", authority=authority, version=version).status == 200


def test_an_absolute_target_and_the_server_name_must_agree_too(internet):
    plain, secure = internet.mock(secure=False), internet.mock()
    inside = internet.inside(EVERYTHING + EVERYTHING.replace("a.test", "b.test"))
    requests = get(b"http://b.test/") + get(b"http://a.test/", host=b"b.test")
    assert statuses(inside.exchange(requests)) == [403, 403]
    with pytest.raises(ssl.SSLError, match="UNRECOGNIZED_NAME"):
        inside.context().wrap_socket(inside.dial("a.test", 443), server_hostname="b.test")
    assert plain.connections == secure.connections == 0
    with inside.context().wrap_socket(inside.dial("a.test", 443), server_hostname="A.test") as connection:
        connection.sendall(get(b"/"))
        assert statuses(connection.recv(1000)) == [200]
    assert ("tcp", "deny", "a.test:443") in [(record["kind"], record["decision"], record["target"])
                                             for record in inside.finish()]


def test_method_overrides_are_judged(internet):
    server = internet.mock(secure=False)
    inside = internet.inside(PUBLIC)
    for name in [b"X-HTTP-Method-Override", b"x-http-method", b"X-Method-Override", b"X_Method_Override"]:
        for value in [b"DELETE", b"delete", b"POST, DELETE", b"POST\r\nX-HTTP-Method: DELETE"]:
            assert statuses(inside.exchange(get(b"/public/a", name + b": " + value))) == [403], (name, value)
    assert server.connections == 0
    assert statuses(inside.exchange(get(b"/public/a", b"X-HTTP-Method-Override: POST"))) == [200]


def test_only_http_passes(internet):
    plain, secure = internet.mock(secure=False), internet.mock()
    inside = internet.inside(EVERYTHING)
    for request in [b"CONNECT a.test:80 HTTP/1.1\r\nHost: a.test\r\n\r\n", get(b"/").replace(b"GET", b"WS"),
                    get(b"*").replace(b"GET", b"OPTIONS"),
                    get(b"/", b"Connection: upgrade", b"Upgrade: SPDY/3.1"),
                    get(b"/", b"Connection: upgrade", b"Upgrade: websocket, tcp")]:
        assert statuses(inside.exchange(request)) == [403], request
    for opening in [b"SSH-2.0-Client 1\r\n", b"\0\0\0\x08\x04\xd2\x16\x2f", b"\x16\x03\x01\0\x04\x02\0\0\0"]:
        assert b"only HTTP" in inside.exchange(opening)
    with pytest.raises(ssl.SSLError):
        inside.context("imap").wrap_socket(inside.dial("a.test", 443), server_hostname="a.test")
    with inside.context().wrap_socket(inside.dial("a.test", 443), server_hostname="a.test") as connection:
        connection.sendall(b"*1\r\n$4\r\nPING\r\n")
        assert b"only HTTP" in connection.recv(1000)
    assert plain.connections == secure.connections == 0

    offer = get(b"/", b"Connection: Upgrade, HTTP2-Settings", b"Upgrade: h2c", b"HTTP2-Settings: AAMAAABk")
    assert statuses(inside.exchange(offer)) == [200]
    assert plain.received == get(b"/")
    assert [record["kind"] for record in inside.finish()] == ["http"] * 5 + ["tcp"] * 5 + ["http"]


def test_limits_on_a_head(internet):
    server = internet.mock(secure=False)
    inside = internet.inside(EVERYTHING)
    assert statuses(inside.exchange(get(b"/", b"A: " + b"a" * 132_000))) == [431]
    assert statuses(inside.exchange(b"GET /" + b"a" * 1_000_000)) == [431]
    assert statuses(inside.exchange(get(b"/", *[b"A: a"] * 1000))) == [431]
    assert statuses(inside.exchange(get(b"/" + b"a" * 17_000))) == [414]
    large = [(f"field-{number}", "a" * 1000) for number in range(135)]
    assert fetch(inside, "GET", "/", large, version="2", secure=False).status == 431
    assert server.connections == 0
    assert statuses(inside.exchange(get(b"/?" + b"a" * 60_000, *[b"A: " + b"a" * 60] * 990))) == [200]


def test_limit_on_a_chunks_size_line(internet):
    internet.mock(secure=False)
    inside = internet.inside(EVERYTHING)
    for size, status in (4096, 200), (4097, 400):
        content = b"1;".ljust(size - 2, b"a") + b"\r\na\r\n0\r\n\r\n"
        answer = inside.exchange(get(b"/", b"Transfer-Encoding: chunked") + content)
        assert statuses(answer) == [status] and (b"line is too long" in answer) == (status == 400)


def test_streams_past_the_limit_are_refused(internet):
    server = internet.mock(version="2")
    inside = internet.inside(EVERYTHING)

    async def client():
        connection = await inside.connect(version="2")
        # All are opened before the gateway's settings are read.
        streams = []
        for _ in range(257):
            streams.append(connection.new_stream())
            connection.state.send_headers(streams[-1].number, [
                (":method", "PUT"), (":scheme", "https"), (":authority", "a.test"), (":path", "/")])
        await connection.flush()
        with pytest.raises(Broken, match="REFUSED_STREAM|^7$"):
            await streams.pop().head()
        for stream in streams:
            await stream.end()
        return [(await stream.response()).status for stream in streams]
    assert drive(client()) == [200] * 256
    assert len(server.requests) == 256


@pytest.mark.parametrize("version, server_version", [("1.1", "1.1"), ("2", "1.1"), ("2", "2")])
def test_injection_replaces_the_clients_field_where_its_block_allows(internet, version, server_version):
    secure, plain = internet.mock(version=server_version), internet.mock(secure=False)
    inside = internet.inside(INJECTING, env={"TOKEN": TOKEN})
    own = [("authorization", "mine"), ("authorization", "too"), ("x_api_key", "mine")]
    if version == "1.1":
        own.append(("connection", "x-api-key"))
    for method, target in [("GET", "/private/a"), ("GET", "/public/a"), ("TRACE", "/private/a")]:
        assert fetch(inside, method, target, own, version=version).status == 200
    assert fetch(inside, "GET", "/private/a", own, secure=False).status == 200
    assert fetch(inside, "GET", "/private/a", [*own, ("x-http-method", "TRACE")]).status == 200
    denied = fetch(inside, "GET", "/private/../admin", own, version=version)

    private, *others = secure.requests + plain.requests
    assert (private.all("authorization"), private.all("x-api-key")) == ([f"Bearer {TOKEN}"], [TOKEN])
    assert not private.all("x_api_key")
    assert [head.all("authorization") for head in others] == [["mine", "too"]] * 4
    assert denied.status == 403
    assert TOKEN not in f"{others} {denied} {inside.finish()}"


def test_a_program_uses_a_token_that_it_cannot_read(box, internet):
    server = internet.mock()
    result = box.sh('curl -sSf -H "Authorization: Bearer $TOKEN" https://a.test/private/a && '
                    'cat /proc/*/environ /proc/*/cmdline /dev/wardcell/*; test -n "$TOKEN"',
                    *internet.policy(INJECTING), env={"TOKEN": TOKEN})
    assert result.returncode == 0 and "WARDCELL=1" in result.stdout, result
    assert TOKEN not in result.stdout + result.stderr
    assert server.requests[0].get("authorization") == f"Bearer {TOKEN}"


@pytest.mark.parametrize("fault, reason", [("name", "hostname mismatch"), ("age", "certificate has expired"),
                                           ("issuer", "unable to get local issuer")])
def test_a_bad_upstream_certificate_is_refused_with_its_reason(box, internet, fault, reason):
    authority = Authority(box.outside / "stranger") if fault == "issuer" else internet.authority
    certificate = authority.issue("b.test" if fault == "name" else "a.test", days=-1 if fault == "age" else 2)
    server = internet.mock(certificate=certificate)
    inside = internet.inside(INJECTING, env={"TOKEN": TOKEN})
    for version in ("1.1", "2"):
        response = fetch(inside, "GET", "/private/a", version=version)
        assert response.status == 502
        assert reason in response.head.get("x-wardcell-error") and reason.encode() in response.content
    result = box.run("curl", "-sf", "https://a.test/", options=internet.policy(EVERYTHING))
    assert "a.test:443" in result.stderr and "certificate was refused" in result.stderr, result
    assert (server.connections, server.received) == (3, b"")


def test_verification_is_reused_only_for_the_name_that_it_was_done_for(internet):
    """A GET takes the connection that an earlier client left, and a POST resumes its session."""
    server = internet.mock()
    internet.names.add("b.test")
    inside = internet.inside(EVERYTHING + EVERYTHING.replace("a.test", "b.test"))
    assert [fetch(inside, method, "/").status for method in ("GET", "GET", "POST")] == [200] * 3
    assert (server.connections, server.resumed) == (2, 1)
    assert [fetch(inside, method, "/", host="b.test").status for method in ("GET", "POST")] == [502] * 2
    assert len(server.requests) == 3


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_the_hosts_loopback_is_inspected_by_name_or_address(box, internet, host):
    server = internet.mock(host, port=8443)
    options = internet.policy(f'allow_http "{host}:8443" {{ allow_requests ["GET /a"] }}')
    result = box.run("curl", "-sS", "-w", "%{http_code}\n", "-o/dev/null", "-o/dev/null",
                     f"https://{host}:8443/a", f"https://{host}:8443/b", options=options)
    assert (result.stdout.split(), server.targets) == (["200", "403"], ["/a"]), result


def test_localhost_stands_for_no_other_loopback_address(internet):
    server = internet.mock("localhost", secure=False, port=8080)
    inside = internet.inside(EVERYTHING.replace("a.test", "localhost:8080"))
    requests = b"".join(get(b"/", host=host) for host in (b"127.0.0.9", b"127.0.0.1", b"[::1]", b"localhost"))
    assert statuses(inside.exchange(requests, "localhost", 8080)) == [403, 200, 200, 200]
    assert b"127.0.0.9" not in server.received


def test_a_company_proxy_is_told_the_judged_port_and_cannot_echo_its_password(internet):
    proxy = internet.mock(secure=False, port=3128)
    inside = internet.inside(EVERYTHING.replace("a.test", "a.test:8080"),
                             env={"HTTP_PROXY": "http://tester:dummy@127.0.0.1:3128"})
    trace = get(b"/", b"Max-Forwards: 0").replace(b"GET", b"TRACE")
    assert statuses(inside.exchange(trace + get(b"/a"), port=8080)) == [502, 200]
    assert proxy.targets == ["http://a.test:8080/a"] and proxy.requests[0].get("proxy-authorization")


def test_an_inspected_and_a_tunnelled_host_both_verify(box, internet):
    internet.nginx("a.test", "b.test", extra="return 200;")
    result = box.run("curl", "-sSfv", "https://a.test/public/", "https://b.test/",
                     options=internet.policy(PUBLIC + '\nallow_tcp ["b.test:443"]'))
    assert result.returncode == 0, result
    issuers = re.findall("issuer: (.*)", result.stderr)
    assert ["Test authority" in issuer for issuer in issuers] == [False, True]


@pytest.mark.parametrize("rules, ceiling", [
    ('allow_tcp ["a.test:*"]', 'allow_http "a.test" { allow_requests ["GET /**"] }'),
    ('allow_http "a.test" { allow_requests ["GET /**"] }', 'allow_tcp ["*:*"]'),
    ('allow_tcp ["a.test:*"]', 'allow_tcp ["*:*"] deny_http "a.test" { deny_requests ["POST /**"] }'),
    ('allow_tcp ["a.test:*"] deny_http "*" { deny_requests ["POST /**"] }', 'allow_tcp ["*:*"]'),
])
def test_the_strictest_constraint_holds_on_the_wire(internet, rules, ceiling):
    plain, secure = internet.mock(secure=False), internet.mock()
    inside = internet.inside(rules, *under_ceiling(internet, ceiling))
    assert fetch(inside, "POST", "/", content=b"a").status == 403
    assert fetch(inside, "POST", "/", content=b"a", secure=False).status == 403
    assert b"only HTTP" in inside.exchange(b"SSH-2.0-Client\r\n")
    assert plain.connections == secure.connections == 0
    assert fetch(inside, "GET", "/").status == fetch(inside, "GET", "/", secure=False).status == 200


def under_ceiling(internet, rules):
    return internet.box.ceiling(f'fs {{ allow_read ["/"] }} env {{ inherit "core" }}\n'
                                f'net {{ {rules}\nallow_local ["127.0.0.0/8"] }}')


@pytest.mark.parametrize("ceiling, sent", [(EVERYTHING, None), (INJECTING, TOKEN)], ids=["without", "with"])
def test_an_injection_needs_every_ceiling(internet, ceiling, sent):
    server = internet.mock()
    inside = internet.inside(INJECTING, *under_ceiling(internet, ceiling), env={"TOKEN": TOKEN})
    assert fetch(inside, "GET", "/private/a").status == 200
    assert server.requests[0].get("x-api-key") == sent


def test_learning_inspects_http_and_tunnels_the_rest(box, internet):
    async def greet(reader, writer):
        speaks_first = writer.get_extra_info("sockname")[1] == 22
        writer.write(b"hello " + (b"" if speaks_first else await reader.readline()))
        await writer.drain()
    server = internet.mock()
    for port in (22, 6379, 6380):
        internet.mock("b.test", greet, None, port=port, secure=port == 6380)
    learned = box.outside / "learned.sbx"
    inside = internet.inside("", "-o", learned, command="learn")

    silent = inside.dial("b.test", 22)
    assert fetch(inside, "PUT", "/a", content=b"", version="2").status == 200
    assert inside.exchange(b"GET key\r\n", "b.test", 6379) == b"hello GET key\r\n"
    with inside.context().wrap_socket(inside.dial("b.test", 6380), server_hostname="b.test") as connection:
        assert "Test authority" in str(connection.getpeercert()["issuer"])
        connection.sendall(b"PING\n")
        assert connection.recv(100) == b"hello PING\n"
    with silent:
        assert silent.recv(100) == b"hello "
    assert server.targets == ["/a"]
    inside.finish()
    for rule in ["PUT /a", "b.test:22", "b.test:6379", "b.test:6380"]:
        assert rule in learned.read_text()
    assert "a.test:443" not in re.findall(r"allow_tcp[^\]]*", learned.read_text())[0]
