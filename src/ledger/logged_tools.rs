//! Finds the user's tool declarations in the newest session log that contains them unmodified.
//!
//! A log contains the declarations as they were sent, so they are shortened if the `lean-mode` plugin entry was active.

use std::io;
use std::path::Path;

use super::{LeanCounters, LedgerAggregator};
use crate::harness::{logs, tools};
use crate::model::events::{Event, EventKind, RequestHeader};

/// The result of searching the session logs for tool declarations.
#[derive(Default)]
pub struct LoggedToolsSearch {
    /// The newest unmodified tool list, if any log contains one.
    pub full: Option<LoggedTools>,
    /// The number of newer logs in which all tool lists were, or may have been, shortened.
    pub shortened_logs: u32,
    /// The ledger's statistics for the newest shortened log, if any.
    pub shortened: Option<LeanCounters>,
}

/// The tool declarations of one logged request.
pub struct LoggedTools {
    /// The log's path.
    pub file: String,
    /// The Unix time of the request header in milliseconds.
    pub time: f64,
    /// The declarations as a JSON array.
    pub json: String,
}

/// Searches the logs in `sessions_directory`, newest first. The ledger in `store_directory` identifies the sessions
/// whose tools were shortened.
pub fn find_logged_tools(sessions_directory: &Path, store_directory: &Path) -> io::Result<LoggedToolsSearch> {
    let mut paths = logs::find_logs(sessions_directory)?;
    paths.sort_by_cached_key(|path| std::cmp::Reverse(path.metadata().and_then(|metadata| metadata.modified()).ok()));
    let mut aggregator = LedgerAggregator::with_breakdown(Default::default(), 0);
    aggregator.read_ledger(store_directory, None)?;

    let mut search = LoggedToolsSearch::default();
    let mut log_buffer = Vec::new();
    for path in paths {
        let Some((session_id, headers)) = read_request_headers(&path, &mut log_buffer) else { continue };
        let lean_stats = aggregator.get_lean_counters(&session_id);
        if let Some((time, header)) = headers.iter().rfind(|(_, header)| has_full_declarations(header, lean_stats)) {
            let declarations: Vec<&str> = header.tools.iter().map(|(_, json)| json.as_str()).collect();
            let json = format!("[{}]", declarations.join(","));
            search.full = Some(LoggedTools { file: path.display().to_string(), time: *time as f64, json });
            break;
        }
        search.shortened_logs += 1;
        search.shortened =
            search.shortened.or(lean_stats.filter(|lean_stats| has_shortened_tools(lean_stats)).cloned());
    }
    Ok(search)
}

/// Returns the session id of the log at `path`, and each request header that lists tools with its timestamp. Returns
/// `None` if the log is corrupt, belongs to a subagent, or uses only Code Mode.
fn read_request_headers(path: &Path, log_buffer: &mut Vec<u8>) -> Option<(String, Vec<(u64, RequestHeader)>)> {
    logs::decompress_file(path, log_buffer).ok()?;
    let mut session_id = None;
    let mut headers = Vec::new();
    for Event { timestamp_ms: time, kind, .. } in logs::parse_session_events(log_buffer).ok()? {
        match kind {
            EventKind::SessionStarted(session_header) => {
                session_id = (!session_header.is_subagent).then_some(session_header.id)
            }
            EventKind::RequestHeaderChanged(header)
                if header.tools.iter().any(|(name, _)| name != tools::PROGRAM_TOOL) =>
            {
                headers.push((time, header))
            }
            _ => {}
        }
    }
    if headers.is_empty() { None } else { Some((session_id?, headers)) }
}

fn has_shortened_tools(lean_stats: &LeanCounters) -> bool {
    lean_stats.schema_tokens_after < lean_stats.schema_tokens_before
}

/// Returns whether the declarations in `header` are unmodified. A shortened declaration has no marker, so `lean_stats`
/// from the ledger decides. Without it, any plugin tool in the list means that the others may have been shortened.
fn has_full_declarations(header: &RequestHeader, lean_stats: Option<&LeanCounters>) -> bool {
    let may_be_shortened = lean_stats.map_or(header.declares_tool(tools::RECALL_TOOL), has_shortened_tools);
    !header.declares_tool(tools::LOOKUP_TOOL) && !may_be_shortened
}
