//! Writes and parses the first line of the response to a tool call that the `lean-mode` plugin entry did not run.

use std::fmt::{self, Display};

const NOT_RUN_MARKER: &str = " did not run";
const READ_DEFINITION_ADVICE: &str = ": read its definition first";
const CORRECT_CALL_ADVICE: &str = ". Correct the call";

/// The first line of a refusal, which starts with `NAME did not run`.
#[derive(Clone, Copy, Debug)]
pub enum RefusalHeader<'t> {
    /// The model has not read the definition of the tool with this name.
    DefinitionUnseen(&'t str),
    /// The arguments for the tool with this name are invalid. The same call runs if it is sent again.
    InvalidArguments(&'t str),
    /// The arguments for the bridge tool with this name are invalid. The call never runs.
    InvalidBridgeArguments(&'t str),
    /// The name passed to `lean_call` does not resolve to exactly one tool, for this reason.
    UnresolvedName(&'t str),
}

impl Display for RefusalHeader<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::DefinitionUnseen(name) => {
                write!(formatter, "{name}{NOT_RUN_MARKER}{READ_DEFINITION_ADVICE}, then call it again.")
            }
            Self::InvalidArguments(name) => write!(
                formatter,
                "{name}{NOT_RUN_MARKER}{CORRECT_CALL_ADVICE}, or send it again unchanged to run it as it is."
            ),
            Self::InvalidBridgeArguments(name) => write!(formatter, "{name}{NOT_RUN_MARKER}{CORRECT_CALL_ADVICE}."),
            Self::UnresolvedName(reason) => write!(formatter, "lean_call{NOT_RUN_MARKER}. {reason}"),
        }
    }
}

/// Returns whether `result` starts with a [`RefusalHeader`], optionally after the host's `Error: ` prefix.
pub fn is_refusal(result: &str) -> bool {
    let result = result.strip_prefix("Error: ").unwrap_or(result);
    let after_name = result.trim_start_matches(|character: char| !character.is_whitespace());
    let reason = after_name.strip_prefix(NOT_RUN_MARKER).unwrap_or_default();
    [READ_DEFINITION_ADVICE, CORRECT_CALL_ADVICE].iter().any(|prefix| reason.starts_with(prefix))
        || (result.starts_with("lean_") && reason.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusal_header_round_trips_with_and_without_error_prefix() {
        for (header, expected) in [
            (
                RefusalHeader::DefinitionUnseen("echo"),
                "echo did not run: read its definition first, then call it again.",
            ),
            (
                RefusalHeader::InvalidArguments("echo"),
                "echo did not run. Correct the call, or send it again unchanged to run it as it is.",
            ),
            (RefusalHeader::InvalidBridgeArguments("lean_search"), "lean_search did not run. Correct the call."),
            (RefusalHeader::UnresolvedName("No tool matches."), "lean_call did not run. No tool matches."),
        ] {
            assert_eq!(header.to_string(), expected);
            assert!(is_refusal(expected), "{expected}");
            assert!(is_refusal(&format!("Error: {expected}")), "{expected}");
        }
    }

    #[test]
    fn tool_output_with_similar_wording_is_not_a_refusal() {
        for text in ["job-7 did not run: the queue is full", "job-7 did not run.", ""] {
            assert!(!is_refusal(text), "{text}");
        }
    }
}
