//! Settings of the MCP gateway, and the agents that it knows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Mcp.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {}

/// Agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {}
