//! `holdpoint check`.

use serde_json::{Value, json};

use super::{ALLOW, ASK, DENY, PROJECT_FILE, shell};
use crate::support::World;

#[test]
fn an_explanation_names_each_action_and_its_rule() {
    let world = World::with_policy("[shell]\nallow = ['cargo test *']\nask = ['git push *']\n");
    let checked = world.run(&["check", "shell", "cargo test > out.log; git push"]);
    assert_eq!(checked.code, ASK);
    for expected in [
        "ask\n  allow  shell  cargo test\n",
        "The rule `cargo test *` allows it. [~/holdpoint/policy.toml:2]",
        "  allow  write  out.log\n",
        "  ask    shell  git push\n",
        "[~/holdpoint/policy.toml:3]",
        "\"Always\" would save: shell git push *",
    ] {
        assert!(checked.stdout.contains(expected), "{}", checked.stdout);
    }
    assert_eq!(world.daemon(), None);
}

#[test]
fn what_an_agent_wrote_stays_text() {
    let checked = World::new().run(&["check", "tool", "a\u{1b}[2J\u{202e}\nb"]);
    assert!(checked.stdout.contains("[2J") && !checked.stdout.contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn a_tool_is_understood_as_its_door_would() {
    let world = World::with_policy("tool.allow = ['fs/*']\nwrite.deny = ['*.lock']");
    let code = |rest: &[&str]| world.run(&[&["check", "tool"], rest].concat()).code;
    let lock = json!({"path": world.project.join("a.lock"), "content": ""}).to_string();
    assert_eq!([code(&["TodoWrite"]), code(&["Unheard"])], [ALLOW, ASK]);
    assert_eq!(code(&["fs/write_file"]), ALLOW);
    assert_eq!(code(&["fs/write_file", "--args", &lock]), DENY);
}

#[test]
fn a_batch_answers_every_line_in_its_place() {
    let world = World::with_policy("read.deny = ['a']");
    let input = "\u{feff}{\"kind\":\"shell\",\"input\":\"ls\"}\r\n\n\
                 {\"kind\":\"read\",\"input\":\"a\",\"id\":1}\nnonsense\n\
                 {\"kind\":\"shell\",\"input\":\"cargo build -q\"}";
    let checked = world.run_with_input(&["check", "--batch"], input);
    let answers = checked
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let answers: Vec<Value> = answers.collect();
    let verdicts: Vec<&Value> = answers.iter().map(|answer| &answer["verdict"]).collect();
    assert_eq!(verdicts, ["allow", "deny", "deny", "ask"]);
    assert_eq!(
        answers[3]["remember"],
        json!([{"kind": "shell", "pattern": "cargo build *"}])
    );
    assert!(
        checked.code == 2 && checked.stderr.contains("line 4"),
        "{checked:?}"
    );
}

#[test]
fn a_named_file_replaces_the_others_and_is_trusted_and_protected() {
    let world = World::with_policy("shell.deny = ['make *']");
    world.write(PROJECT_FILE, "shell.deny = ['make *']");
    world.write("try.toml", "shell.allow = ['make *']");
    let code = |kind, input| {
        world
            .run(&["check", "--policy", "try.toml", kind, input])
            .code
    };
    assert_eq!(
        [code("shell", "make"), code("write", "try.toml")],
        [ALLOW, DENY]
    );
}

#[test]
fn a_policy_that_does_not_load_denies_with_the_cause() {
    let world = World::with_policy("[shell]\nalow = ['ls']\n");
    let denied = |arguments: &[&str], cause: &str| {
        let checked = world.run(&[&["check"], arguments, &["shell", "echo"]].concat());
        assert!(
            checked.code == DENY && checked.stdout.contains(cause),
            "{checked:?}"
        );
    };
    denied(&[], "policy.toml:2: unknown key `alow`");
    denied(&["--policy", "missing.toml"], "missing.toml: can't be read");
    denied(&["--policy", "/dev/zero"], "not a regular file");
    std::fs::write(world.holdpoint.join("policy.toml"), b"\xff\xfep\0").unwrap();
    denied(&[], "UTF-8");
    std::fs::remove_file(world.holdpoint.join("policy.toml")).unwrap();
    std::os::unix::fs::symlink("gone.toml", world.holdpoint.join("policy.toml")).unwrap();
    denied(&[], "link to nothing");
}

#[test]
fn a_home_in_the_temp_folder_is_not_temporary() {
    let world = World::new();
    assert_eq!(shell(&world, "echo > ~/a"), ASK);
    assert_eq!(shell(&world, "echo > /tmp/a"), ALLOW);
}

#[test]
fn an_edit_applies_from_the_next_call() {
    let world = World::new();
    for (effect, code) in [("allow", 0), ("deny ", 4)].repeat(5) {
        world.set_policy(&format!("repeat = 'allow'\nshell.{effect} = ['true']"));
        assert_eq!(world.run(&["exec", "--", "true"]).code, code);
    }
    world.set_policy("");
    assert_eq!(world.run(&["exec", "--", "true"]).code, 0);
    world.write(PROJECT_FILE, "shell.deny = ['true']");
    assert_eq!(world.run(&["exec", "--", "true"]).code, 4);
}
