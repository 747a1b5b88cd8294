//! Looks up the tools that a model requests. Only the tools of the requesting agent are searched.

use rustc_hash::FxHashSet;

use super::index::{TOP_HIT_COUNT, ToolSearchIndex};
use crate::harness::mcp_name::is_mcp;
use crate::schemas::catalog::BRIDGE_TOOLS;
use crate::schemas::tool::ToolDefinition;
use crate::text;

const MAX_QUERY_RESULTS: usize = 5;

/// A definition stays in the context, so a tool that scores below this fraction of the top score is listed by name
/// only.
const MIN_DEFINITION_SCORE_RATIO: f32 = 0.6;

const MAX_NAMES: usize = 40;
const MAX_QUOTED_BYTES: usize = 100;

/// The lookup index of one agent's tools.
pub struct ToolFinder {
    index: ToolSearchIndex,
    /// The harness's built-in tools that are declared unmodified. They match only by exact name.
    unmodified_names: FxHashSet<String>,
}

/// The result of a lookup.
#[derive(Default)]
pub struct LookupResult {
    /// The names of the tools whose definitions are returned to the model.
    pub tool_names: Vec<String>,
    /// The message lines that accompany the definitions.
    pub notes: Vec<String>,
}

impl ToolFinder {
    /// Indexes `tools`. A query searches the MCP tools and the other tools listed in `shrunk_names`.
    pub fn new(tools: &[ToolDefinition], shrunk_names: &[String]) -> Self {
        let shrunk_names: FxHashSet<_> = shrunk_names.iter().collect();
        let (searchable_tools, other_tools): (Vec<_>, Vec<_>) =
            tools.iter().cloned().partition(|tool| is_mcp(&tool.name) || shrunk_names.contains(&tool.name));
        Self {
            index: ToolSearchIndex::new(&searchable_tools),
            unmodified_names: other_tools.into_iter().map(|tool| tool.name).collect(),
        }
    }

    /// Returns the result of a `lean_search` call with `query` and `names`.
    pub fn look_up_tools(&self, query: &str, names: &[String]) -> LookupResult {
        let mut result = LookupResult::default();
        for name in names.iter().take(MAX_NAMES) {
            let mut matching_names = self.find_by_name(name);
            if matching_names.is_empty() {
                matching_names = self.get_names(self.index.find_by_group(name));
            }
            if matching_names.is_empty() {
                self.suggest_names(name, &mut result);
            }
            result.tool_names.extend(matching_names);
        }
        if !query.trim().is_empty() {
            self.search_query(query, &mut result);
        }
        let mut seen_names = FxHashSet::default();
        result.tool_names.retain(|name| seen_names.insert(name.clone()));
        if names.len().max(result.tool_names.len()) > MAX_NAMES {
            result.tool_names.truncate(MAX_NAMES);
            result.notes.push(format!("Only the first {MAX_NAMES} names were looked up."));
        }
        result
    }

    /// Resolves `name` to the full name of the one tool that `lean_call` should run. The error is the model's response.
    pub fn resolve_name(&self, name: &str) -> Result<String, LookupResult> {
        let (mut matches, mut other_tools): (Vec<_>, Vec<_>) =
            self.find_by_name(name).into_iter().partition(|name| is_mcp(name));
        other_tools.extend(
            BRIDGE_TOOLS.iter().map(|json| ToolDefinition::new(json).name).filter(|bridge_name| bridge_name == name),
        );
        let mut result = LookupResult::default();
        match matches.len() {
            1 => return Ok(matches.remove(0)),
            0 if other_tools.is_empty() => self.suggest_names(name, &mut result),
            0 => result.notes.push(format!("{} is not a catalog tool. Call it directly.", other_tools[0])),
            _ => {
                matches.truncate(MAX_NAMES);
                result.notes.push(format!("Several tools have this name: {}.", matches.join(", ")));
            }
        }
        Err(result)
    }

    /// Returns the full names that `name` matches. The catalog omits prefixes, so `web_search` may match both an MCP
    /// tool and a built-in tool.
    fn find_by_name(&self, name: &str) -> Vec<String> {
        let mut names = self.get_names(self.index.find_by_name(name));
        names.extend(self.unmodified_names.get(name).cloned());
        names
    }

    fn suggest_names(&self, name: &str, result: &mut LookupResult) {
        let similar = self.index.find_similar(name);
        let mut names = self.get_names(similar.indices);
        if similar.is_confident {
            names.truncate(1);
            result.tool_names.extend(names.clone());
        }
        let question = if names.is_empty() { String::new() } else { format!(" Did you mean {}?", names.join(", ")) };
        result.notes.push(format!("No tool is named {:?}.{question}", text::take_prefix(name, MAX_QUOTED_BYTES)));
    }

    fn search_query(&self, query: &str, result: &mut LookupResult) {
        const ADVICE: &str = "Try other words, or names from the catalog.";
        if let Some(listed_names) = self.parse_name_list(query) {
            return result.tool_names.extend(listed_names);
        }
        let ranking = self.index.rank_tools(query, MAX_QUERY_RESULTS);
        let mut names = self.get_names(ranking.hits.iter().map(|hit| hit.tool_index));
        if names.is_empty() {
            return result.notes.push(format!("No tool matches. {ADVICE}"));
        }
        if !ranking.has_strong_match {
            return result.notes.push(format!("No tool matches well. {ADVICE} The nearest: {}", names.join(", ")));
        }
        let top_hits =
            ranking.hits.iter().filter(|hit| hit.score >= MIN_DEFINITION_SCORE_RATIO * ranking.hits[0].score);
        result.tool_names.extend(names.drain(..top_hits.count().min(TOP_HIT_COUNT)));
        names.retain(|name| !result.tool_names.contains(name));
        if !names.is_empty() {
            result.notes.push(format!("Also: {}", names.join(", ")));
        }
    }

    /// Returns the tools that `query` lists, if it contains only tool names. Claude's built-in tool search prefixes
    /// such a list with `select:`.
    fn parse_name_list(&self, query: &str) -> Option<Vec<String>> {
        let words = query.trim().trim_start_matches("select:").split([' ', ',']).filter(|word| !word.is_empty());
        let word_matches: Vec<_> =
            words.take(MAX_NAMES + 1).map(|word| (word, self.get_names(self.index.find_by_name(word)))).collect();
        // Ordinary words such as `search fetch` may also be tool names.
        let is_name_list = word_matches.iter().all(|(_, tools)| !tools.is_empty())
            && word_matches.iter().any(|(word, _)| word.contains(['_', '-']));
        (is_name_list && word_matches.len() > 1)
            .then(|| word_matches.into_iter().flat_map(|(_, tools)| tools).collect())
    }

    fn get_names(&self, indices: impl IntoIterator<Item = usize>) -> Vec<String> {
        indices.into_iter().map(|tool_index| self.index.get_name(tool_index).to_owned()).collect()
    }
}
