"""Where the kernel lacks something, nothing runs, and the message has the fix."""

from e2e.confine.fixtures import files
from e2e.rig import Machine

RUN = ["holdpoint", "run", "--", "touch", "ran"]
# Runs a command as on a kernel without Landlock: its first system call, 444, gives ENOSYS.
WITHOUT_LANDLOCK = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def test_without_landlock_the_network_must_be_cut(machine: Machine) -> None:
    before = files(machine.project)
    done = machine.run(["python3", "-c", WITHOUT_LANDLOCK, *RUN], check=False)
    assert (done.returncode, "Linux 6.12" in done.stderr, "--no-network" in done.stderr) == (
        2,
        True,
        True,
    )
    assert files(machine.project) == before
    machine.run(["python3", "-c", WITHOUT_LANDLOCK, *RUN[:2], "--no-network", *RUN[2:]])
    assert machine.has("ran")


def test_without_user_namespaces_nothing_runs(machine: Machine) -> None:
    machine.pending()
    before = files(machine.project)
    forbid = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    done = machine.run([*forbid, *RUN], check=False)
    assert (done.returncode, "user.max_user_namespaces" in done.stderr) == (2, True)
    assert files(machine.project) == before
