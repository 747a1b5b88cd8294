//! Stores omitted content in one owner-only file per id: a JSON header line followed by a body.
//!
//! In format 1 the body is the original text. In format 2 it is compressed, and if the session log already contains
//! the text, the file stores only references to it.

mod delta;

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::model::events::ToolCall;
use crate::model::id::ContentId;
pub use delta::Delta;
pub(crate) use delta::DeltaSegment;

const FORMAT_VERSION: u32 = 2;

/// The reason why a stored file cannot be loaded. The message is returned to the model.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Reading the file failed.
    #[error("the stored original {0} cannot be read: {1}")]
    Unreadable(ContentId, io::Error),
    /// The file is truncated or modified.
    #[error("the stored original {0} is damaged")]
    Corrupt(ContentId),
    /// A later release wrote the file in a newer format.
    #[error("original {0} is in format {1}, from a later release")]
    UnsupportedVersion(ContentId, u32),
}

/// The content stored under an id.
#[derive(Debug, PartialEq)]
pub enum StoredEntry<Text = String, DeltaType = Delta> {
    /// A full tool result.
    Original(Text),
    /// A delta that reconstructs a result from the session log.
    Repeats(DeltaType),
    /// No body: the log of the header's session contains the folded steps.
    Record,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum EntryKind {
    #[default]
    Original,
    Repeats,
    Record,
}

/// The first line of a stored file.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct EntryHeader {
    #[serde(rename = "v")]
    version: u32,
    /// The uncompressed size of the body.
    #[serde(rename = "bytes")]
    byte_count: usize,
    #[serde(rename = "form")]
    kind: EntryKind,
    /// The call that returned the result.
    pub call: ToolCall,
    /// The id of the session whose log a recall requires, if any.
    pub session: Option<String>,
}

/// The directory of stored originals.
#[derive(Clone)]
pub struct ContentStore(PathBuf);

/// A file written under a temporary name. Only [`Self::commit`] renames it to its id, so an incomplete file is never
/// loaded.
pub struct PendingFile(NamedTempFile, PathBuf);

impl PendingFile {
    /// Renames the file to its id. Equal texts have the same id, so they are stored once.
    pub fn commit(self) -> io::Result<()> {
        self.0.persist(self.1).map(drop).map_err(|persist_error| persist_error.error)
    }
}

impl ContentStore {
    /// Returns the store in `store_directory`. No directory is created until the first write.
    pub fn new(store_directory: &Path) -> Self {
        Self(store_directory.join("originals"))
    }

    /// Writes `entry` to a temporary file for `id`. The file is deleted on drop unless it is committed.
    pub fn write_entry(
        &self,
        id: ContentId,
        call: &ToolCall,
        session: &str,
        entry: StoredEntry<&str, &Delta>,
    ) -> io::Result<PendingFile> {
        let delta_json;
        let (kind, body) = match entry {
            StoredEntry::Original(text) => (EntryKind::Original, text.as_bytes()),
            StoredEntry::Repeats(delta) => {
                delta_json = serde_json::to_vec(delta)?;
                (EntryKind::Repeats, delta_json.as_slice())
            }
            StoredEntry::Record => (EntryKind::Record, &[][..]),
        };
        let session = (!matches!(kind, EntryKind::Original)).then(|| session.to_owned());
        let header = EntryHeader { version: FORMAT_VERSION, byte_count: body.len(), kind, call: call.clone(), session };

        let mut encoder = zstd::Encoder::new([serde_json::to_vec(&header)?, vec![b'\n']].concat(), 0)?;
        encoder.include_checksum(true)?;
        encoder.set_pledged_src_size(Some(body.len() as u64))?;
        encoder.write_all(body)?;
        create_private_directory_builder().create(&self.0)?;
        let mut file = tempfile::Builder::new().prefix(&format!("{id}.")).suffix(".part").tempfile_in(&self.0)?;
        file.write_all(&encoder.finish()?)?;
        file.as_file().sync_data()?;
        Ok(PendingFile(file, self.0.join(id.to_string())))
    }

    /// Returns the header of the file for `id`, or `None` if the file is missing or unreadable.
    pub fn read_header(&self, id: ContentId) -> Option<EntryHeader> {
        let header_line = BufReader::new(File::open(self.0.join(id.to_string())).ok()?).split(b'\n').next()?.ok()?;
        serde_json::from_slice(&header_line).ok()
    }

    /// Returns the header and the entry stored under `id`, or `None` if there is no such file.
    pub fn load_entry(&self, id: ContentId) -> Result<Option<(EntryHeader, StoredEntry)>, StoreError> {
        let contents = match fs::read(self.0.join(id.to_string())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read_result => read_result.map_err(|error| StoreError::Unreadable(id, error))?,
        };
        let (header_line, body) =
            contents.split_at(memchr::memchr(b'\n', &contents).map_or(0, |newline_offset| newline_offset + 1));
        let version =
            serde_json::from_slice::<serde_json::Value>(header_line).ok().and_then(|header| header["v"].as_u64());
        if let Some(newer_version) = version.filter(|&version| version > FORMAT_VERSION.into()) {
            return Err(StoreError::UnsupportedVersion(id, newer_version as u32));
        }
        decode_entry(header_line, body).map(Some).ok_or(StoreError::Corrupt(id))
    }
}

fn decode_entry(header_line: &[u8], body: &[u8]) -> Option<(EntryHeader, StoredEntry)> {
    // Format 1 was written by JavaScript, whose JSON may contain a lone surrogate.
    let mut header_line = header_line.to_vec();
    crate::text::json::replace_lone_surrogates(&mut header_line);
    let header: EntryHeader = serde_json::from_slice(&header_line).ok()?;
    let body = if header.version == 1 { body.to_vec() } else { zstd::decode_all(body).ok()? };
    let entry = match header.kind {
        _ if body.len() != header.byte_count => return None,
        EntryKind::Original => StoredEntry::Original(String::from_utf8(body).ok()?),
        EntryKind::Repeats => StoredEntry::Repeats(serde_json::from_slice(&body).ok()?),
        EntryKind::Record => StoredEntry::Record,
    };
    Some((header, entry))
}

fn create_private_directory_builder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}
