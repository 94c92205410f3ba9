//! Calls whose outcome is unknown, because their server failed after it was sent them.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MAX_KEPT: usize = 64;

struct Doubt {
    token: Option<String>,
    server: String,
    tool: String,
    digest: u64,
    /// An approver has heard of it. From then on only a repeat of the call brings it up.
    was_told: bool,
}

impl Doubt {
    fn concerns(&self, token: &Option<String>, server: &str, digest: u64) -> bool {
        self.digest == digest || (!self.was_told && self.token == *token && self.server == server)
    }
}

#[derive(Default)]
pub struct Doubts(Mutex<VecDeque<Doubt>>);

impl Doubts {
    pub fn add(&self, token: Option<String>, server: &str, tool: String, digest: u64) {
        let mut doubts = self.0.lock();
        doubts.push_front(Doubt {
            token,
            server: server.to_owned(),
            tool,
            digest,
            was_told: false,
        });
        doubts.truncate(MAX_KEPT);
    }

    /// What the approver of the call with this digest should know.
    pub fn warning(&self, token: &Option<String>, server: &str, digest: u64) -> Option<String> {
        let doubts = self.0.lock();
        let doubt = doubts
            .iter()
            .filter(|doubt| doubt.concerns(token, server, digest))
            .max_by_key(|doubt| doubt.digest == digest)?;
        let call = if doubt.digest == digest {
            "This same call".to_owned()
        } else {
            format!("An earlier call of {}", doubt.tool)
        };
        Some(format!(
            "{call} was sent, and the server failed before answering. Its outcome is unknown: it may already have taken effect."
        ))
    }

    /// Notes that the call with this digest has been put to an approver, and whether it runs.
    pub fn note_told(&self, token: &Option<String>, server: &str, digest: u64, runs: bool) {
        self.0.lock().retain_mut(|doubt| {
            doubt.was_told |= doubt.concerns(token, server, digest);
            !(runs && doubt.digest == digest)
        });
    }
}
