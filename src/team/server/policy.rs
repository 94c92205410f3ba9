//! Hands the team's policy to linked daemons, as soon as it changes.

use holdpoint_approvals::Result;

use super::{hold, refuse_if_linked};
use crate::http::route::Visit;
use crate::team::policy::{published, version_of};
use crate::team::protocol::{PolicyPoll, TeamPolicy};

pub async fn serve(visit: Visit, PolicyPoll { known }: PolicyPoll) -> Result<TeamPolicy> {
    let look = || async {
        let text = visit.gate().blocking(|gate| {
            refuse_if_linked(gate)?;
            Ok(published(gate.broker())?.unwrap_or_default())
        });
        text.await.map(|text| {
            let version = version_of(&text);
            let text = Some(text).filter(|_| known.as_ref() != Some(&version));
            TeamPolicy { version, text }
        })
    };
    let replica = &visit.daemon.team.replica;
    let mut changes = replica.policy.subscribe();
    let first = look().await?;
    if first.text.is_some() {
        return Ok(first);
    }
    let _counted = replica.linked_daemons.enter();
    hold(&visit, changes.changed()).await?;
    look().await
}
