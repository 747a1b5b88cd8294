//! Parses a CSV or TSV table: detects its header and delimiter, and scans its rows into a [`ValueTree`].

use std::cmp::Reverse;

use super::tree::{ValueKind, ValueTree, ValueTreeBuilder};
use crate::extract::document::Document;
use crate::extract::formats::detection::DetectionInput;
use crate::extract::{InputLimit, MAX_VALUES, Span};
use crate::text;

/// An export may have a title or a few notes above the header.
const MAX_HEADER_LINE: usize = 10;
const MAX_COUNTED_BYTES: usize = 16_384;
/// This many sampled rows may have a different cell count, since a cell may span lines.
const MAX_IRREGULAR_ROWS: usize = 2;

/// Returns the header's line index and the delimiter. The header is the first line with the same count of a delimiter
/// as nearly every row below it. Another delimiter may occur more often inside cells, but seldom equally often in every
/// row. `has_table_extension` is true for a `.csv` or `.tsv` file.
pub fn detect_header(input: &DetectionInput, has_table_extension: bool) -> Option<(usize, u8)> {
    let count_delimiters = |line: usize, delimiter: u8| {
        let bytes = text::take_prefix(input.document.get_line_content(line), MAX_COUNTED_BYTES).as_bytes();
        let mut is_quoted = false;
        let is_delimiter = |&offset: &usize| {
            is_quoted ^= bytes[offset] == b'"';
            bytes[offset] == delimiter && !is_quoted
        };
        memchr::memchr2_iter(delimiter, b'"', bytes).filter(is_delimiter).count()
    };
    // A quoted cell may span lines. Its first and last lines are incomplete rows.
    let is_complete_row = |line: usize| {
        memchr::memchr_iter(b'"', input.document.get_line_content(line).as_bytes()).count().is_multiple_of(2)
    };
    let has_uniform_rows = |&(line, delimiter): &(usize, u8)| {
        let delimiter_count = count_delimiters(line, delimiter);
        let mut irregular_rows = input
            .sample_line_indices
            .iter()
            .filter(|&&row| row > line && count_delimiters(row, delimiter) != delimiter_count);
        let min_delimiter_count = if has_table_extension { 1 } else { 2 };
        delimiter_count >= min_delimiter_count
            && irregular_rows.nth(MAX_IRREGULAR_ROWS).is_none()
            && is_complete_row(line)
    };
    let candidate_lines = 0..input.document.line_count().saturating_sub(2).min(MAX_HEADER_LINE);
    // A spreadsheet pads titles and column-group rows with empty cells. A header's first cell may be empty too.
    let count_non_empty_cells = |line: usize, delimiter: u8| {
        let cells =
            text::take_prefix(input.document.get_line_content(line), MAX_COUNTED_BYTES).split(char::from(delimiter));
        1 + cells.skip(1).filter(|cell| !cell.trim_matches([' ', '"']).is_empty()).count()
    };
    let is_title = |&(line, delimiter): &(usize, u8)| {
        let non_empty_count = count_non_empty_cells(line, delimiter);
        2 * non_empty_count <= count_delimiters(line, delimiter) + 1
            && candidate_lines
                .clone()
                .any(|other_line| 2 * non_empty_count <= count_non_empty_cells(other_line, delimiter))
    };
    let iter_candidates = || candidate_lines.clone().flat_map(|line| b",;\t".map(|delimiter| (line, delimiter)));
    let get_sort_key = |&(line, delimiter): &(usize, u8)| Reverse(count_delimiters(line, delimiter));
    // A `.csv` or `.tsv` file is a table even if its cell counts vary. Its first line is then the header.
    let find_fallback_header = || {
        iter_candidates()
            .take(3)
            .filter(|&(line, delimiter)| has_table_extension && count_delimiters(line, delimiter) > 0)
            .min_by_key(get_sort_key)
    };
    iter_candidates()
        .filter(|candidate| has_uniform_rows(candidate) && !is_title(candidate))
        .min_by_key(|candidate| (candidate.0, get_sort_key(candidate)))
        .or_else(find_fallback_header)
}

/// Parses the rows after `header_line` as objects keyed by the header cells. The header itself gets no node.
pub fn parse_tree(document: &Document, header_line: usize, delimiter: u8) -> Result<ValueTree, InputLimit> {
    let body = document.get_line_range_span(header_line..document.line_count());
    let bytes = &document.plain.as_bytes()[..body.end];
    let mut reader = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
    let mut builder = ValueTreeBuilder::new(body.start, body.len());
    let mut header: Vec<Span> = Vec::new();
    let mut offset = body.start;
    let mut is_header = true;
    let mut column = 0;
    let mut field_buffer = [0; 1024];
    while offset < bytes.len() {
        if builder.nodes.len() >= MAX_VALUES || header.len() >= MAX_VALUES {
            return Err(InputLimit::Values);
        }
        let start = if column == 0 {
            offset + bytes[offset..].iter().take_while(|byte| b" \r\n".contains(byte)).count()
        } else {
            offset
        };
        offset = start;
        let is_row_end = loop {
            let (result, bytes_read, _) = reader.read_field(&bytes[offset..], &mut field_buffer);
            offset += bytes_read;
            match result {
                csv_core::ReadFieldResult::Field { record_end } => break record_end,
                csv_core::ReadFieldResult::End => break true,
                _ => {}
            }
        };
        offset = if is_row_end && bytes[offset - 1] == b'\r' {
            super::scan::skip_line_ending(bytes, offset)
        } else {
            offset
        };
        if is_header {
            let name = document.plain[start..offset].trim_end_matches([char::from(delimiter), '\r', '\n', '"']);
            header.push(start + usize::from(name.starts_with('"'))..start + name.len());
            builder.next_offset = offset;
            builder.nodes[0].start = offset as u32;
        } else {
            if column == 0 {
                builder.open_container(ValueKind::Object, 0..0, start, builder.next_offset);
            }
            builder.add_scalar(header.get(column).cloned().unwrap_or_default(), start, offset);
            if is_row_end {
                builder.close_container(offset);
            }
        }
        if is_row_end {
            is_header = false;
            column = 0;
        } else {
            column += 1;
        }
    }
    Ok(builder.finish())
}
