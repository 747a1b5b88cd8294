//! The exports that the web app and the CLI use to inspect the user's conversations and tools.

use std::path::Path;
use std::sync::{Arc, Mutex};

use napi::bindgen_prelude::{Buffer, Object};
use napi::{Env, Result};
use napi_derive::napi;

use super::conversation::ConfiguredPrices;
use super::objects::convert_vec;
use super::objects::inspection::{LoggedToolsSearch, Omission};
use super::objects::summary::LedgerSummary;
use super::task::run_in_background;
use super::to_js_error;
use crate::conversation::omissions;
use crate::harness::events::EventParser;
use crate::harness::logs;
use crate::ledger::LedgerTailer;
use crate::ledger::logged_tools;
use crate::text::patterns::ToolPatterns;

/// Tracks the positions in one conversation where the plugin replaced the text sent to the model.
#[napi]
#[derive(Default)]
pub struct OmissionTracker(omissions::OmissionIndex);

#[napi]
impl OmissionTracker {
    /// Creates an empty tracker.
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Applies the session events in `json_lines`.
    #[napi(catch_unwind)]
    pub fn apply_events(&mut self, mut json_lines: Buffer) -> Result<()> {
        for event in logs::parse_events(&mut json_lines, &mut EventParser::default()).map_err(to_js_error)? {
            self.0.apply_event(event);
        }
        Ok(())
    }

    /// Returns the omissions so far, oldest first.
    #[napi(catch_unwind)]
    pub fn list_omissions(&self) -> Vec<Omission> {
        convert_vec(self.0.omissions.clone())
    }

    /// Returns whether the user's last `/offload` command disabled the plugin, or null if there was none.
    #[napi(catch_unwind)]
    pub fn is_switched_off(&self) -> Option<bool> {
        self.0.is_disabled
    }
}

/// The incrementally updated ledger summary of one session, for a caller that polls.
#[napi]
pub struct SessionLedgerTailer(Arc<Mutex<LedgerTailer>>);

#[napi]
impl SessionLedgerTailer {
    /// Creates a tailer for the entries of `session_id` in the ledger in `store_directory`.
    #[napi(constructor, catch_unwind)]
    pub fn new(store_directory: String, prices: &ConfiguredPrices, session_id: String) -> Self {
        Self(Arc::new(Mutex::new(LedgerTailer::new(Path::new(&store_directory), &session_id, (*prices.0).clone()))))
    }

    /// Returns the same summary as `readLedgerSummary`, reading only the entries appended since the last call.
    #[napi(catch_unwind, ts_return_type = "Promise<LedgerSummary>")]
    pub fn get_summary<'e>(&self, env: &'e Env) -> Result<Object<'e>> {
        let tailer = self.0.clone();
        run_in_background(env, move || {
            tailer.lock().map_err(to_js_error)?.update_summary().map(LedgerSummary::from).map_err(to_js_error)
        })
    }
}

/// Finds the user's tools in the logs in `sessions_directory` and the ledger in `store_directory`.
#[napi(catch_unwind, ts_return_type = "Promise<LoggedToolsSearch>")]
pub fn find_logged_tools(env: &Env, sessions_directory: String, store_directory: String) -> Result<Object<'_>> {
    run_in_background(env, move || {
        logged_tools::find_logged_tools(Path::new(&sessions_directory), Path::new(&store_directory))
            .map(LoggedToolsSearch::from)
            .map_err(to_js_error)
    })
}

/// Returns the `names` that match one of `patterns`, which use the tool pattern syntax of the config.
#[napi(catch_unwind)]
pub fn match_tools(patterns: Vec<String>, mut names: Vec<String>) -> Result<Vec<String>> {
    let patterns = ToolPatterns::new(&patterns).map_err(to_js_error)?;
    names.retain(|name| patterns.matches(name));
    Ok(names)
}
