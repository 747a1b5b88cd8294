//! Updates one conversation's summary incrementally, by reading only the bytes appended to the ledger.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{LedgerAggregator, LedgerSummary, reader};
use crate::cost::PriceConfig;

/// The aggregated entries of one session, and the read offset in each ledger file.
pub struct LedgerTailer {
    store_directory: PathBuf,
    /// The text that each of the session's lines contains.
    session_field: String,
    aggregator: LedgerAggregator,
    /// The ledger files, each with the number of bytes already aggregated.
    file_offsets: Vec<(PathBuf, u64)>,
}

impl LedgerTailer {
    /// Creates a tailer for `session_id` without reading from `store_directory`.
    pub fn new(store_directory: &Path, session_id: &str, prices: PriceConfig) -> Self {
        let session_field = reader::format_session_field(session_id);
        Self {
            store_directory: store_directory.to_owned(),
            session_field,
            aggregator: LedgerAggregator::with_breakdown(prices, 0),
            file_offsets: Vec::new(),
        }
    }

    /// Reads the appended entries, and returns the same summary as a full read of the ledger.
    pub fn update_summary(&mut self) -> io::Result<LedgerSummary> {
        let files = reader::list_ledger_files(&self.store_directory)?;
        let has_only_grown = |(path, (known_path, offset)): (&PathBuf, &(PathBuf, u64))| {
            path == known_path && path.metadata().is_ok_and(|file| file.len() >= *offset)
        };
        // A rotation may have deleted old entries. They cannot be subtracted from the totals, so aggregation restarts.
        if files.len() != self.file_offsets.len() || !files.iter().zip(&self.file_offsets).all(has_only_grown) {
            self.aggregator = LedgerAggregator::with_breakdown(self.aggregator.prices.clone(), 0);
            self.file_offsets = files.into_iter().map(|path| (path, 0)).collect();
        }
        for (path, offset) in &mut self.file_offsets {
            let mut lines = match read_complete_lines(path, *offset) {
                // Another process has just rotated the file, which the next call detects.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                lines => lines?,
            };
            *offset += lines.len() as u64;
            self.aggregator.add_lines(&mut lines, &self.session_field);
        }
        Ok(self.aggregator.build_summary())
    }
}

/// Reads the complete lines of `path` from `start_offset`. An unterminated last line is still being written, and is
/// left for the next call.
fn read_complete_lines(path: &Path, start_offset: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut text = Vec::new();
    file.seek(SeekFrom::Start(start_offset))?;
    file.read_to_end(&mut text)?;
    text.truncate(memchr::memrchr(b'\n', &text).map_or(0, |newline_index| newline_index + 1));
    Ok(text)
}
