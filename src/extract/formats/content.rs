//! The interface that every content format implements.

use crate::extract::Span;
use crate::extract::confidence::Completeness;
use crate::extract::document::Document;
use crate::extract::hits::find_hits;
use crate::extract::query::Query;
use crate::extract::ranking::{self, Ranking};
use crate::extract::selection::{MarkerDetail, Selection};

/// The format of a result's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ContentFormat {
    /// Source code or configuration.
    Code,
    /// Matches of a search.
    Search,
    /// The output of a build, a test run or a service, or other plain lines; see [`ParsedContent::is_log`].
    Log,
    /// Records: JSON, JSON Lines or CSV.
    Json,
    /// Natural-language text, with or without Markdown.
    Prose,
    /// A unified diff.
    Diff,
}

/// A document's parsed structure and its selection strategy. It is immutable after parsing: all selection state is in
/// the [`Selection`].
pub trait ParsedContent {
    /// Returns the format of the content.
    fn format(&self) -> ContentFormat;

    /// Returns whether the content is the log of a process, as opposed to a listing, a table or a history.
    fn is_log(&self) -> bool {
        false
    }

    /// Returns the lines that report a run's status: its failures and its summary. Empty if the content reports no run.
    fn get_status_lines(&self) -> Vec<Span> {
        Vec::new()
    }

    /// Calls `visit` with each ancestor of `span`: its file, commit, test, record, document, heading or table header,
    /// and the prefix of its row.
    fn visit_ancestors(&self, span: &Span, visit: &mut dyn FnMut(Span));

    /// Adds to `selection` the spans that every excerpt of this format includes, whether ranking or a worker selects
    /// the remainder. Leaves capacity for query matches.
    fn keep_skeleton(&self, selection: &mut Selection);

    /// Adds the spans relevant to `query`, best first, and returns their completeness. May leave capacity unused.
    fn keep_relevant(&self, query: &Query, selection: &mut Selection) -> Completeness;

    /// Returns the description of the omitted text in `_gap`, for its marker.
    fn describe_gap(&self, _gap: &Span, _detail: MarkerDetail) -> Option<String> {
        None
    }

    /// Adds `span` and the context needed to interpret it to `selection`. Adds nothing if they do not fit.
    fn keep_with_context(&self, span: Span, selection: &mut Selection) -> bool {
        self.keep_with_ancestors(span, selection)
    }

    /// Adds `span` and its ancestors to `selection`. Adds nothing and returns false if they do not fit.
    fn keep_with_ancestors(&self, span: Span, selection: &mut Selection) -> bool {
        span.len() <= selection.capacity()
            && selection.keep_emitted_spans(|visit| {
                if !span.is_empty() {
                    visit(span.clone());
                    self.visit_ancestors(&span, visit);
                }
            })
    }

    /// Keeps and pins all of `spans`, which `completeness` depends on, and returns `completeness`. If they do not all
    /// fit, keeps none of them and returns [`Completeness::Guesses`].
    fn keep_required_spans(
        &self,
        spans: &[Span],
        completeness: Completeness,
        selection: &mut Selection,
    ) -> Completeness {
        let keep_all =
            |selection: &mut Selection| spans.iter().all(|span| self.keep_with_ancestors(span.clone(), selection));
        if !spans.is_empty() && selection.pin_spans(keep_all) { completeness } else { Completeness::Guesses }
    }
}

/// Calls `try_keep` on `candidates` in order until `selection` is full. Also stops after many rejections, since a
/// smaller, lower-ranked candidate is seldom worth the search.
pub fn fill_selection<T>(
    selection: &mut Selection,
    candidates: impl IntoIterator<Item = T>,
    mut try_keep: impl FnMut(T, &mut Selection) -> bool,
) {
    const MAX_REJECTED_CANDIDATES: usize = 24;
    let mut rejected_count = 0;
    for candidate in candidates {
        rejected_count += usize::from(!try_keep(candidate, selection));
        if selection.is_full() || rejected_count > MAX_REJECTED_CANDIDATES + selection.remaining_bytes() / 64 {
            break;
        }
    }
}

/// Keeps the rows that best match `query`. Used for text whose lines are too long for structural parsing.
pub fn keep_relevant_rows(content: &dyn ParsedContent, document: &Document, query: &Query, selection: &mut Selection) {
    let row_offsets = document.compute_row_offsets();
    let scores = Ranking::new(query, find_hits(document, query), row_offsets.iter().copied()).score_units();
    fill_selection(selection, ranking::rank_by_score(&scores, 0.0), |row, selection| {
        content.keep_with_ancestors(row_offsets[row] as usize..row_offsets[row + 1] as usize, selection)
    });
}
