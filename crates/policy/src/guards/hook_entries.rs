//! Keeps holdpoint's hooks in the hosts' settings, which an agent may otherwise ask to change.

use std::path::Path;

use holdpoint_shell::Disk;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

use super::protection::denial;
use crate::pattern::PathTarget;
use crate::ruling::Ruling;
use crate::{Change, ReasonCode};

/// Where `holdpoint init` writes, from the home folder.
pub(crate) const USUAL_FILES: [&str; 6] = [
    ".claude/settings.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".cursor/hooks.json",
    ".copilot/hooks/holdpoint.json",
    ".config/opencode/plugins/holdpoint.js",
];

/// Settings files are known by name and content, since a host's folder can be anywhere.
const SETTINGS_NAMES: [&str; 6] = [
    "settings.json",
    "settings.local.json",
    "managed-settings.json",
    "hooks.json",
    "config.json",
    "config.toml",
];

const HOST_FOLDERS: [&str; 5] = [".claude", ".codex", ".gemini", ".copilot", "copilot"];

const REASON: &str = "It would remove or switch off holdpoint's hook, which only the user may do.";

/// Judges a write to `path`, or its removal.
pub(crate) fn check_file<'p>(
    path: &PathTarget,
    change: Option<&Change>,
    removes: bool,
    disk: &dyn Disk,
) -> Option<Ruling<'p>> {
    if path.spellings().any(is_wholly_ours) {
        return Some(denial(REASON));
    }
    let settings = path
        .spellings()
        .find(|path| SETTINGS_NAMES.contains(&name(path, 0)))?;
    let is_toml = settings.ends_with(".toml");
    let old = disk.read(Path::new(&path.real)).unwrap_or_default();
    // Codex keeps its trust in a hook apart from the hook.
    let trusts_ours =
        is_toml && holds_entry(disk, &Path::new(settings).with_file_name("hooks.json"));
    let holds_ours = trusts_ours || is_entry(&old);
    if !holds_ours && !HOST_FOLDERS.contains(&name(settings, 1)) {
        return None;
    }
    let disables = match change.map(|change| (change, change.apply(&old))) {
        None => removes && holds_ours,
        Some((_, Some(new))) => match (parse(&old, is_toml), parse(&new, is_toml)) {
            (old, Some(new)) => loses_hooks(&old.unwrap_or_default(), &new, trusts_ours),
            (_, None) => holds_ours,
        },
        // A host may still apply it, by looser matching.
        Some((change, None)) => change.removes(is_entry),
    };
    if disables {
        return Some(denial(REASON));
    }
    let reason = "It holds holdpoint's hook, which the write must leave as it is.";
    holds_ours.then(|| Ruling::ask(ReasonCode::StartupFiles, reason))
}

/// Denies removing or replacing a folder above a file with our hook.
pub(crate) fn check_folder<'p>(
    folder: &PathTarget,
    home: &str,
    disk: &dyn Disk,
) -> Option<Ruling<'p>> {
    let usual = USUAL_FILES.iter().map(|file| format!("{home}/{file}"));
    let within = SETTINGS_NAMES.iter().map(|name| folder.child(name).real);
    let mut files = usual.filter(|file| folder.holds(file)).chain(within);
    let is_ours = |file: String| {
        let path = Path::new(&file);
        holds_entry(disk, path) || is_wholly_ours(&file) && disk.kind(path).is_some()
    };
    files.any(is_ours).then(|| denial(REASON))
}

/// The name so many folders up from the end of `path`.
fn name(path: &str, up: usize) -> &str {
    path.rsplit('/').nth(up).unwrap_or_default()
}

fn is_wholly_ours(path: &str) -> bool {
    matches!(
        (name(path, 1), name(path, 0)),
        ("plugins" | "plugin", "holdpoint.js") | ("hooks", "holdpoint.json")
    )
}

fn holds_entry(disk: &dyn Disk, path: &Path) -> bool {
    disk.read(path).is_some_and(|text| is_entry(&text))
}

/// Whether `text` runs `holdpoint hook`, the program quoted or not.
fn is_entry(text: &str) -> bool {
    let mut rests = text.split("holdpoint").skip(1);
    rests.any(|rest| {
        rest.trim_start_matches(['\'', '"', '\\'])
            .starts_with(" hook ")
    })
}

fn parse(text: &str, is_toml: bool) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if is_toml {
        return toml::from_str(text).ok();
    }
    let strict = serde_json::from_str(text).ok();
    let options = jsonc_parser::ParseOptions::default();
    strict.or_else(|| CstRootNode::parse(text, &options).ok()?.to_serde_value())
}

fn loses_hooks(old: &Value, new: &Value, holds_trust: bool) -> bool {
    let (before, after) = (entries(old), entries(new));
    let trust = |settings: &Value| settings.pointer("/hooks/state").cloned();
    let switches = off_switches(old);
    before.iter().any(|entry| !after.contains(entry))
        || holds_trust && trust(old) != trust(new)
        || off_switches(new)
            .iter()
            .any(|switch| !switches.contains(switch))
}

/// Each of our hooks, with its event and the matcher of its group.
fn entries(settings: &Value) -> Vec<(&str, Option<&Value>, &Value)> {
    let events = settings.get("hooks").and_then(Value::as_object);
    let mut found = Vec::new();
    for (event, groups) in events.into_iter().flatten() {
        for group in groups.as_array().into_iter().flatten() {
            let hooks = group.get("hooks").and_then(Value::as_array);
            let hooks = hooks.map_or(std::slice::from_ref(group), Vec::as_slice);
            let ours = hooks.iter().filter(|hook| is_entry(&hook.to_string()));
            found.extend(ours.map(|hook| (event.as_str(), group.get("matcher"), hook)));
        }
    }
    found
}

/// The settings that switch hooks off, or point ours at another policy.
fn off_switches(settings: &Value) -> Vec<String> {
    let switches = [
        ("/disableAllHooks", true),
        ("/allowManagedHooksOnly", true),
        ("/features/hooks", false),
        ("/features/codex_hooks", false),
        ("/hooksConfig/enabled", false),
    ];
    let is_thrown = |(key, off): &(&str, bool)| settings.pointer(key) == Some(&Value::Bool(*off));
    let thrown = switches.into_iter().filter(is_thrown);
    let disabled = settings
        .pointer("/hooksConfig/disabled")
        .and_then(Value::as_array);
    let disabled = disabled.into_iter().flatten().map(Value::to_string);
    let variables = settings
        .get("env")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let variables = variables.map(|(name, value)| format!("{name}={value}"));
    let ours = disabled
        .chain(variables)
        .filter(|text| text.contains("holdpoint") || text.starts_with("HOLDPOINT_"));
    thrown.map(|(key, _)| key.to_owned()).chain(ours).collect()
}

impl Change {
    /// The text after the change. None if something to replace is not found.
    fn apply(&self, old: &str) -> Option<String> {
        let replace = |text: String, old: &str, new: &str, all| {
            let count = if all && !old.is_empty() {
                usize::MAX
            } else {
                1
            };
            text.contains(old).then(|| text.replacen(old, new, count))
        };
        match self {
            Self::Content(content) => Some(content.clone()),
            Self::Edits(edits) => edits.iter().try_fold(old.to_owned(), |text, edit| {
                replace(text, &edit.old, &edit.new, edit.all)
            }),
            Self::Patch(patch) => {
                let lines: Vec<&str> = patch.lines().collect();
                let mut hunks = lines.split(|line| line.starts_with("@@"));
                hunks.try_fold(old.to_owned(), |text, hunk| {
                    let side = |own: char| {
                        let lines = hunk.iter().filter_map(|line| line.strip_prefix([' ', own]));
                        lines.collect::<Vec<_>>().join("\n")
                    };
                    replace(text, &side('-'), &side('+'), false)
                })
            }
        }
    }

    /// Whether the change takes out any text that passes `test`.
    fn removes(&self, test: fn(&str) -> bool) -> bool {
        match self {
            Self::Content(_) => false,
            Self::Edits(edits) => edits.iter().any(|edit| test(&edit.old)),
            Self::Patch(patch) => patch
                .lines()
                .any(|line| line.starts_with('-') && test(line)),
        }
    }
}
