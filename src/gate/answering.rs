//! The gate as a channel sees it: requests come out, answers go in.

use std::collections::{HashSet, VecDeque};

use holdpoint_approvals::{Answer, Approver, Notice, Request, Result, Status};
use holdpoint_policy::{Effect, ReasonCode, Scope};
use tokio::sync::broadcast;

use super::{Caller, Gate, Submission};

impl Gate {
    /// Answers the request whose id is, or alone starts with, `id`. The first answer wins.
    pub fn decide(&self, id: &str, answer: Answer, approver: Approver) -> Result<Request> {
        let grants = matches!(
            answer,
            Answer::Approve {
                scope: Scope::Session | Scope::Always,
                ..
            }
        );
        let request = self.broker().decide(id, answer, approver.clone())?;
        // The answer stands even if the other requests have to go on waiting.
        if grants && let Err(error) = self.release_covered(&request, &approver) {
            tracing::warn!(
                "the requests that {} covers were not released: {error}",
                request.id
            );
        }
        Ok(request)
    }

    /// The requests that wait for an answer, now and from now on.
    pub fn inbox(&self) -> Inbox {
        Inbox {
            gate: self.clone(),
            notices: self.broker().subscribe(),
            must_list: true,
            queue: VecDeque::new(),
            delivered: HashSet::new(),
        }
    }

    fn release_covered(&self, answered: &Request, approver: &Approver) -> Result<()> {
        for Request { id, question, .. } in self.broker().pending_near(answered)? {
            if question.forwarded {
                continue;
            }
            let submission = Submission {
                restrictions: question.restrictions,
                policy_file: question.policy_file,
                ..Submission::from(question.call)
            };
            let caller = Caller {
                asker: question.asker,
                disk_root: question.disk_root.filter(|root| root.is_dir()),
            };
            let verdict = self.judge(&submission, &caller)?.verdict;
            let is_granted = verdict
                .actions
                .iter()
                .any(|action| action.code == ReasonCode::Grant);
            let was_session_check = question.verdict.widest_scope == Scope::Session;
            if verdict.effect == Effect::Allow && (is_granted || was_session_check) {
                let approver = Approver {
                    channel: "grant".to_owned(),
                    ..approver.clone()
                };
                if let Err(error) =
                    self.broker()
                        .decide(&id, Answer::approve(Scope::Once), approver)
                {
                    tracing::debug!("request {id} is covered, but was not released: {error}");
                }
            }
        }
        Ok(())
    }
}

/// Yields each pending request once. Build an approval channel on it and on [`Gate::decide`].
pub struct Inbox {
    gate: Gate,
    notices: broadcast::Receiver<Notice>,
    must_list: bool,
    queue: VecDeque<String>,
    delivered: HashSet<String>,
}

impl Inbox {
    /// Waits for the next request. Cancelling the future, or an error, loses none.
    pub async fn next(&mut self) -> Result<Request> {
        loop {
            if self.must_list {
                let pending = self.gate.blocking(|gate| gate.broker().pending()).await?;
                self.queue = pending.into_iter().map(|request| request.id).collect();
                let still_pending: HashSet<_> = self.queue.iter().collect();
                self.delivered.retain(|id| still_pending.contains(id));
                self.queue.retain(|id| !self.delivered.contains(id));
                self.must_list = false;
            }
            while let Some(id) = self.queue.front().cloned() {
                let request = self
                    .gate
                    .blocking(move |gate| gate.broker().request(&id))
                    .await?;
                self.queue.pop_front();
                if request.status == Status::Pending && self.delivered.insert(request.id.clone()) {
                    return Ok(request);
                }
            }
            match self.notices.recv().await {
                Ok(Notice::Asked(id)) => self.queue.push_back(id),
                Ok(Notice::Settled(id)) => drop(self.delivered.remove(&id)),
                Ok(Notice::Changed | Notice::Logged) => {}
                Ok(Notice::Missed) | Err(_) => self.must_list = true,
            }
        }
    }
}
