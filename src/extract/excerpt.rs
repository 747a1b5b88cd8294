//! Builds an excerpt of one result from native ranking or from a worker's rows.

use super::confidence::Completeness;
use super::document::Document;
use super::formats::{self, ContentFormat, ParsedContent};
use super::query::Query;
use super::render::{format_overflow_marker, render_selection};
use super::selection::Selection;
use super::{InputLimit, MAX_RESULT_BYTES, Span, task};
use crate::harness::tools;
use crate::markers::{self, GapMarker, GapRange, HeaderTemplate};
use crate::model::events::ToolCall;
use crate::text;

/// The fraction of the remaining budget that the head gets in an excerpt of head and tail.
const HEAD_BUDGET_FRACTION: f32 = 0.6;

/// The context of a tool result: the call, the task and the assistant's intent.
#[derive(Default)]
pub struct ExcerptRequest {
    /// The call that returned the result.
    pub call: ToolCall,
    /// The user's latest task.
    pub task: String,
    /// Plain lines, oldest first: the assistant's recent search patterns, the stack frames that it saw, and its text.
    pub intent: String,
    /// The metadata of the original for the excerpt's header.
    pub header: HeaderTemplate,
    /// The length of the original's prefix that the model would have received, or `None` for the full text.
    pub visible_bytes: Option<usize>,
}

impl ExcerptRequest {
    /// Returns whether the task or the intent has terms to rank by.
    pub fn is_substantive(&self) -> bool {
        task::is_substantive(&self.task) || task::is_substantive(&self.intent)
    }

    /// Builds the ranking query from the task, the intent and the call.
    pub fn build_query(&self) -> Query<'_> {
        let task = if task::is_substantive(&self.task) { &self.task } else { "" };
        Query::new(task, &self.intent, tools::get_search_query(&self.call))
    }
}

/// The text for the model.
#[derive(Debug)]
pub struct Excerpt {
    /// The header, the frame, the kept lines and the markers.
    pub text: String,
    /// The content kind of the result.
    pub kind: ContentFormat,
    /// Whether lexical matching rules out that the omitted text contains the answer.
    pub is_confident: bool,
}

/// A result with its parsed structure.
pub struct ParsedResult<'s> {
    /// The result split into lines.
    pub document: &'s Document<'s>,
    /// The format-specific structure of the result.
    pub content: Box<dyn ParsedContent + 's>,
    /// The call, the task and the intent.
    pub request: &'s ExcerptRequest,
}

/// Parses `original` and calls `callback` with the parsed result. Fails if `original` exceeds an input limit.
pub fn with_parsed_result<T>(
    original: &str,
    request: &ExcerptRequest,
    callback: impl FnOnce(&ParsedResult) -> T,
) -> Result<T, InputLimit> {
    if original.len() > MAX_RESULT_BYTES {
        return Err(InputLimit::Size);
    }
    let document = Document::for_ranking(original, request.visible_bytes.unwrap_or(original.len()))?;
    Ok(callback(&ParsedResult {
        document: &document,
        content: formats::detect_format(&document, &request.call)?,
        request,
    }))
}

impl ParsedResult<'_> {
    /// Builds an excerpt of at most `budget` bytes from the spans that `select_spans` keeps and the completeness that
    /// it returns. Returns `None` if the header and the frame exceed `budget`, or if `select_spans` returns `None`.
    pub fn build_excerpt(
        &self,
        budget: usize,
        select_spans: impl FnOnce(&mut Selection) -> Option<Completeness>,
    ) -> Option<Excerpt> {
        let original_bytes = self.document.text.len();
        let format_header = |shown_bytes: usize, completeness| {
            self.request.header.format_line(shown_bytes, original_bytes, completeness)
        };
        let mut selection = Selection::new(self.document, budget);
        selection.reserve_bytes(
            format_header(original_bytes, Completeness::Failures).len() + format_overflow_marker(self.document).len(),
        );
        let mut completeness = select_spans(&mut selection)?;
        loop {
            let text = render_selection(&mut selection, Some(&*self.content), budget, |shown_bytes| {
                format_header(shown_bytes, completeness)
            })?;
            // Rendering drops lines if the markers are longer than estimated. If the header's claim depended on a
            // dropped line, the excerpt is rendered again as best guesses.
            let is_claim_invalid = completeness.is_confident() && selection.has_rolled_back_pinned();
            if !is_claim_invalid {
                return Some(Excerpt { text, kind: self.content.format(), is_confident: completeness.is_confident() });
            }
            completeness = Completeness::Guesses;
        }
    }

    /// Fills `selection` with the skeleton and the top-ranked spans. Returns `None` if no line fits.
    pub fn select_native_spans(&self, selection: &mut Selection) -> Option<Completeness> {
        let query = self.request.build_query();
        self.content.keep_skeleton(selection);
        let remaining_bytes = selection.remaining_bytes();
        let completeness = self.content.keep_relevant(&query, selection);
        // No term matched, so fall back to the head and the tail.
        if !completeness.is_confident() && selection.remaining_bytes() == remaining_bytes {
            self.select_head_and_tail(selection);
        }
        // The format parser has checked only the task's terms, and only against the visible text.
        let is_claim_unverified = completeness.is_confident()
            && (task::needs_full_text(query.task)
                || task::is_continuation(query.task)
                || !self.document.overflow.is_empty());
        (!selection.is_empty()).then_some(if is_claim_unverified { Completeness::Guesses } else { completeness })
    }

    /// Fills `selection` with the skeleton and a worker's `rows`, best first. Each row includes its ancestors and, in
    /// code, its full definition. Returns `None` if `rows` is non-empty and no row fits.
    pub fn select_rows(&self, rows: &[Span], selection: &mut Selection) -> Option<Completeness> {
        self.content.keep_skeleton(selection);
        let mut is_any_kept = rows.is_empty();
        formats::fill_selection(selection, rows, |row, selection| {
            let is_kept = self.content.keep_with_context(row.clone(), selection);
            is_any_kept |= is_kept;
            is_kept
        });
        is_any_kept.then_some(Completeness::WorkerSelection)
    }

    /// Fills `selection` with the start and the end of the body, and with their ancestors.
    pub fn select_head_and_tail(&self, selection: &mut Selection) -> Option<Completeness> {
        let row_offsets = self.document.compute_row_offsets();
        let iter_row_spans = || row_offsets.array_windows().map(|&[start, end]| start as usize..end as usize);
        let keep_row = |row: Span, selection: &mut Selection| self.content.keep_with_context(row, selection);
        selection.run_with_budget_fraction(HEAD_BUDGET_FRACTION, |selection| {
            iter_row_spans().all(|row| keep_row(row, selection))
        });
        iter_row_spans().rev().all(|row| keep_row(row, selection));
        // A budget may be smaller than one row.
        if selection.is_empty() {
            let body = self.document.frame.body.clone();
            let prefix = text::take_prefix(&self.document.text[body.clone()], selection.remaining_bytes());
            selection.keep_span(body.start..body.start + prefix.len());
        }
        Some(Completeness::HeadAndTail)
    }
}

/// Extracts a native excerpt of at most `keep_ratio` of the size of `original`. If the header and the frame do not fit,
/// one gap marker replaces the full text. If that marker does not fit either, or `original` is already an excerpt,
/// returns `original` unmodified and not confident.
pub fn extract_excerpt(original: &str, request: &ExcerptRequest, keep_ratio: f64) -> Result<Excerpt, InputLimit> {
    with_parsed_result(original, request, |parsed_result| {
        let budget = (original.len() as f64 * keep_ratio) as usize;
        let build_unconfident_excerpt =
            |text: String| Excerpt { text, kind: parsed_result.content.format(), is_confident: false };
        let full_gap_marker = GapMarker { range: GapRange::Bytes(0, original.len()), description: None }.to_string();
        if budget >= original.len() || budget < full_gap_marker.len() || markers::is_excerpt(original) {
            return build_unconfident_excerpt(original.to_owned());
        }
        let select_spans =
            |selection: &mut Selection| parsed_result.select_native_spans(selection).or(Some(Completeness::Guesses));
        parsed_result.build_excerpt(budget, select_spans).unwrap_or_else(|| build_unconfident_excerpt(full_gap_marker))
    })
}
