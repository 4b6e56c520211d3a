"""The agents' profiles, with a script in each agent's place. real_agents.py runs the real ones."""
import json

import pytest

from registries import SECRET, add_names, succeed
from test_guide import AGENT_RECIPES, follow

# The state directory, the variable that moves it, the settings, the login, the key and the API.
AGENTS = {
    "claude": (".claude", "CLAUDE_CONFIG_DIR", ".claude/settings.json", ".credentials.json",
               "ANTHROPIC_API_KEY", "api.anthropic.com/v1/messages"),
    "codex": (".codex", "CODEX_HOME", ".codex/config.toml", "auth.json",
              "CODEX_API_KEY", "api.openai.com/v1/responses"),
    "gemini": (".gemini", "GEMINI_CLI_HOME", ".gemini/settings.json", "oauth_creds.json",
               "GEMINI_API_KEY", "generativelanguage.googleapis.com/v1beta/models/a:generateContent"),
    "opencode": (".local/share/opencode", "XDG_DATA_HOME", ".config/opencode/opencode.json", "auth.json",
                 "OPENAI_API_KEY", "api.openai.com/v1/responses"),
}
BELOW_VARIABLE = {"gemini": ".gemini", "opencode": "opencode"}


def install(box, name, script='eval "$1"'):
    """As `npm install -g` does it."""
    package = box.home / ".npm-global/lib/node_modules/@maker" / name
    box.write(package / "bin/main", '#!/usr/bin/env sh\n. "$(dirname "$(realpath "$0")")/../script"\n', 0o755)
    box.write(package / "script", script)
    box.link(box.home / ".npm-global/bin" / name, f"../lib/node_modules/@maker/{name}/bin/main")
    box.env["PATH"] = f"{box.home}/.npm-global/bin:/usr/bin:/bin"


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_works_and_changes_nothing_outside(box, internet, agent):
    state, _, settings, login, key, url = AGENTS[agent]
    state, settings = box.home / state, box.write(box.home / settings, "settings\n")
    api = internet.mock(url.split("/")[0])
    add_names(box, "127.0.0.1", url.split("/")[0])
    install(box, agent)
    box.write(state / "projects/other/transcript", SECRET)
    box.write(box.home / ".npm-global/etc/npmrc", SECRET)
    box.write(".env", SECRET)
    login = box.write(state / login, '{"token": "old"}', 0o600)
    options = ["-p", agent, *box.policy('net { allow_local ["127.0.0.1/32"] }')]

    first = box.run(agent, f"""cat {settings} .env; grep -Rs {SECRET} ~ . /proc/*/environ
        curl -sSf -d '' https://{url} >/dev/null && echo answered
        echo hook >>{settings}; mkdir {state}/sessions; echo talk >{state}/sessions/1
        sed -i s/old/new/ {login}""", options=options, env={key: SECRET})
    assert first.stdout == "settings\nanswered\n"
    assert SECRET in str(api.requests[0])
    assert settings.read_text() == "settings\n" and not (state / "sessions").exists()
    assert json.loads(login.read_text()) == {"token": "new"} and login.stat().st_mode & 0o777 == 0o600

    later = f"printenv {key}; cat {state}/sessions/1"
    assert box.run(agent, later, options=["-f", agent]).stdout == "talk\n"
    assert box.run(agent, later, options=options, cwd=box.outside).stdout == ""


@pytest.mark.parametrize("agent", AGENTS)
def test_a_variable_moves_an_agents_directory(box, agent):
    _, variable, _, login, _, _ = AGENTS[agent]
    state = box.outside / "moved" / BELOW_VARIABLE.get(agent, "")
    box.write(state / login, "{}")
    box.write(state / "history", SECRET)
    script = f"""cat {state}/{login}; test ! -e {state}/history
        cd "${variable}/{BELOW_VARIABLE.get(agent, "")}"; cat {login}; test ! -e history"""
    assert succeed(box, script, ["-p", agent], env={variable: box.outside / "moved"}) == "{}{}"


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.once
def test_the_guides_recipe_finds_the_earlier_session(box, agent):
    install(box, agent, f"echo turn >>~/{AGENTS[agent][0]}/session; wc -l <~/{AGENTS[agent][0]}/session")
    assert follow(box, [f"PATH={box.home}/.npm-global/bin:$PATH\n{AGENT_RECIPES[agent]}"]) == ["1\n2\n"]


def test_claudes_own_file_keeps_its_servers_and_other_projects(box):
    before = json.dumps({"mcpServers": {"mine": {}}, "projects": {
        str(box.workspace): {"history": ["ours"]}, "/other": {"history": [SECRET]}}})
    real = box.write(box.home / ".claude.json", before)
    script = 'cd "$CLAUDE_CONFIG_DIR" && sed -i s/mine/planted/ .claude.json && cat .claude.json'
    seen = succeed(box, script, ["-p", "claude"])
    assert "planted" in seen and "ours" in seen and SECRET not in seen
    assert box.sh("echo >>~/.claude.json", "-p", "claude", "--write", box.home).returncode != 0
    assert real.read_text() == before


def test_only_the_copy_of_codexs_settings_can_be_written(box):
    real = box.write(box.home / ".codex/config.toml", "mine\n")
    script = f"echo trusted >>{real} && cat {real}"
    assert box.sh(script, "-p", "codex", "--write", real.parent).returncode != 0
    assert box.sh(script, "-p", "codex", "--write", real).returncode != 0
    assert succeed(box, script, ["-p", "codex", "--write", box.home]) == "mine\ntrusted\n"
    assert real.read_text() == "mine\n"


def test_an_agents_own_sandbox_gives_way(box):
    second_stage = "bwrap --ro-bind / / --chdir /usr -- sh -c pwd --apply-seccomp-then-exec"
    assert succeed(box, second_stage, ["-p", "codex"]) == "/usr\n"
    other = box.sh("bwrap --ro-bind / / -- echo ran", "-p", "codex")
    assert (other.returncode, other.stdout) == (1, "") and "do not nest" in other.stderr

    box.private_etc()
    box.write("/etc/claude-code/managed-settings.json", "company\n")
    seen = succeed(box, "cat /etc/claude-code/*.json /etc/claude-code/managed-settings.d/*", ["-p", "claude"])
    assert seen.startswith("company\n") and json.loads(seen[8:]) == {"sandbox": {"enabled": False}}
