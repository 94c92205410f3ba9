//! The permission gate for AI agents.

mod home;
pub mod policies;

pub use home::Home;
