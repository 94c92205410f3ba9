//! Reads a database URL, with the TLS options of libpq that the client library lacks.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::describe;
use super::tls::Trust;
use crate::{Error, Result};

/// How long a server may stay silent before its connection counts as lost.
const NETWORK_PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn parse(url: &str) -> Result<(Config, Trust)> {
    let invalid = |why: &str| Error::Invalid(format!("the database URL is not valid: {why}"));
    let url = url.trim();
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(invalid("it must start with postgres://"));
    }
    // The rest of such a password would be taken for the host, and could show in an error.
    if url.matches('@').count() > 1 {
        return Err(invalid("write an @ in a name or password as %40"));
    }
    let (credentials, place) = url.split_at(url.find('@').unwrap_or(0));
    let (place, query) = place.split_once('?').unwrap_or((place, ""));

    let (mut mode, mut roots, mut others) = (None, None, Vec::new());
    for option in query.split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", value)) => {
                roots = Some(percent_decode_str(value).decode_utf8_lossy());
            }
            _ => others.push(option),
        }
    }
    let mut config: Config = format!("{credentials}{place}?{}", others.join("&"))
        .parse()
        .map_err(|error| invalid(&describe(&error)))?;

    let verified = match roots.as_deref() {
        None | Some("system") => Trust::System,
        Some(file) => Trust::File(file.into()),
    };
    let (mode, trust) = match mode {
        Some("disable") => (SslMode::Disable, Trust::Anyone),
        None | Some("prefer" | "require") if roots.is_some() => (SslMode::Require, verified),
        None if is_on_this_machine(&config) => (SslMode::Prefer, Trust::Anyone),
        Some("prefer") => (SslMode::Prefer, Trust::Anyone),
        Some("require") => (SslMode::Require, Trust::Anyone),
        None | Some("verify-ca" | "verify-full") => (SslMode::Require, verified),
        Some(_) => {
            return Err(invalid(
                "sslmode is one of disable, prefer, require, verify-ca and verify-full",
            ));
        }
    };
    config.ssl_mode(mode);
    set_defaults(&mut config);
    Ok((config, trust))
}

fn is_on_this_machine(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// The library's own defaults would take hours to notice a server that has vanished.
fn set_defaults(config: &mut Config) {
    if config.get_application_name().is_none() {
        config.application_name("holdpoint");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(NETWORK_PATIENCE);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(2 * NETWORK_PATIENCE);
    }
    if config.get_keepalives_interval().is_none() {
        config
            .keepalives_idle(NETWORK_PATIENCE)
            .keepalives_interval(NETWORK_PATIENCE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_elsewhere_is_verified_unless_the_url_says_otherwise() {
        let file = || Trust::File("/my ca.pem".into());
        for (rest, mode, trust) in [
            ("db.example/hp", SslMode::Require, Trust::System),
            ("localhost,db.example/hp", SslMode::Require, Trust::System),
            ("[::1]:5433/hp", SslMode::Prefer, Trust::Anyone),
            ("/hp?host=/run/postgresql", SslMode::Prefer, Trust::Anyone),
            ("db/hp?sslmode=disable", SslMode::Disable, Trust::Anyone),
            ("db/hp?sslmode=require", SslMode::Require, Trust::Anyone),
            (
                "localhost?sslmode=verify-ca",
                SslMode::Require,
                Trust::System,
            ),
            (
                "db?sslrootcert=/my%20ca.pem&sslmode=require",
                SslMode::Require,
                file(),
            ),
        ] {
            let (config, found) = parse(&format!("postgres://me:pass?word@{rest}")).unwrap();
            assert_eq!((config.get_ssl_mode(), found), (mode, trust), "{rest}");
            assert_eq!(config.get_password(), Some(&b"pass?word"[..]));
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "mysql://me:hunter2@db/hp",
            "postgres://me:x@y?hunter2=1@db/hp",
            "postgres://me:hunter2@db:port/hp",
            "postgres://me:hunter2@db/hp?sslmode=yes",
            "postgres://me:hunter2@db/hp?colour=red",
        ] {
            let message = parse(url).err().unwrap().to_string();
            assert!(message.starts_with("the database URL"), "{message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
