//! A loaded policy, and the one function that judges a call.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Call, Effect, Kind, Pattern, Settings, Verdict};

/// Every file that applies in one project, compiled.
#[derive(Debug, Default)]
pub struct Policy {
    settings: Settings,
}

/// What a judgement depends on besides the policy and the call.
pub struct Context<'a> {
    /// The session's project root.
    pub project: &'a Path,
    /// The folder beneath which the caller's disk shows (`/` for our own), or `None` if it can't
    /// be seen. Then paths ask, unless denied.
    pub disk_root: Option<&'a Path>,
    /// Approvals remembered for this session.
    pub session_grants: &'a [Pattern],
    /// Approvals remembered for this project.
    pub project_grants: &'a [Pattern],
    /// What tainted the session, if anything has.
    pub taint: Option<&'a str>,
    /// How many identical calls were allowed directly before this one.
    pub repeats: u32,
    /// Rules that came with the call.
    pub restrictions: &'a [Restriction],
}

/// A rule that a caller adds to its own call. It can only tighten, so an allow changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Restriction {
    /// Ask or deny.
    pub effect: Effect,
    /// The kind of action.
    pub kind: Kind,
    /// As in a policy file.
    pub pattern: String,
}

impl Policy {
    /// Judges every action of `call`. A policy that did not load denies, and names the cause.
    pub fn judge(&self, _call: &Call, _context: &Context<'_>) -> Verdict {
        unimplemented!()
    }

    /// The settings of the user's and the managed file. A project has no say in them.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The profile that applies to `call`.
    pub fn profile_of<'c>(&self, call: &'c Call) -> Option<&'c str> {
        call.profile.as_deref()
    }

    /// Why the policy did not load, with file and line.
    pub fn load_error(&self) -> Option<&str> {
        None
    }
}

impl Pattern {
    /// Checks a pattern that a human typed.
    pub fn validate(&self) -> Result<(), String> {
        unimplemented!()
    }
}
