//! Tells the formats apart, by content first and by name second.

mod claude;
mod codex;
mod gemini;
mod navra;
mod opencode;
mod openfox;

use std::path::Path;

use crate::model::Draft;
use crate::tree::{Node, Value};
use crate::{Format, Remark, Result};

pub fn read(path: &Path, text: &str, home: &Path) -> Result<Option<(Format, Draft)>> {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if name.contains(".json") || text.trim_start().starts_with(['{', '/']) {
        let root = Node::json(text)?;
        let format = json_format(&root, &name)?;
        let draft = match format {
            Format::Claude => claude::read(&root, path.parent() == Some(&home.join(".claude"))),
            Format::OpenFox => openfox::read(&root),
            _ => opencode::read(&root),
        };
        return Ok(Some((format, draft?)));
    }
    let root = Node::toml(text);
    if name.ends_with(".rules") || (root.is_none() && text.contains("prefix_rule")) {
        return Ok(Some((Format::Codex, codex::read(text)?)));
    }
    // Our own reader says what is wrong with malformed TOML.
    let Some(root) = root else { return Ok(None) };
    let any_has = |list, key| {
        root.list_at(list)
            .is_ok_and(|items| items.iter().any(|item| item.get(key).is_some()))
    };
    if any_has("rule", "decision") || any_has("rule", "toolName") {
        return Ok(Some((Format::Gemini, gemini::read(&root)?)));
    }
    let has_tcp = root
        .get("server")
        .is_some_and(|server| server.get("tcp").is_some());
    if root.get("permissions").is_some() || any_has("agents", "permissions") || has_tcp {
        return Ok(Some((Format::Navra, navra::read(&root)?)));
    }
    Ok(None)
}

fn json_format(root: &Node, name: &str) -> Result<Format> {
    let has = |key| root.get(key).is_some();
    match root.get("permissions").map(|node| &node.value) {
        Some(Value::List(_)) => Ok(Format::OpenCode),
        Some(_) if has("permission") => {
            Err(root.mistake("the file has both `permission` and `permissions`"))
        }
        Some(_) => Ok(Format::Claude),
        None if has("permission") => Ok(Format::OpenCode),
        None if has("rules") => Ok(Format::OpenFox),
        None if name.contains("settings") => Ok(Format::Claude),
        None if has("agent")
            || has("tools")
            || name.contains("opencode")
            || name.contains("nikcli") =>
        {
            Ok(Format::OpenCode)
        }
        None => Err(Remark::new(
            1,
            "the file has no `permissions` (Claude Code), `permission` (OpenCode, nikcli) or `rules` (OpenFox)",
        )),
    }
}
