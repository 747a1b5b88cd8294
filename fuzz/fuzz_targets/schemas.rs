//! Fuzzes projection, lookup and argument validation. The input is a description, a schema and arguments, separated by
//! NUL bytes.

#![no_main]

use dsh_tool_offload::schemas::{self, CallValidator, ToolDefinition, ToolFinder, UsageHistory};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut fields = input.split('\0');
    let (Some(description), Some(schema), Some(arguments)) = (fields.next(), fields.next(), fields.next()) else {
        return;
    };
    UsageHistory::default().add_lines(arguments.as_bytes());
    let Ok(schema) = serde_json::from_str::<Value>(schema) else { return };
    let build_tool = |name, description| json!({ "name": name, "description": description, "parameters": schema });
    let tool_list =
        json!([build_tool("mcp__a__b_0123456789ab", description), build_tool("mcp__a__b_ba9876543210", arguments)]);
    let tools_json = tool_list.to_string();
    let Ok(tools) = ToolDefinition::parse_array(&tools_json) else { return };
    for (level, budget) in [("auto", 50), ("auto", 1_000_000), ("compact", 0), ("contract", 0), ("deferred", 0)] {
        let options = serde_json::from_value(json!({ "level": level, "budgetTokens": budget })).unwrap();
        let output = schemas::shrink_tools(&tools, &options).unwrap();
        if !output.deferred_names.is_empty() {
            continue;
        }
        for (declaration, tool) in output.tools.iter().zip(&tools) {
            assert!(declaration.len() <= tool.json.len());
            assert!(serde_json::from_str::<&serde_json::value::RawValue>(declaration).is_ok(), "{declaration}");
        }
    }
    let finder = ToolFinder::new(&tools, &[]);
    assert!(finder.look_up_tools(arguments, &[description.to_owned()]).tool_names.len() <= tools.len());
    let _ = finder.resolve_name(arguments);

    // The lookup gate must detect the first definition of a response in that response.
    let validator = CallValidator::new(&tools[0]);
    let response = schemas::format_definitions(&tools);
    let is_in_response = |line: &str| response.lines().any(|response_line| response_line == line);
    assert!(validator.definition_forms.iter().any(|form| form.lines().all(is_in_response)));
    assert!(dsh_tool_offload::markers::is_refusal(&validator.build_refusals(arguments).definition_unseen));
});
