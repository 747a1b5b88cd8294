//! Fuzzes the parser and ranking of every format, and recall. The input is two option bytes, one line with the task and
//! the intent, and the text.

#![no_main]

#[path = "../../tests/results/invariants.rs"]
mod invariants;

const PATHS: [&str; 13] =
    ["", "a.py", "a.rs", "a.ts", "a.cpp", "a.yml", "a.csv", "a.md", "a.log", "a.json", "a.go", "a.xml", "a.diff"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [format_flags, keep_byte, rest @ ..] = input else { return };
    let rest = String::from_utf8_lossy(rest);
    if rest.contains("<content>") {
        return;
    }
    let Some((task, text)) = rest.split_once('\n') else { return };
    let path = PATHS[usize::from(format_flags & 15) % PATHS.len()];
    // The text is repeated so that a short input is long enough to shrink.
    let mut text = text.repeat(1 + usize::from(format_flags >> 5) * 2);
    if format_flags & 16 != 0 {
        let numbered_lines: String =
            text.split('\n').enumerate().map(|(index, line)| format!("{}: {line}\n", index + 1)).collect();
        text =
            format!("<path>{path}</path>\n<type>file</type>\n<content>\n{numbered_lines}\n(End of file)\n</content>");
    }
    let (task, intent) = task.split_once('\t').unwrap_or((task, ""));
    let mut request = invariants::build_request(path, task);
    request.intent = intent.to_owned();
    invariants::extract_and_check(&text, &request, f64::from(*keep_byte).mul_add(0.003, 0.2));
});
