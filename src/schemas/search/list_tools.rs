//! Finds the tools that list the IDs that another tool requires. To call `delete_page`, a model first needs a `page_id`
//! from `list_pages`, and returning both in one response saves a second lookup.

use rustc_hash::FxHashMap;

use super::document::ToolDocument;
use super::terms::{TermId, Vocabulary};

/// Returns, for each of `documents`, the indices of the same server's tools that list the resources whose IDs it
/// requires.
pub fn find_list_tools(documents: &[ToolDocument], vocabulary: &mut Vocabulary) -> Vec<Vec<usize>> {
    let list_verbs = vocabulary.intern_text("list search");
    let id_terms = vocabulary.intern_text("id");
    let mut index_by_resource = FxHashMap::default();
    for (tool_index, document) in documents.iter().enumerate() {
        // Some servers repeat the server name in each tool name.
        let words = document.name_terms().iter().filter(|term| !document.server_terms().contains(term));
        let (verb_terms, resource_terms): (Vec<TermId>, Vec<TermId>) =
            words.partition(|term| list_verbs.contains(term));
        if !verb_terms.is_empty() && !resource_terms.is_empty() {
            index_by_resource.entry((document.server_terms(), resource_terms)).or_insert(tool_index);
        }
    }
    let find_for_document = |document: &ToolDocument| {
        let resources = document.required_keys.iter().filter_map(|key| key.strip_suffix(&id_terms[..]));
        let mut indices = Vec::new();
        for tool_index in resources
            .filter_map(|resource_terms| index_by_resource.get(&(document.server_terms(), resource_terms.to_vec())))
        {
            if !indices.contains(tool_index) {
                indices.push(*tool_index);
            }
        }
        indices
    };
    documents.iter().map(find_for_document).collect()
}
