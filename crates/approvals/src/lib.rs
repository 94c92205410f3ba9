//! The approval broker, store and audit log of holdpoint.
