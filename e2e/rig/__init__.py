"""Runs the real agent hosts offline, against a scripted model.

with Machine(tools, binary) as machine:
    CLAUDE.configure(machine)
    machine.holdpoint("init", "--yes")
    run = CLAUDE.start(machine, [CLAUDE.shell("touch marker")])
    machine.holdpoint("approve", machine.request()["id"])
    results = run.finish()
"""

from rig.hosts import CLAUDE, CODEX, GEMINI, HOSTS, OPENCODE, Host, Run, Step
from rig.machine import Machine, eventually

__all__ = ["CLAUDE", "CODEX", "GEMINI", "HOSTS", "OPENCODE", "Host", "Machine", "Run", "Step", "eventually"]
