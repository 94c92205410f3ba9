//! What can go wrong, sorted by what the caller can do about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of an operation on the broker or its store.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. The text is a whole message for a person.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "message", rename_all = "snake_case")]
pub enum Error {
    /// The input is malformed or ambiguous.
    #[error("{0}")]
    Invalid(String),
    /// Nothing has that id or name.
    #[error("{0}")]
    NotFound(String),
    /// Someone was quicker, or the name is taken.
    #[error("{0}")]
    Conflict(String),
    /// This caller may not do that.
    #[error("{0}")]
    Forbidden(String),
    /// A limit has been reached.
    #[error("{0}")]
    Limit(String),
    /// The store or the daemon failed. Nothing was changed, and a later try may work.
    #[error("{0}")]
    Unavailable(String),
}

impl Error {
    /// A failure of the store.
    pub fn store(cause: impl std::fmt::Display) -> Self {
        Self::Unavailable(format!("the store failed: {cause}"))
    }
}
