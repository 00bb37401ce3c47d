use proptest::option;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::seeded;

#[derive(Clone, Debug)]
struct Written {
    denies: bool,
    tool: Option<String>,
    contains: Option<String>,
    prefix: Option<String>,
    cwd: Option<String>,
}

fn word() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&['a', 'b'][..]), 1..3).prop_map(String::from_iter)
}

fn rules() -> impl Strategy<Value = Vec<Written>> {
    let rule = (
        any::<bool>(),
        option::of(word()),
        option::of(word()),
        option::of(word()),
        option::of(word()),
    );
    prop::collection::vec(
        rule.prop_map(|(denies, tool, contains, prefix, cwd)| Written {
            denies,
            tool,
            contains,
            prefix,
            cwd,
        }),
        1..6,
    )
}

fn yaml(rules: &[Written]) -> String {
    let lines = rules.iter().enumerate().map(|(index, rule)| {
        let args = rule.cwd.as_ref().map_or(json!({}), |cwd| json!({"cwd": cwd}));
        let conditions = json!({"command": {"contains": rule.contains, "prefix": rule.prefix}, "args": args});
        let action = if rule.denies { "deny" } else { "allow" };
        format!("  - {}\n", json!({"name": format!("r{index}"), "tool": rule.tool, "action": action, "match": conditions}))
    });
    format!("rules:\n{}...\n", lines.collect::<String>())
}

#[test]
fn the_default_rules_deny_only_recursive_deletes() {
    let level = |command: &str| {
        default_rules().apply("shell", json!({"command": command}).as_object().unwrap()).level
    };
    for command in ["rm -rf /", "sudo rm -f -R x", "rm --recursive x"] {
        assert_eq!(level(command), Some(Level::Deny), "{command}");
    }
    for command in ["rm notes", "rm -f my-r", "confirm -r"] {
        assert_eq!(level(command), Some(Level::Allow), "{command}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_first_rule_whose_conditions_all_hold_wins(rules in rules(), tool in word(), command in word(), cwd in word()) {
        let holds = |rule: &Written| {
            rule.tool.iter().all(|own| *own == tool)
                && rule.contains.iter().all(|part| command.contains(part))
                && rule.prefix.iter().all(|prefix| command.starts_with(prefix))
                && rule.cwd.iter().all(|own| *own == cwd)
        };
        let first = rules.iter().position(holds);
        let arguments = json!({"command": command, "cwd": cwd});
        let finding = Rules::parse(yaml(&rules).as_bytes()).unwrap().apply(&tool, arguments.as_object().unwrap());
        prop_assert_eq!(finding.reason, first.map_or("no rule".into(), |index| format!("r{index}: ")));
        prop_assert_eq!(finding.level == Some(Level::Deny), first.is_some_and(|index| rules[index].denies));
    }

    #[test]
    fn a_file_that_was_cut_anywhere_is_refused(rules in rules(), cut in any::<prop::sample::Index>()) {
        let whole = yaml(&rules);
        prop_assert!(Rules::parse(&whole.as_bytes()[..cut.index(whole.trim_end().len())]).is_err());
    }
}
