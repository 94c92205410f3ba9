//! `replay` and `suggest`, over a real log and over transcripts.

use serde_json::{Value, json};

use super::{ALLOW, shell};
use crate::support::World;

/// Makes a call that asks, and answers it.
fn answer(world: &World, command: &[&str], answer: &[&str]) {
    let running = world.spawn(&[&["exec", "--"], command].concat());
    world.ok(&[answer, &[&world.request()]].concat());
    running.finish();
}

fn suggested(report: &Value) -> Vec<(&str, u64)> {
    let rules = report["rules"].as_array().unwrap().iter();
    rules
        .map(|rule| {
            (
                rule["pattern"].as_str().unwrap(),
                rule["removes"].as_u64().unwrap(),
            )
        })
        .collect()
}

#[test]
fn replay_shows_only_what_the_new_policy_changes() {
    let world = World::new();
    for command in ["ls", "ls", "pwd"] {
        world.ok(&["exec", "--", command]);
    }
    answer(&world, &["unheard-of", "a"], &["approve"]);
    answer(&world, &["granted"], &["approve", "--always"]);
    world.run(&["exec", "--", "granted"]);
    assert_eq!(
        world.ok(&["replay"]),
        "0 of 6 past verdicts would change.\n"
    );

    world.write(
        "new.toml",
        "shell = { allow = ['unheard-of *'], deny = ['ls *'] }",
    );
    let report = world.json(&["replay", "--policy", "new.toml", "--json"]);
    let show = |c: &Value| format!("{} {} {} {}", c["call"], c["was"], c["now"], c["count"]);
    let changes: Vec<String> = report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(show)
        .collect();
    assert_eq!(
        changes,
        [
            r#""unheard-of a" "ask" "allow" 1"#,
            r#""ls" "allow" "deny" 2"#
        ]
    );
    assert_eq!(world.run(&["replay", "--policy", "missing.toml"]).code, 2);
}

#[test]
fn suggestions_from_the_log_leave_out_what_was_refused() {
    let world = World::new();
    answer(&world, &["unheard-of"], &["approve"]);
    answer(&world, &["unheard-of"], &["approve"]);
    answer(&world, &["unwanted"], &["deny"]);
    let report = world.json(&["suggest", "--json"]);
    let rules = suggested(&report);
    assert!(
        matches!(rules[..], [(pattern, 2)] if pattern.starts_with("unheard-of")),
        "{report}"
    );
}

#[test]
fn transcripts_help_on_the_first_day() {
    let world = World::new();
    let line = |block| json!({"cwd": world.project, "message": {"content": [block]}}).to_string();
    let commands = [
        "cargo test -p a",
        "cargo test 2>&1 | tail",
        "cargo test --lib",
        "cargo fmt && cargo test",
        "ls",
        "sudo make install",
        "npm publish",
    ];
    let used = |(id, command): (usize, &&str)| {
        line(
            json!({"type": "tool_use", "id": id.to_string(), "name": "Bash", "input": {"command": command}}),
        )
    };
    let mut lines: Vec<String> = commands.iter().enumerate().map(used).collect();
    let refusal = "The user doesn't want to proceed with this tool use.";
    lines.push(line(
        json!({"type": "tool_result", "tool_use_id": "6", "content": refusal}),
    ));
    lines.push(r#"{"type": "tool_use", "half writ"#.to_owned());
    for session in ["first", "resumed"] {
        let path = world
            .home
            .join(format!(".claude/projects/a/{session}.jsonl"));
        world.write(path, &lines.join("\n"));
    }
    let report = world.json(&["suggest", "--json"]);
    assert_eq!(
        suggested(&report),
        [("cargo test *", 3), ("cargo fmt *", 1)]
    );

    let printed = world.ok(&["suggest", "--transcripts"]);
    assert!(printed.contains("4 of 6 prompts"), "{printed}");
    let command = printed
        .split("holdpoint ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    let words = shlex::split(command).unwrap();
    world.ok(&words.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(shell(&world, "cargo test"), ALLOW);
}
