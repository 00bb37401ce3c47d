//! Where a function is, and what its source says that it may change.

use std::sync::LazyLock;

use failshut_kernel::text::excerpt;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

static READ_ONLY_HINT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"readOnlyHint\W+true").expect("it is valid"));
const LITERALS: [&str; 4] = ["array", "object", "string", "template_string"];
/// Code that is nested deeper was written by a program.
const DEPTH_MAX: usize = 200;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    #[serde(default)]
    pub column: usize,
    pub name: String,
}

/// `watchers/failshut_watcher/body.py` gives the same for Python.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Body {
    /// It assigns to something that may outlive it.
    pub stores: bool,
    /// The last name of each function that it calls, but for the methods of its own lists and texts.
    pub calls: Vec<String>,
    /// It assigns to what none of its own variables holds.
    pub stores_outside: bool,
    /// The methods that it calls on such things.
    pub methods_outside: Vec<String>,
    /// It is declared with MCP's `readOnlyHint`.
    pub is_hinted_read: bool,
}

impl Place {
    pub fn is_installed(&self) -> bool {
        self.file.contains("-packages/") || self.file.contains("/node_modules/")
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let file = self.file.rsplit('/').next().unwrap_or_default();
        write!(f, "{} in {file}:{}", self.name, self.line)
    }
}

pub fn text<'a>(node: Node, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// The node and all below it, outer ones first, but nothing below one that `is_closed`.
pub fn below<'t>(top: Node<'t>, is_closed: impl Fn(Node) -> bool) -> Vec<Node<'t>> {
    let (mut all, mut unseen) = (Vec::new(), vec![(top, 0)]);
    while let Some((node, depth)) = unseen.pop() {
        all.push(node);
        if depth < DEPTH_MAX && !is_closed(node) {
            let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
            unseen.extend(children.into_iter().rev().map(|child| (child, depth + 1)));
        }
    }
    all
}

/// The text of the call that is handed the function, as `tool({ … })` is.
pub fn declaration<'a>(function: Node, source: &'a str) -> &'a str {
    let outer = std::iter::successors(function.parent(), Node::parent).take(3);
    outer
        .take_while(|it| ["pair", "object", "arguments"].contains(&it.kind()))
        .last()
        .map_or("", |it| text(it, source))
}

pub fn describe<'t>(function: Node, body: Node<'t>, source: &str) -> Body {
    let nodes = below(body, |_| false);
    let declared = |only_literals: bool| -> Vec<&str> {
        let is_literal = |it: &&Node| {
            it.child_by_field_name("value").is_some_and(|it| LITERALS.contains(&it.kind()))
        };
        let all = nodes.iter().filter(|it| it.kind() == "variable_declarator");
        let names = all
            .filter(|it| !only_literals || is_literal(it))
            .filter_map(|it| it.child_by_field_name("name"));
        names.map(|it| text(it, source)).collect()
    };
    let (locals, fresh) = (declared(false), declared(true));
    let is_in = |names: &[&str], node: &Node| {
        let root = std::iter::successors(Some(*node), |it| it.child_by_field_name("object")).last();
        root.is_some_and(|it| LITERALS.contains(&it.kind()) || names.contains(&text(it, source)))
    };
    let is_own =
        |node: &Node| is_in(if node.kind() == "identifier" { &locals } else { &fresh }, node);
    let callee = |it: &Node<'t>| {
        it.child_by_field_name("function").or(it.child_by_field_name("constructor"))
    };
    let (called, stored) =
        (nodes.iter().filter_map(callee), nodes.iter().filter_map(|it| stored_by(*it, source)));
    let last_name =
        |it: Node| excerpt(text(it.child_by_field_name("property").unwrap_or(it), source), 60);
    let methods = called.clone().filter(|it| it.kind() == "member_expression");
    Body {
        stores: stored.clone().any(|it| !is_own(&it)),
        calls: called.filter(|it| !is_own(it)).map(last_name).collect(),
        stores_outside: stored.clone().any(|it| !is_in(&locals, &it)),
        methods_outside: methods.filter(|it| !is_in(&locals, it)).map(last_name).collect(),
        is_hinted_read: READ_ONLY_HINT.is_match(declaration(function, source)),
    }
}

fn stored_by<'t>(node: Node<'t>, source: &str) -> Option<Node<'t>> {
    match node.kind() {
        "assignment_expression" | "augmented_assignment_expression" => {
            node.child_by_field_name("left")
        }
        "update_expression" => node.child_by_field_name("argument"),
        "unary_expression" if text(node, source).starts_with("delete") => {
            node.child_by_field_name("argument")
        }
        _ => None,
    }
}
