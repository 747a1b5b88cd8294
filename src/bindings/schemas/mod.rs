//! The exports of the schema path. A tool list is passed as JSON Lines, one tool per line.
//!
//! The public API is synchronous. All functions that the `lean-mode` plugin entry calls run in the background.

mod cache;
mod familiar;
mod list;

use napi::bindgen_prelude::Object;
use napi::{Env, Error, Result};
use napi_derive::napi;
use serde_json::json;

use super::task::{decode_utf8, run_in_background};
use crate::schemas::{
    self, ArgumentValidator, CallValidator, LeanOptions, LeanOutput, ToolDefinition, ToolSearchIndex,
};
use cache::CompilationCache;

static ARGUMENT_CHECKERS: CompilationCache<Option<ArgumentValidator>> = CompilationCache::new(256);
static CALL_VALIDATORS: CompilationCache<CallValidator> = CompilationCache::new(256);
static SEARCH_INDEXES: CompilationCache<ToolSearchIndex> = CompilationCache::new(1);

fn parse_options(json: &str) -> Result<LeanOptions> {
    serde_json::from_str(json).map_err(|error| Error::from_reason(format!("invalid options: {error}")))
}

impl From<schemas::Error> for Error {
    fn from(error: schemas::Error) -> Self {
        Self::from_reason(error.to_string())
    }
}

/// Serializes `projection` as the `LeanTools` of `index.d.ts`, without `tools`, which are already JSON.
fn serialize_summary(projection: &LeanOutput) -> String {
    let summary = json!({
        "catalog": projection.catalog,
        "shrunk": projection.shrunk_names,
        "deferred": projection.deferred_names,
        "tokensBefore": projection.tokens_before,
        "tokensAfter": projection.tokens_after,
    });
    summary.to_string()
}

/// Returns, as JSON, the tools to declare, the catalog, and the names of the shrunk and deferred `tools`.
#[napi(catch_unwind)]
pub fn lean_tools(tools: &[u8], options_json: String) -> Result<String> {
    let projection = schemas::shrink_tools(
        &ToolDefinition::parse_lines(decode_utf8(tools, "tools")?),
        &parse_options(&options_json)?,
    )?;
    // Insert `tools` as the first member of the summary object, replacing its opening brace.
    Ok(format!(r#"{{"tools":[{}],{}"#, projection.tools.join(","), &serialize_summary(&projection)[1..]))
}

/// Returns the names of up to `limit` of the `tools` that best match `query`.
#[napi(catch_unwind)]
pub fn search_tools(tools: &[u8], query: String, limit: f64) -> Result<Vec<String>> {
    let index = SEARCH_INDEXES.get_or_insert_with(decode_utf8(tools, "tools")?, |tools| {
        ToolSearchIndex::new(&ToolDefinition::parse_lines(tools))
    });
    Ok(index
        .search_tools(&query, limit as usize)
        .into_iter()
        .map(|tool_index| index.get_name(tool_index).to_owned())
        .collect())
}

/// Validates `arguments_json` against the schema in `tool_json`. Returns the error message, or null if valid.
#[napi(catch_unwind)]
pub fn check_arguments(tool_json: String, arguments_json: String) -> Option<String> {
    let checker =
        ARGUMENT_CHECKERS.get_or_insert_with(&tool_json, |json| ArgumentValidator::new(&ToolDefinition::new(json)));
    Option::as_ref(&checker)?.validate_arguments(&arguments_json)
}

/// Returns the declarations of `lean_search` and `lean_call` as a JSON array.
#[napi(catch_unwind)]
pub fn get_bridge_tools() -> String {
    format!("[{}]", schemas::BRIDGE_TOOLS.join(","))
}

/// Formats the definitions of `tools` as the text of a tool result.
#[napi(catch_unwind, ts_return_type = "Promise<string>")]
pub fn describe_tools<'env>(env: &'env Env, tools: &[u8]) -> Result<Object<'env>> {
    let tools = decode_utf8(tools, "tools")?.to_owned();
    run_in_background(env, move || Ok(schemas::format_definitions(&ToolDefinition::parse_lines(&tools))))
}

/// Formats the response to a `lean_call` whose name does not resolve to exactly one tool, for the given `reason`.
/// `candidate_tools` contains the tool that was clearly intended, if any.
#[napi(catch_unwind, ts_return_type = "Promise<string>")]
pub fn format_unresolved_call<'env>(env: &'env Env, reason: String, candidate_tools: &[u8]) -> Result<Object<'env>> {
    let candidate_tools = decode_utf8(candidate_tools, "candidateTools")?.to_owned();
    run_in_background(env, move || {
        Ok(schemas::format_unresolved_name(&reason, &ToolDefinition::parse_lines(&candidate_tools)))
    })
}

/// The validation data that the lookup gate needs for one call.
#[napi(object)]
pub struct CallValidation {
    /// The response for a model that has not read the tool's definition.
    pub unseen: String,
    /// The response for a model that has read the definition, if the arguments violate the schema.
    pub invalid: Option<String>,
    /// The equivalent of `invalid` for calls of `lean_search` and `lean_call` themselves.
    pub malformed: Option<String>,
    /// The serialized forms in which a result may contain the definition.
    pub forms: Vec<String>,
    /// Whether the tool's description warns of destructive effects.
    pub warns: bool,
}

/// Validates `arguments_json` against the schema in `tool_json`, on a background thread.
#[napi(catch_unwind, ts_return_type = "Promise<CallValidation>")]
pub fn validate_call(env: &Env, tool_json: String, arguments_json: String) -> Result<Object<'_>> {
    run_in_background(env, move || {
        let validator =
            CALL_VALIDATORS.get_or_insert_with(&tool_json, |json| CallValidator::new(&ToolDefinition::new(json)));
        let schemas::RefusalMessages {
            definition_unseen: unseen,
            invalid_arguments: invalid,
            invalid_bridge_arguments: malformed,
        } = validator.build_refusals(&arguments_json);
        Ok(CallValidation {
            unseen,
            invalid,
            malformed,
            forms: validator.definition_forms.clone(),
            warns: validator.has_warning,
        })
    })
}
