//! All harness-specific logic of the core: tool classification, the frames around tool output, and session logs.

pub(crate) mod changes;
pub mod compaction;
pub mod events;
pub(crate) mod frame;
pub(crate) mod limits;
pub mod logs;
pub(crate) mod mcp_name;
pub(crate) mod tools;
