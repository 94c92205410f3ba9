//! Finds what would make a host pass over a hook that is installed.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::json::{BOM, Dialect, Document};
use super::{Problem, files};
use crate::Home;
use crate::doors::hook::Host;

/// Everything that switches off the hook of `host` for a session in `cwd`.
pub fn find(host: Host, cwd: &Path, home: &Home) -> Vec<Problem> {
    let project = crate::Policies::discover(home.clone()).project(cwd).root;
    let folders = cwd
        .ancestors()
        .take_while(|folder| folder.starts_with(&project));
    let mut files: Vec<_> = folders
        .flat_map(|folder| host.hook_settings(home, folder))
        .collect();
    files.extend(managed_settings(host).iter().map(PathBuf::from));
    files.sort();
    files.dedup();

    let mut problems = Vec::from_iter(unreadable(host, home));
    for (file, settings) in files
        .iter()
        .filter_map(|file| Some((file.display(), load(file)?)))
    {
        let set = switches(host, &settings).into_iter();
        problems.extend(set.map(|key| {
            Problem::new(
                format!("`{key}` in {file} keeps the hook from its work"),
                format!("remove `{key}` from that file"),
            )
        }));
    }
    let variables = off_variables(host).iter();
    let set = variables
        .filter(|name| std::env::var(name).is_ok_and(|value| matches!(&*value, "1" | "true")));
    problems.extend(set.map(|name| {
        Problem::new(
            format!("{name} switches hooks off"),
            format!("unset {name}"),
        )
    }));
    if host == Host::Gemini {
        problems.extend(distrusted_by_gemini(cwd, home));
    }
    problems
}

/// The keys of `settings` that switch hooks off, or point ours at another policy.
fn switches(host: Host, settings: &Value) -> Vec<&'static str> {
    type Test = fn(&Value) -> bool;
    let (on, off, any): (Test, Test, Test) =
        (|value| value == true, |value| value == false, |_| true);
    let names_ours: Test = |value| {
        value
            .as_array()
            .is_some_and(|names| names.iter().any(|name| name == "holdpoint"))
    };
    let tests = match host {
        Host::Claude => vec![
            ("disableAllHooks", on),
            ("allowManagedHooksOnly", on),
            ("env.HOLDPOINT_HOME", any),
            ("env.HOLDPOINT_SOCKET", any),
        ],
        Host::Codex => vec![
            ("features.hooks", off),
            ("features.codex_hooks", off),
            ("allow_managed_hooks_only", on),
        ],
        Host::Gemini => vec![
            ("hooksConfig.enabled", off),
            ("hooksConfig.disabled", names_ours),
        ],
        Host::Copilot => vec![("disableAllHooks", on)],
        Host::OpenCode | Host::Cursor => Vec::new(),
    };
    let lookup = |key: &str| {
        key.split('.')
            .try_fold(settings, |value, name| value.get(name))
    };
    tests
        .into_iter()
        .filter(|(key, test)| lookup(key).is_some_and(test))
        .map(|(key, _)| key)
        .collect()
}

fn managed_settings(host: Host) -> &'static [&'static str] {
    match host {
        Host::Claude => &["/etc/claude-code/managed-settings.json"],
        Host::Codex => &["/etc/codex/config.toml", "/etc/codex/requirements.toml"],
        Host::Gemini => &["/etc/gemini-cli/settings.json"],
        Host::OpenCode | Host::Cursor | Host::Copilot => &[],
    }
}

fn off_variables(host: Host) -> &'static [&'static str] {
    match host {
        Host::Claude => &["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"],
        Host::OpenCode => &["OPENCODE_PURE"],
        Host::Gemini => &["GEMINI_RESTRICTED_MODE"],
        Host::Codex | Host::Cursor | Host::Copilot => &[],
    }
}

/// A settings file's content. One that its host can't read switches nothing.
fn load(file: &Path) -> Option<Value> {
    let text = files::read(file).ok()??;
    if file.extension()? == "toml" {
        return toml::from_str(text.trim_start_matches(BOM)).ok();
    }
    Some(
        Document::parse(&text, Dialect::CommentsAndTrailingCommas)
            .ok()?
            .value(),
    )
}

/// We keep comments and a byte order mark, but not every host can read them.
fn unreadable(host: Host, home: &Home) -> Option<Problem> {
    let file = host.hook_file(home);
    let text = files::read(&file).ok()??;
    let ignored = |cause| {
        format!(
            "{} can't read {}, which has {cause}, so it runs no hook",
            host.title(),
            file.display()
        )
    };
    if text.starts_with(BOM) && matches!(host, Host::Codex | Host::Gemini) {
        return Some(Problem::new(
            ignored("a byte order mark"),
            "save the file as UTF-8 without one",
        ));
    }
    let line = serde_json::from_str::<Value>(text.trim_start_matches(BOM))
        .err()?
        .line();
    let problem = Problem::new(
        ignored(&format!("a comment on line {line}")),
        "remove its comments",
    );
    matches!(host, Host::Claude | Host::Codex).then_some(problem)
}

/// In a folder that it distrusts, Gemini CLI runs no hook, not even the user's.
fn distrusted_by_gemini(cwd: &Path, home: &Home) -> Option<Problem> {
    let rules = load(&Host::Gemini.config_folder(home).join("trustedFolders.json"))?;
    let covers = |(folder, level): &(&String, &Value)| match Path::new(folder) {
        folder if *level == "TRUST_PARENT" => folder
            .parent()
            .is_some_and(|parent| cwd.starts_with(parent)),
        folder => cwd.starts_with(folder),
    };
    let (folder, level) = rules
        .as_object()?
        .iter()
        .filter(covers)
        .max_by_key(|(folder, _)| folder.len())?;
    let what = format!("Gemini CLI distrusts {folder}, and runs no hooks there");
    (level == "DO_NOT_TRUST")
        .then(|| Problem::new(what, "trust the folder with /permissions in Gemini CLI"))
}
