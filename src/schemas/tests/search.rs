use serde_json::json;

use super::{build_object_schema, build_tool, with_tools};
use crate::schemas::ToolSearchIndex;

fn build_index() -> ToolSearchIndex {
    let tools = [
        ("mcp__git__createIssue", "Opens an issue in a repository."),
        ("mcp__git__list_issues", "Lists the issues of a repository."),
        ("mcp__tracker__list_issues", "Lists tickets."),
        ("mcp__disk__delete_directory", "Deletes a directory."),
        ("mcp__ops__conf", "读取服务的超时配置并返回"),
    ];
    with_tools(
        &tools.map(|(name, description)| build_tool(name, description, build_object_schema(json!({})))),
        ToolSearchIndex::new,
    )
}

#[test]
fn query_matches_stems_synonyms_and_chinese() {
    let index = build_index();
    for (query, expected_index) in [("creating issues", 0), ("remove a folder", 3), ("超时配置", 4), ("删除目录", 3)]
    {
        assert_eq!(index.search_tools(query, 1), [expected_index], "{query}");
    }
    assert!(index.search_tools("the weather", 5).is_empty() && index.search_tools("", 5).is_empty());
}

#[test]
fn name_match_ignores_prefix_case_and_separators() {
    let index = build_index();
    for requested_name in ["mcp__git__createIssue", "git__createIssue", "create_issue", "git.create-issue"] {
        assert_eq!(
            (index.find_by_name(requested_name), index.search_tools(requested_name, 1)),
            (vec![0], vec![0]),
            "{requested_name}"
        );
    }
    assert_eq!(index.find_by_name("list_issues"), [1, 2]);
    assert_eq!(index.find_by_name("mcp__tracker__list_issues"), [2]);
}

#[test]
fn adjacent_query_words_match_compound_word() {
    let tools = [("a", "Lists the sets of data."), ("b", "Lists a dataset."), ("c", "Lists data.")];
    let tools = tools.map(|(name, description)| build_tool(name, description, build_object_schema(json!({}))));
    assert!(with_tools(&tools, ToolSearchIndex::new).search_tools("data set", 5).contains(&1));
}

#[test]
fn results_include_list_tool_for_required_id() {
    let mut tools: Vec<_> =
        ["delete_page", "delete_page_block", "delete_page_tag", "delete_page_link", "delete_page_icon"]
            .iter()
            .map(|name| build_tool(&format!("mcp__wiki__{name}"), "", json!({ "required": ["spaceId"] })))
            .collect();
    tools.extend(["mcp__other__list_spaces", "mcp__wiki__list_spaces"].map(|name| build_tool(name, "", json!({}))));
    let index = with_tools(&tools, ToolSearchIndex::new);
    assert_eq!(index.search_tools("delete a page", 5), [0, 1, 2, 3, 6]);
    assert_eq!(index.search_tools("delete a page", 3), [0, 1, 2]);
}
