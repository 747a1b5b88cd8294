//! Synthetic results of each content kind, each with one search target.

use dsh_tool_offload::extract::excerpt::Excerpt;
use dsh_tool_offload::extract::formats::ContentFormat;

use crate::invariants::{build_request, extract_and_check};

pub fn shrink_text(text: &str, task: &str, keep_ratio: f64) -> Excerpt {
    extract_and_check(text, &build_request("", task), keep_ratio).unwrap()
}

pub fn map_lines(text: &str, transform: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| transform(line) + "\n").collect()
}

pub fn assert_confident_excerpt(text: &str, task: &str, expected_kind: ContentFormat, expected_text: &str) {
    let excerpt = shrink_text(text, task, 0.2);
    assert_eq!((excerpt.kind, excerpt.is_confident), (expected_kind, true), "{}", excerpt.text);
    assert!(excerpt.text.contains(expected_text), "{expected_text} is not in\n{}", excerpt.text);
}

pub const BUILD_FAILURE_TASK: &str = "Why did the build fail?";

pub fn build_lines(line_count: usize, build_line: impl Fn(usize) -> String) -> String {
    (0..line_count).map(|index| build_line(index) + "\n").collect()
}

/// Formats `source` as the result of a `read` of `path`.
pub fn format_read_result(path: &str, source: &str) -> String {
    let rows: String = source.lines().enumerate().map(|(index, line)| format!("{}: {line}\n", index + 1)).collect();
    format!(
        "<path>{path}</path>\n<type>file</type>\n<content>\n{rows}\n(End of file - total {} lines)\n</content>",
        source.lines().count()
    )
}

/// Returns a distinct pseudo-word for each `number` below 1728.
pub fn generate_word(number: usize) -> String {
    [number, number / 12, number / 144]
        .map(|digit| ["ka", "lo", "mi", "nu", "pe", "ra", "so", "tu", "vi", "wo", "xa", "zu"][digit % 12])
        .concat()
}

pub const LOG_FAILURE: &str = "error[E0308]: mismatched types in billing::total";

pub fn build_log() -> String {
    build_lines(900, |index| match index {
        300 => LOG_FAILURE.to_owned(),
        _ => format!("test {}::case_{index} ... ok", generate_word(index % 40)),
    })
}

pub const PROSE_ANSWER: &str = "The retry timeout defaults to ninety seconds on mobile clients.";

pub fn build_prose() -> String {
    build_lines(150, |index| {
        let heading = if index % 15 == 0 { format!("## Part {}\n\n", generate_word(index)) } else { String::new() };
        let answer = if index == 97 { PROSE_ANSWER } else { "" };
        format!(
            "{heading}The {0} service keeps its records near the {1} store. {answer} Nothing else about {0} needs any setting up, and it starts by itself.\n",
            generate_word(index),
            generate_word(index + 7)
        )
    })
}

pub fn build_records() -> Vec<serde_json::Value> {
    let build_record = |index: usize| {
        serde_json::json!({
            "id": 5000 + index,
            "name": format!("shop-{}", generate_word(index)),
            "owner": { "login": format!("user{}", index % 50), "url": format!("https://example.test/users/{index}/a/long/path/to/a/profile") },
            "rating": if index == 61 { 9.5 } else { (index % 40) as f64 / 10.0 },
            "opened": format!("2020-{:02}-{:02}T08:00:00Z", index % 12 + 1, index % 27 + 1),
            "about": format!("A shop that sells {} and a good many other things besides, all the year round.", generate_word(index + 300)),
        })
    };
    (0..120).map(build_record).collect()
}

pub fn build_python_source() -> String {
    build_lines(40, |index| {
        let body = build_lines(14, |step| format!("    total += weigh_{}(entry, {step})", generate_word(index + step)));
        format!("def {}_report(entry):\n    total = 0\n{body}    return total\n", generate_word(index))
    })
}

pub fn build_grep_result() -> String {
    let format_file_matches = |index: usize| {
        format!(
            "src/{}.rs\n{}",
            generate_word(index),
            build_lines(12, |row| format!(
                "Line {}: let value = parse_{}(input, options, limits)?;",
                10 * row + 2,
                generate_word(index * 12 + row)
            ))
        )
    };
    format!("Found 240 matches\n\n{}", build_lines(20, format_file_matches).trim_end())
}

pub fn build_diff() -> String {
    build_lines(20, |index| {
        let format_hunk = |line_number: usize| {
            format!(
                "@@ -{line_number},7 +{line_number},7 @@\n{}-    old_{1}();\n+    new_{1}();\n",
                build_lines(6, |row| format!("     keep_step({row}, context, options);")),
                generate_word(index * 3 + line_number)
            )
        };
        format!(
            "diff --git a/{0}.c b/{0}.c\nindex 1a2b3c4..5d6e7f8 100644\n--- a/{0}.c\n+++ b/{0}.c\n{1}{2}",
            generate_word(index),
            format_hunk(1),
            format_hunk(2).trim_end()
        )
    })
}
