//! Answers the preloaded library, which asks before each change to a file of the subject's state.
//! `preload/files.c` is the other end.

use failshut_kernel::fault::{Action, Disruption};
use failshut_kernel::http::Request;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::config::FILE_CHANGES_MAX;
use crate::peers::disruptions;
use crate::transport::{Client, read_own_request};
use crate::world::World;

const GO: &[u8] = b"g";
const GO_AND_ASK_NO_MORE: &[u8] = b"q";
const GO_AND_TELL: &[u8] = b"a";
const HALVE: &[u8] = b"h";
const HALVE_AND_TELL: &[u8] = b"t";
const FAIL: &[u8] = b"f";

/// The library keeps its connection for later changes, and each answer is one byte.
pub async fn serve(world: &World<'_>, first: Request, mut client: Client) {
    let (Ok(mut line), mut next) = (client.take_over(), Some(first)) else { return };
    while let Some(request) = next {
        let change = String::from_utf8_lossy(&request.body);
        let order = answer(world, &change, &mut line, &mut client).await;
        send(&line, order);
        next = read_own_request(&mut line).await;
    }
}

async fn answer(
    world: &World<'_>,
    change: &str,
    line: &mut TcpStream,
    client: &mut Client,
) -> &'static [u8] {
    let (verb, name) = change.split_once(' ').unwrap_or_default();
    if let Some(order) = without_a_site(world, verb, name) {
        return order;
    }
    let fault = world.recorder().touch_file(change.into(), verb == "write");
    match fault.as_ref().map(|kind| &kind.action) {
        Some(Action::DiskFull) => {
            world.activity().is_disk_full = true;
            HALVE
        }
        Some(&Action::Disruption(disruption)) => {
            let disrupting = async {
                let_it_act(disruption, line).await;
                disruptions::carry_out(world, disruption, client).await;
            };
            world.keep_busy(disrupting).await;
            GO
        }
        _ => GO,
    }
}

/// The order for a change that no fault can hit: the disk is full, or there have been too many.
fn without_a_site(world: &World, verb: &str, name: &str) -> Option<&'static [u8]> {
    let mut activity = world.activity();
    if activity.is_disk_full {
        return Some(if ["write", "create"].contains(&verb) { FAIL } else { GO });
    }
    // Such a change may be the tool's effect, which has faults of its own.
    let is_in_tool =
        world.seen().visits.iter().any(|it| it.played.is_some() && it.outcome.is_none())
            || activity.has_open_calls && !world.learned.acts.is_empty();
    if is_in_tool && name.starts_with('/') {
        return Some(GO);
    }
    activity.file_changes += 1;
    if activity.file_changes > FILE_CHANGES_MAX {
        world.seen().has_unwatched_changes = true;
        return Some(GO_AND_ASK_NO_MORE);
    }
    world.seen().seen_files.insert(name.into());
    None
}

/// Has the library make as much of the change as comes before the disruption.
async fn let_it_act(disruption: Disruption, line: &mut TcpStream) {
    let order = match disruption {
        Disruption::Kill { after: true } => GO_AND_TELL,
        Disruption::Tear => HALVE_AND_TELL,
        _ => return,
    };
    send(line, order);
    let _ = line.read_u8().await;
}

/// At once: the runtime may take a while to learn that it can, and the clock would jump meanwhile.
fn send(line: &TcpStream, order: &[u8]) {
    let _ = socket2::SockRef::from(line).send(order);
}
