//! Settings of the HTTP server and of outgoing webhooks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {}

/// Webhook.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Webhook {}
