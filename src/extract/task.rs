//! Finds the task among the user's messages.

pub use super::full_text::needs_full_text;

/// Phrases that only tell the agent to continue. A message that consists only of these phrases is not a task.
#[rustfmt::skip]
const ACKNOWLEDGEMENT_PHRASES: &[&str] = &[
    "again", "agreed", "all good", "alright", "and", "approved", "carry on", "continue", "cool", "correct", "do it",
    "do so", "do that", "done", "exactly", "excellent", "fine", "finish", "finish it", "finish the job",
    "from where you left off", "go", "go ahead", "go for it", "go on", "go with that", "good", "got it", "great",
    "hello", "hi", "just", "k", "keep at it", "keep going", "keep working", "let s do it", "let s go", "lgtm",
    "looks", "looks good", "makes sense", "next", "next step", "nice", "no", "now", "ok", "okay", "once more",
    "perfect", "please", "pls", "proceed", "resume", "retry", "right", "so", "sounds", "sounds good", "sure",
    "thank you", "thanks", "that", "that is", "that s", "that works", "then", "this", "to me", "try again",
    "until done", "where you left off", "with it", "y", "yeah", "yep", "yes", "you can", "yup",
    "お願いします", "ください", "続けて", "つづけて", "はい", "没问题", "沒問題", "下一步", "继续", "繼續", "可以", "谢谢",
    "謝謝", "接着", "同意", "确认", "开始", "执行", "重试", "再试一次", "好", "好的", "是", "是的", "对", "对的", "對", "行",
    "嗯", "吧", "请", "請", "啊", "了", "那就", "那么", "做",
];
/// Prefixes that mark a short message as dependent on the previous message.
const CONTINUATION_PREFIXES: &[&str] =
    &["and ", "but ", "what about ", "how about ", "same for ", "yes but ", "ok but ", "continue with ", "还有"];
const MAX_CONTINUATION_BYTES: usize = 100;

/// Returns the newest substantive message of `messages_newest_first`. If it is a continuation, the message that it
/// continues is prepended. Returns an empty string if no message is substantive.
pub fn find_task<'m>(messages_newest_first: impl IntoIterator<Item = &'m str>) -> String {
    let mut messages = messages_newest_first.into_iter().map(str::trim).filter(|message| is_substantive(message));
    let Some(newest_message) = messages.next() else { return String::new() };
    let earlier_message =
        if is_continuation(newest_message) { messages.find(|message| !is_continuation(message)) } else { None };
    match earlier_message {
        Some(earlier_message) => format!("{earlier_message}\n\n{newest_message}"),
        None => newest_message.to_owned(),
    }
}

/// Returns whether `message` is a task rather than an acknowledgement such as "continue" or "yes".
pub fn is_substantive(message: &str) -> bool {
    let message = message.trim();
    if message.len() > MAX_CONTINUATION_BYTES {
        return true;
    }
    let normalized_message = normalize_message(message);
    let mut remaining_text = normalized_message.as_str();
    while !remaining_text.is_empty() {
        let is_prefix = |phrase: &&&str| {
            remaining_text.strip_prefix(**phrase).is_some_and(|suffix| {
                !phrase.is_ascii() || !suffix.starts_with(|character: char| character.is_ascii_alphanumeric())
            })
        };
        let Some(phrase) = ACKNOWLEDGEMENT_PHRASES.iter().filter(is_prefix).max_by_key(|phrase| phrase.len()) else {
            return true;
        };
        remaining_text = remaining_text[phrase.len()..].trim_start();
    }
    false
}

/// Returns whether `message` only continues the previous message, as "and on Windows?" does.
pub fn is_continuation(message: &str) -> bool {
    message.trim().len() <= MAX_CONTINUATION_BYTES && {
        let normalized_message = normalize_message(message);
        CONTINUATION_PREFIXES.iter().any(|prefix| normalized_message.starts_with(prefix))
            || is_elliptical(&normalized_message)
    }
}

/// Returns whether `normalized_message` is a short follow-up such as "那 Windows 呢" ("and on Windows?"). A full question
/// may end in the same particle, but it also contains a question word.
fn is_elliptical(normalized_message: &str) -> bool {
    normalized_message.ends_with('呢') && !normalized_message.contains(['什', '怎', '哪', '谁', '何', '几', '多'])
}

/// Returns `message` in lower case, with each run of punctuation and whitespace replaced by one space.
fn normalize_message(message: &str) -> String {
    let lowercase = message.to_lowercase();
    lowercase
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acknowledgement_is_not_a_task() {
        for message in [
            "",
            " ?",
            "Continue",
            "yes, please go on!",
            "OK do it",
            "Yes, that makes sense, go for it",
            "try again",
            "好的，请继续。",
            "続けてください",
        ] {
            assert_eq!(find_task([message, "Fix the parser"]), "Fix the parser", "{message}");
            assert_eq!(find_task([message]), "");
        }
    }

    #[test]
    fn substantive_message_with_acknowledgement_words_is_the_task() {
        #[rustfmt::skip]
        let messages = [
            "How does retry work?", "What is next?", "Is it working?", "ok, where is the cache cleared?", "The build is red again",
            "Is the token still ok?", "fix it", "42", "good first issues", "执行是怎么开始的？", "继续修复超时", "超时是多少呢？",
        ];
        for message in messages {
            assert_eq!(find_task([message, "Which port does it use?"]), message);
        }
    }

    #[test]
    fn continuation_is_appended_to_the_earlier_task() {
        for message in ["And on Windows?", "what about staging", "yes, but the parser first", "那 Windows 呢？"] {
            assert_eq!(
                find_task([message, "ok", "and Linux?", "Which port?", "Older"]),
                format!("Which port?\n\n{message}")
            );
        }
    }
}
