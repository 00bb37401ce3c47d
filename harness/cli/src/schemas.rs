//! The JSON Schemas of a scenario and of `report.json`, generated from the types.

use failshut_kernel::report::ReportData;
use failshut_kernel::scenario::File;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

pub fn scenario() -> String {
    of_toml::<File>("scenario")
}

/// That of a file which users write.
pub fn of_toml<T: JsonSchema>(name: &str) -> String {
    // Draft 7 is the latest that the common TOML editors read.
    render::<T>(name, SchemaSettings::draft07().for_deserialize())
}

pub fn report() -> String {
    render::<ReportData>("report", SchemaSettings::draft07().for_serialize())
}

fn render<T: JsonSchema>(name: &str, settings: SchemaSettings) -> String {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), format!("A failshut {name}").into());
    serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
}
