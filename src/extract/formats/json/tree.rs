//! The byte offsets of each value in JSON or CSV text. JSON parsers return values without offsets and stop at the first
//! syntax error; an excerpt needs the offsets, and results are often truncated.

use crate::extract::{MAX_VALUES, Span};

/// Further scalars of an array are merged into shared nodes, so that a number list uses no more memory than its text.
const MAX_UNMERGED_SCALARS: u32 = 8;
const MAX_MERGED_NODE_BYTES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueKind {
    Object,
    Array,
    Scalar,
}

/// A value with its key. Nodes are in document order, so a node's descendants immediately follow it.
pub struct ValueNode {
    /// The end offset of the previous sibling, so that sibling spans are contiguous.
    pub start: u32,
    /// The offset after the trailing comma and newline.
    pub end: u32,
    key_start: u32,
    pub value_start: u32,
    pub parent: u32,
    /// The index after the node's last descendant.
    pub subtree_end: u32,
    pub child_count: u32,
    key_len: u16,
    pub kind: ValueKind,
}

impl ValueNode {
    fn new(kind: ValueKind, start: usize, key: Span, value_start: usize, parent: usize) -> Self {
        let key_start = key.start as u32;
        let key_len = if key.len() <= 1000 { key.len() as u16 } else { 0 };
        let (start, value_start) = (start as u32, value_start as u32);
        Self {
            start,
            end: value_start,
            key_start,
            value_start,
            parent: parent as u32,
            subtree_end: 0,
            child_count: 0,
            key_len,
            kind,
        }
    }

    pub fn span(&self) -> Span {
        self.start as usize..self.end as usize
    }

    pub fn get_key<'t>(&self, text: &'t str) -> &'t str {
        &text[self.key_start as usize..][..usize::from(self.key_len)]
    }

    /// Returns the scalar's value in `text`, without quotes.
    pub fn get_value<'t>(&self, text: &'t str) -> &'t str {
        let value = text[self.value_start as usize..self.end as usize].trim_ascii();
        value.strip_suffix([',', ';']).unwrap_or(value).trim_ascii_end().trim_matches('"')
    }
}

/// The parsed values. Node 0 is a synthetic array that contains the top-level values.
pub struct ValueTree {
    pub nodes: Vec<ValueNode>,
    /// Whether the text ends inside a value.
    pub is_truncated: bool,
    /// Whether a line was truncated, so that its later values are missing.
    pub has_truncated_lines: bool,
}

impl ValueTree {
    pub fn iter_children(&self, parent: usize) -> impl Iterator<Item = usize> + Clone {
        let end = self.nodes[parent].subtree_end as usize;
        std::iter::successors(Some(parent + 1), move |&child| {
            self.nodes.get(child).map(|node| node.subtree_end as usize)
        })
        .take_while(move |&child| child < end)
    }

    /// Returns the containers that enclose `node`, innermost first, excluding node 0.
    pub fn iter_ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent as usize))
            .skip(1)
            .take_while(|&node| node != 0)
    }
}

/// Builds a tree in document order.
pub struct ValueTreeBuilder {
    pub nodes: Vec<ValueNode>,
    /// The innermost container that has not been closed.
    current_container: usize,
    pub depth: usize,
    /// The start offset of the next node.
    pub next_offset: usize,
    pub has_truncated_lines: bool,
}

impl ValueTreeBuilder {
    pub fn new(start: usize, byte_count: usize) -> Self {
        let mut nodes = Vec::with_capacity((byte_count / 24).min(MAX_VALUES));
        nodes.push(ValueNode::new(ValueKind::Array, start, 0..0, start, 0));
        Self { nodes, current_container: 0, depth: 0, next_offset: start, has_truncated_lines: false }
    }

    fn push_node(&mut self, kind: ValueKind, key: Span, value_start: usize) {
        self.nodes[self.current_container].child_count += 1;
        self.nodes.push(ValueNode::new(kind, self.next_offset, key, value_start, self.current_container));
    }

    fn close_node(&mut self, index: usize, end: usize) {
        self.nodes[index].end = end as u32;
        self.nodes[index].subtree_end = self.nodes.len() as u32;
        self.next_offset = end;
    }

    pub fn add_scalar(&mut self, key: Span, value_start: usize, end: usize) {
        let current_container = &self.nodes[self.current_container];
        let last_node = &self.nodes[self.nodes.len() - 1];
        let is_in_long_array =
            current_container.kind == ValueKind::Array && current_container.child_count > MAX_UNMERGED_SCALARS;
        if is_in_long_array
            && last_node.kind == ValueKind::Scalar
            && last_node.parent as usize == self.current_container
            && end - last_node.start as usize <= MAX_MERGED_NODE_BYTES
        {
            self.nodes[self.current_container].child_count += 1;
        } else {
            self.push_node(ValueKind::Scalar, key, value_start);
        }
        self.close_node(self.nodes.len() - 1, end);
    }

    pub fn open_container(&mut self, kind: ValueKind, key: Span, value_start: usize, content_start: usize) {
        self.push_node(kind, key, value_start);
        self.current_container = self.nodes.len() - 1;
        self.next_offset = content_start;
        self.depth += 1;
    }

    pub fn close_container(&mut self, end: usize) {
        self.close_node(self.current_container, end);
        self.current_container = self.nodes[self.current_container].parent as usize;
        self.depth -= 1;
    }

    pub fn finish(mut self) -> ValueTree {
        let is_truncated = self.depth > 0;
        while self.depth > 0 {
            self.close_container(self.next_offset);
        }
        self.close_node(0, self.next_offset);
        ValueTree { nodes: self.nodes, is_truncated, has_truncated_lines: self.has_truncated_lines }
    }
}
