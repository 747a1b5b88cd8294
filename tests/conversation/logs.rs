//! Tests the parsing of session logs, including incomplete and corrupt files.

use dsh_tool_offload::harness::logs::{self, LogError};
use serde_json::json;

use crate::session::MockSession;

fn create_session() -> MockSession {
    let mut session = MockSession::new(4, "/p");
    (0..20).for_each(|index| _ = session.run_step("bash", json!({ "command": "ls" }), &format!("file {index}")));
    session
}

fn count_events(log: &[u8]) -> Result<usize, LogError> {
    let mut text = Vec::new();
    logs::decompress_log(log, &mut text)?;
    Ok(logs::parse_session_events(&mut text)?.len())
}

#[test]
fn incomplete_last_frame_drops_only_its_event() {
    let session = create_session();
    let compressed = session.compress_log(1);
    assert_eq!(count_events(&compressed).unwrap(), session.log.len());
    for removed_bytes in 1..40 {
        assert_eq!(
            count_events(&compressed[..compressed.len() - removed_bytes]).unwrap(),
            session.log.len() - 1,
            "{removed_bytes}"
        );
    }
}

#[test]
fn corruption_before_last_frame_is_an_error() {
    let mut compressed = create_session().compress_log(1);
    let middle = compressed.len() / 2;
    compressed[middle..middle + 100].fill(0xFF);
    assert!(count_events(&compressed).is_err());
    let plain = b"{\"type\":\"session\",\"version\":0}\n{\"type\":\"user/message\",\n";
    assert_eq!(count_events(plain).unwrap_err().to_string(), "line 2 is not an event");
}

#[test]
fn duplicated_events_return_out_of_order_error() {
    let lines: Vec<String> = create_session().log.iter().map(|event| format!("{event}\n")).collect();
    let log = [lines.concat(), lines[5..].concat()].concat();
    assert!(matches!(count_events(log.as_bytes()), Err(LogError::OutOfOrder { .. })));
}

#[test]
fn invalid_log_error_names_its_subject_and_value() {
    let format_header = |version: u32| format!("{}\n", json!({ "type": "session", "version": version }));
    let format_message = |seq: u64| format!("{}\n", json!({ "type": "user/message", "seq": seq, "data": {} }));
    for (log, expected) in [
        (format_message(1), "the file is not a session log: it does not start with a session header"),
        (format_header(9), "the log is in format 9; the supported formats are [0, 3, 4]"),
        (
            format_header(4) + &format_message(7) + &format_message(7),
            "the log's events are out of order: sequence number 7 follows 7",
        ),
        (
            format_header(4) + &format_message(1 << 48),
            "the log's sequence number 281474976710656 is not below the limit of 281474976710656",
        ),
    ] {
        assert_eq!(count_events(log.as_bytes()).unwrap_err().to_string(), expected);
    }
}

#[test]
fn log_over_size_limit_returns_too_large_error() {
    let frame = zstd::encode_all(vec![b'\n'; 64 << 20].as_slice(), 1).unwrap();
    assert!(matches!(count_events(&frame.repeat(100)), Err(LogError::TooLarge)));
}

#[test]
fn line_with_lone_surrogate_is_parsed() {
    let message = r#"{"type":"user/message","data":{"content":[{"type":"text","text":"cut \ud83d"}]}}"#;
    assert_eq!(
        count_events(format!("\u{FEFF}{{\"type\":\"session\",\"version\":3}}\r\n{message}\r\n").as_bytes()).unwrap(),
        2
    );
}
