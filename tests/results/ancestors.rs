//! Every kept line is shown with its ancestors, whether native ranking or a worker selected it.

use dsh_tool_offload::extract::excerpt::with_parsed_result;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::invariants::{build_request, extract_and_check};
use crate::samples::*;

/// A template for a text of titled groups. `OWNER` becomes `owner7x` and `ITEM` becomes `item7x3`, so that each line of
/// an excerpt identifies its group.
struct GroupLayout {
    path: &'static str,
    title: &'static str,
    item: &'static str,
    suffix: &'static str,
}

const fn create_layout(
    path: &'static str,
    title: &'static str,
    item: &'static str,
    suffix: &'static str,
) -> GroupLayout {
    GroupLayout { path, title, item, suffix }
}

#[rustfmt::skip]
const LAYOUTS: [GroupLayout; 19] = [
    create_layout("", "/app/src/OWNER.js\n", "  12:5  error  ITEM is never used  no-unused-vars\n", "\n"),
    create_layout("", "\x1b[4m/app/OWNER.js\x1b[24m\n", "  \x1b[2m12:5\x1b[22m  warning  ITEM is never used\n", "\n"),
    create_layout("", "commit 1a2b3c4d5e6f (OWNER)\nAuthor: Kim\n\n", "    Mend ITEM\n", "\n"),
    create_layout("", "________ OWNER ________\n", "E   assert ITEM == 40\n", ""),
    create_layout("", "=== RUN   OWNER\n", "printed ITEM\n", ""),
    create_layout("", "2026-01-02T03:04:05Z ##[group]Run OWNER\n", "2026-01-02T03:04:06Z built ITEM\n", ""),
    create_layout("", "./src/OWNER:\n", "ITEM.txt\n", "\n"),
    create_layout("", "src/OWNER.rs\n", "12:let ITEM = 1;\n", "\n"),
    create_layout("a.diff", "diff --git a/OWNER b/x\n--- a/x\n+++ b/x\n", "@@ -1,2 +1,2 @@\n-old\n+ITEM\n", ""),
    create_layout("a.diff", "commit 1a2b3c4 OWNER\n\ndiff --git a/x b/x\n--- a/x\n+++ b/x\n", "@@ -1,2 +1,2 @@\n-old\n+ITEM\n", ""),
    create_layout("a.yaml", "---\nkind: Deployment\nmetadata:\n  name: OWNER\nspec:\n  containers:\n", "  - image: app\n    limits:\n      memory: ITEM\n", ""),
    create_layout("", "- apiVersion: v1\n  metadata:\n    labels:\n      a: b\n    name: OWNER\n  spec:\n", "    limits:\n      memory: ITEM\n", ""),
    create_layout("a.toml", "[[package]]\nversion = 1\nname = \"OWNER\"\n", "feature = \"ITEM\"\n", "\n"),
    create_layout("pom.xml", "<dependency>\n  <artifactId>OWNER</artifactId>\n", "  <exclusion>ITEM</exclusion>\n", "</dependency>\n"),
    create_layout("a.md", "## OWNER\n\n", "The ITEM setting is read once, at the start.\n\n", ""),
    create_layout("a.md", "| OWNER | Seats |\n|---|---|\n", "| ITEM | 40 |\n", "\n"),
    create_layout("a.md", "* OWNER\n", "  * deps: ITEM\n", ""),
    create_layout("a.json", "{\n  \"name\": \"OWNER\",\n  \"parts\": [\n", "    {\"size\": 4, \"tag\": \"ITEM\"},\n", "    null\n  ]\n}\n"),
    create_layout("a.py", "class OWNER:\n", "    def run(self):\n        return ITEM\n\n", ""),
];

fn build_grouped_text(layout: &GroupLayout, group_sizes: &[usize]) -> String {
    let format_group = |(index, &size): (usize, &usize)| {
        let items: String = (0..size).map(|item| layout.item.replace("ITEM", &format!("item{index}x{item}"))).collect();
        [layout.title.replace("OWNER", &format!("owner{index}x")), items, layout.suffix.to_owned()].concat()
    };
    group_sizes.iter().enumerate().map(format_group).collect()
}

/// Asserts that each item in `excerpt` belongs to the nearest preceding title, and returns the item count.
fn check_item_parents(excerpt: &str) -> usize {
    let shown_text: String =
        excerpt.split("[… ").map(|part| part.split_once(']').map_or(part, |marker| marker.1)).collect();
    let mut parent_group = None;
    let mut item_count = 0;
    for word in shown_text.split(|character: char| !character.is_ascii_alphanumeric()) {
        let parse_group_index = |prefix: &str| word.strip_prefix(prefix)?.split_once('x').map(|parts| parts.0);
        parent_group = parse_group_index("owner").or(parent_group);
        if let Some(group) = parse_group_index("item") {
            assert_eq!(parent_group, Some(group), "{word} has the wrong parent in\n{excerpt}");
            item_count += 1;
        }
    }
    item_count
}

#[test]
fn nearest_shown_title_is_the_parent_of_each_kept_line() {
    let config = Config {
        cases: 12,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    for layout in &LAYOUTS {
        let sizes = prop::collection::vec(3..30_usize, 30..50);
        proptest!(config.clone(), |(sizes in sizes, group in 0..30_usize, keep in 0.1..0.5_f64, is_read: bool, stride in 7..40_usize)| {
            let text = build_grouped_text(layout, &sizes);
            let text = if is_read && !layout.path.is_empty() { format_read_result(layout.path, &text) } else { text };
            let target_item = format!("item{group}x2");
            for task in [&target_item, BUILD_FAILURE_TASK, ""] {
                let excerpt = extract_and_check(&text, &build_request(layout.path, task), keep).unwrap().text;
                check_item_parents(&excerpt);
                prop_assert!(task != target_item || excerpt.contains(&target_item), "{excerpt}");
            }
            let chosen = with_parsed_result(&text, &build_request(layout.path, ""), |source| {
                let lines = (0..source.document.line_count()).rev().filter(|&line| source.document.get_line_content(line).contains("item"));
                let rows: Vec<_> = lines.step_by(stride).map(|line| source.document.get_line_span(line)).collect();
                let budget = (text.len() as f64 * keep) as usize;
                [source.build_excerpt(budget, |selection| source.select_rows(&rows, selection)), source.build_excerpt(budget, |selection| source.select_head_and_tail(selection))]
            });
            for excerpt in chosen.unwrap() {
                prop_assert!(check_item_parents(&excerpt.unwrap().text) > 0);
            }
        });
    }
}

#[test]
fn yaml_value_includes_document_name_that_follows_it() {
    let format_document = |index: usize| {
        let filler = build_lines(12, |line| format!("  setting{line}: on"));
        format!(
            "data:\n  limits:\n    memory: {}Mi\n{filler}kind: Pod\nmetadata:\n  name: {}\n---",
            100 + index,
            generate_word(index)
        )
    };
    let excerpt = shrink_text(
        &format_read_result("all.yaml", &build_lines(40, format_document)),
        &format!("What is the memory limit of {}?", generate_word(17)),
        0.25,
    )
    .text;
    assert!(excerpt.contains("memory: 117Mi"));
    assert!(
        (0..40).all(|index| !excerpt.contains(&format!("{}Mi", 100 + index))
            || excerpt.contains(&format!("name: {}", generate_word(index)))),
        "{excerpt}"
    );
}

#[test]
fn cell_in_wide_row_includes_row_prefix_and_header() {
    for (row_prefix, delimiter, separator_row) in [("", ",", ""), ("", "   ", ""), ("| ", " | ", "|---|---|\n")] {
        let format_row = |first_cell: &str, format_cell: &dyn Fn(usize) -> String| {
            format!(
                "{row_prefix}{first_cell}{delimiter}{}",
                (0..260).map(format_cell).collect::<Vec<_>>().join(delimiter)
            )
        };
        let header = format_row("station", &|column| generate_word(column));
        let rows = build_lines(60, |index| {
            format_row(&format!("station{index}"), &|column| (100_000 + 1000 * index + column).to_string())
        });
        let text = format!("{header}\n{separator_row}{rows}");
        let excerpt = extract_and_check(
            &text,
            &build_request(if separator_row.is_empty() { "" } else { "a.md" }, "Who has more than 131250?"),
            0.15,
        )
        .unwrap()
        .text;
        assert!(
            excerpt.contains("131250")
                && excerpt.contains(&format!("station31{delimiter}"))
                && excerpt.contains(&header),
            "{excerpt}"
        );
    }
}
