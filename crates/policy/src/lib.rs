//! The pure policy engine of holdpoint: a call in, a verdict with its evidence out.
//!
//! One principle settles every doubt: an allow is read narrowly, a deny widely, and what cannot
//! be understood is never allowed.

mod call;
mod policy;
pub mod settings;
mod verdict;

pub use call::{Call, Change, Intent, Replacement, ToolClass};
pub use policy::{Context, Policy, Restriction};
pub use settings::Settings;
pub use verdict::{
    Action, Effect, Kind, Pattern, Quorum, ReasonCode, Remember, RuleRef, Scope, Timeout, Verdict,
};
