//! Installs holdpoint in the hosts, and checks that it is.
