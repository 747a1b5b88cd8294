//! Determines which texts of a call may be written to a file, and which files on disk the call would replace.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::conversation::{Conversation, FileAuthor};
use crate::harness::changes::{self, FileChange, FileContent};
use crate::harness::tools::{self, ToolAction};
use crate::model::events::ToolCall;
use crate::text::paths;
use crate::text::shell::ShellCommand;

/// Identifiers that indicate that a Node.js program may write to a file.
const FILE_WRITE_FUNCTIONS: [&str; 5] = ["writeFile", "appendFile", "writeSync", "WriteStream", "child_process"];

/// A file that a call would replace entirely.
pub struct FileReplacement<'c> {
    /// The file's path before the call runs.
    pub path: String,
    /// The source of the file's new content.
    pub new_content: ContentSource<'c>,
}

/// The source of a file's content.
#[derive(Clone)]
pub enum ContentSource<'c> {
    /// The call supplies the content.
    Call(FileContent<'c>),
    /// The content is that of the file at this path before the call runs.
    File(String),
}

/// The writes that a call would perform.
#[derive(Default)]
pub struct PlannedWrites<'c> {
    /// The texts in the call that may be written to a file.
    pub added_texts: Vec<Cow<'c, str>>,
    /// The absolute paths of the files that the call would modify.
    pub target_paths: Vec<String>,
    /// The files that the call would replace.
    pub replacements: Vec<FileReplacement<'c>>,
}

impl<'c> PlannedWrites<'c> {
    /// Returns the writes that `call` would perform as the next call in `conversation`.
    pub fn from_call(conversation: &Conversation, call: &'c ToolCall) -> Self {
        let commands = conversation.parse_commands(call);
        let changes = changes::get_file_changes(call, &commands, conversation.working_directory());
        let target_paths: Vec<String> = changes.iter().map(|change| change.get_target_path().to_owned()).collect();
        let get_all_strings = || tools::collect_strings(&call.arguments).into_iter().map(Cow::Borrowed).collect();
        let added_texts = match tools::classify_call(call) {
            ToolAction::Write { text, .. } => vec![text.into()],
            ToolAction::Edit { new_text: "", .. } => get_all_strings(),
            ToolAction::Edit { new_text: new, .. } => vec![new.into()],
            ToolAction::Patch(patch) => tools::parse_patch(patch).map(|file| file.get_added_text().into()).collect(),
            ToolAction::Shell(script, _)
                if !target_paths.is_empty() || !commands.iter().all(ShellCommand::is_read_only) =>
            {
                vec![script.into()]
            }
            // Each nested tool call is checked separately, but the program may also write files directly.
            ToolAction::Program(code) if FILE_WRITE_FUNCTIONS.iter().any(|name| code.contains(name)) => {
                vec![code.replace("\\n", "\n").into()]
            }
            ToolAction::Other if tools::may_write(call) => get_all_strings(),
            _ => Vec::new(),
        };
        Self { added_texts, target_paths, replacements: find_replacements(conversation, changes) }
    }
}

/// Returns the files that `changes` replace. The order matters, because a script may first move or prepare a file.
fn find_replacements<'c>(conversation: &Conversation, changes: Vec<FileChange<'c>>) -> Vec<FileReplacement<'c>> {
    let mut current_contents = FxHashMap::<String, ContentSource>::default();
    let get_content = |current_contents: &FxHashMap<String, ContentSource<'c>>, path: &str| {
        current_contents.get(&paths::to_path_key(path)).cloned().unwrap_or_else(|| ContentSource::File(path.to_owned()))
    };
    let get_author = |text: &ContentSource| match text {
        ContentSource::Call(FileContent::Literal(_)) => Some(FileAuthor::Model),
        ContentSource::Call(FileContent::Output) => Some(FileAuthor::Program),
        ContentSource::File(path) => conversation.omitted.authors.get(&*paths::to_path_key(path)).copied(),
    };
    let mut replacements = Vec::new();
    for change in changes {
        let (target, new_content, is_guarded) = match change {
            FileChange::Replace(path, content) => (path, ContentSource::Call(content), true),
            FileChange::Append(path, FileContent::Output)
                if get_author(&get_content(&current_contents, &path)) == Some(FileAuthor::Model) =>
            {
                (path, ContentSource::Call(FileContent::Output), false)
            }
            FileChange::Copy { from, to, is_move } => {
                let new_content = if from == "/dev/null" {
                    ContentSource::Call(FileContent::Literal("".into()))
                } else {
                    get_content(&current_contents, &from)
                };
                current_contents
                    .extend(is_move.then(|| (paths::to_path_key(&from), ContentSource::Call(FileContent::Output))));
                // A backup or a filtered copy derives from the original text, so it may replace the file.
                let is_guarded = matches!(get_author(&new_content), None | Some(FileAuthor::Model));
                (to, new_content, is_guarded)
            }
            FileChange::Append(..) | FileChange::Edit { .. } => continue,
        };
        if is_guarded && let ContentSource::File(path) = get_content(&current_contents, &target) {
            replacements.push(FileReplacement { path, new_content: new_content.clone() });
        }
        current_contents.insert(paths::to_path_key(&target), new_content);
    }
    replacements
}
