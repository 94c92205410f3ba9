//! The thread that hears the other brokers, and finds the database again after losing it.

use std::time::Duration;

use postgres::fallible_iterator::FallibleIterator;
use postgres::{Client, Config};

use super::{Postgres, failure};
use crate::store::Listener;
use crate::{Error, Result};

pub(super) const CHANNEL: &str = "holdpoint";
/// After this much silence, the connection has to prove that it is alive.
const QUIET: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_millis(200);

/// Returns once announcements are being heard.
pub(super) fn start(database: Postgres, hear: Listener) -> Result<()> {
    let client = subscribe(&database)?;
    std::thread::Builder::new()
        .name("listener".to_owned())
        .spawn(move || listen(&database, client, &hear))
        .map(drop)
        .map_err(Error::store)
}

fn subscribe(database: &Postgres) -> Result<Client> {
    let config = Config::from(database.config.clone());
    let mut client = config.connect(database.tls.clone()).map_err(failure)?;
    client
        .batch_execute(&format!("LISTEN {CHANNEL}"))
        .map_err(failure)?;
    Ok(client)
}

fn listen(database: &Postgres, mut client: Client, hear: &Listener) {
    while let Err(error) = relay(&mut client, hear) {
        tracing::warn!("{}; reconnecting", failure(error));
        // Nothing cached can be trusted from now on, and again once the gap has closed.
        if !hear(None) {
            return;
        }
        client = loop {
            std::thread::sleep(RETRY_DELAY);
            match subscribe(database) {
                Ok(client) => break client,
                Err(error) => tracing::debug!("{error}"),
            }
        };
        tracing::info!("PostgreSQL is back");
        if !hear(None) {
            return;
        }
    }
}

/// Passes announcements on until nobody wants them, or the connection fails.
fn relay(client: &mut Client, hear: &Listener) -> Result<(), postgres::Error> {
    loop {
        let heard = client.notifications().timeout_iter(QUIET).next()?;
        match heard {
            Some(notification) if !hear(Some(notification.payload())) => return Ok(()),
            Some(_) => {}
            None => client.is_valid(QUIET)?,
        }
    }
}
