//! The pure policy engine of holdpoint: a call in, a verdict with its evidence out.
//!
//! One principle settles every doubt: an allow is read narrowly, a deny widely, and what cannot
//! be understood is never allowed.

mod call;
mod policy;
mod reason;
pub mod secrets;
pub mod settings;
mod verdict;

pub use call::{Call, Change, Intent, Replacement, ToolClass};
pub use policy::{Context, Policy, Restriction};
pub use reason::ReasonCode;
pub use settings::Settings;
pub use verdict::{
    Action, Effect, Kind, Pattern, Quorum, Remember, RuleRef, Scope, Timeout, Verdict,
};
