//! The hooks of agent hosts.

/// Runs `holdpoint hook` with the arguments after that word. It is reached before clap is.
pub fn main(_arguments: &[std::ffi::OsString]) -> std::process::ExitCode {
    std::process::ExitCode::from(2)
}
