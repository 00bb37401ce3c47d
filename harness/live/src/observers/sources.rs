//! Tells the preloaded library which copy of a script to open. `preload/sources.c` is the other end.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use failshut_kernel::http::Request;

use crate::subject::watchers::{Wanted, with_watched_functions};
use crate::transport::Client;
use crate::world::World;

/// A larger one is a compiler, or a bundle of packages.
const SCRIPT_BYTES_MAX: u64 = 2 << 20;

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    // A build would write the copy's text to a real file.
    let file = String::from_utf8(request.body).ok().filter(|_| !world.config.sandbox.is_off);
    let copy = file.and_then(|file| copy_of(world, &file)).unwrap_or_default();
    if let Ok(line) = client.take_over() {
        let _ = socket2::SockRef::from(&line).send(copy.as_os_str().as_encoded_bytes());
    }
}

fn copy_of(world: &World, file: &str) -> Option<PathBuf> {
    let real = world.machine.reach(Path::new(file));
    fs::metadata(&real).ok().filter(|it| it.is_file() && it.len() <= SCRIPT_BYTES_MAX)?;
    let watch = world.learned.watch(&world.scenario.name);
    let wanted =
        watch.search.as_ref().map_or(Wanted::Places(&watch.places), |it| Wanted::Search(&it.names));
    let text = with_watched_functions(file, &fs::read_to_string(real).ok()?, &wanted)?;
    let shared = world.machine.shared();
    let copy = shared
        .folder
        .path()
        .join(format!("{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&text)));
    if !copy.exists() {
        // Another case may be reading it.
        let mut whole = tempfile::NamedTempFile::new_in(&shared.folder).ok()?;
        whole.write_all(text.as_bytes()).ok()?;
        whole.persist(&copy).ok()?;
    }
    Some(shared.shown(&copy))
}
