//! The invariants of every excerpt, shared by the property tests and the fuzz targets.

use dsh_tool_offload::extract::excerpt::{Excerpt, ExcerptRequest, extract_excerpt};
use dsh_tool_offload::markers::HeaderTemplate;
use dsh_tool_offload::model::events::ToolCall;
use dsh_tool_offload::offload::recall::{RecallRequest, recall_text};

const GAP_OPEN: &str = "[… ";

pub fn build_request(path: &str, task: &str) -> ExcerptRequest {
    let call = ToolCall { tool: "any".to_owned(), arguments: serde_json::json!({ "file_path": path }) };
    let header = HeaderTemplate { id: Some("0123456789abcdef0123".to_owned()), ..HeaderTemplate::default() };
    ExcerptRequest { call, task: task.to_owned(), header, ..ExcerptRequest::default() }
}

/// Extracts an excerpt of `original`, and asserts that it fits `keep_ratio`, that extraction is deterministic and
/// idempotent, and that the excerpt and its gaps reconstruct `original`. Returns `None` if an input limit is exceeded.
pub fn extract_and_check(original: &str, request: &ExcerptRequest, keep_ratio: f64) -> Option<Excerpt> {
    let excerpt = extract_excerpt(original, request, keep_ratio).ok()?;
    assert_eq!(extract_excerpt(original, request, keep_ratio).unwrap().text, excerpt.text);
    if excerpt.text == original {
        assert!(!excerpt.is_confident);
        return Some(excerpt);
    }
    assert!(
        excerpt.text.len() as f64 <= original.len() as f64 * keep_ratio,
        "the excerpt exceeds keep ratio {keep_ratio}"
    );
    if excerpt.text == format!("{GAP_OPEN}@0-{}]", original.len()) {
        return Some(excerpt);
    }
    assert_eq!(
        extract_excerpt(&excerpt.text, request, keep_ratio).unwrap().text,
        excerpt.text,
        "extraction is not idempotent"
    );
    // Input that contains the plugin's markers makes an excerpt ambiguous to `reconstruct_original`.
    if !["[…", "[shape: "].iter().any(|marker_prefix| original.contains(marker_prefix)) {
        assert_eq!(
            reconstruct_original(&excerpt.text, original),
            original,
            "reconstruction differs for\n{}",
            excerpt.text
        );
    }
    Some(excerpt)
}

/// Returns `excerpt` with each marker replaced by its text from `original`, and asserts that a recall returns it.
fn reconstruct_original(excerpt: &str, original: &str) -> String {
    let mut remaining_text = excerpt.split_once('\n').unwrap().1;
    if remaining_text.starts_with("[shape: ") {
        remaining_text = remaining_text.split_once("]\n").unwrap().1;
    }
    let mut reconstructed = String::new();
    let mut recall_count = 0;
    while let Some((shown_text, marker)) = remaining_text.split_once(GAP_OPEN) {
        let address = marker.split([']', ':']).next().unwrap();
        let omitted_text = resolve_address(original, address, excerpt);
        if omitted_text.len() < 40_000 && recall_count < 5 {
            let recall_request = RecallRequest { lines: address.to_owned(), ..RecallRequest::default() };
            assert!(
                recall_text(original, None, &recall_request).unwrap().contains(omitted_text),
                "{address} is not recalled"
            );
            recall_count += 1;
        }
        reconstructed.extend([shown_text, omitted_text]);
        remaining_text = if omitted_text.ends_with('\n') {
            marker.split_once("]\n").unwrap().1
        } else if reconstructed.len() == original.len() {
            ""
        } else {
            marker.split_once(']').unwrap().1
        };
    }
    reconstructed + remaining_text
}

/// Returns the text at `address` in `original`, without using the code under test.
fn resolve_address<'o>(original: &'o str, address: &str, excerpt: &str) -> &'o str {
    let (first, last) = address.trim_start_matches('@').split_once('-').unwrap_or((address, address));
    let (first, last): (usize, usize) = (first.parse().unwrap(), last.parse().unwrap());
    if address.starts_with('@') {
        return &original[first..last];
    }
    let lines: Vec<&str> = original.split_inclusive('\n').collect();
    let is_read =
        original.contains("<content>\n1: ") && excerpt.contains("<content>\n") && original.ends_with(")\n</content>");
    let get_line_offset = |line_count: usize| {
        lines[..line_count + if is_read { 3 } else { 0 }].iter().map(|line| line.len()).sum::<usize>()
    };
    &original[get_line_offset(first - 1)..get_line_offset(last)]
}
