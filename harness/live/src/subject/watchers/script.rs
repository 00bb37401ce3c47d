//! Rewrites JavaScript or TypeScript so that some of its functions call `watchers/watcher.cjs`.
//!
//! Text is only added, and no line break, so each line keeps its number and a stack trace gains no
//! frame. Without the watcher, what is added does nothing.

use std::path::Path;

use serde_json::json;
use tree_sitter::{Node, Parser, Point, Tree};
use tree_sitter_typescript::{LANGUAGE_TSX, LANGUAGE_TYPESCRIPT};

use super::body::{Place, Reading, below, declaration, is_function, text};

const WATCHER: &str = "__failshut";
const ENDING: &str = "}catch($failshutError){$failshutVisit?.fail($failshutError);throw $failshutError}\
    finally{$failshut=$failshutVisit?.leave($failshut);if($failshut)return $failshut.value}}";
const BEGIN_WORK: &str = "$failshutVisit?.beginWork();";
/// A tool is declared in less.
const DECLARATION_BYTES_MAX: usize = 20_000;

pub enum Wanted<'a> {
    Places(&'a [Place]),
    /// Each of the user's own that takes anything, and any that goes by one of these names.
    Search(&'a [String]),
}

/// Text that goes before this byte. Among those at one byte, the lowest rank comes first.
struct Insertion {
    at: usize,
    rank: i64,
    text: String,
}

/// `None` if it has no such function.
pub fn with_watched_functions(file: &str, source: &str, wanted: &Wanted) -> Option<String> {
    let nowhere = Place { file: file.into(), line: 0, column: 0, name: String::new() };
    let is_unrelated = matches!(wanted, Wanted::Search(names) if nowhere.is_installed() && !names.iter().any(|it| source.contains(it)));
    // A compiler may have been given the copy.
    if is_unrelated || source.contains(WATCHER) || file.ends_with(".d.ts") {
        return None;
    }
    let tree = parse(file, source)?;
    let functions = below(tree.root_node(), |_| false).into_iter().filter(|it| is_function(*it));
    let all = functions.filter_map(|it| insertions(it, &nowhere, source, wanted));
    let mut all: Vec<Insertion> = all.flatten().collect();
    all.sort_by_key(|it| (it.at, it.rank));
    let (mut copy, mut done) = (String::new(), 0);
    for Insertion { at, text, .. } in &all {
        copy.extend([source.get(done..*at)?, text]);
        done = *at;
    }
    (!all.is_empty()).then(|| copy + &source[done..])
}

fn parse(file: &str, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    let language = if file.ends_with("ts") { LANGUAGE_TYPESCRIPT } else { LANGUAGE_TSX };
    parser.set_language(&language.into()).ok()?;
    parser.parse(source, None)
}

/// Whether its own function has a loop around this place. Both numbers count from 1.
pub fn is_in_loop(file: &Path, line: usize, column: usize) -> bool {
    const LOOPS: [&str; 4] =
        ["for_statement", "for_in_statement", "while_statement", "do_statement"];
    let source = std::fs::read_to_string(file).unwrap_or_default();
    let Some(tree) = parse(&file.to_string_lossy(), &source) else { return false };
    let point = Point::new(line.saturating_sub(1), column.saturating_sub(1));
    let innermost = tree.root_node().descendant_for_point_range(point, point);
    let around = std::iter::successors(innermost, Node::parent);
    around.take_while(|it| !is_function(*it)).any(|it| LOOPS.contains(&it.kind()))
}

fn has_word(function: Node, word: &str) -> bool {
    function.children(&mut function.walk()).any(|it| it.kind() == word)
}

fn insertions(
    function: Node,
    in_file: &Place,
    source: &str,
    wanted: &Wanted,
) -> Option<Vec<Insertion>> {
    let (body, start) = (function.child_by_field_name("body")?, function.start_position());
    let name = name_of(function, source).into();
    let place = Place { line: start.row + 1, column: start.column, name, ..in_file.clone() };
    let (parameters, is_named) =
        (parameters(function, source), goes_by(function, &place, source, wanted));
    let is_wanted = match wanted {
        Wanted::Places(places) => places.contains(&place),
        Wanted::Search(_) => is_named || !place.is_installed() && !parameters.is_empty(),
    };
    let is_special =
        place.name == "constructor" || has_word(function, "get") || has_word(function, "set");
    if !is_wanted || is_special || function.has_error() {
        return None;
    }
    let (is_async, reading) = (has_word(function, "async"), Reading::of(body, &parameters, source));
    let about = json!({"place": place, "body": reading.describe(function), "isNamed": is_named, "isAsync": is_async});
    let opening = format!(
        "let $failshut=Reflect.get(globalThis,\"{WATCHER}\"),$failshutVisit=$failshut?.({about},{{{}}});\
         $failshut=void 0;try{{",
        parameters.join(",")
    );
    let mut all: Vec<Insertion> = match body.kind() {
        "statement_block" => around_block(body, opening),
        _ => around(
            body,
            1,
            format!("{{{opening}{BEGIN_WORK}return($failshut=("),
            format!("),$failshut){ENDING}"),
        )
        .into(),
    };
    all.extend(
        reading.steps().into_iter().enumerate().flat_map(|(number, (node, _))| mark(node, number)),
    );
    Some(all)
}

/// A statement that began with a bracket would join the line before it, where that has no semicolon.
fn mark(step: Node, number: usize) -> [Insertion; 2] {
    let is_statement = step.parent().is_some_and(|it| it.start_byte() == step.start_byte());
    let (open, close) = if is_statement { ("", "") } else { ("(", ")") };
    around(step, -1, format!("{open}$failshutVisit?.steps.add({number}),"), close.into())
}

/// What opens a wider node comes first, and what closes it last. `layer` orders those around one node.
fn around(node: Node, layer: i64, before: String, after: String) -> [Insertion; 2] {
    let width = 4 * node.byte_range().len() as i64 + layer;
    [
        Insertion { at: node.start_byte(), rank: i64::MAX - width, text: before },
        Insertion { at: node.end_byte(), rank: width, text: after },
    ]
}

fn around_block(body: Node, opening: String) -> Vec<Insertion> {
    let is_directive = |it: &Node| {
        it.kind() == "expression_statement" && it.child(0).is_some_and(|it| it.kind() == "string")
    };
    let directive = body.named_children(&mut body.walk()).take_while(is_directive).last();
    let start = directive.map_or(body.start_byte() + 1, |it| it.end_byte());
    let returns = below(body, is_function).into_iter().filter(|it| it.kind() == "return_statement");
    let results = returns
        .filter_map(|it| it.named_children(&mut it.walk()).find(|it| it.kind() != "comment"));
    let mut all: Vec<Insertion> = results
        .flat_map(|it| around(it, 0, "($failshut=(".into(), "),$failshut)".into()))
        .collect();
    all.push(Insertion { at: start, rank: -1, text: format!(";{opening}") });
    all.push(Insertion { at: start_of_work(body).max(start), rank: 0, text: BEGIN_WORK.into() });
    // The block has its own closing brace.
    let ending = ENDING.strip_suffix('}').unwrap_or(ENDING).into();
    all.push(Insertion { at: body.end_byte() - 1, rank: i64::MAX, text: ending });
    all
}

/// Where a throw of the function's own could first come. One that catches everything catches it there.
fn start_of_work(block: Node) -> usize {
    let may_throw = |it: &Node| {
        let risky =
            ["call_expression", "await_expression", "subscript_expression", "try_statement"];
        below(*it, is_function).iter().any(|it| risky.contains(&it.kind()))
    };
    let first = block.named_children(&mut block.walk()).find(may_throw);
    let guarded = first
        .filter(|it| it.kind() == "try_statement")
        .and_then(|it| it.child_by_field_name("body"));
    guarded.map_or(block.start_byte() + 1, start_of_work)
}

/// Its own, or that of the key or variable which holds it.
fn name_of<'a>(function: Node, source: &'a str) -> &'a str {
    let holder = || {
        function.parent().and_then(|it| {
            ["key", "name", "left"].iter().find_map(|field| it.child_by_field_name(field))
        })
    };
    let name = function
        .child_by_field_name("name")
        .or_else(holder)
        .map(|it| text(it.child_by_field_name("property").unwrap_or(it), source));
    name.unwrap_or("a function").trim_matches(['"', '\''])
}

/// The names that its parameters bind.
fn parameters<'a>(function: Node, source: &'a str) -> Vec<&'a str> {
    let is_not_bound = |node: Node| {
        let is_field =
            |field| node.parent().and_then(|it| it.child_by_field_name(field)) == Some(node);
        node.kind() == "decorator"
            || ["type", "key", "right"].into_iter().any(is_field)
            || is_field("value") && node.parent().is_some_and(|it| it.kind() != "pair_pattern")
    };
    let list =
        function.child_by_field_name("parameters").or(function.child_by_field_name("parameter"));
    let nodes =
        list.into_iter().flat_map(|it| below(it, is_not_bound)).filter(|it| !is_not_bound(*it));
    let names = nodes
        .filter(|it| ["identifier", "shorthand_property_identifier_pattern"].contains(&it.kind()));
    names.map(|it| text(it, source)).collect()
}

/// Whether the tool's name is the function's, or stands in or just before the declaration that holds it.
fn goes_by(function: Node, place: &Place, source: &str, wanted: &Wanted) -> bool {
    let Wanted::Search(names) = wanted else { return false };
    let letters = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let holders = std::iter::successors(function.parent(), Node::parent).take(7);
    let mut holders = holders.take_while(|it| !is_function(*it) && it.kind() != "program");
    let mut labels: Vec<String> = vec![letters(&place.name)];
    labels.extend(
        holders
            .by_ref()
            .filter_map(|it| it.child_by_field_name("key").or(it.child_by_field_name("name")))
            .map(|it| letters(text(it, source))),
    );
    let declaration = Some(declaration(function, source))
        .filter(|it| it.len() < DECLARATION_BYTES_MAX)
        .unwrap_or_default();
    let is_quoted = |name: &String| {
        ['"', '\'', '`'].iter().any(|quote| declaration.contains(&format!("{quote}{name}{quote}")))
    };
    names.iter().any(|name| is_quoted(name) || labels.iter().any(|it| it.contains(&letters(name))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watched(source: &str) -> Option<String> {
        with_watched_functions("/app/a.ts", source, &Wanted::Search(&["pay".into()]))
    }

    #[test]
    fn a_copy_keeps_each_line_and_still_parses() {
        let source = "const a = ({ to: who, sum = other }: Args, ...rest) => (x) => ({ who })\n\
            function b(c?: typeof d){'use strict'\nif (c) return/* it */c, 1\nreturn () => {}}\n\
            class E { constructor(f) {} get g() { return 1 } async *pay() {} }\n";
        let copy = watched(source).unwrap();
        assert_eq!(copy.lines().count(), source.lines().count());
        assert!(copy.contains(",{who,sum,rest});") && copy.contains(",{c});"), "{copy}");
        assert_eq!(copy.matches(WATCHER).count(), 4, "{copy}");
        let mut parser = Parser::new();
        parser.set_language(&LANGUAGE_TYPESCRIPT.into()).unwrap();
        assert!(!parser.parse(&copy, None).unwrap().root_node().has_error(), "{copy}");
        assert_eq!(watched(&copy), None);
    }

    #[test]
    fn in_a_package_only_what_goes_by_the_tools_name_is_watched() {
        let source =
            "export const t = tool({ name: 'pay', run: (a) => a }); export const u = (b) => b;";
        let copy = with_watched_functions(
            "/node_modules/p/i.js",
            source,
            &Wanted::Search(&["pay".into()]),
        );
        assert_eq!(copy.unwrap().matches(WATCHER).count(), 1);
    }
}
