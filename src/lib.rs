//! The decision logic and text processing of `dsh-tool-offload`.
//!
//! [`harness`] parses a session log into [`model::events`], from which a [`conversation`] is built. [`offload`] queries
//! it for the lines visible to the model, and queries [`cost`] for the cost of a decision. [`extract`] makes an
//! excerpt, [`markers`] replace the omitted text, and [`store`] keeps the originals. [`schemas`] shortens tool
//! declarations.
//!
//! [`ledger`] aggregates the ledger files, and [`replay`] simulates a session log under a config. `bindings` exports
//! them to Node.js.

#[cfg(feature = "node")]
mod bindings;
pub mod config;
pub mod conversation;
pub mod cost;
pub mod extract;
pub mod harness;
pub mod ledger;
pub mod markers;
pub mod model;
pub mod offload;
pub mod replay;
pub mod schemas;
pub mod store;
pub mod text;
