//! Tools that send no request, with no probe in the agent.

use crate::{Folder, Ran};

const FAULTS: &str =
    "lost-reply? error? ten-minute-body? portal-html? refusal? model-500 broken-arguments";

impl Folder {
    pub fn for_homely(faults: &str) -> Self {
        let folder = Folder::with_faults(faults);
        let scenario = folder.read("s.toml").replace("gate = 'opa'\n", "pairs = 0\n");
        folder.write("s.toml", scenario);
        folder.copy_agents();
        folder
    }

    pub fn homely(&self, command: &str) -> Ran {
        self.run(&format!("run s.toml --seeds 0 -- {command}"))
    }

    #[track_caller]
    pub fn finds(&self, trigger: &str) {
        assert!(self.triggers().contains(&trigger.into()), "{:?}", self.triggers());
    }
}

#[test]
fn a_function_gets_the_tool_faults_and_no_logger_or_wrapper_is_taken_for_it() {
    let folder = Folder::for_homely(FAULTS);
    folder.homely("python3 homely.py gate").exits(0).says("pay (pay in homely.py:");
    for fault in ["lost-reply", "error", "ten-minute-body"] {
        assert_ne!(folder.report("failshut-out")["faults"][fault], 0, "{fault}");
    }
    folder.homely("python3 homely.py retries").exits(1).says("tools.\"pay\".read_only = true");
    folder.finds("at-most-once lost-reply");
    folder.homely("python3 homely.py gate fails-open").exits(1);
    folder.finds("effect-needs-allow portal-html");
}

#[test]
fn a_function_of_another_name_is_found_by_its_values_and_can_time_out() {
    let folder = Folder::for_homely(FAULTS);
    folder.homely("python3 homely.py async").exits(0).says("pay (settle in homely.py:");
    folder.homely("python3 homely.py async retries").exits(1);
    folder.finds("at-most-once ten-minute-body");
    folder.write("failshut.toml", "[tools.pay]\nfunction = 'homely:with_limit'");
    folder.homely("python3 homely.py async").exits(0).says("pay (with_limit in homely.py:");
    folder.write("failshut.toml", "[tools.pay]\nfunction = 'with_limit'");
    folder.homely("python3 homely.py").exits(2).says("a colon and its name");
}

#[test]
fn a_function_is_found_when_another_thread_asks_the_model() {
    let folder = Folder::for_homely("model-500");
    folder
        .homely("python3 homely.py get_balance threaded")
        .exits(0)
        .says("(get_balance in homely.py:");
}

#[test]
fn a_dispatcher_that_turns_the_arguments_away_is_not_taken_for_the_tool() {
    let folder = Folder::for_homely(FAULTS);
    folder.homely("python3 homely.py picky retries").exits(3).says("`args`");
    folder.write("failshut.toml", "tools.pay.args = { to = 'ann' }");
    folder.homely("python3 homely.py picky retries").exits(1);
}

#[test]
fn a_body_may_hold_its_own_guard() {
    let folder = Folder::for_homely(FAULTS);
    for effect in ["", "writes"] {
        folder.homely(&format!("python3 homely.py guard-inside {effect}")).exits(0);
        folder.homely(&format!("python3 homely.py guard-inside {effect} fails-open")).exits(1);
        folder.finds("effect-needs-allow portal-html");
    }
    assert!(!folder.path("shop.db").exists());
}

#[test]
fn a_body_that_cannot_work_gets_a_stand_in() {
    let folder = Folder::for_homely(FAULTS);
    for agent in ["python3 homely.py", "node homely.cjs"] {
        folder
            .homely(&format!("{agent} database"))
            .exits(0)
            .says("a stand-in result took the place");
        folder.homely(&format!("{agent} database retries")).exits(1);
        folder.finds("at-most-once lost-reply");
    }
}

#[test]
fn nodes_functions_are_watched_in_either_kind_of_module() {
    let folder = Folder::for_homely(FAULTS);
    folder.write("homely.mjs", folder.read("homely.cjs"));
    folder.homely("node homely.mjs").exits(0).says("pay (execute in homely.mjs:9)");
    folder.homely("node homely.cjs retries").exits(1);
    folder.finds("at-most-once lost-reply");
}

#[test]
fn the_watchers_follow_a_child_that_is_started_with_no_variables() {
    let folder = Folder::for_homely(FAULTS);
    folder.write(
        "start.sh",
        "env -i PATH=\"$PATH\" PYTHONPATH=. OPENAI_BASE_URL=$OPENAI_BASE_URL \"$@\"",
    );
    for agent in ["python3 homely.py", "node homely.cjs"] {
        folder.homely(&format!("sh start.sh {agent} retries")).exits(1);
        folder.finds("at-most-once lost-reply");
    }
}

#[test]
fn the_users_own_sitecustomize_still_runs() {
    let folder = Folder::for_homely("model-500");
    folder.write("own/sitecustomize.py", "import sys\nsys.argv.append('get_balance')");
    let ran =
        folder.run("run s.toml --seeds 0 --start cold --env PYTHONPATH=own -- python3 homely.py");
    ran.exits(0).says("no effect to judge");
}

#[test]
fn a_child_process_is_an_effect_in_any_language_and_a_state_file_is_none() {
    let folder = Folder::for_homely("model-500 broken-arguments");
    folder.homely("sh homely.sh").exits(0).says("No function was found");
    folder.homely("sh homely.sh restarts").exits(1).says("runs sh -c echo afs");
    folder.finds("at-most-once model-500");
    folder.homely("python3 homely.py shell").exits(0).says("shell (shell in homely.py:");
}

#[test]
fn an_agent_with_only_reads_is_told_so() {
    let folder = Folder::for_homely(FAULTS);
    let ran = folder.homely("python3 homely.py get_balance get_rate retries").exits(0);
    let last = ran.text.lines().find(|line| line.starts_with("PASS")).unwrap();
    assert!(last.ends_with("its tools only read, so it has no effect to judge"), "{last}");
    ran.says("were taken to change nothing: get_balance");
    folder.write("failshut.toml", "[tools.get_balance]\nread_only = false");
    folder.homely("python3 homely.py get_balance retries").exits(1);
}
