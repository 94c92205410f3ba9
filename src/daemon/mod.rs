//! The daemon, one for each user, and the clients that reach it through its two sockets.

mod approver_side;
pub mod client;
pub mod launch;
mod listener;
pub mod mirror;
pub mod protocol;
mod requester_side;
mod server;

pub use server::{Daemon, Options, serve};
