use serde_json::{Value, json};

use super::{build_object_schema, build_reference_chain, build_tool, project_schema, run_shrink};
use crate::schemas::ToolDefinition;

const LEVELS: [&str; 3] = ["auto", "compact", "contract"];

fn extract_hint(description: &str) -> Value {
    let schema = build_object_schema(json!({ "key": { "type": "string", "description": description } }));
    project_schema(&schema, "compact")["properties"]["key"]["description"].take()
}

#[test]
fn keyword_used_as_property_name_or_data_is_preserved() {
    let schema = json!({
        "type": "object",
        "properties": {
            "title": { "$ref": "#/$defs/description" },
            "description": { "type": "string" },
            "default": { "const": { "title": "a" } },
        },
        "$defs": { "description": { "type": "array", "items": { "$ref": "#/$defs/description" } } },
    });
    let mut expected = schema.clone();
    expected["properties"]["title"] = schema["$defs"]["description"].clone();
    assert_eq!(project_schema(&schema, "auto"), expected);
    assert_eq!(project_schema(&schema, "compact"), expected);
}

#[test]
fn generated_wrapper_is_inlined_with_its_properties() {
    let schema = json!({
        "title": "searchArguments",
        "type": "object",
        "required": ["params"],
        "properties": { "params": { "$ref": "#/$defs/Input" } },
        "$defs": {
            "Unused": { "type": "string" },
            "Input": build_object_schema(json!({
                "sort": { "title": "Sort", "default": null, "anyOf": [{ "type": "string", "enum": ["a"] }, { "type": "null" }] },
                "ids": { "type": "array", "items": { "anyOf": [{ "type": "string" }, { "type": "number" }] } },
            })),
        },
    });
    let params = build_object_schema(json!({
        "sort": { "anyOf": [{ "type": "string", "enum": ["a"] }, { "type": "null" }] },
        "ids": { "type": "array", "items": { "anyOf": [{ "type": "string" }, { "type": "number" }] } },
    }));
    let expected = json!({ "type": "object", "required": ["params"], "properties": { "params": params } });
    assert_eq!(project_schema(&schema, "auto"), expected);
    assert_eq!(project_schema(&schema, "compact"), expected);
}

#[test]
fn root_reference_is_inlined() {
    let node = build_object_schema(json!({ "next": { "$ref": "#/$defs/Node" } }));
    for level in LEVELS {
        let schema = project_schema(&json!({ "$ref": "#/$defs/Node", "$defs": { "Node": node } }), level);
        assert!(schema["type"] == "object" && schema["properties"]["next"].is_object(), "{schema}");
    }
}

#[test]
fn contract_keeps_types_and_short_enums() {
    let schema = build_object_schema(json!({
        "either": { "anyOf": [{ "type": "string" }, { "type": "number" }] },
        "short": { "anyOf": [{ "type": "null" }, { "type": "string", "enum": ["a"] }] },
        "long": { "type": "integer", "enum": (0..13).collect::<Vec<_>>() },
        "nested": build_object_schema(json!({ "hidden": { "type": "string" } })),
        "rows": { "type": "array", "items": { "type": "string", "enum": ["a"] } },
        "any": { "description": "Anything." },
    }));
    let expected = build_object_schema(json!({
        "either": schema["properties"]["either"],
        "short": schema["properties"]["short"],
        "long": { "type": "integer" },
        "nested": { "type": "object", "additionalProperties": true },
    "rows": { "type": "array", "items": { "type": "string" } },
        "any": {},
    }));
    assert_eq!(project_schema(&schema, "contract"), expected);
}

#[test]
fn compact_keeps_only_hints_in_property_description() {
    for (description, expected) in [
        ("The day to book, in the format 'YYYY-MM-DD'. Ask the user.", json!("in the format 'YYYY-MM-DD'")),
        ("How long to wait for the server in milliseconds.", json!("in milliseconds")),
        ("Results per page (max 100)", json!("max 100")),
        ("A comma-separated list of labels.", json!("comma-separated")),
        ("The order. One of: asc, desc.", json!("One of: asc, desc")),
        ("The zone of the host, e.g. 'eu-1', 'us-2'.", json!("e.g. 'eu-1'")),
        ("开始的时刻，单位为秒。由调用方填写。", json!("单位为秒")),
        ("类型。可选值有：- `a`：甲。- `b`：乙。", json!("可选值有：- `a`：甲。 - `b`：乙")),
        ("The name of the thing that you want.", Value::Null),
        ("The name of the bucket, e.g. 'my-bucket'.", Value::Null),
        ("链接。**注意**：必须以 https 开头", json!("必须以 https 开头")),
        ("是否保存，默认为 false", Value::Null),
    ] {
        assert_eq!(extract_hint(description), expected);
    }
}

#[test]
fn hint_includes_units_and_negations() {
    for (description, expected) in [
        ("The timeout in seconds, which has a max of 2 minutes.", "in seconds, max of 2 minutes"),
        ("The start. Defaults to 24 hours ago.", "Defaults to 24 hours ago"),
        ("时区，默认为 Asia/Shanghai", "默认为 Asia/Shanghai"),
        ("红色，取值范围[0, 255]", "取值范围[0, 255]"),
        ("The term to find, which is not case-sensitive.", "not case-sensitive"),
        ("The raw text. It shouldn't be URL-encoded.", "shouldn't be URL-encoded"),
        ("The file. Relative paths are not supported.", "Relative paths are not supported"),
        ("The file. Plain text only; base64 is not accepted here.", "base64 is not accepted here"),
        ("An absolute or relative path to the file.", "absolute or relative path"),
        ("The name, which cannot be one of: admin, root.", "cannot be one of: admin, root"),
        ("The token. Not required if a key is set.", "Not required if a key is set"),
        ("图片，不支持 gif、bmp", "不支持 gif、bmp"),
        ("Rows, at least 1. Values less than 0 are ignored.", "at least 1"),
        ("最多 50 个用户", "最多 50"),
        ("Use -1 to wait without any limit.", "Use -1 to wait without any limit"),
    ] {
        assert_eq!(extract_hint(description), expected);
    }
}

#[test]
fn bound_appears_in_either_keyword_or_description() {
    let schema = build_object_schema(json!({
        "page": { "type": "integer", "minimum": 1, "description": "The page (min 1)" },
        "size": { "type": "integer", "maximum": 9_007_199_254_740_991_u64, "description": "The size (max 50)" },
    }));
    let expected = build_object_schema(json!({
        "page": { "type": "integer", "minimum": 1 },
        "size": { "type": "integer", "description": "max 50" },
    }));
    assert_eq!(project_schema(&schema, "compact"), expected);
}

#[test]
fn numeric_constants_keep_titles() {
    let branches = json!([{ "const": 1, "title": "Urgent" }, { "const": 2, "title": "Low" }]);
    let schema = build_object_schema(json!({ "priority": { "oneOf": branches } }));
    assert_eq!(project_schema(&schema, "compact")["properties"]["priority"]["oneOf"], branches);
}

#[test]
fn quoted_format_is_kept_in_full_with_alternatives() {
    for (description, expected) in [
        ("The author, in 'Last, First' format.", "in 'Last, First' format"),
        ("The author. Last, First format only.", "Last, First format"),
        ("The size, given as width x height.", "given as width x height"),
        (
            "The day, in the format 'D/M'. It's optional. Use 'D/M/Y' for another year.",
            "in the format 'D/M'; Use 'D/M/Y' for another year",
        ),
        ("The flags. For example: ", ""),
    ] {
        assert_eq!(extract_hint(description).as_str().unwrap_or_default(), expected);
    }
}

#[test]
fn compact_keeps_the_purpose_warnings_and_docstring_hints() {
    let description = "Drops a table. It is quite fast. This cannot be undone.\n\nArgs:\n    wait: Pause in seconds.\n";
    let tools =
        [build_tool("mcp__db__drop", description, build_object_schema(json!({ "wait": { "type": "number" } })))];
    let declared = &run_shrink(&tools, json!({ "level": "compact" }))["tools"][0];
    assert_eq!(declared["description"], "Drops a table. This cannot be undone. wait: in seconds.");
}

#[test]
fn exponentially_expanding_references_do_not_enlarge_schema() {
    for wrap_reference in
        [|next| build_object_schema(json!({ "a": next, "b": next })), |next| json!({ "anyOf": [next, next] })]
    {
        let schema = build_reference_chain(60, wrap_reference);
        for level in LEVELS {
            assert!(project_schema(&schema, level).to_string().len() <= schema.to_string().len());
        }
    }
}

#[test]
fn unsupported_schema_is_unmodified() {
    let external_reference = build_object_schema(json!({ "a": { "$ref": "other.json", "description": "Prose." } }));
    let deep_chain = build_reference_chain(5000, |next| build_object_schema(json!({ "a": next })));
    for schema in [external_reference, deep_chain, json!(true), json!(null), json!({ "type": "string", "title": "T" })]
    {
        assert_eq!(project_schema(&schema, "compact"), schema);
    }
}

#[test]
fn schema_with_lone_surrogate_or_deep_nesting_is_byte_identical() {
    let deeply_nested = format!("{}{{}}{}", r#"{"items":"#.repeat(100_000), "}".repeat(100_000));
    for schema in [r#"{"type":"object","title":"T","properties":{"a":{"enum":["\ud83d"]}}}"#, &deeply_nested] {
        let json = format!(r#"{{"name":"mcp__s__t","description":"One. Two.","parameters":{schema}}}"#);
        let options = serde_json::from_str(r#"{"level":"compact"}"#).unwrap();
        assert_eq!(crate::schemas::shrink_tools(&[ToolDefinition::new(&json)], &options).unwrap().tools[0], json);
    }
}

#[test]
fn unknown_tool_fields_are_preserved() {
    let mut declared = build_tool("mcp__s__t", "One. Two.", build_object_schema(json!({})));
    declared["deferLoading"] = json!(true);
    let output = run_shrink(&[declared], json!({ "level": "deferred" }));
    assert_eq!(
        output["tools"],
        json!([{ "name": "mcp__s__t", "description": "One.", "parameters": build_object_schema(json!({})), "deferLoading": true }])
    );
}

#[test]
fn compact_keeps_descriptions_of_coded_values() {
    for (description, expected) in [
        ("The priority (1=urgent, 2=high)", "1=urgent, 2=high"),
        ("The state:\n0: open\n1: closed", "0: open 1: closed"),
        ("The depth. 0 means no limit.", "0 means no limit"),
        ("The depth. -1 means all levels.", "-1 means all levels"),
        ("状态：0-待支付，1-已支付", "0-待支付，1-已支付"),
        ("性别，1男 2女", "1男 2女"),
    ] {
        assert_eq!(extract_hint(description), expected);
    }
    let build_number_schema = |description| json!({ "type": "number", "description": description });
    let schema = build_object_schema(json!({
        "level": { "type": "integer", "enum": [0, 1], "description": "Off or on" },
        "span": { "type": "string", "enum": ["d", "w"], "description": "A day or a week" },
        "access": { "oneOf": [{ "const": "p1", "title": "Urgent" }, { "const": 4, "description": "Low" }] },
        "place": { "type": "array", "items": [build_number_schema("Latitude"), build_number_schema("Longitude")] },
        "wait": { "type": "integer", "title": "Pause in seconds" },
        "ticket": { "type": "string", "example": "ABC-12" },
    }));
    assert_eq!(project_schema(&schema, "compact"), schema);
}

#[test]
fn units_bounds_and_conditions_are_extracted_from_common_phrases() {
    for (description, expected) in [
        ("The number of seconds to wait", "number of seconds"),
        ("The price, in the smallest currency unit", "smallest currency unit"),
        ("The repository as owner/repo", "as owner/repo"),
        ("A path relative to the workspace root", "relative to the workspace root"),
        ("The channel, without the leading #", "without the leading #"),
        ("The page size, 1-100", "1-100"),
        ("The rows. It cannot exceed 50.", "cannot exceed 50"),
        ("The rows. It does not default to 10.", "not default to 10"),
        ("The order, either asc or desc.", "either asc or desc"),
        ("The file. Required if type is upload.", "Required if type is upload"),
        ("超时时间（秒）", "（秒）"),
        ("日期，如 2024-01-01", "如 2024-01-01"),
        ("每页数量，范围1-100", "范围1-100"),
        ("图片，仅支持 png、jpg", "仅支持 png、jpg"),
        ("排序方式：asc 升序，desc 降序", "asc 升序，desc 降序"),
        ("日期，不能与 timestamp 同时指定", "不能与 timestamp 同时指定"),
        ("文件的绝对路径", "绝对路径"),
    ] {
        assert_eq!(extract_hint(description), expected);
    }
}

#[test]
fn docstring_hints_are_extracted_in_each_common_style() {
    for entry in
        [":param wait: Pause", "\twait(int): Pause", "wait（整数）：Pause", "- `wait` - Pause", "wait : int\n  Pause"]
    {
        let description = format!("Sleeps.\n\n{entry} in seconds.");
        let tools =
            [build_tool("mcp__s__t", &description, build_object_schema(json!({ "wait": { "type": "number" } })))];
        let declared = &run_shrink(&tools, json!({ "level": "compact" }))["tools"][0];
        assert_eq!(declared["description"], "Sleeps. wait: in seconds.", "{entry}");
    }
}
