//! A text that exceeds an input limit is not parsed, but can still be recalled.

use dsh_tool_offload::extract::excerpt::extract_excerpt;
use dsh_tool_offload::extract::formats::ContentFormat;
use dsh_tool_offload::extract::{InputLimit, MAX_LINES, MAX_VALUES};
use dsh_tool_offload::offload::recall::{RecallRequest, recall_text};

use crate::invariants::build_request;

#[test]
fn json_over_max_nesting_returns_nesting_error() {
    let build_nested_json = |depth: usize| format!("{}{}{}", "[".repeat(depth), "1,".repeat(2000), "]".repeat(depth));
    assert_eq!(
        extract_excerpt(&build_nested_json(128), &build_request("", "x"), 0.5).unwrap().kind,
        ContentFormat::Json
    );
    assert_eq!(
        extract_excerpt(&build_nested_json(129), &build_request("", "x"), 0.5).unwrap_err(),
        InputLimit::Nesting
    );
    assert_eq!(extract_excerpt(&"[".repeat(1_000_000), &build_request("", "x"), 0.5).unwrap_err(), InputLimit::Nesting);
}

#[test]
fn text_over_max_lines_returns_lines_error() {
    for line in ["\n", "a\n", "a\r"] {
        assert_eq!(
            extract_excerpt(&line.repeat(MAX_LINES + 2), &build_request("", "a"), 0.25).unwrap_err(),
            InputLimit::Lines
        );
    }
}

#[test]
fn json_over_max_values_returns_values_error() {
    let objects = format!("[{}{{}}]", "{},".repeat(MAX_VALUES));
    assert_eq!(extract_excerpt(&objects, &build_request("", "a"), 0.25).unwrap_err(), InputLimit::Values);
}

#[test]
fn original_over_max_lines_can_be_recalled() {
    let original = format!("{}needle\n", "\n".repeat(MAX_LINES));
    let recall_request = RecallRequest { lines: (MAX_LINES + 1).to_string(), ..RecallRequest::default() };
    assert!(recall_text(&original, None, &recall_request).unwrap().ends_with("]\nneedle\n"));
}
