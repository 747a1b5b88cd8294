//! Extracts hints from a description: the text that a model needs to write a valid value, such as a format or a unit.
//! Also extracts a tool's warnings. Extracted text is verbatim.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::hint_patterns::{self, HintKind};
use super::json::JsonView;
use super::prose;
use super::structure::{self, RootSchema};

const MAX_HINT_BYTES: usize = 400;
const MAX_HINTS: usize = 6;
const MAX_WARNINGS: usize = 4;

/// The constraints that a schema declares in keywords, which its description need not repeat.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
pub struct DeclaredConstraints {
    has_choices: bool,
    has_minimum: bool,
    has_maximum: bool,
    has_default: bool,
    has_example: bool,
    /// Whether only the description defines the meaning of the value, so that the full description is kept.
    pub needs_full_description: bool,
}

impl DeclaredConstraints {
    /// Reads the keywords of `schema` and of its branches, resolving references against `root`.
    pub fn from_schema(root: &RootSchema, schema: JsonView) -> Self {
        let mut constraints = Self::default();
        constraints.add_keywords(root.resolve_reference(schema).unwrap_or(schema));
        for (_, branches) in schema.entries().filter(|(keyword, _)| matches!(*keyword, "anyOf" | "items")) {
            branches
                .items_or_self()
                .for_each(|branch| constraints.add_keywords(root.resolve_reference(branch).unwrap_or(branch)));
        }
        constraints
    }

    fn add_keywords(&mut self, schema: JsonView) {
        for (keyword, value) in schema.entries() {
            match keyword {
                "enum" | "const" if value.items_or_self().any(is_word) => self.has_choices |= keyword == "enum",
                "enum" | "const" => self.needs_full_description |= value.items_or_self().any(is_code),
                "type" => self.has_choices |= value.as_str() == Some("boolean"),
                "minimum" => self.has_minimum |= value.as_number().is_some_and(|min_value| min_value > 0.0),
                "maximum" | "maxLength" | "maxItems" => self.has_maximum |= !structure::is_integer_type_limit(value),
                "default" => self.has_default |= !value.is_null(),
                "examples" => self.has_example = true,
                "properties" => self.has_example |= value.entries().next().is_some(),
                _ => {}
            }
        }
    }

    /// Returns whether the declared constraints make every hint of `kind` redundant.
    fn covers_kind(&self, kind: HintKind) -> bool {
        match kind {
            HintKind::Format
            | HintKind::Unit
            | HintKind::Choices
            | HintKind::Legend
            | HintKind::Example
            | HintKind::Rule => self.has_choices,
            HintKind::Range => self.has_maximum,
            HintKind::Default => self.has_default,
            HintKind::Condition | HintKind::Warning => false,
        }
    }

    /// Returns whether `matched_text`, a match of `kind`, is redundant.
    fn implies_match(&self, kind: HintKind, matched_text: &str) -> bool {
        match kind {
            HintKind::Range => {
                self.has_minimum && matched_text.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case("min"))
            }
            HintKind::Default => matched_text.ends_with("false"),
            HintKind::Example => self.has_example || is_placeholder(matched_text),
            _ => false,
        }
    }
}

fn is_word(value: JsonView) -> bool {
    value.as_str().is_some_and(|text| text.len() > 1 && text.contains(char::is_alphabetic))
}

/// Returns whether `value` is a number or a single letter, which is not self-explanatory.
fn is_code(value: JsonView) -> bool {
    value.as_number().is_some() || value.as_str().is_some_and(|text| !text.is_empty() && !is_word(value))
}

/// Returns whether `example` is a placeholder name, as in `e.g. 'my-bucket'`.
fn is_placeholder(example: &str) -> bool {
    let value = example.rsplit([' ', ':']).next().unwrap_or_default().trim_matches(['\'', '"', '`', ',', ')', '.']);
    let rest = ["my-", "my_"].iter().find_map(|prefix| value.strip_prefix(prefix));
    rest.is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-' || byte == b'_'))
}

/// Caches hints by description hash. A server often repeats the same property descriptions in every tool.
#[derive(Default)]
pub struct HintCache(RefCell<FxHashMap<(u128, DeclaredConstraints), String>>);

impl HintCache {
    /// Returns the hints in a value's `description` that `constraints` do not already imply.
    pub fn get_value_hints(&self, description: &str, constraints: DeclaredConstraints) -> String {
        let mut entries = self.0.borrow_mut();
        entries
            .entry((xxh3_128(description.as_bytes()), constraints))
            .or_insert_with(|| extract_value_hints(description, constraints))
            .clone()
    }
}

fn extract_value_hints(description: &str, constraints: DeclaredConstraints) -> String {
    if constraints.needs_full_description {
        return prose::truncate_with_ellipsis(&prose::collapse_whitespace(description.trim()), MAX_HINT_BYTES);
    }
    let mut hints: Vec<String> = Vec::new();
    let mut has_format = false;
    for passage in split_passages(description) {
        let mut matches = hint_patterns::find_matches(&passage, |kind| !constraints.covers_kind(kind));
        // After a quoted format, a later sentence with quoted text usually specifies another format and when to use
        // it. That sentence is kept in full.
        if has_format
            && hint_patterns::find_first_quote(&passage)
                .is_some_and(|offset| !matches.iter().any(|(_, span)| span.contains(&offset)))
        {
            matches = vec![(HintKind::Format, 0..passage.len())];
        }
        has_format |= matches.iter().any(|(kind, span)| {
            *kind == HintKind::Format && hint_patterns::find_first_quote(&passage[span.clone()]).is_some()
        });
        // A list of examples also matches as a list of choices, but its first entry is sufficient.
        let example_offset =
            matches.iter().find(|(kind, _)| *kind == HintKind::Example).map_or(usize::MAX, |(_, span)| span.start);
        matches.retain(|(kind, span)| *kind != HintKind::Choices || span.start < example_offset);
        matches.retain(|(kind, span)| !constraints.implies_match(*kind, &passage[span.clone()]));
        let Some(hint) = join_matches(&passage, matches) else { continue };
        if hints.len() < MAX_HINTS
            && !hints.iter().any(|existing_hint| existing_hint.to_lowercase().contains(&hint.to_lowercase()))
        {
            hints.push(hint);
        }
    }
    hints.join("; ")
}

/// Reduces a tool's `description` to its purpose, its warnings, its first `max_rules` rules, and the hints for
/// `undescribed_keys`.
pub fn summarize_tool_description(description: &str, max_rules: usize, undescribed_keys: &FxHashSet<&str>) -> String {
    let mut summary = prose::extract_purpose(description);
    let sentences: Vec<_> = prose::split_sentences(description).map(prose::collapse_whitespace).collect();
    let extract_by_kind = |kind| {
        sentences.iter().filter_map(move |text| {
            join_matches(text, hint_patterns::find_matches(text, |match_kind| match_kind == kind))
        })
    };
    let warnings_and_rules = extract_by_kind(HintKind::Warning)
        .take(MAX_WARNINGS.max(max_rules))
        .chain(extract_by_kind(HintKind::Rule).take(max_rules));
    for addition in warnings_and_rules.chain(extract_docstring_hints(description, undescribed_keys)) {
        if !summary.contains(&addition) {
            summary.extend([" ", &addition, "."]);
        }
    }
    summary
}

/// Extracts the hints for `undescribed_keys` from a tool's `description`. Python servers document parameters there, as
/// `limit (int): at most 100` or `:param limit: at most 100`.
fn extract_docstring_hints(description: &str, undescribed_keys: &FxHashSet<&str>) -> Vec<String> {
    let measure_indent = |line: &str| line.len() - line.trim_start().len();
    if undescribed_keys.is_empty() {
        return Vec::new();
    }
    let mut lines = description.lines().peekable();
    let mut hints = Vec::new();
    while let Some(line) = lines.next() {
        let entry = line.trim_start().trim_start_matches(":param ").trim_start_matches(['-', '*', '`', ' ']);
        let Some((label, first_line)) = entry.split_once([':', '：']).or_else(|| entry.split_once(" - ")) else {
            continue;
        };
        let Some(key) = label.split(['`', '*', ' ', '(', '（']).next().filter(|key| undescribed_keys.contains(key))
        else {
            continue;
        };
        let continuation_lines =
            std::iter::from_fn(|| lines.next_if(|next| measure_indent(next) > measure_indent(line)));
        let text: Vec<_> = [first_line].into_iter().chain(continuation_lines).collect();
        let hint = extract_value_hints(&text.join("\n"), DeclaredConstraints::default());
        if !hint.is_empty() {
            hints.push(format!("{key}: {hint}"));
        }
    }
    hints
}

/// Splits `text` into single-line sentences. A sentence that introduces a list is joined with the list items.
fn split_passages(text: &str) -> Vec<Cow<'_, str>> {
    let mut passages: Vec<Cow<str>> = Vec::new();
    let is_bullet = |first: char| matches!(first, '-' | '*' | '•' | '0'..='9');
    let is_item = |text: &str| text.starts_with(is_bullet) && !text.starts_with("**");
    let mut is_in_list = false;
    for sentence in prose::split_sentences(text).map(prose::collapse_whitespace) {
        match passages.last_mut() {
            Some(last) if is_in_list && (last.ends_with([':', '：']) || is_item(&sentence)) => {
                last.to_mut().extend([" ", &sentence]);
            }
            _ => {
                is_in_list = sentence.ends_with([':', '：']) || sentence.contains(":- ") || sentence.contains("：- ");
                passages.push(sentence);
            }
        }
    }
    passages
}

/// Joins the text of `matches` in `sentence`. Returns `None` if `matches` is empty.
fn join_matches(sentence: &str, matches: Vec<(HintKind, Range<usize>)>) -> Option<String> {
    let mut spans: Vec<_> = matches.into_iter().map(|(_, span)| span).collect();
    spans.dedup_by(|next, last| {
        let is_adjacent = next.start <= last.end + 2;
        if is_adjacent {
            last.end = last.end.max(next.end);
        }
        is_adjacent
    });
    let fragments: Vec<_> = spans.into_iter().map(|span| trim_punctuation(&sentence[span])).collect();
    (!fragments.is_empty()).then(|| prose::truncate_with_ellipsis(&fragments.join(", "), MAX_HINT_BYTES))
}

/// Removes the bullet and the surrounding punctuation that a match includes from `fragment`.
fn trim_punctuation(fragment: &str) -> &str {
    let fragment = fragment.trim_start_matches([':', '：', ',', '，', '*', ' ']);
    // A dash before a digit is a minus sign.
    let fragment = fragment.strip_prefix('-').filter(|rest| !rest.starts_with(char::is_numeric)).unwrap_or(fragment);
    let fragment = fragment.trim_start_matches(['*', ' ']).trim_end_matches(['.', '。', ',', '，', ';', ' ']);
    let fragment = fragment.strip_prefix('(').filter(|inner| !inner.contains(')')).unwrap_or(fragment);
    fragment.strip_suffix(')').filter(|inner| !inner.contains('(')).unwrap_or(fragment)
}
