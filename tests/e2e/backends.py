"""Which tests run on which backend. On the Landlock one they run under Docker's system call filter.

Every test of the modules below runs on both, unless it has one of these marks:

- `differs(ROW)`: it holds only with namespaces, as that row of the manual's table of differences explains.
- `once`: its subject is not enforcement, but load, a message or a command that runs nothing.

Where only a detail differs, a test asks `box.differs(ROW, with_namespaces, with_landlock)`. Any other
module can be tried on the Landlock backend with WARDCELL_TEST_BACKEND=landlock.
"""
import functools
import re
from pathlib import Path

ENFORCEMENT = {f"test_{name}.py" for name in """
    blank denies executed_files explain_agrees granted_names guard_transparency launch lost_work view
    git git_routes git_settings
    http_rules inbound network stream_sockets unix_sockets
    agents as_outside ceilings copies inside limits terminal
""".split()}


@functools.cache
def differences():
    manual = (Path(__file__).parents[2] / "docs/wardcell.1.scd").read_text()
    table = manual.split("# BACKENDS\n")[1].split("\n# ")[0]
    return [re.sub(r"\*|\b_|_\b|(?<= )_", "", row) for row in re.findall(r"^\|  (.*)", table, re.MULTILINE)]


def check_row(start):
    assert sum(row.startswith(start) for row in differences()) == 1, f"BACKENDS has no one row `{start}`"
