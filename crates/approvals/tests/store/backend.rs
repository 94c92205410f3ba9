//! The database that the suite runs on: SQLite, or the PostgreSQL server whose URL is in
//! `HOLDPOINT_TEST_POSTGRES`, as under `cargo xtask e2e team`.

use holdpoint_approvals::store::{Connection, Database, Listener, Sqlite};
use holdpoint_approvals::{Broker, Result};

/// An empty database of its own.
pub struct Backend {
    folder: tempfile::TempDir,
    postgres_server: Option<String>,
}

impl Backend {
    pub fn new() -> Self {
        let backend = Self {
            folder: tempfile::tempdir().unwrap(),
            postgres_server: std::env::var("HOLDPOINT_TEST_POSTGRES").ok(),
        };
        backend.on_postgres(&format!("CREATE DATABASE {}", backend.name()));
        backend
    }

    fn name(&self) -> String {
        let digest = blake3::hash(self.folder.path().as_os_str().as_encoded_bytes());
        format!("store_{:.16}", digest.to_hex().as_str())
    }

    fn on_postgres(&self, sql: &str) {
        if let Some(server) = &self.postgres_server {
            let database = postgres(&format!("{server}/postgres"));
            database.connect().unwrap().script(sql).unwrap();
        }
    }

    fn database(&self) -> Either {
        Either(match &self.postgres_server {
            Some(server) => postgres(&format!("{server}/{}", self.name())),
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

impl Drop for Backend {
    fn drop(&mut self) {
        self.on_postgres(&format!("DROP DATABASE {} WITH (FORCE)", self.name()));
    }
}

struct Either(Box<dyn Database>);

impl Database for Either {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        self.0.connect()
    }

    fn idle_readers(&self) -> usize {
        self.0.idle_readers()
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
