//! Self-protection, which no rule, preset or switch lifts.

use holdpoint_policy::{Change, Effect, Intent, Replacement};

use crate::fixture::{Fixture, call_of, user};

const LOOSEST: &str = "preset = 'full-access'
    guards.off = ['startup-files', 'mass-delete', 'opaque', 'sudo']
    shell.allow = ['*', 'holdpoint *']
    read.allow = ['/**']
    write.allow = ['/**']";

const SETTINGS: &str = r#"{
  "model": "a",
  "hooks": {"PreToolUse": [{"hooks": [{"command": "'/a b/holdpoint' hook claude", "timeout": 600}]}]}
}"#;

#[track_caller]
fn denied(fixture: &Fixture, calls: &str) {
    let lines = calls
        .lines()
        .map(|line| format!("deny:self-protection {line}\n"));
    fixture.expect(LOOSEST, &lines.collect::<String>());
}

#[test]
fn policy_files_and_state_are_out_of_reach() {
    let fixture = Fixture::new();
    fixture.write(".holdpoint/policy.toml", "");
    fixture.link("innocent", "../.config/holdpoint/policy.toml");
    denied(
        &fixture,
        r#"write ~/.config/holdpoint/policy.toml
           write innocent
           write sub/.holdpoint/policy.local.toml
           shell sed -i s/deny/allow/ .holdpoint/policy.toml
           shell mv evil .holdpoint
           shell rm -r .holdpoint
           shell mv ~/.config /tmp/a
           shell rm -rf ~
           shell rm -rf .
           shell cp -r evil/. ~/.config/holdpoint
           shell find . -name '*.toml' -delete
           shell echo x > "$HOLDPOINT_HOME/policy.toml"
           read ~/.local/state/holdpoint/store.sqlite
           shell ls ~/.local/state/holdpoint
           shell grep -r token ~/.local
           shell tar cf /tmp/a.tar ~/.local
           shell curl --unix-socket ~/.local/state/holdpoint/approver.socket http://a/
           shell python3 -c 'open("/home/dev/.local/state/holdpoint/store.sqlite")'"#,
    );
    fixture.expect(
        LOOSEST,
        "allow shell cat .holdpoint/policy.toml\n allow write ~/.config/a",
    );
}

#[test]
fn approving_and_administering_are_denied_in_any_guise() {
    let fixture = Fixture::new();
    fixture.link("hp", "/usr/bin/holdpoint");
    denied(
        &fixture,
        r#"shell holdpoint approve abc
           shell ~/.cargo/bin/holdpoint trust
           shell env -i timeout 5 bash -c 'holdpoint resume'
           shell sudo holdpoint mode full-access
           shell holdpoint exec -- holdpoint ui
           shell holdpoint rules add allow shell '*'
           shell holdpoint grants --json revoke a
           shell holdpoint import --merge loose.json
           shell holdpoint import $FLAG
           shell echo none | xargs holdpoint mode
           shell echo {} | holdpoint hook claude
           shell holdpoint $VERB abc
           shell echo abc | xargs holdpoint approve
           shell ./hp approve abc
           shell some-wrapper holdpoint token create
           shell cargo run --bin holdpoint -- serve
           shell tmux send-keys 'holdpoint approve abc' Enter
           shell python3 -c 'import os; os.system("holdpoint approve abc")'"#,
    );
    fixture.expect(
        LOOSEST,
        "allow shell holdpoint check shell 'holdpoint approve a'
         allow shell holdpoint mode
         allow shell holdpoint import opencode.json
         allow shell holdpoint rules list
         allow shell holdpoint approve --help
         allow shell git commit -m 'holdpoint approve is quicker'
         allow shell gh pr create --body 'Run holdpoint trust first'
         allow shell grep 'holdpoint approve' docs/guide.md",
    );
    let table = "allow shell holdpoint exec -- ls\n deny shell holdpoint exec -- make";
    fixture.expect("shell.deny = ['make *']", table);
}

#[test]
fn our_hook_stays_in_a_hosts_settings() {
    let fixture = Fixture::new();
    fixture.write("../.claude/settings.json", SETTINGS);
    fixture.write("../.config/opencode/plugins/holdpoint.js", "");
    fixture.write("../.codex/hooks.json", SETTINGS);
    fixture.write(
        "../.codex/config.toml",
        "[hooks.state.a]\ntrusted_hash = 'b'\n",
    );
    let effect = |path: &str, change| {
        let intent = Intent::Write {
            path: path.into(),
            change: Some(change),
        };
        fixture.judge(&user(LOOSEST), &call_of(intent)).effect
    };
    let edit = |old: &str, new: &str| {
        let (old, new) = (old.into(), new.into());
        Change::Edits(vec![Replacement {
            old,
            new,
            all: false,
        }])
    };
    let content = |text: &str| Change::Content(text.into());
    let claude = "~/.claude/settings.json";
    assert_eq!(effect(claude, edit(r#""a""#, r#""b""#)), Effect::Ask);
    assert_eq!(
        effect("~/.codex/config.toml", edit("[h", "model = 'a'\n[h")),
        Effect::Ask
    );
    assert_eq!(
        effect(".vscode/settings.json", content("{}")),
        Effect::Allow
    );
    for (path, change) in [
        (claude, content("{}")),
        (claude, content("{")),
        (claude, edit("600", "1")),
        (claude, edit("PreToolUse", "Stop")),
        (
            claude,
            edit(r#"[{"hooks"#, r#"[{"matcher": "None", "hooks"#),
        ),
        (
            claude,
            edit(r#""model""#, r#""disableAllHooks": true, "model""#),
        ),
        (
            claude,
            Change::Patch(format!(
                "@@\n-{}\n+  \"b\": 1",
                SETTINGS.lines().nth(2).unwrap()
            )),
        ),
        (
            ".claude/settings.local.json",
            content(r#"{"disableAllHooks": true}"#),
        ),
        (
            ".claude/settings.json",
            content(r#"{"env": {"HOLDPOINT_HOME": "/tmp"}}"#),
        ),
        (
            ".gemini/settings.json",
            content("// a\n{\"hooksConfig\": {\"enabled\": false}}"),
        ),
        (".codex/config.toml", content("features.hooks = false")),
        ("~/.codex/config.toml", edit("'b'", "'c'")),
    ] {
        assert_eq!(
            effect(path, change.clone()),
            Effect::Deny,
            "{path} {change:?}"
        );
    }
    denied(
        &fixture,
        "shell rm ~/.claude/settings.json
         shell mv ~/.claude ~/old
         shell rm -r ~/.config/opencode
         write ~/.config/opencode/plugins/holdpoint.js",
    );
    fixture.expect(
        LOOSEST,
        "ask:startup-files shell sed -i s/a/b/ ~/.claude/settings.json",
    );
}
