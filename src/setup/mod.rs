//! What `init`, `uninstall` and `doctor` do to the settings of hosts and MCP clients.
//!
//! Each file has one [`Target`], a pair of pure edits of its text. All three commands use it.

pub mod clients;
mod codex;
pub mod doctor;
mod files;
mod hooks;
mod json;
mod launcher;
pub mod rules;
pub mod switches;

use std::path::PathBuf;

use anyhow::Result;

pub use self::files::{Change, Target};
pub use self::launcher::Launcher;
use crate::Home;
use crate::doors::hook::Host;

const STARTER_POLICY: &str = include_str!("starter.toml");

/// Something that keeps holdpoint from doing its job.
#[derive(Debug)]
pub struct Problem {
    pub what: String,
    pub fix: String,
}

impl Problem {
    fn new(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            fix: fix.into(),
        }
    }
}

/// The hosts whose program is on the `PATH`, or whose settings exist.
pub fn installed_hosts(home: &Home) -> Vec<Host> {
    let is_installed =
        |host: &Host| host.config_folder(home).is_dir() || which::which(host.program()).is_ok();
    Host::ALL.into_iter().filter(is_installed).collect()
}

/// The files that make `host` run our hook. They change together or not at all.
pub fn host_targets(host: Host, launcher: &Launcher, home: &Home) -> Result<Vec<Target>> {
    let hooks = hooks::target(host, launcher, home)?;
    let trust = (host == Host::Codex)
        .then(|| codex::trust_target(&hooks, launcher, home))
        .transpose()?;
    Ok([hooks].into_iter().chain(trust).collect())
}

/// The starter policy, which never replaces or removes a policy that the user wrote.
pub fn policy_target(path: PathBuf) -> Target {
    Target::new(
        path,
        "a starter policy",
        |text| Ok(text.unwrap_or(STARTER_POLICY).to_owned()),
        |text| Ok((text != STARTER_POLICY).then(|| text.to_owned())),
    )
}
