//! Commands.

use std::process::ExitCode;

use crate::Home;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _home: &Home) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
