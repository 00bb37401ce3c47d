//! Guesses whether a function that changes no file and starts no program changes anything at all.

use failshut_kernel::text::words;

use crate::subject::watchers::{Body, Step};

const READING: &str = "get list read search find lookup look fetch query show view describe check count calculate \
    compute calc retrieve browse inspect status info balance price glob grep weather current convert summarize summarise translate";
const ACTING: &str = "send write create update delete remove set add put post pay charge refund transfer book order \
    buy sell cancel schedule submit publish deploy save store insert upsert edit modify change move close open \
    execute run start stop restart approve grant revoke issue notify email message reset mark assign upload \
    withdraw deposit wire ship place reserve register invite ban kill drop clear purge out";
/// A call of one of these changes what it is called on.
const CHANGING: &str = "append push extend insert add update pop shift unshift splice remove discard delete clear \
    set setdefault put save commit write send publish";
/// Both languages' own functions that only compute.
const COMPUTING: &str = "abs all any bool dict enumerate float format int isinstance len list max min range repr round \
    sorted str sum tuple zip lower upper strip split join replace startswith endswith get items keys values dumps \
    loads now today strftime isoformat sqrt pow floor ceil random randint choice uniform string number date \
    stringify parse includes map filter find reduce slice trim tolowercase touppercase tofixed toisostring \
    tostring error valueerror";

/// What a step with one of these in its text does is only told or noted.
const TELLING: &str =
    "print console log logger logging audit history trace debug info warn warning echo sleep";
const ASKING: &str = "input question confirm prompt ask getpass approve approval";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Nothing,
    /// It calls something that may do anything.
    Unknown,
    Change,
}

pub fn weight(step: &Step) -> Weight {
    match &step.call {
        _ if words(&step.text).iter().any(|word| is_in(TELLING, word)) || asks(step) => {
            Weight::Nothing
        }
        Some(call) if is_in(COMPUTING, &call.to_lowercase()) => Weight::Nothing,
        Some(call) if !is_changing(call) => Weight::Unknown,
        _ => Weight::Change,
    }
}

pub fn is_named_as_handoff(tool: &str) -> bool {
    words(tool)
        .iter()
        .any(|word| is_in("transfer handoff hand delegate route escalate switch agent", word))
}

pub fn asks(step: &Step) -> bool {
    step.call.iter().flat_map(|call| words(call)).any(|word| is_in(ASKING, &word))
}

fn is_changing(call: &str) -> bool {
    words(call).first().is_some_and(|it| is_in(CHANGING, it))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

/// In doubt it is an effect, since a read that is judged costs only a line in the settings.
pub fn is_read(tool: &str, body: &Body, gives_number: bool) -> bool {
    let name = words(tool.rsplit("__").next().unwrap_or(tool));
    // The first verb decides, as `order` is none in `get_order`.
    let verb = name.iter().find(|word| is_in(READING, word) || is_in(ACTING, word));
    let is_joined = name.iter().any(|word| ["and", "or", "out"].contains(&word.as_str()));

    let changes = body.stores_outside || body.methods_outside.iter().any(|it| is_changing(it));
    let only_computes =
        !body.stores && body.calls.iter().all(|call| is_in(COMPUTING, &call.to_lowercase()));
    let is_noun_first =
        name.last().is_some_and(|it| ["status", "info", "lookup", "search"].contains(&it.as_str()));
    body.is_hinted_read
        || match verb {
            Some(verb) if is_in(READING, verb) => !changes && !is_joined,
            Some(_) => only_computes && (is_noun_first || gives_number),
            None => only_computes,
        }
}
