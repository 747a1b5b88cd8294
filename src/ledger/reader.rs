//! Reads the ledger files. Node writes them, since it must be able to write during process exit.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::LedgerAggregator;
use crate::text::json;

/// The formats that this release reads. In format 1, a request entry does not record the plugin's savings.
pub const SUPPORTED_FORMATS: [u32; 2] = [1, 2];

/// Lists the ledger files in `store_directory`, oldest first: `-` sorts before `.`, so the current file is last.
pub(super) fn list_ledger_files(store_directory: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(store_directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let is_ledger_file = |name: &str| {
        let infix = name.strip_prefix("ledger").and_then(|rest| rest.strip_suffix(".jsonl"));
        infix.is_some_and(|infix| infix.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit()))
    };
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_ledger_file))
        .map(|entry| entry.path())
        .collect();
    files.sort_unstable();
    Ok(files)
}

/// Calls `visit` with the contents of each ledger file in `store_directory`, oldest first.
pub fn read_ledger_files(store_directory: &Path, mut visit: impl FnMut(&mut [u8])) -> io::Result<()> {
    for path in list_ledger_files(store_directory)? {
        match fs::read(path) {
            // Another process has just rotated the file.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            text => visit(&mut text?),
        }
    }
    Ok(())
}

/// Returns the JSON member that every ledger line of `session_id` contains.
pub(super) fn format_session_field(session_id: &str) -> String {
    format!("\"session\":{}", serde_json::Value::from(session_id))
}

impl LedgerAggregator {
    /// Adds the entries of the ledger in `store_directory`, optionally filtered by `session_id`.
    pub fn read_ledger(&mut self, store_directory: &Path, session_id: Option<&str>) -> io::Result<()> {
        let line_filter = session_id.map(format_session_field);
        read_ledger_files(store_directory, |text| self.add_lines(text, line_filter.as_deref().unwrap_or_default()))
    }

    /// Adds the lines of `text` that contain `line_filter`. They are parsed in place, which overwrites `text`.
    pub fn add_lines(&mut self, text: &mut [u8], line_filter: &str) {
        let finder = memchr::memmem::Finder::new(line_filter);
        let mut buffers = simd_json::Buffers::default();
        for line in json::lines_mut(text).filter(|line| !line.trim_ascii().is_empty() && finder.find(line).is_some()) {
            self.add_line(line, &mut buffers);
        }
    }
}
