use serde_json::{Value, json};

use super::{build_object_schema, build_tool, with_tools};
use crate::markers::is_refusal;
use crate::schemas::{CallValidator, ToolFinder, format_definitions, format_unresolved_name};

const SUM_TOOL_NAME: &str = "mcp__calculator-server__get-sum";

fn build_finder() -> ToolFinder {
    let tools = [
        (SUM_TOOL_NAME, "Adds two numbers."),
        ("mcp__calculator-server__get-env", "Returns the environment variables."),
        ("mcp__git__create_issue", "Opens an issue in a repository."),
        ("mcp__git__list_issues", "Lists the issues of a repository."),
        ("mcp__git__list_users", "Lists the people of a repository."),
        ("mcp__tracker__list_issues", "Lists tickets."),
        ("mcp__ads__reports_getAllowedCampaignAndKeywordFilterV_2257f23a6c5d", "Lists filter values."),
        ("bash", "Runs a command."),
    ];
    let tools = tools.map(|(name, description)| build_tool(name, description, build_object_schema(json!({}))));
    with_tools(&tools, |tools| ToolFinder::new(tools, &[]))
}

#[test]
fn misspelled_name_with_confident_match_returns_definition() {
    for (requested_name, expected_name) in [
        ("get-summ", SUM_TOOL_NAME),
        ("mcp__calculator-server__get-smu", SUM_TOOL_NAME),
        ("mcp__calc__get-sum", SUM_TOOL_NAME),
        ("issue_create", "mcp__git__create_issue"),
        ("mcp__tracker__list_issue", "mcp__tracker__list_issues"),
        ("reports_getAllowedCampaignAndKeywordFilterValues", "FilterV_2257f23a6c5d"),
    ] {
        let finder = build_finder();
        for result in
            [finder.look_up_tools("", &[requested_name.into()]), finder.resolve_name(requested_name).unwrap_err()]
        {
            assert!(
                result.tool_names.len() == 1 && result.tool_names[0].ends_with(expected_name),
                "{requested_name}: {:?}",
                result.notes
            );
            assert!(result.notes[0].starts_with("No tool is named"));
        }
    }
    assert_eq!(build_finder().look_up_tools("getsumm", &[]).tool_names, [SUM_TOOL_NAME]);
}

#[test]
fn ambiguous_or_unknown_name_returns_no_definition() {
    let result = build_finder().resolve_name("list_issue").unwrap_err();
    assert!(result.tool_names.is_empty());
    assert!(result.notes[0].contains("Did you mean mcp__git__list_issues, mcp__tracker__list_issues"));
    let result = build_finder().resolve_name("mcp__calculator-server__divide").unwrap_err();
    assert!(result.tool_names.is_empty() && !result.notes[0].contains("Did you mean"));
    assert!(build_finder().resolve_name("list_issues").unwrap_err().notes[0].starts_with("Several tools"));
    assert!(build_finder().resolve_name("bash").unwrap_err().notes[0].ends_with("Call it directly."));
}

#[test]
fn unrelated_query_returns_no_match_note() {
    for query in [
        "create a calendar appointment",
        "create a new calendar appointment",
        "list hotel rooms",
        "show and list all hotels",
        "environment of polar bears",
    ] {
        let result = build_finder().look_up_tools(query, &[]);
        assert!(result.tool_names.is_empty() && result.notes[0].starts_with("No tool matches well."), "{query}");
    }
    assert!(build_finder().look_up_tools("zebra crossing", &[]).notes[0].starts_with("No tool matches."));
}

#[test]
fn query_with_argument_values_returns_only_top_definition() {
    let result = build_finder().look_up_tools("create an issue titled Broken Login Button", &[]);
    assert_eq!(result.tool_names, ["mcp__git__create_issue"]);
    assert!(result.notes[0].starts_with("Also: "));
}

fn build_tool_with_auth(name: &str, region: &str) -> Value {
    let build_property =
        |text: &str| json!({ "type": "string", "description": format!("The {text}, as the portal shows it to you.") });
    let mut properties: Value =
        (0..7).map(|index| (format!("auth{index}"), build_property(&format!("credential {index}")))).collect();
    properties["region"] = build_property(region);
    properties[name] = build_property(name);
    build_tool(name, "Does it.", build_object_schema(properties))
}

/// Returns whether `response` contains every line of one definition form of `tool`.
fn contains_definition(response: &str, tool: &Value) -> bool {
    let forms = with_tools(std::slice::from_ref(tool), |tools| CallValidator::new(&tools[0]).definition_forms);
    forms.iter().any(|form| form.lines().all(|line| response.lines().any(|response_line| response_line == line)))
}

#[test]
fn shared_properties_are_written_once_and_each_definition_is_detectable() {
    let tools = [
        build_tool_with_auth("a", "zone"),
        build_tool_with_auth("b", "city"),
        build_tool_with_auth("c", "zone"),
        build_tool("d", "", json!({})),
    ];
    let response = with_tools(&tools, format_definitions);
    assert_eq!(response.matches("credential 3").count(), 1);
    // The last `region` line before `c` belongs to `b` and differs, so the line is repeated for `c`.
    assert_eq!(response.matches("The zone").count(), 2);
    assert!(tools.iter().all(|tool| contains_definition(&response, tool)));
    let without_shared = &response[response.find(r#"{"name":"b""#).unwrap()..];
    assert!(
        !contains_definition(without_shared, &tools[1])
            && !contains_definition(&response, &build_tool_with_auth("b", "planet"))
    );
    assert_eq!(with_tools(&tools[..1], format_definitions), tools[0].to_string());
}

#[test]
fn oversized_response_omits_definitions_and_lists_their_names() {
    let build_verbose_tool = |name, sentence_count| {
        build_tool(name, vec!["It does a thing."; sentence_count].join(" ").as_str(), build_object_schema(json!({})))
    };
    let tools = [build_verbose_tool("huge", 10_000), build_verbose_tool("fits", 600), build_verbose_tool("over", 600)];
    let response = with_tools(&tools, format_definitions);
    let lines: Vec<_> = response.lines().collect();
    assert_eq!(lines[..2], [build_verbose_tool("huge", 1).to_string(), tools[1].to_string()]);
    assert!(lines[2].ends_with(": over"));
    assert_eq!(tools.map(|tool| contains_definition(&response, &tool)), [true, true, false]);
}

#[test]
fn every_refusal_contains_definition_and_matches_is_refusal() {
    let declared = [build_tool(
        "t",
        "Drops it. This cannot be undone.",
        build_object_schema(json!({ "a": { "type": "number", "title": "A" } })),
    )];
    let validator = with_tools(&declared, |tools| CallValidator::new(&tools[0]));
    let (valid_call, invalid_call) = (validator.build_refusals("{}"), validator.build_refusals(r#"{"a":"x"}"#));
    assert!(validator.has_warning && valid_call.invalid_arguments.is_none());
    for text in [
        valid_call.definition_unseen,
        invalid_call.definition_unseen,
        invalid_call.invalid_arguments.unwrap(),
        with_tools(&declared, |candidates| format_unresolved_name("Why.", candidates)),
    ] {
        assert!(
            contains_definition(&text, &declared[0]) && is_refusal(&text) && is_refusal(&format!("Error: {text}")),
            "{text}"
        );
    }
}

#[test]
fn resolve_name_ignores_prefix_and_hash_and_prefers_exact_match() {
    let names = ["mcp__s__get_user", "mcp__s__getUser", "mcp__s__files_read_0123456789ab", "mcp__t__echo"];
    let finder = with_tools(&names.map(|name| build_tool(name, "", build_object_schema(json!({})))), |tools| {
        ToolFinder::new(tools, &[])
    });
    for (requested_name, expected_index) in [
        ("get_user", 0),
        ("getUser", 1),
        ("files.read", 2),
        ("mcp__s__files_read", 2),
        ("mcp_t_echo", 3),
        ("MCP__t__echo", 3),
        ("functions.mcp__t__echo", 3),
    ] {
        assert_eq!(
            finder.resolve_name(requested_name).ok().as_deref(),
            Some(names[expected_index]),
            "{requested_name}"
        );
    }
    assert!(finder.resolve_name("lean_search").unwrap_err().notes[0].ends_with("Call it directly."));
}

#[test]
fn server_name_or_pattern_matches_in_lookup_but_does_not_resolve() {
    let finder = build_finder();
    for (requested_name, expected_count) in
        [("mcp__git__*", 3), ("git", 3), ("mcp__git", 3), ("list_*", 3), ("mcp__tracker__*", 1)]
    {
        assert_eq!(
            finder.look_up_tools("", &[requested_name.into()]).tool_names.len(),
            expected_count,
            "{requested_name}"
        );
        assert!(finder.resolve_name(requested_name).is_err(), "{requested_name}");
    }
}

#[test]
fn name_list_query_returns_all_definitions() {
    for query in ["get-sum get-env create_issue list_users", "select:get-sum,get-env,mcp__git__create_issue,list_users"]
    {
        let result = build_finder().look_up_tools(query, &[]);
        assert_eq!((result.tool_names.len(), result.notes.len()), (4, 0), "{query}");
    }
}
