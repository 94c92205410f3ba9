//! The HTTP API and the web inbox. Routes only translate: the gate and the broker do the work.
//!
//! The server keeps nothing of its own between requests, so any number can share one store.

mod access;
mod api;
mod assets;
mod browser;
mod client;
mod failure;
pub mod feed;
mod guard;
mod openapi;
mod remote;
pub mod route;
mod server;
mod site;

use std::sync::Arc;

use tokio::task::JoinHandle;

pub use access::{bearer, listed_agent};
pub use api::browsers::Pairing;
#[cfg(feature = "desktop")]
pub use browser::pairing_link;
pub use browser::{inbox_link, open_in_browser};
pub use client::{client_for, client_tls, cryptography, describe_failure};
pub use remote::{Remote, block_on};
pub use site::Options;

use crate::daemon::Daemon;
use crate::team;
use server::Listener;

/// The server's name in the daemon's status. While it is live, its detail is its URL.
pub const SERVICE: &str = "web";

/// Starts listening. The task ends once the daemon is stopping and the responses are finished.
pub async fn start(daemon: &Daemon) -> anyhow::Result<JoinHandle<()>> {
    let settings = daemon
        .options
        .http
        .over(&daemon.gate.policy().settings().server);
    match Listener::open(&settings, daemon.home()).await {
        Ok(listener) => {
            daemon.report(SERVICE, true, listener.site.url());
            Ok(tokio::spawn(listener.serve(daemon.clone())))
        }
        // Every call of every agent depends on a daemon that a client started.
        Err(error) if daemon.options.detached => {
            daemon.report(SERVICE, false, format!("{error:#}"));
            Ok(tokio::spawn(async {}))
        }
        Err(error) => Err(error),
    }
}

/// All that is served.
fn router(daemon: Daemon) -> axum::Router {
    let routes: Arc<[route::Route]> = [api::routes(), team::routes()].concat().into();
    route::router(&routes)
        .merge(openapi::router(routes))
        .merge(assets::router())
        .fallback(failure::no_such_route)
        .method_not_allowed_fallback(failure::no_such_method)
        .layer(axum::middleware::from_fn(guard::screen))
        .merge(team::probes())
        .with_state(daemon)
}
