//! The audit log: every verdict and answer, redacted and hash-chained.

pub(crate) mod chain;
mod entry;
pub(crate) mod query;
pub(crate) mod scrub;

pub use chain::Verification;
pub use entry::{Entry, Event, Record, summarize, verb};
pub use query::{Cause, Filter, HourCount, Page, Statistics};
pub use scrub::without_contents;
