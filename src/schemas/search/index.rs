//! Ranks tools for a query: BM25 over a tool's name, purpose, description and parameters, with synonym expansion.

use rustc_hash::{FxHashMap, FxHashSet};

use super::document::{FIELD_COUNT, ToolDocument};
use super::list_tools;
use super::names::{self, IndexedName, SimilarNames};
use super::terms::{TermId, Vocabulary};
use crate::schemas::tool::ToolDefinition;

/// The weight of a term in each field of a [`ToolDocument`].
const FIELD_WEIGHTS: [f32; FIELD_COUNT] = [2.0, 2.0, 1.0, 0.8, 0.25, 0.15];

/// BM25's `k1` and `b`.
const SATURATION: f32 = 2.0;
const LENGTH_PENALTY: f32 = 0.75;

/// The weight of a synonym relative to the query word.
const SYNONYM_WEIGHT: f32 = 0.7;

/// The relative score bonus of a tool when the query contains every word of its name.
const FULL_NAME_BONUS: f32 = 0.6;

/// A query matches a tool's name when it contains more than this fraction of the name's words.
const NAME_MATCH_THRESHOLD: f32 = 0.6;

/// The number of top hits that form the result. The remaining positions may go to related tools, such as list tools.
pub const TOP_HIT_COUNT: usize = 3;

/// Queries are truncated to this length. A query is one or two sentences, and more text only slows the search.
const MAX_QUERY_BYTES: usize = 4096;

/// The search index of one agent's tools.
pub struct ToolSearchIndex {
    names: Vec<IndexedName>,
    vocabulary: Vocabulary,
    /// The posting list of each term.
    postings: Vec<Vec<TermPosting>>,
    synonyms: FxHashMap<TermId, Vec<TermId>>,
    /// Generic action terms such as `create` and `list`, which occur in tools of every domain.
    action_terms: FxHashSet<TermId>,
    /// For each tool, the indices of the tools that list the resources whose IDs it requires.
    list_tools: Vec<Vec<usize>>,
}

struct TermPosting {
    tool_index: usize,
    /// The saturated frequency of the term in the tool, from 0 to 1.
    term_weight: f32,
    /// The fraction of the tool's local name that the term accounts for.
    name_coverage: f32,
}

/// The ranked tools for a query.
pub struct ToolRanking {
    /// The hits in descending order of relevance.
    pub hits: Vec<ToolHit>,
    /// False if the top hits share little more than one word with the query.
    pub has_strong_match: bool,
    /// Whether the query contains most words of the top hit's name.
    has_name_match: bool,
}

/// One tool in a ranking.
pub struct ToolHit {
    pub tool_index: usize,
    pub score: f32,
}

/// The overlap between one tool and a query.
#[derive(Clone, Copy, Default)]
struct QueryOverlap {
    bm25: f32,
    /// The fraction of the tool's name that the query contains, from 0 to about 1.
    name_coverage: f32,
    /// The number of significant query words that occur in the tool.
    word_count: usize,
    /// The number of significant query words that occur in the tool's name.
    name_word_count: usize,
}

impl QueryOverlap {
    fn compute_score(&self) -> f32 {
        self.bm25 * (1.0 + FULL_NAME_BONUS * self.name_coverage.min(1.0).powi(2))
    }

    /// Returns whether the tool contains more than half of `query_word_count` words. A long query also contains values
    /// that occur in no tool, so three words, or most of the tool's name, are always sufficient.
    fn is_strong_match(&self, query_word_count: usize) -> bool {
        2 * self.word_count > query_word_count
            || self.word_count >= 3
            || (self.name_word_count > 0 && self.name_coverage > NAME_MATCH_THRESHOLD)
    }
}

impl ToolSearchIndex {
    /// Indexes `tools`. Search results are indices into `tools`.
    pub fn new(tools: &[ToolDefinition]) -> Self {
        let mut vocabulary = Vocabulary::default();
        let documents: Vec<_> = tools.iter().map(|tool| ToolDocument::from_tool(tool, &mut vocabulary)).collect();
        let list_tools = list_tools::find_list_tools(&documents, &mut vocabulary);
        let synonyms = build_synonym_map(&mut vocabulary);
        let action_terms = iter_synonym_lines()
            .take_while(|line| !line.is_empty())
            .flat_map(|line| vocabulary.intern_text(line))
            .collect();
        let postings = build_postings(&documents, vocabulary.len());
        Self {
            names: tools.iter().map(IndexedName::from_tool).collect(),
            vocabulary,
            postings,
            synonyms,
            action_terms,
            list_tools,
        }
    }

    /// Returns the full name of the tool at `tool_index`.
    pub fn get_name(&self, tool_index: usize) -> &str {
        &self.names[tool_index].full_name
    }

    /// Returns the indices of the tools that `name` matches, ignoring case, separators and a missing prefix.
    pub fn find_by_name(&self, name: &str) -> Vec<usize> {
        names::find_by_name(&self.names, name)
    }

    /// Returns the indices of the tools of the server called `name`, or of the tools that `name` matches as a pattern.
    pub(super) fn find_by_group(&self, name: &str) -> Vec<usize> {
        names::find_by_group(&self.names, name)
    }

    /// Returns the tools whose names are most similar to `name`.
    pub(super) fn find_similar(&self, name: &str) -> SimilarNames {
        names::find_similar(&self.names, name)
    }

    /// Returns the indices of the top `limit` tools for `query`, in rank order. A query that equals or approximates a
    /// tool's name finds that tool.
    pub fn search_tools(&self, query: &str, limit: usize) -> Vec<usize> {
        self.rank_tools(query, limit).hits.iter().map(|hit| hit.tool_index).collect()
    }

    pub(super) fn rank_tools(&self, query: &str, limit: usize) -> ToolRanking {
        let query = crate::text::take_prefix(query, MAX_QUERY_BYTES).trim();
        let mut ranking = self.rank_by_words(query);
        if !query.contains(' ') {
            self.promote_name_matches(query, &mut ranking);
        }
        if ranking.has_name_match {
            self.append_list_tools(&mut ranking.hits, limit);
        }
        ranking.hits.truncate(limit);
        ranking
    }

    /// Moves the tools whose names match the single-word `query` to the front of `ranking`.
    fn promote_name_matches(&self, query: &str, ranking: &mut ToolRanking) {
        let mut indices = self.find_by_name(query);
        if indices.is_empty() && !ranking.has_strong_match {
            let similar = self.find_similar(query);
            if similar.is_confident {
                indices.push(similar.indices[0]);
            } else if ranking.hits.is_empty() {
                insert_hits(&mut ranking.hits, 0, &similar.indices, 0.0);
            }
        }
        ranking.has_strong_match |= !indices.is_empty();
        insert_hits(&mut ranking.hits, 0, &indices, f32::MAX);
    }

    /// Fills the last of the first `limit` positions of `hits` with the tools that list the IDs the top hit requires.
    fn append_list_tools(&self, hits: &mut Vec<ToolHit>, limit: usize) {
        let Some(top_hit) = hits.first() else { return };
        let is_missing = |tool_index: &usize| hits.iter().take(TOP_HIT_COUNT).all(|hit| hit.tool_index != *tool_index);
        let missing_indices = self.list_tools[top_hit.tool_index].iter().copied().filter(is_missing);
        let list_tools: Vec<_> = missing_indices.take(limit.saturating_sub(TOP_HIT_COUNT)).collect();
        if !list_tools.iter().all(|tool_index| hits.iter().take(limit).any(|hit| hit.tool_index == *tool_index)) {
            insert_hits(hits, limit - list_tools.len(), &list_tools, 0.0);
        }
    }

    fn rank_by_words(&self, query: &str) -> ToolRanking {
        let (mut terms, unknown_word_count) = self.vocabulary.look_up_terms(query);
        terms.sort_unstable();
        // If no tool mentions Jira, sharing "create" and "new" must not make a tool match "create a new Jira ticket".
        let is_significant = |term: TermId| unknown_word_count == 0 || !self.action_terms.contains(&term);
        let query_word_count = unknown_word_count
            + terms.chunk_by(|a, b| a == b).filter(|equal_terms| is_significant(equal_terms[0])).count();
        terms.extend(self.vocabulary.find_compound_terms(query));
        terms.sort_unstable();
        let overlaps = self.compute_overlaps(&terms, is_significant);
        let scored = overlaps
            .iter()
            .enumerate()
            .map(|(tool_index, overlap)| ToolHit { tool_index, score: overlap.compute_score() });
        let mut hits: Vec<_> = scored.filter(|hit| hit.score > 0.0).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut top_overlaps = hits.iter().take(TOP_HIT_COUNT).map(|hit| overlaps[hit.tool_index]);
        ToolRanking {
            has_name_match: top_overlaps
                .clone()
                .next()
                .is_some_and(|overlap| overlap.name_coverage > NAME_MATCH_THRESHOLD),
            has_strong_match: top_overlaps.any(|overlap| overlap.is_strong_match(query_word_count)),
            hits,
        }
    }

    /// Computes the overlap of each tool with `terms`, which must be sorted. `is_significant` selects the terms that
    /// are included in the word counts.
    fn compute_overlaps(&self, terms: &[TermId], is_significant: impl Fn(TermId) -> bool) -> Vec<QueryOverlap> {
        let mut overlaps = vec![QueryOverlap::default(); self.names.len()];
        let mut word_overlaps = overlaps.clone();
        for occurrences in terms.chunk_by(|a, b| a == b) {
            let term = occurrences[0];
            // A word is counted once per tool, using its highest-scoring synonym.
            let synonyms = self.synonyms.get(&term).into_iter().flatten().map(|&synonym| (synonym, SYNONYM_WEIGHT));
            for (variant, variant_weight) in synonyms.chain([(term, 1.0)]) {
                let idf = self.compute_idf(variant).min(self.compute_idf(term));
                for posting in &self.postings[variant] {
                    let best_overlap = &mut word_overlaps[posting.tool_index];
                    best_overlap.bm25 = best_overlap.bm25.max(variant_weight * idf * posting.term_weight);
                    best_overlap.name_coverage = best_overlap.name_coverage.max(variant_weight * posting.name_coverage);
                    best_overlap.word_count = 1;
                }
            }
            let query_term_weight = (occurrences.len() as f32).sqrt();
            let weight = usize::from(is_significant(term));
            for (total, word_overlap) in overlaps.iter_mut().zip(word_overlaps.iter_mut().map(std::mem::take)) {
                total.bm25 += query_term_weight * word_overlap.bm25;
                total.name_coverage += word_overlap.name_coverage;
                total.word_count += weight * word_overlap.word_count;
                total.name_word_count += weight * usize::from(word_overlap.name_coverage > 0.0);
            }
        }
        overlaps
    }

    fn compute_idf(&self, term: TermId) -> f32 {
        let document_frequency = self.postings[term].len() as f32;
        ((self.names.len() as f32 - document_frequency + 0.5) / (document_frequency + 0.5)).ln_1p()
    }
}

/// Moves `indices` to position `rank` in `hits` with `score`, or to the end if `hits` is shorter.
fn insert_hits(hits: &mut Vec<ToolHit>, rank: usize, indices: &[usize], score: f32) {
    hits.retain(|hit| !indices.contains(&hit.tool_index));
    let rank = rank.min(hits.len());
    hits.splice(rank..rank, indices.iter().map(|&tool_index| ToolHit { tool_index, score }));
}

fn build_postings(documents: &[ToolDocument], term_count: usize) -> Vec<Vec<TermPosting>> {
    let average_lengths: [f32; FIELD_COUNT] = std::array::from_fn(|field| {
        documents.iter().map(|document| document.fields[field].len()).sum::<usize>() as f32 / documents.len() as f32
    });
    let mut postings: Vec<Vec<TermPosting>> = std::iter::repeat_with(Vec::new).take(term_count).collect();
    for (tool_index, document) in documents.iter().enumerate() {
        let mut frequencies = FxHashMap::<TermId, f32>::default();
        for (field, terms) in document.fields.iter().enumerate() {
            let weight = FIELD_WEIGHTS[field]
                / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * terms.len() as f32 / average_lengths[field]);
            terms.iter().for_each(|&term| *frequencies.entry(term).or_default() += weight);
        }
        let name = document.name_terms();
        for (term, frequency) in frequencies {
            let name_coverage =
                name.iter().filter(|&&name_term| name_term == term).count() as f32 / name.len().max(1) as f32;
            postings[term].push(TermPosting {
                tool_index,
                term_weight: frequency / (frequency + SATURATION),
                name_coverage,
            });
        }
    }
    postings
}

/// Iterates over the lines of `synonyms.txt`, excluding comments.
fn iter_synonym_lines() -> impl Iterator<Item = &'static str> {
    include_str!("synonyms.txt").lines().filter(|line| !line.starts_with('#'))
}

fn build_synonym_map(vocabulary: &mut Vocabulary) -> FxHashMap<TermId, Vec<TermId>> {
    let mut synonyms = FxHashMap::<TermId, Vec<TermId>>::default();
    for line in iter_synonym_lines() {
        let synonym_set = vocabulary.intern_text(line);
        synonym_set.iter().for_each(|&term| synonyms.entry(term).or_default().extend(&synonym_set));
    }
    synonyms
}
