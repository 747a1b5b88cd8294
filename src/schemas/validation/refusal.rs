//! The messages returned to the model for a call that is not executed. Each starts with a [`RefusalHeader`].

use super::check::ArgumentValidator;
use crate::markers::RefusalHeader;
use crate::schemas::definition::{self, format_definitions};
use crate::schemas::hint_patterns::{self, HintKind};
use crate::schemas::prose;
use crate::schemas::tool::ToolDefinition;

/// The per-tool state that the lookup gate uses to validate calls.
pub struct CallValidator {
    name: String,
    argument_validator: Option<ArgumentValidator>,
    /// Every form in which a tool result may contain the definition. The model has read the definition if all lines of
    /// one form are visible.
    pub definition_forms: Vec<String>,
    /// Whether the description contains a warning.
    pub has_warning: bool,
}

/// The messages that may replace the result of one call.
pub struct RefusalMessages {
    /// The message for a model that has not read the definition.
    pub definition_unseen: String,
    /// The message for a model that has read the definition. `None` if the arguments are valid.
    pub invalid_arguments: Option<String>,
    /// The message for `lean_search` and `lean_call`, which never run with invalid arguments. `None` if the arguments
    /// are valid.
    pub invalid_bridge_arguments: Option<String>,
}

impl CallValidator {
    /// Compiles the schema of `tool`, which takes as long as about 100 validations.
    pub fn new(tool: &ToolDefinition) -> Self {
        let is_warning =
            |sentence: &str| !hint_patterns::find_matches(sentence, |kind| kind == HintKind::Warning).is_empty();
        Self {
            name: tool.name.clone(),
            argument_validator: ArgumentValidator::new(tool),
            definition_forms: definition::list_definition_forms(tool),
            has_warning: tool
                .with_description_and_schema(|description, _| prose::split_sentences(description).any(is_warning)),
        }
    }

    /// Builds the refusal messages for a call with `arguments_json`.
    pub fn build_refusals(&self, arguments_json: &str) -> RefusalMessages {
        let name = &self.name;
        let error_report = self
            .argument_validator
            .as_ref()
            .and_then(|argument_validator| argument_validator.validate_arguments(arguments_json));
        let detail = error_report.as_ref().unwrap_or(&self.definition_forms[0]);
        RefusalMessages {
            definition_unseen: format!("{}\n{detail}", RefusalHeader::DefinitionUnseen(name)),
            invalid_bridge_arguments: error_report
                .as_ref()
                .map(|error_report| format!("{}\n{error_report}", RefusalHeader::InvalidBridgeArguments(name))),
            invalid_arguments: error_report
                .map(|error_report| format!("{}\n{error_report}", RefusalHeader::InvalidArguments(name))),
        }
    }
}

/// Formats the response to a `lean_call` whose name does not resolve to exactly one tool: `reason`, followed by the
/// definitions of `candidates`.
pub fn format_unresolved_name(reason: &str, candidates: &[ToolDefinition]) -> String {
    format!("{}\n{}", RefusalHeader::UnresolvedName(reason), format_definitions(candidates)).trim_end().to_owned()
}
