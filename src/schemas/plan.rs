//! Selects a level for each server so that the total token count fits the budget.

use std::cell::OnceCell;
use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::catalog;
use super::hints::HintCache;
use super::projection::{ProjectionLevel, project_tool};
use super::tool::ToolDefinition;
use crate::text::tokens::estimate_tokens;

/// Servers retain their previous levels unless their declarations exceed this multiple of the budget.
const MAX_RETAINED_BUDGET_FACTOR: usize = 2;

/// Tools that share a level: the deferrable tools of one server, or all tools that must stay declared.
pub struct ToolGroup<'t> {
    /// `None` for the tools that stay declared.
    server: Option<&'t str>,
    pub tools: Vec<&'t ToolDefinition<'t>>,
    /// The tools that stay declared when the others are deferred.
    familiar: FxHashSet<&'t str>,
    hint_cache: HintCache,
    catalog_line: OnceCell<Option<String>>,
}

/// The declarations and the catalog of a conversation's previous request. Previous levels are inferred from them, so
/// they survive a restart without being stored.
pub struct PreviousOutput<'a> {
    pub declarations: FxHashMap<&'a str, &'a str>,
    pub catalog: &'a str,
}

impl PreviousOutput<'_> {
    fn is_server_deferred(&self, server: &str) -> bool {
        self.catalog.contains(&catalog::format_server_label(server))
    }
}

impl<'t> ToolGroup<'t> {
    /// Creates the group of `tools` for `server`. A server that `previous_output` defers retains its previous familiar
    /// tools; any other server uses `familiar`.
    pub fn new(
        server: Option<&'t str>,
        tools: Vec<&'t ToolDefinition<'t>>,
        familiar: &[String],
        previous_output: Option<&PreviousOutput>,
    ) -> Self {
        let iter_names = || tools.iter().map(|&tool| tool.name.as_str());
        let familiar = match previous_output
            .filter(|previous_output| server.is_some_and(|server| previous_output.is_server_deferred(server)))
        {
            Some(previous_output) => {
                iter_names().filter(|name| previous_output.declarations.contains_key(name)).collect()
            }
            None => iter_names().filter(|name| familiar.iter().any(|familiar_name| familiar_name == name)).collect(),
        };
        Self { server, tools, familiar, hint_cache: HintCache::default(), catalog_line: OnceCell::new() }
    }

    /// Returns whether `tool` appears only in the catalog when the group is at `level`.
    pub fn is_tool_deferred(&self, tool: &ToolDefinition, level: ProjectionLevel) -> bool {
        level == ProjectionLevel::Deferred && self.server.is_some() && !self.familiar.contains(&*tool.name)
    }

    /// Returns the group's catalog line, if it has one at `level`.
    pub fn get_catalog_line(&self, level: ProjectionLevel) -> Option<&str> {
        if level != ProjectionLevel::Deferred {
            return None;
        }
        let server = self.server?;
        let format_line = || {
            let deferred: Vec<_> =
                self.tools.iter().copied().filter(|tool| self.is_tool_deferred(tool, level)).collect();
            (!deferred.is_empty()).then(|| catalog::format_server_line(server, &deferred))
        };
        self.catalog_line.get_or_init(format_line).as_deref()
    }

    /// Estimates the group's token count at `level`. Counting stops above `token_limit`, so most tools of a large
    /// server are never projected.
    fn estimate_token_count(&self, level: ProjectionLevel, token_limit: usize) -> usize {
        let mut token_count = self.get_catalog_line(level).map_or(0, estimate_tokens);
        for tool in self.tools.iter().filter(|tool| !self.is_tool_deferred(tool, level)) {
            if token_count > token_limit {
                break;
            }
            token_count += estimate_tokens(&project_tool(tool, level, &self.hint_cache));
        }
        token_count
    }

    /// Returns the level at which `previous_output` declares this group.
    fn infer_declared_level(&self, previous_output: &PreviousOutput) -> Option<ProjectionLevel> {
        let iter_declared =
            || self.tools.iter().filter_map(|tool| Some((tool, *previous_output.declarations.get(&*tool.name)?)));
        let count_matches =
            |level| iter_declared().filter(|(tool, json)| project_tool(tool, level, &self.hint_cache) == *json).count();
        let (lossless_count, compact_count) =
            (count_matches(ProjectionLevel::Lossless), count_matches(ProjectionLevel::Compact));
        let level = if lossless_count >= compact_count { ProjectionLevel::Lossless } else { ProjectionLevel::Compact };
        // If most of the group's tools are new, it has no level yet. Otherwise a server that grew a hundredfold would
        // retain its level and exceed the budget.
        (2 * lossless_count.max(compact_count) >= self.tools.len()).then_some(level)
    }
}

/// Returns the level of each of `groups` in `previous_output`. Retaining those levels preserves the provider's cache.
pub fn infer_retained_levels(
    groups: &[ToolGroup],
    previous_output: &PreviousOutput,
    budget: usize,
) -> Vec<Option<ProjectionLevel>> {
    // The familiar tools of a deferred server have a separate budget.
    let is_declared =
        |group: &&ToolGroup| group.server.is_some_and(|server| !previous_output.is_server_deferred(server));
    let deferrable = groups.iter().filter(is_declared).flat_map(|group| &group.tools);
    let token_counts =
        deferrable.filter_map(|tool| previous_output.declarations.get(&*tool.name)).map(|json| estimate_tokens(json));
    // Declarations far above the budget come from a request in which deferral was unavailable, as under Auto review.
    // Their levels are not retained.
    let is_within_limit = token_counts.sum::<usize>() <= MAX_RETAINED_BUDGET_FACTOR.saturating_mul(budget);
    let infer_level = |group: &ToolGroup| match group.server {
        Some(server) if previous_output.is_server_deferred(server) => Some(ProjectionLevel::Deferred),
        Some(_) if !is_within_limit => None,
        _ => group.infer_declared_level(previous_output),
    };
    groups.iter().map(infer_level).collect()
}

/// Returns the most detailed level for the `groups` without an entry in `retained_levels` at which all fit `budget`.
pub fn select_common_level(
    groups: &[ToolGroup],
    retained_levels: &[Option<ProjectionLevel>],
    budget: usize,
) -> ProjectionLevel {
    let estimate_at_level =
        |level, token_limit| estimate_total_tokens(groups, &fill_missing_levels(retained_levels, level), token_limit);
    let fitting_level = [ProjectionLevel::Lossless, ProjectionLevel::Compact]
        .into_iter()
        .find(|&level| estimate_at_level(level, budget) <= budget);
    fitting_level.unwrap_or_else(|| {
        // The catalog and the two bridge tools cost more than a few small declarations.
        let deferred_tokens = estimate_at_level(ProjectionLevel::Deferred, usize::MAX);
        if estimate_at_level(ProjectionLevel::Compact, deferred_tokens) <= deferred_tokens {
            ProjectionLevel::Compact
        } else {
            ProjectionLevel::Deferred
        }
    })
}

/// Returns `retained_levels` with each `None` replaced by `level`.
pub fn fill_missing_levels(
    retained_levels: &[Option<ProjectionLevel>],
    level: ProjectionLevel,
) -> Vec<ProjectionLevel> {
    retained_levels.iter().map(|retained| retained.unwrap_or(level)).collect()
}

/// Updates `levels` to declare deferred servers, smallest first, while the total fits `budget`.
pub fn declare_small_servers(
    groups: &[ToolGroup],
    retained_levels: &[Option<ProjectionLevel>],
    levels: &mut [ProjectionLevel],
    budget: usize,
) {
    let is_candidate = |group_index: &usize| {
        retained_levels[*group_index].is_none() && groups[*group_index].get_catalog_line(levels[*group_index]).is_some()
    };
    let mut candidate_indices: Vec<_> = (0..groups.len()).filter(is_candidate).collect();
    candidate_indices.sort_by_cached_key(|&group_index| {
        Reverse(groups[group_index].tools.iter().map(|tool| tool.json.len()).sum::<usize>())
    });
    let mut used_tokens = estimate_total_tokens(groups, levels, usize::MAX);
    while let Some(smallest_index) = candidate_indices.pop() {
        let group = &groups[smallest_index];
        used_tokens = used_tokens - group.estimate_token_count(ProjectionLevel::Deferred, usize::MAX)
            + group.estimate_token_count(ProjectionLevel::Compact, budget);
        if used_tokens > budget {
            break;
        }
        levels[smallest_index] = ProjectionLevel::Compact;
    }
}

/// Estimates the total token count of `groups` at `levels`. Counting stops above `token_limit`.
fn estimate_total_tokens(groups: &[ToolGroup], levels: &[ProjectionLevel], token_limit: usize) -> usize {
    let has_deferred_tools = groups.iter().zip(levels).any(|(group, &level)| group.get_catalog_line(level).is_some());
    let mut token_count = if has_deferred_tools {
        estimate_tokens(catalog::DEFERRED_HEADER) + estimate_tokens(&catalog::BRIDGE_TOOLS.concat())
    } else {
        0
    };
    for (group, &level) in groups.iter().zip(levels) {
        let Some(remaining_tokens) = token_limit.checked_sub(token_count) else { break };
        token_count += group.estimate_token_count(level, remaining_tokens);
    }
    token_count
}
