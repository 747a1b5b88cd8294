//! Recognises the first line of a definition heuristically. Unlike a full parser it needs no grammar per language, and
//! a file that is truncated inside a function is parsed in the same way as a complete file.

use super::cursor::{DefinitionKind, DefinitionMatch, Scope, SourceCursor};
use super::scan::{get_last_word, is_identifier_byte, skip_brackets, split_word};
use super::signature::{is_function_assignment, parse_javascript_method, parse_type_prefixed_function};
use super::syntax::LanguageFamily;

/// Returns the kind and name of the definition that starts at `cursor`, if any.
pub fn parse_definition(cursor: SourceCursor<'_>, syntax: LanguageFamily) -> DefinitionMatch<'_> {
    match syntax {
        _ if cursor.line.starts_with(['}', ')', ']', '.']) => None,
        // A one-line definition inside a function is a local, and is excluded from the outline.
        LanguageFamily::JavaScript | LanguageFamily::TypePrefixed | LanguageFamily::Unknown
            if cursor.scope == Scope::InBody && cursor.line.ends_with(';') =>
        {
            None
        }
        // Fast path: below the top level, only `def`, `class` and `async def` start a definition.
        LanguageFamily::Python if cursor.scope != Scope::TopLevel && !cursor.line.starts_with(['d', 'c', 'a']) => None,
        LanguageFamily::Python => parse_python_definition(cursor),
        LanguageFamily::TypePrefixed => parse_type_prefixed_definition(skip_modifiers(cursor)),
        LanguageFamily::HashComments => parse_keyword_definition(cursor).or_else(|| parse_shell_function(cursor)),
        LanguageFamily::KeywordPrefixed => {
            parse_keyword_definition(skip_modifiers(cursor)).or_else(|| parse_go_type_group_member(cursor))
        }
        LanguageFamily::JavaScript | LanguageFamily::Unknown => parse_javascript_definition(skip_modifiers(cursor)),
    }
}

/// Advances `cursor` past visibility modifiers, annotations, template headers and comments.
#[rustfmt::skip]
fn skip_modifiers(mut cursor: SourceCursor) -> SourceCursor {
    loop {
        let (word, after) = split_word(cursor.line);
        let after_whitespace = after.trim_ascii_start();
        let rest = match word {
            "" if cursor.line.starts_with("@interface ") => Some(&cursor.line[1..]),
            "" if cursor.line.starts_with('@') => {
                let after = split_word(&cursor.line[1..]).1;
                skip_brackets(after, b'(', b')').or(Some(after))
            }
            "" => cursor.line.strip_prefix("/*").and_then(|comment| comment.split_once("*/")).map(|parts| parts.1),
            "template" => skip_brackets(after_whitespace, b'<', b'>'),
            "pub" if after.starts_with('(') => skip_brackets(after, b'(', b')'),
            "extern" if after_whitespace.starts_with('"') => after_whitespace[1..].split_once('"').map(|parts| parts.1),
            "const" => matches!(split_word(after_whitespace).0, "fn" | "unsafe" | "async" | "extern" | "enum").then_some(after_whitespace),
            "static" if after_whitespace.starts_with(|first_char: char| first_char.is_ascii_uppercase()) && split_word(after_whitespace).1.starts_with(": ") => None,
            "pub" | "export" | "default" | "async" | "unsafe" | "extern" | "declare" | "abstract" | "public" | "private"
            | "protected" | "internal" | "static" | "final" | "sealed" | "open" | "override" | "data" | "inline"
            | "partial" | "readonly" | "local" | "suspend" | "strictfp" => {
                (after.starts_with(' ') && !after_whitespace.starts_with(['(', '=', ':'])).then_some(after_whitespace)
            }
            _ => None,
        };
        let Some(rest) = rest else { return cursor };
        cursor = cursor.advance_to(rest);
    }
}

#[rustfmt::skip]
fn is_statement_keyword(word: &str) -> bool {
    matches!(word, "return" | "if" | "else" | "for" | "while" | "switch" | "case" | "await" | "throw" | "yield" | "assert"
        | "import" | "new" | "catch" | "do" | "goto" | "delete" | "try" | "sizeof" | "super" | "typeof" | "co_return")
}

/// Returns the first word of `line`, the name after it if a space separates them, and the text from that name onward.
fn split_keyword_and_name(line: &str) -> (&str, &str, &str) {
    let (word, after) = split_word(line);
    let rest = after.trim_start_matches([' ', '\t', '*']);
    (word, if rest.len() < after.len() { split_word(rest).0 } else { "" }, rest)
}

fn parse_python_definition(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    match split_keyword_and_name(cursor.line.strip_prefix("async ").unwrap_or(cursor.line)) {
        ("def", name, _) if !name.is_empty() => Some((DefinitionKind::Function, name)),
        ("class", name, _) if !name.is_empty() => Some((DefinitionKind::Container, name)),
        (name, "", rest) => {
            (cursor.scope == Scope::TopLevel && rest.starts_with("= ")).then_some((DefinitionKind::Minor, name))
        }
        _ => None,
    }
}

fn parse_keyword_definition(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let line = cursor.line;
    let (word, name, rest) = split_keyword_and_name(line);
    let has_name = !name.is_empty();
    let get_container_kind = |has_body: bool| if has_body { DefinitionKind::Container } else { DefinitionKind::Minor };
    Some(match word {
        "def" | "defp" | "fn" | "fun" | "func" | "function" | "sub" if has_name => {
            (DefinitionKind::Function, get_unqualified_name(rest))
        }
        "function" if cursor.scope == Scope::TopLevel => (DefinitionKind::Function, word),
        "func" if line.starts_with("func (") => {
            (DefinitionKind::Function, split_word(skip_brackets(rest, b'(', b')')?.trim_ascii_start()).0)
        }
        "macro_rules" => (DefinitionKind::Function, split_word(rest.trim_start_matches(['!', ' '])).0),
        "impl"
            if (has_name || rest.starts_with(['<', '&', '[', '(']) && !line.starts_with("impl("))
                && !line.ends_with(',') =>
        {
            (DefinitionKind::Container, line.split('{').next()?.trim_ascii_end())
        }
        "class" | "struct" | "enum" | "trait" | "interface" | "mod" | "namespace" | "module" | "defmodule"
        | "union" | "object" | "message"
            if has_name
                || (word != "message" && line[word.len()..].starts_with(' ') && rest.starts_with(['\'', '"', '{'])) =>
        {
            (get_container_kind(!line.ends_with(';') || line.contains('(')), name)
        }
        "type" if (has_name && !line.ends_with(',')) || rest == "(" => {
            (get_container_kind(cursor.scope == Scope::TopLevel || line.ends_with(['{', '=', '(', '<'])), name)
        }
        "const" | "var" | "static" if has_name && cursor.scope != Scope::InBody => (DefinitionKind::Minor, name),
        _ => return None,
    })
}

/// Returns the last segment of the name at the start of `text`: `parse` for Lua's `M.parse` or Ruby's `self.parse`.
fn get_unqualified_name(text: &str) -> &str {
    let end = text.bytes().position(|byte| !is_identifier_byte(byte) && !matches!(byte, b'.' | b':'));
    get_last_word(&text[..end.unwrap_or(text.len())])
}

/// Parses a type inside Go's `type ( … )` at `cursor`.
fn parse_go_type_group_member(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let (name, kind, _) = split_keyword_and_name(cursor.line);
    (cursor.scope == Scope::InContainer && matches!(kind, "struct" | "interface") && cursor.line.ends_with('{'))
        .then_some((DefinitionKind::Container, name))
}

fn parse_shell_function(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let (name, after) = split_word(cursor.line);
    (!name.is_empty() && after.trim_ascii_start().starts_with("()")).then_some((DefinitionKind::Function, name))
}

fn parse_javascript_definition(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let (word, name, rest) = split_keyword_and_name(cursor.line);
    match word {
        "const" | "let" | "var" if !name.is_empty() => {
            if is_function_assignment(cursor.advance_to(rest).remaining_text) {
                Some((DefinitionKind::Function, name))
            } else {
                (cursor.scope != Scope::InBody).then_some((DefinitionKind::Minor, name))
            }
        }
        // In a class, even a keyword may be the name of a method, as in `delete(key) {`.
        _ if is_statement_keyword(word) && (cursor.scope != Scope::InContainer || !name.is_empty()) => None,
        _ => parse_keyword_definition(cursor).or_else(|| parse_javascript_method(cursor)),
    }
}

fn parse_type_prefixed_definition(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let line = cursor.line;
    let (word, name, rest) = split_keyword_and_name(line);
    let has_body = !line.ends_with(';');
    match word {
        _ if is_statement_keyword(word) => None,
        "" if line.starts_with('#') => {
            let (directive, name, _) = split_keyword_and_name(line[1..].trim_ascii_start());
            (directive == "define").then_some((DefinitionKind::Minor, name))
        }
        "struct" | "union" | "enum" | "class" => {
            parse_composite_type(line, rest).or_else(|| parse_type_prefixed_function(cursor))
        }
        "namespace" if has_body => Some((DefinitionKind::Container, name)),
        "interface" | "record" if !name.is_empty() && has_body => Some((DefinitionKind::Container, name)),
        "typedef" => {
            Some((if has_body { DefinitionKind::Container } else { DefinitionKind::Minor }, get_last_word(line)))
        }
        "using" => line.contains('=').then_some((DefinitionKind::Minor, name)),
        _ => parse_type_prefixed_function(cursor),
    }
}

/// Parses a `line` such as `struct point {`, but not the variable `struct point origin;` or the function
/// `struct point *new_point(`.
fn parse_composite_type<'t>(line: &str, after_keyword: &'t str) -> DefinitionMatch<'t> {
    let declaration = after_keyword.split(['{', '/']).next().unwrap_or_default();
    let has_base_type =
        declaration.contains(" : ") || declaration.contains(" implements ") || declaration.contains(" extends ");
    let has_body = line.contains('{') || has_base_type || !declaration.trim_end().ends_with([';', ',', ')', '*']);
    let is_type_usage = declaration
        .split(['<', ':'])
        .next()
        .is_some_and(|declaration| declaration.contains(['(', '=', '*']) && !declaration.contains("__"));
    let name = split_word(declaration.trim_start_matches("class ").trim_start_matches("struct ")).0;
    (has_body && !is_type_usage).then_some((DefinitionKind::Container, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_definition_name(source: &str, syntax: LanguageFamily, scope: Scope) -> Option<&str> {
        let cursor = SourceCursor { line: source.lines().next().unwrap(), remaining_text: source, scope };
        parse_definition(cursor, syntax).map(|definition_match| definition_match.1)
    }

    #[test]
    fn definition_line_returns_name_in_each_language_family() {
        let cases = [
            (LanguageFamily::Python, "async def it(x):"),
            (LanguageFamily::KeywordPrefixed, "pub(crate) const unsafe fn it<T>("),
            (LanguageFamily::KeywordPrefixed, "func (s *Server) it(w io.Writer) error {"),
            (LanguageFamily::KeywordPrefixed, "function M.util:it(x)"),
            (LanguageFamily::HashComments, "def self.it"),
            (LanguageFamily::JavaScript, "export default async function* it() {"),
            (LanguageFamily::JavaScript, "export const it = async <T>(a: T,\n b): Promise<T> => {"),
            (LanguageFamily::JavaScript, "private static it<\n T,\n>(a: () => T): void {"),
            (LanguageFamily::JavaScript, "it: (a) => a,"),
            (LanguageFamily::TypePrefixed, "@Override public <T> Map<A, B> it\n (int a) throws X {"),
            (LanguageFamily::TypePrefixed, "INLINE(bool) it(void)\n{"),
            (LanguageFamily::TypePrefixed, "struct point *it(int x) {"),
            (LanguageFamily::TypePrefixed, "template <class T> void Foo<T>::it(T a) const {"),
            (LanguageFamily::TypePrefixed, "it(int a, /* cut off"),
        ];
        for (syntax, source) in cases {
            assert_eq!(parse_definition_name(source, syntax, Scope::InContainer), Some("it"), "{source}");
        }
    }

    #[test]
    fn statement_in_function_body_returns_none() {
        let cases = [
            (LanguageFamily::Python, "default = load(x)"),
            (LanguageFamily::KeywordPrefixed, "type_id = 3;"),
            (LanguageFamily::JavaScript, "describe('x', () => {"),
            (LanguageFamily::JavaScript, "if (a) {"),
            (LanguageFamily::JavaScript, "a.b(c).then(function () {"),
            (LanguageFamily::TypePrefixed, "struct point origin;"),
            (LanguageFamily::TypePrefixed, "for_each(item, list) {"),
            (LanguageFamily::TypePrefixed, "int n = count(a,\n b);"),
        ];
        for (syntax, source) in cases {
            assert_eq!(parse_definition_name(source, syntax, Scope::InBody), None, "{source}");
        }
    }
}
