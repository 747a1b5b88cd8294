//! The keywords with which logs report failures. Each has a *severity* from 0 to 1.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::extract::Span;
use crate::extract::prefix_filter::PrefixFilter;

/// The minimum severity of a keyword that reports a failure, as opposed to suggesting one.
pub const FAILURE_SEVERITY: f32 = 0.7;
/// The severity of an HTTP status of 400 or more.
const HTTP_ERROR_SEVERITY: f32 = 0.6;

/// Failure keywords, grouped by severity.
#[rustfmt::skip]
const FAILURE_KEYWORDS: [(f32, &[&str]); 5] = [
    (1.0, &["error", "fail", "failed", "failure", "failing", "fatal", "panic", "panicked", "traceback", "segmentation",
        "segfault", "错误", "失败", "錯誤", "失敗"]),
    (0.85, &["errors", "errored", "failures", "exception", "aborted", "aborting", "killed", "crashed", "exited", "异常"]),
    (0.7, &["err", "critical", "denied", "refused", "assertion", "unexpected", "timed", "offenses", "超时", "拒绝"]),
    (0.55, &["fails", "assert", "expected", "undefined", "cannot", "unable", "couldn", "invalid", "missing", "exceeded",
        "terminated", "unresolved", "mismatch", "conflict", "violation", "problems", "broken", "exit", "caused"]),
    (0.3, &["not", "timeout", "actual"]),
];
/// The log levels of non-fatal messages.
const NON_FATAL_LEVELS: [&str; 5] = ["notice", "info", "debug", "trace", "note"];
/// The non-fatal log levels that may precede a failure.
const WARNING_LEVELS: [&str; 3] = ["warning", "warn", "警告"];

/// The classification of a log keyword.
#[derive(Clone, Copy)]
pub enum KeywordClass {
    /// A failure keyword with its severity, from 0 to 1.
    Failure(f32),
    NonFatalLevel,
    Warning,
}

/// A lookup table of [`FAILURE_KEYWORDS`], [`NON_FATAL_LEVELS`] and [`WARNING_LEVELS`].
pub struct KeywordTable {
    pub prefix_filter: PrefixFilter,
    classes_by_word: FxHashMap<&'static [u8], KeywordClass>,
}

pub static KEYWORD_TABLE: LazyLock<KeywordTable> = LazyLock::new(|| {
    let failure_keywords = FAILURE_KEYWORDS
        .iter()
        .flat_map(|&(severity, words)| words.iter().map(move |word| (*word, KeywordClass::Failure(severity))));
    let mut table = KeywordTable { prefix_filter: PrefixFilter::default(), classes_by_word: FxHashMap::default() };
    let non_fatal_levels = NON_FATAL_LEVELS.map(|word| (word, KeywordClass::NonFatalLevel));
    for (word, class) in
        failure_keywords.chain(non_fatal_levels).chain(WARNING_LEVELS.map(|word| (word, KeywordClass::Warning)))
    {
        table.prefix_filter.insert_word(word);
        table.classes_by_word.insert(word.as_bytes(), class);
    }
    table
});

impl KeywordTable {
    /// Returns the class of the span `word` of `text`, or `None` if it is not used as a keyword.
    #[inline(never)]
    pub fn classify_word(&self, text: &str, word: Span) -> Option<KeywordClass> {
        let mut buffer = [0; 12];
        let lowercase_word = buffer.get_mut(..word.len())?;
        lowercase_word.copy_from_slice(&text.as_bytes()[word.clone()]);
        lowercase_word.make_ascii_lowercase();
        let class = *self.classes_by_word.get(&*lowercase_word)?;
        is_status_keyword(text, word).then_some(class)
    }
}

/// Classifies the three-digit `word` of `text` as a failure if it is an HTTP status: it follows a request or "status".
#[inline(never)]
pub fn classify_http_status(text: &str, word: Span) -> Option<KeywordClass> {
    let prefix = &text[..word.start];
    let before =
        prefix.strip_suffix([' ', '=']).or_else(|| prefix.strip_suffix("\":"))?.trim_end_matches(['"', ':', ' ']);
    let previous_token = crate::text::take_suffix(before, 200).rsplit([' ', '\n']).next()?;
    let is_status = previous_token.contains('/')
        || previous_token.ends_with("status")
        || previous_token.ends_with("Code")
        || previous_token == "HTTP";
    let is_standalone_number =
        text[word.clone()].bytes().all(|byte| byte.is_ascii_digit()) && !text[word.end..].starts_with(['.', ':', '/']);
    (is_status && is_standalone_number).then_some(KeywordClass::Failure(HTTP_ERROR_SEVERITY))
}

/// Returns the severity of a line with the check mark or cross `symbol`. It overrides the line's keywords.
pub fn get_symbol_severity(symbol: char) -> Option<f32> {
    match symbol {
        '✓' | '✔' | '√' | '✅' => Some(0.0),
        '✕' | '✖' | '✗' | '✘' | '❌' | '●' => Some(0.9),
        _ => None,
    }
}

/// Returns whether `word` of `text` reports a status. It does not inside an identifier (`libgpg-error0`, `src/error.c`)
/// or next to a zero (`0 failed`, `errors=0`).
fn is_status_keyword(text: &str, word: Span) -> bool {
    let (before, after) = (&text.as_bytes()[..word.start], &text.as_bytes()[word.end..]);
    let is_in_identifier = matches!(before, [.., b'-' | b'_' | b'/' | b'\\' | b'@'] | [.., b'a'..=b'z', b'.'])
        || matches!(after, [b'-' | b'_' | b'/' | b'\\' | b'@' | b'A'..=b'Z', ..] | [b'.', b'a'..=b'z', ..]);
    let value = after
        .iter()
        .take(8)
        .position(|byte| !matches!(byte, b' ' | b':' | b'='))
        .map_or(&[][..], |offset| &after[offset..]);
    let value = value.strip_prefix(b"with ").or(value.strip_prefix(b"code ")).unwrap_or(value);
    let is_zero = matches!(before, [.., b' ' | b'(' | b'\n', b'0', b' '] | [.., b'n' | b'N', b'o', b' '])
        || (value.starts_with(b"0") && !value.get(1).is_some_and(u8::is_ascii_alphanumeric));
    !(is_in_identifier || is_zero)
}

/// Returns whether `row` reports a passed test. Its keywords are then ignored: a test may be named `handles_error`.
pub fn is_passed_test(row: &str) -> bool {
    ["ok ", "PASS", "--- PASS", "=== RUN", "[ RUN", "[       OK"].iter().any(|prefix| row.starts_with(prefix))
        || row.contains(" PASSED ")
        || [" ok", " OK", "PASSED", "Passed", "... yes", "... no"].iter().any(|suffix| row.ends_with(suffix))
}
