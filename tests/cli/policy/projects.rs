//! A project's files: trust, changes, breakage, worktrees and nesting.

use super::{ALLOW, ASK, DENY, PROJECT_FILE, run_in, shell};
use crate::support::World;

const RULES: &str = "[shell]\nallow = ['make *']\ndeny = ['curl *']\n";

fn with_project_rules() -> World {
    let world = World::new();
    world.write(PROJECT_FILE, RULES);
    world
}

#[test]
fn a_project_only_tightens_until_it_is_trusted() {
    let world = with_project_rules();
    world.write(".holdpoint/policy.local.toml", "shell.allow = ['just *']");
    let verdicts = || ["make", "just", "curl a"].map(|command| shell(&world, command));
    assert_eq!(verdicts(), [ASK, ASK, DENY]);
    assert!(world.ok(&["trust"]).contains("allow shell make *"));
    assert_eq!(verdicts(), [ALLOW, ALLOW, DENY]);
    world.ok(&["trust", "--revoke"]);
    assert_eq!(verdicts(), [ASK, ASK, DENY]);
}

#[test]
fn a_trusted_files_denies_outlast_a_change_and_the_user_is_told() {
    let world = with_project_rules();
    world.ok(&["trust"]);
    world.write(PROJECT_FILE, "shell.allow = ['make *', 'curl *']");
    let checked = world.run(&["check", "shell", "make"]);
    assert!(
        checked.code == ASK && checked.stderr.contains("holdpoint trust"),
        "{checked:?}"
    );
    assert_eq!(shell(&world, "curl --version"), DENY);
    std::fs::remove_dir_all(world.project.join(".holdpoint")).unwrap();
    assert_eq!(shell(&world, "curl --version"), DENY);
    world.ok(&["trust"]);
    assert_ne!(shell(&world, "curl --version"), DENY);
}

#[test]
fn our_own_edits_keep_trust_but_never_give_it() {
    let world = with_project_rules();
    let add = |pattern| world.ok(&["rules", "add", "--project", "allow", "shell", pattern]);
    assert!(add("just *").contains("not trusted"));
    assert_eq!([shell(&world, "just"), shell(&world, "make")], [ASK, ASK]);
    world.ok(&["trust"]);
    add("ninja *");
    assert_eq!(
        [shell(&world, "ninja"), shell(&world, "make")],
        [ALLOW, ALLOW]
    );
    world.ok(&["rules", "add", "--local", "allow", "shell", "tox *"]);
    assert_eq!(shell(&world, "tox"), ALLOW);
}

#[test]
fn a_broken_file_gives_way_to_its_last_good_copy() {
    let conflicted = format!("<<<<<<< HEAD\n{RULES}=======\n>>>>>>> topic\n");
    let world = World::new();
    world.write(PROJECT_FILE, &conflicted);
    assert_eq!(shell(&world, "ls"), DENY);
    assert_eq!(world.run(&["trust"]).code, 2);
    world.write(PROJECT_FILE, RULES);
    assert_eq!(shell(&world, "ls"), ALLOW);
    world.write(PROJECT_FILE, &conflicted);
    let verdicts = ["ls", "git merge --abort", "curl a"].map(|command| shell(&world, command));
    assert_eq!(verdicts, [ASK, ASK, DENY]);
    assert!(
        world
            .run(&["lint"])
            .stderr
            .contains("policy.toml:1: a merge conflict")
    );
}

#[test]
fn worktrees_share_trust_if_the_repository_owns_them() {
    let world = with_project_rules();
    world.ok(&["trust"]);
    let tree = world.home.join("tree");
    world.write(tree.join(PROJECT_FILE), RULES);
    let own = world.project.join(".git/worktrees/tree");
    world.write(tree.join(".git"), &format!("gitdir: {}\n", own.display()));
    let make = || run_in(&world, &tree, &["check", "shell", "make"]).code;
    world.write(own.join("gitdir"), "/elsewhere/.git\n");
    assert_eq!(make(), ASK);
    world.write(own.join("gitdir"), &format!("{}/.git\n", tree.display()));
    assert_eq!(make(), ALLOW);
}

#[test]
fn a_nested_project_inherits_denies_but_not_allows() {
    let world = World::new();
    world.write(
        PROJECT_FILE,
        &format!("{RULES}[write]\ndeny = ['vendor/lib/src/**']"),
    );
    world.ok(&["trust"]);
    world.write("vendor/lib/.git/HEAD", "");
    let nested = world.project.join("vendor/lib");
    let code = |kind, input| run_in(&world, &nested, &["check", kind, input]).code;
    assert_eq!(
        [code("shell", "curl a"), code("shell", "make")],
        [DENY, ASK]
    );
    assert_eq!([code("write", "src/a"), code("write", "a")], [DENY, ALLOW]);
}

#[test]
fn a_repository_in_home_makes_no_project_of_it() {
    let world = World::new();
    world.write(world.home.join(".git/HEAD"), "");
    world.write(world.home.join("notes/a"), "");
    let code = |folder: &str, path| {
        run_in(&world, &world.home.join(folder), &["check", "write", path]).code
    };
    assert_eq!(
        [code("notes", "a"), code("notes", "../a"), code("", "a")],
        [ALLOW, ASK, ASK]
    );
}
