//! Code excerpts show complete definitions, and prioritize those that the assistant's intent references.

use dsh_tool_offload::extract::excerpt::ExcerptRequest;
use dsh_tool_offload::extract::formats::ContentFormat;

use crate::invariants::{build_request, extract_and_check};
use crate::samples::*;

/// A function with an `if` and an `else` in each language. `NAME` is its name.
#[rustfmt::skip]
const FUNCTION_TEMPLATES: [(&str, &str); 12] = [
    ("a.py", "@cached\ndef NAME(\n    order,\n):\n    query = '''\nselect NAME\n'''\n    if order.paid:\n        return settle_NAME(order)\n# old\n    else:\n        return refuse(order, query)\n"),
    ("a.js", "export function NAME(order) {\n  const query = `\nselect NAME\n`\n  if (order.paid) {\n    return settle_NAME(order)\n  } else {\n    return refuse(order, query)\n  }\n}\n"),
    ("a.rs", "#[inline]\npub fn NAME<T>(\n    order: T,\n) -> u32\nwhere\n    T: Paid,\n{\n    let query = \"\nselect NAME\";\n    if order.paid() {\n        settle_NAME(order)\n    } else {\n        refuse(order, query)\n    }\n}\n"),
    ("a.go", "func (s *Shop) NAME(order Order) int {\n\tprogram := `package main\nfunc main() {\n}\n`\nagain:\n\tif order.Paid {\n\t\treturn settle_NAME(order)\n\t} else {\n\t\tgoto again\n\t}\n}\n"),
    ("a.c", "static int\nNAME(struct order *order)\n{\n#ifdef PAID\n    if (order->paid)\n        return settle_NAME(order);\n    else\n        goto out;\n#endif\nout:\n    return refuse(order);\n}\n"),
    ("A.java", "    @Override\n    public int NAME(Order order) {\n        if (order.paid) {\n            return settle_NAME(order);\n        }\n        else {\n            return refuse(order);\n        }\n    }\n"),
    ("a.rb", "def NAME(order)\n  if order.paid\n    settle_NAME(order)\n  else\n    refuse(order)\n  end\nrescue Timeout\n  retry\nend\n"),
    ("a.ts", "function NAME(order) {\n  const query = sql`select name, street, city, country, phone\nfrom customers where paid and not blocked`\n  return settle_NAME(order, query)\n}\n"),
    ("b.py", "def NAME(order):\n    rates = [\n'the first of the rates, which stands far out',\n'the second of the rates, which does so too'\n]\n    text = 'a long text \\\nthat goes on'\n    return settle_NAME(order, rates, text)\n"),
    ("c.py", "def NAME(order):\n    check('''\nthe first text, which is long enough to be left out\n''', '''\nthe second text, which is as long as the first\n''', [\n'and a list, which stands as far out as they do'])\n    return settle_NAME(order)\n"),
    ("a.lua", "function M.NAME(order)\n  if order.paid then\n    return settle_NAME(order)\n-- an old remark that stands far out\n  else\n    return refuse(order, with_the_reason, and_the_date)\n  end\nend\n"),
    ("b.rs", "fn NAME() {\n    let code = r#\"\nfn main() {\n    greet(the_customer, by_name, and_title, politely);\n}\n\"#;\n    let end = \"\\\n}\n\";\n    settle_NAME(code, end)\n}\n"),
];

fn parse_shown_line_numbers(excerpt: &str) -> Vec<usize> {
    excerpt.lines().filter_map(|line| line.split_once(": ")?.0.parse().ok()).collect()
}

fn shrink_with_intent(text: &str, task: &str, intent: &str) -> String {
    extract_and_check(text, &ExcerptRequest { intent: intent.to_owned(), ..build_request("", task) }, 0.25)
        .unwrap()
        .text
}

#[test]
fn function_is_fully_shown_or_fully_omitted() {
    for (path, function) in FUNCTION_TEMPLATES {
        let function_line_count = function.lines().count();
        let text = format_read_result(path, &build_lines(60, |index| function.replace("NAME", &generate_word(index))));
        for percent in (6..50).step_by(6) {
            let excerpt = shrink_text(
                &text,
                &format!("settle_{} is wrong for a paid order", generate_word(29)),
                f64::from(percent) / 100.0,
            );
            assert_eq!((excerpt.kind, excerpt.is_confident), (ContentFormat::Code, false));
            let shown_line_numbers = parse_shown_line_numbers(&excerpt.text);
            let count_shown_lines = |index: usize| {
                (1..=function_line_count)
                    .filter(|line| shown_line_numbers.contains(&(index * (function_line_count + 1) + line)))
                    .count()
            };
            assert!(
                count_shown_lines(29) == function_line_count
                    && (0..60).all(|index| [0, function_line_count].contains(&count_shown_lines(index))),
                "{}",
                excerpt.text
            );
        }
    }
}

#[test]
fn adjacent_omitted_definitions_share_one_marker_with_names_and_lines() {
    let excerpt =
        shrink_text(&format_read_result("a.py", &build_python_source()), "Nothing but weigh_zuzuka", 0.25).text;
    let is_listed = |index: usize| {
        let line = 18 * index + 1;
        [format!("{}_report {line}", generate_word(index)), format!("\n{line}: def {}_report(", generate_word(index))]
            .iter()
            .any(|expected_text| excerpt.contains(expected_text))
    };
    assert!((0..40).all(is_listed) && excerpt.matches("[… ").count() < 10, "{excerpt}");
    assert_eq!(shrink_text(&build_python_source(), "total", 0.25).kind, ContentFormat::Code);
}

#[test]
fn function_over_budget_is_split_between_statements() {
    let format_statement =
        |index: usize| format!("        total += weigh(\n            {},\n        )", generate_word(index));
    let source = format!(
        "def huge(order):\n    if order.paid:\n{}    else:\n{}    return total\n",
        build_lines(150, format_statement),
        build_lines(150, |index| format_statement(index + 150))
    );
    for index in [70, 220] {
        let excerpt = shrink_text(&format_read_result("a.py", &source), &generate_word(index), 0.1).text;
        assert!(excerpt.contains(&format!("{},\n", generate_word(index))), "{excerpt}");
        assert!(
            ["1: def huge(order):\n", "2:     if order.paid:\n", "453:     else:\n"]
                .iter()
                .all(|line| excerpt.contains(line)),
            "{excerpt}"
        );
        assert_eq!(excerpt.matches("weigh(\n").count(), excerpt.matches(":         )\n").count());
    }
}

#[test]
fn long_docstring_becomes_one_gap() {
    let docstring = build_lines(40, |index| format!("    More about the {} case.", generate_word(index)));
    let source = format!(
        "def refund(order):\n    \"\"\"Pays back.\n{docstring}    \"\"\"\n    return order.total\n\n{}",
        build_python_source()
    );
    let excerpt = shrink_text(&format_read_result("a.py", &source), "refund is wrong", 0.25).text;
    assert!(
        excerpt.contains("2:     \"\"\"Pays back.\n[… 3-42]\n43:     \"\"\"\n44:     return order.total\n"),
        "{excerpt}"
    );
}

#[test]
fn intent_selects_full_function_and_callees_only() {
    let format_unrelated_function = |index: usize| {
        format!(
            "def {}(value):\n    \"\"\"Prints a nested masked array, keeping its shape.\"\"\"\n    return value + {index}\n",
            generate_word(index)
        )
    };
    let target_function = format!(
        "def _recursive_to_string(value):\n{}    return _pad(value)\n",
        build_lines(20, |step| format!("    value = value.step({step})"))
    );
    let source = format!(
        "{}{target_function}\n{}def _pad(value):\n    return ' ' + value\n",
        build_lines(100, format_unrelated_function),
        build_lines(100, |index| format_unrelated_function(index + 100))
    );
    let text = format_read_result("lib/a.py", &source);
    let intents = [
        "_recursive_to_string",
        "def _recursive_to_string|tostring\nLet me read the file.",
        "The bug must be in `_recursive_to_string`.",
        "  File \"/app/lib/a.py\", line 410, in f\nLet me look.",
        "    at f (lib/a.py:410:3)",
    ];
    for intent in intents {
        let excerpt = shrink_with_intent(&text, "A nested masked array prints in the wrong shape", intent);
        let shown_line_numbers = parse_shown_line_numbers(&excerpt);
        assert!(
            (401..=422).all(|line| shown_line_numbers.contains(&line)) && excerpt.contains("return ' ' + value"),
            "{intent}\n{excerpt}"
        );
        assert!(!excerpt.contains("Prints a nested"), "{intent}\n{excerpt}");
    }
    assert!(
        !shrink_with_intent(&text, "A nested masked array", "  File \"/app/other/a.py\", line 410")
            .contains("value.step(8)")
    );
}

#[test]
fn task_about_one_function_shows_at_most_five_definitions() {
    let text = format_read_result(
        "a.rb",
        &build_lines(200, |index| FUNCTION_TEMPLATES[6].1.replace("NAME", &generate_word(index))),
    );
    let excerpt = shrink_text(&text, &format!("Why is {} slow?", generate_word(90)), 0.5).text;
    assert!(
        excerpt.contains(&format!(": def {}(", generate_word(90))) && excerpt.matches(": def ").count() <= 5,
        "{excerpt}"
    );
}

#[test]
fn named_function_that_fits_only_without_outline_is_fully_shown() {
    let target_function =
        format!("def settle_all(order):\n{}", build_lines(150, |step| format!("    order = order.step({step})")));
    let format_small_function = |index: usize| {
        format!(
            "def {}_and_more(order):\n    return order.total + order.shipping + order.tax * {index}\n",
            generate_word(index)
        )
    };
    let text = format_read_result("a.py", &format!("{target_function}\n{}", build_lines(160, format_small_function)));
    let shown_line_numbers = parse_shown_line_numbers(&shrink_with_intent(&text, "", "settle_all"));
    assert!((1..=151).all(|line| shown_line_numbers.contains(&line)));
}
