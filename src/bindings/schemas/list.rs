//! The native copy of one agent's tool list.

use std::sync::{Arc, OnceLock};

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use super::{parse_options, serialize_summary};
use crate::bindings::task::{decode_utf8, run_in_background};
use crate::schemas::{self, LookupResult, ToolDefinition, ToolFinder};

/// The result of a tool lookup or of a name resolution.
#[napi(object)]
pub struct ToolLookupResult {
    /// The tool that `lean_call` should run.
    pub resolved: Option<String>,
    /// The tools whose definitions are returned to the model.
    pub defined: Vec<String>,
    /// The note lines that accompany the definitions.
    pub notes: Vec<String>,
}

impl From<LookupResult> for ToolLookupResult {
    fn from(LookupResult { tool_names: defined, notes }: LookupResult) -> Self {
        Self { resolved: None, defined, notes }
    }
}

/// One agent's tools, which are planned once and then looked up many times.
#[napi]
#[derive(Default)]
pub struct ToolList(Arc<ToolListState>);

#[derive(Default)]
struct ToolListState {
    /// Each chunk contains complete lines. A long list is passed in chunks, so that no call blocks the event loop.
    chunks: Vec<String>,
    shrunk_names: OnceLock<Vec<String>>,
    /// Built at the first lookup, which many agents never make.
    finder: OnceLock<ToolFinder>,
}

impl ToolListState {
    fn parse_tools(&self) -> Vec<ToolDefinition<'_>> {
        self.chunks.iter().flat_map(|chunk| ToolDefinition::parse_lines(chunk)).collect()
    }

    fn get_finder(&self) -> &ToolFinder {
        self.finder
            .get_or_init(|| ToolFinder::new(&self.parse_tools(), self.shrunk_names.get().map_or(&[], Vec::as_slice)))
    }
}

#[napi]
impl ToolList {
    /// Creates an empty list.
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends `tools`, given as JSON Lines. All tools must be added before any other method is called.
    #[napi(catch_unwind)]
    pub fn add_tools(&mut self, tools: &[u8]) -> Result<()> {
        Arc::get_mut(&mut self.0)
            .expect("a list that is not yet in use")
            .chunks
            .push(decode_utf8(tools, "tools")?.to_owned());
        Ok(())
    }

    /// Returns the result of `leanTools` as JSON chunks: the summary, then arrays of up to `tools_per_chunk` tools.
    #[napi(catch_unwind, ts_return_type = "Promise<string[]>")]
    pub fn plan_projection<'env>(
        &self,
        env: &'env Env,
        options_json: String,
        tools_per_chunk: u32,
    ) -> Result<Object<'env>> {
        let state = self.0.clone();
        run_in_background(env, move || {
            let projection = schemas::shrink_tools(&state.parse_tools(), &parse_options(&options_json)?)?;
            state.shrunk_names.get_or_init(|| projection.shrunk_names.clone());
            let chunks =
                projection.tools.chunks(tools_per_chunk as usize).map(|tools| format!("[{}]", tools.join(",")));
            Ok([serialize_summary(&projection)].into_iter().chain(chunks).collect::<Vec<_>>())
        })
    }

    /// Returns the result of `lean_search` for `query` and `names`.
    #[napi(catch_unwind, ts_return_type = "Promise<ToolLookupResult>")]
    pub fn look_up_tools<'env>(&self, env: &'env Env, query: String, names: Vec<String>) -> Result<Object<'env>> {
        let state = self.0.clone();
        run_in_background(env, move || Ok(ToolLookupResult::from(state.get_finder().look_up_tools(&query, &names))))
    }

    /// Resolves `name` to the tool that `lean_call` should run, or returns the reason why it does not resolve.
    #[napi(catch_unwind, ts_return_type = "Promise<ToolLookupResult>")]
    pub fn resolve_name<'env>(&self, env: &'env Env, name: String) -> Result<Object<'env>> {
        let state = self.0.clone();
        let to_resolved_result = |name| ToolLookupResult { resolved: Some(name), ..LookupResult::default().into() };
        run_in_background(env, move || {
            Ok(state.get_finder().resolve_name(&name).map_or_else(ToolLookupResult::from, to_resolved_result))
        })
    }
}
