//! The rows of a search result, grouped by file.

use super::rows::{SearchRowFields, parse_shell_row, parse_tool_row};
use crate::extract::Span;
use crate::extract::document::Document;
use crate::harness::frame::FrameFormat;

/// An output row with one line of a file: a match or a context line.
pub struct SearchRow<'d> {
    pub line_index: usize,
    pub file_index: usize,
    pub line_number: &'d str,
    pub text: &'d str,
    pub is_match: bool,
}

pub struct SearchFile<'d> {
    pub path: &'d str,
    /// The line that contains only the path, if the rows do not repeat it.
    pub header_line: Option<usize>,
    pub row_range: Span,
}

pub struct SearchDocument<'d> {
    pub document: &'d Document<'d>,
    pub files: Vec<SearchFile<'d>>,
    pub rows: Vec<SearchRow<'d>>,
}

impl<'d> SearchDocument<'d> {
    /// Parses `document`. Returns `None` unless it contains at least one match row.
    pub fn parse(document: &'d Document<'d>) -> Option<Self> {
        let is_grep_tool = document.frame.format == FrameFormat::Grep;
        let parse_row = |line: usize| {
            if is_grep_tool {
                parse_tool_row(document.get_line_content(line))
            } else {
                parse_shell_row(document.get_line_content(line))
            }
        };
        let mut search = Self { document, files: Vec::new(), rows: Vec::new() };
        let mut header_line = None;
        for line in 0..document.line_count() {
            let Some(SearchRowFields { path, line_number: number, is_match, text }) = parse_row(line) else {
                // A line that is neither a row nor a separator is the file header of the rows below it.
                if !matches!(document.get_line_content(line), "" | "--") {
                    header_line = Some(line);
                }
                continue;
            };
            let header_line = if path.is_empty() { header_line } else { None };
            let path = header_line.map_or(path, |header_line| document.get_line_content(header_line));
            if search.files.last().is_none_or(|file| file.header_line != header_line || file.path != path) {
                search.files.push(SearchFile { path, header_line, row_range: search.rows.len()..search.rows.len() });
            }
            let file = search.files.len() - 1;
            search.files[file].row_range.end += 1;
            search.rows.push(SearchRow { line_index: line, file_index: file, line_number: number, text, is_match });
        }
        search.rows.iter().any(|row| row.is_match).then_some(search)
    }

    pub fn find_row(&self, line: usize) -> Option<&SearchRow<'d>> {
        self.rows.binary_search_by_key(&line, |row| row.line_index).ok().map(|row| &self.rows[row])
    }

    pub fn get_rows_in_span(&self, span: &Span) -> &[SearchRow<'d>] {
        let line_offsets = self.document.get_line_offsets();
        let find_first_row_index =
            |offset: usize| self.rows.partition_point(|row| (line_offsets[row.line_index] as usize) < offset);
        &self.rows[find_first_row_index(span.start)..find_first_row_index(span.end)]
    }
}
