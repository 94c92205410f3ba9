//! The processes of a sandbox.
//!
//! ```text
//! holdpoint run ── bwrap ─┬─ holdpoint run --init ── the command
//! (supervisor)            │  (process 1 of the sandbox)
//! ```
//!
//! bubblewrap passes on an exit status but no signal, so the supervisor and the init
//! process talk over a socket of their own.

pub mod bubblewrap;
mod covering;
pub mod init;
pub mod supervisor;
mod terminal;

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use super::view::Cover;

/// Where the requester socket's folder is mounted.
const REQUESTER_FOLDER: &str = "/run/holdpoint/requester";
/// What stands in for a hidden file and a hidden folder. Neither can be opened.
const HIDDEN_FILE: &str = "/run/holdpoint/hidden-file";
const HIDDEN_FOLDER: &str = "/run/holdpoint/hidden-folder";

/// The supervisor's first message.
#[derive(Serialize, Deserialize)]
struct Setup {
    shares_network: bool,
    /// The covers that bubblewrap has left to the init process.
    covers: Vec<(OsString, Cover)>,
}

/// The supervisor's later messages.
#[derive(Serialize, Deserialize)]
enum Order {
    /// The sandbox is on record, so the command may start.
    Start,
    SignalCommand(i32),
    /// Signal the command's process group, as a terminal does.
    SignalGroup(i32),
}

/// The init process's messages.
#[derive(Serialize, Deserialize)]
enum Report {
    /// The boundary is complete, around the PID namespace with this number.
    Ready(u64),
    /// Why it can't be completed.
    Failed(String),
    Stopped(i32),
    Killed(i32),
}
