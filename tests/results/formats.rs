//! Each format keeps the task's matches and its skeleton in any serialization, or reports that it is not confident.

use dsh_tool_offload::extract::formats::ContentFormat;

use crate::invariants::{build_request, extract_and_check};
use crate::samples::*;

const TIMEOUT_TASK: &str = "What is the default retry timeout on mobile?";

#[test]
fn record_lookup_matches_in_every_serialization() {
    let records = build_records();
    let minified = serde_json::to_string(&records).unwrap();
    let pretty = serde_json::to_string_pretty(&records).unwrap();
    let format_table = |delimiter: &str| {
        let format_row = |index: usize| {
            ["id", "name", "rating", "opened", "about"].map(|key| records[index][key].to_string()).join(delimiter)
        };
        format!(
            "{}\n{}",
            ["id", "name", "rating", "opened", "about"].join(delimiter),
            build_lines(records.len(), format_row)
        )
    };
    let variants = [
        format!("\u{FEFF}{}", pretty.replace('\n', "\r\n")),
        build_lines(records.len(), |index| records[index].to_string()),
        minified[..minified.len() - 700].to_owned(),
        format!("HTTP/1.1 200 OK\nContent-Type: application/json\n\n{minified}"),
        format!("Result: {minified}"),
        format!(r#"{{"total":120,"data":{{"items":{minified}}}}}"#),
        format_read_result("shops.json", &pretty),
        format_table(","),
        format!("Shops\nExported on Monday, by us\n\n{}", format_table(",")),
        format_table(";").replace('\n', "\r\n"),
        format_table(",").replace('\n', "\r"),
        pretty.replace('\n', "\r"),
        format_read_result(
            "shops.csv",
            &format_table(",")
                .replace(" and a good many other", ";a;good;many;more;other;fine")
                .replace('"', "")
                .replace("besides,", "besides"),
        ),
        format_read_result("shops.csv", &format_table(",")),
        minified,
        pretty,
    ];
    for text in variants {
        assert_confident_excerpt(&text, "When was shop 5077 opened?", ContentFormat::Json, "2020-06-24T08:00:00Z");
        let overview = shrink_text(&text, "Which has the highest rating?", 0.2);
        assert!(
            overview.text.contains("rating 0.0 to 9.5")
                && overview.text.contains(&format!("shop-{}", generate_word(61))),
            "{}",
            overview.text
        );
    }
}

#[test]
fn nested_json_excerpt_keeps_path_and_record_count() {
    let text = format!(r#"{{"total":120,"data":{{"items":{}}}}}"#, serde_json::to_string(&build_records()).unwrap());
    let excerpt = shrink_text(&text, "What does user7 own?", 0.1).text;
    assert!(excerpt.contains(r#"[shape: 120 records in "items", with keys id, name, owner, rating, opened, about; ranges: id 5000 to 5119, rating 0.0 to 9.5]"#));
    assert!(excerpt.contains(r#"{"total":120,"data":{"items":["#) && excerpt.ends_with("]}}"), "{excerpt}");
    assert_eq!(excerpt.matches(r#""owner":{"login":"user7","#).count(), 3);
}

#[test]
fn prose_in_json_string_is_searched() {
    let text = serde_json::json!({ "title": "Guide", "content": build_prose() }).to_string();
    assert!(shrink_text(&text, TIMEOUT_TASK, 0.2).text.contains("ninety seconds"));
}

#[test]
fn prose_lookup_matches_with_any_line_ending_or_frame() {
    let prose = build_prose();
    let page = format!("Fetched https://example.test/a.php (HTTP 200)\n\n{prose}");
    for text in [
        prose.replace('\n', "\r\n"),
        format!("\u{FEFF}{prose}"),
        prose.replace('\n', " "),
        format_read_result("a.md", &prose),
        page,
    ] {
        assert_confident_excerpt(&text, TIMEOUT_TASK, ContentFormat::Prose, PROSE_ANSWER);
    }
    assert_eq!(shrink_text(&prose, TIMEOUT_TASK, 0.2).text.matches("## Part").count(), 10);
}

#[test]
fn markdown_excerpt_keeps_table_header_and_code_fences() {
    let table = format!(
        "| Plan | Seats |\n|---|---|\n{}",
        build_lines(200, |index| format!("| {} | {index} |", generate_word(index + 500)))
    );
    let code = format!("```sh\n{}```\n", build_lines(200, |index| format!("run --{}", generate_word(index + 900))));
    let text = format!("{}\n{table}\n{code}\n{}", build_prose(), build_prose());
    let excerpt = extract_and_check(
        &text,
        &build_request("a.md", &format!("{} and {}", generate_word(600), generate_word(1000))),
        0.05,
    )
    .unwrap()
    .text;
    assert!(
        excerpt.contains("| Plan | Seats |\n|---|---|\n")
            && excerpt.contains(&format!("| {} | 100 |", generate_word(600)))
    );
    assert!(excerpt.contains(&format!("run --{}", generate_word(1000))));
    assert_eq!(excerpt.matches("```").count(), 2);
}

#[test]
fn search_excerpt_lists_every_file_with_count_and_lines() {
    let excerpt = shrink_text(&build_grep_result(), &format!("Where is parse_{} called?", generate_word(100)), 0.4);
    assert_eq!((excerpt.kind, excerpt.is_confident), (ContentFormat::Search, false));
    assert!(excerpt.text.contains(&format!("Line 42: let value = parse_{}(", generate_word(100))));
    assert!((0..20).all(|index| excerpt.text.contains(&format!("src/{}.rs", generate_word(index)))));
    assert!(
        excerpt.text.contains(&format!("src/{}.rs (12) 2,12,22,32,42,52,62,72,82,92,102,112", generate_word(19))),
        "{}",
        excerpt.text
    );
}

#[test]
fn diff_excerpt_keeps_file_headers_and_matching_hunk() {
    let task = format!("old_{}", generate_word(32));
    assert_confident_excerpt(
        &build_diff(),
        &task,
        ContentFormat::Diff,
        &format!("-    {task}();\n+    new_{}();", generate_word(32)),
    );
    assert_eq!(shrink_text(&build_diff(), &task, 0.2).text.matches("diff --git").count(), 20);
}

#[test]
fn section_named_in_task_is_fully_shown() {
    let steps = build_lines(12, |index| {
        format!("Then copy the {} folder to its place and restart.\n", generate_word(index + 700))
    });
    let text = build_prose().replace("## Part nuloka", &format!("## Installing a plugin\n\n{steps}## Part nuloka"));
    assert_confident_excerpt(&text, "How do I install a plugin?", ContentFormat::Prose, &steps);
}

#[test]
fn short_text_excerpt_fits_keep_ratio() {
    let text = format_read_result("a.py", &build_python_source()[..300]);
    assert!((10..95).all(|percent| shrink_text(&text, "total", f64::from(percent) / 100.0).text.len() * 100
        <= text.len() * percent as usize));
}

#[test]
fn record_lookup_shows_only_the_matching_record() {
    let text = serde_json::to_string(&build_records()).unwrap();
    let excerpt = shrink_text(&text, "When was shop 5077 opened?", 0.25).text;
    assert!(excerpt.lines().next().unwrap().contains("KB, the only match; fetch"));
    assert!(excerpt.contains(": 77 records]") && excerpt.contains(": 42 records]"), "{excerpt}");
    assert_eq!(excerpt.matches(r#""id":"#).count(), 1);
    assert!(shrink_text(&text, "What does user7 own?", 0.25).text.contains("KB, all 3 matches; fetch"));
    assert!(shrink_text(&text, "Which is the best?", 0.25).text.contains("KB, best guesses; fetch"));
}

#[test]
fn changelog_url_without_extension_is_detected_as_prose() {
    let format_release = |index: usize| {
        format!(
            "## 1.{index}.0\n\n* Fix `{0}()`,\n  * for {0};\n* deps: {1}@2.{index}\n",
            generate_word(index),
            generate_word(index + 300)
        )
    };
    let changelog = build_lines(200, format_release);
    for text in [format!("Fetched https://example.test/changelog (HTTP 200)\n\n{changelog}"), changelog] {
        assert_confident_excerpt(
            &text,
            &format!("When was {} in deps?", generate_word(450)),
            ContentFormat::Prose,
            "## 1.150.0\n",
        );
    }
}

#[test]
fn chinese_question_matches_identifiers_in_english_page() {
    let option =
        "### `redact`\n\nHides values.\n\n* `censor`: what is written in their place.\n  Default: `'[Redacted]'`\n\n";
    let page =
        build_prose().replace("service", "pino service").replace("## Part nuloka", &format!("{option}## Part nuloka"));
    assert_confident_excerpt(
        &page,
        "pino 的 redact 选项默认的 censor 是什么？",
        ContentFormat::Prose,
        "Default: `'[Redacted]'`",
    );
    assert!(!shrink_text(&page, "pino 怎么隐藏密码？", 0.25).is_confident);
}

#[test]
fn empty_or_unmatched_task_shows_lines_labelled_best_guesses() {
    let yaml = build_lines(900, |index| format!("{}: {index}", generate_word(index)));
    let script = build_lines(900, |index| format!("print({index})"));
    let json = serde_json::to_string(&build_records()).unwrap();
    let wrapped = serde_json::json!({ "content": build_prose() }).to_string();
    for text in [
        build_prose(),
        build_log(),
        json,
        wrapped,
        build_diff(),
        build_grep_result(),
        format_read_result("a.py", &build_python_source()),
        format_read_result("b.py", &script),
        format_read_result("a.yml", &yaml),
        "x".repeat(20_000),
    ] {
        for task in ["", "quokka"] {
            let excerpt = shrink_text(&text, task, 0.25).text;
            let shown_percent: usize = excerpt.split('%').next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
            assert!(shown_percent >= 5 && excerpt.contains(", best guesses;"), "{excerpt}");
        }
    }
}

#[test]
fn path_with_brackets_does_not_terminate_inline_marker() {
    let text = build_grep_result()
        .replace("src/", "app/[id]/")
        .replace('\n', "\r")
        .replacen("\r\r", "\n\n", 1)
        .replace("\r\r", "\r");
    assert!(shrink_text(&text, &generate_word(100), 0.35).text.contains(&generate_word(100)));
}
