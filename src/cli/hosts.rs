//! The commands that connect agent hosts to holdpoint.

use std::process::ExitCode;

use crate::Home;
use crate::doors::hook::Hook;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Judge the tool call that a host sends on stdin; `init` installs this
    Hook(Hook),
}

impl Command {
    pub fn run(self, _home: &Home) -> anyhow::Result<ExitCode> {
        match self {
            Self::Hook(hook) => Ok(hook.run()),
        }
    }
}
