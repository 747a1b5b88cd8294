//! Finds and reads the harness's session logs. This module never writes to a log.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::events::{EventParser, LineError};
use crate::model::events::{Event, EventKind, MAX_SEQ, Seq};
use crate::text::json;

/// The maximum decompressed size of one log.
pub const MAX_LOG_BYTES: usize = 512 << 20;
/// The harness stores a log in `sessions/PROJECT/SESSION/`.
const SESSION_DIRECTORY_DEPTH: usize = 2;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

/// The reason why a log is skipped.
#[derive(Debug, thiserror::Error)]
pub enum LogError {
    /// An I/O or decompression error occurred.
    #[error("the log cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    /// The log exceeds [`MAX_LOG_BYTES`].
    #[error("the decompressed log exceeds the limit of {} MiB", MAX_LOG_BYTES >> 20)]
    TooLarge,
    /// The line with this number is not a valid event.
    #[error("line {0} is not an event")]
    MalformedLine(usize),
    /// The sequence numbers are not strictly increasing, which references between events require.
    #[error("the log's events are out of order: sequence number {seq} follows {previous_seq}")]
    OutOfOrder {
        /// The sequence number of the preceding message.
        previous_seq: Seq,
        /// The first sequence number that is not greater than its predecessor.
        seq: Seq,
    },
    /// A message has this sequence number, which is not below [`MAX_SEQ`].
    #[error("the log's sequence number {0} is not below the limit of {MAX_SEQ}")]
    SeqTooLarge(Seq),
    /// The log does not start with a session header.
    #[error("the file is not a session log: it does not start with a session header")]
    NotASession,
    /// The log format is unsupported.
    #[error(transparent)]
    UnsupportedFormat(LineError),
}

/// Returns the format version in `file_name`: 0 for `session.jsonl`, and 4 for `session.v4.jsonl.zstd`.
fn parse_log_format(file_name: &str) -> Option<u32> {
    let version_part =
        file_name.strip_suffix(".zstd").unwrap_or(file_name).strip_prefix("session")?.strip_suffix(".jsonl")?;
    if version_part.is_empty() { Some(0) } else { version_part.strip_prefix(".v")?.parse().ok() }
}

/// Returns the log of each session under `root_path`, which is a log file or the directory of all projects, of one
/// project or of one session.
pub fn find_logs(root_path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut logs = if root_path.is_file() {
        vec![root_path.to_owned()]
    } else {
        collect_logs(root_path, SESSION_DIRECTORY_DEPTH)?
    };
    logs.sort_unstable();
    Ok(logs)
}

/// Returns the log in `directory` and the logs in its subdirectories down to `max_depth`.
fn collect_logs(directory: &Path, max_depth: usize) -> io::Result<Vec<PathBuf>> {
    let children: Vec<PathBuf> = fs::read_dir(directory)?.flatten().map(|entry| entry.path()).collect();
    // A migration retains the older file beside the new one, so only the newest format is used.
    let newest_log =
        children.iter().filter_map(|path| Some((parse_log_format(path.file_name()?.to_str()?)?, path))).max();
    let subdirectories = if max_depth > 0 { children.as_slice() } else { &[] };
    let nested_logs = subdirectories.iter().flat_map(|child| collect_logs(child, max_depth - 1).unwrap_or_default());
    Ok(newest_log.map(|(_, path)| path.clone()).into_iter().chain(nested_logs).collect())
}

/// Replaces the contents of `buffer` with the complete lines of the log at `path`.
pub fn decompress_file(path: &Path, buffer: &mut Vec<u8>) -> Result<(), LogError> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_LOG_BYTES as u64 {
        return Err(LogError::TooLarge);
    }
    decompress_log(io::BufReader::with_capacity(1 << 17, file), buffer)
}

/// Replaces the contents of `buffer` with the complete lines of `log`, which is plain text or Zstandard frames.
pub fn decompress_log(mut log: impl io::BufRead, buffer: &mut Vec<u8>) -> Result<(), LogError> {
    buffer.clear();
    let read_limit = MAX_LOG_BYTES as u64 + 1;
    let read_result = if log.fill_buf()?.starts_with(&ZSTD_MAGIC) {
        zstd::Decoder::with_buffer(log)?.take(read_limit).read_to_end(buffer)
    } else {
        log.take(read_limit).read_to_end(buffer)
    };
    // The last frame is incomplete if the harness is still writing or was killed.
    read_result.or_else(|error| if error.kind() == io::ErrorKind::UnexpectedEof { Ok(0) } else { Err(error) })?;
    if buffer.len() > MAX_LOG_BYTES {
        return Err(LogError::TooLarge);
    }
    buffer.truncate(memchr::memrchr(b'\n', buffer).map_or(0, |newline_offset| newline_offset + 1));
    Ok(())
}

/// Parses the events in the lines of `buffer`, overwriting its bytes.
pub fn parse_events<'t>(buffer: &'t mut [u8], parser: &mut EventParser) -> Result<Vec<Event<'t>>, LogError> {
    let mut events = Vec::new();
    for (line, line_number) in json::lines_mut(buffer).zip(1..) {
        events.extend(parser.parse_line(line).map_err(|error| match error {
            LineError::InvalidJson(_) | LineError::MissingType => LogError::MalformedLine(line_number),
            LineError::UnknownFormat(_) => LogError::UnsupportedFormat(error),
        })?);
    }
    Ok(events)
}

/// Parses a full log from `buffer`. Fails unless it starts with a session header and its messages are in order.
pub fn parse_session_events(buffer: &mut [u8]) -> Result<Vec<Event<'_>>, LogError> {
    let events = parse_events(buffer, &mut EventParser::with_format_check())?;
    if !matches!(events.first(), Some(Event { kind: EventKind::SessionStarted(_), .. })) {
        return Err(LogError::NotASession);
    }
    let is_message =
        |event: &&Event| matches!(event.kind, EventKind::MessageAdded(_) | EventKind::MessagesReplaced(..));
    let seqs: Vec<Seq> = events.iter().filter(is_message).map(|event| event.seq).collect();
    if let Some(&[previous_seq, seq]) = seqs.array_windows().find(|[previous_seq, seq]| seq <= previous_seq) {
        return Err(LogError::OutOfOrder { previous_seq, seq });
    }
    match seqs.last() {
        Some(&seq) if seq >= MAX_SEQ => Err(LogError::SeqTooLarge(seq)),
        _ => Ok(events),
    }
}
