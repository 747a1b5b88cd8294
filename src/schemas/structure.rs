//! Traverses the subschemas of a schema. A key is a keyword only by position: a property may be named `title`.

use std::borrow::Cow;
use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::json::JsonView;

/// The keywords that contain the definitions that a schema references.
pub const DEFINITION_KEYWORDS: [&str; 2] = ["$defs", "definitions"];

/// Returns whether the subschemas of `keyword` apply to the same value as their parent.
pub fn is_in_place_applicator(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "if" | "then" | "else" | "dependentSchemas" | "dependencies")
}

/// Returns whether `keyword` affects which values a schema accepts.
#[rustfmt::skip]
pub fn is_constraint(keyword: &str) -> bool {
    matches!(keyword,
        "type" | "enum" | "const" | "properties" | "patternProperties" | "additionalProperties" | "propertyNames"
        | "required" | "minProperties" | "maxProperties" | "dependencies" | "dependentRequired" | "dependentSchemas"
        | "items" | "prefixItems" | "additionalItems" | "contains" | "minContains" | "maxContains" | "minItems"
        | "maxItems" | "uniqueItems" | "minLength" | "maxLength" | "pattern" | "minimum" | "maximum" | "multipleOf"
        | "exclusiveMinimum" | "exclusiveMaximum" | "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else")
}

/// Returns whether `keyword` can reject a value because one of its subschemas accepts that value.
pub fn is_non_monotonic(keyword: &str) -> bool {
    matches!(keyword, "not" | "if" | "oneOf" | "maxContains")
}

/// Returns whether `keyword` is the only constraint in `schema`, so that all its siblings are annotations.
pub fn is_sole_constraint(keyword: &str, schema: JsonView) -> bool {
    schema.entries().all(|(other, _)| other == keyword || !(is_constraint(other) || matches!(other, "format" | "$ref")))
}

/// The kind of value that a keyword takes.
#[derive(Clone, Copy, PartialEq)]
pub enum KeywordValueKind {
    /// One schema, or a list of them.
    Schemas,
    /// An object whose members are schemas.
    NamedSchemas,
    Data,
}

/// Returns the kind of value that `keyword` takes. `$defs` is data: a definition is relevant only where referenced.
#[rustfmt::skip]
pub fn classify_keyword(keyword: &str) -> KeywordValueKind {
    match keyword {
        "items" | "prefixItems" | "additionalItems" | "contains" | "additionalProperties" | "propertyNames" | "not"
        | "if" | "then" | "else" | "allOf" | "anyOf" | "oneOf" | "unevaluatedItems" | "unevaluatedProperties"
            => KeywordValueKind::Schemas,
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" => KeywordValueKind::NamedSchemas,
        _ => KeywordValueKind::Data,
    }
}

/// Calls `visit` with each direct subschema in `value`, the value of `keyword`.
pub fn for_each_subschema<'t>(keyword: &str, value: JsonView<'t>, mut visit: impl FnMut(JsonView<'t>)) {
    match classify_keyword(keyword) {
        KeywordValueKind::Schemas => value.items_or_self().for_each(visit),
        KeywordValueKind::NamedSchemas => value.entries().for_each(|(_, schema)| visit(schema)),
        KeywordValueKind::Data => {}
    }
}

/// A root schema, against which references are resolved.
pub struct RootSchema<'t> {
    pub schema: JsonView<'t>,
    /// The members of each object on a resolved pointer's path, keyed by node ID. Without this cache, resolving
    /// thousands of references to thousands of definitions would take quadratic time.
    member_cache: RefCell<FxHashMap<usize, FxHashMap<Cow<'t, str>, JsonView<'t>>>>,
}

impl<'t> RootSchema<'t> {
    pub fn new(schema: JsonView<'t>) -> Self {
        Self { schema, member_cache: RefCell::default() }
    }

    /// Returns the target of the `$ref` in `schema`, if the target is a schema within this root.
    pub fn resolve_reference(&self, schema: JsonView) -> Option<JsonView<'t>> {
        self.resolve_pointer(schema.get("$ref")?.as_str()?)
    }

    /// Returns the schema at `pointer` within this root.
    pub fn resolve_pointer(&self, pointer: &str) -> Option<JsonView<'t>> {
        let mut segments = pointer.split('/');
        if segments.next() != Some("#") || pointer.contains('%') {
            return None;
        }
        let target_schema = segments.try_fold(self.schema, |parent, segment| self.get_child(parent, segment))?;
        (target_schema.is_object() || target_schema.as_bool().is_some()).then_some(target_schema)
    }

    /// Returns the member or item of `parent` that the JSON Pointer `segment` identifies.
    pub fn get_child(&self, parent: JsonView<'t>, segment: &str) -> Option<JsonView<'t>> {
        let mut cache = self.member_cache.borrow_mut();
        let members = cache.entry(parent.node_id()).or_insert_with(|| {
            let items = parent.items().enumerate().map(|(index, item)| (index.to_string().into(), item));
            parent.entries().map(|(key, value)| (escape_pointer_segment(key), value)).chain(items).collect()
        });
        members.get(segment).copied()
    }

    /// Returns the subschema that `schema` declares for the property `key`.
    pub fn get_property(&self, schema: JsonView<'t>, key: &str) -> Option<JsonView<'t>> {
        self.get_child(schema.get("properties")?, &escape_pointer_segment(key))
    }

    /// Returns `schemas` and every schema that may apply to the same value as one of them, without duplicates.
    pub fn collect_alternatives(&self, schemas: impl IntoIterator<Item = JsonView<'t>>) -> Vec<JsonView<'t>> {
        self.compute_closure(schemas, is_in_place_applicator)
    }

    /// Returns every schema reachable from this root, without duplicates.
    pub fn collect_reachable(&self) -> Vec<JsonView<'t>> {
        self.compute_closure([self.schema], |_| true)
    }

    /// Returns the schemas reachable from `initial_schemas` through references and the keywords that `should_traverse`
    /// accepts. The traversal is breadth-first and iterative, since references may form cycles and chains of any
    /// length.
    fn compute_closure(
        &self,
        initial_schemas: impl IntoIterator<Item = JsonView<'t>>,
        should_traverse: impl Fn(&str) -> bool,
    ) -> Vec<JsonView<'t>> {
        let mut visited_ids = FxHashSet::with_capacity_and_hasher(28, Default::default());
        let mut schemas: Vec<_> =
            initial_schemas.into_iter().filter(|schema| visited_ids.insert(schema.node_id())).collect();
        let mut next_index = 0;
        while let Some(&schema) = schemas.get(next_index) {
            let mut enqueue =
                |subschema: JsonView<'t>| schemas.extend(visited_ids.insert(subschema.node_id()).then_some(subschema));
            for (keyword, value) in schema.entries() {
                if keyword == "$ref" {
                    self.resolve_reference(schema).into_iter().for_each(&mut enqueue);
                } else if should_traverse(keyword) {
                    for_each_subschema(keyword, value, &mut enqueue);
                }
            }
            next_index += 1;
        }
        schemas
    }

    /// Returns whether the root declares draft 4, which does not define `const` and a few other keywords.
    pub fn is_draft_4(&self) -> bool {
        self.schema.get_or_null("$schema").as_str().is_some_and(|uri| uri.contains("draft-04"))
    }
}

/// Escapes `key` as a JSON Pointer segment.
pub fn escape_pointer_segment(key: &str) -> Cow<'_, str> {
    if key.contains(['~', '/']) { key.replace('~', "~0").replace('/', "~1").into() } else { key.into() }
}

/// Iterates over the `properties` of `schema`, in order.
pub fn iter_properties<'t>(schema: JsonView<'t>) -> impl Iterator<Item = (&'t str, JsonView<'t>)> {
    schema.get_or_null("properties").entries()
}

/// Returns the array of item schemas if `schema` describes a tuple in any draft.
pub fn get_tuple_items(schema: JsonView) -> Option<JsonView> {
    schema.get("prefixItems").or(schema.get("items")).filter(|members| members.is_array())
}

/// Iterates over the strings of `keyword` in `schema`. The value is a string or an array, as for `type` and `required`.
pub fn iter_strings<'t>(schema: JsonView<'t>, keyword: &str) -> impl Iterator<Item = &'t str> + use<'t> {
    schema.get_or_null(keyword).items_or_self().filter_map(JsonView::as_str)
}

/// Returns whether the `type` of `schema` includes `type_name`.
pub fn has_type(schema: JsonView, type_name: &str) -> bool {
    iter_strings(schema, "type").any(|name| name == type_name)
}

/// Returns whether `bound` is only the limit of an integer type, which schema generators add automatically.
pub fn is_integer_type_limit(bound: JsonView) -> bool {
    bound.as_number().is_some_and(|bound| bound.abs() >= f64::from(i32::MAX))
}
