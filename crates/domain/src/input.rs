//! Reading JSON that a user, a model or a run sent.

use std::{fmt::Display, str::FromStr};

use schemars::{JsonSchema, Schema, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantArray;

use crate::{refusal::Refusal, text};

/// Reads `value` as a `T` whose strings can all be stored. The refusal names the field at fault.
pub fn parse<T: DeserializeOwned>(mut value: Value) -> Result<T, Refusal> {
    make_storable(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| {
        let cause = text::one_line(&error.inner().to_string(), 300);
        Refusal::invalid(match error.path().iter().next() {
            Some(_) => format!(
                "Invalid `{}`: {cause}.",
                text::one_line(&error.path().to_string(), 100)
            ),
            None => format!("Invalid input: {cause}."),
        })
    })
}

fn make_storable(value: &mut Value) {
    match value {
        Value::String(string) if string.contains('\0') => *string = text::storable(string),
        Value::Array(items) => items.iter_mut().for_each(make_storable),
        Value::Object(fields) => fields.values_mut().for_each(make_storable),
        _ => {}
    }
}

/// Reads the name of a variant. The error lists the names.
pub fn one_of<T: FromStr + Display + VariantArray>(name: &str) -> Result<T, String> {
    name.parse().map_err(|_| {
        let names: Vec<_> = T::VARIANTS.iter().map(T::to_string).collect();
        format!("use one of {}", names.join(", "))
    })
}

/// Refuses text that is blank, or longer than `max` characters.
pub fn require_text(field: &str, value: &str, max: usize) -> Result<(), Refusal> {
    require_text_in(&format!("`{field}`"), value, max)
}

/// The same, for a field that a screen shows. `place` opens the refusal's sentence.
pub fn require_text_in(place: &str, value: &str, max: usize) -> Result<(), Refusal> {
    if value.trim().is_empty() {
        return Err(Refusal::invalid(format!("{place} must not be empty.")));
    }
    match value.chars().count() {
        length if length > max => Err(Refusal::too_large(format!(
            "{place} has {length} characters; the limit is {max}."
        ))),
        _ => Ok(()),
    }
}

/// Refuses a list of more than `max` items.
pub fn require_at_most(what: &str, count: usize, max: usize) -> Result<(), Refusal> {
    if count > max {
        return Err(Refusal::too_large(format!(
            "There are {count} {what}; the limit is {max}."
        )));
    }
    Ok(())
}

/// The JSON Schema of `T` without references, which some model servers cannot follow.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        settings
            .transforms
            .push(Box::new(RecursiveTransform(drop_number_format)));
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    schema
        .ensure_object()
        .entry("properties")
        .or_insert_with(|| serde_json::json!({}));
    schema.to_value()
}

/// JSON Schema has no format for numbers, such as `uint`, and a strict validator refuses one that it does not know.
fn drop_number_format(schema: &mut Schema) {
    let format = schema
        .get("format")
        .and_then(Value::as_str)
        .unwrap_or_default();
    if ["int", "uint", "float", "double"]
        .iter()
        .any(|number| format.starts_with(number))
    {
        schema.remove("format");
    }
}
