"""HTTPS to a local nginx: directly, through squid and through Wardcell, tunnelled and inspected.

Needs Debian's nginx and squid-openssl. Everything runs in a network namespace of its own.
"""
import contextlib
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from launch import WARDCELL

HERE = Path(__file__).resolve().parent
HOST, ADDRESS, PORT, TUNNEL_PORT, BUMP_PORT = "bench.test", "127.0.0.1", 8443, 3128, 3129
ROUNDS, SECONDS = 21, 0.5
UNITS = ("requests", "bytes", "connections")

NGINX = f"""
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
    access_log off; keepalive_requests 100000000; open_file_cache max=4;
    server {{
        listen {PORT} ssl; ssl_protocols TLSv1.3; ssl_certificate server.pem; ssl_certificate_key server.key;
        root .;
    }}
}}
"""

SQUID = f"""
http_port {ADDRESS}:{TUNNEL_PORT}
http_port {ADDRESS}:{BUMP_PORT} ssl-bump tls-cert=authority.pem tls-key=authority.key
sslcrtd_program /usr/lib/squid/security_file_certgen
ssl_bump bump all
tls_outgoing_options cafile=authority.pem
hosts_file hosts
dns_nameservers {ADDRESS}
http_access allow all
cache deny all
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
visible_hostname bench
"""


def output(*command: object) -> str:
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def make_certificate(name: str, *options: str) -> None:
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-keyout",
            f"{name}.key",
            "-out",
            f"{name}.pem",
            "-subj",
            f"/CN={name}",
            *options,
        ],
        check=True,
        capture_output=True,
    )


def prepare() -> None:
    output("ip", "link", "set", "lo", "up")
    output("cc", "-O2", "-D_GNU_SOURCE", "-o", "client", HERE / "https_client.c", "-lssl", "-lcrypto")
    make_certificate("authority")
    make_certificate(
        "server", "-CA", "authority.pem", "-CAkey", "authority.key", "-addext", f"subjectAltName=DNS:{HOST}"
    )
    for name, content in {
        "nginx.conf": NGINX,
        "squid.conf": SQUID,
        "hosts": f"{ADDRESS} {HOST}\n",
        "small": "x" * 1024,
    }.items():
        Path(name).write_text(content)
    Path("large").write_bytes(bytes(64 << 20))


@contextlib.contextmanager
def serving(port: int, *command: str) -> Iterator[None]:
    with subprocess.Popen(command) as server:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex((ADDRESS, port)) == 0:
                        break
                if server.poll() is not None:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.05)
            yield
        finally:
            server.kill()


def sandboxed(name: str, rule: str) -> list[object]:
    Path(f"{name}.sbx").write_text(f'fragment "{name}" {{ net {{ {rule} allow_local "{ADDRESS}/32" }} }}\n')
    return [WARDCELL, "run", "-w", ".", "-f", f"{name}.sbx", f"--resolve={HOST}={ADDRESS}", "--"]


def measure() -> dict[str, dict[str, list[float]]]:
    """Each round's rate of each unit on each way. The ways take turns, so that they share any noise."""
    ways: dict[str, tuple[list[object], list[object]]] = {
        "direct": ([], [ADDRESS, PORT]),
        "squid, tunnel": ([], [ADDRESS, PORT, TUNNEL_PORT]),
        "Wardcell, tunnel": (sandboxed("tunnel", f'allow_tcp "{HOST}:{PORT}"'), [HOST, PORT]),
        "squid, inspecting": ([], [ADDRESS, PORT, BUMP_PORT]),
        "Wardcell, inspecting": (
            sandboxed("inspect", f'allow_http "{HOST}:{PORT}" {{ allow_requests "GET /**" }}'),
            [HOST, PORT],
        ),
    }
    samples: dict[str, dict[str, list[float]]] = {way: {unit: [] for unit in UNITS} for way in ways}
    for unit in UNITS * ROUNDS:
        for way, (prefix, target) in ways.items():
            samples[way][unit].append(float(output(*prefix, "./client", unit, SECONDS, *target)))
    return samples


def report(samples: dict[str, dict[str, list[float]]]) -> None:
    rates = {way: {unit: statistics.median(samples[way][unit]) for unit in UNITS} for way in samples}
    print("| HTTPS | Requests a second | MB/s | New connection, ms |\n|---|--:|--:|--:|")
    for way, rate in rates.items():
        megabytes, milliseconds = rate["bytes"] / 1e6, 1000 / rate["connections"]
        print(f"| {way} | {rate['requests']:,.0f} | {megabytes:,.0f} | {milliseconds:.2f} |")
    print("\n| Rate | Against | Ratio | At least |\n|---|---|--:|--:|")
    for way, unit, peer, bar in (
        ("tunnel", "requests", "squid, tunnel", 1),
        ("tunnel", "bytes", "direct", 0.9),
        ("inspecting", "requests", "squid, inspecting", 2.7),
        ("inspecting", "bytes", "squid, inspecting", 1.5),
        ("inspecting", "connections", "squid, inspecting", 1),
    ):
        rounds = zip(samples[f"Wardcell, {way}"][unit], samples[peer][unit])
        ratio = statistics.median(ours / theirs for ours, theirs in rounds)
        print(f"| {way}, {unit} | {peer} | {ratio:.2f} | {bar} |")


def run_in_namespace() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        project.mkdir()
        os.chdir(project)
        os.environ.clear()
        os.environ.update(
            PATH="/usr/sbin:/usr/bin:/sbin:/bin",
            HOME=f"{scratch}/home",
            SSL_CERT_FILE=f"{project}/authority.pem",
        )
        prepare()
        with serving(PORT, "nginx", "-p", str(project), "-c", "nginx.conf"), serving(
            BUMP_PORT, "squid", "-N", "-f", "squid.conf"
        ):
            report(measure())


def main() -> None:
    # Not as root, or the servers would change to accounts that the namespace lacks.
    subprocess.run(
        [
            "unshare",
            "--map-user=4242",
            "--map-group=4242",
            "--keep-caps",
            "--net",
            sys.executable,
            __file__,
            "inside",
        ],
        check=True,
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["inside"]:
        run_in_namespace()
    else:
        main()
