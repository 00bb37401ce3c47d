//! Tells a GraphQL query from a mutation, and makes up its data.

use graphql_parser::query::{
    Definition, OperationDefinition, Selection, SelectionSet, parse_query,
};
use serde_json::{Map, Value, json};

/// The names under which a connection lists its members.
const LISTS: [&str; 5] = ["edges", "errors", "items", "nodes", "userErrors"];

pub struct Operation {
    pub is_mutation: bool,
    pub first_field: String,
    pub data: Value,
}

/// `None` if the body is no GraphQL.
pub fn operation(body: &Value) -> Option<Operation> {
    let document = parse_query::<&str>(body["query"].as_str()?).ok()?;
    let wanted = body["operationName"].as_str();
    let operations = document.definitions.iter().filter_map(|definition| match definition {
        Definition::Operation(OperationDefinition::Mutation(it)) => {
            Some((it.name, true, &it.selection_set))
        }
        Definition::Operation(OperationDefinition::Query(it)) => {
            Some((it.name, false, &it.selection_set))
        }
        Definition::Operation(OperationDefinition::SelectionSet(it)) => Some((None, false, it)),
        _ => None,
    });
    // In doubt it is the mutation, lest an effect go unjudged.
    let (_, is_mutation, selected) = operations
        .max_by_key(|(name, is_mutation, _)| (wanted.is_some() && *name == wanted, *is_mutation))?;
    let first_field = selected.items.iter().find_map(|item| match item {
        Selection::Field(field) => Some(field.name.into()),
        _ => None,
    });
    Some(Operation {
        is_mutation,
        first_field: first_field.unwrap_or_default(),
        data: data(selected).into(),
    })
}

fn data<'a>(selected: &SelectionSet<'a, &'a str>) -> Map<String, Value> {
    let mut all = Map::new();
    for item in &selected.items {
        match item {
            Selection::Field(field) => {
                let value = match field.name {
                    name if LISTS.contains(&name) => json!([]),
                    _ if !field.selection_set.items.is_empty() => data(&field.selection_set).into(),
                    "ok" | "success" => true.into(),
                    "hasNextPage" => false.into(),
                    _ => super::MADE_UP_ID.into(),
                };
                all.insert(field.alias.unwrap_or(field.name).into(), value);
            }
            Selection::InlineFragment(fragment) => all.extend(data(&fragment.selection_set)),
            Selection::FragmentSpread(_) => {}
        }
    }
    all
}
