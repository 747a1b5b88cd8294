//! Reads JSON from simd-json's tape: a flat list of nodes in document order. Key order is preserved, and there is no
//! allocation per value, which makes a list of hundreds of tools fast to read.

use serde::{Serialize, Serializer};
use simd_json::{Buffers, Node, StaticNode};

use super::MAX_NESTING;

/// A view of one JSON value: its node, followed by the nodes of its descendants.
#[derive(Clone, Copy)]
pub struct JsonView<'t>(&'t [Node<'t>]);

/// Parses `text` and calls `visit` with the value. Returns `None` if `text` is invalid JSON, is nested too deeply, or
/// contains a lone surrogate.
pub fn parse<T>(text: &str, visit: impl FnOnce(JsonView) -> Option<T>) -> Option<T> {
    parse_bytes(text.into(), visit)
}

/// Parses `text` like [`parse`], but replaces each lone surrogate with U+FFFD. Use only for JSON that is not forwarded.
pub fn parse_lossy<T>(text: &str, visit: impl FnOnce(JsonView) -> Option<T>) -> Option<T> {
    let mut bytes = Vec::from(text);
    crate::text::json::replace_lone_surrogates(&mut bytes);
    parse_bytes(bytes, visit)
}

fn parse_bytes<T>(mut bytes: Vec<u8>, visit: impl FnOnce(JsonView) -> Option<T>) -> Option<T> {
    let mut buffers = Buffers::with_max_depth(bytes.len(), MAX_NESTING);
    visit(JsonView(&simd_json::to_tape_with_buffers(&mut bytes, &mut buffers).ok()?.0))
}

impl<'t> JsonView<'t> {
    const NULL: Self = Self(&[Node::Static(StaticNode::Null)]);

    /// Returns an ID that distinguishes this value from equal values in the same document.
    pub fn node_id(self) -> usize {
        self.0.as_ptr().addr()
    }

    /// Iterates over the members of an object. The iterator is empty for any other value.
    pub fn entries(self) -> impl Iterator<Item = (&'t str, Self)> + Clone {
        let mut rest = if self.is_object() { &self.0[1..] } else { &[] };
        std::iter::from_fn(move || Some((take_value(&mut rest)?.as_str()?, take_value(&mut rest)?)))
    }

    /// Iterates over the items of an array. The iterator is empty for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = if self.is_array() { &self.0[1..] } else { &[] };
        std::iter::from_fn(move || take_value(&mut rest))
    }

    /// Iterates over the items of an array, or yields any other value once.
    pub fn items_or_self(self) -> impl Iterator<Item = Self> + Clone {
        self.items().chain((!self.is_array()).then_some(self))
    }

    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Returns the member `key`, or `null` if it is absent.
    #[inline]
    pub fn get_or_null(self, key: &str) -> Self {
        self.get(key).unwrap_or(Self::NULL)
    }

    #[inline]
    pub fn contains_key(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Returns the number of members of an object or items of an array.
    pub fn len(self) -> Option<usize> {
        match self.0[0] {
            Node::Object { len, .. } | Node::Array { len, .. } => Some(len),
            _ => None,
        }
    }

    pub fn is_object(self) -> bool {
        matches!(self.0[0], Node::Object { .. })
    }

    pub fn is_array(self) -> bool {
        matches!(self.0[0], Node::Array { .. })
    }

    pub fn is_null(self) -> bool {
        matches!(self.0[0], Node::Static(StaticNode::Null))
    }

    pub fn as_str(self) -> Option<&'t str> {
        if let Node::String(text) = self.0[0] { Some(text) } else { None }
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Node::Static(StaticNode::Bool(value)) = self.0[0] { Some(value) } else { None }
    }

    pub fn as_number(self) -> Option<f64> {
        match self.0[0] {
            Node::Static(StaticNode::I64(number)) => Some(number as f64),
            Node::Static(StaticNode::U64(number)) => Some(number as f64),
            Node::Static(StaticNode::F64(number)) => Some(number),
            _ => None,
        }
    }

    /// Returns a mutable, owned copy that outlives the tape.
    pub fn to_value(self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

#[inline]
fn take_value<'t>(nodes: &mut &'t [Node<'t>]) -> Option<JsonView<'t>> {
    let descendant_count = match *nodes.first()? {
        Node::Object { count, .. } | Node::Array { count, .. } => count,
        _ => 0,
    };
    nodes.split_off(..=descendant_count).map(JsonView)
}

impl Serialize for JsonView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0[0] {
            Node::String(text) => serializer.serialize_str(text),
            Node::Object { .. } => serializer.collect_map(self.entries()),
            Node::Array { .. } => serializer.collect_seq(self.items()),
            Node::Static(StaticNode::Null) => serializer.serialize_unit(),
            Node::Static(StaticNode::Bool(value)) => serializer.serialize_bool(value),
            Node::Static(StaticNode::I64(number)) => serializer.serialize_i64(number),
            Node::Static(StaticNode::U64(number)) => serializer.serialize_u64(number),
            Node::Static(StaticNode::F64(number)) => serializer.serialize_f64(number),
        }
    }
}

/// Writes JSON text incrementally and inserts the commas.
#[derive(Default)]
pub struct JsonWriter(Vec<u8>);

impl JsonWriter {
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    /// Starts an object or an array with the opening `bracket`.
    pub fn begin_container(&mut self, bracket: u8) {
        self.write_separator();
        self.0.push(bracket);
    }

    pub fn end_container(&mut self, bracket: u8) {
        self.0.push(bracket);
    }

    pub fn write_key(&mut self, key: &str) {
        self.write_value(key);
        self.0.push(b':');
    }

    pub fn write_value(&mut self, value: &(impl Serialize + ?Sized)) {
        self.write_separator();
        serde_json::to_writer(&mut self.0, value).expect("a JSON value or a string should serialize to a Vec");
    }

    pub fn write_member(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        self.write_key(key);
        self.write_value(value);
    }

    /// Writes the member `key` with the output of the writer `value`.
    pub fn write_raw_member(&mut self, key: &str, value: Self) {
        self.write_key(key);
        self.0.extend(value.0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Truncates the output to `byte_count` bytes.
    pub fn truncate(&mut self, byte_count: usize) {
        self.0.truncate(byte_count);
    }

    pub fn into_string(self) -> String {
        String::from_utf8(self.0).expect("JsonWriter should contain only UTF-8")
    }

    fn write_separator(&mut self) {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_lossy_replaces_only_lone_surrogates() {
        let parsed = parse_lossy(r#"["\ud83d", "\ud83d\ude42", "\\ud83d", "\ude42x"]"#, |json| Some(json.to_value()));
        assert_eq!(parsed, Some(serde_json::json!(["\u{FFFD}", "🙂", "\\ud83d", "\u{FFFD}x"])));
    }

    #[test]
    fn parsed_value_serializes_to_original_text() {
        let text = r#"{"z":[1,-2,2.5,null,true,{},[]],"a":{"\"":"错\n"},"big":18446744073709551615}"#;
        assert_eq!(parse(text, |json| serde_json::to_string(&json).ok()).unwrap(), text);
    }

    #[test]
    fn integer_above_64_bits_parses_as_float() {
        assert_eq!(parse("[100000000000000000000]", |json| json.items().next()?.as_number()), Some(1e20));
    }
}
