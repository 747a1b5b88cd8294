//! The exports that compute all user-facing metrics.

use std::path::Path;
use std::sync::Arc;

use napi::bindgen_prelude::{Buffer, Object};
use napi::{Env, Result};
use napi_derive::napi;

use super::conversation::ConfiguredPrices;
use super::objects::estimate::SavingsEstimate;
use super::objects::summary::LedgerSummary;
use super::task::{RUNTIME, run_in_background};
use super::to_js_error;
use crate::ledger;
use crate::replay::ReplaySetup;
use crate::replay::estimate::EstimateJob;

/// An in-memory aggregator of ledger entries.
#[napi]
pub struct LedgerAggregator(ledger::LedgerAggregator);

#[napi]
impl LedgerAggregator {
    /// Creates an empty aggregator.
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self(ledger::LedgerAggregator::new(Default::default()))
    }

    /// Applies `prices` to all entries, including those already added.
    #[napi(catch_unwind)]
    pub fn set_prices(&mut self, prices: &ConfiguredPrices) {
        self.0.set_prices((*prices.0).clone());
    }

    /// Adds the ledger entries in `json_lines`.
    #[napi(catch_unwind)]
    pub fn add_entries(&mut self, mut json_lines: Buffer) {
        self.0.add_lines(&mut json_lines, "");
    }

    /// Returns the summary of the entries added so far.
    #[napi(catch_unwind)]
    pub fn get_summary(&self) -> LedgerSummary {
        self.0.build_summary().into()
    }
}

/// Summarizes the ledger in `store_directory` from `since_ms` on, optionally filtered by `session_id`.
#[napi(catch_unwind, ts_return_type = "Promise<LedgerSummary>")]
pub fn read_ledger_summary<'e>(
    env: &'e Env,
    store_directory: String,
    prices: &ConfiguredPrices,
    since_ms: f64,
    session_id: Option<String>,
) -> Result<Object<'e>> {
    let prices = (*prices.0).clone();
    run_in_background(env, move || {
        let mut aggregator = ledger::LedgerAggregator::with_breakdown(prices, since_ms as u64);
        aggregator.read_ledger(Path::new(&store_directory), session_id.as_deref()).map_err(to_js_error)?;
        Ok(LedgerSummary::from(aggregator.build_summary()))
    })
}

/// A replay of the session logs in a directory.
#[napi]
pub struct SavingsEstimator(Arc<EstimateJob>);

#[napi]
impl SavingsEstimator {
    /// Finds the logs in `sessions_directory`. `setup` and each of `variants` is `{ results, lean, recallTool }`.
    #[napi(constructor, catch_unwind)]
    pub fn new(sessions_directory: String, since_ms: f64, setup: String, variants: Vec<String>) -> Result<Self> {
        let variants =
            variants.iter().map(|variant| ReplaySetup::new(variant).map_err(to_js_error)).collect::<Result<_>>()?;
        EstimateJob::new(
            Path::new(&sessions_directory),
            since_ms as u64,
            ReplaySetup::new(&setup).map_err(to_js_error)?,
            variants,
        )
        .map(Arc::new)
        .map(Self)
        .map_err(to_js_error)
    }

    /// Returns the number of logs started and the total number of logs.
    #[napi(catch_unwind)]
    pub fn get_progress(&self) -> (u32, u32) {
        let [started_count, total_count] = self.0.get_progress();
        (started_count as u32, total_count as u32)
    }

    /// Replays the logs on all CPU cores.
    #[napi(catch_unwind, ts_return_type = "Promise<SavingsEstimate>")]
    pub fn run_replay<'e>(&self, env: &'e Env) -> Result<Object<'e>> {
        let job = self.0.clone();
        run_in_background(env, move || job.run_replay(RUNTIME.handle()).map(SavingsEstimate::from).map_err(to_js_error))
    }
}
