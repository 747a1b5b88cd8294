//! A confident excerpt of prose contains the answer, even if the answer has none of the question's words.

use dsh_tool_offload::extract::formats::ContentFormat;

use crate::samples::*;

/// Builds a manual with `section` inserted before one of its headings.
fn build_manual(section: &str) -> String {
    format_read_result(
        "a.md",
        &build_prose().repeat(2).replacen("## Part nuloka", &format!("{section}\n## Part nuloka"), 1),
    )
}

fn build_list_items(item_count: usize) -> String {
    build_lines(item_count, |index| {
        format!("* `{}`: one more thing that it may hold, as a number.", generate_word(index + 600))
    })
}

#[test]
fn matched_heading_includes_its_section() {
    let section = format!(
        "## `tool.probe()`\n\n{}\n## Notes\n\nTimers are the old fields of tool.probe.\n",
        build_list_items(40)
    );
    assert_confident_excerpt(
        &build_manual(&section),
        "What is the timer field of tool.probe?",
        ContentFormat::Prose,
        &generate_word(630),
    );
}

#[test]
fn matched_introduction_includes_its_full_list() {
    let section = format!("The probe knows these modes:\n\n{}", build_list_items(40));
    assert_confident_excerpt(
        &build_manual(&section),
        "What is a mode of the probe?",
        ContentFormat::Prose,
        &generate_word(639),
    );
}

#[test]
fn matched_sentence_includes_rest_of_its_passage() {
    let unrelated_lines = build_lines(8, |index| format!("Bo: I will ask {} about that.", generate_word(index + 600)));
    let section = format!("Al: Shall the launch date be the third?\n{unrelated_lines}Cy: Make it the tenth.\n");
    assert_confident_excerpt(
        &build_manual(&section),
        "What is the launch date?",
        ContentFormat::Prose,
        "Make it the tenth.",
    );
}

#[test]
fn carriage_return_line_endings_select_same_item_count() {
    let format_release =
        |index: usize| format!("## 1.{index}.0\n\n### Added\n\n{}\n---\n", build_list_items(4 + index % 2));
    let changelog = build_lines(90, format_release);
    let count_shown_items =
        |text: &str| shrink_text(text, "What changed in 1.41.0?", 0.25).text.matches("one more thing").count();
    assert_eq!(count_shown_items(&changelog.replace('\n', "\r")), count_shown_items(&changelog));
}

#[test]
fn title_without_heading_markup_is_not_confident() {
    let shrink_with_title = |title: &str| {
        shrink_text(&build_manual(&format!("{title}\n\n{}", build_list_items(30))), "Tell me about Oslo", 0.25)
    };
    assert!(shrink_with_title("## Oslo").is_confident && !shrink_with_title("Oslo").is_confident);
}
