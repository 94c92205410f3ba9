//! The database that the suite runs on: SQLite, or the PostgreSQL server whose URL is in
//! `HOLDPOINT_TEST_POSTGRES`, as under `cargo xtask e2e team`.

use holdpoint_approvals::store::{Connection, Database, Listener, Sqlite};
use holdpoint_approvals::{Broker, Result};

/// An empty database of its own.
pub struct Backend {
    folder: tempfile::TempDir,
    postgres_url: Option<String>,
}

impl Backend {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let postgres_url = std::env::var("HOLDPOINT_TEST_POSTGRES").ok().map(|server| {
            let name = blake3::hash(folder.path().as_os_str().as_encoded_bytes());
            let name = format!("store_{:.16}", name.to_hex().as_str());
            let mut connection = postgres(&format!("{server}/postgres")).connect().unwrap();
            connection
                .script(&format!("CREATE DATABASE {name}"))
                .unwrap();
            format!("{server}/{name}")
        });
        Self {
            folder,
            postgres_url,
        }
    }

    fn database(&self) -> Either {
        Either(match &self.postgres_url {
            Some(url) => postgres(url),
            None => Box::new(Sqlite::at(self.folder.path().join("store.sqlite")).unwrap()),
        })
    }

    pub fn try_broker(&self) -> Result<Broker> {
        Broker::open(self.database())
    }

    /// Another broker on it, as after a restart or on another replica.
    pub fn broker(&self) -> Broker {
        self.try_broker().unwrap()
    }

    /// A way in that goes around the broker.
    pub fn connection(&self) -> Box<dyn Connection> {
        self.database().connect().unwrap()
    }
}

struct Either(Box<dyn Database>);

impl Database for Either {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        self.0.connect()
    }

    fn listen(&self, hear: Listener) -> Result<()> {
        self.0.listen(hear)
    }
}

#[cfg(feature = "postgres")]
fn postgres(url: &str) -> Box<dyn Database> {
    Box::new(holdpoint_approvals::store::Postgres::at(url).unwrap())
}

#[cfg(not(feature = "postgres"))]
fn postgres(_url: &str) -> Box<dyn Database> {
    unreachable!("HOLDPOINT_TEST_POSTGRES needs the feature `postgres`")
}
