//! Maps each line to its parent line: its file, commit, test, section, table header or enclosing block.
//!
//! A format parser assigns a depth to each line. A line's parent is the nearest preceding line with a smaller depth.

use super::Span;
use super::document::Document;

/// Lines that are nested deeper are all children of the line at this depth. That bounds the work for each line.
const MAX_DEPTH: usize = 32;
const NO_PARENT: u32 = u32::MAX;

/// The index of each line's parent.
pub struct AncestorIndex(Vec<u32>);

impl AncestorIndex {
    /// Builds the index from `depths`, which has one item per line. `None` marks a line that has no children and closes
    /// no block, such as a blank line.
    pub fn from_depths(depths: impl Iterator<Item = Option<usize>>) -> Self {
        // The depth and the index of each candidate parent of the next line, outermost first.
        let mut ancestor_stack: Vec<(usize, u32)> = Vec::with_capacity(MAX_DEPTH);
        let find_parent = |(line, depth): (usize, Option<usize>)| {
            while ancestor_stack.last().zip(depth).is_some_and(|(stack_top, depth)| stack_top.0 >= depth) {
                ancestor_stack.pop();
            }
            let parent = ancestor_stack.last().map_or(NO_PARENT, |stack_top| stack_top.1);
            if let Some(depth) = depth
                && ancestor_stack.len() < MAX_DEPTH
            {
                ancestor_stack.push((depth, line as u32));
            }
            parent
        };
        Self(depths.enumerate().map(find_parent).collect())
    }

    /// Returns the index of the parent of `line`.
    pub fn get_parent(&self, line: usize) -> Option<usize> {
        self.0.get(line).filter(|&&parent| parent != NO_PARENT).map(|&parent| parent as usize)
    }

    /// Returns the ancestors of `line`, innermost first.
    pub fn iter_ancestors(&self, line: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.get_parent(line), |&parent| self.get_parent(parent))
    }

    /// Calls `add_span` with the spans that must be shown with `span`: its line's start and ancestors.
    pub fn add_ancestor_spans(&self, document: &Document, span: &Span, add_span: &mut dyn FnMut(Span)) {
        let line = document.find_line_index(span.start);
        add_span(document.get_line_prefix_span(line, span.start));
        self.iter_ancestors(line).for_each(|parent| add_span(document.get_first_row_span(parent)));
    }

    /// Returns the range of `line` and its descendants, or `None` if it exceeds `max_lines`.
    pub fn find_block_range(&self, line: usize, max_lines: usize) -> Option<Span> {
        let is_descendant = |parent: &&u32| **parent != NO_PARENT && **parent as usize >= line;
        let descendant_count = self.0[line + 1..].iter().take(max_lines).take_while(is_descendant).count();
        (descendant_count < max_lines).then_some(line..line + 1 + descendant_count)
    }
}

/// Returns the width of the leading whitespace of `line`. A tab counts as 8 columns.
#[inline]
pub fn get_indent_width(line: &str) -> usize {
    let leading_whitespace = line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'));
    leading_whitespace.map(|byte| if byte == b'\t' { 8 } else { 1 }).sum()
}
