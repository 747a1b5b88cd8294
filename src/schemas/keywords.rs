//! Decides which schema keywords can be omitted from a declaration.

use super::analysis::SchemaAnalysis;
use super::json::JsonView;
use super::structure;

/// A `maxLength` of at least this value is omitted: strings rarely reach it, and argument validation reports one that
/// does.
const MIN_OMITTED_MAX_LENGTH: f64 = 200.0;

/// A keyword, its value and its location in the schema.
#[derive(Clone, Copy)]
pub struct Keyword<'t> {
    pub name: &'t str,
    pub value: JsonView<'t>,
    /// The schema that contains the keyword.
    pub schema: JsonView<'t>,
    /// The property or definition name that `schema` describes. Empty for the root, an array item or a union branch.
    pub key: &'t str,
    pub is_at_root: bool,
}

impl Keyword<'_> {
    /// Returns whether the keyword carries no information for the model.
    pub fn is_redundant(&self) -> bool {
        match self.name {
            "$schema" | "$id" | "id" | "$comment" | "$defs" | "definitions" => true,
            "title" => {
                !self.is_constant_label()
                    && self.value.as_str().is_some_and(|title| is_generated_title(title, self.key))
            }
            "required" => self.value.is_array() && self.value.len() == Some(0),
            "default" => self.value.is_null(),
            _ => false,
        }
    }

    /// Returns whether a model can write a valid call without the keyword, given the `analysis` of the root schema.
    /// Argument validation still enforces the keyword.
    pub fn is_omittable(&self, analysis: &SchemaAnalysis) -> bool {
        let Self { name, value, schema, .. } = *self;
        match name {
            "title" => !self.is_constant_label(),
            "default" => is_zero_value(value),
            "example" if !schema.contains_key("examples") => self.is_at_root,
            "examples" | "format" | "contentEncoding" | "contentMediaType" | "$ref" => false,
            "deprecated" | "nullable" => value.as_bool() != Some(true),
            _ if !structure::is_constraint(name) => true,
            _ if analysis.has_non_monotonic_keyword => self.is_redundant(),
            // Without this keyword, an object schema that declares no properties would appear free-form.
            "additionalProperties" if value.as_bool() == Some(false) => {
                self.is_at_root || structure::iter_properties(schema).next().is_some()
            }
            "minLength" | "minItems" => value.as_number().is_some_and(|min_value| min_value <= 1.0),
            "minimum" | "maximum" if !analysis.needs_dialect => {
                let is_only_non_negative =
                    name == "minimum" && value.as_number() == Some(0.0) && !schema.contains_key("maximum");
                is_only_non_negative || structure::is_integer_type_limit(value)
            }
            "maxLength" => value.as_number().is_some_and(|max_value| max_value >= MIN_OMITTED_MAX_LENGTH),
            "pattern" => schema.contains_key("format"),
            "propertyNames" => {
                value.len() == Some(1)
                    && structure::has_type(value, "string")
                    && schema.contains_key("additionalProperties")
            }
            _ => self.is_redundant(),
        }
    }

    /// Returns whether this `title` is the only description of a constant: `{"const": "p1", "title": "Urgent"}`.
    fn is_constant_label(&self) -> bool {
        let constant = self.schema.get_or_null("const");
        let is_informative = |(title, constant)| self.key.is_empty() && !is_generated_title(title, constant);
        constant.as_number().is_some() || self.value.as_str().zip(constant.as_str()).is_some_and(is_informative)
    }
}

/// Returns whether the default `value` is the implicit one: `null`, `false`, zero or empty.
fn is_zero_value(value: JsonView) -> bool {
    value.is_null()
        || value.as_bool() == Some(false)
        || value.as_number() == Some(0.0)
        || value.as_str() == Some("")
        || value.len() == Some(0)
}

/// Returns whether `title` was generated from `key` (`File Path`) or from a class name (`listArguments`).
fn is_generated_title(title: &str, key: &str) -> bool {
    let normalize_text = |text: &str| text.matches(char::is_alphanumeric).collect::<String>().to_lowercase();
    normalize_text(title) == normalize_text(key) || (key.is_empty() && title.ends_with("Arguments"))
}
