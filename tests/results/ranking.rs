//! Minimum ranking quality. Each question paraphrases its answer, the answer is surrounded by distractors, and the
//! budget is small.

use crate::samples::*;

/// An identifier, a statement about it, and a question that shares only some of the statement's words.
#[rustfmt::skip]
const RANKING_CASES: [(&str, &str, &str); 10] = [
    ("expire_session", "a session expires after thirty idle minutes", "How long until idle sessions expire?"),
    ("round_refund", "a refund is rounded down to whole cents", "Refunds lose a cent, the rounding looks off"),
    ("retry_upload", "a failed upload is retried with a growing delay", "Why are uploads retrying so slowly?"),
    ("escape_title", "quotes in a page title are escaped twice", "The title shows double escaping for quotes"),
    ("rotate_key", "the signing key is rotated on the first request of a day", "When does key rotation happen for signing?"),
    ("merge_cart", "a guest cart is merged into the account at login", "Guests lose their carts when merging"),
    ("parse_date", "a date without a zone is parsed as local time", "Dates are parsed in the wrong zone"),
    ("throttle_search", "a search is throttled to five queries a second", "What throttles our search queries?"),
    ("purge_cache", "the image cache is purged when the disk is nearly full", "Cached images vanish on a full disk"),
    ("lock_account", "an account is locked after six wrong passwords", "How many passwords before locking accounts?"),
];

/// Builds the distractor sentence for `index`, which contains one word from each of two statements.
fn build_distractor(index: usize) -> String {
    let pick_word = |case_index: usize, word_index: usize| {
        RANKING_CASES[case_index % 10].1.split(' ').cycle().skip(word_index).find(|word| word.len() > 3).unwrap()
    };
    format!(
        "the {} is kept beside the {} of {}",
        pick_word(index, index / 10),
        pick_word(index * 3 + 1, index / 7),
        generate_word(index)
    )
}

/// Returns the fraction of statements kept in the excerpt for their question. The text has 300 entries, which
/// `format_entry` builds from an identifier and a statement.
fn measure_recall(add_frame: impl Fn(String) -> String, format_entry: impl Fn(&str, &str) -> String) -> f64 {
    let text = add_frame(build_lines(300, |index| match RANKING_CASES.get(index / 30) {
        Some((name, statement, _)) if index % 30 == 17 => format_entry(name, statement),
        _ => format_entry(&format!("handle_{}", generate_word(index)), &build_distractor(index)),
    }));
    RANKING_CASES
        .iter()
        .filter(|(_, statement, question)| shrink_text(&text, question, 0.04).text.contains(statement))
        .count() as f64
        / 10.0
}

#[test]
fn every_kind_has_recall_of_at_least_90_percent_among_distractors() {
    let identity = |text: String| text;
    let recall_by_kind = [
        (
            "code",
            measure_recall(
                |text| format_read_result("a.py", &text),
                |name, statement| format!("def {name}(state):\n    log('{statement}')\n    return state\n"),
            ),
        ),
        (
            "config",
            measure_recall(
                |text| format_read_result("a.yaml", &text),
                |name, statement| format!("{name}:\n  about: {statement}\n  enabled: true"),
            ),
        ),
        (
            "search",
            measure_recall(
                |text| format!("Found 300 matches\n{text}"),
                |name, statement| format!("\nsrc/{name}.rs\nLine 7: log(\"{statement}\");"),
            ),
        ),
        ("log", measure_recall(identity, |name, statement| format!("10:00:00 INFO {name}: {statement}"))),
        ("json", measure_recall(identity, |name, statement| format!(r#"{{"name":"{name}","about":"{statement}"}}"#))),
        (
            "prose",
            measure_recall(
                |text| format_read_result("a.md", &text),
                |_, statement| format!("Note that {statement}.\n"),
            ),
        ),
        (
            "diff",
            measure_recall(identity, |name, statement| {
                format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1,2 @@\n-pass\n+log('{statement}')\n+return")
            }),
        ),
    ];
    assert!(recall_by_kind.iter().all(|(_, recall)| *recall >= 0.9), "{recall_by_kind:?}");
}
