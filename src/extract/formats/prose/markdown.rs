//! The blocks of a Markdown text, line by line: headings, fences, tables and lists.

use crate::extract::Span;
use crate::extract::ancestors::{AncestorIndex, get_indent_width};
use crate::extract::document::Document;

/// Lower depths are reserved for headings. The depth of any other line is this value plus its indentation.
const BODY_DEPTH: usize = 10;
const MAX_TITLE_BYTES: usize = 60;

pub struct Heading {
    pub line: usize,
    pub level: usize,
}

/// A table or a fenced block.
pub struct DelimitedBlock {
    pub lines: Span,
    pub is_table: bool,
}

pub struct MarkdownStructure {
    pub headings: Vec<Heading>,
    pub blocks: Vec<DelimitedBlock>,
    /// A line's ancestors are its headings, its enclosing list items, and a table header or an opening fence.
    pub ancestors: AncestorIndex,
}

impl MarkdownStructure {
    pub fn parse(document: &Document) -> Self {
        let line_count = document.line_count();
        let get_line_text =
            |line: usize| if line < line_count { document.get_line_content(line).trim_ascii_start() } else { "" };
        let mut headings = Vec::new();
        let mut blocks = Vec::new();
        let mut depths = Vec::with_capacity(line_count);
        let mut next_text = get_line_text(0);
        while depths.len() < line_count {
            let line = depths.len();
            let text = std::mem::replace(&mut next_text, get_line_text(line + 1));
            let depth = BODY_DEPTH + get_indent_width(document.get_line_content(line));
            let block = if let Some(fence) = parse_fence(text) {
                let is_closing_fence = |&last_line: &usize| {
                    parse_fence(get_line_text(last_line))
                        .is_some_and(|run| run.starts_with(fence) && run == get_line_text(last_line))
                };
                DelimitedBlock {
                    lines: line..(line + 1..line_count)
                        .find(is_closing_fence)
                        .map_or(line_count, |last_line| last_line + 1),
                    is_table: false,
                }
            } else if is_table_delimiter_row(next_text) && text.contains('|') {
                DelimitedBlock {
                    lines: line..(line + 2..line_count)
                        .find(|&row| !get_line_text(row).contains('|'))
                        .unwrap_or(line_count),
                    is_table: true,
                }
            } else {
                let level = parse_heading_level(text, next_text);
                headings.extend(level.map(|level| Heading { line, level }));
                depths.push(level.or((!text.is_empty()).then_some(depth)));
                continue;
            };
            // Table rows are children of the delimiter row, which is a child of the header.
            let max_depth_offset = 1 + usize::from(block.is_table);
            depths.extend((0..block.lines.len()).map(|row| Some(depth + row.min(max_depth_offset))));
            next_text = get_line_text(block.lines.end);
            blocks.push(block);
        }
        Self { headings, blocks, ancestors: AncestorIndex::from_depths(depths.into_iter()) }
    }

    /// Returns the table or fenced block that contains `line`.
    pub fn find_block(&self, line: usize) -> Option<&DelimitedBlock> {
        let block_index = self.blocks.partition_point(|block| block.lines.end <= line);
        self.blocks.get(block_index).filter(|block| block.lines.start <= line)
    }

    /// Returns the lines from the heading at `line` to the next heading of any level, or `None` for a non-heading.
    pub fn get_section_lines(&self, line: usize, document: &Document) -> Option<Span> {
        let index = self.headings.binary_search_by_key(&line, |heading| heading.line).ok()?;
        Some(line..self.headings.get(index + 1).map_or(document.line_count(), |next_heading| next_heading.line))
    }

    /// Returns whether `line` is likely a plain-text title: a short line between blank lines, with no end punctuation.
    pub fn is_unmarked_title(&self, line: usize, document: &Document) -> bool {
        let is_blank = |line: usize| line >= document.line_count() || document.get_line_content(line).is_empty();
        let text = document.get_line_content(line).trim_ascii_start();
        text.len() <= MAX_TITLE_BYTES
            && text.starts_with(char::is_alphanumeric)
            && text.ends_with(char::is_alphanumeric)
            && line.checked_sub(1).is_none_or(is_blank)
            && is_blank(line + 1)
            && self.find_block(line).is_none()
    }

    /// Returns the list, table or example that `line` introduces, if `line` ends in a colon.
    pub fn find_introduced_block(&self, line: usize, document: &Document) -> Option<Span> {
        let intro_text = document.get_line_content(line);
        if !intro_text.ends_with([':', '：']) || self.find_block(line).is_some() {
            return None;
        }
        let first_line =
            (line + 1..document.line_count()).find(|&next_line| !document.get_line_content(next_line).is_empty())?;
        if let Some(block) = self.find_block(first_line) {
            return Some(line..block.lines.end);
        }
        let is_inside = |text: &str| {
            text.is_empty()
                || get_indent_width(text) > get_indent_width(intro_text)
                || (is_list_item(text) && !is_list_item(intro_text))
        };
        let end =
            (first_line..document.line_count()).find(|&next_line| !is_inside(document.get_line_content(next_line)));
        Some(line..end.unwrap_or(document.line_count()))
    }
}

fn is_list_item(line: &str) -> bool {
    let line = line.trim_ascii_start();
    let label = line.trim_start_matches('(').trim_start_matches(|character: char| character.is_ascii_digit());
    ["* ", "- ", "+ ", "•"].iter().any(|bullet| line.starts_with(bullet))
        || (label.len() < line.len() && label.starts_with(['.', ')', '、']))
}

fn parse_fence(line: &str) -> Option<&str> {
    let marker = line.bytes().next().filter(|marker| matches!(marker, b'`' | b'~'))?;
    let length = line.bytes().take_while(|&byte| byte == marker).count();
    (length >= 3 && !line[length..].contains('`')).then(|| &line[..length])
}

fn is_table_delimiter_row(line: &str) -> bool {
    line.starts_with(['|', '-', ':'])
        && line.bytes().all(|byte| matches!(byte, b'|' | b'-' | b':' | b' '))
        && line.contains('-')
        && line.contains('|')
}

fn parse_heading_level(line: &str, next_text: &str) -> Option<usize> {
    let hash_count = line.bytes().take_while(|&byte| byte == b'#').count();
    let is_underlined_with = |marker: u8| next_text.len() >= 3 && next_text.bytes().all(|byte| byte == marker);
    match line.len() {
        0 | 240.. => None,
        _ if (1..=6).contains(&hash_count) && line[hash_count..].starts_with(' ') => Some(hash_count),
        _ if is_underlined_with(b'=') => Some(1),
        _ => is_underlined_with(b'-').then_some(2),
    }
}
