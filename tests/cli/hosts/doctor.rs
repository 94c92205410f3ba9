//! `doctor` finds each way in which an agent can be left unprotected, and says what to do.

use super::init::{ok, read, run};
use super::{HOSTS, assert_says};
use crate::support::{BINARY, World};

#[test]
fn each_problem_comes_with_its_fix() {
    let world = World::new();
    ok(&world, &[&["init", "--yes"][..], &HOSTS].concat());
    let healthy = ok(&world, &["doctor"]);
    assert_says(&healthy, "it loads");
    assert_says(&healthy, "holdpoint watch");

    let edited =
        |file: &'static str, from: &str, to: &str| (file, read(&world, file).replace(from, to));
    let distrust = format!("{{{:?}: \"DO_NOT_TRUST\"}}", world.project);
    for ((file, text), what, fix) in [
        (
            ("../.claude/settings.json", "{}".to_owned()),
            "is not installed",
            "holdpoint init claude",
        ),
        (
            ("../.claude/settings.json", "{".to_owned()),
            "doesn't parse",
            "repair the file",
        ),
        (
            edited("../.claude/settings.json", "\"block\"", "\"continue\""),
            "has been edited",
            "holdpoint init claude",
        ),
        (
            edited("../.gemini/settings.json", BINARY, "/gone/holdpoint"),
            "doesn't run",
            "holdpoint init gemini",
        ),
        (
            edited("../.config/opencode/plugins/holdpoint.js", BINARY, "/gone"),
            "doesn't run",
            "holdpoint init opencode",
        ),
        (
            edited("../.codex/config.toml", "sha256:", "sha256:0"),
            "doesn't trust",
            "holdpoint init codex",
        ),
        (
            edited(
                "../.codex/config.toml",
                "trusted_hash",
                "enabled = false\ntrusted_hash",
            ),
            "doesn't trust",
            "holdpoint init codex",
        ),
        (
            (
                ".claude/settings.local.json",
                r#"{"disableAllHooks": true}"#.to_owned(),
            ),
            "settings.local.json",
            "remove `disableAllHooks`",
        ),
        (
            (
                ".codex/config.toml",
                "[features]\nhooks = false\n".to_owned(),
            ),
            "project/.codex",
            "remove `features.hooks`",
        ),
        (
            (
                ".gemini/settings.json",
                r#"{"hooksConfig": {"disabled": ["holdpoint"]}}"#.to_owned(),
            ),
            "project/.gemini",
            "remove `hooksConfig.disabled`",
        ),
        (
            ("../.gemini/trustedFolders.json", distrust),
            "runs no hooks there",
            "trust the folder",
        ),
        (
            ("../holdpoint/policy.toml", "\n[shel]\n".to_owned()),
            "policy.toml:2",
            "correct that line",
        ),
    ] {
        let before = if world.has(file) {
            read(&world, file)
        } else {
            String::new()
        };
        world.write(file, &text);
        let finished = run(&world, &["doctor"], "");
        assert_eq!(
            (finished.code, finished.stdout.matches("fix: ").count()),
            (1, 1),
            "{file}: {finished:?}"
        );
        assert_says(&finished.stdout, what);
        assert_says(&finished.stdout, fix);
        world.write(file, &before);
    }
}

#[test]
fn a_daemon_that_cannot_start_is_a_problem() {
    let world = World::new();
    world.write(
        world.holdpoint.join("state"),
        "a file where a folder should be",
    );
    let finished = run(&world, &["doctor"], "");
    assert_eq!(finished.code, 1);
    assert_says(&finished.stdout, "the daemon can't be started");
}
