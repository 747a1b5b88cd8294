use serde_json::{Value, json};

use super::{build_server_tools, get_tool_names, run_shrink, with_tools};
use crate::schemas::{UsageHistory, select_deferrable_tools, select_familiar_tools};
use crate::text::tokens::estimate_tokens;

fn format_tool_name(tool_index: usize) -> String {
    format!("mcp__s__t{tool_index}")
}

/// Returns the indices selected from ten tools of equal size, with a budget for `capacity` tools. `uses` lists
/// `(tool index, conversation count)` in chronological order.
fn select_indices(uses: &[(usize, usize)], capacity: usize, previous: &[usize]) -> Vec<usize> {
    let tools = build_server_tools("s", 10);
    let tokens_per_tool = estimate_tokens(&run_shrink(&tools, json!({ "level": "compact" }))["tools"][0].to_string());
    let uses: Vec<_> = uses
        .iter()
        .flat_map(|&(tool, conversation_count)| vec![vec![format_tool_name(tool); 5]; conversation_count])
        .collect();
    let previous: Vec<_> = previous.iter().copied().map(format_tool_name).collect();
    let names = with_tools(&tools, |tools| select_familiar_tools(&uses, tools, capacity * tokens_per_tool, &previous));
    names.iter().map(|name| name["mcp__s__t".len()..].parse().unwrap()).collect()
}

#[test]
fn tool_is_familiar_after_three_conversations_regardless_of_call_count() {
    assert_eq!(select_indices(&[(1, 2), (2, 3)], 5, &[]), [2]);
}

#[test]
fn most_used_tools_are_selected_within_budget() {
    assert_eq!(select_indices(&[(1, 3), (2, 5), (3, 4)], 2, &[]), [2, 3]);
    assert!(select_indices(&[(1, 3)], 0, &[1]).is_empty());
}

#[test]
fn selected_tool_is_evicted_only_by_tool_used_twice_as_often() {
    assert_eq!(select_indices(&[(1, 3), (2, 9), (3, 5)], 2, &[1, 2]), [1, 2]);
    assert_eq!(select_indices(&[(1, 3), (2, 9), (3, 6)], 2, &[1, 2]), [2, 3]);
}

#[test]
fn unused_tool_is_dropped_only_when_selection_changes() {
    assert_eq!(select_indices(&[(1, 9), (2, 50)], 5, &[1, 2]), [1, 2]);
    assert_eq!(select_indices(&[(1, 9), (2, 47), (3, 3)], 5, &[1, 2]), [2, 3]);
}

#[test]
fn unavailable_tool_costs_no_tokens_and_stays_selected() {
    assert_eq!(select_indices(&[(77, 9), (88, 9), (1, 3)], 1, &[77]), [77, 1]);
}

#[test]
fn only_deferrable_tools_are_candidates() {
    let count_deferrable = |options| {
        let options = serde_json::from_value(options).unwrap();
        with_tools(&build_server_tools("s", 3), |tools| select_deferrable_tools(tools, &options).unwrap().len())
    };
    let options = [json!({}), json!({ "pin": ["*t1"] }), json!({ "level": "compact" }), json!({ "defer": false })];
    assert_eq!(options.map(count_deferrable), [3, 2, 0, 0]);
}

#[test]
fn familiar_tool_is_declared_compact_and_omitted_from_catalog() {
    let output =
        run_shrink(&build_server_tools("s", 3), json!({ "level": "deferred", "familiar": [format_tool_name(1)] }));
    assert_eq!(get_tool_names(&output), [&format_tool_name(1), "lean_search", "lean_call"]);
    assert_eq!(output["tools"][0]["description"], "Does a thing.");
    assert!(output["catalog"].as_str().unwrap().ends_with(": t0 t2"));
    let all_familiar_output =
        run_shrink(&build_server_tools("s", 1), json!({ "level": "deferred", "familiar": [format_tool_name(0)] }));
    assert_eq!((get_tool_names(&all_familiar_output).len(), &all_familiar_output["catalog"]), (1, &json!("")));
}

#[test]
fn familiar_tools_take_budget_priority_over_small_servers() {
    let tools = [build_server_tools("s", 50), build_server_tools("small", 2)].concat();
    let baseline_output = run_shrink(&tools, json!({ "budgetTokens": 600 }));
    assert!(get_tool_names(&baseline_output).contains(&"mcp__small__t0"));
    let budget = baseline_output["tokensAfter"].as_u64().unwrap() + 10;
    let output =
        run_shrink(&tools, json!({ "budgetTokens": budget, "familiar": [format_tool_name(0), format_tool_name(1)] }));
    assert_eq!(get_tool_names(&output), [&format_tool_name(0), &format_tool_name(1), "lean_search", "lean_call"]);
    assert!(output["tokensAfter"].as_u64().unwrap() <= budget);
}

#[test]
fn existing_server_retains_familiar_tools_and_added_server_uses_current_selection() {
    for level in ["auto", "deferred"] {
        let shrink_with = |tools: &[Value], familiar: Value, previous: &Value| {
            run_shrink(tools, json!({ "level": level, "budgetTokens": 0, "familiar": familiar, "previous": previous }))
        };
        let first_output = shrink_with(&build_server_tools("s", 30), json!([format_tool_name(1)]), &Value::Null);
        assert_eq!(
            shrink_with(&build_server_tools("s", 30), json!([format_tool_name(2)]), &first_output),
            first_output
        );
        let all_tools = [build_server_tools("s", 30), build_server_tools("late", 30)].concat();
        assert_eq!(
            get_tool_names(&shrink_with(&all_tools, json!(["mcp__late__t3"]), &first_output))[..2],
            [&format_tool_name(1), "mcp__late__t3"]
        );
    }
}

#[test]
fn usage_history_groups_by_conversation_and_skips_invalid_lines() {
    let build_usage_entry =
        |time, session, event, tool| json!({ "v": 1, "time": time, "session": session, "event": event, "tool": tool });
    let build_selection_entry = |time, tool| json!({ "v": 1, "time": time, "event": "lean.familiar", "tools": [tool] });
    let lines = [
        json!({ "v": 2, "time": 5, "session": "b", "event": "lean.used", "tool": "mcp__s__x" }),
        build_usage_entry(1, "a", "offload.skipped", "mcp__s__x"),
        build_usage_entry(2, "a", "offload.started", "mcp__s__y"),
        build_usage_entry(3, "a", "lean.used", "mcp__s__y"),
        build_usage_entry(4, "c", "offload.skipped", "read"),
        json!({ "v": 2, "time": 6, "session": "child", "event": "offload.skipped", "tool": "mcp__s__x" }),
        build_usage_entry(4, "d", "lean.refused", "mcp__s__z"),
        json!({ "v": 99, "time": 9, "session": "e", "event": "lean.used", "tool": "mcp__s__z" }),
        build_selection_entry(8, "mcp__s__new"),
        build_selection_entry(7, "mcp__s__old"),
    ];
    let mut usage = UsageHistory::default();
    usage.add_lines(
        format!("{}\r\n{{\"v\":1,\"tool\":\"mcp__s__to", lines.map(|line| line.to_string()).join("\r\n")).as_bytes(),
    );
    usage.add_lines(b"\xff\"mcp__\n");
    assert_eq!(usage.get_recent_uses(), [vec!["mcp__s__x", "mcp__s__y"], vec!["mcp__s__x"]]);
    assert_eq!(usage.last_selection(), ["mcp__s__new"]);
}
