//! Serves parts of a stored original to `offload_recall`.

use std::fmt::Write;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};

use super::fold::transcript::StepIndex;
use crate::extract::document::Document;
use crate::extract::excerpt::{ExcerptRequest, with_parsed_result};
use crate::extract::formats::keep_relevant_rows;
use crate::extract::render::get_span_address;
use crate::extract::selection::Selection;
use crate::extract::{InputLimit, Span};
use crate::markers::{GapMarker, GapRange, find_gap_ranges, format_recall_header};
use crate::model::events::ToolCall;
use crate::text;

/// With its markers a page stays under the 50,000 bytes at which the harness would truncate it.
const PAGE_BYTES: usize = 42_000;
const QUERY_BUDGET_BYTES: usize = 8_000;
const MAX_SPANS: usize = 200;
/// A longer line is shown only around its matches.
const MAX_FULL_LINE_BYTES: usize = 2_000;
const MATCH_CONTEXT_BYTES: usize = 200;
const SEARCH_WINDOW_BYTES: usize = 32_768;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);

/// The arguments of `offload_recall`, and the call that returned the original. An empty string is an absent argument.
#[derive(Default)]
pub struct RecallRequest {
    /// The original's id.
    pub id: String,
    /// The call that returned the original.
    pub call: ToolCall,
    /// Comma-separated addresses, in the format of gap markers.
    pub lines: String,
    /// A regular expression.
    pub pattern: String,
    /// Words to rank by.
    pub query: String,
}

/// The reason that a recall failed. The model receives the message.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RecallError {
    /// More than one of `lines`, `pattern` and `query` was given.
    #[error("give only one of lines, pattern and query")]
    Ambiguous,
    /// A part of `lines` is not an address.
    #[error("\"{0}\" is not a range; write lines as \"120-180,300\", or copy a gap's range such as \"@1200-4500\"")]
    BadRange(String),
    /// An address starts past the end, or ends before the start.
    #[error("{0} is outside this result, which has {1}")]
    OutOfRange(GapRange, GapRange),
    /// The pattern exceeds the compiled size limit or the search timeout.
    #[error("the pattern is too costly to run; use a simpler one")]
    CostlyPattern,
    /// The original exceeds an input limit that applies to `query`.
    #[error("{0}; use lines or pattern")]
    Limit(#[from] InputLimit),
}

/// Returns the part of `original` that `recall_request` selects, verbatim, under a header. If `original` is a
/// transcript of `steps`, addresses use step numbers instead of line numbers.
pub fn recall_text(
    original: &str,
    steps: Option<&StepIndex>,
    recall_request: &RecallRequest,
) -> Result<String, RecallError> {
    let document = || Document::new(original, original.len());
    let format_page = |summary: &str, selection: &Selection| {
        format_recall_header(&recall_request.id, summary) + &render_body(selection, steps)
    };
    match [&recall_request.lines, &recall_request.pattern, &recall_request.query]
        .map(|argument| !argument.trim().is_empty())
    {
        [has_lines, false, false] => {
            let document = document();
            let spans = if has_lines {
                resolve_spans(&document, steps, &recall_request.lines)?
            } else {
                vec![document.frame.body.clone()]
            };
            let mut selection = Selection::new_exact(&document, PAGE_BYTES);
            let remaining_addresses: Vec<String> = keep_page(spans, &mut selection)
                .iter()
                .map(|span| get_address(&document, steps, span).to_string())
                .collect();
            let summary = if remaining_addresses.is_empty() {
                String::new()
            } else {
                format!("; for the rest, ask for lines=\"{}\"", remaining_addresses.join(","))
            };
            Ok(format_page(&summary, &selection))
        }
        [false, true, false] => {
            let document = document();
            let (spans, match_count) = find_matches(&document, &compile_pattern(&recall_request.pattern)?)?;
            let mut selection = Selection::new_exact(&document, PAGE_BYTES);
            let shown_count =
                spans.into_iter().take_while(|span| selection.keep_spans(prepend_step_title(steps, span))).count();
            let truncation_hint = if shown_count < match_count {
                format!(", of which the first {shown_count} are shown; narrow the pattern")
            } else {
                String::new()
            };
            Ok(format_page(&format!(": {match_count} matching{truncation_hint}"), &selection))
        }
        [false, false, true] => {
            let request = ExcerptRequest {
                call: recall_request.call.clone(),
                task: recall_request.query.clone(),
                ..ExcerptRequest::default()
            };
            Ok(with_parsed_result(original, &request, |parsed_result| {
                let mut ranked_selection = Selection::new(parsed_result.document, QUERY_BUDGET_BYTES);
                if steps.is_none() {
                    parsed_result.content.keep_relevant(&request.build_query(), &mut ranked_selection);
                }
                // A transcript has no single content kind.
                if ranked_selection.is_empty() {
                    keep_relevant_rows(
                        &*parsed_result.content,
                        parsed_result.document,
                        &request.build_query(),
                        &mut ranked_selection,
                    );
                }
                let mut selection = Selection::new_exact(parsed_result.document, PAGE_BYTES);
                for span in collect_shown_spans(&ranked_selection) {
                    selection.keep_spans(prepend_step_title(steps, &span));
                }
                format_page(": the best guesses for the query", &selection)
            })?)
        }
        _ => Err(RecallError::Ambiguous),
    }
}

fn collect_shown_spans(selection: &Selection) -> Vec<Span> {
    let gaps: Vec<Span> = selection.gaps().collect();
    let starts = [0].into_iter().chain(gaps.iter().map(|gap| gap.end));
    let ends = gaps.iter().map(|gap| gap.start).chain([selection.document().text.len()]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|span| !span.is_empty()).collect()
}

/// Returns `span`, preceded in a transcript of `steps` by the title line that identifies its step and call.
fn prepend_step_title(steps: Option<&StepIndex>, span: &Span) -> impl Iterator<Item = Span> {
    let title = steps.and_then(|steps| {
        steps.title_ranges[..steps.title_ranges.partition_point(|title| title.start <= span.start)].last()
    });
    title.cloned().into_iter().chain([span.clone()])
}

fn render_body(selection: &Selection, steps: Option<&StepIndex>) -> String {
    let document = selection.document();
    let mut output = String::new();
    let mut previous_gap_end = 0;
    for gap in selection.gaps() {
        let line_terminator = if document.text[gap.clone()].ends_with('\n') { "\n" } else { "" };
        let _ = write!(
            output,
            "{}{}{line_terminator}",
            &document.text[previous_gap_end..gap.start],
            GapMarker { range: get_address(document, steps, &gap), description: None }
        );
        previous_gap_end = gap.end;
    }
    output + &document.text[previous_gap_end..]
}

fn get_address(document: &Document, steps: Option<&StepIndex>, span: &Span) -> GapRange {
    let Some(StepIndex { first_step: first, start_offsets: starts, .. }) = steps else {
        return get_span_address(document, span);
    };
    match (starts.binary_search(&span.start), starts.binary_search(&span.end)) {
        (Ok(start), Ok(end)) => GapRange::Lines(first + start, first + end - 1),
        _ => GapRange::Bytes(span.start, span.end),
    }
}

fn resolve_spans(document: &Document, steps: Option<&StepIndex>, lines: &str) -> Result<Vec<Span>, RecallError> {
    let line_numbers = document.get_line_number(0)..document.get_line_number(document.line_count());
    let valid_numbers =
        steps.map_or(line_numbers, |steps| steps.first_step..steps.first_step + steps.start_offsets.len() - 1);
    // `index_range` has zero-based line indices, or step indices in a transcript.
    let get_span = |index_range: Span| {
        steps.map_or_else(
            || document.get_line_range_span(index_range.clone()),
            |steps| steps.start_offsets[index_range.start]..steps.start_offsets[index_range.end],
        )
    };
    let resolve_address = |address: GapRange| {
        let (span, valid_range) = match address {
            GapRange::Lines(first, last) => {
                let number_to_index =
                    |number: usize| number.clamp(valid_numbers.start, valid_numbers.end) - valid_numbers.start;
                (
                    get_span(number_to_index(first)..number_to_index(last.saturating_add(1))),
                    GapRange::Lines(valid_numbers.start, valid_numbers.end - 1),
                )
            }
            GapRange::Bytes(start, end) => {
                let floor_char_boundary = |byte_offset: usize| text::take_prefix(document.text, byte_offset).len();
                (floor_char_boundary(start)..floor_char_boundary(end), GapRange::Bytes(0, document.text.len()))
            }
        };
        // The frame of a page is lines 1 and 2, and is always shown.
        let is_in_frame = matches!(address, GapRange::Lines(1.., last) if last < valid_numbers.start)
            && !document.is_numbered()
            && steps.is_none();
        if span.is_empty() && !is_in_frame { Err(RecallError::OutOfRange(address, valid_range)) } else { Ok(span) }
    };
    parse_addresses(lines, valid_numbers.end.saturating_sub(1))?.into_iter().map(resolve_address).collect()
}

/// Parses `lines`. Also accepts copied gap markers, and open ranges such as `120-`, which end at `last_line`.
fn parse_addresses(lines: &str, last_line: usize) -> Result<Vec<GapRange>, RecallError> {
    let marker_addresses: Vec<GapRange> = find_gap_ranges(lines).take(10 * MAX_SPANS).collect();
    if !marker_addresses.is_empty() {
        return Ok(marker_addresses);
    }
    let parse_address = |range: &str| {
        let open_range_start = range.strip_suffix('-').and_then(|first| first.parse::<usize>().ok());
        let parsed = open_range_start.map(|first| GapRange::Lines(first, first.max(last_line))).or(range.parse().ok());
        parsed.ok_or_else(|| RecallError::BadRange(text::take_prefix(range, 40).to_owned()))
    };
    let ranges = lines.split([',', '，', '、']).map(str::trim).filter(|range| !range.is_empty());
    ranges.take(10 * MAX_SPANS).map(parse_address).collect()
}

/// Adds to `selection` as much of `spans` as fits on a page, and returns the remaining spans.
fn keep_page(mut spans: Vec<Span>, selection: &mut Selection) -> Vec<Span> {
    let kept_count = spans.iter().take(MAX_SPANS).take_while(|&span| selection.keep_span(span.clone())).count();
    let mut remaining_spans = spans.split_off(kept_count);
    if kept_count < MAX_SPANS
        && let Some(first_span) = remaining_spans.first_mut()
    {
        let fitting_prefix = text::take_prefix(
            &selection.document().text[first_span.clone()],
            selection.remaining_bytes().saturating_sub(32),
        );
        let length = fitting_prefix.rfind('\n').map_or(fitting_prefix.len(), |end| end + 1);
        if selection.keep_span(first_span.start..first_span.start + length) {
            first_span.start += length;
        }
    }
    remaining_spans.retain(|span| !span.is_empty());
    remaining_spans.truncate(MAX_SPANS);
    remaining_spans
}

/// Compiles `pattern`. A syntactically invalid pattern, such as `parse(`, is treated as a literal.
fn compile_pattern(pattern: &str) -> Result<Regex, RecallError> {
    let build_regex = |pattern: &str| RegexBuilder::new(pattern).size_limit(1 << 20).build();
    match build_regex(pattern) {
        Err(regex::Error::Syntax(_)) => build_regex(&regex::escape(pattern)),
        compiled => compiled,
    }
    .map_err(|_| RecallError::CostlyPattern)
}

/// Returns the spans of the first matches of `pattern` in `document`, and the total match count. A short line counts
/// once. In a long line each match counts, and its span includes the surrounding context.
fn find_matches(document: &Document, pattern: &Regex) -> Result<(Vec<Span>, usize), RecallError> {
    let deadline = Instant::now() + SEARCH_TIMEOUT;
    let mut spans = Vec::new();
    let mut match_count = 0;
    let mut record_match = |span: Span| {
        if match_count < MAX_SPANS {
            spans.push(span);
        }
        match_count += 1;
    };
    for index in 0..document.line_count() {
        let line = document.get_line_span(index);
        let start = if document.is_numbered() { document.get_content_offset(index) } else { line.start };
        let content = document.text[start..line.end].trim_end_matches(['\r', '\n']);
        if content.len() <= MAX_FULL_LINE_BYTES || document.is_numbered() {
            if pattern.is_match(content) {
                record_match(line);
            }
        } else {
            // A long line is searched in windows that overlap by half, so that the deadline is checked between them.
            let mut byte_offset = 0;
            while byte_offset < content.len() && Instant::now() < deadline {
                let window = text::take_prefix(content, byte_offset + SEARCH_WINDOW_BYTES);
                let window_midpoint = text::take_prefix(content, byte_offset + SEARCH_WINDOW_BYTES / 2).len();
                byte_offset = match pattern.find_at(window, byte_offset).filter(|hit| hit.start() < window_midpoint) {
                    Some(hit) => {
                        let end = text::take_prefix(content, hit.end() + MATCH_CONTEXT_BYTES).len();
                        record_match(
                            start + text::take_prefix(content, hit.start().saturating_sub(MATCH_CONTEXT_BYTES)).len()
                                ..start + end,
                        );
                        text::take_prefix(content, hit.end().max(hit.start() + 4)).len()
                    }
                    None => window_midpoint,
                };
            }
        }
        if (index % 16 == 0 || content.len() > MAX_FULL_LINE_BYTES) && Instant::now() >= deadline {
            return Err(RecallError::CostlyPattern);
        }
    }
    Ok((spans, match_count))
}
