//! Reads from the ledger which MCP tools each conversation called, and which were last selected as familiar.

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::familiar::RECENT_CONVERSATION_COUNT;
use super::json::{self, JsonView};
use crate::harness::mcp_name::MCP_PREFIX;
use crate::ledger::reader;

/// The tool usage accumulated from ledger entries.
#[derive(Default)]
pub struct UsageHistory {
    /// The time of the last tool call and the names of the called tools, keyed by session ID.
    conversations: FxHashMap<String, (u64, Vec<String>)>,
    /// The time and the tool names of the last selection.
    selection: (u64, Vec<String>),
}

impl UsageHistory {
    /// Reads the usage from the ledger in `store_directory`.
    pub fn from_ledger(store_directory: &Path) -> io::Result<Self> {
        let mut usage = Self::default();
        reader::read_ledger_files(store_directory, |lines| usage.add_lines(lines))?;
        Ok(usage)
    }

    /// Adds complete ledger `lines`, in any order. Skips a line that is incomplete or has an unsupported format
    /// version.
    pub fn add_lines(&mut self, lines: &[u8]) {
        // Most lines contain no MCP tool name and are not parsed.
        let mut line_end = 0;
        for match_offset in memchr::memmem::find_iter(lines, &format!("\"{MCP_PREFIX}")) {
            if match_offset >= line_end {
                let line_start =
                    memchr::memrchr(b'\n', &lines[..match_offset]).map_or(0, |newline_offset| newline_offset + 1);
                line_end = memchr::memchr(b'\n', &lines[match_offset..])
                    .map_or(lines.len(), |newline_offset| match_offset + newline_offset);
                json::parse(&String::from_utf8_lossy(&lines[line_start..line_end]), |entry| self.add_entry(entry));
            }
        }
    }

    fn add_entry(&mut self, entry: JsonView) -> Option<()> {
        let format_version = entry.get_or_null("v").as_number()? as u32;
        let time = entry.get_or_null("time").as_number()? as u64;
        if !reader::SUPPORTED_FORMATS.contains(&format_version) {
            return None;
        }
        match entry.get_or_null("event").as_str()? {
            "lean.familiar" if time >= self.selection.0 => {
                self.selection = (
                    time,
                    entry.get_or_null("tools").items().filter_map(JsonView::as_str).map(str::to_owned).collect(),
                );
            }
            // Ledger format 1 has no `lean.used` event, but its offload events contain the names of the called tools.
            "offload.skipped" | "offload.started" if format_version > 1 => {}
            "lean.used" | "offload.skipped" | "offload.started" => {
                let (session, tool) = (entry.get_or_null("session").as_str()?, entry.get_or_null("tool").as_str()?);
                let (last_call_time, tools) = self.conversations.entry(session.to_owned()).or_default();
                *last_call_time = time.max(*last_call_time);
                if !tools.iter().any(|tool_name| tool_name == tool) {
                    tools.push(tool.to_owned());
                }
            }
            _ => {}
        }
        Some(())
    }

    /// Returns the tool names that each recent conversation called, oldest conversation first.
    pub fn get_recent_uses(&self) -> Vec<Vec<String>> {
        let mut conversations: Vec<_> = self.conversations.values().collect();
        conversations.sort();
        conversations[conversations.len().saturating_sub(RECENT_CONVERSATION_COUNT)..]
            .iter()
            .map(|(_, tools)| tools.clone())
            .collect()
    }

    /// Returns the tool names that were last selected as familiar.
    pub fn last_selection(&self) -> &[String] {
        &self.selection.1
    }
}
