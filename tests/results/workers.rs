//! Tests the worker's prompt, and the excerpt built from the rows that it selects.

use dsh_tool_offload::extract::excerpt::with_parsed_result;
use dsh_tool_offload::offload::worker::answer::WorkerAnswer;
use dsh_tool_offload::offload::worker::payload::WorkerPayload;

use crate::invariants::build_request;
use crate::samples::*;

fn build_worker_prompt(text: &str) -> String {
    let settings = serde_json::from_str(include_str!("../conversation/defaults.json")).unwrap();
    with_parsed_result(text, &build_request("", "x"), |source| {
        WorkerPayload::new(source, &settings, "generic", 1000).prompt
    })
    .unwrap()
}

#[test]
fn worker_prompt_keeps_timestamps() {
    let prompt = build_worker_prompt("14:32:07 job failed\n[14:33:08] job done\n2026-03-04 10:08:32,7512,2.5\n");
    assert!(
        prompt.contains("1: 14:32:07 job failed\n2: [14:33:08] job done\n3: 2026-03-04 10:08:32,7512,2.5\n"),
        "{prompt}"
    );
}

#[test]
fn multiline_secret_in_read_result_is_masked() {
    let source = "password: |\n  swordfish\nenv:\n  - name: DB_PASSWORD\n    value: catfish\nmachine a\n  login b\n  password dogfish\nport: 80";
    let prompt = build_worker_prompt(&format_read_result("a.yaml", source));
    assert!(!prompt.contains("fish") && prompt.contains("9: port: 80\n"), "{prompt}");
}

#[test]
fn selected_code_row_includes_its_full_definition() {
    let excerpt =
        with_parsed_result(&format_read_result("a.py", &build_python_source()), &build_request("", ""), |source| {
            let Ok(WorkerAnswer::Partial { rows, .. }) =
                WorkerAnswer::parse("KEEP: 530, 715-730", source.document, false, 100)
            else {
                panic!("expected the answer to parse as a list of rows")
            };
            source.build_excerpt(6000, |selection| source.select_rows(&rows, selection)).unwrap()
        });
    let text = excerpt.unwrap().text;
    assert!((523..=539).chain(703..=719).all(|line| text.contains(&format!("\n{line}: "))), "{text}");
    assert!(text.contains("KB, a worker's choice;") && text.matches(": def ").count() == 2);
}
