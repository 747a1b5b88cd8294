//! Log excerpts show failures with their causes, and logs are distinguished from other line-oriented text.

use dsh_tool_offload::extract::excerpt::with_parsed_result;
use dsh_tool_offload::extract::formats::ContentFormat;

use crate::invariants::build_request;
use crate::samples::*;

#[test]
fn log_failure_is_shown_with_any_line_ending_or_prefix() {
    let log = build_log();
    let variants = [
        log.replace('\n', "\r\n"),
        format!("\u{FEFF}{log}"),
        map_lines(&log, |line| format!("\x1b[1;31m{line}\x1b[0m")),
        map_lines(&log, |line| format!("2026-03-04T05:06:07.1234567Z {line}")),
        map_lines(&log, |line| format!("[05:06:07] {line}")),
        format!("{}done\n{log}", build_lines(400, |step| format!("Downloading {}%", step / 4)).replace('\n', "\r")),
        log.replace('\n', " "),
        format_read_result("build.log", &log),
        log,
    ];
    for text in variants {
        let excerpt = shrink_text(&text, BUILD_FAILURE_TASK, 0.2);
        assert!(excerpt.text.contains(LOG_FAILURE) && excerpt.text.contains("case_899"), "{}", excerpt.text);
    }
}

#[test]
fn gap_marker_counts_similar_log_lines() {
    let text = format!("{}fatal: disk full\n", build_lines(2000, |index| format!("copied block {index} of the image")));
    let excerpt = shrink_text(&text, BUILD_FAILURE_TASK, 0.05).text;
    let (range, count) =
        excerpt.split_once("[… 1-").unwrap().1.split_once(" similar lines]").unwrap().0.split_once(": ").unwrap();
    assert_eq!(range, count);
}

#[test]
fn compiler_output_is_detected_as_log() {
    let warnings =
        build_lines(400, |index| format!("src/{}.c:{index}:7: warning: unused variable", generate_word(index)));
    assert_confident_excerpt(
        &format!("{warnings}collect2: fatal error: cannot find ld\nmake: *** Error 1"),
        BUILD_FAILURE_TASK,
        ContentFormat::Log,
        "collect2: fatal",
    );
}

#[test]
fn access_log_excerpt_shows_every_502_response() {
    let format_row = |index: usize| {
        format!(
            "10.0.0.{} \"GET /items/{index}\" {} {}",
            index % 9,
            if index % 100 == 7 { 502 } else { 200 },
            index % 400
        )
    };
    let excerpt = shrink_text(&build_lines(2000, format_row), "Which requests failed?", 0.25);
    assert_eq!(excerpt.text.matches("\" 502 ").count(), 20);
}

#[test]
fn rare_line_without_error_keyword_is_shown() {
    let line_generators: [fn(usize) -> String; 3] = [
        |index| format!("copied block {index} of the image"),
        |index| format!("   Compiling {} v1.{index}.0", generate_word(index)),
        |index| format!("'src/{0}.png' -> 'dist/{0}.png'", generate_word(index)),
    ];
    for cause in ["cp: No space left on device", "Your licence lapsed yesterday", "Evicted", "磁盘配额已用完"] {
        for generate_line in line_generators {
            let text = build_lines(800, |index| if index == 300 { cause.to_owned() } else { generate_line(index) });
            let text = format!("{text}Error: Process completed with exit code 1.");
            assert_confident_excerpt(&text, BUILD_FAILURE_TASK, ContentFormat::Log, cause);
        }
    }
}

#[test]
fn log_with_rare_lines_or_failures_over_budget_is_not_confident() {
    let unique_lines = build_lines(500, |index| {
        format!("{} {} {}", generate_word(3 * index), generate_word(3 * index + 1), generate_word(3 * index + 2))
    });
    let failure_lines = build_lines(500, |index| format!("FAIL src/{}.test.ts", generate_word(index)));
    for text in [unique_lines, failure_lines] {
        assert!(!shrink_text(&format!("{text}error: it stopped"), BUILD_FAILURE_TASK, 0.25).is_confident);
    }
}

#[test]
fn json_test_events_keep_failing_test_output() {
    let format_test_events = |index: usize| {
        let format_event = |action: &str, extra_fields: &str| {
            format!(
                r#"{{"Time":"2026-01-02T03:04:05Z","Action":"{action}","Package":"shop","Test":"Test{index}"{extra_fields}}}"#
            )
        };
        let format_output_event = |text: &str| format_event("output", &format!(r#","Output":"{text}\n""#));
        let mut events = vec![format_event("run", ""), format_output_event(&format!("=== RUN   Test{index}"))];
        events.extend(match index {
            31 => vec![
                format_output_event("    cart_test.go:18: got 3, want 4"),
                format_output_event("--- FAIL: Test31 (0.00s)"),
                format_event("fail", ""),
            ],
            _ => vec![format_output_event(&format!("--- PASS: Test{index} (0.00s)")), format_event("pass", "")],
        });
        events.join("\n")
    };
    assert_confident_excerpt(
        &build_lines(80, format_test_events),
        "Why does the test fail?",
        ContentFormat::Log,
        "got 3, want 4",
    );
}

#[test]
fn question_unrelated_to_logged_error_is_not_confident() {
    let text = build_lines(900, |index| {
        if index == 400 { "ERROR cache is cold".to_owned() } else { format!("INFO served page {index}") }
    });
    for task in [
        "What password policy applies?",
        "Which fixtures are loaded?",
        "Who is the testator?",
        "Make a table of the pages",
        "Fix the slow endpoint",
        "What is the error rate?",
    ] {
        assert!(!shrink_text(&text, task, 0.25).is_confident, "{task}");
    }
    assert!(!shrink_text(&build_log(), "Which test is the slowest?", 0.25).is_confident);
}

#[test]
fn time_in_task_selects_lines_with_that_timestamp() {
    for timestamp_template in ["{} ", "[{}] ", "2026-03-04T{}.123Z ", "2026-03-04 {},123 "] {
        let format_line = |index: usize| {
            let event =
                if index % 20 == 2 { format!("ERROR job {index} failed") } else { format!("INFO job {index} done") };
            timestamp_template.replace("{}", &format!("{}:{:02}:07", 6 + index / 60, index % 60)) + &event
        };
        let text = build_lines(900, |index| format_line(index + 240));
        for (task, expected_text) in
            [("What failed at 14:42?", "ERROR job 522 failed"), ("What happened at 14:32?", "INFO job 512 done")]
        {
            let excerpt = shrink_text(&text, task, 0.1).text;
            assert!(excerpt.contains(expected_text), "{task}\n{excerpt}");
        }
    }
}

#[test]
fn csv_with_timestamp_column_is_detected_as_records() {
    let rows = build_lines(900, |index| {
        format!("2026-03-04 10:{:02}:{:02},{},{}.5", index / 60, index % 60, 7000 + index, index % 30)
    });
    let page = format!("Fetched https://example.test/readings (HTTP 200)\n\ntime,meter,volts\n{rows}");
    assert_confident_excerpt(&page, "When was meter 7512 read?", ContentFormat::Json, "10:08:32,7512,2.5");
}

#[test]
fn assertion_is_shown_despite_captured_warnings() {
    let warnings = build_lines(120, |index| {
        format!(
            "WARNING  shop.rates:rates.py:31 Failed to refresh {} from {}",
            generate_word(index),
            generate_word(index + 200)
        )
    });
    let failure =
        "____ test_total ____\n\n    def test_total():\n>       assert total() == 40\nE       assert 39 == 40\n";
    let text = format!("{failure}---- Captured log call ----\n{warnings}==== 1 failed in 0.31s ====");
    for keep_ratio in [0.1, 0.25] {
        let excerpt = shrink_text(&text, "Why does the test fail?", keep_ratio).text;
        assert!(excerpt.contains(failure), "{excerpt}");
    }
}

#[test]
fn error_between_progress_bar_frames_is_shown() {
    for redraw in ["\r\x1b[2K", "\r"] {
        let format_frame = |index: usize| {
            if index == 350 {
                "Error: checksum of layer 3 differs".to_owned()
            } else {
                format!("Downloading {}% [{index}/700]", index / 7)
            }
        };
        let text: String = (0..700).map(|index| format!("{redraw}{}", format_frame(index))).collect();
        assert_confident_excerpt(&text, BUILD_FAILURE_TASK, ContentFormat::Log, "Error: checksum of layer 3 differs");
    }
}

#[test]
fn is_log_is_true_for_logs_and_false_for_listings() {
    let is_log = |format_line: &dyn Fn(usize) -> String| {
        with_parsed_result(&build_lines(300, format_line), &build_request("", ""), |source| source.content.is_log())
            .unwrap()
    };
    let logs: [&dyn Fn(usize) -> String; 8] = [
        &|index| format!("   Compiling {} v1.{index}.0", generate_word(index)),
        &|index| format!("test {} ... ok", generate_word(index)),
        &|index| format!("tests/a.py::test_{index} PASSED [ 4%]"),
        &|index| format!("2026-03-04 05:06:07 served {index}"),
        &|index| format!("10.0.0.1 - - [04/Mar/2026:05:06:07 +0000] \"GET /{index} HTTP/1.1\" 200 5"),
        &|index| format!("src/{}.go:{index}:2: unused result (errcheck)", generate_word(index)),
        &|index| format!(r#"{{"level":"info","time":{index},"msg":"served"}}"#),
        &|index| if index == 299 { "3 passed, 1 failed".to_owned() } else { generate_word(index) },
    ];
    let listings: [&dyn Fn(usize) -> String; 7] = [
        &|index| format!("./src/errors/{}.rs", generate_word(index)),
        &|index| format!("-rw-r--r-- 1 kim staff {index} Mar  4 05:06 {}.log", generate_word(index)),
        &|index| format!("{:07x} Fix 2 errors that FAILED the build", 0xabc_def0 + index),
        &|index| {
            [format!("commit {:040x}", index + 1), "Author: Kim".to_owned(), "    Fixing the ERROR page".to_owned()]
                [index % 3]
                .clone()
        },
        &|index| format!("LOG_{}=DEBUG", generate_word(index).to_uppercase()),
        &|index| format!("{:<20} 1.{index}.0", generate_word(index)),
        &|index| format!("pod-{index}   1/1   Running   0   4d"),
    ];
    assert_eq!(logs.map(is_log), [true; 8]);
    assert_eq!(listings.map(is_log), [false; 7]);
}

/// Builds a service log with each of `events` at its line index.
fn build_service_log(events: &[(usize, &str)]) -> String {
    build_lines(900, |index| match events.iter().find(|event| event.0 == index) {
        Some(event) => format!("10:00:00 {}", event.1),
        None => format!("10:00:00 INFO req=r{index} GET /cart took {}ms", index % 70),
    })
}

#[test]
fn log_lookup_shows_lines_with_same_id_and_rare_lines() {
    let text = build_service_log(&[
        (100, "INFO req=f3a9 GET /cart user=dana"),
        (300, "INFO req=f3a9 GET /cart took 999ms"),
        (600, "INFO her account was closed"),
    ]);
    for expected_text in ["took 999ms", "account was closed"] {
        assert_confident_excerpt(&text, "What happened to dana?", ContentFormat::Log, expected_text);
    }
}

#[test]
fn failure_excerpt_includes_last_repeated_warning() {
    let warnings: Vec<String> = (0..8).map(|step| format!("WARN heap at {}%", 90 + step)).collect();
    let mut events: Vec<(usize, &str)> = (50..).step_by(50).zip(warnings.iter().map(String::as_str)).collect();
    events.push((890, "ERROR worker exited"));
    assert_confident_excerpt(
        &build_service_log(&events),
        "Why did the worker crash?",
        ContentFormat::Log,
        "heap at 97%",
    );
}

#[test]
fn fix_request_is_confident_only_for_failures() {
    let text = build_log().replace("0 ... ok", "0 ... warning: slow");
    for task in ["Fix the build", "Fix the failing unit tests", "修复测试"] {
        assert!(shrink_text(&text, task, 0.25).is_confident, "{task}");
    }
    for task in ["Fix the build warnings", "Fix the slow tests", "修复测试警告"] {
        assert!(!shrink_text(&text, task, 0.25).is_confident, "{task}");
    }
}

#[test]
fn pytest_lookup_includes_all_stack_frames_of_the_test() {
    let frames = build_lines(5, |index| format!("_ _ _ _ _ _ _ _\nlib.py:{index}: in load\n    return load(text)"));
    let report = format!("____ test_load ____\n{frames}lib.py:9: in load\n==== warnings ====\n");
    assert_confident_excerpt(
        &format!("{report}{}", build_log()),
        "What happened to test_load?",
        ContentFormat::Log,
        "lib.py:9: in load",
    );
}

#[test]
fn linter_diagnostics_are_detected_as_log() {
    let format_diagnostic =
        |line: usize| format!("  {line}:3  warning  Unexpected var, use let or const instead of that  no-var");
    let text =
        build_lines(40, |index| format!("src/{}.js\n{}", generate_word(index), build_lines(12, format_diagnostic)));
    assert_eq!(shrink_text(&text, BUILD_FAILURE_TASK, 0.25).kind, ContentFormat::Log);
}

#[test]
fn matched_line_includes_its_multiline_entry() {
    let format_entry = |index: usize| {
        format!(
            "Start: day {index}\nRoom: a\nSeats: b\nHost: N{}\nKind: c\nState: d\nEnd: night {index}",
            generate_word(index)
        )
    };
    for expected_text in ["Start: day 77\n", "End: night 77\n"] {
        assert_confident_excerpt(
            &build_lines(200, format_entry),
            &format!("When is N{}?", generate_word(77)),
            ContentFormat::Log,
            expected_text,
        );
    }
}
