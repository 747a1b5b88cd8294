//! The file system operations that the write guard requires.

use std::fs::{self, File};
use std::io::Read;

use crate::extract::MAX_RESULT_BYTES;
use crate::model::id::ContentId;
use crate::store::{ContentStore, StoredEntry};

/// Read access to the files that a call would write. Paths are absolute.
pub trait FileSystem {
    /// Returns the contents of `path`, or `None` if a write would lose nothing, as for a missing file or a device.
    fn read_text(&self, path: &str) -> Option<String>;

    /// Returns a predicate that tests whether another path, such as a link, refers to the same file as `path`.
    fn create_alias_matcher(&self, path: &str) -> impl Fn(&str) -> bool;

    /// Returns the full result stored under `id`, if any.
    fn load_original(&self, id: ContentId) -> Option<String>;
}

/// The local file system and the content store.
pub struct LocalFileSystem(pub ContentStore);

fn get_file_size(path: &str) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}

impl FileSystem for LocalFileSystem {
    fn read_text(&self, path: &str) -> Option<String> {
        // No context window exceeds this limit, so the prefix of a larger file is sufficient to reject the write.
        let mut bytes = Vec::new();
        get_file_size(path)
            .and_then(|_| File::open(path).ok())?
            .take(MAX_RESULT_BYTES as u64 / 8)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn create_alias_matcher(&self, path: &str) -> impl Fn(&str) -> bool {
        let size = get_file_size(path);
        move |other_path| {
            size.is_some()
                && get_file_size(other_path) == size
                && same_file::is_same_file(path, other_path).unwrap_or(false)
        }
    }

    fn load_original(&self, id: ContentId) -> Option<String> {
        if let (_, StoredEntry::Original(text)) = self.0.load_entry(id).ok()?? { Some(text) } else { None }
    }
}
