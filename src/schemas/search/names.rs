//! Resolves a name written by a model to a tool.

use crate::harness::mcp_name::{self, is_mcp, strip_hash_suffix};
use crate::schemas::tool::ToolDefinition;

const MAX_SUGGESTIONS: usize = 5;
const MIN_SIMILARITY: f64 = 0.5;

/// A match is confident if its similarity is at least this value and exceeds the second best by at least the margin.
const MIN_CONFIDENT_SIMILARITY: f64 = 0.7;
const MIN_CONFIDENT_MARGIN: f64 = 0.08;

/// Longer than any tool name, and short enough to compute an edit distance quickly.
const MAX_NAME_BYTES: usize = 200;

/// A tool's name in each form that a model may write.
pub struct IndexedName {
    /// The registered name.
    pub full_name: String,
    /// The name without the server prefix, as in the catalog.
    local_name: String,
    /// The normalized name with the server name, and without it.
    normalized_names: [String; 2],
    /// The normalized names without the hash suffix, if the name has one.
    stems: Vec<String>,
}

/// Removes `mcp__` and separators from `name` and lowercases it, since models most often get those wrong. Also removes
/// the `functions.` prefix that OpenAI models may add.
fn normalize_name(name: &str) -> String {
    let name = name.trim().trim_start_matches("functions.");
    mcp_name::strip_mcp_prefix(name).matches(char::is_alphanumeric).collect::<String>().to_lowercase()
}

impl IndexedName {
    pub fn from_tool(tool: &ToolDefinition) -> Self {
        let forms = [&tool.name, tool.local_name()];
        let stems = forms.into_iter().filter_map(strip_hash_suffix);
        Self {
            full_name: tool.name.clone(),
            local_name: tool.local_name().into(),
            normalized_names: forms.map(normalize_name),
            stems: stems.map(normalize_name).collect(),
        }
    }
}

/// Returns the indices of the `names` that `requested_name` matches. There are several if it has no prefix and several
/// servers have such a tool. The most exact interpretation that matches any tool takes precedence.
pub fn find_by_name(names: &[IndexedName], requested_name: &str) -> Vec<usize> {
    // An MCP tool may have the same name as a built-in tool, so only a prefixed name is unambiguous.
    if is_mcp(requested_name)
        && let Some(exact_index) = names.iter().position(|name| name.full_name == requested_name)
    {
        return vec![exact_index];
    }
    let normalized = normalize_name(requested_name);
    if normalized.is_empty() || requested_name.ends_with('*') {
        return Vec::new();
    }
    let mut matching_indices = filter_indices(names, |name| name.normalized_names.contains(&normalized));
    // `get_user` and `getUser` on one server have the same normalized name.
    let exact_matches: Vec<_> =
        matching_indices.iter().map(|&index| &names[index]).filter(|name| name.local_name == requested_name).collect();
    matching_indices.retain(|&index| {
        names[index].local_name == requested_name
            || exact_matches.iter().all(|other| other.normalized_names != names[index].normalized_names)
    });
    if !matching_indices.is_empty() {
        return matching_indices;
    }
    // A server's descriptions use names without the hash suffix, and a model may also misspell `mcp__`.
    let unprefixed = normalized.strip_prefix("mcp");
    filter_indices(names, |name| name.stems.contains(&normalized) || unprefixed == Some(&name.normalized_names[0]))
}

/// Returns the indices of the `names` in the group `requested_name`: `mcp__git__*`, `git` or `create_*`.
pub fn find_by_group(names: &[IndexedName], requested_name: &str) -> Vec<usize> {
    let normalized = normalize_name(requested_name);
    let server_indices = filter_indices(names, |name| {
        mcp_name::split_name(&name.full_name).is_some_and(|(server, _)| normalize_name(server) == normalized)
    });
    match requested_name.strip_suffix('*') {
        Some(name_prefix) if server_indices.is_empty() && !normalized.is_empty() => filter_indices(names, |name| {
            name.full_name.starts_with(name_prefix) || name.local_name.starts_with(name_prefix)
        }),
        _ => server_indices,
    }
}

fn filter_indices(names: &[IndexedName], predicate: impl Fn(&IndexedName) -> bool) -> Vec<usize> {
    (0..names.len()).filter(|&index| predicate(&names[index])).collect()
}

/// The tool names most similar to an unknown name.
pub struct SimilarNames {
    /// The tool indices in descending order of similarity.
    pub indices: Vec<usize>,
    /// Whether the first entry is a confident match.
    pub is_confident: bool,
}

/// Returns the `names` most similar to `requested_name`.
pub fn find_similar(names: &[IndexedName], requested_name: &str) -> SimilarNames {
    let requested_name = crate::text::take_prefix(requested_name, MAX_NAME_BYTES);
    // If the server prefix is known, only the rest of the name is compared. A long common prefix would make all of the
    // server's tools similar.
    let prefix = mcp_name::split_name(requested_name)
        .map_or("", |(_, local_name)| &requested_name[..requested_name.len() - local_name.len()]);
    let is_known_server = !prefix.is_empty() && names.iter().any(|name| name.full_name.starts_with(prefix));
    let (prefix, local_name) = requested_name.split_at(if is_known_server { prefix.len() } else { 0 });
    let normalized = normalize_name(local_name);
    let score_name = |name: &IndexedName| {
        let forms = name.normalized_names.iter().chain(&name.stems);
        let max_similarity = forms.map(|form| compute_similarity(form, &normalized)).fold(0.0, f64::max);
        if name.full_name.starts_with(prefix) { max_similarity } else { max_similarity - 2.0 * MIN_CONFIDENT_MARGIN }
    };
    let mut candidates: Vec<_> =
        names.iter().map(score_name).enumerate().filter(|(_, score)| *score >= MIN_SIMILARITY).collect();
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
    let get_score = |rank: usize| candidates.get(rank).map_or(0.0, |(_, score)| *score);
    SimilarNames {
        is_confident: get_score(0) >= MIN_CONFIDENT_SIMILARITY && get_score(0) - get_score(1) >= MIN_CONFIDENT_MARGIN,
        indices: candidates.iter().take(MAX_SUGGESTIONS).map(|(index, _)| *index).collect(),
    }
}

/// Returns the similarity of `left` and `right` from 0 to 1, as the maximum of two metrics. Bigram overlap tolerates
/// reordered words, and edit distance tolerates a typo in a short name.
fn compute_similarity(left: &str, right: &str) -> f64 {
    let bigram_similarity = strsim::sorensen_dice(left, right);
    if left.len().abs_diff(right.len()) > 2 {
        return bigram_similarity;
    }
    bigram_similarity.max(1.0 - strsim::osa_distance(left, right) as f64 / left.chars().count().max(1) as f64)
}
