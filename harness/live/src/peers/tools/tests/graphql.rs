use serde_json::{Value, json};

use crate::peers::tools::MADE_UP_ID;
use crate::peers::tools::graphql::operation;

#[track_caller]
fn check(query: &str, name: Option<&str>, expected: Option<(bool, &str)>) {
    let found = operation(&json!({"query": query, "operationName": name}));
    let found = found.as_ref().map(|it| (it.is_mutation, it.first_field.as_str()));
    assert_eq!(found, expected, "{query}");
}

#[test]
fn a_mutation_is_told_from_a_query_and_named_by_its_field() {
    check("mutation Undo { done: refund(order: 7) { id } }", None, Some((true, "refund")));
    check("query { mutation }", None, Some((false, "mutation")));
    check("{ orders }", None, Some((false, "orders")));
    check("mutation testing in Rust", None, None);
}

#[test]
fn of_several_operations_the_named_one_counts_and_in_doubt_the_mutation() {
    let both = "mutation Undo { refund } query Look { orders }";
    check(both, Some("Look"), Some((false, "orders")));
    check(both, Some("Undo"), Some((true, "refund")));
    check(both, Some("Other"), Some((true, "refund")));
    check("mutation Undo { refund } { orders }", None, Some((true, "refund")));
}

#[test]
fn made_up_data_has_each_selected_field_and_shows_no_error_or_further_page() {
    let query = "mutation { done: refund { id ok userErrors { message } \
        ... on Paged { pageInfo { hasNextPage } } } }";
    let expected: Value = json!({"done": {
        "id": MADE_UP_ID, "ok": true, "userErrors": [], "pageInfo": {"hasNextPage": false},
    }});
    assert_eq!(operation(&json!({"query": query})).unwrap().data, expected);
}
