//! Where a function is, and what its source says that it may change.

use std::sync::LazyLock;

use failshut_kernel::text::excerpt;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

static READ_ONLY_HINT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"readOnlyHint\W+true").expect("it is valid"));
const FUNCTIONS: [&str; 6] = [
    "function_declaration",
    "function_expression",
    "generator_function_declaration",
    "generator_function",
    "arrow_function",
    "method_definition",
];
const NAME_CHARS_MAX: usize = 60;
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
    /// A watcher says which of them were taken, by their places in this list.
    pub steps: Vec<Step>,
}

/// A call or an assignment in a function's own body.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Step {
    /// The last name of what it calls. An assignment has none.
    pub call: Option<String>,
    /// What it calls or assigns to, as that is written.
    pub text: String,
    /// It names a parameter, or a variable of the function's own.
    pub uses_values: bool,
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

pub fn is_function(node: Node) -> bool {
    FUNCTIONS.contains(&node.kind())
}

/// A function's body, with the names that are its own.
pub struct Reading<'t, 'a> {
    body: Node<'t>,
    source: &'a str,
    parameters: &'a [&'a str],
    locals: Vec<&'a str>,
    /// Those of them that are given a value which nobody else holds.
    fresh: Vec<&'a str>,
}

impl<'t, 'a> Reading<'t, 'a> {
    pub fn of(body: Node<'t>, parameters: &'a [&'a str], source: &'a str) -> Self {
        let mut reading = Self { body, source, parameters, locals: Vec::new(), fresh: Vec::new() };
        for declared in
            below(body, |_| false).iter().filter(|it| it.kind() == "variable_declarator")
        {
            let name = declared.child_by_field_name("name").map(|it| text(it, source));
            let is_literal = declared
                .child_by_field_name("value")
                .is_some_and(|it| LITERALS.contains(&it.kind()));
            reading.locals.extend(name);
            reading.fresh.extend(name.filter(|_| is_literal));
        }
        reading
    }

    pub fn describe(&self, function: Node) -> Body {
        let nodes = below(self.body, |_| false);
        let (called, stored) = (
            nodes.iter().filter_map(|it| called_by(*it)),
            nodes.iter().filter_map(|it| stored_by(*it, self.source)),
        );
        let methods = called.clone().filter(|it| it.kind() == "member_expression");
        Body {
            stores: stored.clone().any(|it| !self.is_own(it)),
            calls: called.filter(|it| !self.is_own(*it)).map(|it| self.last_name(it)).collect(),
            stores_outside: stored.clone().any(|it| !self.is_in(&self.locals, it)),
            methods_outside: methods
                .filter(|it| !self.is_in(&self.locals, *it))
                .map(|it| self.last_name(it))
                .collect(),
            is_hinted_read: READ_ONLY_HINT.is_match(declaration(function, self.source)),
            steps: self.steps().into_iter().map(|(_, step)| step).collect(),
        }
    }

    pub fn steps(&self) -> Vec<(Node<'t>, Step)> {
        let is_value = |it: &Node| {
            let name = text(*it, self.source);
            it.kind().ends_with("identifier")
                && (self.locals.contains(&name) || self.parameters.contains(&name))
        };
        let step = |node: Node<'t>| {
            let (called, stored) = (called_by(node), stored_by(node, self.source));
            let target =
                called.or(stored).filter(|it| !self.is_own(*it) && !is_link_of_chain(node))?;
            let (call, text) = (
                called.map(|it| self.last_name(it)),
                excerpt(text(target, self.source), NAME_CHARS_MAX),
            );
            Some((
                node,
                Step { call, text, uses_values: below(node, |_| false).iter().any(is_value) },
            ))
        };
        below(self.body, is_function).into_iter().filter_map(step).collect()
    }

    fn is_in(&self, names: &[&str], node: Node) -> bool {
        let root = std::iter::successors(Some(node), |it| it.child_by_field_name("object")).last();
        root.is_some_and(|it| {
            LITERALS.contains(&it.kind()) || names.contains(&text(it, self.source))
        })
    }

    fn is_own(&self, node: Node) -> bool {
        // A table of functions may hold any.
        if node.kind() == "subscript_expression" && node.parent().and_then(called_by) == Some(node)
        {
            return false;
        }

        self.is_in(if node.kind() == "identifier" { &self.locals } else { &self.fresh }, node)
    }

    fn last_name(&self, node: Node) -> String {
        excerpt(
            text(node.child_by_field_name("property").unwrap_or(node), self.source),
            NAME_CHARS_MAX,
        )
    }
}

/// As `a()` is of `a().b()`. Nothing can be put around it without changing the whole.
fn is_link_of_chain(node: Node) -> bool {
    let parent = node.parent().filter(|it| it.start_byte() == node.start_byte());
    parent.is_some_and(|it| !["expression_statement", "sequence_expression"].contains(&it.kind()))
        || node.parent().is_some_and(|it| ["decorator", "new_expression"].contains(&it.kind()))
}

fn called_by(node: Node) -> Option<Node> {
    node.child_by_field_name("function").or(node.child_by_field_name("constructor"))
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
