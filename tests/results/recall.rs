//! Recalls text that an excerpt omitted.

use dsh_tool_offload::offload::recall::{RecallError, RecallRequest, recall_text};

use crate::samples::*;

fn recall_page(original: &str, lines: &str, pattern: &str, query: &str) -> Result<String, RecallError> {
    let (lines, pattern, query) = (lines.to_owned(), pattern.to_owned(), query.to_owned());
    recall_text(
        original,
        None,
        &RecallRequest { id: "x".to_owned(), lines, pattern, query, ..RecallRequest::default() },
    )
}

#[test]
fn line_ranges_return_exactly_the_requested_lines() {
    let page = recall_page(&format_read_result("a", "a\nb\nc\nd\ne"), "4, 1-2", "", "").unwrap();
    assert!(page.contains("<content>\n1: a\n2: b\n[… 3]\n4: d\n[… 5]\n\n(End"), "{page}");
}

#[test]
fn lines_accepts_copied_markers_and_open_ranges() {
    let original = format_read_result("a", "a\nb\nc\nd\ne");
    let expected = recall_page(&original, "1,4-5", "", "").unwrap();
    for lines in ["[… 1], [… 4-5: parse 4, render 5]", "1,4-", "1，4-5"] {
        assert_eq!(recall_page(&original, lines, "", "").unwrap(), expected, "{lines}");
    }
}

#[test]
fn concatenated_pages_equal_the_original() {
    for original in [build_lines(9000, |index| format!("row {index} 错误")), "错误🙂x".repeat(14_000)] {
        let mut reconstructed = String::new();
        let mut remaining_range = Some(String::new());
        let mut page_count = 0;
        while let Some(lines) = remaining_range {
            let page = recall_page(&original, &lines, "", "").unwrap();
            assert!(page.len() < 50_000);
            let (header, body) = page.split_once('\n').unwrap();
            remaining_range = header.split('"').nth(1).map(str::to_owned);
            let body = body.strip_prefix("[… ").map_or(body, |after_marker_prefix| {
                after_marker_prefix.split_once(']').unwrap().1.trim_start_matches('\n')
            });
            reconstructed += body.split("[… ").next().unwrap();
            page_count += 1;
        }
        assert_eq!((reconstructed, page_count), (original, 4));
    }
}

#[test]
fn match_at_large_column_is_shown_with_context() {
    for column in [5000, 16_383, 100_000] {
        let page =
            recall_page(&format!("{}NEEDLE-42{}", "x".repeat(column), "y".repeat(50_000)), "", r"NEEDLE-\d+", "")
                .unwrap();
        assert!(page.contains(": 1 matching]") && page.contains("xNEEDLE-42y") && page.len() < 600, "{page}");
    }
}

#[test]
fn pattern_ignores_line_numbers_and_falls_back_to_literal() {
    let original = format_read_result("a", "parse(x)\n  parse(y)");
    assert!(recall_page(&original, "", "^parse", "").unwrap().contains(": 1 matching]"));
    assert!(recall_page(&original, "", "parse(", "").unwrap().contains(": 2 matching]"));
}

#[test]
fn matches_over_limit_are_counted_but_not_shown() {
    assert!(
        recall_page(&build_log(), "", "ok$", "").unwrap().contains(": 899 matching, of which the first 200 are shown")
    );
}

#[test]
fn pathological_pattern_terminates() {
    let original = "a".repeat(200_000);
    assert!(recall_page(&original, "", "(a+)+b", "").unwrap().contains(": 0 matching"));
    assert_eq!(recall_page(&original, "", r"((\w{100}){100}){100}", ""), Err(RecallError::CostlyPattern));
}

#[test]
fn query_returns_the_matching_passage() {
    let page = recall_page(&build_prose(), "", "", "retry timeout").unwrap();
    assert!(page.contains(PROSE_ANSWER) && page.len() < build_prose().len() / 2);
}

#[test]
fn invalid_request_returns_specific_error_message() {
    let get_error_message = |lines, pattern| recall_page("a\nb\n", lines, pattern, "").unwrap_err().to_string();
    assert_eq!(get_error_message("7-9", ""), "7-9 is outside this result, which has 1-2");
    assert!(get_error_message("top", "").starts_with("\"top\" is not a range"));
    assert_eq!(get_error_message("1", "a"), "give only one of lines, pattern and query");
}
