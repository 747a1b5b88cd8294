//! Tests the `schemas` module through its public API.

mod familiar;
mod levels;
mod lookup;
mod portability;
mod projection;
mod properties;
mod search;
mod validation;

use serde_json::{Value, json};

use super::ToolDefinition;

fn build_tool(name: &str, description: &str, parameters: Value) -> Value {
    json!({ "name": name, "description": description, "parameters": parameters })
}

fn build_object_schema(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

fn run_shrink(tools: &[Value], options: Value) -> Value {
    let json = json!(tools).to_string();
    let output =
        super::shrink_tools(&ToolDefinition::parse_array(&json).unwrap(), &serde_json::from_value(options).unwrap())
            .unwrap();
    json!({
        "tools": output.tools.iter().map(|tool| serde_json::from_str(tool).unwrap()).collect::<Vec<Value>>(),
        "catalog": output.catalog,
        "shrunk": output.shrunk_names,
        "deferred": output.deferred_names,
        "tokensAfter": output.tokens_after,
    })
}

/// Returns `schema` projected at `level`. The padding prevents a larger rewrite from falling back to the original.
fn project_schema(schema: &Value, level: &str) -> Value {
    let tools = [build_tool("mcp__s__t", &format!("Does it.{}", " ".repeat(2000)), schema.clone())];
    let options = json!({ "level": level, "budgetTokens": 1_000_000 });
    run_shrink(&tools, options)["tools"][0]["parameters"].take()
}

/// Parses `tools` and calls `visit` with the result.
fn with_tools<T>(tools: &[Value], visit: impl FnOnce(&[ToolDefinition]) -> T) -> T {
    visit(&ToolDefinition::parse_array(&json!(tools).to_string()).unwrap())
}

/// Builds `tool_count` tools of the server `name`, with descriptions that are mostly padding.
fn build_server_tools(name: &str, tool_count: usize) -> Vec<Value> {
    let description = format!("Does a thing.{}", " It says a good deal more than it needs to.".repeat(10));
    let schema = build_object_schema(json!({ "path": { "type": "string", "title": "Path" } }));
    (0..tool_count).map(|index| build_tool(&format!("mcp__{name}__t{index}"), &description, schema.clone())).collect()
}

fn get_tool_names(output: &Value) -> Vec<&str> {
    output["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

/// Builds a schema with `definition_count` definitions, each of which references the next through `wrap_reference`.
fn build_reference_chain(definition_count: usize, wrap_reference: impl Fn(Value) -> Value) -> Value {
    let build_reference = |index: usize| json!({ "$ref": format!("#/$defs/n{index}") });
    let mut definitions: Value =
        (0..definition_count).map(|index| (format!("n{index}"), wrap_reference(build_reference(index + 1)))).collect();
    definitions[format!("n{definition_count}")] = json!({ "type": "string" });
    json!({ "type": "object", "properties": { "top": build_reference(0) }, "$defs": definitions })
}
