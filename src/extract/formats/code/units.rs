//! The selection units of source code. A definition or a statement is one unit. An oversized one is split into its
//! child statements, each of which is kept with the first line and the clauses of the enclosing statements.

use super::cursor::DefinitionKind;
use super::outline::Outline;
use super::syntax::LineKind;
use crate::extract::Span;
use crate::extract::document::Document;

/// Inside a split definition, a larger statement is split too.
const MAX_STATEMENT_BYTES: usize = 1200;
/// Consecutive short statements are merged into one unit of up to this many lines.
const MAX_MERGED_LINES: usize = 4;
const MAX_COMMENT_LINES: usize = 24;
const MAX_SIGNATURE_LINES: usize = 24;
/// For a longer docstring, only the first and the last line are kept.
const MAX_DOCSTRING_LINES: usize = 6;
/// For a longer chain of `else if` or `case`, only the clause that contains the selected line is kept.
const MAX_CLAUSES: usize = 12;

/// A range of lines that is selected atomically.
pub struct CodeUnit {
    pub lines: Span,
    /// The omitted lines within `lines`: the middle of a long docstring. If there are none, an empty range at
    /// `lines.end`.
    pub omitted_lines: Span,
    /// The index of the unit's definition, or else of the innermost enclosing definition.
    pub definition: Option<u32>,
    pub kind: CodeUnitKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CodeUnitKind {
    Definition,
    /// The first lines of a split definition or statement.
    Signature,
    Statements,
    Comment,
}

/// Splits a file into units.
pub struct UnitSplitter<'c> {
    pub document: &'c Document<'c>,
    pub outline: &'c Outline<'c>,
    /// The size of the largest definition that can be kept in full.
    pub max_bytes: usize,
}

impl UnitSplitter<'_> {
    /// Returns all units in order. Blank lines and lines with only closing brackets are in no unit.
    pub fn split_into_units(&self) -> Vec<CodeUnit> {
        let mut units = Vec::with_capacity(self.outline.lines.len() / 8);
        let mut line = 0;
        while line < self.outline.lines.len() {
            if self.outline.lines[line].kind == LineKind::Blank || self.is_closing_line(line) {
                line += 1;
                continue;
            }
            let mut unit = self.build_unit(line);
            while unit.kind == CodeUnitKind::Statements
                && unit.lines.len() < MAX_MERGED_LINES
                && let Some(next) = self.find_mergeable_statement(&unit)
            {
                unit.lines.end = next.lines.end;
                unit.omitted_lines = next.omitted_lines;
            }
            line = unit.lines.end;
            units.push(unit);
        }
        units
    }

    /// Returns the unit that contains `line`.
    pub fn get_unit_at(&self, line: usize) -> CodeUnit {
        let enclosing_lines = self
            .outline
            .iter_ancestors(line)
            .filter(|&parent| self.outline.get_statement_lines(parent).contains(&line));
        let mut first_line = enclosing_lines.filter(|&parent| !self.should_split(parent)).last().unwrap_or(line);
        while first_line > 0 && self.is_prefix_of_next(first_line - 1) {
            first_line -= 1;
        }
        self.build_unit(first_line)
    }

    pub fn get_unit_spans(&self, unit: &CodeUnit) -> [Span; 2] {
        [unit.lines.start..unit.omitted_lines.start, unit.omitted_lines.end..unit.lines.end]
            .map(|lines| self.document.get_line_range_span(lines))
    }

    pub fn count_unit_bytes(&self, unit: &CodeUnit) -> usize {
        self.get_unit_spans(unit).iter().map(Span::len).sum()
    }

    /// Returns the short statement that directly follows `unit`, if it is in the same block.
    fn find_mergeable_statement(&self, unit: &CodeUnit) -> Option<CodeUnit> {
        let next = self
            .outline
            .lines
            .get(unit.lines.end)
            .filter(|next| next.kind == LineKind::Code && !next.is_clause && next.definition_index.is_none())?;
        let is_short = next.end as usize <= unit.lines.end + MAX_MERGED_LINES
            && next.parent == self.outline.lines[unit.lines.start].parent;
        is_short.then(|| self.build_unit(unit.lines.end)).filter(|next| next.kind == CodeUnitKind::Statements)
    }

    fn build_unit(&self, first_line: usize) -> CodeUnit {
        let lines = &self.outline.lines;
        let find_enclosing_definition =
            || self.outline.iter_ancestors(first_line).find_map(|parent| lines[parent].definition_index);
        let create_contiguous_unit = |end: usize, definition, kind| CodeUnit {
            lines: first_line..end,
            omitted_lines: end..end,
            definition,
            kind,
        };
        if lines[first_line].kind != LineKind::Code {
            let is_comment = |&line: &usize| matches!(lines[line].kind, LineKind::Doc | LineKind::Comment);
            let extra_line_count =
                (first_line + 1..lines.len()).take(MAX_COMMENT_LINES - 1).take_while(is_comment).count();
            return create_contiguous_unit(
                first_line + 1 + extra_line_count,
                find_enclosing_definition(),
                CodeUnitKind::Comment,
            );
        }
        let mut main_line = first_line;
        while self.is_prefix_of_next(main_line) {
            main_line = lines[main_line].end as usize;
        }
        let end = lines[main_line].end as usize;
        match lines[main_line].definition_index {
            definition_index if self.should_split(main_line) => create_contiguous_unit(
                find_signature_lines(self.document, self.outline, main_line).end,
                definition_index.or_else(find_enclosing_definition),
                CodeUnitKind::Signature,
            ),
            Some(definition_index) => CodeUnit {
                lines: first_line..end,
                omitted_lines: self.find_omitted_docstring_lines(main_line),
                definition: Some(definition_index),
                kind: CodeUnitKind::Definition,
            },
            None => create_contiguous_unit(end, find_enclosing_definition(), CodeUnitKind::Statements),
        }
    }

    /// Returns whether the statement at `line` is split. A class always is, so that its methods are separate units.
    fn should_split(&self, line: usize) -> bool {
        let count_bytes = |lines: Span| self.document.get_line_range_span(lines).len();
        let byte_count = count_bytes(self.outline.get_statement_lines(line));
        self.outline.get_statement_lines(line).len() > 1
            && match self.outline.get_definition_at(line) {
                Some(definition) if definition.kind == DefinitionKind::Container && definition.has_members => true,
                Some(_) => {
                    byte_count > self.max_bytes
                        && byte_count - count_bytes(self.find_omitted_docstring_lines(line)) > self.max_bytes
                }
                None => byte_count > MAX_STATEMENT_BYTES.min(self.max_bytes),
            }
    }

    /// Returns whether the statement at `line` is only a decorator, an attribute or the type of the next statement.
    fn is_prefix_of_next(&self, line: usize) -> bool {
        let current = &self.outline.lines[line];
        let Some(next) = self.outline.lines.get(current.end as usize) else { return false };
        if current.kind != LineKind::Code
            || current.definition_index.is_some()
            || current.is_clause
            || next.kind != LineKind::Code
            || next.is_clause
            || next.parent != current.parent
        {
            return false;
        }
        let text = self.document.get_line_content(line).trim_ascii_start();
        let is_type = || {
            next.definition_index.is_some()
                && current.end as usize == line + 1
                && text.ends_with(|last_char: char| last_char.is_alphanumeric() || matches!(last_char, '*' | '>' | '&'))
                && !text.contains(['=', '#'])
        };
        (text.starts_with('@') && !text.contains(" = ") || text.starts_with("#[") || is_type())
            && self.outline.get_statement_lines(line).len() <= MAX_SIGNATURE_LINES
    }

    fn is_closing_line(&self, line: usize) -> bool {
        self.outline.lines[line].is_clause && is_closing_delimiter(self.document.get_line_content(line))
    }

    /// Returns the middle lines of the docstring of the definition at `line`, or an empty range if it is short.
    fn find_omitted_docstring_lines(&self, line: usize) -> Span {
        let end = self.outline.lines[line].end as usize;
        let first_line = find_signature_lines(self.document, self.outline, line).end;
        let first_text =
            if first_line < end { self.document.get_line_content(first_line).trim_ascii_start() } else { "" };
        if !first_text.trim_start_matches('r').starts_with(['"', '\'']) {
            return end..end;
        }
        let doc_lines = (first_line..end)
            .take_while(|&line| matches!(self.outline.lines[line].kind, LineKind::Doc | LineKind::Blank));
        let last_line =
            doc_lines.filter(|&line| self.outline.lines[line].kind == LineKind::Doc).last().unwrap_or(first_line);
        // The summary may be on the line after the quotes.
        let summary_line_count = if first_text.len() <= 4 { 2 } else { 1 };
        if last_line - first_line >= MAX_DOCSTRING_LINES {
            first_line + summary_line_count..last_line
        } else {
            end..end
        }
    }
}

fn is_closing_delimiter(line: &str) -> bool {
    let text = line.trim_ascii_start();
    text.bytes().all(|byte| matches!(byte, b'}' | b')' | b']' | b';' | b','))
        || matches!(text, "end" | "fi" | "done" | "esac")
}

/// Returns the lines from `line` to the end of its parameter list or condition.
pub fn find_signature_lines(document: &Document, outline: &Outline, line: usize) -> Span {
    let mut depth = 0_isize;
    let is_signature_end = |&last_line: &usize| {
        let text = document.get_line_content(last_line);
        if last_line == line && text.ends_with('{') {
            return true;
        }
        depth += memchr::memchr2_iter(b'(', b')', text.as_bytes())
            .map(|offset| if text.as_bytes()[offset] == b'(' { 1 } else { -1 })
            .sum::<isize>();
        text.ends_with('{') || (depth <= 0 && !text.ends_with(['&', '|', '\\']))
    };
    line..1 + outline.get_statement_lines(line).take(MAX_SIGNATURE_LINES).find(is_signature_end).unwrap_or(line)
}

/// Calls `visit` with the lines that determine when `line` executes: the signature of each enclosing statement, and
/// that statement's clauses, so that no `if` is kept without its `else`.
pub fn visit_enclosing_lines(document: &Document, outline: &Outline, line: usize, mut visit: impl FnMut(usize)) {
    let starts_clause_chain = outline.lines[line].next_clause.is_some() && !outline.lines[line].is_clause;
    let own_statement = starts_clause_chain.then_some(line);
    for parent in outline.iter_ancestors(line).chain(own_statement) {
        find_signature_lines(document, outline, parent).for_each(&mut visit);
        let iter_clauses =
            || outline.iter_clauses(parent).filter(|&clause| !is_closing_delimiter(document.get_line_content(clause)));
        if iter_clauses().nth(MAX_CLAUSES).is_none() {
            iter_clauses().for_each(&mut visit);
        } else if let Some(containing_clause) = iter_clauses().take_while(|&clause| clause <= line).last() {
            visit(containing_clause);
        }
    }
}
