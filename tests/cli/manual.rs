//! The manual's examples do what it says.

use std::fs;
use std::path::{Path, PathBuf};

use holdpoint::policy::PolicyFile;

use crate::support::{BINARY, Running, World};

const README: &str = include_str!("../../README.md");

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root, &root.join("docs")].map(|folder| folder.read_dir().unwrap());
    let paths = files
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Runs a line of the README, in which `program` stands for the binary.
fn type_in(world: &World, line: &str, program: &str) -> Running {
    let mut shell = world.program("sh");
    shell.args(["-c", &line.replacen(program, "exec \"$0\"", 1), BINARY]);
    Running::start(&mut shell, "")
}

#[test]
fn the_readmes_first_command_is_held_and_then_runs() {
    let world = World::new();
    let held = type_in(&world, blocks(README, "sh").next().unwrap(), "cargo run --");
    world.ok(&["approve", &world.request()]);
    assert_eq!(held.finish().code, 0);
    assert_eq!(
        fs::read_to_string(world.home.join("holdpoint-demo.txt")).unwrap(),
        "approved\n"
    );
}

#[test]
fn the_readmes_policy_gives_the_explanation_that_it_shows() {
    let world = World::with_policy(blocks(README, "toml").next().unwrap());
    let (line, shown) = blocks(README, "console")
        .next()
        .unwrap()
        .split_once('\n')
        .unwrap();
    let printed = type_in(&world, line, "$ holdpoint").finish().stdout;
    assert_eq!(printed, shown.replace("~/.config/", "~/"));
}

#[test]
fn every_policy_in_the_manual_loads() {
    let mut policies = 0;
    for (path, page) in pages() {
        for policy in blocks(&page, "toml").filter(|block| !block.starts_with("[dependencies]")) {
            PolicyFile::parse(&path.to_string_lossy(), policy).unwrap();
            policies += 1;
        }
    }
    assert!(policies > 10);
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    for (path, page) in pages() {
        let targets = page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(
                path.with_file_name(target).exists(),
                "{}: {target}",
                path.display()
            );
        }
    }
}
