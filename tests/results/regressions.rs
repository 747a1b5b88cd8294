//! Bugs that users of similar tools have reported. `shrink_text` also checks that every gap is marked and recallable.

use dsh_tool_offload::extract::formats::ContentFormat;
use dsh_tool_offload::markers::{GapRange, find_gap_ranges};

use crate::samples::*;

#[test]
fn omitted_line_is_covered_by_a_gap_marker() {
    let text = build_lines(2000, |index| format!("KEY_{index}=value{index}"));
    assert!(shrink_text(&text, "Is KEY_31 set?", 0.1).text.contains("KEY_31=value31\n"));

    let excerpt = shrink_text(&text, "Is KEY_1500 set?", 0.1).text;
    assert!(!excerpt.contains("KEY_31="));
    assert!(find_gap_ranges(&excerpt).any(|gap| matches!(gap, GapRange::Lines(..=32, 32..))), "{excerpt}");
    assert!(!shrink_text(&text.replace("KEY_31=value31\n", ""), "Is KEY_31 set?", 0.1).is_confident);
}

#[test]
fn search_rows_keep_their_line_numbers() {
    let rows = ["Line 12: def needle(a):", "Line 40:     needle(1)", "Line 77:     return needle"];
    let text = build_grep_result().replace("src/lokaka.rs", &format!("a.py\n{}\n\nsrc/lokaka.rs", rows.join("\n")));
    assert!(shrink_text(&text, "Where is needle used?", 0.3).text.contains(&format!("a.py\n{}\n", rows.join("\n"))));
}

#[test]
fn guard_clause_is_followed_by_its_body_or_a_gap_marker() {
    let guards = ["missing", "locked", "expired"]
        .map(|state| format!("    if user.is_{state}():\n        return refuse_with_a_long_explanation(user)\n"));
    let text = format_read_result(
        "a.py",
        &format!("{}def allow(user):\n{}    return grant(user)\n", build_python_source(), guards.concat()),
    );
    let mut guard_count = 0;
    for percent in 2..30 {
        let excerpt = shrink_text(&text, "is_missing is_locked is_expired", f64::from(percent) / 100.0).text;
        for (_, next_line) in excerpt.lines().zip(excerpt.lines().skip(1)).filter(|(line, _)| line.contains("if user."))
        {
            assert!(next_line.contains("return refuse") || next_line.starts_with("[… "), "{excerpt}");
            guard_count += 1;
        }
    }
    assert!(guard_count > 30);
}

#[test]
fn shell_grep_output_is_detected_as_search() {
    let with_context = build_lines(600, |index| match index % 21 {
        0 => format!("a.py:{index}:def check_{}():", generate_word(index)),
        20 => "--".to_owned(),
        _ => format!("a.py-{index}-    if not ok: raise Error({index})"),
    });
    let one_file = build_lines(600, |index| format!("{index}:Foo::{}(a:b)", generate_word(index)));
    for (text, expected_row) in [
        (with_context, format!("\na.py:420:def check_{}():\n", generate_word(420))),
        (one_file, format!("\n420:Foo::{}(a:b)\n", generate_word(420))),
    ] {
        let excerpt = shrink_text(&text, &generate_word(420), 0.25);
        assert_eq!(excerpt.kind, ContentFormat::Search);
        assert!(excerpt.text.contains(&expected_row), "{}", excerpt.text);
    }
}

#[test]
fn single_test_failure_is_shown_with_exit_code() {
    let build_pass_lines = |first_index: usize| {
        build_lines(250, |index| format!("PASS src/{}.test.ts", generate_word(first_index + index)))
    };
    let text = format!(
        "{}FAIL src/cart.test.ts\n  SyntaxError: Unexpected token (4:2)\n{}[exit code: 127]",
        build_pass_lines(0),
        build_pass_lines(250)
    );
    let excerpt = shrink_text(&text, "Do the tests pass?", 0.1).text;
    assert!(excerpt.contains("FAIL src/cart.test.ts\n  SyntaxError: Unexpected token (4:2)\n"));
    assert!(excerpt.ends_with("\n[exit code: 127]"));
}

#[test]
fn error_is_shown_despite_package_names_containing_error() {
    let failure = "E: Unable to locate package libfoo-dev";
    let names = ["liberror-perl", "libgpg-error0", "error-ex@1.3.2", "http-errors", "failure_derive", "src/error.c"];
    let text = build_lines(1500, |index| {
        if index == 200 {
            failure.to_owned()
        } else {
            format!("Unpacking {} for {}", names[index % 6], generate_word(index))
        }
    });
    assert!(shrink_text(&text, "Why did the install fail?", 0.03).text.contains(failure));
}

#[test]
fn shown_lines_keep_their_bom_tabs_and_trailing_spaces() {
    let text = format_read_result("a.md", &format!("\u{FEFF}# Title \n\n{}\n\t- quota\tlimit  \n", build_prose()));
    let excerpt = shrink_text(&text, "What is the quota limit?", 0.2).text;
    assert!(excerpt.contains("\n1: \u{FEFF}# Title \n") && excerpt.contains(": \t- quota\tlimit  \n"));
}

#[test]
fn config_blocks_are_not_collapsed_as_similar() {
    let config =
        build_lines(100, |index| format!("server {{\n  listen {};\n  root /srv/site{index};\n}}", 8000 + index));
    for path in ["sites.conf", "sites.log", "sites"] {
        let excerpt = shrink_text(&format_read_result(path, &config), "Change the port of site50", 0.25).text;
        assert!(excerpt.contains("listen 8050;") && !excerpt.contains("similar"), "{excerpt}");
    }
}

#[test]
fn chinese_and_japanese_queries_match_unspaced_text() {
    let chinese = format!("{0}连接的超时配置默认是三十秒。{0}", "系统启动之后会读取全部模块并且依次加载。".repeat(150));
    let japanese = format!(
        "{0}タイムアウトの設定は三十秒です。{0}",
        "起動するとすべてのモジュールを順番に読み込みます。".repeat(150)
    );
    for (text, task) in [(chinese, "超时配置"), (japanese, "タイムアウトの設定")] {
        let excerpt = shrink_text(&text, task, 0.1);
        assert!(excerpt.is_confident && excerpt.text.contains("三十秒"), "{}", excerpt.text);
    }
}

/// Slicing inside a character would panic, so this checks that gaps fall within multi-byte text, at every alignment.
#[test]
fn long_line_gaps_are_at_character_boundaries() {
    for prefix in ["", "a", "ab", "abc"] {
        let line = format!("{prefix}{}", "错误🙂".repeat(900));
        for text in [format!("[\"{line}\"]"), line.clone()] {
            for percent in (15..60).step_by(9) {
                let excerpt = shrink_text(&text, &line, f64::from(percent) / 100.0).text;
                let gap_boundaries = find_gap_ranges(&excerpt)
                    .flat_map(|gap| if let GapRange::Bytes(start, end) = gap { vec![start, end] } else { Vec::new() });
                let gap_boundaries: Vec<usize> =
                    gap_boundaries.filter(|&offset| 0 < offset && offset < text.len()).collect();
                assert!(excerpt.contains("错误🙂") && !gap_boundaries.is_empty(), "{excerpt}");
                assert!(gap_boundaries.into_iter().all(|offset| text.is_char_boundary(offset)));
            }
        }
    }
}
