"""Plain TCP and DNS peers for the network tests, and the helpers that their scripts use inside a sandbox."""
import socket
import struct
import textwrap
import threading

from harness import PYTHON

PRELUDE = '''
import errno, os, socket, struct, sys

def attempt(host, port, family=socket.AF_UNSPEC):
    """What the server says, or the name of the error."""
    try:
        if family:
            host = socket.getaddrinfo(host, port, family)[0][4][0]
        connection = socket.create_connection((host, port))
    except socket.gaierror:
        return "unknown"
    except OSError as error:
        return errno.errorcode[error.errno]
    with connection:
        try:
            return connection.makefile().readline().strip() or "closed"
        except ConnectionResetError:
            return "reset"
'''


def script(text):
    return [PYTHON, "-IS", "-c", PRELUDE + textwrap.dedent(text)]


def net(box, rules, **answers):
    """The options for `net` rules. Each keyword gives the address of that name under .test."""
    return box.policy(f"net {{\n{rules}\n}}") + [
        f"--resolve={name}.test={address}" for name, address in answers.items()
    ]


def words(box, text, options, **settings):
    """Runs a script inside, and returns the words that it prints."""
    result = box.run(*script(text), options=options, **settings)
    assert result.returncode == 0, result
    return result.stdout.split()


def attempts(box, options, *destinations, **settings):
    return words(
        box, f"print(*(attempt(*destination) for destination in {destinations!r}))", options, **settings
    )


class Server:
    """Calls `handler(connection)` on a thread for each connection. By default it says `greeting` first."""

    def __init__(self, address, port, handler=None, greeting="hello"):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.listener = socket.create_server((address, port), family=family, backlog=4096)
        self.handler = handler or (lambda connection: connection.sendall(f"{greeting}\n".encode()))
        self.accepted = 0
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            connection, _ = self.listener.accept()
            self.accepted += 1
            threading.Thread(target=self._handle, args=[connection], daemon=True).start()

    def _handle(self, connection):
        with connection:
            try:
                self.handler(connection)
            except ConnectionError:
                pass


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


class HostResolver:
    """Becomes the host's DNS server. `answers` has IPv4 addresses by name, and `asked` collects the names."""

    def __init__(self, box, answers):
        self.answers, self.asked = answers, []
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 53))
        box.private_etc()
        for name, content in (
            "resolv.conf",
            "nameserver 127.0.0.1\nsearch corp.example\noptions ndots:5\n",
        ), ("nsswitch.conf", "hosts: files dns\n"):
            box.write(f"/etc/{name}.new", content).replace(f"/etc/{name}")
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while True:
            query, sender = self.socket.recvfrom(512)
            labels, end = [], 12
            while length := query[end]:
                labels.append(query[end + 1 : end + 1 + length].decode())
                end += 1 + length
            name = ".".join(labels)
            self.asked.append(name)
            addresses = self.answers.get(name, []) if query[end + 2] == 1 else []
            head = struct.pack(">HHHI", 0x8180 if name in self.answers else 0x8183, 1, len(addresses), 0)
            records = [
                struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(each) for each in addresses
            ]
            self.socket.sendto(query[:2] + head + query[12 : end + 5] + b"".join(records), sender)
