"""Imported rules give the verdicts that the real tools give, but for the intended differences."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

import pytest

from e2e.rig import CLAUDE, OPENCODE, Machine, Run

# The programs `alpha` and `beta` only print their arguments.
COMMANDS = [
    "alpha",
    "alpha build --fast",
    "alpha builder",
    "alpha test",
    "alpha test unit",
    "alpha push origin",
    "alpha push dry",
    "alpha wipe",
    "alpha wipeout now",
    "beta one",
    "beta one two",
    "beta two --force",
    "alpha build && beta one",
    "alpha build && alpha wipe",
    "alpha build | beta three",
    "./bin/alpha wipe",
    "env alpha wipe",
]


@pytest.fixture
def machine() -> Iterator[Machine]:
    with Machine() as scratch:
        for name in ["alpha", "beta"]:
            for program in [scratch.binary.with_name(name), scratch.project / "bin" / name]:
                scratch.write(program, f'#!/bin/sh\necho "RAN {name} $*"\n')
                program.chmod(0o755)
        yield scratch


def differences(machine: Machine, file: Path, theirs: dict[str, str]) -> dict[str, tuple[str, str]]:
    """The commands on which we disagree, each with their verdict and ours."""
    exits = {0: "allow", 3: "ask", 4: "deny"}
    check = ["holdpoint", "check", "--policy", str(file), "shell"]
    ours = {
        command: exits[machine.run([*check, command], check=False).returncode] for command in theirs
    }
    assert set(theirs.values()) == set(exits.values())
    return {c: (theirs[c], ours[c]) for c in theirs if theirs[c] != ours[c]}


def add_settings(machine: Machine, file: Path, settings: dict[str, object]) -> None:
    machine.write(file, json.loads(file.read_text()) | settings)


def test_claude_code(machine: Machine) -> None:
    CLAUDE.configure(machine)
    file = machine.home / ".claude/settings.json"
    permissions = {
        "allow": [
            "Bash(alpha build:*)",
            "Bash(alpha test)",
            "Bash(alpha push dry)",
            "Bash(beta *)",
        ],
        "ask": ["Bash(alpha push *)", "Bash(beta * --force)"],
        "deny": ["Bash(alpha wipe*)", "Bash(beta one two)"],
    }
    add_settings(machine, file, {"permissions": permissions})
    results = CLAUDE.start(machine, [CLAUDE.shell(c) for c in COMMANDS], bypass=False).finish()
    theirs = {
        command: "allow" if "RAN" in result else "deny" if "has been denied" in result else "ask"
        for command, result in zip(COMMANDS, results, strict=True)
    }
    assert differences(machine, file, theirs) == {}


def test_opencode(machine: Machine) -> None:
    OPENCODE.configure(machine)
    file = machine.home / ".config/opencode/opencode.json"
    patterns = {
        "beta one *": "deny",
        "*": "allow",
        "alpha *": "ask",
        "alpha build *": "allow",
        "alpha test": "allow",
        "alpha wipe*": "deny",
        "alpha push *": "deny",
        "alpha push dry": "allow",
        "beta * --force": "ask",
    }
    add_settings(machine, file, {"permission": {"bash": patterns}})
    # A refused prompt ends a headless run, so its prompts are approved, and read from its log.
    argv = [*OPENCODE.argv(), "--print-logs"]
    run = Run(machine, argv, [OPENCODE.shell(command) for command in COMMANDS])
    results = run.finish()
    asked = [line for line in run.output().splitlines() if "message=asking" in line]

    def verdict(command: str, result: str) -> str:
        was_asked = any(json.dumps(json.dumps([command])) in line for line in asked)
        return "deny" if "RAN" not in result else "ask" if was_asked else "allow"

    theirs = {c: verdict(c, result) for c, result in zip(COMMANDS, results, strict=True)}
    assert differences(machine, file, theirs) == {
        "./bin/alpha wipe": ("allow", "deny"),
        "env alpha wipe": ("allow", "deny"),
    }


def test_codex(machine: Machine) -> None:
    file = machine.home / "default.rules"
    machine.write(
        file,
        'prefix_rule(pattern=["alpha", ["build", "test"]])\n'
        'prefix_rule(pattern=["alpha", "push"], decision="prompt")\n'
        'prefix_rule(pattern=["alpha", "push", "dry"], decision="allow")\n'
        'prefix_rule(pattern=["beta"], decision="allow")\n'
        'prefix_rule(pattern=["beta", "one", "two"], decision="forbidden")\n'
        'prefix_rule(pattern=["alpha", "wipe"], decision="forbidden")\n',
    )
    verdicts = {"allow": "allow", "prompt": "ask", "forbidden": "deny", None: "ask"}
    check = ["codex", "execpolicy", "check", "--rules", str(file), "--"]
    theirs = {
        command: verdicts[
            json.loads(machine.run([*check, *shlex.split(command)]).stdout).get("decision")
        ]
        for command in COMMANDS
    }
    assert differences(machine, file, theirs) == {
        "alpha build && alpha wipe": ("allow", "deny"),
        "./bin/alpha wipe": ("ask", "deny"),
        "env alpha wipe": ("ask", "deny"),
    }
