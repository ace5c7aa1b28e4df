//! The fields that GitHub's description requires and the stand-in has no value for.
//!
//! `required.json` holds blanks for them, under the names of GitHub's schemas. A schema that
//! extends another lists only what it adds.

use std::sync::LazyLock;

use serde_json::Value;

static BLANKS: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("required.json")).expect("required.json is JSON")
});

/// `values`, and a blank for each other field that `schema` requires.
pub(super) fn filled(schema: &str, values: Value) -> Value {
    merged(BLANKS[schema].clone(), values)
}

pub(super) fn merged(under: Value, over: Value) -> Value {
    match (under, over) {
        (Value::Object(mut fields), Value::Object(over)) => {
            for (name, value) in over {
                let field = fields.entry(name).or_insert(Value::Null);
                *field = merged(field.take(), value);
            }
            fields.into()
        }
        (_, over) => over,
    }
}
