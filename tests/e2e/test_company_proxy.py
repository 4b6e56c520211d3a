"""Allowed traffic goes through the proxy that the launcher's environment names."""
import base64
import socket
import threading

import pytest

from wires import HostResolver, Server, attempts, net, script

PROXY = "http://127.0.0.1:3128"
GET = 'allow_http "a.test" { allow_requests ["GET /open"] }'


class Proxy(Server):
    """Leads every name to loopback, and answers plain requests itself. Keeps each head in `heads`."""

    def __init__(self, reply=b"HTTP/1.1 200 Connected\r\nVia: mock\r\n\r\n"):
        self.heads, self.reply = [], reply
        super().__init__("127.0.0.1", 3128, self._proxy)

    @property
    def lines(self):
        return [head[0] for head in self.heads]

    def _proxy(self, client):
        stream = client.makefile("rb", buffering=0)
        self.heads.append(head := [line.decode().strip() for line in iter(stream.readline, b"\r\n")])
        method, target, _ = head[0].split()
        if method != "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\nConnection: close\r\n\r\nproxied")
            return
        client.sendall(self.reply)
        if self.reply.endswith(b"\r\n\r\n") and b" 200 " in self.reply:
            server = socket.create_connection(("127.0.0.1", target.rsplit(":", 1)[1]))
            threading.Thread(target=copy, args=[client, server], daemon=True).start()
            copy(server, client)


def copy(source, sink):
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        pass


def curl(box, url, options, **environment):
    return box.run("curl", "-sS", url, options=options, env=environment).stdout


def test_inspected_https_goes_through_after_the_policy(box, internet):
    proxy, server = Proxy(), internet.mock()
    setting = "http://me%40work:p%3Ass@127.0.0.1:3128/"
    assert (
        "GET /open"
        not in curl(box, "https://a.test/closed", internet.policy(GET), HTTPS_PROXY=setting).splitlines()
    )
    assert (proxy.accepted, server.connections) == (0, 0)
    assert curl(box, "https://a.test/open", internet.policy(GET), HTTPS_PROXY=setting) == "GET /open\n"
    assert proxy.lines == ["CONNECT a.test:443 HTTP/1.1"]
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'me@work:p:ss').decode()}" in proxy.heads[0]
    assert b"Basic" not in server.received


def test_plain_http_is_sent_to_it_with_an_absolute_target(box, internet):
    proxy, server = Proxy(), internet.mock(secure=False)
    assert curl(box, "http://a.test/open", internet.policy(GET), http_proxy=PROXY) == "proxied"
    assert (proxy.lines, server.connections) == (["GET http://a.test/open HTTP/1.1"], 0)
    assert curl(box, "http://a.test/open", internet.policy(GET), HTTPS_PROXY=PROXY) == "GET /open\n"


def test_a_program_that_inherits_the_setting_still_connects(box, internet):
    proxy = Proxy()
    internet.mock()
    assert (
        curl(box, "https://a.test/open", internet.policy(GET) + ["--env", "HTTPS_PROXY"], HTTPS_PROXY=PROXY)
        == "GET /open\n"
    )
    assert proxy.accepted == 1


def test_bytes_that_come_with_its_reply_are_kept(box):
    Proxy(b"HTTP/1.0 200 OK\r\n\r\nearly\n")
    assert attempts(
        box,
        net(box, 'allow_tcp ["a.test:22"]', a="10.9.0.1"),
        ("a.test", 22),
        env={"https_proxy": "127.0.0.1:3128"},
    ) == ["early"]


def test_exceptions_and_localhost_go_directly(box):
    box.add_address("10.9.0.1")
    proxy = Proxy()
    Server("127.0.0.1", 5000, greeting="loopback")
    Server("10.9.0.1", 5000, greeting="direct")
    options = net(
        box, 'allow_tcp ["a.test:5000", "b.test:5000", "localhost:5000"]', a="10.9.0.1", b="10.9.0.1"
    )
    assert attempts(
        box,
        options,
        ("a.test", 5000),
        ("b.test", 5000),
        ("localhost", 5000),
        env={"HTTPS_PROXY": PROXY, "NO_PROXY": "x.test, b.test"},
    ) == ["loopback", "direct", "loopback"]
    assert proxy.lines == ["CONNECT a.test:5000 HTTP/1.1"]


def test_names_that_resolve_only_at_the_proxy(box):
    HostResolver(box, {"proxy.test": ["127.0.0.1"], "inner.test": ["127.0.0.1"]})
    proxy = Proxy()
    Server("127.0.0.1", 5000)
    settings = {"env": {"HTTPS_PROXY": "http://proxy.test:3128"}}
    rules = 'allow_tcp ["*.test:5000"] deny_tcp ["10.0.0.0/8"]'
    assert attempts(box, net(box, rules), ("outer.test", 5000), ("inner.test", 5000), **settings) == [
        "hello",
        "ECONNREFUSED",
    ]
    assert attempts(box, net(box, rules + ' deny_tcp ["0.0.0.0/0"]'), ("outer.test", 5000), **settings) == [
        "ECONNREFUSED"
    ]
    assert proxy.lines == ["CONNECT outer.test:5000 HTTP/1.1"]


@pytest.mark.parametrize(
    "reply, cause",
    [
        (b"HTTP/1.1 407 Who\r\n\r\n", "407"),
        (b"SSH-2.0\r\n\r\n", "no HTTP status"),
        (b"x" * 20000, "no usable reply"),
        (None, "refused"),
    ],
    ids=range(4),
)
def test_its_failure_is_reported_and_never_bypassed(box, reply, cause):
    if reply:
        Proxy(reply)
    server = Server("127.0.0.1", 5000)
    options = net(box, 'allow_tcp ["a.test:5000"] allow_local ["127.0.0.1/32"]', a="127.0.0.1")
    result = box.run(*script('print(attempt("a.test", 5000))'), options=options, env={"HTTPS_PROXY": PROXY})
    assert (result.stdout, server.accepted) == ("ECONNREFUSED\n", 0)
    assert "company proxy" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("setting", ["socks5://user:secret@127.0.0.1:1080", "http://user:secret@:x"])
def test_an_unusable_setting_stops_only_a_run_with_network(box, setting):
    result = box.run("echo", "ran", options=["--tcp", "a.test:443"], env={"HTTPS_PROXY": setting})
    assert (result.returncode, result.stdout) == (125, "")
    assert "HTTPS_PROXY" in result.stderr and "secret" not in result.stderr
    assert box.run("echo", "ran", env={"HTTPS_PROXY": setting}).stdout == "ran\n"
