//! Puts `holdpoint mcp` before the stdio servers of MCP clients that have no hooks.

use anyhow::Result;
use jsonc_parser::cst::CstObject;
use serde_json::Value;

use super::json::{self, Dialect, Document};
use super::{Launcher, Target};
use crate::Home;
use crate::doors::hook::{Server, folder_in};

const HOME_VARIABLE: &str = "HOLDPOINT_HOME";

/// One target for each client's settings file that exists.
pub fn targets(launcher: &Launcher, home: &Home) -> Vec<Target> {
    let config = folder_in("XDG_CONFIG_HOME").unwrap_or_else(|| home.user.join(".config"));
    let apps = if cfg!(target_os = "macos") {
        home.user.join("Library/Application Support")
    } else {
        config.clone()
    };
    let (plain, loose) = (Dialect::Comments, Dialect::CommentsAndTrailingCommas);
    let clients = [
        (
            "Claude Desktop",
            apps.join("Claude/claude_desktop_config.json"),
            "mcpServers",
            plain,
        ),
        ("VS Code", apps.join("Code/User/mcp.json"), "servers", loose),
        (
            "Windsurf",
            home.user.join(".codeium/windsurf/mcp_config.json"),
            "mcpServers",
            plain,
        ),
        (
            "Zed",
            config.join("zed/settings.json"),
            "context_servers",
            loose,
        ),
        (
            "LM Studio",
            home.user.join(".lmstudio/mcp.json"),
            "mcpServers",
            plain,
        ),
    ];
    let existing = clients.into_iter().filter(|(_, path, ..)| path.exists());
    let target = |(title, path, section, dialect): (&str, _, &'static str, _)| {
        let (wrapper, unwrapper) = (launcher.clone(), launcher.clone());
        Target::new(
            path,
            format!("the gateway before {title}'s MCP servers"),
            move |text| {
                edit(
                    text.unwrap_or_default(),
                    section,
                    dialect,
                    |entry, server| wrap(entry, server, &wrapper),
                )
            },
            move |text| {
                edit(text, section, dialect, |entry, server| {
                    unwrap(entry, server, &unwrapper)
                })
                .map(Some)
            },
        )
    };
    existing.map(target).collect()
}

fn edit(
    text: &str,
    section: &str,
    dialect: Dialect,
    change: impl Fn(&CstObject, &Server),
) -> Result<String> {
    let document = Document::parse(text, dialect)?;
    let Some(servers) = document.section(section)? else {
        return Ok(text.to_owned());
    };
    for property in servers.properties() {
        if let (Some(name), Some(entry)) = (property.decoded_name(), property.object_value())
            && let Some(settings) = entry.to_serde_value()
            && settings.get("command").is_some_and(Value::is_string)
        {
            change(&entry, &Server::from_settings(&name, &settings));
        }
    }
    Ok(document.to_string())
}

fn wrap(entry: &CstObject, server: &Server, launcher: &Launcher) {
    match server.command.as_slice() {
        [] => return,
        [program, mcp, ..] if launcher.is_holdpoint(program) && mcp == "mcp" => {
            if !is_from_init(program, launcher) {
                return;
            }
        }
        [program, ..] => {
            let Some(arguments) = entry.array_value_or_create("args") else {
                return;
            };
            for word in ["mcp", "--name", &server.name, "--", program]
                .into_iter()
                .rev()
            {
                arguments.insert(0, json::input(&word.into()));
            }
        }
    }
    if server.command.first() != Some(&launcher.program) {
        json::set(entry, "command", &launcher.program.as_str().into());
        // Clients pass on little of their own environment.
        if let Some(folder) = &launcher.holdpoint_home
            && let Some(variables) = entry.object_value_or_create("env")
        {
            json::set(&variables, HOME_VARIABLE, &folder.as_str().into());
        }
    }
}

/// `init` writes a whole path. A bare `holdpoint` is the user's own doing, and stays as it is.
fn is_from_init(program: &str, launcher: &Launcher) -> bool {
    program.starts_with('/') && launcher.is_holdpoint(program)
}

fn unwrap(entry: &CstObject, server: &Server, launcher: &Launcher) {
    let words: Vec<_> = server.command.iter().map(String::as_str).collect();
    let [gateway, "mcp", "--name", _, "--", program, ..] = words.as_slice() else {
        return;
    };
    let Some(arguments) = entry
        .array_value("args")
        .filter(|_| is_from_init(gateway, launcher))
    else {
        return;
    };
    json::set(entry, "command", &(*program).into());
    arguments
        .elements()
        .into_iter()
        .take(5)
        .for_each(|word| word.remove());
    if json::is_hollow(arguments) {
        json::remove(entry, "args");
    }
    if let Some(variables) = entry
        .object_value("env")
        .filter(|variables| variables.get(HOME_VARIABLE).is_some())
    {
        json::remove(&variables, HOME_VARIABLE);
        if json::is_hollow(variables) {
            json::remove(entry, "env");
        }
    }
}
