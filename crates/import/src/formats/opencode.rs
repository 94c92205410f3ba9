//! OpenCode's and nikcli's `permission`: in the order written, the last match wins, over built-in
//! defaults that allow nearly everything.

use holdpoint_policy::Effect::{self, Allow, Ask, Deny};
use holdpoint_policy::{Kind, name_matches};

use crate::model::{Draft, Rule, Section, dropped, tool_spellings, widened};
use crate::order::{excepting, with_later};
use crate::tree::{Node, Value};
use crate::{Remark, Result};

const ACTIONS: [(&str, Effect); 3] = [("allow", Allow), ("ask", Ask), ("deny", Deny)];
/// The permissions that are one of our kinds of action.
const KINDS: [(&str, Kind); 5] = [
    ("bash", Kind::Shell),
    ("shell", Kind::Shell),
    ("read", Kind::Read),
    ("edit", Kind::Write),
    ("webfetch", Kind::Fetch),
];
/// The tools whose patterns are matched against one argument.
const ARGUMENTS: [(&str, &str); 4] = [
    ("task", "subagent_type"),
    ("skill", "name"),
    ("websearch", "query"),
    ("codesearch", "query"),
];
const OUTSIDE: &str = "external_directory";
const LOOP: &str = "doom_loop";
const DEFAULTS: [(&str, &str, Effect); 6] = [
    ("*", "*", Allow),
    (LOOP, "*", Ask),
    (OUTSIDE, "*", Ask),
    ("read", "*.env", Ask),
    ("read", "*.env.*", Ask),
    ("read", "*.env.example", Allow),
];

/// One of the tool's own rules.
#[derive(Clone)]
struct Entry {
    permission: String,
    pattern: String,
    effect: Effect,
    line: Option<usize>,
}

impl Entry {
    fn new(permission: &str, pattern: &str, effect: Effect, line: Option<usize>) -> Self {
        let in_home = pattern.strip_prefix("$HOME").map(|rest| format!("~{rest}"));
        let pattern = in_home.unwrap_or_else(|| pattern.to_owned());
        let known = KINDS.iter().map(|(name, _)| *name).chain([OUTSIDE, LOOP]);
        let permission = known
            .into_iter()
            .find(|name| name.eq_ignore_ascii_case(permission))
            .unwrap_or(permission);
        let permission = if permission == "subagent" {
            "task"
        } else {
            permission
        };
        Self {
            permission: permission.to_owned(),
            pattern,
            effect,
            line,
        }
    }

    fn is_about(&self, permission: &str) -> bool {
        name_matches(&self.permission, permission)
    }

    fn rule(&self, kind: Kind, pattern: &str) -> Rule {
        Rule {
            line: self.line,
            ..Rule::wildcard(self.effect, kind, pattern)
        }
    }

    fn describe(&self) -> String {
        format!("{}: {}", self.permission, self.pattern)
    }
}

pub fn read(root: &Node) -> Result<Draft> {
    let mut draft = Draft::default();
    let defaults =
        DEFAULTS.map(|(permission, pattern, effect)| Entry::new(permission, pattern, effect, None));
    let general = [defaults.into(), entries(root)?].concat();
    draft.general = section(&general, 0, &mut draft.remarks);
    for key in ["mode", "agent", "agents"] {
        for (name, agent) in root.members_at(key)? {
            let own = entries(agent)?;
            if !own.is_empty() {
                let section = section(
                    &[general.clone(), own].concat(),
                    general.len(),
                    &mut draft.remarks,
                );
                draft.profiles.push((name.clone(), section));
            }
        }
    }
    Ok(draft)
}

/// The rules of the file or of one agent, in each of the forms that they can take.
fn entries(holder: &Node) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (tool, enabled) in holder.members_at("tools")? {
        let permission = if matches!(tool.as_str(), "write" | "patch" | "multiedit") {
            "edit"
        } else {
            tool
        };
        let effect = if enabled.flag()? { Allow } else { Deny };
        entries.push(Entry::new(permission, "*", effect, Some(enabled.line)));
    }
    let mut add = |permission: &str, pattern: &str, action: &Node| {
        entries.push(Entry::new(
            permission,
            pattern,
            action.choice(&ACTIONS)?,
            Some(action.line),
        ));
        Result::<()>::Ok(())
    };
    if let Some(permissions) = holder.get("permission") {
        for (permission, patterns) in by_key(permissions) {
            by_key(patterns)
                .into_iter()
                .try_for_each(|(pattern, action)| add(permission, pattern, action))?;
        }
    }
    for rule in holder.list_at("permissions")? {
        rule.allow_only(&["action", "resource", "effect"])?;
        add(
            rule.require("action")?.text()?,
            rule.require("resource")?.text()?,
            rule.require("effect")?,
        )?;
    }
    Ok(entries)
}

/// A map's members, or a bare action as that of `*`. As in JavaScript, a key that is written again
/// keeps its first place and takes its last value.
fn by_key(node: &Node) -> Vec<(&str, &Node)> {
    let Value::Map(members) = &node.value else {
        return vec![("*", node)];
    };
    let mut latest: std::collections::HashMap<_, _> = members
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    members
        .iter()
        .filter_map(|(key, _)| latest.remove_entry(key.as_str()))
        .collect()
}

/// The first `inherited` entries are the file's, which an agent's may override on purpose.
fn section(entries: &[Entry], inherited: usize, remarks: &mut Vec<Remark>) -> Section {
    // A rule for everything is a default: as a rule here, it would also catch the files that an
    // allowed command names.
    let start = entries
        .iter()
        .rposition(|entry| entry.permission == "*" && entry.pattern == "*")
        .unwrap_or(0);
    let (cancelled, entries) = entries.split_at(start);
    let Some((everything, specific)) = entries.split_first() else {
        return Section::default();
    };
    for entry in cancelled
        .iter()
        .skip(inherited)
        .filter(|entry| entry.effect != everything.effect)
    {
        if let (Some(line), Some(later)) = (entry.line, everything.line) {
            remarks.push(Remark::new(
                line,
                format!(
                    "`{}` can never win: the `*` on line {later} comes after it",
                    entry.describe()
                ),
            ));
        }
    }

    let mut section = Section::with_preset(if everything.effect == Allow {
        "full-access"
    } else {
        "none"
    });
    if everything.effect == Deny {
        section.set("default", "deny");
    }
    for entry in specific {
        add_entry(&mut section, entry, remarks);
    }
    add_outside(&mut section, entries, everything.effect);
    section.set("repeat", loop_effect(entries, remarks).as_str());
    section
}

fn add_entry(section: &mut Section, entry: &Entry, remarks: &mut Vec<Remark>) {
    let mut kinds: Vec<_> = KINDS
        .iter()
        .filter(|(name, _)| entry.is_about(name))
        .map(|(_, kind)| *kind)
        .collect();
    kinds.dedup();
    for kind in &kinds {
        let rule = entry.rule(*kind, &entry.pattern);
        match kind {
            Kind::Read | Kind::Write => section.rules.extend(rule.on_whole_disk()),
            _ => section.rules.push(rule),
        }
    }
    let is_builtin = !kinds.is_empty() || [OUTSIDE, LOOP].contains(&entry.permission.as_str());
    if is_builtin && !entry.permission.contains(['*', '?']) {
        return;
    }
    let argument = ARGUMENTS
        .iter()
        .find(|(tool, _)| *tool == entry.permission)
        .map(|(_, argument)| *argument);
    let rules = tool_spellings(&entry.permission)
        .into_iter()
        .map(|name| entry.rule(Kind::Tool, &name));
    let (line, why) = (
        entry.line.unwrap_or(1),
        "this tool's patterns can't be tested",
    );
    match argument {
        Some(argument) => section
            .rules
            .extend(rules.map(|rule| rule.with_argument(argument, &entry.pattern))),
        None if entry.pattern == "*" => section.rules.extend(rules),
        // Other tools present the pattern `*`, which no narrower one matches.
        None if !["glob", "grep", "list", "lsp", "write"].contains(&entry.permission.as_str()) => {
            if kinds.is_empty() {
                remarks.push(Remark::new(
                    line,
                    format!(
                        "`{}` can never win: this tool has no patterns",
                        entry.describe()
                    ),
                ));
            }
        }
        None if entry.effect == Allow => remarks.push(dropped(line, &entry.describe(), why)),
        None => {
            remarks.push(widened(line, &entry.describe(), why));
            section.floor.extend(rules);
        }
    }
}

/// A path outside the project needs `external_directory` as well as its own permission.
fn add_outside(section: &mut Section, entries: &[Entry], default: Effect) {
    let outside: Vec<_> = entries
        .iter()
        .filter(|entry| entry.is_about(OUTSIDE))
        .collect();
    for kind in [Kind::Read, Kind::Write] {
        let rule = |entry: &&Entry| {
            let absolute = entry.pattern.starts_with(['/', '~']);
            entry.rule(
                kind,
                &format!("{}{}", if absolute { "" } else { "/" }, entry.pattern),
            )
        };
        let rules: Vec<_> = outside.iter().map(rule).collect();
        let is_allowed_anywhere = default == Allow
            || section
                .rules
                .iter()
                .any(|rule| rule.kind == kind && rule.effect == Allow);
        for (rule, later) in with_later(&rules) {
            if (rule.effect == Deny || (rule.effect == Ask && is_allowed_anywhere))
                && let Some(mut rule) = excepting(rule, later)
            {
                rule.except.push("*".to_owned());
                section.floor.push(rule);
            }
        }
    }
}

fn loop_effect(entries: &[Entry], remarks: &mut Vec<Remark>) -> Effect {
    let mut effect = Allow;
    for entry in entries.iter().filter(|entry| entry.is_about(LOOP)) {
        let (line, why) = (
            entry.line.unwrap_or(1),
            "repeats of every tool are treated alike",
        );
        match (entry.pattern.as_str(), entry.effect) {
            ("*", _) => effect = entry.effect,
            _ if entry.permission != LOOP => {}
            (_, Allow) => remarks.push(dropped(line, &entry.describe(), why)),
            _ => {
                remarks.push(widened(line, &entry.describe(), why));
                effect = effect.max(entry.effect);
            }
        }
    }
    effect
}
