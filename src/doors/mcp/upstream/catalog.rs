//! The definitions of a server's tools, as it last listed them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdpoint_policy::ToolClass;
use serde_json::Value;

use crate::doors::mcp::headers::Mirrored;
use crate::doors::mcp::meaning::Claims;

/// A server need not announce a change, so its list is fetched again after this long.
const LIFETIME: Duration = Duration::from_secs(60);

/// What matters to the gate in a tool's definition.
#[derive(Debug)]
pub struct Tool {
    pub claims: Claims,
    pub mirrored: Vec<Mirrored>,
}

impl Tool {
    pub fn defined_as(definition: &Value) -> Self {
        let hint = |name| definition.get("annotations")?.get(name)?.as_bool();
        let class = match (hint("readOnlyHint"), hint("destructiveHint")) {
            (Some(true), _) => Some(ToolClass::Read),
            (Some(false), _) | (None, Some(true)) => Some(ToolClass::Write),
            (None, _) => None,
        };
        let mut sorted = definition.clone();
        sorted.sort_all_objects();
        let digest = blake3::hash(sorted.to_string().as_bytes())
            .to_hex()
            .chars()
            .take(32)
            .collect();
        let mirrored = definition
            .get("inputSchema")
            .map(Mirrored::in_schema)
            .unwrap_or_default();
        Self {
            claims: Claims {
                class,
                digest: Some(digest),
            },
            mirrored,
        }
    }
}

#[derive(Debug, Default)]
pub struct Catalog {
    tools: HashMap<String, (Arc<Tool>, Instant)>,
    /// When the gateway last asked for the whole list.
    asked: Option<Instant>,
    /// It did not get all of it.
    has_gaps: bool,
}

impl Catalog {
    /// Whether the server's word on `name` is recent, be it that there is no such tool.
    pub fn is_current(&self, name: &str) -> bool {
        let seen = self.tools.get(name).map(|(_, seen)| *seen);
        seen.max(self.asked)
            .is_some_and(|seen| seen.elapsed() < LIFETIME)
    }

    pub fn get(&self, name: &str) -> Arc<Tool> {
        let unlisted = || {
            let mut tool = Tool::defined_as(&Value::Null);
            // The definition that is missing might have said so.
            tool.claims.class = self.has_gaps.then_some(ToolClass::Write);
            Arc::new(tool)
        };
        self.tools
            .get(name)
            .map_or_else(unlisted, |(tool, _)| Arc::clone(tool))
    }

    pub fn learn(&mut self, name: &str, tool: Tool) {
        self.tools
            .insert(name.to_owned(), (Arc::new(tool), Instant::now()));
    }

    pub fn note_asked(&mut self, is_whole: bool) {
        self.has_gaps = !is_whole;
        self.asked = Some(Instant::now());
    }
}
