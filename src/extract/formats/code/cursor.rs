//! The input and output types of the definition parsers.

/// The kind of a definition.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DefinitionKind {
    /// A class, a trait, a module or another item whose members are definitions.
    Container,
    Function,
    /// A constant, an alias, a macro or a prototype.
    Minor,
}

/// The syntactic scope of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    TopLevel,
    InContainer,
    InBody,
}

/// The kind and name of the definition on a line, if any.
pub type DefinitionMatch<'t> = Option<(DefinitionKind, &'t str)>;

/// A position in source text.
#[derive(Clone, Copy)]
pub struct SourceCursor<'t> {
    /// The rest of the line, without indentation or trailing whitespace.
    pub line: &'t str,
    /// The text from the start of `line` to the end of the file.
    pub remaining_text: &'t str,
    pub scope: Scope,
}

impl<'t> SourceCursor<'t> {
    /// Returns a cursor at `rest`, which must be a suffix of the line, after any leading whitespace.
    pub fn advance_to(self, rest: &'t str) -> Self {
        let line = rest.trim_ascii_start();
        Self { line, remaining_text: &self.remaining_text[self.line.len() - line.len()..], ..self }
    }
}
