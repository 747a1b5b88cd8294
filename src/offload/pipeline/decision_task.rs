//! Runs the decision for one result, and saves the original before any text replaces it.

use std::io;
use std::sync::Arc;

use super::{
    DecisionProgress, Pipeline, Replacement, ResultDecision, ResultJob, SuspendedDecision, WorkerRequest,
    WorkerResponse,
};
use crate::model::id::ContentId;
use crate::store::{ContentStore, Delta, PendingFile, StoredEntry};

/// A failure to write an original to the store.
#[derive(Debug, thiserror::Error)]
#[error("cannot save the original {id} to the store: {source}")]
pub struct SaveError {
    id: ContentId,
    source: io::Error,
}

/// A job, and the store that receives its original.
pub struct DecisionTask {
    /// The pipeline that created `job`.
    pub pipeline: Arc<Pipeline>,
    /// The result to decide.
    pub job: ResultJob,
    /// The store of originals.
    pub store: ContentStore,
    /// The id of the session that receives the result.
    pub session_id: String,
}

/// The result of [`DecisionTask::start_decision`].
pub enum TaskProgress {
    /// The decision is final. If it has a replacement, the original has been saved.
    Complete(ResultDecision),
    /// The decision depends on the response to this request.
    NeedsWorker(WorkerRequest, Box<SuspendedTask>),
}

/// A task that is waiting for a worker's response. Dropping it deletes the uncommitted file of the original.
pub struct SuspendedTask {
    task: DecisionTask,
    decision: SuspendedDecision,
    original: String,
    original_file: PendingFile,
}

impl DecisionTask {
    /// Starts the decision for `original`. Writes `original` before returning a worker request, so that no worker cost
    /// is incurred if the store is not writable.
    pub fn start_decision(mut self, original: &str) -> Result<TaskProgress, SaveError> {
        match self.job.start_decision(&self.pipeline.settings, original) {
            DecisionProgress::Complete(decision) => {
                self.save_original(&decision, original, None)?;
                Ok(TaskProgress::Complete(decision))
            }
            DecisionProgress::NeedsWorker(request, decision) => {
                let original_file = self.write_entry(decision.id, StoredEntry::Original(original))?;
                let suspended = SuspendedTask { task: self, decision, original: original.to_owned(), original_file };
                Ok(TaskProgress::NeedsWorker(request, Box::new(suspended)))
            }
        }
    }

    /// Commits the store entry for the replacement in `decision`, if it has one. `original_file` is the uncommitted
    /// file of `original`, if it has already been written.
    fn save_original(
        &self,
        decision: &ResultDecision,
        original: &str,
        original_file: Option<PendingFile>,
    ) -> Result<(), SaveError> {
        let (ResultDecision::Replace(replacement) | ResultDecision::FallBack { replacement: Some(replacement), .. }) =
            decision
        else {
            return Ok(());
        };
        let &Replacement { id, ref delta, .. } = replacement;
        let file = match (delta, original_file) {
            (Some(delta), _) => self.write_entry(id, StoredEntry::Repeats(delta))?,
            (None, Some(file)) => file,
            (None, None) => self.write_entry(id, StoredEntry::Original(original))?,
        };
        file.commit().map_err(|source| SaveError { id, source })
    }

    fn write_entry(&self, id: ContentId, entry: StoredEntry<&str, &Delta>) -> Result<PendingFile, SaveError> {
        self.store
            .write_entry(id, &self.job.request.call, &self.session_id, entry)
            .map_err(|source| SaveError { id, source })
    }
}

impl SuspendedTask {
    /// Returns the decision for the worker's `response`. If it has a replacement, the original has been saved.
    pub fn submit_response(self, response: WorkerResponse) -> Result<ResultDecision, SaveError> {
        let Self { task, decision, original, original_file } = self;
        let decision = task.job.resume_decision(&task.pipeline.settings, &original, decision, response);
        task.save_original(&decision, &original, Some(original_file))?;
        Ok(decision)
    }
}
