//! The JS objects that mirror the core's types. The order of a struct's fields is the key order of its JS object, which
//! is visible in the JSON output of the CLI and of the web endpoints.

/// Implements `From<$core>` for `$object`. Each field is converted with `Into`, or with the function after its colon.
/// The pattern is exhaustive, so a field that is missing from either struct is a compile error.
macro_rules! impl_from_core {
    ($($core:ident)::+ => $object:ident { $($field:ident $(: $convert:ident)?),+ }) => {
        impl From<$($core)::+> for $object {
            fn from($($core)::+ { $($field),+ }: $($core)::+) -> Self {
                Self { $($field: impl_from_core!(@convert $field $($convert)?)),+ }
            }
        }
    };
    (@convert $field:ident) => { $field.into() };
    (@convert $field:ident $convert:ident) => { $convert($field) };
}

pub mod estimate;
pub mod inspection;
pub mod summary;
pub mod usage;

/// Converts each of `values` with `Into`.
pub fn convert_vec<Core: Into<Object>, Object>(values: Vec<Core>) -> Vec<Object> {
    values.into_iter().map(Into::into).collect()
}

fn convert_option<Core: Into<Object>, Object>(value: Option<Core>) -> Option<Object> {
    value.map(Into::into)
}
