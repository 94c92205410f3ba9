//! Who a client is: the holder of a token, or the one agent without.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use holdpoint_approvals::{Approver, Error, Role, Token, hash_token, now};
use holdpoint_policy::settings::mcp::Safety;
use holdpoint_policy::{Call, Intent, Policy};
use parking_lot::Mutex;

use super::Gateway;
use crate::daemon::client::Desk;
use crate::daemon::protocol::ApproverMessage;

/// Who a client is.
#[derive(Debug, Default)]
pub struct Identity {
    agent: String,
    /// Empty for a token, which has one session.
    session: String,
    /// The name of its token.
    pub token: Option<String>,
    profile: Option<String>,
    safety: Option<Safety>,
    /// Who it is when it answers requests, if its token lets it.
    approver: Option<Approver>,
}

/// The sender of a message, with the policy that stood when the message came.
#[derive(Clone)]
pub struct Client {
    pub identity: Arc<Identity>,
    pub policy: Arc<Policy>,
}

impl Client {
    pub fn safety(&self) -> Safety {
        self.identity
            .safety
            .unwrap_or(self.policy.settings().mcp.safety)
    }

    /// Who it is as an approver, if it is offered the tools for that.
    pub fn supervisor(&self) -> Option<&Approver> {
        self.identity
            .approver
            .as_ref()
            .filter(|_| self.policy.settings().mcp.approval_tools)
    }
}

pub struct Identities {
    anonymous: Arc<Identity>,
    /// Tokens of the store by their hash, each with the mirror's epoch when it was checked.
    checked: Mutex<HashMap<String, (u64, Token)>>,
}

impl Identities {
    pub fn new(agent: String, session: String) -> Self {
        Self {
            anonymous: Arc::new(Identity {
                agent,
                session,
                ..Identity::default()
            }),
            checked: Mutex::default(),
        }
    }
}

impl Gateway {
    /// The client that presents `secret`. A token that isn't valid is [`Error::Forbidden`].
    pub async fn identify(self: &Arc<Self>, secret: Option<&str>) -> Result<Client, Error> {
        let policy = self.policy();
        let Some(secret) = secret else {
            return Ok(Client {
                identity: Arc::clone(&self.identities.anonymous),
                policy,
            });
        };
        let hash = hash_token(secret);
        let (token, safety) = match policy
            .settings()
            .agents
            .iter()
            .find(|agent| agent.token_hash == hash)
        {
            Some(agent) => (
                Token {
                    profile: agent.profile.clone(),
                    ..Token::new(&agent.name, Role::Requester)
                },
                agent.safety,
            ),
            None => match (self.stored_token(secret, hash).await?, policy.load_error()) {
                (Some(token), _) => (token, None),
                (None, Some(cause)) => return Err(Error::Unavailable(cause.to_owned())),
                (None, None) => {
                    return Err(Error::Forbidden(
                        "the token is unknown, expired or revoked".to_owned(),
                    ));
                }
            },
        };
        let identity = Identity {
            agent: token.name.clone(),
            session: String::new(),
            approver: token.approver("mcp"),
            token: Some(token.name),
            profile: token.profile,
            safety,
        };
        Ok(Client {
            identity: Arc::new(identity),
            policy,
        })
    }

    async fn stored_token(
        self: &Arc<Self>,
        secret: &str,
        hash: String,
    ) -> Result<Option<Token>, Error> {
        let epoch = self.mirror.epoch();
        if let Some((checked_at, token)) = self.identities.checked.lock().get(&hash)
            && Some(*checked_at) == epoch
            && token.expires_at.is_none_or(|end| now() < end)
        {
            return Ok(Some(token.clone()));
        }
        let found: Option<Token> = self
            .ask_desk(ApproverMessage::Authenticate {
                secret: secret.to_owned(),
            })
            .await?;
        let found = found.filter(|token| matches!(token.role, Role::Requester | Role::Approver));
        if let (Some(epoch), Some(token)) = (epoch, &found) {
            self.identities
                .checked
                .lock()
                .insert(hash, (epoch, token.clone()));
        }
        Ok(found)
    }

    /// Sends `message` to the daemon's approver side.
    pub async fn ask_desk<T: serde::de::DeserializeOwned + Send + 'static>(
        &self,
        message: ApproverMessage,
    ) -> Result<T, Error> {
        let desk = Desk::new(&self.home);
        let asked = tokio::task::spawn_blocking(move || desk.call(&message)).await;
        asked.map_err(|failure| Error::Unavailable(failure.to_string()))?
    }

    /// A call by `client` that would do `intents`, of which the first names the tool.
    pub fn call_by(
        &self,
        client: &Client,
        intents: Vec<Intent>,
        arguments: serde_json::Value,
    ) -> Call {
        let Identity {
            agent,
            session,
            profile,
            ..
        } = &*client.identity;
        Call {
            agent: agent.clone(),
            session: session.clone(),
            subagent: None,
            profile: profile.clone(),
            tool: intents
                .first()
                .map(Intent::subject)
                .unwrap_or_default()
                .to_owned(),
            arguments,
            cwd: self.cwd.clone(),
            temp: self.temp.clone(),
            intents,
        }
    }
}

/// A name that nobody can guess.
pub fn random_name() -> anyhow::Result<String> {
    let mut bytes = [0; 18];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
