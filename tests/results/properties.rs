//! The invariants hold for every content kind, also for randomly truncated, mutated and framed input.

use dsh_tool_offload::text;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::invariants::{build_request, extract_and_check};
use crate::samples::*;

#[rustfmt::skip]
const MUTATION_FRAGMENTS: [&str; 22] = [
    "\n", "\r\n", "\r", "\u{FEFF}", "\x1b[31m", "错误🙂", "\"", "\\", "{", "}", "[", "]", ",", "```\n", "/*", "\"\"\"", "(",
    "@@ -1 +1 @@\n", "Line 3: ", "| a |\n|---|\n", "é", "\t",
];

fn mutate_sample(sample: String) -> impl Strategy<Value = String> {
    let edits =
        prop::collection::vec((0..sample.len(), prop::sample::select(&MUTATION_FRAGMENTS[..]), 0..40_usize), 0..6);
    (edits, 600..sample.len() * 3 / 2).prop_map(move |(edits, length)| {
        let mut result = text::take_prefix(&sample, length).to_owned();
        for (offset, fragment, removed_bytes) in edits {
            let span =
                text::take_prefix(&result, offset).len()..text::take_prefix(&result, offset + removed_bytes).len();
            result.replace_range(span, fragment);
        }
        result
    })
}

fn check_invariants(path: &'static str, sample: String) {
    let config = Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let tasks = prop::sample::select(vec![
        "",
        "why did it fail",
        "lokaka total",
        "the highest rating",
        "rating over 3",
        "错误",
    ]);
    proptest!(config, |(body in mutate_sample(sample), task in tasks, keep in 0.02..0.95_f64, frame in 0..3)| {
        let original = match frame {
            0 => format_read_result(path, &body),
            1 => format!("Fetched https://example.test/ (HTTP 200)\n\n{body}"),
            _ => body,
        };
        prop_assert!(extract_and_check(&original, &build_request(path, task), keep).is_some());
    });
}

/// `extract_excerpt` returns its input only if the budget is smaller than one gap marker or the input is an excerpt.
/// Neither applies here: each input has over 300 bytes, so its budget exceeds 30 bytes.
#[test]
fn excerpt_is_shorter_than_its_input_and_has_a_gap_marker() {
    let config = Config { cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    for sample in [
        build_python_source(),
        build_grep_result(),
        build_log(),
        serde_json::to_string(&build_records()).unwrap(),
        build_prose(),
        build_diff(),
    ] {
        let originals = mutate_sample(sample);
        proptest!(config.clone(), |(original in originals, keep_ratio in 0.1..0.95_f64)| {
            let excerpt = shrink_text(&original, BUILD_FAILURE_TASK, keep_ratio).text;
            prop_assert!(excerpt.len() < original.len(), "{} bytes were not shrunk", original.len());
            prop_assert!(excerpt.contains("[… "), "no gap marker in\n{excerpt}");
        });
    }
}

#[test]
fn invariants_hold_for_mutated_code() {
    check_invariants("a.py", build_python_source());
    check_invariants("a.cpp", build_python_source().replace("def ", "int ").replace(":\n", " {\n"));
    check_invariants("a.ts", build_python_source().replace("def ", "async ").replace(":\n", " {\n"));
}

#[test]
fn invariants_hold_for_mutated_search_results() {
    check_invariants("", build_grep_result());
    check_invariants(
        "",
        build_lines(300, |index| format!("src/{}.c:{index}:call({index});", generate_word(index / 9))),
    );
}

#[test]
fn invariants_hold_for_mutated_logs() {
    check_invariants("a.log", build_log());
}

#[test]
fn invariants_hold_for_mutated_json_and_csv() {
    check_invariants("a.json", serde_json::to_string(&build_records()).unwrap());
    check_invariants("a.json", serde_json::to_string_pretty(&build_records()).unwrap());
    check_invariants(
        "a.csv",
        build_lines(400, |index| format!("{index},\"{}, {0}\",{}", generate_word(index), index % 7)),
    );
}

#[test]
fn invariants_hold_for_mutated_prose() {
    check_invariants("a.md", build_prose());
}

#[test]
fn invariants_hold_for_mutated_diffs() {
    check_invariants("a.patch", build_diff());
}
