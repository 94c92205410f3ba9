//! Making, checking and revoking tokens.

use std::sync::atomic::Ordering;

use super::Broker;
use crate::audit::Entry;
use crate::store::{params, to_json};
use crate::token::random_text;
use crate::{Approver, Error, Result, Token, hash_token, now};

/// 260 random bits.
const SECRET_LENGTH: usize = 52;
const MAX_NAME: usize = 64;

fn is_current(token: &Token) -> bool {
    token.expires_at.is_none_or(|end| now() < end)
}

impl Broker {
    /// Stores `token` and returns its secret, which is never shown again.
    pub fn create_token(&self, token: &Token, approver: &Approver) -> Result<String> {
        let name = &token.name;
        let is_plain = name
            .chars()
            .all(|c| c.is_alphanumeric() || "._@-".contains(c));
        if !is_plain || name.is_empty() || name.len() > MAX_NAME {
            return Err(Error::Invalid(format!(
                "a token's name is 1 to {MAX_NAME} letters, digits, '.', '_', '@' and '-'"
            )));
        }
        let secret = format!("hp_{}", random_text(SECRET_LENGTH)?);
        self.shared.change(|transaction| {
            for held in transaction
                .db
                .documents::<Token>("SELECT body FROM tokens", &[])?
            {
                if !is_current(&held) {
                    transaction
                        .db
                        .execute("DELETE FROM tokens WHERE name = $1", params![&held.name])?;
                } else if held.name == *name {
                    return Err(Error::Conflict(format!(
                        "there is already a token named {name}"
                    )));
                }
            }
            transaction.changed(Entry::changed(
                format!("created a token named {name}"),
                approver,
            ));
            transaction.db.execute(
                "INSERT INTO tokens VALUES ($1, $2, $3)",
                params![name, &hash_token(&secret), &to_json(token)?],
            )
        })?;
        Ok(secret)
    }

    /// The token that `secret` belongs to, unless it has expired or been revoked.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Token>> {
        let hash = hash_token(secret);
        let generation = self.shared.generation.load(Ordering::SeqCst);
        {
            let (known_at, known) = &*self.shared.known_tokens.lock();
            if let Some(token) = known.get(&hash).filter(|_| *known_at == generation) {
                return Ok(Some(token.clone()).filter(is_current));
            }
        }
        let by_hash = "SELECT body FROM tokens WHERE hash = $1";
        let found: Option<Token> = self
            .shared
            .store
            .read(|db| db.documents(by_hash, params![&hash]))?
            .pop();
        if let Some(token) = &found {
            let (known_at, known) = &mut *self.shared.known_tokens.lock();
            if std::mem::replace(known_at, generation) != generation {
                known.clear();
            }
            known.insert(hash, token.clone());
        }
        Ok(found.filter(is_current))
    }

    /// The tokens that work, by name.
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let all = self
            .shared
            .store
            .read(|db| db.documents("SELECT body FROM tokens ORDER BY name", &[]))?;
        Ok(all.into_iter().filter(is_current).collect())
    }

    /// Ends the token `name`. Of several racing callers only one succeeds, which is how a one-time
    /// token is spent.
    pub fn revoke_token(&self, name: &str, approver: &Approver) -> Result<()> {
        self.shared.change(|transaction| {
            let delete = "DELETE FROM tokens WHERE name = $1 RETURNING name";
            if transaction.db.query(delete, params![name])?.is_empty() {
                return Err(Error::NotFound(format!("there is no token named {name}")));
            }
            let others: Vec<Token> = transaction.db.documents("SELECT body FROM tokens", &[])?;
            for child in others
                .iter()
                .filter(|token| token.parent.as_deref() == Some(name))
            {
                transaction.db.execute(delete, params![&child.name])?;
            }
            transaction.changed(Entry::changed(
                format!("revoked the token named {name}"),
                approver,
            ));
            Ok(())
        })
    }
}
