//! How a local daemon reaches its team's server.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::http::HttpUrl;

/// The server that gets this machine's asks and log, and gives it its managed policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Team {
    /// The server, or the load balancer before its replicas.
    pub url: ServerUrl,
    /// Other replicas, tried when `url` fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback_urls: Vec<ServerUrl>,
    /// A file with the requester token. Unset, it is in `HOLDPOINT_TEAM_TOKEN`, or where
    /// `holdpoint team join` has put it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_file: Option<PathBuf>,
    /// Seconds for which a call that is already waiting outlasts an unreachable server.
    #[serde(default = "default_patience")]
    pub patience_secs: u64,
}

impl Team {
    /// The team at `url`, with nothing else set.
    pub fn at(url: ServerUrl) -> Self {
        Self {
            url,
            fallback_urls: Vec::new(),
            token_file: None,
            patience_secs: default_patience(),
        }
    }
}

fn default_patience() -> u64 {
    30
}

/// A URL that a token may be sent to, and a policy taken from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "HttpUrl")]
pub struct ServerUrl(HttpUrl);

impl ServerUrl {
    /// The URL, without a slash at its end.
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }
}

impl TryFrom<HttpUrl> for ServerUrl {
    type Error = String;

    fn try_from(url: HttpUrl) -> Result<Self, String> {
        if !url.is_confidential() {
            return Err("a team server on another machine needs https://".to_owned());
        }
        if url.authority().contains('@') || url.query().or(url.fragment()).is_some() {
            return Err("a team server's URL has no user, password, query or fragment".to_owned());
        }
        Ok(Self(url))
    }
}

impl std::str::FromStr for ServerUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<HttpUrl>()?.try_into()
    }
}
