//! Distinguishes the log of a build, a test run or a service from other plain lines, such as a listing or a history.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::extract::formats::detection::DetectionInput;
use crate::extract::line_prefix::get_timestamp_length;
use crate::text;

pub const EXTENSIONS: [&str; 2] = ["log", "out"];
/// The minimum fraction of a log's lines that report events.
const MIN_EVENT_RATIO: f32 = 0.2;
/// The number of trailing lines that are searched for the status line of a run.
const TAIL_LINE_COUNT: usize = 12;

fn compile_regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern)
        .unicode(false)
        .ignore_whitespace(true)
        .build()
        .expect("a log recognition pattern should be a valid regex")
}

static EVENT_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"^\s*(?:
            (?:\#\d+\ [\d.]+\ )?[A-Z][a-z]+(?:ing|ed)\ \S        # Compiling x, Installed y
          | (?:ok|not\ ok|npm|make(?:\[\d+\])?:|checking|warning:|error:|gcc|g\+\+|cc|clang|Get:\d+)\ # tool output
          | test\ \S+\ \.\.\. | test\w*\ \(.*\)\ \.\.\. | (?:===|---)\ [A-Z]{3,5}\b
          | \[\ *\d+(?:%|/\d+)\] | \#\d+\ \d+\.\d+\           # a step counter
          | at\ .*:\d+ | File\ .*,\ line\ \d                  # a stack frame
          | \d+:\d+\ +(?:error|warning)\b                     # a linter diagnostic
          | \xE2\x9C[\x93-\x98]                               # a check mark or a cross
          | [A-Z][a-z]{2}\ +\d+\ \d\d:\d\d:\d\d\ \S+\ \S+:    # syslog
        )
        | (?:^|[\s\[])(?:INFO|WARN|WARNING|ERROR|DEBUG|TRACE|FATAL|PASS|PASSED|FAIL|FAILED|SKIPPED)(?:$|[\s\]:])
        | ^\S+[:(]\d+[:,)]\S*\ (?:-\ )?(?:error|warning|note|[A-Z]+\d{3})\b    # a compiler diagnostic
        | ^\S+\.\w+:\d+:\d+:\ \S | (?:GET|POST|PUT|DELETE)\ \S+\ (?:HTTP/|\d{3}\b) | \blevel= | \[\ *\d+%\]$",
    )
});

static STATUS_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"\b\d+\ (?:passed|failed|passing|failing|errors?|problems?|failures?|tests?\ in)\b
        | exit(?:ed\ with|\ status|\ code|ed\ with\ code):?\ \d | BUILD\ (?:FAIL|SUCCESS)
        | ^(?:\w*Error|error|ERROR|FAILED|FAIL|fatal|make(?:\[\d+\])?:\ \*\*\*)[:\[\s]",
    )
});

/// Returns whether `input` is a log: many lines are events, or a trailing line reports a status.
pub fn is_log(input: &DetectionInput) -> bool {
    let document = input.document;
    let is_hash = |word: &str| word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    // Commit messages also mention errors and fixes.
    let is_history = document.line_count() > 0
        && document.get_line_content(0).trim_start_matches(['*', ' ', '^']).split(' ').take(2).any(is_hash);
    let tail_lines =
        (0..document.line_count()).rev().map(|line| document.get_line_content(line)).filter(|line| !line.is_empty());
    let is_status_line = |line: &str| {
        STATUS_PATTERN.is_match(text::take_prefix(&line[get_timestamp_length(line.as_bytes())..], 240).as_bytes())
    };
    input.has_timestamps()
        || input.has_extension(&EXTENSIONS)
        || has_event_records(input)
        || (!is_history
            && (tail_lines.take(TAIL_LINE_COUNT).any(is_status_line) || get_event_ratio(input) >= MIN_EVENT_RATIO))
}

/// Returns the fraction of sampled lines that report an event, such as a step, a test or a diagnostic.
pub fn get_event_ratio(input: &DetectionInput) -> f32 {
    input.get_matching_ratio(|line| EVENT_PATTERN.is_match(line.as_bytes()))
}

/// Returns whether `input` is JSON Lines of events, as written by structured loggers and `go test -json`.
pub fn has_event_records(input: &DetectionInput) -> bool {
    let has_key = |line: &str, keys: &[&str]| keys.iter().any(|key| line.contains(key));
    let is_event = |line: &str| {
        line.starts_with("{\"")
            && has_key(line, &["\"level\":", "\"severity\":", "\"levelname\":", "\"Action\":"])
            && has_key(line, &["ime\":", "imestamp\":", "\"ts\":", "\"msg\":", "\"message\":", "\"Package\":"])
    };
    input.sample_line_indices.len() > 8 && input.get_matching_ratio(is_event) > 0.7
}
