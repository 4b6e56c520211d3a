"""Over seeded policies and trees, `explain` says what the real attempt does."""
import os
import random

import pytest

from attempts import outcomes

SEEDS = int(os.environ.get("WARDCELL_TEST_SEEDS", "8"))
DIRECTORIES = ["a", "b", ".c"]
FILES = ["x.key", "y", ".env"]


def random_path(chance, last):
    return "/".join([*chance.choices(DIRECTORIES, k=chance.randrange(3)), chance.choice(last)])


def random_rules(chance, top):
    def deny():
        names = chance.choices(DIRECTORIES * 2 + ["*", "**", "{a,b}", "?"], k=chance.randrange(3))
        last = chance.choice(FILES + DIRECTORIES + ["*.key", "[x-z]*", "new", "link0"])
        # A pattern that starts anywhere must not match what the probe needs to start.
        start = "**" if last in (".env", "x.key", ".c") and chance.random() < 0.5 else top
        return "/".join([str(start), *names, last])

    def allow():
        return chance.choice([top, f"{top}/{random_path(chance, DIRECTORIES * 2 + FILES + ['*', 'link1'])}"])

    fields = [("allow_read", allow, 1), ("allow_write", allow, 1),
              ("deny_read", deny, 0), ("deny_write", deny, 0)]
    return " ".join(f'{field} "{make()}"' for field, make, least in fields
                    for _ in range(chance.randrange(least, 3)))


def compare(box, seed):
    """Returns the attempts that were made, each with whether it was allowed."""
    chance = random.Random(seed + 1000 * (box.abi == 2))
    top = box.mkdir(chance.choice([box.workspace, box.outside]) / str(seed))
    files = sorted({box.write(top / random_path(chance, FILES), "text") for _ in range(10)})
    links = [box.link(top / f"link{number}", chance.choice(files)) for number in range(3)]
    shortcut = box.link(top / "shortcut", os.path.relpath(files[0].parent, top)) / files[0].name
    absent = sorted({path.parent / name for path in files[::4] for name in ("new", ".env")} - set(files))
    options = ["-p", "none", *box.policy(f"fs {{ {random_rules(chance, top)} }}")]
    if chance.random() < 0.4:
        options += box.ceiling(f'fs {{ allow_read "$SYSTEM" {random_rules(chance, top)} }}')

    queries = [(kind, kind, path) for path in [*files, *links, shortcut] for kind in ("read", "write")]
    queries += [("write", chance.choice(["write", "os.mkdir"]), path) for path in absent]
    queries += [("write", "os.utime", path) for path in files[::3]]
    results = outcomes(box, [f"{function}('{path}')" for _, function, path in queries], *options)
    for (kind, function, path), result in zip(queries, results):
        answer = box.explain(*options, kind, path)
        # Without a view, a link that has no grant may still be followed.
        if box.backend == "landlock" and result == "ok" and answer["reason"].startswith("no grant"):
            answer = box.explain(*options, kind, path.resolve())
        allowed = answer["decision"] == "allow" and "missing at launch" not in (answer["note"] or "")
        assert allowed == (result == "ok"), (seed, function, path, result, answer)
    return {(function, result == "ok") for (_, function, _), result in zip(queries, results)}


@pytest.mark.every_abi
def test_explain_agrees_with_the_attempt(box):
    seeds = range(SEEDS if box.backend == "namespaces" else SEEDS // 2)
    seen = set().union(*(compare(box, seed) for seed in seeds))
    assert seen >= {(function, allowed) for function in ("read", "write") for allowed in (True, False)}


@pytest.mark.parametrize("by_ceiling", [False, True])
def test_a_link_that_a_pattern_grants_leads_to_other_grants_only(box, by_ceiling):
    top = box.mkdir("top")
    inner = box.link(top / "inner", box.write(top / "file", "text"))
    outer = box.link(top / "outer", box.write("secret", "dummy"))
    pattern = f'fs {{ allow_read ["$SYSTEM", "{top}/*"] }}'
    options = ["-p", "none", *(["--read", top, *box.ceiling(pattern)] if by_ceiling else box.policy(pattern))]
    results = outcomes(box, [f"read('{inner}')", f"read('{outer}')"], *options)
    assert [result == "ok" for result in results] == [True, False]
    assert [box.explain(*options, "read", link)["decision"] for link in (inner, outer)] == ["allow", "deny"]


def test_explain_notes_that_a_ceilings_grant_is_missing(box):
    present, absent = box.write("present", "text"), box.workspace / "absent"
    ceiling = box.ceiling(f'fs {{ allow_read ["$SYSTEM", "$WORKSPACE"] '
                          f'allow_write ["{present}", "{absent}"] }}')
    options = ["-p", "none", *box.policy('fs { allow_write "$WORKSPACE" }'), *ceiling]
    results = outcomes(box, [f"write('{present}')", f"write('{absent}')"], *options)
    assert [result == "ok" for result in results] == [True, False]
    assert box.explain(*options, "write", present)["note"] is None
    assert "missing at launch" in box.explain(*options, "write", absent)["note"]
