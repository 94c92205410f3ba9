//! The gateway on stdio, with the test playing both the client and the servers.

mod bad_input;
mod batches;
mod failing;
mod holding;
mod judging;
mod merging;
mod relaying;
mod rig;
mod supervising;
