//! The `[shape: …]` line omits any count or range that may be incorrect.

use crate::samples::*;

fn get_shape_summary(text: &str) -> String {
    let excerpt = shrink_text(text, "Which is the largest?", 0.25).text;
    excerpt.lines().find(|line| line.starts_with("[shape: ")).unwrap_or_default().to_owned()
}

fn format_object(index: usize) -> String {
    format!(r#"{{"id":{index},"name":"{}"}}"#, generate_word(index))
}

#[test]
fn record_count_excludes_trailing_non_data_lines() {
    let rows = build_lines(900, |index| format!("{},x,{index}", generate_word(index)));
    for suffix in ["", "\n", "\r\n\r\n", ",,\n,,\n", "(900 rows)\n"] {
        assert_eq!(
            get_shape_summary(&format!("name,tag,n\n{rows}{suffix}")),
            "[shape: 900 records; ranges: n 0 to 899]"
        );
    }
    assert_eq!(
        get_shape_summary(&rows),
        "",
        "a table without a header has no summary: the count would exclude the first row"
    );
}

#[test]
fn comma_padded_title_is_not_parsed_as_header() {
    let rows = build_lines(900, |index| format!("{},x,y,{index}", generate_word(index)));
    for preamble in ["Yearly report,,,\n,,,\n", "Names,,Figures,\n"] {
        let text = format_read_result("a.csv", &format!("{preamble}name,tag,kind,n\n{rows}"));
        assert_eq!(get_shape_summary(&text), "[shape: 900 records; ranges: n 0 to 899]");
        assert!(shrink_text(&text, &generate_word(500), 0.25).text.contains("name,tag,kind,n\n"));
    }
    let indexed = format!(",n\n{}", build_lines(900, |index| format!("{},{index}", generate_word(index))));
    assert_eq!(get_shape_summary(&format_read_result("a.csv", &indexed)), "[shape: 900 records; ranges: n 0 to 899]");
}

#[test]
fn units_or_totals_row_is_shown_and_suppresses_summary() {
    let rows = build_lines(900, |index| format!("{},x,y,{index}", generate_word(index)));
    for (units_row, totals_row) in [(",,,kg\n", ""), ("", "Average,,,449.5\n"), ("", "All,x,y,404550\n")] {
        let text = format_read_result("a.csv", &format!("name,tag,kind,n\n{units_row}{rows}{totals_row}"));
        assert_eq!(get_shape_summary(&text), "");
        assert!(shrink_text(&text, &generate_word(500), 0.25).text.contains(&format!("{units_row}{totals_row}")));
    }
}

#[test]
fn multiline_cells_preserve_header_and_record_count() {
    let rows = build_lines(300, |index| format!("{},\"one\ntwo, three\",{index}", generate_word(index)));
    assert_eq!(
        get_shape_summary(&format_read_result("a.csv", &format!("name,note,n\n{rows}"))),
        "[shape: 300 records; ranges: n 0 to 299]"
    );
}

#[test]
fn possibly_incomplete_value_range_is_omitted() {
    let misaligned_rows =
        build_lines(900, |index| format!("{},{}{index}", generate_word(index), if index == 7 { "1000," } else { "" }));
    assert_eq!(
        get_shape_summary(&format_read_result("a.csv", &format!("name,n\n{misaligned_rows}"))),
        "[shape: 900 records]"
    );

    let truncated_json =
        build_lines(600, |index| if index == 9 { r#"{"name":"cut sh..."#.to_owned() } else { format_object(index) });
    assert_eq!(get_shape_summary(&truncated_json), "[shape: 600 records, with keys id, name]");

    let variable_length_arrays = build_lines(600, |index| format!(r#"{{"marks":{:?}}}"#, vec![index; 3 + index % 3]));
    assert_eq!(get_shape_summary(&variable_length_arrays), "[shape: 600 records, with keys marks]");
}

#[test]
fn summary_of_several_lists_names_the_longest() {
    let format_page = |page: usize| format!("[{}]", (0..100 + page).map(format_object).collect::<Vec<_>>().join(","));
    let expected_summary = "[shape: 104 records (the longest of 5 lists), with keys id, name; ranges: id 0 to 103]";
    assert_eq!(get_shape_summary(&build_lines(5, format_page)), expected_summary);
}

#[test]
fn records_after_malformed_line_are_not_miscounted_or_ignored() {
    let text = build_lines(900, |index| match index {
        760 => "connection lost, trying again".to_owned(),
        850 => format_object(7).replace(&generate_word(7), "renamed"),
        _ => format_object(index),
    });
    assert_eq!(get_shape_summary(&text), "");
    let excerpt = shrink_text(&text, "What is the name of 7?", 0.25);
    assert!(!excerpt.is_confident || excerpt.text.contains("renamed"));
}
