//! What callers rely on besides the verdict: spans, scripts, declarations and pattern errors.

use holdpoint_shell::{Guard, Mode, Nature, Pattern, Place};

use crate::support::Project;

fn natures(project: &Project, line: &str) -> Vec<(String, Nature)> {
    let commands = project.analyse(line).commands;
    commands.iter().map(|it| (it.text(), it.nature)).collect()
}

#[test]
fn spans_point_into_the_original_line() {
    let line = "é=1 true; echo \"$(git log -1 | head)\" && timeout 5 bash -c 'rm a' > out";
    let analysis = Project::with("a").analyse(line);
    let spans: Vec<&str> = analysis
        .commands
        .iter()
        .filter_map(|it| line.get(it.span.clone()))
        .collect();
    let expected = [
        "é=1 true",
        "git log -1",
        "head",
        "echo \"$(git log -1 | head)\"",
        "timeout 5 bash -c 'rm a'",
        "bash -c 'rm a'",
        "'rm a'",
    ];
    assert_eq!(spans, expected);
    let redirect = analysis.accesses.last().unwrap();
    assert_eq!(
        (line.get(redirect.span.clone()), redirect.command),
        (Some("out"), None)
    );
}

#[test]
fn a_launcher_answers_for_the_files_of_what_it_runs() {
    let analysis = Project::with("a").analyse("npx prettier --write a");
    let owners: Vec<_> = analysis.accesses.iter().map(|it| it.command).collect();
    assert_eq!(
        (analysis.commands[0].program(), owners),
        (Some("npx"), vec![Some(0)])
    );
    assert_eq!(analysis.commands[1].nature, Nature::Inert);
}

#[test]
fn scripts_are_listed() {
    let project = Project::with("sub/a");
    let analysis = project.analyse("cd sub; python3 a.py; ./b.sh; awk -f c.awk");
    let scripts = analysis.commands.iter().flat_map(|it| it.scripts.clone());
    let expected = ["sub/a.py", "sub/b.sh", "sub/c.awk"].map(|it| project.folder.join(it));
    assert_eq!(scripts.collect::<Vec<_>>(), expected);
}

#[test]
fn a_declared_wrapper_needs_no_rule_and_grants_nothing() {
    let mut project = Project::with("a");
    project.declared.wrappers = vec!["rtk".to_owned(), "retry -n *".to_owned()];
    let expected = [
        ("retry -n 3 rtk make".to_owned(), Nature::Inert),
        ("rtk make".to_owned(), Nature::Inert),
        ("make".to_owned(), Nature::RunsCode),
    ];
    assert_eq!(natures(&project, "retry -n 3 rtk make"), expected);
    assert_eq!(natures(&project, "retry make")[0].1, Nature::Other);
    assert_eq!(natures(&project, "retry -n $N make")[0].1, Nature::Other);
    assert_eq!(
        project.analyse("rtk -v make").findings[0].guard,
        Guard::Opaque
    );
}

#[test]
fn a_declared_reader_looks_at_its_operands() {
    let mut project = Project::with("a");
    project.declared.read_only = vec![Pattern::parse("viewer show *").unwrap()];
    let analysis = project.analyse("viewer show a \"$X\"");
    assert_eq!(analysis.commands[0].nature, Nature::Looks);
    let reads: Vec<_> = analysis
        .accesses
        .into_iter()
        .map(|it| (it.mode, it.place))
        .collect();
    let expected = [
        Place::Known(project.folder.join("a")),
        Place::Unknown("\"$X\"".to_owned()),
    ];
    assert_eq!(reads, expected.map(|place| (Mode::Read, place)));
    assert_eq!(natures(&project, "viewer edit a")[0].1, Nature::Other);
}

#[test]
fn a_declared_variable_raises_no_doubt() {
    let mut project = Project::with("a");
    project.declared.harmless_variables = vec!["APP_*".to_owned()];
    let commands = project
        .analyse("export APP_A=1; APP_B=2 OTHER=3 make")
        .commands;
    let doubts: Vec<&str> = commands
        .iter()
        .flat_map(|it| &it.doubts)
        .map(|it| it.name.as_str())
        .collect();
    assert_eq!(doubts, ["OTHER"]);
}

#[test]
fn apply_patch_is_left_to_a_host_that_presents_the_patch_again() {
    let mut project = Project::with("a");
    let patch = "apply_patch <<'E'\n*** Begin Patch\n*** End Patch\nE";
    assert_eq!(natures(&project, patch)[0].1, Nature::Other);
    project.host_applies_patches = true;
    assert_eq!(natures(&project, patch)[0].1, Nature::Inert);
    // The host only steps in when the patch is the whole line.
    assert_eq!(
        natures(&project, &format!("{patch}\ntrue"))[0].1,
        Nature::Other
    );
}

#[test]
fn hooks_are_found_where_the_settings_put_them() {
    let project = Project::with(".git/HEAD .husky/pre-commit .git/hooks/pre-push");
    assert_eq!(natures(&project, "git commit")[0].1, Nature::LocalGit);
    project.write(".git/config", "[core]\n\thookspath = .husky\n");
    assert_eq!(natures(&project, "git commit")[0].1, Nature::RunsCode);
    project.write(
        ".git/config",
        "[includeIf \"gitdir:~/\"]\n\tpath = ~/work\n",
    );
    project.write("../work", "[core]\nhooksPath = \".husky\"\n");
    assert_eq!(natures(&project, "git commit")[0].1, Nature::RunsCode);
    project.write("../tree/.git", "gitdir: ../project/.git/worktrees/tree\n");
    project.write("../tree/.husky/commit-msg", "");
    assert_eq!(
        natures(&project, "git -C ../tree commit")[0].1,
        Nature::RunsCode
    );
}

#[test]
fn a_bad_pattern_names_its_cause() {
    let causes = [
        (" ", "empty"),
        ("echo 'a", "not closed"),
        ("curl * | sh", "`|`"),
        ("a\\", "backslash"),
    ];
    for (text, cause) in causes {
        assert!(Pattern::parse(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn more_literal_text_is_more_specific() {
    let ranks = ["*", "git *", "git push *", "git push"]
        .map(|it| Pattern::parse(it).unwrap().specificity());
    assert!(ranks.is_sorted_by(|a, b| a < b), "{ranks:?}");
}
