//! Tests the write guard with Windows paths and PowerShell, on any operating system.

use dsh_tool_offload::model::events::ToolCall;
use dsh_tool_offload::model::id::ContentId;
use dsh_tool_offload::offload::guard::{FileSystem, check_call};
use dsh_tool_offload::text::paths;
use serde_json::{Value, json};

use crate::session::{MockSession, format_read_output, generate_code};

/// A mock file system that contains one file with a case-insensitive path.
struct SingleFileSystem(String);

const FILE_PATH: &str = r"c:\work\src\app.js";

impl FileSystem for SingleFileSystem {
    fn read_text(&self, path: &str) -> Option<String> {
        (paths::to_path_key(path) == FILE_PATH).then(|| self.0.clone())
    }

    fn create_alias_matcher(&self, path: &str) -> impl Fn(&str) -> bool {
        move |other_path| other_path == path
    }

    fn load_original(&self, _: ContentId) -> Option<String> {
        None
    }
}

fn is_rejected(tool: &str, arguments: Value) -> bool {
    let mut session = MockSession::new(4, r"C:\Work");
    let lines = generate_code("a", 600);
    session.add_user_message("Fix aPart12");
    session.run_step(
        "read",
        json!({ "file_path": r"src\App.js" }),
        &format_read_output(r"C:\Work\src\App.js", &lines, 1),
    );
    session.run_step("todo_write", json!({}), "");
    check_call(
        &session.conversation,
        &ToolCall { tool: tool.to_owned(), arguments },
        false,
        &SingleFileSystem(lines.join("\r\n")),
    )
    .is_some()
}

#[test]
fn write_is_rejected_for_every_equivalent_windows_path() {
    for path in
        [r"src\App.js", "SRC/app.JS", r"c:\work\src\app.js", r"\Work\lib\..\src\App.js", r"\\?\C:\Work\src\App.js"]
    {
        assert!(is_rejected("write", json!({ "file_path": path, "content": "" })), "{path}");
    }
    assert!(!is_rejected("write", json!({ "file_path": r"D:\Work\src\App.js", "content": "" })));
}

#[test]
fn powershell_overwrite_is_rejected_but_append_and_read_are_allowed() {
    let is_command_rejected = |command: &str| is_rejected("pwsh", json!({ "command": command }));
    for command in [
        r"'x' > .\src\app.js",
        r"Get-Date *> C:\WORK\src\App.js",
        r"'x' | Out-File -FilePath src\App.js -Encoding utf8",
        r#"Set-Content "src\App.js" 'x'"#,
        r"Get-Content src\App.js; 'a=b' | Set-Content src\App.js",
        r"cd src; Clear-Content App.js",
        "@'\nnew\n'@ | set-content -LiteralPath src/App.js",
        r"$file = 'src\App.js'; 'x' | Tee-Object $file",
    ] {
        assert!(is_command_rejected(command), "{command}");
    }
    for command in [
        r"'x' >> src\App.js",
        r"Add-Content src\App.js 'x'",
        r"Get-Content src\App.js > copy.js 2>$null",
        r"'x' | Out-File src\App.js -Append",
        r"(Get-Content src\App.js) -replace 'a', 'b' | Set-Content src\App.js",
        r"$Text = Get-Content src\App.js -Raw; Set-Content -Path src\App.js -Value $Text.Replace('a', 'b')",
    ] {
        assert!(!is_command_rejected(command), "{command}");
    }
}
