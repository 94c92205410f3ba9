//! Keeps the copy of the team's policy current. Its poll also shows whether the server is there.

use std::sync::Arc;

use holdpoint_approvals::Result;
use tokio::sync::oneshot;

use super::{Shared, report, retry_delay};
use crate::team::policy::keep;

pub async fn follow(link: Arc<Shared>, tried: oneshot::Sender<()>) {
    let (mut tried, mut known, mut failures) = (Some(tried), None, 0_u32);
    loop {
        // After a failure no version is named, so that the server answers at once.
        let was_in_contact = known.is_some();
        let fetched = fetch(&link, known.take()).await;
        if fetched.is_err() && was_in_contact {
            // One replica has gone, and a load balancer may have another.
            continue;
        }
        let contact = match &fetched {
            Ok(version) => Ok(format!("{}, policy {version}", link.server.url)),
            Err(error) => Err(error.to_string()),
        };
        report(&link.daemon, contact);
        drop(tried.take());
        if let Ok(version) = fetched {
            (known, failures) = (Some(version), 0);
        } else {
            failures = failures.saturating_add(1);
            tokio::time::sleep(retry_delay(failures)).await;
        }
    }
}

/// Returns the version that is now in force.
async fn fetch(link: &Shared, known: Option<String>) -> Result<String> {
    let policy = link.server.policy(known).await?;
    if let Some(text) = policy.text {
        let gate = &link.daemon.gate;
        gate.blocking(move |gate| keep(gate.policies().home(), &text))
            .await?;
    }
    Ok(policy.version)
}
