//! Answers the preloaded library, which asks before each change to a file of the subject's state.
//! `preload/files.c` is the other end.

use failshut_kernel::fault::{Action, Blow};
use failshut_kernel::http::Request;
use tokio::io::AsyncReadExt;

use super::client::Client;
use super::{blows, read_request};
use crate::limits::FILE_CHANGES_MAX;
use crate::world::World;

pub const PATH: &str = "/file";

const GO: &[u8] = b"g";
const GO_AND_ASK_NO_MORE: &[u8] = b"q";
const GO_AND_TELL: &[u8] = b"a";
const HALVE: &[u8] = b"h";
const HALVE_AND_TELL: &[u8] = b"t";
const FAIL: &[u8] = b"f";

/// The library keeps its connection for later changes.
pub async fn serve(world: &World<'_>, first: &Request, mut client: Client) {
    answer(world, first, &mut client).await;
    while let Some(Ok(next)) = read_request(&mut client.0).await {
        answer(world, &next, &mut client).await;
    }
}

async fn answer(world: &World<'_>, request: &Request, client: &mut Client) {
    let change = String::from_utf8_lossy(&request.body).into_owned();
    let (verb, name) = change.split_once(' ').unwrap_or_default();
    if let Some(order) = without_a_site(world, verb, name) {
        return client.send_part(order).await;
    }
    let fault = world.witness().touch_file(change.clone(), verb == "write");
    let order = match fault.as_ref().map(|kind| &kind.action) {
        Some(Action::DiskFull) => {
            world.lock().disk.is_full = true;
            HALVE
        }
        Some(&Action::Blow(blow)) => {
            let striking = async {
                let_it_act(blow, client).await;
                blows::strike(world, blow, client).await;
            };
            world.keep_busy(striking).await;
            GO
        }
        _ => GO,
    };
    client.send_part(order).await;
}

/// The order for a change that no fault can hit: the disk is full, or there have been too many.
fn without_a_site(world: &World, verb: &str, name: &str) -> Option<&'static [u8]> {
    let mut state = world.lock();
    if state.disk.is_full {
        return Some(if ["write", "create"].contains(&verb) { FAIL } else { GO });
    }
    state.disk.changes += 1;
    if state.disk.changes > FILE_CHANGES_MAX {
        state.traits.has_unwatched_changes = true;
        return Some(GO_AND_ASK_NO_MORE);
    }
    state.traits.seen_files.insert(name.into());
    None
}

/// Has the library make as much of the change as comes before the blow.
async fn let_it_act(blow: Blow, client: &mut Client) {
    let order = match blow {
        Blow::Kill { after: true } => GO_AND_TELL,
        Blow::Tear => HALVE_AND_TELL,
        _ => return,
    };
    client.send_part(order).await;
    let _ = client.0.read_u8().await;
}
