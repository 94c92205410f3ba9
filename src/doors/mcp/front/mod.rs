//! The transports on which clients reach the gateway.

pub mod http;
mod journal;
mod replies;
mod sessions;
pub mod stdio;

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// Waits for a signal that ends the gateway. From this call on, none is missed.
fn termination() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
