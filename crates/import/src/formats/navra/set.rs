//! One of Navra's permission sets: its gates, of which the first objection ends a call.

use holdpoint_policy::Effect::{self, Allow, Ask, Deny};
use holdpoint_policy::{Kind, ToolClass};

use crate::model::{Rule, Section, dropped, tool_spellings, widened};
use crate::tree::Node;
use crate::{Remark, Result};

const POLICIES: [(&str, Effect); 3] = [("allow", Allow), ("approve", Ask), ("deny", Deny)];
const KEYS: [&str; 10] = [
    "operations",
    "approve",
    "allow",
    "deny",
    "tool_rules",
    "default_tool_policy",
    "tainted_write_policy",
    "trusted_paths",
    "safety",
    "ring",
];

/// The lists of a set, with what it inherits from the rings below its own.
struct Lists<'a> {
    operations: Vec<&'a str>,
    approve: Vec<&'a Node>,
    deny: Vec<&'a Node>,
}

pub fn read(set: &Node, all: &[(String, Node)], remarks: &mut Vec<Remark>) -> Result<Section> {
    for (key, node) in set.unknown(&KEYS)? {
        if key == "domain_rules" {
            return Err(node.mistake("`domain_rules` can't be enforced; write them as tool_rules"));
        }
        remarks.push(node.mistake(format!("ignored `{key}`, which has no equal here")));
    }
    let lists = Lists::of(set, all)?;
    let mut section = Section::with_preset("none");
    add_tool_rules(&mut section, set, &lists)?;
    add_path_rules(&mut section, set, &lists, remarks)?;

    let trusted = set.list_at("trusted_paths")?.iter().map(Node::text);
    section.set(
        "trusted_paths",
        trusted.collect::<Result<toml_edit::Array>>()?,
    );
    let tainted_write = set.get("tainted_write_policy").map_or(Allow, |policy| {
        policy.choice(&POLICIES).unwrap_or_else(|mistake| {
            remarks.push(policy.mistake(format!("{}, so it denies, as in Navra", mistake.text)));
            Deny
        })
    });
    section.set("tainted_write", tainted_write.as_str());
    section.set("tainted_write_scope", "all");
    Ok(section)
}

impl<'a> Lists<'a> {
    fn of(set: &'a Node, all: &'a [(String, Node)]) -> Result<Self> {
        let ring = |set: &Node| set.get("ring").map(Node::integer).transpose();
        let operations = |set: &'a Node| {
            set.list_at("operations")?
                .iter()
                .map(Node::text)
                .collect::<Result<Vec<_>>>()
        };
        let mut lists = Self {
            operations: operations(set)?,
            approve: Vec::new(),
            deny: Vec::new(),
        };
        for (_, other) in all {
            let is_inner = ring(other)?
                .zip(ring(set)?)
                .is_some_and(|(theirs, ours)| theirs < ours);
            if is_inner {
                let theirs = operations(other)?;
                lists
                    .operations
                    .retain(|operation| theirs.contains(operation));
            }
            if is_inner || std::ptr::eq(other, set) {
                lists.approve.extend(other.list_at("approve")?);
                lists.deny.extend(other.list_at("deny")?);
            }
        }
        Ok(lists)
    }
}

/// Navra knows a tool by its bare name, which here has a server before it.
fn tool_rules(effect: Effect, name: &str, line: usize) -> impl Iterator<Item = Rule> {
    let on_any_server = (name != "*").then(|| format!("*/{name}"));
    let names = tool_spellings(name).into_iter().chain(on_any_server);
    names.map(move |name| Rule::wildcard(effect, Kind::Tool, name).at(line))
}

fn add_tool_rules(section: &mut Section, set: &Node, lists: &Lists<'_>) -> Result<()> {
    let default = set
        .get("default_tool_policy")
        .map_or(Ok(Allow), |policy| policy.choice(&POLICIES))?;
    section.rules.push(Rule::wildcard(default, Kind::Tool, "*"));
    for rule in set.list_at("tool_rules")? {
        let effect = rule.require("policy")?.choice(&POLICIES)?;
        let tool = rule.require("tool")?;
        if tool.text()?.contains('[') {
            return Err(tool.mistake("a tool's name can hold `*` and `?`, but no `[…]`"));
        }
        section
            .rules
            .extend(tool_rules(effect, tool.text()?, rule.line));
    }
    section.rank([Ask, Allow, Deny]);

    if let Some(listed) = set.get("operations")
        && !set.list_at("operations")?.is_empty()
        && !lists.operations.contains(&"write")
    {
        let mut writers = Rule::wildcard(Deny, Kind::Tool, "*").at(listed.line);
        writers.conditions.class = Some(ToolClass::Write);
        section
            .floor
            .push(writers.because(Some("`write` is not among this agent's operations.")));
    }
    // An operation such as `git.commit` is the tool `git_commit`.
    for operation in &lists.approve {
        if !matches!(operation.text()?, "read" | "write") {
            section.floor.extend(tool_rules(
                Ask,
                &operation.text()?.replace('.', "_"),
                operation.line,
            ));
        }
    }
    Ok(())
}

fn add_path_rules(
    section: &mut Section,
    set: &Node,
    lists: &Lists<'_>,
    remarks: &mut Vec<Remark>,
) -> Result<()> {
    for kind in [Kind::Read, Kind::Write] {
        let reason = "The permission set has no `allow` for this path, or lacks this operation.";
        let mut refusal = Rule::wildcard(Deny, kind, "/*").because(Some(reason));
        let is_listed = lists.operations.contains(&kind.as_str());
        let needs_approval = lists
            .approve
            .iter()
            .any(|operation| operation.text() == Ok(kind.as_str()));
        let mut allows = Vec::new();
        for allow in set.list_at("allow")? {
            match allow.text()? {
                path if is_like_tool(path) => {
                    remarks.push(dropped(allow.line, path, "`allow` holds paths, not tools"))
                }
                path if path.contains('[') => {
                    remarks.push(dropped(allow.line, path, "`[…]` is not supported"))
                }
                path if is_listed => allows.extend(
                    Rule::wildcard(Allow, kind, path)
                        .at(allow.line)
                        .on_whole_disk(),
                ),
                _ => {}
            }
        }
        // As exceptions they are read narrowly, even where they only lead to an ask.
        refusal.except = allows.iter().map(|rule| rule.pattern.clone()).collect();
        let effect = if needs_approval { Ask } else { Allow };
        section
            .rules
            .extend(allows.into_iter().map(|rule| Rule { effect, ..rule }));
        section.rules.push(refusal);
    }
    for deny in &lists.deny {
        let mut path = deny.text()?.to_owned();
        if is_like_tool(&path) {
            remarks.push(widened(
                deny.line,
                &path,
                "`deny` holds paths, but this now denies a tool of that name too",
            ));
            section.floor.extend(tool_rules(Deny, &path, deny.line));
        }
        while let Some((before, (_, after))) = path
            .split_once('[')
            .and_then(|(before, rest)| Some((before, rest.split_once(']')?)))
        {
            remarks.push(widened(
                deny.line,
                deny.text()?,
                "`[…]` now stands for any one character",
            ));
            path = format!("{before}?{after}");
        }
        section.rules.extend(
            [Kind::Read, Kind::Write].map(|kind| Rule::wildcard(Deny, kind, &path).at(deny.line)),
        );
    }
    Ok(())
}

/// Navra's own examples put names such as `git_*` in the lists of paths.
fn is_like_tool(path: &str) -> bool {
    path.contains('_') && !path.starts_with('*') && !path.contains(['/', '.', '~'])
}
