//! Compiles a schema as leniently as its server interprets it. Real schemas mix dialects, and one invalid keyword must
//! not disable validation.

use jsonschema::{PatternOptions, Validator};
use serde_json::{Value, json};

use crate::schemas::structure::{self, DEFINITION_KEYWORDS, KeywordValueKind, RootSchema};

const MAX_BACKTRACKS: usize = 100_000;

/// The maximum number of keyword removals. Each requires another compilation.
const MAX_REPAIRS: usize = 16;

/// Compiles `root` into a validator, omitting keywords that do not compile, such as a pattern in Python syntax.
pub fn compile_validator(root: &RootSchema) -> Option<Validator> {
    // `format` is treated as an annotation: servers disagree on which dates and URIs are valid.
    let options = jsonschema::options()
        .should_validate_formats(false)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS));
    let mut all_keywords = root.collect_reachable().into_iter().flat_map(|schema| schema.entries());
    let can_relax = !all_keywords.any(|(keyword, _)| structure::is_non_monotonic(keyword));
    let mut schema = root.schema.to_value();
    expand_nullable(&mut schema);
    for _ in 0..MAX_REPAIRS {
        match options.build(&schema) {
            Ok(validator) => return Some(validator),
            Err(error) => remove_keyword(&mut schema, error.instance_path().as_str(), can_relax)?,
        }
    }
    None
}

/// Rewrites OpenAPI's `nullable: true` in `schema` to an explicit `null` type, since JSON Schema ignores that keyword.
fn expand_nullable(schema: &mut Value) {
    if schema["nullable"] == true {
        for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
            match schema.get_mut(keyword) {
                Some(Value::Array(values)) if !values.contains(&null) => values.push(null),
                Some(single_value @ Value::String(_)) if *single_value != null => {
                    *single_value = json!([single_value.take(), null])
                }
                _ => {}
            }
        }
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        let value_kind = if DEFINITION_KEYWORDS.contains(&&**keyword) {
            KeywordValueKind::NamedSchemas
        } else {
            structure::classify_keyword(keyword)
        };
        match (value_kind, value) {
            (KeywordValueKind::Schemas, Value::Array(schemas)) => schemas.iter_mut().for_each(expand_nullable),
            (KeywordValueKind::Schemas, single_value) => expand_nullable(single_value),
            (KeywordValueKind::NamedSchemas, Value::Object(named_schemas)) => {
                named_schemas.values_mut().for_each(expand_nullable)
            }
            _ => {}
        }
    }
}

/// Removes the keyword at `pointer` from `schema`. A constraint is removed only if `can_relax` is set. Returns `None`
/// if the keyword does not exist, or if removing it could make `schema` reject a valid call.
fn remove_keyword(schema: &mut Value, pointer: &str, can_relax: bool) -> Option<()> {
    let (parent, keyword) = pointer.rsplit_once('/')?;
    let is_annotation = matches!(keyword, "title" | "description" | "examples");
    let is_constraint = matches!(keyword, "type" | "required" | "pattern" | "exclusiveMinimum" | "exclusiveMaximum");
    if parent.ends_with("/properties") || !(is_annotation || (is_constraint && can_relax)) {
        return None;
    }
    schema.pointer_mut(parent)?.as_object_mut()?.shift_remove(keyword).map(drop)
}
