//! The database that the suite runs on.

use holdpoint_approvals::store::{Connection, Database, Sqlite};
use holdpoint_approvals::{Broker, Result};

/// An empty database of its own.
pub struct Backend {
    folder: tempfile::TempDir,
}

impl Backend {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    fn database(&self) -> Sqlite {
        Sqlite::at(self.folder.path().join("store.sqlite")).unwrap()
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
