"""Names, TCP rules, the host's localhost and inbound ports."""
import os
import socket
import time

import pytest

from harness import PYTHON, read_log, wait_until
from wires import HostResolver, Server, attempts, echo, net, script, words

LAN, OTHER_LAN, LAN_IPV6 = "10.9.0.1", "10.9.0.2", "fd00:9::1"
REFUSED = "ECONNREFUSED"


@pytest.fixture(autouse=True)
def addresses(box):
    for address in LAN, OTHER_LAN, LAN_IPV6:
        box.add_address(address)


def records(log, *kinds):
    return [
        (record["decision"], record["kind"], record["target"], record["rule"] and record["rule"]["text"])
        for record in read_log(log)
        if record["kind"] in kinds
    ]


@pytest.mark.every_setup
def test_only_the_granted_name_and_port_are_reached(box):
    allowed, denied = Server(LAN, 5000), Server(LAN, 5001)
    options = net(box, 'allow_tcp ["a.test:5000"]', a=LAN, b=LAN)
    assert attempts(
        box,
        options,
        ("a.test", 5000),
        ("A.TEST.", 5000),
        ("a.test", 5000, 10),
        ("a.test", 5001),
        ("b.test", 5000),
        (LAN, 5000),
    ) == ["hello"] * 3 + [REFUSED, "unknown", REFUSED]
    assert (allowed.accepted, denied.accepted) == (3, 0)


def test_without_grants_nothing_is_reached(box):
    server = Server("127.0.0.1", 5000)
    assert attempts(box, ["--tcp", "localhost:5000"], ("127.0.0.1", 5000)) == ["hello"]
    assert attempts(box, [], ("127.0.0.1", 5000), ("a.test", 5000)) == [REFUSED, "unknown"]
    assert server.accepted == 1


def test_ranges_of_ports_and_addresses(box):
    servers = {
        (address, port): Server(address, port)
        for address in (LAN, OTHER_LAN, LAN_IPV6)
        for port in (1, 22, 53, 6001, 6003)
    }
    options = net(
        box,
        f"""allow_tcp ["10.9.0.0/24:6000-6002", "[fd00:9::/64]:22", "a.test:*"]
                           deny_tcp ["{OTHER_LAN}", "a.test:6003"]""",
        a=LAN,
    )
    allowed = [(LAN, 6001), (f"::ffff:{LAN}", 6001), (LAN_IPV6, 22), ("a.test", 1), ("a.test", 53)]
    denied = [
        (LAN, 6003),
        (OTHER_LAN, 6001),
        (f"::ffff:{OTHER_LAN}", 6001),
        (LAN_IPV6, 6001),
        ("a.test", 6003),
        (LAN, 1),
    ]
    assert attempts(box, options, *allowed, *denied) == ["hello"] * len(allowed) + [REFUSED] * len(denied)
    assert sum(server.accepted for server in servers.values()) == len(allowed)


def test_answers_that_are_not_public_need_a_grant(box):
    servers = [Server(address, 5000) for address in (LAN, "127.0.0.1", LAN_IPV6)]
    answers = {"lan": LAN, "loop": "127.0.0.1", "six": LAN_IPV6}
    destinations = [(f"{name}.test", 5000) for name in answers]
    assert attempts(box, net(box, 'allow_tcp ["*:5000"]', **answers), *destinations) == [REFUSED] * 3
    assert not any(server.accepted for server in servers)
    exact = 'allow_tcp ["lan.test:5000", "loop.test:5000", "six.test:5000"]'
    assert attempts(box, net(box, exact, **answers), *destinations) == ["hello", REFUSED, "hello"]
    local = net(box, 'allow_tcp ["*.test:5000"] allow_local ["127.0.0.0/8"]', **answers)
    assert attempts(box, local, *destinations) == [REFUSED, "hello", REFUSED]
    assert (
        attempts(box, local + box.ceiling('fs { allow_read ["/"] } net { allow_tcp ["*:*"] }'), *destinations)
        == [REFUSED] * 3
    )
    assert [server.accepted for server in servers] == [1, 1, 1]


def test_the_hosts_resolver_hears_only_of_allowed_connections(box):
    resolver = HostResolver(
        box,
        {
            "a.test": [LAN],
            "mixed.test": [LAN, "127.0.0.1"],
            "second.test": ["10.9.0.77", LAN],
            "banned.test": [OTHER_LAN],
            "denied.test": [LAN],
            "port.test": [LAN],
        },
    )
    servers = [Server(address, 5000) for address in (LAN, OTHER_LAN, "127.0.0.1")]
    options = net(
        box, f'allow_tcp "*.test:5000" allow_local "10.0.0.0/8" deny_tcp ["{OTHER_LAN}", "denied.test"]'
    )
    names = [
        "a.test",
        "second.test",
        "mixed.test",
        "banned.test",
        "denied.test",
        "secret.example",
        "absent.test",
    ]
    assert attempts(box, options, *((name, 5000) for name in names), ("port.test", 5001)) == [
        "hello",
        "hello",
        REFUSED,
        REFUSED,
        "unknown",
        "unknown",
        "EHOSTUNREACH",
        REFUSED,
    ]
    assert set(resolver.asked) == {"a.test", "second.test", "mixed.test", "banned.test", "absent.test"}
    assert [server.accepted for server in servers] == [2, 0, 0]


ASK = """
def question(*labels, kind=1):
    name = b"".join(bytes([len(label)]) + label for label in labels)
    return struct.pack(">HHHHI", 7, 0x100, 1, 0, 0) + name + struct.pack(">BHH", 0, kind, 1)
resolver = (open("/etc/resolv.conf").read().split()[1], 53)
def over_tcp(query):
    with socket.create_connection(resolver) as channel:
        channel.sendall(struct.pack(">H", len(query)) + query)
        return channel.recv(512)[2:]
def over_udp(query):
    with socket.socket(type=socket.SOCK_DGRAM) as channel:
        channel.sendto(query, resolver)
        return channel.recv(512)
"""


@pytest.mark.once
def test_addresses_past_the_limit_are_not_dialled(box):
    Server("127.0.0.1", 5000)
    for closed, outcome in (31, "hello"), (32, REFUSED):
        answers = [f"--resolve=a.test=127.0.0.{last}" for last in (*range(2, 2 + closed), 1)]
        options = net(box, 'allow_tcp "a.test:5000" allow_local "127.0.0.0/8"') + answers
        assert attempts(box, options, ("a.test", 5000)) == [outcome]


def test_odd_spellings_of_a_denied_name_get_no_answer(box):
    log = box.outside / "log"
    options = net(box, 'allow_tcp ["*:443"] deny_tcp ["x.a.test"]') + ["--log", log]
    assert (
        words(
            box,
            ASK
            + box.differs("UDP", "ask = over_udp", "ask = over_tcp")
            + """
for labels in ([b"y", b"a", b"test"], [b"X", b"A", b"TEST"], [b"x.a", b"test"], [b"x", b"a", b"test\\0"],
               [b"y\\r", b"test"], [b"y" * 64, b"test"], [b"y" * 63] * 4, [b"0x7f", b"1"], []):
    reply = ask(question(*labels))
    print(f"{reply[3] & 15}:{reply[7]}")
""",
            options,
        )
        == ["0:1"] + ["3:0"] * 4 + ["1:0"] * 2 + ["3:0"] * 2
    )
    assert [record[2] for record in records(log, "dns")][:2] == ["x.a.test", "x\\x2ea.test"]


@pytest.mark.differs("UDP")
def test_dns_over_tcp_agrees_with_udp(box):
    assert (
        words(
            box,
            ASK
            + """
queries = [question(b"a", b"test"), question(b"b", b"test"), question(b"a", b"test", kind=16)]
with socket.create_connection(resolver) as stream:
    framed = b"".join(struct.pack(">H", len(query)) + query for query in queries)
    stream.sendall(framed[:5])
    stream.sendall(framed[5:])
    replies = stream.makefile("rb")
    for query in queries:
        reply = replies.read(struct.unpack(">H", replies.read(2))[0])
        print(reply == over_udp(query), f"{reply[3] & 15}:{reply[7]}")
    stream.sendall(b"\\xff\\xff" + bytes(1500))
    print(replies.read() == b"")
""",
            net(box, 'allow_tcp ["a.test:443"]'),
        )
        == ["True", "0:1", "True", "3:0", "True", "0:0", "True"]
    )


def test_udp_does_not_leave(box):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind((LAN, 5000))
        send = script(f'socket.socket(type=socket.SOCK_DGRAM).sendto(sys.argv[1].encode(), ("{LAN}", 5000))')
        assert box.run(*send, "inside", options=["--tcp", f"{LAN}:5000"]).returncode == box.differs(
            "UDP", 0, 1)
        box.host(*send, "outside")
        assert server.recv(16) == b"outside"


def test_each_attempt_is_recorded_once_with_its_rule(box):
    Server(LAN, 5000)
    log = box.outside / "log"
    options = net(box, 'allow_tcp ["a.test:5000-5001"] deny_tcp ["a.test:5001"]', a=LAN) + ["--log", log]
    attempts(
        box,
        options,
        ("a.test", 5000),
        ("a.test", 5001),
        ("a.test", 5002),
        ("b.test", 5000),
        ("localhost", 5000),
    )
    assert records(log, "tcp", "dns") == [
        ("allow", "tcp", "a.test:5000", 'allow_tcp "a.test:5000-5001"'),
        ("deny", "tcp", "a.test:5001", 'deny_tcp "a.test:5001"'),
        ("deny", "tcp", "a.test:5002", None),
        ("deny", "dns", "b.test", None),
        ("deny", "tcp", "localhost:5000", None),
    ]


def test_attempts_are_recorded_without_any_network_grant(box):
    log = box.outside / "log"
    assert attempts(box, ["--log", log], ("a.test", 443), (LAN, 22)) == ["unknown", REFUSED]
    assert records(log, "tcp", "dns") == [("deny", "dns", "a.test", None), ("deny", "tcp", f"{LAN}:22", None)]


def test_the_summary_names_the_missing_grant(box):
    result = box.run(
        *script('socket.create_connection(("a.test", 5001))'), options=net(box, 'allow_tcp ["a.test:5000"]')
    )
    assert result.returncode == 1 and "allow_tcp" in result.stderr and "a.test:5001" in result.stderr


def test_a_connection_looks_native(box):
    Server(LAN, 5000)
    assert (
        words(
            box,
            f"""
        import select
        for host, port in ("{LAN}", 5000), ("{LAN}", 5001), ("{LAN}", 5002), ("127.0.0.1", 5001):
            with socket.socket() as connection:
                failure = connection.connect_ex((host, port))
                print(errno.errorcode[failure] if failure else connection.getpeername() == (host, port))
        with socket.socket() as connection:
            connection.setblocking(False)
            print(errno.errorcode[connection.connect_ex(("{LAN}", 5000))])
            print(os.get_blocking(connection.fileno()))
            select.select([], [connection], [])
            print(connection.connect_ex(("{LAN}", 5000)))
            print(errno.errorcode[connection.connect_ex(("{LAN}", 5000))])
        """,
            net(box, f'allow_tcp ["{LAN}:5000-5001", "localhost:5001"]'),
        )
        == ["True", REFUSED, REFUSED, REFUSED, "EINPROGRESS", "False", "0", "EISCONN"]
    )


@pytest.mark.once
def test_half_close_passes_each_way(box):
    late = []

    def close_first(connection):
        connection.shutdown(socket.SHUT_WR)
        late.append(connection.makefile().read())

    Server(LAN, 5000, lambda connection: connection.sendall(connection.makefile("rb").read().upper()))
    Server(LAN, 5001, close_first)
    Server(LAN, 5002, lambda connection: connection.sendall(f"{wait_until(lambda: late)[0]}\n".encode()))
    assert (
        words(
            box,
            """
        with socket.create_connection(("a.test", 5000)) as connection:
            connection.sendall(b"question")
            connection.shutdown(socket.SHUT_WR)
            print(connection.makefile().read())
        with socket.create_connection(("a.test", 5001)) as connection:
            assert connection.recv(1) == b""
            connection.sendall(b"afterwards")
        print(attempt("a.test", 5002))
        """,
            net(box, 'allow_tcp ["a.test:*"]', a=LAN),
        )
        == ["QUESTION", "afterwards"]
    )


@pytest.mark.once
def test_a_reset_is_not_mistaken_for_the_end(box):
    def abort(connection):
        connection.recv(1)
        connection.sendall(b"partial")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")

    Server(LAN, 5000, abort)
    result = box.run(
        *script(
            f"""
        connection = socket.create_connection(("{LAN}", 5000))
        connection.send(b"?")
        print(connection.recv(16).decode())
        connection.recv(16)
        """
        ),
        options=["--tcp", f"{LAN}:5000"],
    )
    assert result.stdout == "partial\n" and "ConnectionResetError" in result.stderr


@pytest.mark.once
def test_urgent_data_does_not_stall_a_tunnel(box):
    Server(LAN, 5000, echo)
    assert (
        words(
            box,
            f"""
        connection = socket.create_connection(("{LAN}", 5000))
        connection.send(b"before!", socket.MSG_OOB)
        connection.send(b"after")
        connection.shutdown(socket.SHUT_WR)
        print(connection.makefile().read())
        """,
            ["--tcp", f"{LAN}:5000"],
        )
        == ["beforeafter"]
    )


@pytest.mark.once
def test_what_the_command_wrote_last_is_delivered(box):
    received = []

    def read_slowly(connection):
        total = 0
        while data := connection.recv(1 << 16):
            total += len(data)
            time.sleep(0.001)
        received.append(total)

    Server(LAN, 5000, read_slowly)
    words(
        box, f'socket.create_connection(("{LAN}", 5000)).sendall(bytes(12 << 20))', ["--tcp", f"{LAN}:5000"]
    )
    assert wait_until(lambda: received) == [12 << 20]


@pytest.mark.every_abi
def test_localhost_is_the_hosts_on_listed_ports_only(box):
    servers = [
        Server("127.0.0.1", 5000),
        Server("::1", 5001),
        Server("127.0.0.1", 5002),
        Server("127.0.0.2", 5000),
    ]
    options = net(box, 'allow_tcp ["localhost:5000-5001", "*:*"]')
    allowed = [(host, port) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0") for port in (5000, 5001)]
    denied = [("localhost", 5002), ("0.0.0.0", 5002), ("::ffff:127.0.0.1", 5002), ("127.0.0.2", 5000)]
    assert attempts(box, options, *allowed, *denied) == ["hello"] * len(allowed) + [REFUSED] * len(denied)
    assert [server.accepted for server in servers] == [4, 4, 0, 0]


def test_a_rule_on_one_loopback_address_keeps_to_it(box):
    server = Server("::1", 5000)
    assert attempts(box, ["--tcp", "127.0.0.1:5000"], ("localhost", 5000)) == [REFUSED]
    assert attempts(
        box, net(box, 'allow_tcp ["localhost:5000"] deny_tcp ["[::1]:5000"]'), ("localhost", 5000)
    ) == [REFUSED]
    assert server.accepted == 0
    assert attempts(box, ["--tcp", "[::1]:5000"], ("localhost", 5000)) == ["hello"]


@pytest.mark.parametrize("bound", ["0.0.0.0", "127.0.0.1", "::", "::1"])
def test_the_command_can_bind_a_port_that_it_dials_and_then_wins(box, bound):
    Server("127.0.0.1", 5000, echo)
    Server(LAN, 5000, greeting="remote")
    assert (
        words(
            box,
            f"""
        import threading
        held = [socket.create_connection((host, 5000)) for host in ("localhost", "a.test")]
        listener = socket.socket(socket.AF_INET6 if ":" in "{bound}" else socket.AF_INET)
        listener.bind(("{bound}", 5000))
        listener.listen()
        threading.Thread(target=lambda: listener.accept()[0].sendall(b"inside\\n"), daemon=True).start()
        held[0].send(b"host")
        print(attempt("a.test", 5000), attempt("localhost", 5000), held[0].recv(4).decode())
        """,
            net(box, 'allow_tcp ["localhost:5000", "a.test:5000"]', a=LAN),
        )
        == ["remote", "inside", "host"]
    )


@pytest.mark.parametrize("options", [[], ["--tcp", "a.test:443"]], ids=["offline", "online"])
def test_the_sandboxs_own_sockets_work(box, options):
    program = box.write(
        "own.py",
        """
import asyncio, multiprocessing

async def talk():
    server = await asyncio.start_server(lambda reader, writer: writer.write(b"own\\n"), "127.0.0.1", 0)
    reader, writer = await asyncio.open_connection("localhost", server.sockets[0].getsockname()[1])
    return (await reader.readline()).decode().strip()

if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        print(asyncio.run(talk()), pool.apply(abs, [-3]))
""",
    )
    assert box.run(PYTHON, program, options=options).stdout == "own 3\n"


@pytest.mark.every_setup
def test_the_host_reaches_only_listed_ports_inside(box):
    process = box.start_run(
        *script(
            """
        listeners = [socket.create_server(("127.0.0.1", 3000)),
                     socket.create_server(("::1", 3001), family=socket.AF_INET6),
                     socket.create_server(("", 3002))]
        print("ready", flush=True)
        for listener in listeners[:2] * 2:
            with listener.accept()[0] as connection:
                connection.sendall(connection.makefile("rb").read().upper())
        """
        ),
        options=net(box, "allow_inbound [3000, 3001, 3000, 3003]"),
    )
    assert process.stdout.readline() == "ready\n"
    for destination in ("127.0.0.1", 3002), (LAN, 3000), ("127.0.0.1", 3003):
        with pytest.raises(ConnectionError):
            socket.create_connection(destination).recv(1)
    for destination in [(host, port) for host in ("127.0.0.1", "::1") for port in (3000, 3001)]:
        with socket.create_connection(destination) as connection:
            connection.sendall(b"visit")
            connection.shutdown(socket.SHUT_WR)
            assert connection.makefile().read() == "VISIT"
    assert process.wait() == 0
    socket.create_server(("127.0.0.1", 3000)).close()


@pytest.mark.parametrize(
    "links",
    [["/run/absent/resolv.conf"], ["second", "/media/outside/absent"], []],
    ids=["link", "chain", "absent"],
)
def test_names_resolve_whatever_the_hosts_resolv_conf_is(box, links):
    Server(LAN, 5000)
    box.private_etc()
    os.unlink("/etc/resolv.conf")
    for name, target in zip(["resolv.conf", "second"], links):
        os.symlink(target, f"/etc/{name}")
    assert attempts(box, net(box, 'allow_tcp ["a.test:5000"]', a=LAN), ("a.test", 5000)) == ["hello"]
