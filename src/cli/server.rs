//! Chooses whom an approver's command talks to: the user's daemon, or a server over HTTP.

use anyhow::Context;
use serde::de::DeserializeOwned;

use crate::daemon::client::Desk;
use crate::{Home, Operation};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Another server")]
pub struct Server {
    /// Talk to the holdpoint server at this URL instead of the local daemon
    #[arg(long, env = "HOLDPOINT_SERVER", value_name = "URL", global = true)]
    server: Option<String>,
    /// An approver token of that server; prefer the variable, which `ps` doesn't show
    #[arg(long, env = "HOLDPOINT_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
}

impl Server {
    pub fn perform<T: DeserializeOwned>(
        &self,
        home: &Home,
        operation: Operation,
    ) -> anyhow::Result<T> {
        Ok(match self.remote()? {
            Some((url, token)) => crate::http::perform_remotely(url, token, &operation)?,
            None => Desk::new(home).perform("cli", operation)?,
        })
    }

    /// The server's URL and the token for it, unless the local daemon is meant.
    pub fn remote(&self) -> anyhow::Result<Option<(&str, &str)>> {
        let Some(url) = &self.server else {
            return Ok(None);
        };
        let token = self
            .token
            .as_deref()
            .context("--server needs an approver token in HOLDPOINT_TOKEN or --token")?;
        Ok(Some((url, token)))
    }
}
