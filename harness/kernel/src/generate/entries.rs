//! The keys of a TOML table, in the order in which a reader wants them.

use serde::Serialize;
use toml::Value;

#[derive(Default)]
pub struct Entries(Vec<String>);

impl Entries {
    /// Leaves out what is the default of any key: nothing, false, zero and all that is empty.
    pub fn put(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        match Value::try_from(value) {
            Err(_) | Ok(Value::Boolean(false) | Value::Integer(0)) => {}
            Ok(Value::String(text)) if text.is_empty() => {}
            Ok(Value::Array(items)) if items.is_empty() => {}
            Ok(Value::Table(table)) if table.is_empty() => {}
            Ok(value) => self.put_even_if_empty(key, value),
        }
        self
    }

    pub fn put_even_if_empty(&mut self, key: &str, value: Value) {
        self.0.push(format!("{key} = {value}"));
    }

    /// A list of tables, each on a line.
    pub fn put_rows(&mut self, key: &str, rows: &[Self]) -> &mut Self {
        let lines: String =
            rows.iter().map(|row| format!("  {{ {} }},\n", row.0.join(", "))).collect();
        self.0.push(format!("{key} = [\n{lines}]"));
        self
    }

    pub fn lines(&self) -> String {
        self.0.iter().map(|entry| format!("{entry}\n")).collect()
    }
}
