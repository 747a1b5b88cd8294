//! The single implementation of request pricing.
//!
//! A [`CostMeter`] tracks a context and its cache alongside the baseline context without the plugin, and produces a
//! [`RequestUsage`] in [`TokenCounts`] for each request. [`ModelPrices`] convert tokens to currency. Every decision
//! obtains its expected cost from a [`CostEstimator`].

mod amount;
mod estimator;
mod prices;
mod provider;
mod requests;
mod usage;

pub use amount::{CostAmount, CostUnit};
pub use estimator::CostEstimator;
pub use prices::{LIST_DATE, ModelPrices, PriceBasis, PriceConfig};
pub use requests::{CostMeter, MessageCost};
pub use usage::{RequestUsage, SavingsCategory, TokenDelta};
