//! An excerpt is confident only if it contains all text that the task requires.

use dsh_tool_offload::extract::formats::ContentFormat;

use crate::samples::*;

fn assert_not_confident(text: &str, tasks: &[&str]) {
    for task in tasks {
        let excerpt = shrink_text(text, task, 0.25);
        assert!(!excerpt.is_confident && excerpt.text.contains(", best guesses;"), "{task}\n{}", excerpt.text);
    }
}

/// Formats `row_count` rows from `build_row` as JSON, JSON Lines, CSV, a Markdown table and aligned columns.
fn build_table_formats(row_count: usize, columns: [&str; 3], build_row: impl Fn(usize) -> [String; 3]) -> [String; 5] {
    let format_object = |index: usize| {
        let pairs = columns.iter().zip(build_row(index)).map(|(key, cell)| {
            format!("\"{key}\":{}", if cell.parse::<f64>().is_ok() { cell } else { format!("\"{cell}\"") })
        });
        format!("{{{}}}", pairs.collect::<Vec<_>>().join(","))
    };
    let format_table = |delimiter: &str| build_lines(row_count, |index| build_row(index).join(delimiter));
    [
        format!("[{}]", build_lines(row_count, format_object).trim_end().replace('\n', ",")),
        build_lines(row_count, format_object),
        format!("{}\n{}", columns.join(","), format_table(",")),
        format!(
            "| {} |\n|---|---|---|\n{}",
            columns.join(" | "),
            map_lines(&format_table(" | "), |line| format!("| {line} |"))
        ),
        format!("{}\n{}", columns.join("   "), format_table("   ")),
    ]
}

#[test]
fn ranking_bound_and_count_questions_are_not_confident() {
    let build_store_row = |index: usize| {
        let name = match index {
            7 => "Germany".to_owned(),
            8 => "10 nearest stores".to_owned(),
            _ if index % 40 == 9 => format!("wireless mice {}", generate_word(index)),
            _ => generate_word(index),
        };
        [name, (index * 37 % 300).to_string(), (index * 11 % 100).to_string()]
    };
    #[rustfmt::skip]
    let tasks = [
        "the 10 nearest stores by distance", "Show the 10 nearest stores by distance", "wireless mice over 50 in price",
        "Which wireless mice have a price > 50?", "Which are larger than Germany?", "Which exceed Germany in distance?",
        "List those with a price from 10 to 20", "What is the average price?", "How many wireless mice are there?",
        "Which are not Germany?", "What is Germany's rank by price?", "What comes after Germany?",
        "Does Germany have a higher price?", "Does any store beat Germany on price?", "Is Germany cheap?", "Who prices Germany?", "Find the price totals",
        "Which has a price exceeding Germany's?", "What is the price of Germany? Is it cheap?", "Who has Germany's price?",
        "What is the spread of Germany's price?", "What is in row 259?", "259 行是什么？", "Germany 的 price 是谁的？",
        "Show the name and the price", "哪些比 Germany 大？", "distance 最小的 10 个是哪些？", "price 在 10 到 20 的有哪些？",
    ];
    for text in build_table_formats(600, ["name", "distance", "price"], build_store_row) {
        assert_not_confident(&text, &tasks);
        assert!(shrink_text(&text, "What is the price of Germany?", 0.25).is_confident, "{}", &text[..80]);
    }
}

#[test]
fn full_text_task_is_not_confident() {
    let build_day_row = |index: usize| {
        let remark = if index == 50 {
            "sort import rows SQLite sorted.csv CSV fix spelling plot chart".to_owned()
        } else {
            generate_word(index)
        };
        [format!("2020-{index}"), (index % 9).to_string(), remark]
    };
    #[rustfmt::skip]
    let tasks = [
        "Sort the rows by wind into sorted.csv", "Import this CSV into SQLite", "Fix the spelling in this doc", "Plot a chart of wind",
        "Can you plot a chart?", "Could you import the rows into SQLite?", "把 rows 导入 SQLite",
    ];
    for text in build_table_formats(900, ["date", "wind", "remark"], build_day_row)
        .into_iter()
        .chain([build_prose().replace("ninety", "sort rows wind import CSV SQLite spelling plot chart")])
    {
        assert_not_confident(&text, &tasks);
    }
}

#[test]
fn truncated_result_has_partial_shape_summary() {
    let build_player_row = |index: usize| [generate_word(index), (index * 7 % 1000).to_string(), "red".to_owned()];
    let [array, json_lines, csv, ..] = build_table_formats(400, ["name", "score", "team"], build_player_row);
    let format_truncated_read = |path: &str, text: &str| {
        format_read_result(path, text).replace("(End of file - total", "(Output capped. Showing lines 1-400 of")
    };
    for text in [
        format_truncated_read("a.jsonl", &json_lines),
        format_truncated_read("a.csv", &csv),
        array[..array.len() - 9].to_owned(),
    ] {
        let excerpt = shrink_text(&text, "Who has the highest score?", 0.25);
        assert!(
            !excerpt.is_confident
                && excerpt.text.contains("[shape: partial: ")
                && excerpt.text.contains("ranges in this part: score 0 to"),
            "{}",
            excerpt.text
        );
    }
    assert!(
        shrink_text(&format_read_result("a.csv", &csv), "Who has the highest score?", 0.25)
            .text
            .contains("[shape: 400 records; ranges: score 0 to")
    );
}

#[test]
fn task_with_unmatched_clause_is_not_confident() {
    let manual = build_prose();
    assert_confident_excerpt(&manual, "What is the retry timeout on mobile?", ContentFormat::Prose, PROSE_ANSWER);
    assert_not_confident(
        &manual,
        &[
            "What is the retry timeout on mobile, and how do I pay?",
            "What is the retry timeout on mobile? Also, who maintains it?",
            "What is the retry timeout on mobile, and is it encrypted?",
            "Tell me the retry timeout on mobile and the licence",
            "What is the retry timeout on Android?",
            "What is the retry timeout on mobile? What about clients?",
            "What is the retry timeout on mobile, and what is in this file?",
            "And the retry timeout on mobile?",
        ],
    );
    let json = serde_json::to_string(&build_records()).unwrap();
    assert_not_confident(
        &json,
        &[
            "When was shop 5077 opened, and which shops are closed?",
            "When were 5077 and 9999 opened?",
            "5077 是什么，它的市还有哪些店？",
        ],
    );
    let excerpt = shrink_text(&json, "When was 5003 opened, and what is the rating of 5077?", 0.25);
    assert!(excerpt.is_confident && excerpt.text.contains(":5003,") && excerpt.text.contains(":5077,"));
}

#[test]
fn excerpt_is_confident_only_if_all_matches_fit() {
    let build_text = |interval: usize| {
        build_lines(300, |index| {
            let remark = if index % interval == 3 { " It obeys MAX_HOPS too." } else { "" };
            format!(
                "The {} service keeps its records near the store, and starts by itself.{remark}\n",
                generate_word(index)
            )
        })
    };
    let sparse_excerpt = shrink_text(&build_text(50), "Where is MAX_HOPS used?", 0.25);
    assert!(
        sparse_excerpt.is_confident
            && sparse_excerpt.text.matches("MAX_HOPS").count() == 6
            && sparse_excerpt.text.contains("all 6 matches")
    );
    assert_not_confident(&build_text(4), &["Where is MAX_HOPS used?", "Which service obeys MAX_HOPS?"]);
}

#[test]
fn coincidental_match_in_one_record_is_not_confident() {
    let build_product_row = |index: usize| {
        [
            if index == 5 { "spare products".to_owned() } else { generate_word(index) },
            (index % 2).to_string(),
            "x".to_owned(),
        ]
    };
    for text in build_table_formats(900, ["name", "discontinued", "note"], build_product_row) {
        assert_not_confident(&text, &["Which products are discontinued?"]);
    }
}

#[test]
fn empty_or_unmatched_task_is_not_confident() {
    let json = serde_json::to_string(&build_records()).unwrap();
    for text in [build_prose(), build_log(), json, build_diff()] {
        for task in [
            "",
            "continue",
            "Who painted the ceiling?",
            "移动端的重试超时是多少？构建为什么失败？",
            "Summarise the retry timeout failure on mobile",
        ] {
            assert!(!shrink_text(&text, task, 0.25).is_confident, "{task} on {}", &text[..40]);
        }
    }
    assert!(
        !shrink_text(&build_lines(900, |index| format!("test case_{index} ... ok")), BUILD_FAILURE_TASK, 0.25)
            .is_confident
    );
}

#[test]
fn matched_record_includes_linked_records() {
    let build_person_row =
        |index: usize| [(index + 1).to_string(), format!("N{}", generate_word(index)), (index / 3 + 1).to_string()];
    for text in &build_table_formats(900, ["id", "name", "boss"], build_person_row)[..3] {
        let excerpt = shrink_text(text, &format!("What is the boss of N{} called?", generate_word(200)), 0.25);
        let shown_indices: Vec<usize> =
            (0..900).filter(|&index| excerpt.text.contains(&generate_word(index))).collect();
        assert!(excerpt.is_confident);
        assert_eq!(shown_indices, [66, 200, 600, 601, 602]);
    }

    let build_array =
        |build_record: &dyn Fn(usize) -> serde_json::Value| (0..200).map(build_record).collect::<Vec<_>>();
    let shop = serde_json::json!({
        "users": build_array(&|index| serde_json::json!({ "id": index, "name": format!("N{}", generate_word(index)) })),
        "goods": build_array(&|index| serde_json::json!({ "sku": format!("g{index}"), "title": generate_word(index + 500) })),
        "sales": build_array(&|index| serde_json::json!({ "id": 7000 + index, "user": index, "sku": format!("g{}", 199 - index) })),
    });
    assert_confident_excerpt(
        &shop.to_string(),
        &format!("What did N{} buy?", generate_word(20)),
        ContentFormat::Json,
        &generate_word(679),
    );
}

#[test]
fn coincidentally_equal_values_do_not_link_records() {
    let build_item_row =
        |index: usize| [(index + 1).to_string(), format!("N{}", generate_word(index)), (index * 50 + 1).to_string()];
    let [json, ..] = build_table_formats(900, ["id", "name", "price"], build_item_row);
    let excerpt = shrink_text(&json, &format!("What is the price of N{}?", generate_word(3)), 0.25);
    assert!(excerpt.is_confident && excerpt.text.matches("\"id\":").count() == 1, "{}", excerpt.text);
}

#[test]
fn record_with_json_reference_is_not_confident() {
    let build_route = |index: usize| {
        (format!("/{}", generate_word(index)), serde_json::json!({ "gives": { "$ref": "#/types/Bill" } }))
    };
    let routes: serde_json::Map<_, _> = (0..300).map(build_route).collect();
    let text = serde_json::json!({ "routes": routes }).to_string();
    let task = format!("What does \"{}\" return?", generate_word(7));
    assert_not_confident(&text, &[&task]);
    assert!(shrink_text(&text.replace("$ref", "type"), &task, 0.25).is_confident);
}

#[test]
fn date_range_question_is_not_confident() {
    let build_day_row =
        |index: usize| [format!("{}-01-05", 1500 + index), (index % 30).to_string(), generate_word(index)];
    let [json, _, csv, ..] = build_table_formats(500, ["date", "wind", "note"], build_day_row);
    for text in [json, csv] {
        assert!(shrink_text(&text, "What was the wind on 1600-01-05?", 0.25).is_confident);
        #[rustfmt::skip]
        assert_not_confident(&text, &[
            "What was the wind from 1600-01-05?", "What was the wind up to 1600-01-05?",
            "What was the wind in the decade of 1600-01-05?", "从 1600-01-05 的 wind 是多少？",
        ]);
    }
}

#[test]
fn lookup_in_columnar_or_positional_json_is_not_confident() {
    let format_name = |index: usize| format!("N{}", generate_word(index));
    let build_column = |build_cell: &dyn Fn(usize) -> String| (0..900).map(build_cell).collect::<Vec<_>>();
    let build_keyed_column = |build_cell: &dyn Fn(usize) -> String| {
        (0..900).map(|index| (index.to_string(), build_cell(index).into())).collect::<serde_json::Map<_, _>>()
    };
    let format_age = |index: usize| (index % 90).to_string();
    let rows: Vec<_> = (0..900).map(|index| [format_name(index), format_age(index)]).collect();
    let task = format!("What is the age of {}?", format_name(200));
    for table in [
        serde_json::json!({ "name": build_column(&format_name), "age": build_column(&format_age) }),
        serde_json::json!({ "name": build_keyed_column(&format_name), "age": build_keyed_column(&format_age) }),
        serde_json::json!({ "rows": rows }),
    ] {
        assert_not_confident(&table.to_string(), &[&task]);
    }
    assert!(shrink_text(&serde_json::json!(build_keyed_column(&format_name)).to_string(), &task, 0.25).is_confident);
}
