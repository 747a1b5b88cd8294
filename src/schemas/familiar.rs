//! Selects the deferred tools that are called so often that declaring them is cheaper than looking them up.
//!
//! A new selection changes the prefix of every later conversation, which causes a cache miss for the next one. A
//! selected tool is therefore retained until a much more frequently used tool needs its share of the budget.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::hints::HintCache;
use super::projection::{ProjectionLevel, project_tool};
use super::tool::ToolDefinition;
use crate::text::tokens::estimate_tokens;

/// Only this many of the latest conversations are counted, so that the selection adapts to changes in usage.
pub const RECENT_CONVERSATION_COUNT: usize = 50;

/// A tool is familiar once this many conversations have used it.
const MIN_CONVERSATION_COUNT: usize = 3;

/// A new candidate evicts a selected tool only if it is used at least this many times as often.
const EVICTION_FACTOR: usize = 2;

#[derive(Clone, Copy)]
struct FamiliarCandidate<'n> {
    name: &'n str,
    conversation_count: usize,
    token_count: usize,
}

/// Returns the names of the tools to declare. Their compact forms fit in `budget_tokens`.
///
/// `uses` lists the tools that each conversation called, oldest first, and `tools` those that are currently deferrable.
/// `previous_selection` is the last result. A name in it that is not in `tools` costs no tokens and is retained, since
/// another profile may have that tool.
pub fn select_familiar_tools(
    uses: &[Vec<String>],
    tools: &[ToolDefinition],
    budget_tokens: usize,
    previous_selection: &[String],
) -> Vec<String> {
    let conversation_counts = count_conversations_by_tool(uses);
    let tools_by_name: FxHashMap<_, _> = tools.iter().map(|tool| (tool.name.as_str(), tool)).collect();
    let hint_cache = HintCache::default();
    let build_candidate = |name| FamiliarCandidate {
        name,
        conversation_count: conversation_counts.get(name).copied().unwrap_or(0),
        token_count: tools_by_name
            .get(name)
            .map_or(0, |tool| estimate_tokens(&project_tool(tool, ProjectionLevel::Compact, &hint_cache))),
    };

    let mut selected = Vec::new();
    for entry in previous_selection.iter().map(|name| build_candidate(name)) {
        if sum_tokens(&selected) + entry.token_count <= budget_tokens {
            selected.push(entry);
        }
    }
    let is_new = |name: &&str| tools_by_name.contains_key(name) && selected.iter().all(|entry| entry.name != *name);
    let frequent_names =
        conversation_counts.iter().filter(|(_, count)| **count >= MIN_CONVERSATION_COUNT).map(|(name, _)| *name);
    let mut new_candidates: Vec<_> = frequent_names.filter(is_new).map(build_candidate).collect();
    new_candidates.sort_by_key(|new_candidate| {
        (Reverse(new_candidate.conversation_count), new_candidate.token_count, new_candidate.name)
    });
    for new_candidate in new_candidates {
        if let Some(retained) = evict_for_candidate(&selected, new_candidate, budget_tokens) {
            selected = retained;
            selected.push(new_candidate);
        }
    }
    selected.iter().map(|entry| entry.name.to_owned()).collect()
}

fn count_conversations_by_tool(uses: &[Vec<String>]) -> FxHashMap<&str, usize> {
    let mut conversation_counts = FxHashMap::default();
    for names in uses.iter().rev().filter(|names| !names.is_empty()).take(RECENT_CONVERSATION_COUNT) {
        for name in names.iter().map(String::as_str).collect::<FxHashSet<_>>() {
            *conversation_counts.entry(name).or_default() += 1;
        }
    }
    conversation_counts
}

/// Returns the entries of `selected` that remain after evicting enough to fit `new_candidate` in `budget_tokens`.
/// Returns `None` if not enough entries can be evicted.
fn evict_for_candidate<'n>(
    selected: &[FamiliarCandidate<'n>],
    new_candidate: FamiliarCandidate,
    budget_tokens: usize,
) -> Option<Vec<FamiliarCandidate<'n>>> {
    // The selection changes in any case, so unused tools are dropped now.
    let mut retained: Vec<_> = selected.iter().copied().filter(|entry| entry.conversation_count > 0).collect();
    while sum_tokens(&retained) + new_candidate.token_count > budget_tokens {
        let evictable = retained.iter().enumerate().filter(|(_, entry)| entry.token_count > 0);
        let (index, least_used) =
            evictable.min_by_key(|(_, entry)| (entry.conversation_count, Reverse(entry.token_count)))?;
        if EVICTION_FACTOR * least_used.conversation_count > new_candidate.conversation_count {
            return None;
        }
        retained.remove(index);
    }
    Some(retained)
}

fn sum_tokens(selected: &[FamiliarCandidate]) -> usize {
    selected.iter().map(|entry| entry.token_count).sum()
}
