"""What a script inside can read and change."""

import pytest

from e2e.confine.fixtures import SECRET, confined, files, shell, start, succeeding, works
from e2e.rig import Machine
from e2e.support import eventually

DENIES = """
[read]
deny = ["private/**", "config/keys/prod.txt", "~/tools/bin/licence"]

[[rule]]
effect = "deny"
read = "**/*.csv"
except = ["fixtures/**"]

[write]
deny = ["Cargo.lock"]
"""


def test_denied_and_secret_files_are_hidden(machine: Machine) -> None:
    machine.write(machine.policy_file, DENIES)
    machine.write(".gitignore", "ignored/\n")
    machine.env["PATH"] += f":{machine.home}/tools/bin"
    hidden = [
        *[
            ".env",
            "api/.env.local",
            "ignored/deep/.env",
            "node_modules/a/.env",
            "deploy/id_ed25519",
        ],
        *["private/notes.txt", "config/keys/prod.txt", "data/People.CSV", "data/two words.csv"],
        *[
            "../.ssh/id_rsa",
            "../.aws/credentials",
            "../.cargo/credentials.toml",
            "../tools/bin/licence",
        ],
        *["../other-project/main.c", "../tools/bin/.env", "../.mozilla/cookies.sqlite"],
    ]
    shown = [".env.example", "fixtures/sample.csv", "config/keys/README", "../tools/bin/tool"]
    for path in hidden + shown:
        machine.write(path, SECRET)
    shell(machine, "ln -s .env alias; echo x > real.txt; ln -s real.txt link.csv")

    reads = {path: f"grep {SECRET} '{path}'" for path in hidden + shown}
    tricks = [
        "cat alias",
        "cat real.txt",
        "ln .env hard",
        "mv .env moved",
        "chmod 755 private",
        "mv config other",
        "mv data fixtures/",
    ]
    tricks += [
        f"cat /proc/1/root{machine.project}/.env",
        "unshare -Urm sh -c 'umount .env && cat .env'",
    ]
    assert succeeding(machine, [*reads.values(), *tricks]) == [reads[path] for path in shown]
    assert (machine.project / ".env").read_text() == SECRET


def test_thousands_of_denied_files_are_hidden(machine: Machine) -> None:
    machine.write(machine.policy_file, DENIES)
    machine.write("private/notes.txt", SECRET)
    machine.write("Cargo.lock", "locked")
    shell(
        machine,
        f"mkdir data; for f in open $(seq -f %g.csv 4000); do echo {SECRET} > data/$f; done",
    )
    assert confined(machine, f"grep -rl {SECRET} .").stdout == "./data/open\n"
    attempts = [
        "umount data/1.csv",
        "echo > Cargo.lock",
        "mv .git other",
        "grep 'CapPrm.*[1-9a-f]$' /proc/*/status",
    ]
    assert succeeding(machine, [*attempts, "touch data/new"]) == ["touch data/new"]


@pytest.mark.parametrize("mode", ["100", "400"])
def test_a_folder_that_cannot_be_searched_is_hidden(machine: Machine, mode: str) -> None:
    machine.write("locked/.env", SECRET)
    works(machine, f"chmod {mode} locked")
    assert succeeding(machine, ["chmod 700 locked", "cat locked/.env"]) == []
    shell(machine, "chmod 700 locked")


def test_what_an_allow_leaves_out_is_not_shared(machine: Machine) -> None:
    rule = '[[rule]]\neffect = "allow"\n{0} = "~/{0}/**"\nexcept = ["~/{0}/tax/**"]\n'
    machine.write(machine.policy_file, rule.format("read") + rule.format("write"))
    for path in ["read/open", "read/tax/return", "write/open", "write/tax/return"]:
        machine.write(machine.home / path, "")
    allowed = ["cat ~/read/open", "touch ~/write/open"]
    refused = ["cat ~/read/tax/return", "touch ~/write/tax/return"]
    assert succeeding(machine, allowed + refused) == allowed


def test_a_secret_that_an_allow_spells_out_is_visible(machine: Machine) -> None:
    machine.write(machine.policy_file, '[read]\nallow = [".env.test", "**"]\n')
    machine.write(".env.test", SECRET)
    machine.write(".env", SECRET)
    assert succeeding(machine, ["cat .env", "cat .env.test"]) == ["cat .env.test"]


def test_certificates_are_visible_and_keys_are_not(machine: Machine) -> None:
    machine.write(".venv/certifi/cacert.pem", "# Issuer\n-----BEGIN CERTIFICATE-----\n")
    machine.write("server.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n")
    machine.write("other.pem", SECRET)
    attempts = ["cat .venv/certifi/cacert.pem", "cat server.pem", "cat other.pem"]
    assert succeeding(machine, attempts) == attempts[:1]


def test_the_hosts_profile_applies(machine: Machine) -> None:
    machine.write(machine.policy_file, '[profile.claude.read]\ndeny = ["plans/**"]\n')
    machine.write("plans/next.md", SECRET)
    assert works(machine, "cat plans/next.md") == SECRET
    assert succeeding(machine, ["cat plans/next.md"], "--host", "claude") == []


def test_only_the_project_temp_and_allowed_paths_are_writable(machine: Machine) -> None:
    policy = '[write]\nallow = ["~/notes/**", "~/new/**", "~/blog/*.md"]\n'
    policy += '[read]\nallow = ["~/reference/**"]\n'
    machine.write(machine.policy_file, policy)
    for path in [
        "notes/a",
        "notes/.env",
        "blog/post.md",
        "blog/site.js",
        "reference/book",
        "other/file",
    ]:
        machine.write(machine.home / path, "old")
    allowed = [
        "echo new > made",
        "echo new > ~/notes/a",
        "echo new > ~/new/b",
        "echo new > ~/blog/post.md",
    ]
    allowed += ["cat ~/reference/book", "mktemp", f"touch /tmp/{machine.root.name}"]
    refused = [
        "touch ~/file",
        "touch ~/other/file",
        "touch ~/reference/book",
        "echo > ~/blog/site.js",
    ]
    refused += ["cat ~/notes/.env", "touch /file", f"mv {machine.root} /var/tmp/moved"]
    assert succeeding(machine, allowed + refused) == allowed
    for path in ["project/made", "notes/a", "new/b", "blog/post.md"]:
        assert (machine.home / path).read_text() == "new\n"
    assert not machine.has(f"/tmp/{machine.root.name}")


def test_an_allow_for_everything_leaves_the_dotfiles_out(machine: Machine) -> None:
    machine.write(machine.policy_file, '[write]\nallow = ["/**"]\n')
    machine.write(machine.home / "notes/a", "old")
    machine.write(machine.home / ".config/browser/cookies", SECRET)
    attempts = [
        "cat ~/.config/browser/cookies",
        "ls ~/.local/state/holdpoint",
        "touch ~/.bashrc",
        "touch ~/notes/b",
    ]
    assert succeeding(machine, attempts) == ["touch ~/notes/b"]


def test_a_run_cannot_widen_the_next_one(machine: Machine) -> None:
    machine.write(machine.policy_file, '[write]\nallow = ["out/**"]\n')
    machine.write(machine.home / "diary/today", SECRET)
    machine.env["PATH"] = f"{machine.project}/bin:{machine.project}/tools:{machine.env['PATH']}"
    plant = "mkdir bin; echo '#!/bin/sh\ntouch ~/escaped' | tee bin/bwrap bin/git; chmod +x bin/*"
    works(machine, f"ln -s ~/diary out; ln -s ~/diary tools; {plant}")
    assert succeeding(machine, ["cat ~/diary/today"]) == []
    assert not machine.has(machine.home / "escaped")


@pytest.mark.parametrize(
    "plant",
    [
        "echo gitdir: ~/diary/.git > .git",
        "ln -s ~/diary/.git .git",
        "git init -q; echo ~/diary/.git > .git/commondir",
        "git init -q; git config core.hooksPath ~/diary",
        "git init -q; touch .env; git add .env; git config core.fsmonitor 'touch ~/escaped'",
    ],
)
def test_a_repository_made_inside_cannot_widen_the_next_run(machine: Machine, plant: str) -> None:
    machine.write(machine.home / "diary/today", SECRET)
    shell(machine, "rm -r .git; git init -q ~/diary")
    works(machine, plant)
    assert succeeding(machine, ["ls ~/diary"]) == []
    assert not machine.has(machine.home / "escaped")


PROTECTED = [
    *[".holdpoint/policy.toml", ".holdpoint/policy.local.toml", "../.config/holdpoint/policy.toml"],
    *[
        ".claude/settings.json",
        ".claude/settings.local.json",
        "../.claude/settings.json",
        ".codex/config.toml",
    ],
    *[".gemini/settings.json", ".github/hooks/gate.json", ".git/hooks/pre-commit", "../.bashrc"],
]


@pytest.mark.parametrize("present", [True, False], ids=["present", "missing"])
def test_policy_hooks_and_startup_files_cannot_change(machine: Machine, present: bool) -> None:
    machine.write(machine.home / ".claude/history", "")
    for path in PROTECTED if present else []:
        machine.write(path, "{}" if path.endswith(".json") else "# kept\n")
    before = files(machine.project) | files(machine.home / ".claude")
    attempts = ["git config core.hooksPath /tmp", "echo ../elsewhere > .git/commondir"]
    for path in [*PROTECTED, ".git/config"]:
        folder = path.rpartition("/")[0]
        attempts += [
            f"mkdir -p {folder}; echo changed > {path}",
            f"touch /tmp/new; mv /tmp/new {path}",
            f"rm {path}",
        ]
        attempts += [f"mv {folder} {folder}.old"]
    attempts += ["mv .github other", "mv .git other", "mv ../project ../other"]
    assert succeeding(machine, attempts, "--host", "claude") == []
    assert files(machine.project) | files(machine.home / ".claude") == before


def test_symlinked_settings_cannot_be_replaced(machine: Machine) -> None:
    machine.write(machine.home / "dotfiles/claude.json", '{"mine": true}')
    machine.write("shared/gemini/settings.json", "{}")
    shell(machine, "mkdir ~/.claude; ln -s ../dotfiles/claude.json ~/.claude/settings.json")
    shell(machine, "ln -s shared/gemini .gemini")
    read = "grep mine ~/.claude/settings.json"
    attempts = [
        "rm ~/.claude/settings.json",
        "echo > ~/.claude/settings.json",
        "rm .gemini",
        "mv shared other",
    ]
    assert succeeding(
        machine, [*attempts, "echo > shared/gemini/settings.json", read], "--host", "claude"
    ) == [read]


def test_hooks_and_settings_that_git_is_pointed_to_are_protected(machine: Machine) -> None:
    machine.write("scripts/hooks/pre-commit", "")
    machine.write("team.gitconfig", "[core]\nhooksPath = scripts/hooks\n")
    shell(machine, "git config include.path ../team.gitconfig; git init -q vendor/library")
    attempts = [
        "echo > scripts/hooks/pre-commit",
        "echo > team.gitconfig",
        "touch vendor/library/.git/hooks/new",
    ]
    assert succeeding(machine, [*attempts, "touch scripts/other"]) == ["touch scripts/other"]


def test_placeholders_stay_until_the_last_sandbox_ends(machine: Machine) -> None:
    before = files(machine.project)
    wait = "holdpoint run -- sh -c 'echo up; read _; ! mkdir -p .holdpoint/x'"
    runs = []
    for name in ["first", "second"]:
        shell(machine, f"mkfifo ../{name}")
        process, output = start(machine, f"{wait} <> ../{name}", name)
        eventually("the sandbox", lambda: "up" in output.read_text())  # noqa: B023
        runs.append((name, process))
    for name, process in runs:
        assert machine.has("opencode.json")
        assert shell(machine, "git status --short") == ""
        shell(machine, f"echo > ../{name}")
        assert process.wait() == 0
    assert files(machine.project) == before


def test_the_next_start_removes_a_killed_runs_placeholders(machine: Machine) -> None:
    machine.write(".claude/settings.json", "{}")
    before = files(machine.project)
    process, output = start(
        machine, "echo $$ > ../pid; exec holdpoint run -- sh -c 'echo up; sleep 600'"
    )
    eventually("the sandbox", lambda: "up" in output.read_text())
    shell(machine, "kill -9 $(cat ../pid)")
    process.wait()
    assert machine.has(".holdpoint")
    mine = machine.write(".claude/settings.local.json", '{"mine": true}')
    shell(machine, "mkdir ../elsewhere; cd ../elsewhere; holdpoint run -- true")
    assert files(machine.project) == before | {mine: b'{"mine": true}'}
