//! How a local daemon reaches its team's server.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Team.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Team {}
