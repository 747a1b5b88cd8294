//! The exports that select the familiar tools from the usage recorded in the ledger.

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use super::parse_options;
use crate::bindings::task::{decode_utf8, run_in_background};
use crate::schemas::{self, ToolDefinition, UsageHistory};

/// The MCP tool usage recorded in the ledger.
#[napi(object)]
pub struct ToolUsage {
    /// The tools that each recent conversation called, oldest first.
    pub uses: Vec<Vec<String>>,
    /// The tools that were last selected as familiar.
    pub choice: Vec<String>,
}

/// Reads the tool usage from the ledger in `store_directory`.
#[napi(catch_unwind, ts_return_type = "Promise<ToolUsage>")]
pub fn read_tool_usage(env: &Env, store_directory: String) -> Result<Object<'_>> {
    run_in_background(env, move || {
        let usage = UsageHistory::from_ledger(store_directory.as_ref())?;
        Ok(ToolUsage { uses: usage.get_recent_uses(), choice: usage.last_selection().to_vec() })
    })
}

/// Returns the names of the familiar tools, selected by `usage` within `budget_tokens` from the `tools` that
/// `options_json` allows to be deferred.
#[napi(catch_unwind, ts_return_type = "Promise<string[]>")]
pub fn select_familiar_tools<'env>(
    env: &'env Env,
    usage: ToolUsage,
    tools: &[u8],
    options_json: String,
    budget_tokens: u32,
) -> Result<Object<'env>> {
    let tools = decode_utf8(tools, "tools")?.to_owned();
    run_in_background(env, move || {
        let tools =
            schemas::select_deferrable_tools(&ToolDefinition::parse_lines(&tools), &parse_options(&options_json)?)?;
        Ok(schemas::select_familiar_tools(&usage.uses, &tools, budget_tokens as usize, &usage.choice))
    })
}
