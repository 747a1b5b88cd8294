//! A file's statements and definitions, nested by their indentation.

use super::cursor::{DefinitionKind, Scope, SourceCursor};
use super::definition::parse_definition;
use super::scan::split_word;
use super::syntax::{LanguageFamily, LineClassifier, LineKind};
use crate::extract::Span;
use crate::extract::ancestors::get_indent_width;
use crate::extract::document::Document;

/// Lines that are nested deeper become children of the line at this depth, which bounds the work per line.
const MAX_DEPTH: usize = 32;

pub struct OutlineLine {
    pub kind: LineKind,
    /// Whether the line continues its parent's statement at the same depth, as `else:` and `}` do.
    pub is_clause: bool,
    /// The first line of the enclosing statement.
    pub parent: Option<u32>,
    /// The exclusive end of the statement that this line starts.
    pub end: u32,
    /// The statement's next clause. Set on its first line and on each clause.
    pub next_clause: Option<u32>,
    /// The index of the definition that this line starts.
    pub definition_index: Option<u32>,
}

pub struct Definition<'d> {
    pub name: &'d str,
    pub kind: DefinitionKind,
    pub line: usize,
    /// The index of the enclosing definition.
    pub parent: Option<u32>,
    pub has_members: bool,
}

pub struct Outline<'d> {
    pub lines: Vec<OutlineLine>,
    pub definitions: Vec<Definition<'d>>,
}

/// A statement whose end has not been parsed yet.
#[derive(Clone, Copy)]
struct OpenStatement<'d> {
    text: &'d str,
    indent: usize,
    line: u32,
    last_clause: u32,
    /// The definition that the statement starts, or else the innermost enclosing definition.
    definition: Option<u32>,
    /// The scope of the statement's child lines.
    scope: Scope,
    /// The indentation of the innermost enclosing function whose body is open.
    function_indent: Option<usize>,
}

struct OutlineBuilder<'d> {
    document: &'d Document<'d>,
    syntax: LanguageFamily,
    outline: Outline<'d>,
    open_statements: Vec<OpenStatement<'d>>,
    /// The index after the last line that is part of a statement.
    statement_end: u32,
    /// The most recent line of code or of a string.
    previous_line: &'d str,
}

impl<'d> Outline<'d> {
    pub fn parse(document: &'d Document<'d>, syntax: LanguageFamily) -> Self {
        let outline = Self { lines: Vec::with_capacity(document.line_count()), definitions: Vec::new() };
        let mut builder = OutlineBuilder {
            document,
            syntax,
            outline,
            open_statements: Vec::new(),
            statement_end: 0,
            previous_line: "",
        };
        let mut classifier = LineClassifier::new(syntax);
        for index in 0..document.line_count() {
            let content = document.get_line_content(index);
            let text = content.trim_ascii_start();
            let was_in_doc = classifier.is_open();
            let kind = classifier.classify_line(text);
            match kind {
                LineKind::Code => builder.add_code(content, text),
                kind => builder.add_comment_or_blank(kind, get_indent_width(content), was_in_doc),
            }
            if matches!(kind, LineKind::Code | LineKind::Doc) {
                builder.previous_line = text;
            }
        }
        builder.close_statements(0);
        builder.outline
    }

    /// Returns the first lines of the statements that enclose `line`, innermost first.
    pub fn iter_ancestors(&self, line: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.lines[line].parent, |&parent| self.lines[parent as usize].parent)
            .map(|parent| parent as usize)
    }

    /// Returns the clauses of the statement that starts at `line`.
    pub fn iter_clauses(&self, line: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.lines[line].next_clause, |&clause| self.lines[clause as usize].next_clause)
            .map(|clause| clause as usize)
    }

    /// Returns the line range of the statement that starts at `line`.
    pub fn get_statement_lines(&self, line: usize) -> Span {
        line..self.lines[line].end as usize
    }

    pub fn get_definition_at(&self, line: usize) -> Option<&Definition<'d>> {
        self.lines[line].definition_index.map(|index| &self.definitions[index as usize])
    }
}

impl<'d> OutlineBuilder<'d> {
    fn push_line(&mut self, kind: LineKind) -> &mut OutlineLine {
        let parent = self.open_statements.last().map(|statement| statement.line);
        let end = self.outline.lines.len() as u32 + 1;
        self.outline.lines.push(OutlineLine {
            kind,
            is_clause: false,
            parent,
            end,
            next_clause: None,
            definition_index: None,
        });
        &mut self.outline.lines[end as usize - 1]
    }

    /// Closes the statements that are indented by `indent` or more.
    fn close_statements(&mut self, indent: usize) {
        while let Some(statement) = self.open_statements.pop_if(|statement| statement.indent >= indent) {
            self.outline.lines[statement.line as usize].end = self.statement_end;
        }
    }

    /// Adds a comment or blank line. It closes no statement, since it may have any indentation. Its parent is the
    /// innermost open statement that is indented by less than `indent`.
    fn add_comment_or_blank(&mut self, kind: LineKind, indent: usize, was_in_doc: bool) {
        let previous_doc_line = if was_in_doc { self.outline.lines.last() } else { None };
        let parent = match previous_doc_line {
            // The lines of a string are children of the statement that opened the string.
            Some(previous_line) if previous_line.kind == LineKind::Code => {
                self.open_statements.last().map(|statement| statement.line)
            }
            Some(previous_line) => previous_line.parent,
            None => {
                self.open_statements.iter().rfind(|statement| statement.indent < indent).map(|statement| statement.line)
            }
        };
        let is_innermost = parent.is_some() && parent == self.open_statements.last().map(|statement| statement.line);
        let line = self.push_line(kind);
        line.parent = parent;
        if kind != LineKind::Blank && is_innermost {
            self.statement_end = line.end;
        }
    }

    fn add_code(&mut self, content: &'d str, text: &'d str) {
        let index = self.outline.lines.len();
        let indent = get_indent_width(&content[..content.len() - text.len()]);
        let start = self.document.get_content_offset(index) + content.len() - text.len();
        let remaining_text = &self.document.plain[start..self.document.frame.body.end];
        if self.is_outdented_in_function(SourceCursor { line: text, remaining_text, scope: Scope::InContainer }, indent)
        {
            self.statement_end = self.push_line(LineKind::Code).end;
            return;
        }
        self.close_statements(indent + 1);
        match self
            .open_statements
            .last()
            .filter(|statement| statement.indent == indent && is_continuation_clause(statement.text, text))
        {
            Some(_) => self.add_clause(text),
            None => {
                self.close_statements(indent);
                self.add_statement(text, remaining_text, indent);
            }
        }
        self.statement_end = index as u32 + 1;
    }

    /// Returns whether the line at `cursor` is inside a function despite its low `indent`, as a directive, a label or a
    /// line of a multi-line string may be.
    fn is_outdented_in_function(&self, cursor: SourceCursor, indent: usize) -> bool {
        let Some(statement) = self.open_statements.last() else { return false };
        if cursor.line.starts_with('#') && !cursor.line.starts_with("#[") && indent == 0 {
            return statement.indent > 0 || statement.function_indent.is_some();
        }
        let Some(function_indent) = statement.function_indent else { return false };
        if self.syntax == LanguageFamily::Python {
            // In Python, only a continuation line may be outdented.
            let is_continuation =
                self.previous_line.ends_with([',', '(', '[', '{', '\\']) || cursor.line.starts_with([')', ']', '}']);
            if !is_continuation {
                return false;
            }
        } else if cursor.line.starts_with('}') {
            return indent < function_indent;
        }
        // A new definition always ends the function. Otherwise an undetected closing brace at the end of a line would
        // make the rest of the file part of the function.
        indent <= function_indent
            && parse_definition(cursor, self.syntax).is_none_or(|(kind, _)| kind == DefinitionKind::Minor)
    }

    /// Returns whether `line`, which is part of a function signature, is the last line before the body.
    fn is_body_start(&self, line: &str) -> bool {
        line.ends_with(if self.syntax == LanguageFamily::Python { ':' } else { '{' })
    }

    fn add_clause(&mut self, text: &str) {
        let index = self.outline.lines.len() as u32;
        self.push_line(LineKind::Code).is_clause = true;
        let is_body_start = self.is_body_start(text);
        let outer_indent = self.open_statements.iter().nth_back(1).and_then(|outer| outer.function_indent);
        let Some(statement) = self.open_statements.last_mut() else { return };
        self.outline.lines[statement.last_clause as usize].next_clause = Some(index);
        statement.last_clause = index;
        let is_function = self
            .outline
            .get_definition_at(statement.line as usize)
            .is_some_and(|parsed_definition| parsed_definition.kind == DefinitionKind::Function);
        statement.function_indent = if is_function && is_body_start { Some(statement.indent) } else { outer_indent };
    }

    fn add_statement(&mut self, text: &'d str, remaining_text: &'d str, indent: usize) {
        let index = self.outline.lines.len();
        let parent_statement = self.open_statements.last();
        let scope = parent_statement.map_or(Scope::TopLevel, |statement| statement.scope);
        let mut enclosing_definition = parent_statement.and_then(|statement| statement.definition);
        let mut function_indent = parent_statement.and_then(|statement| statement.function_indent);
        let parsed_definition = parse_definition(SourceCursor { line: text, remaining_text, scope }, self.syntax);
        self.push_line(LineKind::Code);
        if let Some((kind, name)) = parsed_definition {
            let definitions = &mut self.outline.definitions;
            if kind != DefinitionKind::Minor
                && let Some(enclosing_definition) = enclosing_definition
            {
                definitions[enclosing_definition as usize].has_members = true;
            }
            definitions.push(Definition {
                name: crate::text::take_prefix(name, 80),
                kind,
                line: index,
                parent: enclosing_definition,
                has_members: false,
            });
            enclosing_definition = Some(definitions.len() as u32 - 1);
            self.outline.lines[index].definition_index = enclosing_definition;
            if kind == DefinitionKind::Function && self.is_body_start(text) {
                function_indent = Some(indent);
            }
        }
        let scope = match parsed_definition {
            Some((DefinitionKind::Container, _)) => Scope::InContainer,
            // A template header, a return type on its own line, or `extern "C" {` opens no body.
            None if self.syntax == LanguageFamily::TypePrefixed
                && scope != Scope::InBody
                && !text.contains(['(', '=']) =>
            {
                scope
            }
            _ => Scope::InBody,
        };
        if self.open_statements.len() < MAX_DEPTH {
            let line = index as u32;
            self.open_statements.push(OpenStatement {
                text,
                indent,
                line,
                last_clause: line,
                definition: enclosing_definition,
                scope,
                function_indent,
            });
        }
    }
}

/// Returns whether `line` continues the statement that `first_line` started at the same depth.
#[rustfmt::skip]
fn is_continuation_clause(first_line: &str, line: &str) -> bool {
    match line.as_bytes()[0] {
        b')' | b'}' | b']' | b'{' | b'>' => true,
        // Parameters on the line after the name.
        b'(' => first_line.ends_with(|last_char: char| last_char.is_alphanumeric()) && !first_line.contains(['=', '(']),
        b'c' | b'd' | b'e' | b'f' | b'p' | b'r' | b'w' | b't' => {
            let (word, after) = split_word(line);
            match word {
                "else" | "elif" | "elsif" | "elseif" | "except" | "catch" | "finally" | "rescue" | "ensure" | "where" => !after.starts_with(" ="),
                "end" | "fi" | "done" | "esac" | "then" => matches!(after, "" | ")" | "," | ";"),
                "public" | "private" | "protected" => after == ":",
                "case" | "default" | "when" => first_line.starts_with("switch") || first_line.starts_with("select") || (word == "when" && first_line.starts_with("case ")),
                _ => false,
            }
        }
        _ => false,
    }
}
