//! Validates a call against the tool's original schema. A call that cannot be validated is allowed, since the server
//! also validates it.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};

use super::compile::compile_validator;
use super::complexity_limits;
use super::unknown_keys::find_unknown_keys;
use crate::schemas::definition::get_bounded_definition;
use crate::schemas::json::{self, JsonView};
use crate::schemas::prose;
use crate::schemas::structure::RootSchema;
use crate::schemas::tool::ToolDefinition;

const MAX_ERROR_COUNT: usize = 5;
const MAX_ERROR_BYTES: usize = 300;

/// One tool's compiled schema.
pub struct ArgumentValidator {
    tool_json: String,
    validator: Validator,
}

impl ArgumentValidator {
    /// Compiles the schema of `tool`. Returns `None` if the schema cannot be repaired, has an external reference, or
    /// exceeds the complexity limits.
    pub fn new(tool: &ToolDefinition) -> Option<Self> {
        let validator = json::parse_lossy(tool.json, |tool| {
            let root = RootSchema::new(tool.get("parameters")?);
            if complexity_limits::can_compile(&root) { compile_validator(&root) } else { None }
        })?;
        Some(Self { tool_json: tool.json.to_owned(), validator })
    }

    /// Returns the errors in `arguments_json` by path, followed by the full definition. Returns `None` if there are
    /// none.
    pub fn validate_arguments(&self, arguments_json: &str) -> Option<String> {
        let tool = ToolDefinition::new(&self.tool_json);
        let error_messages = json::parse_lossy(arguments_json, |arguments| {
            Some(tool.with_description_and_schema(|_, schema| self.collect_errors(&RootSchema::new(schema), arguments)))
        })?;
        (!error_messages.is_empty()).then(|| {
            format!("Invalid arguments:\n{}\nDefinition:\n{}", error_messages.join("\n"), get_bounded_definition(&tool))
        })
    }

    fn collect_errors(&self, root: &RootSchema, arguments: JsonView) -> Vec<String> {
        let value = arguments.to_value();
        let mut error_messages = Vec::new();
        if !self.validator.is_valid(&value) {
            if complexity_limits::can_list_errors(root, arguments) {
                self.validator
                    .iter_errors(&value)
                    .take(MAX_ERROR_COUNT)
                    .for_each(|error| append_error_messages(&error, &mut error_messages));
            } else {
                error_messages.push(format_error("", "the value does not match the schema"));
            }
        }
        if error_messages.is_empty() {
            error_messages
                .extend(find_unknown_keys(root, arguments).iter().map(|path| format_error(path, "no such key")));
        }
        error_messages.truncate(MAX_ERROR_COUNT);
        error_messages
    }
}

fn format_error(path: &str, message: &str) -> String {
    prose::truncate_with_ellipsis(&format!("- arguments{path}: {message}"), MAX_ERROR_BYTES)
}

fn append_error_messages(error: &ValidationError, error_messages: &mut Vec<String>) {
    match error.kind() {
        ValidationErrorKind::BacktrackLimitExceeded { .. } => return,
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            // "Matches no branch" is not actionable. If exactly one branch has the value's type, report its errors.
            let is_type_mismatch = |branch_error: &ValidationError| {
                matches!(branch_error.kind(), ValidationErrorKind::Type { .. })
                    && branch_error.instance_path() == error.instance_path()
            };
            let mut candidate_branches = context.iter().filter(|branch| !branch.iter().any(is_type_mismatch));
            if let (Some(branch), None) = (candidate_branches.next(), candidate_branches.next()) {
                return branch
                    .iter()
                    .take(MAX_ERROR_COUNT)
                    .for_each(|branch_error| append_error_messages(branch_error, error_messages));
            }
        }
        _ => {}
    }
    error_messages.push(format_error(error.instance_path().as_str(), &error.masked_with("the value").to_string()));
}
