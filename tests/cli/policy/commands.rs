//! `mode`, `rules`, `lint`, `test` and `schema`.

use std::fs;

use super::{ALLOW, ASK, DENY, PROJECT_FILE, shell};
use crate::support::World;

#[test]
fn the_mode_is_shown_and_set_for_all_agents_or_one() {
    let world = World::new();
    assert!(world.ok(&["mode"]).starts_with("approve-for-me\n"));
    world.ok(&["mode", "full-access"]);
    world.ok(&["mode", "require-approval", "--profile", "codex"]);
    assert_eq!(shell(&world, "make"), ALLOW);
    assert_eq!(
        world
            .run(&["check", "--agent", "codex", "shell", "ls"])
            .code,
        ASK
    );
    assert!(
        world
            .ok(&["mode"])
            .contains("profile codex: require-approval")
    );
    world.ok(&["rules", "add", "deny", "shell", "make *"]);
    assert!(
        world
            .ok(&["mode"])
            .starts_with("custom (rules on top of full-access)")
    );
    assert_eq!(world.run(&["mode", "yolo"]).code, 2);
}

#[test]
fn rules_are_added_listed_and_removed_without_a_trace() {
    let text = "# Mine\n[shell]\nallow = [\n  \"ls *\", # fine\n]\n";
    let world = World::new();
    let real = world.write(world.home.join("dotfiles/policy.toml"), text);
    fs::create_dir_all(&world.holdpoint).unwrap();
    std::os::unix::fs::symlink(&real, world.holdpoint.join("policy.toml")).unwrap();

    world.ok(&["rules", "add", "allow", "shell", "make *"]);
    world.ok(&[
        "rules", "add", "deny", "read", "*.csv", "--except", "a.csv", "--reason", "Data.",
    ]);
    assert_eq!(
        ["make", "cat a.csv", "cat b.csv"].map(|c| shell(&world, c)),
        [ALLOW, ALLOW, DENY]
    );
    assert!(world.ok(&["rules"]).contains("*.csv except a.csv"));
    let listed = world.json(&["rules", "list", "--json"]);
    assert_eq!(
        (&listed[1]["pattern"], &listed[1]["line"]),
        (&"make *".into(), &5.into())
    );
    assert_eq!(
        world
            .run(&["check", "write", "~/dotfiles/policy.toml"])
            .code,
        DENY
    );

    world.ok(&["rules", "remove", "allow", "shell", "make *"]);
    world.ok(&["rules", "remove", "deny", "read", "*.csv"]);
    assert_eq!(
        world
            .run(&["rules", "remove", "deny", "read", "*.csv"])
            .code,
        2
    );
    assert_eq!(
        world.run(&["rules", "add", "deny", "shell", "a | b"]).code,
        2
    );
    assert_eq!(fs::read_to_string(real).unwrap(), text);
    assert!(
        world
            .ok(&["rules", "add", "allow", "shell", "bash *"])
            .contains("any code")
    );
}

#[test]
fn rules_added_at_once_are_all_kept() {
    let world = World::new();
    let add = |number| world.spawn(&["rules", "add", "deny", "tool", &format!("a/{number}")]);
    let adding: Vec<_> = (0..8).map(add).collect();
    assert!(adding.into_iter().all(|running| running.finish().code == 0));
    assert_eq!(
        world
            .json(&["rules", "list", "--json"])
            .as_array()
            .unwrap()
            .len(),
        8
    );
}

#[test]
fn lint_looks_across_files() {
    let world = World::with_policy("shell.deny = ['docker *']");
    assert_eq!(world.ok(&["lint"]), "Rules: 1. Findings: 0.\n");
    world.write(
        PROJECT_FILE,
        "[shell]\nallow = [\n'docker ps',\n'python *',\n]",
    );
    let linted = world.run(&["lint"]);
    assert_eq!(linted.code, 1);
    for expected in [":3: shadowed: allow shell `docker ps`", ":4: too-broad"] {
        assert!(linted.stdout.contains(expected), "{linted:?}");
    }
}

#[test]
fn tests_give_the_same_result_on_every_machine() {
    let world = World::with_policy("shell.deny = ['make *']");
    assert_eq!(world.run(&["test"]).code, 2);
    let file = "shell.allow = ['make *', 'git push *']
        [[test]]\nshell = ['make', 'make all']\nexpect = 'allow'
        [[test]]\nshell = 'git push'\ntainted = true\nexpect = 'ask'\n";
    world.write(PROJECT_FILE, file);
    assert_eq!(world.ok(&["test"]), "3 passed, 0 failed.\n");
    world.write(
        PROJECT_FILE,
        &format!("{file}[[test]]\nread = '.env'\nexpect = 'deny'"),
    );
    let tested = world.run(&["test"]);
    assert_eq!(tested.code, 1);
    assert!(
        tested
            .stdout
            .contains(":10: read .env: expected deny, got ask"),
        "{tested:?}"
    );
}

#[test]
fn the_schema_describes_the_file() {
    let schema = World::new().json(&["schema"]);
    for key in ["preset", "shell", "rule", "profile", "timeout_secs", "mcp"] {
        assert!(schema["properties"][key].is_object(), "{key}");
    }
}
