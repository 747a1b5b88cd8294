use serde_json::json;

use super::{build_object_schema, build_server_tools, build_tool, get_tool_names, run_shrink};

#[test]
fn auto_lowers_level_as_budget_decreases() {
    let tools = [build_server_tools("big", 20), build_server_tools("small", 2)].concat();
    let shrink_with = |budget: usize| run_shrink(&tools, json!({ "budgetTokens": budget }));
    assert_eq!(shrink_with(10_000)["tools"][0]["description"], tools[0]["description"]);
    assert_eq!(shrink_with(1500)["tools"][0]["description"], "Does a thing.");
    assert_eq!((get_tool_names(&shrink_with(1500)).len(), &shrink_with(1500)["catalog"]), (22, &json!("")));
    assert_eq!(get_tool_names(&shrink_with(400)), ["mcp__small__t0", "mcp__small__t1", "lean_search", "lean_call"]);
    assert_eq!(get_tool_names(&shrink_with(0)), ["lean_search", "lean_call"]);
    assert!(shrink_with(0)["catalog"].as_str().unwrap().ends_with("t19\nmcp__small__*: t0 t1"));
}

#[test]
fn auto_stays_within_any_budget_that_fits_catalog() {
    let tools: Vec<_> =
        (1..9).flat_map(|tool_count| build_server_tools(&format!("s{tool_count}"), tool_count)).collect();
    for budget in (350..6000).step_by(50) {
        assert!(run_shrink(&tools, json!({ "budgetTokens": budget }))["tokensAfter"].as_u64().unwrap() <= budget);
    }
}

#[test]
fn tool_is_not_deferred_when_deferral_costs_more_tokens() {
    assert_eq!(get_tool_names(&run_shrink(&build_server_tools("s", 1), json!({ "budgetTokens": 0 }))), ["mcp__s__t0"]);
}

#[test]
fn server_retains_level_when_other_servers_are_added_or_removed() {
    let first_output = run_shrink(&build_server_tools("early", 10), json!({ "budgetTokens": 2000 }));
    let all_tools = [build_server_tools("early", 10), build_server_tools("late", 40)].concat();
    let second_output = run_shrink(&all_tools, json!({ "budgetTokens": 2000, "previous": first_output }));
    assert_eq!(second_output["tools"].as_array().unwrap()[..10], first_output["tools"].as_array().unwrap()[..]);
    assert_eq!(second_output["deferred"].as_array().unwrap().len(), 40);
    assert_eq!(run_shrink(&all_tools, json!({ "budgetTokens": 2000, "previous": second_output })), second_output);
    let third_output =
        run_shrink(&build_server_tools("late", 40), json!({ "budgetTokens": 2000, "previous": second_output }));
    assert_eq!(third_output["catalog"], second_output["catalog"]);
}

#[test]
fn server_that_grows_beyond_budget_is_deferred() {
    let first_output = run_shrink(&build_server_tools("s", 1), json!({}));
    assert_eq!(
        get_tool_names(&run_shrink(&build_server_tools("s", 200), json!({ "previous": first_output }))),
        ["lean_search", "lean_call"]
    );
}

#[test]
fn only_unpinned_mcp_tools_are_deferred() {
    let tools =
        [build_server_tools("s", 2), vec![build_tool("bash", "Runs. More.", build_object_schema(json!({})))]].concat();
    let output = run_shrink(&tools, json!({ "level": "deferred", "pin": ["*t1"] }));
    assert_eq!(get_tool_names(&output), ["mcp__s__t1", "bash", "lean_search", "lean_call"]);
    assert_eq!(output["tools"][1], tools[2]);
    let include_all_output = run_shrink(&tools, json!({ "level": "deferred", "include": ["*"] }));
    assert_eq!(include_all_output["shrunk"], json!(["bash"]));
}

#[test]
fn no_tool_is_deferred_when_bridge_tools_are_unavailable() {
    let conflicting_tools =
        [build_server_tools("s", 2), vec![build_tool("lean_call", "Someone else's.", build_object_schema(json!({})))]]
            .concat();
    for (tools, key) in
        [(build_server_tools("s", 2), "catalog"), (build_server_tools("s", 2), "defer"), (conflicting_tools, "unused")]
    {
        let output = run_shrink(&tools, json!({ "level": "deferred", key: false }));
        assert_eq!((get_tool_names(&output).len(), &output["catalog"]), (tools.len(), &json!("")));
    }
}

#[test]
fn shape_false_leaves_tools_unmodified_and_lists_contracts() {
    let tools = build_server_tools("s", 1);
    let output = run_shrink(&tools, json!({ "shape": false, "level": "deferred" }));
    assert_eq!(output["tools"], json!(tools));
    assert!(output["catalog"].as_str().unwrap().ends_with("\n- mcp__s__t0 {\"path\"?: …} // Does a thing."));
    assert_eq!(output["catalog"], run_shrink(&tools, json!({ "level": "contract" }))["catalog"]);
}

#[test]
fn server_with_load_tools_is_unmodified() {
    let tools = [
        build_server_tools("s", 2),
        vec![build_tool("mcp__s__load_tools", "Loads. More.", build_object_schema(json!({})))],
    ]
    .concat();
    assert_eq!(run_shrink(&tools, json!({ "level": "deferred" }))["tools"], json!(tools));
}

#[test]
fn empty_or_oversized_tool_list_is_unmodified() {
    let tools = vec![build_tool("mcp__s__t", "One. Two.", json!({})); 10_001];
    for tools in [&tools[..0], &tools[..]] {
        let output = run_shrink(tools, json!({ "level": "contract" }));
        assert_eq!((&output["tools"], &output["catalog"]), (&json!(tools), &json!("")));
    }
    assert_eq!(get_tool_names(&run_shrink(&tools[1..], json!({}))), ["lean_search", "lean_call"]);
}

#[test]
fn tools_declared_while_defer_was_false_are_deferred_again() {
    let tools = build_server_tools("s", 200);
    let undeferred_output = run_shrink(&tools, json!({ "defer": false, "previous": run_shrink(&tools, json!({})) }));
    assert_eq!(get_tool_names(&undeferred_output).len(), 200);
    assert_eq!(run_shrink(&tools, json!({ "previous": undeferred_output })), run_shrink(&tools, json!({})));
}

#[test]
fn code_mode_defers_all_servers_or_none_and_lists_no_contracts() {
    let tools = [build_server_tools("big", 20), build_server_tools("small", 2)].concat();
    let shrink_with = |options| run_shrink(&tools, options);
    let deferred = shrink_with(json!({ "codeMode": true, "budgetTokens": 400 }));
    assert_eq!(deferred["deferred"].as_array().unwrap().len(), 22);
    assert!(deferred["catalog"].as_str().unwrap().contains("`tools.lean_search`"));
    assert_eq!(shrink_with(json!({ "codeMode": true }))["catalog"], "");
    assert_eq!(shrink_with(json!({ "codeMode": true, "level": "contract" }))["catalog"], "");
}

#[test]
fn name_with_hash_suffix_gets_distinguishing_summary() {
    let common_prefix = "Returns the values that a report of the given account may be filtered by, for";
    let tools = [
        build_tool(
            "mcp__s__getFilterV_2257f23a6c5d",
            &format!("{common_prefix} campaigns. More."),
            build_object_schema(json!({})),
        ),
        build_tool(
            "mcp__s__getFilterV_9f00aa11bb22",
            &format!("{common_prefix} keywords."),
            build_object_schema(json!({})),
        ),
        build_tool("mcp__s______0123456789ab", "查询天气。其他。", build_object_schema(json!({}))),
        build_tool("mcp__s__plain", "Needs no words.", build_object_schema(json!({}))),
    ];
    let expected_line =
        "getFilterV_2257f23a6c5d (…campaigns) getFilterV_9f00aa11bb22 (…keywords) ____0123456789ab (查询天气) plain";
    let catalog = run_shrink(&tools, json!({ "level": "deferred" }))["catalog"].take();
    assert!(catalog.as_str().unwrap().ends_with(expected_line), "{catalog}");
}

#[test]
fn familiar_tools_of_added_server_do_not_change_existing_levels() {
    let familiar: Vec<_> = (0..30).map(|index| format!("mcp__late__t{index}")).collect();
    let build_options = |previous| json!({ "budgetTokens": 500, "familiar": familiar, "previous": previous });
    let first_output = run_shrink(&build_server_tools("early", 2), build_options(json!(null)));
    let all_tools = [build_server_tools("early", 2), build_server_tools("late", 80)].concat();
    let second_output = run_shrink(&all_tools, build_options(first_output));
    assert_eq!(run_shrink(&all_tools, build_options(second_output.clone())), second_output);
}
