//! Digests that say whether two calls are the same one.

use std::collections::BTreeSet;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use holdpoint_approvals::{Error, Result};
use holdpoint_policy::{Call, Verdict};
use serde::Serialize;

use super::{Caller, Submission};

/// Tells identical calls of one session from different ones, to count a loop.
pub fn call_digest(call: &Call) -> u64 {
    let mut hasher = DefaultHasher::new();
    (
        &call.tool,
        &call.arguments,
        call.cwd.as_os_str(),
        &call.intents,
    )
        .hash(&mut hasher);
    hasher.finish()
}

/// A digest of all that a "once" is bound to: who calls, the whole call, where its paths lead, who
/// must approve it, and the content of the scripts that it runs.
pub(super) fn fingerprint(
    submission: &Submission,
    caller: &Caller,
    verdict: &Verdict,
) -> Result<String> {
    let resolved: BTreeSet<_> = verdict
        .actions
        .iter()
        .map(|action| (action.kind, &action.subject))
        .collect();
    let scripts: Vec<_> = verdict
        .scripts
        .iter()
        .map(|script| content_digest(script, caller))
        .collect();
    let surroundings = digest(&(&submission.policy_file, resolved, &verdict.quorums, scripts))?;
    Ok(fingerprint_start(&submission.call, caller)? + &surroundings)
}

/// The half of a fingerprint that running the call can't change.
pub(super) fn fingerprint_start(call: &Call, caller: &Caller) -> Result<String> {
    let mut call = call.clone();
    call.arguments.sort_all_objects();
    digest(&(&caller.asker, call))
}

fn digest(value: &impl Serialize) -> Result<String> {
    let bytes = serde_json::to_vec(value).map_err(|error| Error::Invalid(error.to_string()))?;
    Ok(blake3::hash(&bytes).to_string())
}

fn content_digest(script: &Path, caller: &Caller) -> Option<String> {
    let path = caller
        .disk_root
        .as_ref()?
        .join(script.strip_prefix("/").ok()?);
    // Opening a pipe or a device could block for ever.
    let file = path.is_file().then(|| File::open(&path).ok())??;
    Some(
        blake3::Hasher::new()
            .update_reader(file)
            .ok()?
            .finalize()
            .to_string(),
    )
}
