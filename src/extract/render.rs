//! Renders a selection as text, for native excerpts, workers' excerpts, fallbacks and recalls.

use std::fmt::Write;

use super::Span;
use super::document::Document;
use super::formats::ParsedContent;
use super::selection::Selection;
use crate::markers::{GapMarker, GapRange};

/// The names of the files beyond a tool's match limit may use about a thirtieth of the result's size.
const OVERFLOW_INDEX_DIVISOR: usize = 30;

/// Renders `selection` in at most `budget` bytes, rolling back its latest steps if the markers are longer than
/// estimated. `format_header` receives the number of bytes shown. Returns `None` if the frame exceeds `budget`.
pub fn render_selection(
    selection: &mut Selection,
    mut content: Option<&dyn ParsedContent>,
    budget: usize,
    format_header: impl Fn(usize) -> String,
) -> Option<String> {
    loop {
        let (body, shown_bytes) = render_body(selection, content, budget);
        let mut text = format_header(shown_bytes);
        text.extend(selection.notes.iter().flat_map(|note| [note, "\n"]));
        let excess_bytes = (text.len() + body.len()).saturating_sub(budget);
        if excess_bytes == 0 {
            return Some(text + &body);
        }
        if selection.is_all_pinned() && content.is_some() {
            // Only pinned lines remain, so the marker descriptions are dropped first.
            content = None;
        } else if !selection.roll_back(excess_bytes) {
            selection.notes.pop()?;
        }
    }
}

fn render_body(selection: &Selection, content: Option<&dyn ParsedContent>, budget: usize) -> (String, usize) {
    let document = selection.document();
    let mut output = String::with_capacity(budget.min(document.text.len()));
    let mut omitted_bytes = 0;
    let mut previous_gap_end = 0;
    for gap in selection.gaps() {
        output.push_str(&document.text[previous_gap_end..gap.start]);
        let ends_line = document.text[gap.clone()].ends_with('\n');
        let description = content.and_then(|content| content.describe_gap(&gap, selection.detail()));
        // Inside a line, the first `]` is the only delimiter of the marker.
        let description = description.as_deref().filter(|description| ends_line || !description.contains(']'));
        let _ = write!(output, "{}", GapMarker { range: get_span_address(document, &gap), description });
        if ends_line {
            output.push('\n');
        }
        omitted_bytes += gap.len();
        previous_gap_end = gap.end;
    }
    output.push_str(&document.text[previous_gap_end..]);
    output.push_str(&format_overflow_marker(document));
    (output, document.text.len() - omitted_bytes)
}

/// Returns the marker for the overflow of `document`, which lists its first files, or an empty string if it has none.
pub fn format_overflow_marker(document: &Document) -> String {
    let Some(overflow) = document.overflow.strip_prefix('\n') else { return String::new() };
    let first_line_number = document.text.matches('\n').count() + 2;
    let lines =
        GapRange::Lines(first_line_number, first_line_number + overflow.trim_end_matches('\n').matches('\n').count());
    let mut description = "the rest, past the tool's own cap".to_owned();
    let mut files = overflow.strip_prefix('\n').into_iter().flat_map(|blocks| blocks.split("\n\n"));
    let max_description_bytes = description.len() + document.text.len() / OVERFLOW_INDEX_DIVISOR;
    while description.len() < max_description_bytes
        && let Some((path, rows)) = files.next().and_then(|block| block.split_once('\n'))
    {
        let _ = write!(description, "; {} ({})", crate::text::take_suffix(path, 200), rows.lines().count());
    }
    let unlisted_file_count = files.count();
    if unlisted_file_count > 0 {
        let _ = write!(description, "; {unlisted_file_count} more files");
    }
    format!("\n{}", GapMarker { range: lines, description: Some(&description) })
}

/// Returns a line address if `span` starts and ends at line boundaries of `document`, and a byte address otherwise.
pub fn get_span_address(document: &Document, span: &Span) -> GapRange {
    let lines = document.find_line_index(span.start)..document.find_line_index(span.end);
    // A lone carriage return ends a line for ranking, but not for an address.
    let follows_carriage_return =
        |offset: usize| document.text[..offset].ends_with('\r') && offset < document.frame.body.end;
    if document.get_line_range_span(lines.clone()) == *span
        && !follows_carriage_return(span.start)
        && !follows_carriage_return(span.end)
    {
        GapRange::Lines(document.get_line_number(lines.start), document.get_line_number(lines.end - 1))
    } else {
        GapRange::Bytes(span.start, span.end)
    }
}
