//! Writes and parses the message for a call that the write guard rejects.

use crate::text;

const REJECTION_PREFIX: &str = "Not written: ";
/// The prefix ends within this many bytes of a result's start. The host may insert text such as `Error: ` before it.
const MAX_PREFIX_END: usize = 40;

/// Formats the message for a write that is rejected because of `explanation`.
pub fn format_guard_rejection(explanation: &str) -> String {
    format!("{REJECTION_PREFIX}{explanation}")
}

/// Returns whether the error `text` of a failed call is a rejection by the write guard.
pub fn is_guard_rejection(text: &str) -> bool {
    text::take_prefix(text, MAX_PREFIX_END).contains(REJECTION_PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejection_round_trips_with_and_without_error_prefix() {
        let message = format_guard_rejection("you cannot see all of a.js");
        assert_eq!(message, "Not written: you cannot see all of a.js");
        assert!(is_guard_rejection(&message));
        assert!(is_guard_rejection(&format!("Error: {message}")));
    }

    #[test]
    fn message_quoted_later_in_an_error_is_not_a_rejection() {
        assert!(!is_guard_rejection(&format!("{}{}", "x".repeat(MAX_PREFIX_END), format_guard_rejection("a.js"))));
    }
}
