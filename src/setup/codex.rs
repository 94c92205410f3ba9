//! Codex skips, in silence, a hook whose hash isn't trusted in `config.toml`.
//!
//! Trust is filed under a hook's position, so moving the user's own hooks must move their trust.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::hooks::{Entries, handlers_in};
use super::json::{BOM, Dialect, Document};
use super::{Launcher, Target, files};
use crate::Home;
use crate::doors::hook::{Host, folder_in};

const LISTING_PATIENCE: Duration = Duration::from_secs(60);

/// A hook in `hooks.json`.
#[derive(Clone)]
struct Handler {
    /// Where its trust is filed.
    key: String,
    /// The hash to trust, if it is ours.
    our_hash: Option<String>,
}

/// `config.toml`, which follows the changes that `hooks` would make.
pub fn trust_target(hooks: &Target, launcher: &Launcher, home: &Home) -> Result<Target> {
    let entries = Entries {
        host: Host::Codex,
        launcher: launcher.clone(),
    };
    let folder = Host::Codex.config_folder(home);
    // Codex resolves links in a folder that it is given, and not in its default.
    let known_as = folder_in("CODEX_HOME")
        .and_then(|given| given.canonicalize().ok())
        .unwrap_or(folder.clone());
    let list =
        |text: Option<String>| handlers(text.as_deref(), &known_as.join("hooks.json"), &entries);

    let present =
        list(files::read(&hooks.path)?).with_context(|| hooks.path.display().to_string())?;
    let installed = hooks
        .installation()?
        .map_or(Ok(present.clone()), |change| list(change.after))?;
    let removed = hooks
        .removal()?
        .map_or(Ok(present.clone()), |change| list(change.after))?;
    let present_too = present.clone();
    Ok(Target::new(
        folder.join("config.toml"),
        "Codex's trust in those hooks",
        move |text| follow(text.unwrap_or_default(), &present, &installed),
        move |text| {
            let after = follow(text, &present_too, &removed)?;
            Ok((after == text || !after.trim().is_empty()).then_some(after))
        },
    ))
}

fn handlers(text: Option<&str>, file: &Path, entries: &Entries) -> Result<Vec<Handler>> {
    let settings = Document::parse(text.unwrap_or_default(), Dialect::Comments)?.value();
    let mut all = Vec::new();
    for (event, groups) in settings
        .get("hooks")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
    {
        let event = snake_case(event);
        for (group_index, group) in groups.as_array().into_iter().flatten().enumerate() {
            all.extend(
                handlers_in(group)
                    .iter()
                    .enumerate()
                    .map(|(index, handler)| Handler {
                        key: format!("{}:{event}:{group_index}:{index}", file.display()),
                        our_hash: entries.is_ours(handler).then(|| hash(&event, handler)),
                    }),
            );
        }
    }
    Ok(all)
}

fn snake_case(name: &str) -> String {
    let parted = name.chars().flat_map(|letter| {
        letter
            .is_uppercase()
            .then_some('_')
            .into_iter()
            .chain([letter])
    });
    parted
        .collect::<String>()
        .trim_start_matches('_')
        .to_lowercase()
}

fn hash(event: &str, handler: &Value) -> String {
    let mut handler = handler.as_object().cloned().unwrap_or_default();
    handler.insert("async".to_owned(), false.into());
    let mut identity = json!({ "event_name": event, "hooks": [handler] });
    identity.sort_all_objects();
    let digits: String = Sha256::digest(identity.to_string())
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!("sha256:{digits}")
}

/// `config` once the hooks have gone from `before` to `after`.
fn follow(config: &str, before: &[Handler], after: &[Handler]) -> Result<String> {
    let mut document: DocumentMut = config
        .trim_start_matches(BOM)
        .parse()
        .context("it doesn't parse")?;
    let untouched = document.to_string();
    let hooks = table_in(document.as_table_mut(), "hooks")?;
    let state = table_in(hooks, "state")?;

    let keys = |handlers: &[Handler], ours: bool| -> Vec<String> {
        let chosen = handlers
            .iter()
            .filter(|handler| handler.our_hash.is_some() == ours);
        chosen.map(|handler| handler.key.clone()).collect()
    };
    let ours_after = keys(after, true);
    for key in keys(before, true)
        .iter()
        .filter(|key| !ours_after.contains(key))
    {
        state.remove(key);
    }
    let moves = keys(before, false)
        .into_iter()
        .zip(keys(after, false))
        .filter(|(from, to)| from != to);
    let moved: Vec<_> = moves.map(|(from, to)| (to, state.remove(&from))).collect();
    for (to, trust) in moved {
        state.remove(&to);
        if let Some(trust) = trust {
            state.insert(&to, trust);
        }
    }
    for (key, hash) in after
        .iter()
        .filter_map(|handler| Some((&handler.key, handler.our_hash.as_deref()?)))
    {
        let trust = table_in(state, key)?;
        if trust.get("trusted_hash").and_then(Item::as_str) != Some(hash) {
            trust.insert("trusted_hash", toml_edit::value(hash));
        }
        if trust.get("enabled").and_then(Item::as_bool) == Some(false) {
            trust.remove("enabled");
        }
    }

    // The printer drops a byte order mark and carriage returns.
    let text = document.to_string();
    if text == untouched {
        return Ok(config.to_owned());
    }
    let text = if config.contains("\r\n") {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text
    };
    Ok(if config.starts_with(BOM) {
        format!("{BOM}{text}")
    } else {
        text
    })
}

/// The table under `key`. A new one prints only once it has a value.
fn table_in<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent
        .get_mut(key)
        .and_then(Item::as_table_like_mut)
        .with_context(|| format!("`{key}` is not a table"))
}

/// Whether Codex itself, started in `cwd`, says that it will run our hook before tools.
pub fn confirms_trust(entries: &Entries, cwd: &Path) -> Result<bool> {
    let mut server = Command::new(Host::Codex.program())
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (mut requests, replies) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .context("it has no pipes")?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(replies).lines().map_while(Result::ok);
        let mut messages = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        sender.send(messages.find(|message| message.get("id").is_some_and(|id| id == "list")))
    });
    let client = json!({ "name": "holdpoint", "version": env!("CARGO_PKG_VERSION") });
    let sent = [
        json!({ "id": "start", "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "method": "initialized" }),
        json!({ "id": "list", "method": "hooks/list", "params": { "cwds": [cwd.to_string_lossy()] } }),
    ]
    .iter()
    .try_for_each(|request| writeln!(requests, "{request}"));
    let listing = receiver.recv_timeout(LISTING_PATIENCE);
    // It ends with its input.
    drop(requests);
    if listing.is_err() {
        server.kill()?;
    }
    server.wait()?;
    sent?;
    let listing = listing.ok().flatten().context("it gave no answer")?;
    let hooks = listing
        .pointer("/result/data/0/hooks")
        .and_then(Value::as_array)
        .context("it listed no hooks")?;
    let says = |hook: &Value, key, value: Value| hook.get(key) == Some(&value);
    Ok(hooks.iter().any(|hook| {
        entries.is_ours(hook)
            && says(hook, "eventName", "preToolUse".into())
            && says(hook, "trustStatus", "trusted".into())
            && says(hook, "enabled", true.into())
    }))
}
