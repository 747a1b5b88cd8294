//! Formats the `tools:catalog` section and declares the two bridge tools that look up and call its entries.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::structure::RootSchema;
use super::tool::ToolDefinition;
use super::{contract, prose};
use crate::harness::mcp_name;

/// The header of the list of deferred tools.
pub const DEFERRED_HEADER: &str = "Tool catalog. Look a tool up with lean_search, then run it with lean_call.";

/// The header in Code Mode, where a program calls a deferred tool like any other tool.
pub const CODE_MODE_HEADER: &str = "Tool catalog. These are on `tools` too, under their full names. \
    Before you use one, print its definition with `tools.lean_search` and read it.";

const CONTRACT_HEADER: &str =
    "Tool catalog. Write each tool's arguments in the envelope shown; ? marks an optional key.";

/// The maximum length of the purpose summary that follows a name with a hash suffix.
const MAX_SUMMARY_BYTES: usize = 60;

/// The declarations of `lean_search` and `lean_call`.
pub static BRIDGE_TOOLS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let tools: Vec<Value> =
        serde_json::from_str(include_str!("bridge.json")).expect("bridge.json should be a JSON array");
    tools.iter().map(Value::to_string).collect()
});

/// Formats the prefix of the catalog line for `server`.
pub fn format_server_label(server: &str) -> String {
    format!("\n{}*:", mcp_name::format_server_prefix(server))
}

/// Formats the catalog line that lists the deferred `tools` of `server`.
pub fn format_server_line(server: &str, tools: &[&ToolDefinition]) -> String {
    let summaries = build_summaries(tools);
    let mut line = format_server_label(server);
    for tool in tools {
        line.extend([" ", tool.local_name()]);
        line.extend(summaries.get(&*tool.name).map(|summary| format!(" ({summary})")));
    }
    line
}

/// Builds a short purpose summary for each of `tools` whose name the harness truncated or rewrote, since such a name
/// may be uninformative.
fn build_summaries<'t>(tools: &[&'t ToolDefinition]) -> FxHashMap<&'t str, String> {
    let mut tools_by_stem = FxHashMap::<_, Vec<_>>::default();
    for tool in tools {
        if let Some(stem) = mcp_name::strip_hash_suffix(&tool.name) {
            let purpose = tool.with_description_and_schema(|description, _| prose::extract_purpose(description));
            tools_by_stem.entry(stem).or_default().push((tool.name.as_str(), purpose));
        }
    }
    let mut summaries = FxHashMap::default();
    for tools in tools_by_stem.values() {
        // Tools with a common name prefix often have a common purpose prefix. The words after it distinguish them.
        let prefix_lengths = tools[1..].iter().map(|(_, purpose)| measure_common_prefix(&tools[0].1, purpose));
        let skipped_bytes = prefix_lengths.min().filter(|&byte_count| byte_count > MAX_SUMMARY_BYTES / 2).unwrap_or(0);
        for (name, purpose) in tools.iter().filter(|(_, purpose)| !purpose.is_empty()) {
            let summary = prose::truncate_with_ellipsis(
                purpose[skipped_bytes..].trim_end_matches(['.', '。']),
                MAX_SUMMARY_BYTES,
            );
            summaries.insert(*name, if skipped_bytes > 0 { format!("…{summary}") } else { summary });
        }
    }
    summaries
}

/// Returns the length in bytes of the complete words that start both `left` and `right`, before the first differing
/// word.
fn measure_common_prefix(left: &str, right: &str) -> usize {
    let is_word_end = |character: char| character == ' ' || !character.is_ascii();
    let pairs = left.split_inclusive(is_word_end).zip(right.split_inclusive(is_word_end));
    let byte_count = pairs.take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum();
    if byte_count == left.len().min(right.len()) { 0 } else { byte_count }
}

/// Formats one line for each of `tools`, with its argument envelope and its purpose.
pub fn format_contracts(tools: &[&ToolDefinition]) -> String {
    let format_line = |tool: &&ToolDefinition| {
        let contract = tool.with_description_and_schema(|description, schema| {
            let purpose = prose::extract_purpose(description);
            let separator = if purpose.is_empty() { "" } else { " // " };
            format!(" {}{separator}{purpose}", contract::format_envelope(&RootSchema::new(schema)))
        });
        format!("\n- {}{contract}", tool.name)
    };
    prepend_header(CONTRACT_HEADER, tools.iter().map(format_line).collect())
}

/// Prepends `header` to `lines`. Returns an empty string if `lines` is empty.
pub fn prepend_header(header: &str, lines: String) -> String {
    if lines.is_empty() { lines } else { format!("{header}{lines}") }
}
