//! What a policy file says besides its rules: how the daemon, its doors and its channels run.

pub mod http;
pub mod mcp;
pub mod team;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The settings of the user's and the managed file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// `[approval]`.
    pub approval: Approval,
    /// `[log]`.
    pub log: Log,
    /// `[server]`.
    pub server: http::Server,
    /// `[[webhook]]`.
    pub webhooks: Vec<http::Webhook>,
    /// `[mcp]`.
    pub mcp: mcp::Mcp,
    /// `[[agents]]`.
    pub agents: Vec<mcp::Agent>,
    /// `[team]`.
    pub team: Option<team::Team>,
}

/// How approvals wait and last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    /// Seconds that an ask waits for an answer.
    pub timeout_secs: u64,
    /// Seconds within which a "once" must be used.
    pub grant_ttl_secs: u64,
    /// Seconds without a call after which a session's grants end.
    pub session_idle_secs: u64,
    /// How the desktop is told. Unset, D-Bus is used when a session bus exists.
    pub notify: Option<Notify>,
}

impl Default for Approval {
    fn default() -> Self {
        Self {
            timeout_secs: 300,
            grant_ttl_secs: 300,
            session_idle_secs: 8 * 3600,
            notify: None,
        }
    }
}

/// How the desktop is told of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Notify {
    /// By a notification on the session bus.
    Dbus,
    /// Not at all.
    None,
}

/// How much of the audit log is kept.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// The oldest entries go once there are more than this.
    pub max_entries: u64,
    /// Entries go once they are older than this many days.
    pub max_days: u64,
}

impl Default for Log {
    fn default() -> Self {
        Self {
            max_entries: 1_000_000,
            max_days: 90,
        }
    }
}
