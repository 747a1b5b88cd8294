//! Tracks the directories against which the paths of file tools and of shell commands are resolved.

use crate::harness::tools::{self, ToolAction};
use crate::model::events::{RequestHeader, ToolCall};
use crate::text::shell;

/// The working directories of the session and of its shell.
#[derive(Debug, Default, PartialEq)]
pub(super) struct WorkingDirectories {
    session_directory: String,
    /// Whether the shell's working directory persists between calls.
    has_persistent_shell: bool,
    /// The persistent shell's working directory, or `None` before its first call.
    shell_directory: Option<String>,
}

impl WorkingDirectories {
    /// Returns the directory against which the paths of file tools are resolved.
    pub fn session_directory(&self) -> &str {
        &self.session_directory
    }

    /// Returns the directory in which the next shell command starts.
    pub fn shell_directory(&self) -> &str {
        self.shell_directory.as_deref().unwrap_or(&self.session_directory)
    }

    /// Sets the session's directory to `directory`, without resetting a persistent shell's directory.
    pub fn set_session_directory(&mut self, directory: String) {
        self.session_directory = directory;
    }

    /// Sets the directory of both the session and the shell to `directory`.
    pub fn change_directory(&mut self, directory: String) {
        self.session_directory = directory;
        self.shell_directory = None;
    }

    /// Detects from the tool declarations in `header` whether the shell is persistent.
    pub fn apply_request_header(&mut self, header: &RequestHeader) {
        self.has_persistent_shell = tools::has_persistent_shell(header);
    }

    /// Applies the directory changes in the successful `call` if it ran in a persistent shell.
    pub fn apply_call(&mut self, call: &ToolCall) {
        if self.has_persistent_shell
            && let ToolAction::Shell(script, dialect) = tools::classify_call(call)
        {
            self.shell_directory = Some(shell::get_final_directory(script, dialect, self.shell_directory()));
        }
    }
}
