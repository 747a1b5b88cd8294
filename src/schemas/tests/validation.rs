use serde_json::{Value, json};

use super::{build_object_schema, build_reference_chain, build_tool};
use crate::schemas::{ArgumentValidator, ToolDefinition};

fn validate_call(schema: &Value, arguments: Value) -> Option<String> {
    ArgumentValidator::new(&ToolDefinition::new(&build_tool("t", "Does it.", schema.clone()).to_string()))?
        .validate_arguments(&arguments.to_string())
}

#[test]
fn invalid_arguments_report_path_and_full_definition() {
    let rows = json!({ "type": "array", "items": build_object_schema(json!({ "id": { "type": "integer" } })) });
    let schema = build_object_schema(json!({ "rows": { "anyOf": [rows, { "type": "null" }] } }));
    let message = validate_call(&schema, json!({ "rows": [{ "id": 1 }, { "id": "x" }] })).unwrap();
    assert!(message.contains(r#"arguments/rows/1/id: the value is not of type "integer""#), "{message}");
    assert!(message.ends_with(&build_tool("t", "Does it.", schema.clone()).to_string()));
    assert!(
        validate_call(&schema, json!({ "rows": [{ "idd": 1 }] }))
            .unwrap()
            .contains("arguments/rows/0/idd: no such key")
    );
    assert!(validate_call(&schema, json!("{unparsed")).is_some());
    assert_eq!(validate_call(&schema, json!({ "rows": [{ "id": 1 }] })), None);
}

#[test]
fn undeclared_key_is_accepted_by_open_schema() {
    let declared_schema = build_object_schema(json!({ "a": {} }));
    for schema in [
        json!({ "type": "object" }),
        json!({ "properties": { "a": {} }, "additionalProperties": true }),
        json!({ "properties": { "a": {} }, "patternProperties": { "^b": {} } }),
        json!({ "properties": { "a": {} }, "required": ["b"] }),
        json!({ "allOf": [declared_schema, build_object_schema(json!({ "b": {} }))] }),
        json!({ "anyOf": [declared_schema, { "type": "object" }] }),
    ] {
        assert_eq!(validate_call(&schema, json!({ "a": 1, "b": 2 })), None, "{schema}");
    }
    assert!(validate_call(&declared_schema, json!({ "a": 1, "b": 2 })).is_some());
}

#[test]
fn format_keyword_is_not_enforced() {
    let schema = build_object_schema(json!({ "at": { "type": "string", "format": "date-time" } }));
    assert_eq!(validate_call(&schema, json!({ "at": "2026-01-01" })), None);
}

#[test]
fn invalid_keyword_does_not_disable_validation() {
    for invalid_subschema in [
        json!({ "type": "string", "pattern": r"^(?P<word>a)\Z" }),
        json!({ "type": "string", "required": true, "description": null }),
        json!({ "minimum": 0, "exclusiveMinimum": true }),
    ] {
        let schema = build_object_schema(json!({ "odd": invalid_subschema, "count": { "type": "number" } }));
        assert_eq!(validate_call(&schema, json!({ "odd": "a", "count": 1 })), None, "{schema}");
        assert!(validate_call(&schema, json!({ "count": "1" })).is_some_and(|text| text.contains("arguments/count")));
    }
    let negated = build_object_schema(json!({ "a": { "not": { "pattern": r"^(?P<word>a)\Z" } } }));
    assert_eq!(validate_call(&negated, json!({ "a": "b" })), None);
}

#[test]
fn nullable_property_accepts_null() {
    let mut schema = build_object_schema(json!({ "a": { "$ref": "#/$defs/a" }, "b": { "type": "string" } }));
    schema["$defs"] = json!({ "a": { "type": "string", "enum": ["x"], "nullable": true } });
    assert_eq!(validate_call(&schema, json!({ "a": null })), None);
    assert!(
        validate_call(&schema, json!({ "a": "y" })).is_some() && validate_call(&schema, json!({ "b": null })).is_some()
    );
}

#[test]
fn uncompilable_schema_accepts_any_arguments() {
    for schema in [
        build_object_schema(json!({ "top": { "$ref": "other.json" } })),
        build_object_schema(json!({ "top": { "type": "no such type" } })),
        build_reference_chain(5000, |next| json!({ "allOf": [next] })),
        build_reference_chain(40, |next| json!({ "allOf": [next, next] })),
    ] {
        assert_eq!(validate_call(&schema, json!({ "top": 1 })), None);
    }
    assert!(
        validate_call(
            &build_reference_chain(20, |next| build_object_schema(json!({ "a": next, "b": next }))),
            json!({ "top": 1 })
        )
        .is_some()
    );
}

#[test]
fn validation_of_cyclic_schema_terminates() {
    let tree = build_object_schema(json!({ "next": { "$ref": "#" } }));
    assert!(validate_call(&tree, json!({ "next": { "next": 1 } })).unwrap().contains("arguments/next/next"));
    assert_eq!(validate_call(&json!({ "allOf": [{ "$ref": "#" }] }), json!({})), None);
}

#[test]
fn deep_error_in_recursive_union_is_reported_without_exponential_time() {
    let build_branch = |kind| build_object_schema(json!({ "next": { "$ref": "#" }, "kind": { "const": kind } }));
    let build_nested_value = |leaf| (0..100).fold(leaf, |next, _| json!({ "next": next, "kind": 2 }));
    let schema = json!({ "anyOf": [build_branch(1), build_branch(2)] });
    assert!(validate_call(&schema, build_nested_value(json!(1))).is_some());
    assert_eq!(validate_call(&schema, build_nested_value(json!({}))), None);
}

#[test]
fn lone_surrogate_is_validated_like_any_character() {
    let validator =
        ArgumentValidator::new(&ToolDefinition::new(r#"{"parameters":{"properties":{"a":{"enum":["\ud83d"]}}}}"#))
            .unwrap();
    assert_eq!(validator.validate_arguments(r#"{"a":"\ud83d"}"#), None);
    assert!(validator.validate_arguments(r#"{"a":"b\ud83d"}"#).is_some());
}
