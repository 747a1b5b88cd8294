//! Decides what the model receives in place of a tool result or of old steps, guards writes, and serves recalls.
//!
//! [`routing`] decides whether a result is eligible. [`repeats`] omits lines that are still visible to the model, and
//! native ranking or a [`worker`] selects an excerpt. [`pipeline`] runs those steps in order.

pub mod excerpt_builder;
pub mod fold;
pub mod guard;
pub mod originals;
pub mod pipeline;
pub mod recall;
pub mod repeats;
pub mod routing;
pub mod worker;
