//! Lets a gateway judge plain calls in its own process.
//!
//! A gateway attaches twice. On the *line* it fetches a session's standing and hands over its
//! verdicts to be logged. On the *bell* the daemon writes a byte whenever a standing may have
//! changed, before the change is acknowledged to whoever made it. The gateway looks at the bell
//! before each verdict, so once `holdpoint pause` has returned, no call passes on the old state,
//! and a gateway that hangs delays nobody.

mod daemon_side;
mod gateway_side;

use std::path::PathBuf;

use holdpoint_approvals::{Millis, Result, Standing};
use holdpoint_policy::{Call, Verdict};
use serde::{Deserialize, Serialize};

pub(super) use daemon_side::serve;
pub use gateway_side::Mirror;

/// What an attached gateway says.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Order<Verdicts> {
    /// Makes this connection the bell. Answered by `Result<Terms>`.
    Ring,
    /// Logs `verdicts`, then looks up a session. Answered by `Result<Synced>`.
    Sync {
        verdicts: Verdicts,
        want: Option<Box<Want>>,
    },
}

/// What a gateway needs in order to judge as the daemon would.
#[derive(Serialize, Deserialize)]
struct Terms {
    version: String,
    /// The file that the daemon was told to judge by.
    policy_file: Option<PathBuf>,
}

/// A verdict that a gateway reached by itself.
#[derive(Serialize, Deserialize)]
struct Judged {
    at: Millis,
    token: Option<String>,
    call: Call,
    verdict: Verdict,
    /// The call's digest, and how many times in a row it has now been allowed.
    streak: (u64, u32),
}

/// The call whose session a gateway asks about.
#[derive(Serialize, Deserialize)]
struct Want {
    token: Option<String>,
    call: Call,
    digest: u64,
}

#[derive(Serialize, Deserialize)]
struct Synced {
    /// How many of the verdicts the log has taken.
    logged: usize,
    /// The wanted standing, and how many times in a row its call has just been allowed.
    standing: Result<Option<(Standing, u32)>>,
}
