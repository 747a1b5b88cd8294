//! The definitions that the agent references (by name, in a search or through a stack trace), and their callees in the
//! same file.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::DefinitionKind;
use super::scan::{get_last_word, is_identifier_byte};
use super::units::{CodeUnit, CodeUnitKind, UnitSplitter};
use crate::extract::document::Document;
use crate::extract::query::Query;
use crate::harness::frame;

/// A name with more definitions than this, such as `__init__`, is ambiguous and is ignored.
const MAX_DEFINITIONS_PER_NAME: usize = 3;

pub struct ReferencedDefinitions<'l> {
    /// The indices of the units that the assistant referenced, most recent first.
    pub referenced_units: Vec<usize>,
    /// The indices of the units that the referenced units call, in call order.
    pub callee_units: Vec<usize>,
    /// The definition indices for each name.
    pub definitions_by_name: FxHashMap<&'l str, Vec<u32>>,
}

impl<'l> ReferencedDefinitions<'l> {
    pub fn from_query(splitter: &UnitSplitter<'l>, units: &[CodeUnit], query: &Query) -> Self {
        let definitions = &splitter.outline.definitions;
        let mut definitions_by_name: FxHashMap<&str, Vec<u32>> =
            FxHashMap::with_capacity_and_hasher(definitions.len(), Default::default());
        for (definition, index) in definitions.iter().zip(0..) {
            definitions_by_name.entry(definition.name).or_default().push(index);
        }
        let find_definition_lines = |name: &str| {
            let definition_indices = definitions_by_name
                .get(name)
                .filter(|definition_indices| definition_indices.len() <= MAX_DEFINITIONS_PER_NAME);
            definition_indices.into_iter().flatten().map(|&index| definitions[index as usize].line)
        };
        let mut seen = FxHashSet::default();
        let mut find_unseen_unit = |line: usize| find_unit_index(units, line).filter(|&unit| seen.insert(unit));

        let mut referenced_units = Vec::new();
        for intent_line in query.intent.lines().rev() {
            let definition_lines = extract_identifiers(intent_line)
                .filter(|&(_, is_code)| is_code)
                .flat_map(|(name, _)| find_definition_lines(name));
            for unit in find_cited_lines(splitter.document, intent_line)
                .chain(definition_lines)
                .filter_map(&mut find_unseen_unit)
            {
                referenced_units.extend(expand_small_class(splitter, units, unit));
            }
        }
        let bodies = referenced_units
            .iter()
            .map(|&unit| &splitter.document.plain[splitter.document.get_line_range_span(units[unit].lines.clone())]);
        let callee_units = bodies
            .flat_map(extract_callee_names)
            .flat_map(find_definition_lines)
            .filter_map(&mut find_unseen_unit)
            .collect();
        Self { referenced_units, callee_units, definitions_by_name }
    }
}

pub fn find_unit_index(units: &[CodeUnit], line: usize) -> Option<usize> {
    let index = units.partition_point(|unit| unit.lines.end <= line);
    (units.get(index)?.lines.start <= line).then_some(index)
}

/// Returns the range with only `unit`, or with all units of its class if the class is small enough to keep in full.
fn expand_small_class(splitter: &UnitSplitter, units: &[CodeUnit], unit: usize) -> std::ops::Range<usize> {
    let class = units[unit].definition.map(|index| &splitter.outline.definitions[index as usize]);
    let class =
        class.filter(|class| class.kind == DefinitionKind::Container && units[unit].kind == CodeUnitKind::Signature);
    let lines = class.map(|class| splitter.outline.get_statement_lines(class.line));
    let lines =
        lines.filter(|lines| 2 * splitter.document.get_line_range_span(lines.clone()).len() <= splitter.max_bytes);
    unit..lines.map_or(unit + 1, |lines| units.partition_point(|unit| unit.lines.start < lines.end).max(unit + 1))
}

/// Returns each identifier in `text`, and whether it is unambiguously code: compound (`snake_case`, `camelCase`),
/// quoted, called, adjacent to a keyword, or an entire search pattern. A word such as "read" may be plain English.
pub fn extract_identifiers(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_pattern = !text.trim().contains(' ');
    let is_word_boundary = |character: char| !character.is_ascii() || !is_identifier_byte(character as u8);
    text.split(is_word_boundary).filter(|word| word.len() > 1).map(move |word| {
        let start = word.as_ptr() as usize - text.as_ptr() as usize;
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        let is_compound = word.contains('_')
            || (word[1..].contains(|character: char| character.is_ascii_uppercase())
                && word.contains(|character: char| character.is_ascii_lowercase()));
        let has_code_context = before.ends_with(['`', '#'])
            || before.ends_with("::")
            || after.starts_with(['(', '`'])
            || ["def ", "fn ", "func ", "function ", "class "].iter().any(|keyword| before.ends_with(keyword))
            || [" function", " method", " class"].iter().any(|noun| after.starts_with(noun));
        (word, is_pattern || is_compound || has_code_context)
    })
}

/// Returns the names of the functions that `code` calls.
fn extract_callee_names(code: &str) -> impl Iterator<Item = &str> {
    let follows_name = |&offset: &usize| offset > 0 && is_identifier_byte(code.as_bytes()[offset - 1]);
    memchr::memchr_iter(b'(', code.as_bytes()).filter(follows_name).map(|offset| get_last_word(&code[..offset]))
}

/// Returns the lines of `document` that `text` cites, as in `parser.py", line 12`, `parser.rs:12` or `parser.js#L12`.
pub fn find_cited_lines<'t>(document: &'t Document, text: &'t str) -> impl Iterator<Item = usize> + 't {
    let path = frame::parse_read_path(document.text).unwrap_or_default();
    let mut path_segments = path.rsplit(['/', '\\']);
    let file_name = path_segments.next().unwrap_or_default();
    let directory = path_segments.next();
    let parse_line_reference = move |offset: usize| {
        let is_path_char = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-' | '.');
        // Many files are named `index.js`, so if a directory is given, it must match.
        let is_this_file = match text[..offset].strip_suffix(['/', '\\']) {
            Some(before) => directory.is_none_or(|directory| before.ends_with(directory) || before.ends_with('.')),
            None => !text[..offset].ends_with(is_path_char),
        };
        let digits = text[offset + file_name.len()..]
            .trim_start_matches(['"', ',', ' ', ':', '#', 'L', '('])
            .trim_start_matches("line ");
        let line_number: usize = digits.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()?;
        line_number
            .checked_sub(document.get_line_number(0))
            .filter(|&line| is_this_file && line < document.line_count())
    };
    (!file_name.is_empty())
        .then(|| text.match_indices(file_name))
        .into_iter()
        .flatten()
        .filter_map(move |name_match| parse_line_reference(name_match.0))
}
