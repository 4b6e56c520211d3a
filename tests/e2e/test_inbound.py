"""A port of the host's is taken only while a program inside listens on it."""
import socket
import subprocess

import pytest

from harness import wait_until
from wires import script

# Each line of input starts or stops the server.
SERVER = """
import threading
def serve(listener):
    while True:
        try:
            with listener.accept()[0] as connection:
                connection.sendall(os.environ["NAME"].encode())
        except OSError:
            return
listener = None
print(flush=True)
for line in sys.stdin:
    if listener:
        listener.shutdown(socket.SHUT_RDWR)
        listener = listener.close()
    else:
        listener = socket.create_server(("127.0.0.1", 5173))
        threading.Thread(target=serve, args=[listener], daemon=True).start()
    print(flush=True)
"""


def start(box, name):
    options = ["--inbound", "5173", "--env", "NAME"]
    process = box.start_run(*script(SERVER), options=options, env={"NAME": name}, stdin=subprocess.PIPE)
    assert process.stdout.readline() == "\n", process.stderr.read()
    return process


def toggle(process):
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "\n"


def visit(host="127.0.0.1"):
    try:
        with socket.create_connection((host, 5173)) as connection:
            return connection.recv(64).decode()
    except ConnectionError as error:
        return type(error)


@pytest.mark.every_setup
def test_the_port_follows_the_listener(box):
    process = start(box, "first")
    socket.create_server(("127.0.0.1", 5173)).close()
    for _ in range(3):
        toggle(process)
        assert (visit(), visit("::1")) == ("first", "first")
        toggle(process)
    wait_until(lambda: visit() is ConnectionRefusedError)
    socket.create_server(("127.0.0.1", 5173)).close()
    toggle(process)
    assert visit() == "first"
    assert process.communicate()[1] == ""


def test_a_second_run_starts_beside_the_first_and_waits_its_turn(box):
    first = start(box, "first")
    toggle(first)
    second = start(box, "second")
    toggle(second)
    assert "localhost:5173 does not lead to this sandbox until it is free" in second.stderr.readline()
    assert (visit(), visit("::1")) == ("first", "first")
    first.kill()
    wait_until(lambda: visit() == visit("::1") == "second")


def test_a_ceiling_keeps_the_port_closed(box):
    check = script('listener = socket.create_server(("", 5173)); print(flush=True); sys.stdin.read()')
    ceiling = box.ceiling('fs { allow_write "/" } net { allow_inbound 5174 }')
    process = box.start_run(*check, options=["--inbound", "5173", "--inbound", "5174", *ceiling],
                            stdin=subprocess.PIPE)
    assert process.stdout.readline() == "\n"
    assert visit() is ConnectionRefusedError


@pytest.mark.parametrize("port", ["0", "70000", "localhost:5173", "http"])
@pytest.mark.once
def test_what_is_not_a_port_is_refused(box, port):
    result = box.run("true", options=["--inbound", port])
    assert result.returncode == 125 and "port" in result.stderr
