//! Scores the units of a document against a query, similarly to BM25. Each format defines its unit: a line, a
//! sentence, a definition or a hunk.

use super::Span;
use super::hits::{Hit, MAX_HITS};
use super::query::Query;

/// A query's hits, grouped by unit.
pub struct Ranking {
    hits: Vec<Hit>,
    /// The index of each unit's first hit, followed by the total hit count.
    first_hit_indices: Vec<u32>,
    /// For each term, its weight times its inverse document frequency among the units.
    pub term_scores: Vec<f32>,
    /// For each term: the generation (call of `sum_hit_gains`) in which it last occurred, and its number of previous
    /// occurrences in that generation. Generations avoid clearing the counters for each call.
    occurrence_counters: Vec<(u32, u32)>,
    generation: u32,
}

/// Returns the fraction of its score that a term adds after `previous_occurrences` occurrences.
#[inline]
pub fn get_occurrence_gain(previous_occurrences: usize) -> f32 {
    [1.0, 0.3, 0.15, 0.0][previous_occurrences.min(3)]
}

impl Ranking {
    /// Groups `hits` by unit. `unit_offsets` has the start offset of each unit, followed by the end of the last unit.
    pub fn new(query: &Query, hits: Vec<Hit>, unit_offsets: impl Iterator<Item = u32>) -> Self {
        let mut hit_index = 0;
        let first_hit_indices: Vec<u32> = unit_offsets
            .map(|start| {
                hit_index += hits[hit_index..].iter().take_while(|hit| hit.offset < start).count();
                hit_index as u32
            })
            .collect();
        let mut unit_counts = vec![0; query.terms.len()];
        let mut last_unit = vec![usize::MAX; query.terms.len()];
        for (unit, &[start, end]) in first_hit_indices.array_windows().enumerate() {
            for hit in &hits[start as usize..end as usize] {
                let is_new = std::mem::replace(&mut last_unit[hit.term as usize], unit) != unit;
                unit_counts[hit.term as usize] += u32::from(is_new);
            }
        }
        let unit_count = first_hit_indices.len() as f32;
        let max_idf = (2.0 * unit_count).ln();
        let compute_idf =
            |count: u32| if count == 0 { max_idf } else { (unit_count / (count as f32 + 0.5)).ln().max(0.01) };
        let term_scores =
            query.terms.iter().zip(&unit_counts).map(|(term, &count)| term.weight * compute_idf(count)).collect();
        Self {
            hits,
            first_hit_indices,
            term_scores,
            occurrence_counters: vec![(0, 0); query.terms.len()],
            generation: 0,
        }
    }

    /// Sums `compute_gain(hit, term_score, previous_occurrences)` over the hits in the range `units`.
    pub fn sum_hit_gains(&mut self, units: Span, mut compute_gain: impl FnMut(&Hit, f32, usize) -> f32) -> f32 {
        self.generation += 1;
        let mut total = 0.0;
        for hit in &self.hits[self.first_hit_indices[units.start] as usize..self.first_hit_indices[units.end] as usize]
        {
            let (last_generation, occurrence_count) = &mut self.occurrence_counters[hit.term as usize];
            *occurrence_count = if *last_generation == self.generation { *occurrence_count + 1 } else { 0 };
            *last_generation = self.generation;
            total += compute_gain(hit, self.term_scores[hit.term as usize], *occurrence_count as usize);
        }
        total
    }

    /// Returns the relevance score of the range `units`, treated as one text.
    pub fn score_range(&mut self, units: Span) -> f32 {
        self.sum_hit_gains(units, |_, term_score, occurrence_count| term_score * get_occurrence_gain(occurrence_count))
    }

    /// Returns the score of each individual unit.
    pub fn score_units(&mut self) -> Vec<f32> {
        let units = 0..self.first_hit_indices.len() - 1;
        let score = |unit: usize| {
            if self.first_hit_indices[unit] == self.first_hit_indices[unit + 1] {
                0.0
            } else {
                self.score_range(unit..unit + 1)
            }
        };
        units.map(score).collect()
    }

    /// Returns each unit's mask of the terms of `query`, or `None` if the hit count reached [`MAX_HITS`].
    pub fn build_term_masks(&self, query: &Query) -> Option<Vec<u64>> {
        let get_term_bit = |hit: &Hit| query.terms[hit.term as usize].bit;
        let build_mask = |&[start, end]: &[u32; 2]| {
            self.hits[start as usize..end as usize].iter().fold(0, |term_mask, hit| term_mask | get_term_bit(hit))
        };
        (self.hits.len() < MAX_HITS).then(|| self.first_hit_indices.array_windows().map(build_mask).collect())
    }
}

/// Returns the indices of the `scores` above `min_score`, by descending score. Ties are ordered by ascending index.
pub fn rank_by_score(scores: &[f32], min_score: f32) -> impl Iterator<Item = usize> + use<> {
    // A heap, since an excerpt is full long before all units are sorted. A key has the score in its upper half, since
    // non-negative floats sort as their bits do. Its lower half is the inverted index, so that the lower index wins a
    // tie.
    let build_heap_key =
        |(index, score): (usize, &f32)| u64::from(score.max(0.0).to_bits()) << 32 | u64::from(!(index as u32));
    let mut heap: std::collections::BinaryHeap<u64> =
        scores.iter().enumerate().filter(|entry| *entry.1 > min_score).map(build_heap_key).collect();
    std::iter::from_fn(move || heap.pop().map(|key| !(key as u32) as usize))
}

/// Propagates each of `scores` to its neighbours, multiplied by `backward_decay` per step towards the start and by
/// `forward_decay` per step towards the end. Each unit gets the maximum propagated score.
pub fn propagate_scores(scores: &mut [f32], backward_decay: f32, forward_decay: f32) {
    let create_decay_pass = |decay: f32| {
        let mut previous_score = 0.0_f32;
        move |score: &mut f32| {
            // Flushed to zero, since arithmetic on subnormal floats is slow.
            let decayed_score = if previous_score < 1e-6 { 0.0 } else { previous_score * decay };
            previous_score = if decayed_score > *score { decayed_score } else { *score };
            *score = previous_score;
        }
    };
    scores.iter_mut().for_each(create_decay_pass(forward_decay));
    scores.iter_mut().rev().for_each(create_decay_pass(backward_decay));
}

/// Scales `scores` so that the highest is 1.
pub fn normalize_scores(scores: &mut [f32]) {
    let max_score = get_max_score(scores);
    if max_score > 0.0 {
        scores.iter_mut().for_each(|score| *score /= max_score);
    }
}

/// Returns the maximum of `scores`, or 0 if none is positive.
pub fn get_max_score(scores: &[f32]) -> f32 {
    scores.iter().fold(0.0, |max_score, &score| if score > max_score { score } else { max_score })
}
