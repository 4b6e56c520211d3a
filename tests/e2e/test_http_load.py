"""Inspected traffic under load: no byte is lost, and the gateway's memory stays bounded."""
import asyncio
import os
import random
import re
import resource
import subprocess
import time
from pathlib import Path

import pytest

from harness import SLOWDOWN
from peers import Broken
from servers import describe, drive

EVERYTHING = 'allow_http "a.test" { allow_requests ["* /**"] }'
MEMORY_LIMIT = 64 << 20


def gateway_peak(launcher):
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    reports = [Path(f"/proc/{child}/status").read_text() for child in children]
    gateway, = [report for report in reports if report.startswith("Name:\twardcell-gatewa")]
    return int(re.search(r"VmHWM:\s*(\d+) kB", gateway)[1]) * 1024


def read_slowly(read_into, size):
    """Stands still at the start, and again once the transfer is at full speed."""
    room, received, pauses = bytearray(1 << 20), 0, [0, size // 2]
    while received < size:
        length = read_into(room)
        assert length
        received += length
        if pauses and received > pauses[0]:
            pauses.pop(0)
            time.sleep(0.5)
    assert received == size


def test_two_gigabytes_to_a_slow_reader(internet):
    size, piece = 2 << 30, bytes(1 << 18)
    head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size

    async def handler(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(head)
        for _ in range(size // len(piece)):
            writer.write(piece)
            await writer.drain()
        await reader.read()
    internet.mock(handler=handler, version=None)
    inside = internet.inside(EVERYTHING)
    with inside.context().wrap_socket(inside.dial("a.test", 443), server_hostname="a.test") as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
        read_slowly(connection.recv_into, len(head) + size)
    assert gateway_peak(inside.process) < MEMORY_LIMIT


def test_a_large_http2_download_to_a_slow_reader(box, internet):
    size = 2 * MEMORY_LIMIT + (16 << 20)
    os.truncate(box.write(internet.nginx("a.test").root / "large"), size)
    run = box.start_run("sh", "-c", "curl -sSf --http2 https://a.test/large && read wait", text=False,
                        stdin=subprocess.PIPE, options=internet.policy(EVERYTHING))
    read_slowly(run.stdout.readinto, size)
    assert gateway_peak(run) < MEMORY_LIMIT


@pytest.mark.parametrize("version, server_version", [("1.1", "1.1"), ("2", "1.1"), ("2", "2")])
def test_a_large_upload_to_a_slow_server(box, internet, version, server_version):
    size = 96 << 20

    async def count(stream, head):
        await asyncio.sleep(0.5)
        received = 0
        while piece := await stream.read():
            received += len(piece)
        await stream.respond(b"%d\n" % received)
    internet.mock(handler=count, version=server_version, keep_bytes=False)
    os.truncate(box.write("large"), size)
    script = f"curl -sS --http{version} -HExpect: -T large https://a.test/ 2>&1; read wait"
    run = box.start_run("sh", "-c", script, stdin=subprocess.PIPE, options=internet.policy(EVERYTHING))
    assert run.stdout.readline() == f"{size}\n"
    assert gateway_peak(run) < MEMORY_LIMIT


def test_a_thousand_connections_at_once_lose_no_byte(internet):
    count = 1000
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8 * count), most))
    everyone = asyncio.Barrier(count)

    async def handler(stream, head):
        await everyone.wait()
        await describe(stream, head)
    servers = [internet.mock(handler=handler, secure=secure, keep_bytes=False) for secure in (False, True)]
    inside = internet.inside(EVERYTHING)
    # Each client has 30 seconds for its first request line, which an emulator cannot meet for all at once.
    opening = asyncio.Semaphore(count // SLOWDOWN)

    async def client(number):
        content = random.Random(number).randbytes(20_000 + 40 * number)
        async with opening:
            connection = await inside.connect(version="1.1" if number % 8 else "2", secure=number % 4 == 0)
            stream = await connection.request("POST", f"/{number}", [("content-length", str(len(content)))])
        await stream.send(content)
        await stream.end()
        response = await stream.response()
        connection.close()
        return response.content == b"POST /%d\n" % number + content

    async def clients():
        return await asyncio.gather(*map(client, range(count)))
    assert all(drive(clients()))
    assert sum(server.connections for server in servers) == count


def test_held_headers_have_a_budget(internet):
    """Compression makes each of these streams cost the client 60 bytes, and the gateway 120 KiB."""
    internet.mock(secure=False)
    inside = internet.inside('allow_http "a.test" { allow_requests ["GET /**"] }')
    fields = [("a", "a" * 3500)] * 34

    async def outcome(stream):
        try:
            return (await stream.head()).status
        except Broken:
            return "refused"

    async def client():
        connections = [await inside.connect(version="2", secure=False) for _ in range(5)]
        streams = [await connection.request("PUT", "/", fields) for connection in connections * 250]
        outcomes = [await outcome(stream) for stream in streams]
        light = await inside.connect(secure=False)
        assert (await light.fetch("GET", "/")).status == 200
        assert (await light.fetch("GET", "/", fields)).status == 503
        for connection in connections:
            connection.close()
        await asyncio.sleep(0)
        assert (await (await inside.connect(secure=False)).fetch("GET", "/", fields)).status == 200
        return outcomes
    outcomes = drive(client())
    assert 400 < outcomes.count(403) < 600 and outcomes.count("refused") > 600
    assert gateway_peak(inside.process) < 2 * MEMORY_LIMIT


@pytest.mark.parametrize("server_version", ["1.1", "2"])
def test_a_stalled_stream_holds_up_no_other(internet, server_version):
    content = bytes(4 << 20)

    async def handler(stream, head):
        await stream.respond(content)
    internet.mock(handler=handler, version=server_version)
    inside = internet.inside(EVERYTHING)

    async def client():
        connection = await inside.connect(version="2")
        stalled = await connection.request("GET", "/", end=True)
        return [(await connection.fetch("GET", "/")).content, (await stalled.response()).content]
    assert drive(client()) == [content] * 2


@pytest.mark.parametrize("url, version", [("https://a.test", []), ("https://a.test", ["--h1"]),
                                          ("http://a.test", []), ("http://a.test:81", ["--h1"])])
def test_many_requests_outlast_the_servers_connections(box, internet, url, version):
    """nginx ends each connection after 34 requests, and turns away the streams that are under way."""
    server = internet.nginx("a.test", extra="keepalive_requests 34; return 200 served;")
    rules = EVERYTHING + EVERYTHING.replace("a.test", "a.test:81")
    result = box.run("h2load", *version, "-n2000", "-c2", "-m1" if version else "-m100", "-d",
                     box.write("form", "a=1"), url, options=internet.policy(rules))
    assert "2000 succeeded" in result.stdout and "2000 2xx" in result.stdout, result.stdout
    assert len([line for line in server.requests if line.startswith("POST")]) == 2000
