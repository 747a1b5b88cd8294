//! Properties of a conversation after any sequence of events.

use dsh_tool_offload::conversation::Conversation;
use dsh_tool_offload::harness::logs;
use dsh_tool_offload::offload::pipeline::{Replacement, ResultDecision};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::session::{MockSession, format_read_output, generate_code};

const FILES: [&str; 3] = ["a.js", "b.js", "sub/a.js"];

#[derive(Clone, Debug)]
enum SessionAction {
    UserMessage,
    Read { file_index: usize, start_index: usize, line_count: usize },
    Print { file_index: usize },
    Edit { file_index: usize, line_index: usize, is_insertion: bool },
    ChangeDirectory(bool),
    TogglePlugin(bool),
    Fold,
    Prune,
    Compact,
}

fn generate_action() -> impl Strategy<Value = SessionAction> {
    prop_oneof![
        1 => Just(SessionAction::UserMessage),
        6 => (0..3usize, 0..100usize, 1..400usize).prop_map(|(file_index, start_index, line_count)| SessionAction::Read { file_index, start_index: start_index * (start_index % 2), line_count }),
        2 => (0..3usize).prop_map(|file_index| SessionAction::Print { file_index }),
        3 => (0..3usize, 0..200usize, any::<bool>()).prop_map(|(file_index, line_index, is_insertion)| SessionAction::Edit { file_index, line_index, is_insertion }),
        1 => any::<bool>().prop_map(SessionAction::ChangeDirectory),
        1 => any::<bool>().prop_map(SessionAction::TogglePlugin),
        2 => Just(SessionAction::Fold),
        1 => Just(SessionAction::Prune),
        1 => Just(SessionAction::Compact),
    ]
}

/// Runs `actions` in a new session. Asserts that the context can reconstruct each result with omitted repeats.
fn run_actions(format: u32, actions: &[SessionAction]) -> MockSession {
    let mut session = MockSession::new(format, "/p");
    session.add_user_message("Fix aPart12");
    let mut files = [generate_code("a", 300), generate_code("b", 120), generate_code("a", 200)];
    for (action_index, action) in actions.iter().enumerate() {
        let mut run_step = |tool: &str, arguments: Value, text: String| {
            let visible_texts: Vec<String> = session.context_messages.iter().map(|message| message.1.clone()).collect();
            if let Some(ResultDecision::Replace(Replacement { delta: Some(delta), .. })) =
                session.run_step(tool, arguments, &text)
            {
                assert_eq!(
                    delta.reconstruct_original(&visible_texts.iter().map(String::as_str).collect::<Vec<_>>()),
                    Some(text)
                );
            }
        };
        let get_path = |file_index: usize| format!("/p/{}", FILES[file_index]);
        match *action {
            SessionAction::Read { file_index, start_index, line_count } => {
                let lines = &files[file_index][start_index..files[file_index].len().min(start_index + line_count)];
                run_step(
                    "read",
                    json!({ "file_path": get_path(file_index), "offset": (start_index > 0).then_some(start_index + 1) }),
                    format_read_output(&get_path(file_index), lines, start_index + 1),
                );
            }
            SessionAction::Print { file_index } => run_step(
                "bash",
                json!({ "command": format!("cat {}", get_path(file_index)) }),
                files[file_index].join("\n"),
            ),
            SessionAction::Edit { file_index, line_index, is_insertion } => {
                let line_index = line_index % files[file_index].len();
                let new_line = format!("  changed({action_index})");
                files[file_index].splice(line_index..line_index + usize::from(!is_insertion), [new_line.clone()]);
                run_step(
                    "edit",
                    json!({ "file_path": FILES[file_index], "old_string": "x", "new_string": new_line }),
                    "Updated.".to_owned(),
                );
            }
            SessionAction::UserMessage => session.add_user_message("And now bPart6"),
            SessionAction::ChangeDirectory(is_subdirectory) => {
                _ = session.log_event(
                    "working-directory/change",
                    json!({ "cwd": if is_subdirectory { "/p/sub" } else { "/p" } }),
                    Value::Null,
                )
            }
            SessionAction::TogglePlugin(is_disabled) => {
                _ = session.log_event(
                    "command/run",
                    json!({ "name": "offload", "args": if is_disabled { " off" } else { "on" } }),
                    Value::Null,
                )
            }
            SessionAction::Fold => session.apply_folds(),
            SessionAction::Prune => session.prune_results(),
            SessionAction::Compact => session.compact_messages(0..session.context_messages.len(), "A summary"),
        }
    }
    session
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Config::default() })]

    #[test]
    fn live_conversation_equals_conversation_rebuilt_from_log(format in prop_oneof![Just(0), Just(4)], batch_size in 1..9usize, actions in prop::collection::vec(generate_action(), 1..30)) {
        let session = run_actions(format, &actions);
        let mut text = Vec::new();
        let mut rebuilt = Conversation::default();
        logs::decompress_log(session.compress_log(batch_size).as_slice(), &mut text).unwrap();
        let events = logs::parse_session_events(&mut text).unwrap();
        let usages: Vec<_> = events.into_iter().filter_map(|event| rebuilt.apply_event(event, &session.pipeline.settings.prices)).collect();
        prop_assert!(rebuilt == session.conversation && usages == session.usages);

        let seqs: Vec<u64> = rebuilt.cost_meter.messages().iter().map(|message| message.seq).collect();
        prop_assert_eq!(seqs, session.context_messages.iter().map(|message| message.0).collect::<Vec<_>>());
        prop_assert_eq!(rebuilt.visible_lines.sources().count(), session.context_messages.iter().filter(|message| !message.1.is_empty()).count());
    }
}

#[test]
fn action_sequence_produces_repeats_excerpts_and_folds() {
    let create_read = |file_index: usize| SessionAction::Read { file_index, start_index: 0, line_count: 400 };
    let edit = SessionAction::Edit { file_index: 1, line_index: 9, is_insertion: true };
    let omitted =
        run_actions(4, &[create_read(0), create_read(2), create_read(1), edit, create_read(1), SessionAction::Fold])
            .conversation
            .omitted;
    assert_eq!(omitted.records.len(), 1);
    assert!(
        [true, false]
            .iter()
            .all(|&is_repeat| omitted.results.values().any(|result| result.source_seqs.is_empty() != is_repeat))
    );
}
