//! Ranks the units of a source file by the query terms in their text, their names and adjacent units.
//!
//! A unit's *base score* measures how well its text and name match the task, relative to the best unit. Its *total
//! score* adds the score propagated from adjacent units, and extra weight for phrases, rare terms and the task's first
//! line.
//!
//! The weights are deliberately round numbers: fitted weights perform no better on held-out projects.

use rustc_hash::FxHashSet;

use super::cursor::DefinitionKind;
use super::referenced_definitions::{ReferencedDefinitions, extract_identifiers, find_cited_lines, find_unit_index};
use super::syntax::LineKind;
use super::units::{CodeUnit, CodeUnitKind, UnitSplitter};
use crate::extract::hits::{Hit, find_hits};
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::text::words;

/// The fraction of its class's name score that a member inherits.
const SCORE_INHERITANCE_FACTOR: f32 = 0.7;
/// The minimum base score, before normalisation, of a definition that the agent referenced.
const REFERENCED_BASE_SCORE: f32 = 3.0;
/// If the agent referenced definitions, any other unit needs this fraction of the highest base score.
const MIN_UNREFERENCED_BASE_SCORE: f32 = 0.3;
/// A unit without query terms is kept only if adjacent units propagate at least this score to it.
const MIN_PROPAGATED_SCORE: f32 = 0.4;
/// A unit with a lower total score is omitted.
const MIN_TOTAL_SCORE: f32 = 0.05;

/// Returns the size-adjusted score of each of `units`, or 0 for a unit that is not relevant enough to `query`.
pub fn compute_unit_scores(
    splitter: &UnitSplitter,
    units: &[CodeUnit],
    query: &Query,
    references: &ReferencedDefinitions,
) -> Vec<f32> {
    let document = splitter.document;
    let mut hits = find_hits(document, query);
    // If the agent referenced specific definitions, query terms in comments do not justify keeping more units.
    if !references.referenced_units.is_empty() {
        hits.retain(|hit| splitter.outline.lines[document.find_line_index(hit.offset as usize)].kind == LineKind::Code);
    }
    let unit_offsets = units.iter().map(|unit| document.get_line_offsets()[unit.lines.start]);
    let mut ranking = Ranking::new(query, hits, unit_offsets.chain([document.frame.body.end as u32]));
    let unit_sizes: Vec<f32> = units.iter().map(|unit| splitter.count_unit_bytes(unit) as f32).collect();
    let term_scores = TermScores::compute(&unit_sizes, query, &mut ranking);
    let name_scores = compute_name_scores(splitter, query, references, &ranking);

    let compute_base_score = |(index, unit): (usize, &CodeUnit)| {
        let definition =
            unit.definition.map(|index| (&splitter.outline.definitions[index as usize], name_scores[index as usize]));
        let name_score = definition.map_or(0.0, |(definition, own_name_score)| match definition.kind {
            DefinitionKind::Container if definition.has_members => SCORE_INHERITANCE_FACTOR * own_name_score,
            _ => {
                own_name_score
                    + SCORE_INHERITANCE_FACTOR * definition.parent.map_or(0.0, |parent| name_scores[parent as usize])
            }
        });
        if unit.kind == CodeUnitKind::Comment { 0.0 } else { 2.5 * term_scores.all_terms[index] + name_score }
    };
    let mut base_scores: Vec<f32> = units.iter().enumerate().map(compute_base_score).collect();
    for unit in find_cited_lines(document, query.task).filter_map(|line| find_unit_index(units, line)) {
        base_scores[unit] += 1.0;
    }
    references
        .referenced_units
        .iter()
        .for_each(|&unit| base_scores[unit] = base_scores[unit].max(REFERENCED_BASE_SCORE));
    ranking::normalize_scores(&mut base_scores);
    let min_base_score =
        if references.referenced_units.is_empty() { f32::MIN_POSITIVE } else { MIN_UNREFERENCED_BASE_SCORE };
    let has_direct_match: Vec<bool> = base_scores.iter().map(|&base_score| base_score >= min_base_score).collect();
    // Code that must change together with a function is often adjacent to it.
    ranking::propagate_scores(&mut base_scores, 0.7, 0.7);

    let compute_score = |(index, unit): (usize, &CodeUnit)| {
        let total_score = 1.5 * base_scores[index]
            + 0.8 * term_scores.phrase_terms[index]
            + 0.6 * term_scores.rarest_term[index]
            + 0.7 * term_scores.title_terms[index];
        let kind_weight = if matches!(unit.kind, CodeUnitKind::Comment | CodeUnitKind::Signature) { 0.6 } else { 1.0 };
        // A long unit is more likely to contain the needed lines, but not in proportion to its size.
        let cost = (unit_sizes[index] + 60.0).powf(0.3);
        let is_near_match = references.referenced_units.is_empty() && base_scores[index] >= MIN_PROPAGATED_SCORE;
        if (has_direct_match[index] || is_near_match) && total_score > MIN_TOTAL_SCORE {
            total_score.exp() * kind_weight / cost
        } else {
            0.0
        }
    };
    units.iter().enumerate().map(compute_score).collect()
}

/// The query term scores of each unit, normalised to the highest-scoring unit.
struct TermScores {
    all_terms: Vec<f32>,
    /// The scores for phrases and identifiers only.
    phrase_terms: Vec<f32>,
    /// The scores for terms in the first line of the task only.
    title_terms: Vec<f32>,
    /// The score of each unit's highest-weighted term.
    rarest_term: Vec<f32>,
}

impl TermScores {
    fn compute(unit_sizes: &[f32], query: &Query, ranking: &mut Ranking) -> Self {
        let [mut all_terms, mut phrase_terms, mut title_terms, mut rarest_term] =
            std::array::from_fn(|_| vec![0.0; unit_sizes.len()]);
        for (unit, size) in unit_sizes.iter().enumerate() {
            // A long unit matches more terms by chance.
            let length_penalty = (size + 400.0).powf(-0.35);
            all_terms[unit] = ranking.sum_hit_gains(unit..unit + 1, |hit: &Hit, value, occurrence_count| {
                let term = &query.terms[hit.term as usize];
                let gain = value * ranking::get_occurrence_gain(occurrence_count) * length_penalty;
                phrase_terms[unit] += gain * f32::from(term.is_pair);
                title_terms[unit] += gain * f32::from(term.is_in_title);
                rarest_term[unit] = value.max(rarest_term[unit]);
                gain
            });
        }
        [&mut all_terms, &mut phrase_terms, &mut title_terms, &mut rarest_term]
            .into_iter()
            .for_each(|scores| ranking::normalize_scores(scores));
        Self { all_terms, phrase_terms, title_terms, rarest_term }
    }
}

/// Returns, for each definition, a score for the words of its name in `query`, plus a bonus for an exact match.
fn compute_name_scores(
    splitter: &UnitSplitter,
    query: &Query,
    references: &ReferencedDefinitions,
    ranking: &Ranking,
) -> Vec<f32> {
    let score_name = |name: &str| {
        let mut value = 0.0;
        let mut matched_count = 0_u8;
        let mut word_count = 0_u8;
        words::for_each_word(name, |_, word| {
            word_count += 1;
            if let Some(term) = query.find_term(word) {
                value += ranking.term_scores[term];
                matched_count += 1;
            }
        });
        value * f32::from(matched_count) / f32::from(word_count.max(1))
    };
    let mut scores: Vec<f32> =
        splitter.outline.definitions.iter().map(|definition| score_name(definition.name)).collect();
    ranking::normalize_scores(&mut scores);
    let mut exact_match_scores = vec![0.0_f32; scores.len()];
    let mut seen = FxHashSet::default();
    for (name, is_code) in extract_identifiers(query.task).chain(extract_identifiers(query.intent)) {
        let Some(definition_indices) = references.definitions_by_name.get(name) else { continue };
        if !seen.insert((name, is_code)) {
            continue;
        }
        let confidence = if is_code { 1.0 } else { 0.4 } / (definition_indices.len() as f32).powf(0.3);
        definition_indices
            .iter()
            .for_each(|&index| exact_match_scores[index as usize] = confidence.max(exact_match_scores[index as usize]));
    }
    scores.iter().zip(exact_match_scores).map(|(score, exact_match_scores)| score + exact_match_scores).collect()
}
