//! Decides whether an excerpt is confident: the task's terms were found, and every unit that contains them is shown.
//!
//! Questions are not interpreted. For rankings, bounds, counts and negations the model receives the full text.

use std::fmt::{self, Display};

use super::clauses::{Clause, Form, Mention};
use super::phrases::is_moment;

/// The completeness of an excerpt, as stated in its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// All matches of the task's terms are shown. The value is their count.
    Matches(usize),
    /// Every distinct failure of a log is shown, and every rare line.
    Failures,
    /// Text that the task requires may be omitted.
    Guesses,
    /// A worker selected the lines.
    WorkerSelection,
    /// The start and the end are shown, regardless of their content.
    HeadAndTail,
}

impl Completeness {
    /// Returns whether lexical matching rules out that the omitted text contains the answer.
    pub fn is_confident(self) -> bool {
        matches!(self, Self::Matches(_) | Self::Failures)
    }
}

impl Display for Completeness {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Matches(1) => formatter.write_str("the only match"),
            Self::Matches(count) => write!(formatter, "all {count} matches"),
            Self::Failures => formatter.write_str("all distinct failures"),
            Self::Guesses => formatter.write_str("best guesses"),
            Self::WorkerSelection => formatter.write_str("a worker's choice"),
            Self::HeadAndTail => formatter.write_str("head and tail"),
        }
    }
}

/// Which of a question's terms occur in each unit of a document. A unit is a record, a line or a hunk. A set of terms
/// is a mask, with one bit for each term.
pub(super) struct TermMasks {
    /// The term mask of each unit.
    pub unit_masks: Vec<u64>,
    /// The terms that are keys or column names. They select a field of a unit, not a unit.
    pub label_mask: u64,
    /// The common words that may identify a unit, as names do. Other words may occur in a unit by coincidence.
    pub anchor_mask: u64,
    /// Whether a unit contains all data about one entity. A record does; a log line does not.
    pub are_records: bool,
}

/// The location of a word or a name of the task in a document.
enum TermLocation {
    Nowhere,
    /// The term is a label, or occurs in most units.
    Everywhere,
    /// The units that contain all terms of this mask.
    In(u64),
}

impl TermMasks {
    /// Returns the units that an excerpt must show to answer `clauses`, in order, or `None` if the full text is needed.
    pub fn find_required_units<'c>(&self, clauses: impl IntoIterator<Item = &'c Clause<'c>>) -> Option<Vec<usize>> {
        let mut required_term_sets = Vec::new();
        let mut is_single_entity = false;
        for clause in clauses.into_iter().filter(|clause| !clause.asks_nothing) {
            // A fully shown record also answers follow-up clauses about it, unless they require a comparison.
            let is_covered = self.are_records && is_single_entity && clause.refers_back && clause.asks_a_fact();
            if !is_covered {
                required_term_sets.extend(self.get_required_term_sets(clause)?);
                is_single_entity = clause.form == Form::One;
            }
        }
        let is_required = |&unit: &usize| {
            required_term_sets.iter().any(|&term_mask| self.contains_terms(self.unit_masks[unit], term_mask))
        };
        (!required_term_sets.is_empty()).then(|| (0..self.unit_masks.len()).filter(is_required).collect())
    }

    /// Returns whether a name in `clauses` identifies specific units.
    pub fn has_anchor(&self, clauses: &[Clause]) -> bool {
        let mut mentions = clauses.iter().flat_map(|clause| &clause.mentions);
        mentions.any(|mention| matches!(self.locate_terms(mention.terms), TermLocation::In(term_mask) if self.is_anchor(mention, term_mask)))
    }

    fn is_anchor(&self, mention: &Mention, term_mask: u64) -> bool {
        mention.is_name || term_mask & !self.anchor_mask == 0
    }

    /// Returns the indices of the units that contain all terms of `term_mask`.
    pub fn find_units_with_terms(&self, term_mask: u64) -> impl Iterator<Item = usize> {
        (0..self.unit_masks.len()).filter(move |&unit| self.contains_terms(self.unit_masks[unit], term_mask))
    }

    /// Returns the term sets that `clause` requires: every unit that contains one of the sets must be shown. Returns
    /// `None` if lexical matching cannot determine the units.
    fn get_required_term_sets(&self, clause: &Clause) -> Option<Vec<u64>> {
        if clause.compares || clause.form == Form::Other {
            return None;
        }
        let mut anchors = Vec::new();
        let mut other_term_sets = Vec::new();
        let mut missing_word_count = 0;
        for mention in &clause.mentions {
            for location in self.locate_mention(mention) {
                match location {
                    TermLocation::Nowhere if mention.is_name => return None,
                    // A word such as "higher" may be a comparative. No word list is complete, so the suffix is tested.
                    TermLocation::Nowhere if mention.text.ends_with("er") => return None,
                    TermLocation::Nowhere => missing_word_count += 1,
                    TermLocation::Everywhere => {}
                    TermLocation::In(term_mask) if self.is_anchor(mention, term_mask) => anchors.push(term_mask),
                    TermLocation::In(term_mask) => other_term_sets.push(term_mask),
                }
            }
        }
        let has_name = clause.mentions.iter().any(|mention| mention.is_name && anchors.contains(&mention.terms));
        let has_only_labels = || clause.mentions.iter().all(|mention| mention.terms & !self.label_mask == 0);
        // In a question about one entity, the text may use a synonym for the requested field. Next to a date, an
        // unmatched word may instead denote a period, as "the week of" does.
        let has_date_or_time = clause.mentions.iter().any(|mention| is_moment(mention.text));
        let max_missing_words = usize::from(clause.form == Form::One && clause.asks_a_fact() && !has_date_or_time);
        let is_one_record =
            || self.are_records && anchors.iter().any(|&term_mask| self.find_units_with_terms(term_mask).count() == 1);
        match clause.form {
            // In "the price and the stock of X", the first clause only names a field. The second finds the unit.
            Form::One if anchors.is_empty() && clause.is_fragment && has_only_labels() => Some(Vec::new()),
            _ if anchors.is_empty() => None,
            _ if missing_word_count > max_missing_words => None,
            // "Who is in Kim's team?" matches only Kim's record, but the answers are other records.
            _ if (clause.wants_all || clause.leads_away) && is_one_record() => None,
            // The named entity is shown in full, so the other words of the clause need not be searched for.
            Form::One if has_name || self.are_records => Some(anchors),
            // Logs use many synonyms for a failure, so matching the task's word does not find all failures.
            _ if missing_word_count > 0 || clause.is_about_failure => None,
            _ => Some([anchors, other_term_sets].concat()),
        }
    }

    /// Returns the locations of `mention`. Chinese has no spaces, so an unmatched mention may be several words. Each of
    /// its character bigrams is then located separately.
    fn locate_mention(&self, mention: &Mention) -> Vec<TermLocation> {
        match self.locate_terms(mention.terms) {
            TermLocation::Nowhere if mention.is_unspaced() => {
                iter_set_bits(mention.terms).map(|bit| self.locate_terms(bit)).collect()
            }
            location => vec![location],
        }
    }

    fn locate_terms(&self, term_mask: u64) -> TermLocation {
        match self.find_units_with_terms(term_mask).count() {
            0 if term_mask != 0 && term_mask & !self.label_mask == 0 => TermLocation::Everywhere,
            0 => TermLocation::Nowhere,
            count if 2 * count > self.unit_masks.len() => TermLocation::Everywhere,
            _ => TermLocation::In(term_mask),
        }
    }

    /// Returns whether a unit with `mask` contains all terms of `term_mask`. Labels count as present in every unit, but
    /// at least one term must be in `mask`.
    fn contains_terms(&self, mask: u64, term_mask: u64) -> bool {
        mask & term_mask != 0 && term_mask & !(mask | self.label_mask) == 0
    }
}

/// Returns a single-bit mask for each set bit of `mask`, lowest first.
pub(super) fn iter_set_bits(mask: u64) -> impl Iterator<Item = u64> {
    let remaining_masks =
        std::iter::successors(Some(mask), |remaining_mask| Some(remaining_mask & remaining_mask.wrapping_sub(1)));
    remaining_masks
        .take_while(|&remaining_mask| remaining_mask != 0)
        .map(|remaining_mask| remaining_mask.isolate_lowest_one())
}
