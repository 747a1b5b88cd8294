//! Tests the conversation state that is built from session log events.

mod cost_meter;
mod live;
mod logs;
mod session;
mod windows;
