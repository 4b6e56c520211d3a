"""The host's Unix sockets are out of reach without allow_unix, and those bound inside work."""
import contextlib
import os
import re
import socket
import subprocess

import pytest

from attempts import PRELUDE, expect, inside, outcomes
from harness import PYTHON, read_log

pytestmark = pytest.mark.every_abi

SETUP = """
def connect(path, kind=socket.SOCK_STREAM):
    socket.socket(socket.AF_UNIX, kind).connect(path)

def datagram():
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)

def send_many(path, count=1):
    address = ctypes.create_string_buffer(struct.pack("H", socket.AF_UNIX) + path.encode())
    data = ctypes.create_string_buffer(b"many", 4)
    piece = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(data), 4))
    header = struct.pack("PIPNPNi4xI4x", ctypes.addressof(address), len(address), ctypes.addressof(piece), 1,
                         0, 0, 0, 0)
    headers, sender = ctypes.create_string_buffer(header * count), datagram()
    assert checked(libc.sendmmsg(sender.fileno(), headers, count, 0)) == count
    assert headers.raw[len(header) * count - 8] == 4
"""
ROUTES = [
    "connect('{0}/stream')", "connect(os.path.abspath('{0}/stream'))",
    "connect('/proc/self/fd/%d' % os.open('{0}/stream', os.O_PATH))",
    "os.symlink(os.path.abspath('{0}/stream'), '/tmp/link'); connect('/tmp/link')",
    "connect('{0}/datagram', socket.SOCK_DGRAM)", "datagram().sendto(b'to', '{0}/datagram')",
    "datagram().sendmsg([b'msg'], [], 0, '{0}/datagram')", "send_many('{0}/datagram')",
]


def routes(box):
    return box.differs("UDP", ROUTES, [route for route in ROUTES if "datagram" not in route])


@pytest.fixture
def serve(box):
    with contextlib.ExitStack() as stack:
        def start(path, kind=socket.SOCK_STREAM):
            server = stack.enter_context(socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK))
            server.bind(str(box.mkdir(os.path.dirname(path)) / os.path.basename(path)))
            os.chown(server.getsockname(), box.uid, box.gid)
            if kind == socket.SOCK_STREAM:
                server.listen()
            return server
        yield start


def saw_nothing(server):
    try:
        server.accept() if server.type == socket.SOCK_STREAM else server.recv(10)
    except BlockingIOError:
        return True
    return False


@pytest.mark.parametrize("profile", ["default", "read-only"])
def test_host_socket_needs_allow_unix(box, serve, profile):
    servers = [serve("run/stream"), serve("run/datagram", socket.SOCK_DGRAM)]
    tried = outcomes(box, [route.format("run") for route in ROUTES], "-p", profile, setup=SETUP)
    assert set(tried) == box.differs("UDP", {"EACCES"}, {"EACCES", "ENOTCONN"})
    assert all(map(saw_nothing, servers))
    expect(box, {route.format("run"): "ok" for route in routes(box)}, "-p", profile,
           *box.policy('net { allow_unix ["$WORKSPACE/run/*"] }'), setup=SETUP)
    sent = box.differs("UDP", [b"to", b"msg", b"many"], [])
    assert [servers[1].recv(10) for _ in sent] == sent and not saw_nothing(servers[0])


def test_denies_beat_allow_unix(box, serve):
    servers = {name: serve(f"run/{name}") for name in ("allowed", "denied", "hidden")}
    serve(box.outside / "granted")
    serve(box.outside / "other")
    options = box.policy(f"""net {{ allow_unix ["$WORKSPACE/run", "{box.outside}/granted"]
                                    deny_unix ["**/denied"] }}
                             fs {{ deny_read ["**/hidden"] }}""")
    expect(box, {"connect('run/allowed')": "ok", "connect('run/denied')": "EACCES",
                 "connect('run/hidden')": "EACCES", f"connect('{box.outside}/granted')": "ok",
                 f"connect('{box.outside}/other')": box.differs("A path with no grant", "ENOENT", "EACCES")},
           *options, "--log", box.outside / "log", setup=SETUP)
    assert [name for name, server in servers.items() if not saw_nothing(server)] == ["allowed"]
    assert [(record["target"], bool(record["rule"])) for record in read_log(box.outside / "log")
            if record["kind"] == "unix" and record["target"].startswith("/media")] == [
        (f"{box.workspace}/run/denied", True), (f"{box.workspace}/run/hidden", True),
        (f"{box.outside}/other", False)]


def test_host_socket_cannot_be_given_an_allowed_name(box, serve):
    server = serve("private/stream")
    expect(box, {
        "os.rename('private', 'run')": "EACCES",
        "os.mkdir('run'); os.rename('private/stream', 'run/stream')": "EACCES",
        "os.link('private/stream', 'run/stream')": "EACCES",
        "os.symlink('../private/stream', 'run/stream'); connect('run/stream')": "EACCES",
        "os.rename('private/stream', 'private/moved')": "ok",
        "connect('private/moved')": "EACCES",
        "own = socket.socket(socket.AF_UNIX); own.bind('own'); own.listen()": "ok",
        "os.rename('own', 'run/own'); connect('run/own')": "ok",
    }, *box.policy('net { allow_unix ["$WORKSPACE/run"] }'), setup=SETUP)
    assert saw_nothing(server)


def test_host_socket_that_replaces_one_bound_inside_is_unreachable(box, serve):
    process = box.start_run(PYTHON, "-c", PRELUDE + SETUP + """
with socket.socket(socket.AF_UNIX) as own:
    own.bind("stream"), own.listen()
    print(attempt("connect('stream')"), flush=True)
input()
print(attempt("connect('stream')"))""", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "ok\n"
    (box.workspace / "stream").unlink()
    server = serve("stream")
    assert process.communicate("\n")[0] == "EACCES\n" and saw_nothing(server)


def test_leftover_socket_file_refuses_as_usual(box, serve):
    serve("stream").close()
    box.write("file")
    assert outcomes(box, ["connect('stream')", "connect('file')", "connect('absent')"], setup=SETUP) == [
        "ECONNREFUSED", "ECONNREFUSED", "ENOENT"]


def test_sockets_bound_inside_work(box):
    setup = SETUP + """
os.mkdir("run")
stream, packets = socket.socket(socket.AF_UNIX), datagram()
stream.bind("run/stream"), stream.listen(), packets.bind("run/datagram")
"""
    works = [route.format("run") for route in ROUTES] + [
        "assert [packets.recv(9) for _ in range(3)] == [b'to', b'msg', b'many']",
        "send_many('run/datagram', 3); assert [packets.recv(9) for _ in range(3)] == [b'many'] * 3",
        "assert stream.getsockname() == 'run/stream'",
        "peer = stream.accept()[0].getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)",
        "assert struct.unpack('3i', peer)[1:] == (os.getuid(), os.getgid())",
        "datagram().bind('/proc/self/fd/%d/deep' % os.open('run', os.O_PATH)); os.stat('run/deep')",
        "hidden = datagram(); hidden.bind('\\0name'); datagram().sendto(b'1', '\\0name'); hidden.recv(1)",
        "udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind(('127.0.0.1', 0))",
        "udp.sendto(b'1', udp.getsockname()); assert udp.recv(1) == b'1'",
        "tcp = socket.create_server(('127.0.0.1', 0)); socket.create_connection(tcp.getsockname())",
        "assert socket.if_nameindex() and socket.getaddrinfo('localhost', 1, flags=socket.AI_ADDRCONFIG)",
        "for n in range(300): own = datagram(); own.bind('n'); own.sendto(b'', 'n'); os.unlink('n')",
        "connect('run/stream')",
    ]
    streams = [statement for statement in works if not re.search("datagram|packets|udp", statement)]
    expect(box, dict.fromkeys(box.differs("UDP", works, streams), "ok"), setup=setup)


def test_messages_keep_their_data_descriptors_and_signals(box):
    inside(box, """
left, right = socket.socketpair()
reading, writing = os.pipe()
socket.send_fds(left, [b"a", b"", b"bc"], [writing])
data, [received], _, _ = socket.recv_fds(right, 10, 1)
os.write(received, b"through")
assert (data, os.read(reading, 10)) == (b"abc", b"through")
assert all(attempt(f"socket.send_fds(left, [b'a'], [{n}])") == "EBADF" for n in range(received + 1, 40))

def claim(pid):
    left.sendmsg([b"a"], [(socket.SOL_SOCKET, socket.SCM_CREDENTIALS,
                           struct.pack("3i", pid, os.getuid(), os.getgid()))])
assert (attempt("claim(1)"), attempt("claim(os.getpid())"), right.recv(9)) == ("EPERM", "ok", b"a")

pieces = [os.urandom(size) for size in (1, 700_001, 0, 98_304, 300_000)]
whole, heard = b"".join(pieces), []
reader = threading.Thread(target=lambda: heard.append(right.recv(len(whole), socket.MSG_WAITALL)))
reader.start()
assert left.sendmsg(pieces) == len(whole)
reader.join()
assert heard == [whole]

signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
sent = left.sendmsg(pieces)
signal.setitimer(signal.ITIMER_REAL, 0)
assert 0 < sent < len(whole) and attempt("left.sendmsg(pieces, [], socket.MSG_DONTWAIT)") == "EAGAIN"
assert right.recv(len(whole), socket.MSG_DONTWAIT) == whole[:sent]

right.close()
broken = []
signal.signal(signal.SIGPIPE, lambda *_: broken.append(1))
assert attempt("left.sendmsg([b'a'], [], socket.MSG_NOSIGNAL)") == "EPIPE"
time.sleep(0.01)
assert not broken
assert attempt("left.sendmsg([b'a'])") == "EPIPE"
wait_until(lambda: broken)
""")


def test_a_datagram_past_the_limit_is_refused(box):
    setup = "left, right = socket.socketpair(type=socket.SOCK_DGRAM)"
    expect(box, {"left.sendmsg([bytes((16 << 20) + 1)])": "EMSGSIZE", "left.sendmsg([bytes(1000)])": "ok"},
           setup=setup)
