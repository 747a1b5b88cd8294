//! The data types that the other modules share: session events, ids, models and token counts.

pub mod events;
pub mod id;
mod identifier;
mod token_counts;

pub use identifier::Model;
pub use token_counts::TokenCounts;
