//! Parses definitions that have no keyword: a name, parameters, and then a body.

use super::cursor::{DefinitionKind, DefinitionMatch, Scope, SourceCursor};
use super::scan::{MAX_SIGNATURE_BYTES, get_last_word, is_identifier_byte, skip_brackets, split_word};
use crate::text;

fn skip_generics(text: &str) -> &str {
    skip_brackets(text, b'<', b'>').unwrap_or(text).trim_ascii_start()
}

/// Returns whether `remaining_text`, of the form `name = …` or `name: …`, has a function as its value.
pub fn is_function_assignment(remaining_text: &str) -> bool {
    let head = &remaining_text.as_bytes()[..remaining_text.len().min(300)];
    let line = &head[..memchr::memchr(b'\n', head).unwrap_or(head.len())];
    let assignment = memchr::memchr_iter(b'=', line).find(|&offset| line.get(offset + 1) != Some(&b'>'));
    let is_function_value = |offset: usize| {
        let value = remaining_text[offset + 1..].trim_ascii_start();
        let value = skip_generics(value.strip_prefix("async").map_or(value, str::trim_ascii_start));
        let (word, after_word) = split_word(value);
        let parameters = skip_brackets(value, b'(', b')');
        let tail = text::take_prefix(parameters.unwrap_or(after_word).trim_ascii_start(), 300);
        let has_return_type = parameters.is_some() && tail.starts_with(':');
        matches!(word, "function" | "class")
            || tail.starts_with("=>")
            || (has_return_type && tail.split(';').next().is_some_and(|tail| tail.contains("=>")))
    };
    let is_typed_or_key = split_word(remaining_text).1.starts_with(':');
    assignment.is_some_and(is_function_value)
        || (is_typed_or_key && is_function_value(split_word(remaining_text).0.len()))
}

/// Parses a JavaScript or TypeScript method, or a property with a function value, at `cursor`.
pub fn parse_javascript_method(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let accessor = ["get ", "set ", "*", "#"].iter().fold(cursor.line, |line, prefix| {
        line.strip_prefix(prefix).filter(|rest| !rest.starts_with('(')).unwrap_or(line).trim_ascii_start()
    });
    let start = &cursor.remaining_text[cursor.line.len() - accessor.len()..];
    let after_name = match accessor.bytes().next()? {
        b'[' => skip_brackets(start, b'[', b']')?,
        quote @ (b'"' | b'\'') => &start[accessor[1..].find(char::from(quote))? + 2..],
        first_byte => is_identifier_byte(first_byte).then(|| split_word(start).1)?,
    };
    let name = text::take_prefix(&start[..start.len() - after_name.len()], accessor.len());
    let rest = after_name.trim_start_matches([' ', '?']);
    match rest.bytes().next()? {
        b'(' | b'<' => {}
        b':' | b'=' => {
            return is_function_assignment(start).then_some((DefinitionKind::Function, name));
        }
        // `exports.run = function (`, `Parser.prototype.next = function (`.
        b'.' if cursor.scope == Scope::TopLevel && is_function_assignment(start) => {
            return Some((DefinitionKind::Function, get_last_word(accessor.split('=').next()?)));
        }
        _ => return None,
    }
    let has_body = match skip_brackets(skip_generics(rest), b'(', b')') {
        // A read that is truncated inside the parameters still contains the first line of the definition.
        None => cursor.scope == Scope::InContainer,
        Some(after) => match after.trim_start_matches(' ').bytes().next() {
            Some(b'{') => true,
            Some(b':') => {
                cursor.scope == Scope::InContainer
                    || text::take_prefix(after, 300).lines().next()?.trim_end().ends_with('{')
            }
            _ => cursor.scope == Scope::InContainer || after.trim_ascii_start().starts_with('{'),
        },
    };
    has_body.then_some((DefinitionKind::Function, name))
}

/// Parses a C, C++ or Java function, method or prototype at `cursor`.
pub fn parse_type_prefixed_function(cursor: SourceCursor<'_>) -> DefinitionMatch<'_> {
    let SourceCursor { line, remaining_text, scope } = cursor;
    let is_in_body = scope == Scope::InBody;
    // The parameters may start on the next line.
    let mut paren_offset = line.find('(').or_else(|| {
        let rest = remaining_text[line.len()..].trim_ascii_start();
        (!is_in_body && rest.starts_with('(')).then(|| remaining_text.len() - rest.len())
    })?;
    // A macro may wrap the type or the name, as in `INLINE(int) size(`, and the name `operator()` contains parentheses.
    if !is_in_body && let Some(after) = skip_brackets(&line[paren_offset.min(line.len())..], b'(', b')') {
        let is_macro = get_last_word(&line[..paren_offset]).bytes().all(|byte| !byte.is_ascii_lowercase())
            || line[..paren_offset].ends_with("operator");
        if is_macro
            && !after.contains([':', '='])
            && let Some(offset) = after.find('(')
        {
            paren_offset = line.len() - after.len() + offset;
        }
    }
    let declarator = line[..paren_offset.min(line.len())].trim_ascii_end();
    let declarator = declarator
        .find("operator")
        .filter(|&offset| split_word(&declarator[offset..]).0 == "operator")
        .map_or(declarator, |offset| &declarator[..offset + "operator".len()]);
    let name = get_last_word(declarator);
    let return_type = declarator[..declarator.rfind(name)?].trim_ascii_end();
    let has_only_declarator_bytes =
        declarator.bytes().all(|byte| is_identifier_byte(byte) || b" \t*&:<>,~@[].?()".contains(&byte));
    let is_expression_continuation = return_type.ends_with('.')
        || (declarator.starts_with(['.', '?', '&', ',', ':', '(', ')', '<'])
            && !declarator.starts_with("::")
            && is_in_body)
        || declarator.starts_with([',', ')'])
        || declarator.starts_with(": ");
    if name.is_empty()
        || !has_only_declarator_bytes
        || is_expression_continuation
        || matches!(name, "if" | "for" | "while" | "switch" | "synchronized")
    {
        return None;
    }

    // A read that is truncated inside the parameters still contains the first line of the definition.
    let Some(after) = skip_brackets(&remaining_text[paren_offset..], b'(', b')') else {
        return (!is_in_body).then_some((DefinitionKind::Function, name));
    };
    let after = &after.as_bytes()[..after.len().min(MAX_SIGNATURE_BYTES)];
    let end = memchr::memchr3(b'{', b';', b'}', after).unwrap_or(after.len());
    let qualifiers = after[..end].trim_ascii();
    let has_return_type = !return_type.is_empty();
    let has_body = after.get(end) == Some(&b'{') || qualifiers.starts_with(b":");
    let kind = match scope {
        Scope::InBody => (has_body
            && has_return_type
            && (qualifiers.is_empty() || qualifiers.starts_with(b"throws") || qualifiers.starts_with(b"const")))
        .then_some(DefinitionKind::Function),
        _ if qualifiers.starts_with(b",") || qualifiers.starts_with(b")") => None,
        _ if has_body => Some(DefinitionKind::Function),
        Scope::InContainer => (has_return_type || qualifiers.contains(&b'=')).then_some(DefinitionKind::Function),
        Scope::TopLevel => has_return_type.then_some(DefinitionKind::Minor),
    };
    kind.map(|kind| (kind, name))
}
