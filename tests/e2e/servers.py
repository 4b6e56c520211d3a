"""Servers for network tests, on the loopback of the test's own namespace, and a client inside a sandbox.

    def test_it(box, internet):
        server = internet.mock("a.test")
        options = internet.policy('allow_http "a.test" { allow_requests ["GET /**"] }')
        assert box.run("curl", "-sf", "https://a.test/", options=options).returncode == 0

The `internet` fixture makes Wardcell trust the servers' certificate authority.
"""
import asyncio
import contextlib
import socket
import ssl
import subprocess
import threading

import pytest

from harness import PATIENCE, PYTHON, read_log, wait_until
from peers import PROTOCOL_NAMES, VERSIONS, Broken

ADDRESS = "127.0.0.1"
NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]


def openssl(*arguments, **settings):
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, **settings).stdout


class Authority:
    """A certificate authority. Each file that it issues holds a key and its certificate."""

    def __init__(self, directory):
        directory.mkdir(parents=True)
        self.directory, self.issued = directory, {}
        self.certificate, self.key = directory / "authority.pem", directory / "authority.key"
        openssl("req", "-x509", *NEW_KEY, "-keyout", self.key, "-out", self.certificate,
                "-subj", f"/CN=Test {directory.name}", "-addext", "keyUsage=critical,keyCertSign")

    def issue(self, *hosts, days=2):
        """With negative `days`, the certificate has expired."""
        if (hosts, days) not in self.issued:
            path = self.issued[hosts, days] = self.directory / f"{len(self.issued)}.pem"
            names = ",".join(f"IP:{host}" if host[-1].isdigit() else f"DNS:{host}" for host in hosts)
            request = openssl("req", "-new", *NEW_KEY, "-keyout", path, "-subj", "/O=Test server",
                              "-addext", f"subjectAltName={names}")
            certificate = openssl("x509", "-req", "-CA", self.certificate, "-CAkey", self.key, "-days", days,
                                  "-copy_extensions", "copy", input=request)
            path.write_bytes(path.read_bytes() + certificate)
            path.chmod(0o644)
        return self.issued[hosts, days]


async def describe(stream, head):
    """A mock's default handler: answers with the method, the target and the content."""
    await stream.respond(f"{head.get(':method')} {head.get(':path')}\n".encode() + await stream.read_all())


class Mock:
    """Counts `connections`, and keeps each request's head in `requests` and all plain bytes in `received`."""

    def __init__(self, handler, version, keep_bytes):
        self.handler, self.version = handler, version
        self.connections, self.resumed, self.requests, self.writers = 0, 0, [], []
        self.received = bytearray() if keep_bytes else None

    @property
    def targets(self):
        return [head.get(":path") for head in self.requests]

    async def _handle(self, stream):
        self.requests.append(head := await stream.head())
        await self.handler(stream, head)

    async def accept(self, reader, writer, context):
        self.connections += 1
        self.writers.append(writer)
        with contextlib.suppress(Broken, OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            if context:
                await writer.start_tls(context)
                self.resumed += writer.get_extra_info("ssl_object").session_reused
            if self.version:
                await VERSIONS[self.version](reader, writer, False, self.received).serve(self._handle)
            else:
                await self.handler(reader, writer)
        writer.close()


class Nginx:
    """Serves `root` with HTTP/1.1 on port 80, HTTP/2 on 81, and both under TLS on 443. Takes PUT too."""

    def __init__(self, box, certificate, extra):
        directory = box.mkdir(box.outside / "nginx")
        self.root, self.log = box.mkdir(directory / "root"), directory / "access.log"
        temporary = " ".join(f"{kind}_temp_path {directory}/{kind};"
                             for kind in ("client_body", "proxy", "fastcgi", "scgi", "uwsgi"))
        settings = box.write(directory / "nginx.conf", f"""
            daemon off; master_process off; pid {directory}/pid; worker_rlimit_nofile 4096;
            events {{ worker_connections 4096; }}
            http {{
                {temporary}
                log_format short '$request $status'; access_log {self.log} short;
                server {{
                    listen 80 backlog=4096; listen 81 http2; listen 443 ssl http2 backlog=4096;
                    ssl_certificate {certificate}; ssl_certificate_key {certificate};
                    ssl_protocols TLSv1.2 TLSv1.3;
                    root {self.root}; client_max_body_size 0; dav_methods PUT;
                    {extra}
                }}
            }}""")
        self.process = box.start("nginx", "-c", settings, stderr=None)
        wait_until(lambda: (directory / "pid").exists() or self.process.poll() is not None)
        assert self.process.poll() is None

    @property
    def requests(self):
        """Lines such as `GET /a HTTP/2.0 200`."""
        return self.log.read_text().splitlines()


DIALLER = """
import os, socket
channel = socket.socket(fileno=0)
channel.send(open(os.environ["SSL_CERT_FILE"], "rb").read())
while destination := channel.recv(512).decode():
    try:
        with socket.create_connection(destination.rsplit(":", 1)) as connection:
            socket.send_fds(channel, [b"connected"], [connection.fileno()])
    except OSError as error:
        channel.send(str(error).encode())
"""


class Inside:
    """A sandbox that connects on request and hands the socket out, so that a test speaks from inside."""

    def __init__(self, box, options, command, **settings):
        self.log = box.outside / f"log-{len(box.started)}"
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            logging = ["--log", self.log] if command == "run" else []
            self.process = box.start(box.executable, command, *options, *logging, "--",
                                     PYTHON, "-IS", "-c", DIALLER, stdin=theirs, stderr=None, **settings)
        self.channel.settimeout(PATIENCE)
        self.roots = self.channel.recv(1 << 20).decode()
        assert self.roots, "the sandbox did not start"
        self.contexts = {}

    def dial(self, host, port):
        self.channel.send(f"{host}:{port}".encode())
        outcome, descriptors, _, _ = socket.recv_fds(self.channel, 512, 1)
        if not descriptors:
            raise ConnectionError(outcome.decode())
        connection = socket.socket(fileno=descriptors[0])
        connection.settimeout(PATIENCE)
        return connection

    def context(self, *protocols):
        """Trusts what programs in the sandbox do."""
        if protocols not in self.contexts:
            self.contexts[protocols] = ssl.create_default_context(cadata=self.roots)
            self.contexts[protocols].set_alpn_protocols(protocols)
        return self.contexts[protocols]

    async def connect(self, host="a.test", version="1.1", secure=True, port=None):
        tls = {"ssl": self.context(PROTOCOL_NAMES[version]), "server_hostname": host} if secure else {}
        streams = await asyncio.open_connection(sock=self.dial(host, port or (443 if secure else 80)), **tls)
        connection = VERSIONS[version](*streams, True)
        connection.authority = f"{host}:{port}" if port else host
        return connection

    def exchange(self, request, host="a.test", port=80):
        """Sends bytes in clear text, ends the output, and returns all that comes back."""
        with self.dial(host, port) as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def finish(self):
        """Ends the run, and returns its log's records about requests and connections."""
        self.channel.close()
        assert self.process.wait(PATIENCE) == 0
        records = read_log(self.log) if self.log.exists() else []
        return [record for record in records if record["kind"] in ("http", "tcp")]


class Internet:
    def __init__(self, box, authority):
        self.box, self.authority = box, authority
        self.names, self.mocks, self.listeners, self.sandboxes = set(), [], [], []
        self.roots = box.write(box.outside / "roots.pem", authority.certificate.read_text())
        box.env["SSL_CERT_FILE"] = str(self.roots)
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    def _wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(PATIENCE)

    def mock(self, host="a.test", handler=describe, version="1.1", secure=True, port=None, certificate=None,
             keep_bytes=True):
        """Calls `await handler(stream, head)` for each request. With no version it speaks no HTTP, and calls
        `await handler(reader, writer)` for each connection."""
        self.names.add(host)
        context = None
        if secure:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate or self.authority.issue(host))
            context.set_alpn_protocols([PROTOCOL_NAMES[version]] if version else [])
        mock = Mock(handler, version, keep_bytes)
        self.mocks.append(mock)
        self.listeners.append(self._wait(asyncio.start_server(
            lambda reader, writer: mock.accept(reader, writer, context), ADDRESS,
            port or (443 if secure else 80), backlog=4096, limit=1 << 18)))
        return mock

    def nginx(self, *hosts, extra=""):
        self.names.update(hosts)
        certificate = self.box.write(self.box.outside / "nginx.pem", self.authority.issue(*hosts).read_text())
        return Nginx(self.box, certificate, extra)

    def policy(self, rules, block="fragment"):
        """The options for these `net` rules, under which the names of the servers so far lead to them."""
        names = sorted(name for name in self.names if name != "localhost" and not name[-1].isdigit())
        answers = [f"--resolve={name}={ADDRESS}" for name in names] if block == "fragment" else []
        return self.box.policy(f'net {{\n{rules}\nallow_local ["{ADDRESS}/32"]\n}}', block) + answers

    def inside(self, rules, *options, command="run", **settings):
        self.sandboxes.append(Inside(self.box, [*self.policy(rules), *options], command, **settings))
        return self.sandboxes[-1]

    async def _stop(self):
        for listener in self.listeners:
            listener.close()
        for mock in self.mocks:
            for writer in mock.writers:
                with contextlib.suppress(AttributeError):
                    writer.transport.abort()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def close(self):
        for sandbox in self.sandboxes:
            sandbox.channel.close()
        self._wait(self._stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()


authorities = []


@pytest.fixture
def internet(box, tmp_path_factory):
    if not authorities:
        authorities.append(Authority(tmp_path_factory.mktemp("certificates") / "authority"))
    made = Internet(box, authorities[0])
    yield made
    made.close()


def drive(coroutine):
    """Runs a test's client to its end."""
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))
