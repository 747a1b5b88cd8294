//! A result split into its frame and numbered lines. Every later step works on byte spans of it.

use std::borrow::Cow;

use super::line_prefix::{self, get_bom_length};
use super::{InputLimit, MAX_LINES, Span};
use crate::harness::frame::{FrameFormat, ResultFrame, split_row};
use crate::text;

/// Lines longer than this are split into rows that can be kept on their own.
pub const MAX_ROW_BYTES: usize = 480;
/// When part of a long line is kept, this many leading bytes are kept too, so that the model can identify the line.
const ROW_START_BYTES: usize = 80;

/// A tool result, ready to be ranked and rendered.
pub struct Document<'t> {
    /// The result as the model would have received it.
    pub text: &'t str,
    /// The text that the harness would have withheld, such as a grep's matches beyond its limit. It follows `text`.
    pub overflow: &'t str,
    /// `text` with line numbers and colour codes replaced by spaces, so that offsets are preserved.
    pub plain: Cow<'t, str>,
    /// The span from which text may be omitted, and its format.
    pub frame: ResultFrame,
    /// The start offset of each line of the body, followed by the end offset of the last line.
    line_offsets: Vec<u32>,
    /// For each line, the byte length of its prefix: a line number, a byte order mark or colour codes.
    prefix_lengths: Vec<u8>,
    /// The indices of lines that end in a lone carriage return. Ranking treats each as a line, but it shares the line
    /// number of the next line.
    unnumbered_lines: Vec<u32>,
    first_line_number: usize,
}

impl<'t> Document<'t> {
    /// Splits `original` into lines at each newline. The model would have received its first `visible_bytes` bytes. The
    /// line count is unlimited, and each line costs five bytes of memory.
    pub fn new(original: &'t str, visible_bytes: usize) -> Self {
        Self::split_lines(original, visible_bytes, &[])
    }

    /// Splits `original` like [`Self::new`], and also at each lone carriage return (progress bars, old Mac files).
    pub fn for_ranking(original: &'t str, visible_bytes: usize) -> Result<Self, InputLimit> {
        let text = text::take_prefix(original, visible_bytes).as_bytes();
        let is_lone_carriage_return =
            |&offset: &usize| !matches!(text[offset + 1..], [] | [b'\n', ..] | [b'\r', b'\n', ..]);
        let carriage_return_offsets: Vec<usize> =
            memchr::memchr_iter(b'\r', text).filter(is_lone_carriage_return).take(MAX_LINES + 1).collect();
        if text.len() > MAX_LINES
            && carriage_return_offsets.len() + memchr::memchr_iter(b'\n', text).count() > MAX_LINES
        {
            return Err(InputLimit::Lines);
        }
        Ok(Self::split_lines(original, visible_bytes, &carriage_return_offsets))
    }

    fn split_lines(original: &'t str, visible_bytes: usize, carriage_return_offsets: &[usize]) -> Self {
        let text = text::take_prefix(original, visible_bytes);
        let frame = ResultFrame::from_text(text);
        let mut line_offsets = get_line_offsets(text, &frame.body);
        let number_prefix_info =
            (frame.format == FrameFormat::Read).then(|| parse_number_prefixes(text, &line_offsets)).flatten();
        let mut document = Self {
            text,
            overflow: &original[text.len()..],
            plain: Cow::Borrowed(text),
            frame,
            line_offsets: Vec::new(),
            prefix_lengths: Vec::new(),
            unnumbered_lines: Vec::new(),
            first_line_number: 0,
        };
        if let Some((prefixes, first_line_number)) = number_prefix_info {
            document.line_offsets = line_offsets;
            document.prefix_lengths = prefixes;
            document.first_line_number = first_line_number;
        } else {
            // The text has the frame of a `read` but non-consecutive row numbers, so it is treated as plain text.
            if document.is_numbered() {
                document.frame = ResultFrame::from_first_line(text);
                line_offsets = get_line_offsets(text, &document.frame.body);
            }
            document.line_offsets = line_offsets;
            document.insert_line_breaks(carriage_return_offsets);
            let get_prefix_length = |&start: &u32| line_prefix::get_prefix_length(&text[start as usize..]);
            document.prefix_lengths =
                document.line_offsets[..document.line_count()].iter().map(get_prefix_length).collect();
            document.first_line_number = 1 + text[..document.frame.body.start].matches('\n').count();
        }
        let prefixes = document.line_offsets.iter().zip(&document.prefix_lengths);
        let prefixes = prefixes.map(|(&start, &length)| start as usize..start as usize + usize::from(length));
        document.plain = line_prefix::strip_formatting(text, prefixes, carriage_return_offsets);
        document
    }

    fn insert_line_breaks(&mut self, carriage_return_offsets: &[usize]) {
        if carriage_return_offsets.is_empty() || self.frame.body.is_empty() {
            return;
        }
        let body = &self.frame.body;
        self.line_offsets.extend(
            carriage_return_offsets
                .iter()
                .filter(|offset| (body.start..body.end - 1).contains(offset))
                .map(|&offset| offset as u32 + 1),
        );
        self.line_offsets.sort();
        let ends_in_carriage_return = |&line: &usize| self.text[self.get_line_span(line)].ends_with('\r');
        self.unnumbered_lines =
            (0..self.line_count() - 1).filter(ends_in_carriage_return).map(|line| line as u32).collect();
    }

    /// Returns whether the lines are prefixed with the file's line numbers. Such lines are never shown partially.
    pub fn is_numbered(&self) -> bool {
        self.frame.format == FrameFormat::Read
    }

    /// Returns whether the mean length of unnumbered lines exceeds [`MAX_ROW_BYTES`], as in minified code.
    pub fn has_very_long_lines(&self) -> bool {
        !self.is_numbered() && self.frame.body.len() > MAX_ROW_BYTES * self.line_count()
    }

    /// Returns the number of lines in the body.
    pub fn line_count(&self) -> usize {
        self.line_offsets.len() - 1
    }

    /// Returns the byte span of the line range `lines`, including newlines.
    pub fn get_line_range_span(&self, lines: Span) -> Span {
        self.line_offsets[lines.start] as usize..self.line_offsets[lines.end] as usize
    }

    /// Returns the byte span of the line at `index`, including its newline.
    pub fn get_line_span(&self, index: usize) -> Span {
        self.get_line_range_span(index..index + 1)
    }

    /// Returns the offset of the line at `index`, after its prefix.
    pub fn get_content_offset(&self, index: usize) -> usize {
        self.line_offsets[index] as usize + usize::from(self.prefix_lengths[index])
    }

    /// Returns the text of the line at `index`, without prefix, colour codes or trailing whitespace.
    #[inline]
    pub fn get_line_content(&self, index: usize) -> &str {
        self.plain[self.get_content_offset(index)..self.get_line_span(index).end].trim_ascii_end()
    }

    /// Returns the start offset of each line, followed by the end offset of the last line.
    pub fn get_line_offsets(&self) -> &[u32] {
        &self.line_offsets
    }

    /// Returns the span from the start of `line` up to `offset`, at most `ROW_START_BYTES` long.
    pub fn get_line_prefix_span(&self, line: usize, offset: usize) -> Span {
        let line = self.get_line_span(line);
        let prefix = text::take_prefix(&self.text[line.start..offset.max(line.start)], ROW_START_BYTES);
        line.start..line.start + prefix.len()
    }

    /// Returns the span of `line`, truncated to [`MAX_ROW_BYTES`].
    pub fn get_first_row_span(&self, line: usize) -> Span {
        let span = self.get_line_span(line);
        span.start..span.start + self.text[span].floor_char_boundary(MAX_ROW_BYTES)
    }

    /// Returns the index of the line that contains `offset`, or the line count if `offset` is the end of the body.
    pub fn find_line_index(&self, offset: usize) -> usize {
        self.line_offsets.partition_point(|&start| start as usize <= offset).saturating_sub(1)
    }

    /// Returns the line number that the model sees for the line at `index`.
    pub fn get_line_number(&self, index: usize) -> usize {
        self.first_line_number + index - self.unnumbered_lines.partition_point(|&line| (line as usize) < index)
    }

    /// Returns the start offset of each row, followed by the end of the body. A row is a line or a long line's chunk.
    pub fn compute_row_offsets(&self) -> Vec<u32> {
        let mut row_offsets = Vec::with_capacity(self.line_offsets.len());
        for &[start, end] in self.line_offsets.array_windows() {
            row_offsets.push(start);
            if end - start > MAX_ROW_BYTES as u32 && !self.is_numbered() {
                split_long_line(self.text, start as usize..end as usize, &mut row_offsets);
            }
        }
        row_offsets.push(self.frame.body.end as u32);
        row_offsets
    }
}

/// Appends to `row_offsets` the offsets that split `span` of `text` into chunks of at most [`MAX_ROW_BYTES`],
/// preferably after punctuation or a space.
pub fn split_long_line(text: &str, mut span: Span, row_offsets: &mut Vec<u32>) {
    while span.len() > MAX_ROW_BYTES {
        let window = text::take_prefix(&text[span.clone()], MAX_ROW_BYTES);
        let window_suffix = text::take_suffix(window, MAX_ROW_BYTES * 2 / 3);
        let break_offset = ["},", "。", ". ", ",", "，", " "].iter().find_map(|separator| {
            memchr::memmem::rfind(window_suffix.as_bytes(), separator.as_bytes()).map(|offset| offset + separator.len())
        });
        span.start += window.len() - window_suffix.len() + break_offset.unwrap_or(window_suffix.len());
        row_offsets.push(span.start as u32);
    }
}

/// Returns the start offset of each line in `body` of `text`, followed by the end offset of the last line.
fn get_line_offsets(text: &str, body: &Span) -> Vec<u32> {
    let bytes = &text.as_bytes()[body.clone()];
    // The capacity is computed first, since a growing vector would use up to twice the memory.
    let mut line_offsets = Vec::with_capacity(memchr::memchr_iter(b'\n', bytes).count() + 2);
    line_offsets.push(body.start as u32);
    line_offsets.extend(memchr::memchr_iter(b'\n', bytes).map(|offset| (body.start + offset + 1) as u32));
    if line_offsets.last() != Some(&(body.end as u32)) {
        line_offsets.push(body.end as u32);
    }
    line_offsets
}

/// Returns each row's prefix length and the first line number of the `read` result `text`, or `None` if the numbers
/// are not consecutive.
fn parse_number_prefixes(text: &str, line_offsets: &[u32]) -> Option<(Vec<u8>, usize)> {
    let rows = line_offsets.array_windows().map(|&[start, end]| &text[start as usize..end as usize]);
    let (first_line_number, _) = split_row(rows.clone().next()?)?;
    let mut prefix_lengths = Vec::with_capacity(line_offsets.len());
    for (index, row) in rows.enumerate() {
        let (number, content) = split_row(row)?;
        // A row that starts with a space is in the format of another tool.
        if number != first_line_number + index || row.starts_with(' ') {
            return None;
        }
        let bom_length = if index == 0 { get_bom_length(content) } else { 0 };
        prefix_lengths.push(u8::try_from(row.len() - content.len() + bom_length).ok()?);
    }
    Some((prefix_lengths, first_line_number))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_line_contents(text: &str) -> Vec<String> {
        let document = Document::for_ranking(text, text.len()).unwrap();
        (0..document.line_count()).map(|index| document.get_line_content(index).to_owned()).collect()
    }

    #[test]
    fn line_content_excludes_bom_and_escape_sequences() {
        let text =
            "\u{FEFF}a\r\n\x1b[1;31m b\x1b[0m\n1%\r\x1b[2K50%\rc\n\x1b]8;;file:///x\x07d\x1b]8;;\x07\n03:04:05 e";
        assert_eq!(get_line_contents(text), ["a", " b", "1%", "50%", "c", "d", "03:04:05 e"]);
    }

    #[test]
    fn read_result_is_numbered_from_its_first_row() {
        let text = "<path>a</path>\n<type>file</type>\n<content>\n9: x\n10: y\n\n(Showing lines 9-10)\n</content>";
        let document = Document::new(text, text.len());
        assert_eq!((document.get_line_number(1), document.get_line_content(1)), (10, "y"));
    }

    #[test]
    fn non_consecutive_row_numbers_are_treated_as_plain_text() {
        let text = "<path>a</path>\n<type>file</type>\n<content>\n1: x\n7: y\n\n(End)\n</content>";
        assert!(!Document::new(text, text.len()).is_numbered());
    }

    #[test]
    fn long_line_splits_at_character_boundaries() {
        let text = "错误🙂".repeat(500);
        let rows = Document::new(&text, text.len()).compute_row_offsets();
        assert!(rows.len() > 10);
        assert!(rows.array_windows().all(|&[start, end]| text[start as usize..end as usize].len() <= MAX_ROW_BYTES));
    }
}
