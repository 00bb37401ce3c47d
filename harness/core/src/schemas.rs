//! The files under `schemas/` are generated from the types. `UPDATE_EXPECT=1` rewrites them.

use expect_test::expect_file;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

fn check<T: JsonSchema>(name: &str, settings: SchemaSettings) {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), format!("A failshut {name}").into());
    let path = format!("{}/../../schemas/{name}.json", env!("CARGO_MANIFEST_DIR"));
    expect_file![path].assert_eq(&(serde_json::to_string_pretty(&schema).unwrap() + "\n"));
}

#[test]
fn the_published_schemas_are_what_the_types_say() {
    // Draft 7 is the latest that the common TOML editors read.
    check::<crate::scenario::File>("scenario", SchemaSettings::draft07().for_deserialize());
    check::<crate::report::Data>("report", SchemaSettings::draft07().for_serialize());
}
