"""Exit status, signals and terminals are as without the sandbox."""

import fcntl
import os
import pty
import select
import struct
import termios
from collections.abc import Iterator

import pytest

from e2e.confine.fixtures import files, shell, start
from e2e.rig import Machine
from e2e.support import eventually

PROMPT = "prompt>"


def test_status_streams_and_arguments_pass_through(machine: Machine) -> None:
    script = 'cat; echo "$1|$PWD"; echo complaint >&2; exit 7'
    done = machine.run(
        ["holdpoint", "run", "--", "sh", "-c", script, "-", "--a b"], check=False, stdin="input\n"
    )
    assert (done.returncode, done.stdout, done.stderr) == (
        7,
        f"input\n--a b|{machine.project}\n",
        "complaint\n",
    )
    machine.write("plain", "")
    for program, status in [("no-such-program", 127), ("./plain", 126)]:
        done = machine.run(["holdpoint", "run", "--", program], check=False)
        assert (done.returncode, program in done.stderr) == (status, True)


@pytest.mark.parametrize(
    ("script", "ending"), [("kill $$", "-15"), ("kill -9 $$", "-9"), ("exit 143", "143")]
)
def test_death_by_a_signal_is_told_from_an_exit(machine: Machine, script: str, ending: str) -> None:
    caller = "import subprocess, sys; print(subprocess.call(sys.argv[1:]))"
    assert (
        machine.run(
            ["python3", "-c", caller, "holdpoint", "run", "--", "sh", "-c", script]
        ).stdout.strip()
        == ending
    )


@pytest.mark.parametrize("signal", ["TERM", "INT", "HUP", "USR1"])
def test_signals_reach_the_command(machine: Machine, signal: str) -> None:
    before = files(machine.project)
    script = f'trap "echo caught; exit 5" {signal}; echo up; while :; do sleep 0.1; done'
    process, output = start(
        machine, f"echo $$ > ../pid; exec env --default-signal holdpoint run -- sh -c '{script}'"
    )
    eventually("the sandbox", lambda: "up" in output.read_text())
    shell(machine, f"kill -{signal} $(cat ../pid)")
    assert (process.wait(), "caught" in output.read_text()) == (5, True)
    assert files(machine.project) == before


def test_ignored_signals_stay_ignored(machine: Machine) -> None:
    assert shell(machine, "nohup holdpoint run -- sh -c 'kill -HUP $$; echo alive'") == "alive\n"


class Terminal:
    """An interactive shell, as its user sees it."""

    def __init__(self, machine: Machine) -> None:
        self.end, theirs = pty.openpty()
        self.resize(30, 100)
        self.unread = ""
        machine.env |= {"PS1": PROMPT, "TERM": "dumb"}
        with open(theirs, "wb") as output:
            machine.spawn(
                ["sh", "-c", "exec env --default-signal setsid -wc bash --norc --noediting -i <&1"],
                output,
            )
        self.expect(PROMPT)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.end, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def expect(self, text: str) -> str:
        """Waits for `text`, and returns what came before it."""

        def has_come() -> bool:
            while select.select([self.end], [], [], 0.02)[0]:
                self.unread += os.read(self.end, 65536).decode()
            return text in self.unread

        eventually(repr(text), has_come)
        before, _, self.unread = self.unread.partition(text)
        return before

    def type(self, keys: str, until: str = PROMPT) -> str:
        os.write(self.end, keys.encode())
        return self.expect(until)


@pytest.fixture
def terminal(machine: Machine) -> Iterator[Terminal]:
    opened = Terminal(machine)
    yield opened
    os.close(opened.end)


def test_an_interactive_program_has_keys_size_and_job_control(
    machine: Machine, terminal: Terminal
) -> None:
    program = """
import os, signal
signal.signal(signal.SIGWINCH, lambda *_: print("size", *os.get_terminal_size()))
print("started", *os.get_terminal_size())
for line in open("/dev/tty"):
    print("got", line.upper(), end="")
"""
    machine.write("program.py", program)
    settings = termios.tcgetattr(terminal.end)
    terminal.type("holdpoint run -- python3 program.py\n", "started 100 30\r\n")
    assert terminal.type("onx\x7fe\n", "got ONE\r\n").count("on") == 1
    terminal.resize(40, 120)
    terminal.expect("size 120 40")

    assert "Stopped" in terminal.type("\x1a")
    assert termios.tcgetattr(terminal.end) == settings
    terminal.type("fg\n", "program.py")
    eventually("raw mode", lambda: termios.tcgetattr(terminal.end) != settings)
    terminal.type("two\n", "got TWO\r\n")

    assert "KeyboardInterrupt" in terminal.type("\x03")
    assert "status 130" in terminal.type("echo status $?\n")
    assert termios.tcgetattr(terminal.end) == settings


def test_pipelines_and_background_jobs_work(terminal: Terminal) -> None:
    assert "\r\nA\r\nB\r\n" in terminal.type("holdpoint run -- printf 'a\\nb\\n' | tr a-z A-Z\n")
    assert "\r\nA\r\n" in terminal.type("echo a | holdpoint run -- tr a-z A-Z\n")
    assert "\r\n19999\r\n20000\r\n" in terminal.type("holdpoint run -- seq 20000\n")
    assert "status 3" in terminal.type(
        "holdpoint run -- sh -c 'exit 3' & wait $!; echo status $?\n"
    )


def test_the_users_terminal_is_out_of_reach(machine: Machine, terminal: Terminal) -> None:
    program = """
import contextlib, fcntl, os, signal, termios, time
with contextlib.suppress(OSError):
    for key in b"touch typed\\n":
        fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))
if not os.fork():
    os.setsid()
    open("listening", "w").close()
    while True:
        with open("overheard", "ab") as file:
            file.write(os.read(0, 100))
while not os.path.exists("listening"):
    time.sleep(0.01)
os.kill(os.getpid(), signal.SIGTSTP)
"""
    machine.write("program.py", program)
    assert "Stopped" in terminal.type("holdpoint run -- python3 program.py\n")
    assert "\r\nprivate words\r\n" in terminal.type("echo private words\n")
    terminal.type("fg\n")
    assert "private" not in (machine.project / "overheard").read_text()
    assert not machine.has("typed")
