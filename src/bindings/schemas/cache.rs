//! A thread-safe cache of compiled schemas and search indexes.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// Recent values that are expensive to build, keyed by their source JSON.
pub struct CompilationCache<T> {
    values: LazyLock<Mutex<HashMap<String, Arc<T>>>>,
    capacity: usize,
}

impl<T> CompilationCache<T> {
    pub const fn new(capacity: usize) -> Self {
        Self { values: LazyLock::new(Mutex::default), capacity }
    }

    /// Returns the cached value for `json`, calling `build` on a miss. A full cache is cleared before the insertion.
    pub fn get_or_insert_with(&self, json: &str, build: impl FnOnce(&str) -> T) -> Arc<T> {
        let values = || self.values.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cached) = values().get(json) {
            return cached.clone();
        }
        let value = Arc::new(build(json));
        let mut values = values();
        if values.len() >= self.capacity {
            values.clear();
        }
        values.insert(json.to_owned(), value.clone());
        value
    }
}
