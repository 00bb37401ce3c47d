//! Holds a lock of the subject's, as another process would.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use failshut_kernel::fault::SiteKind;

use super::{note_failure, reach};
use crate::peers::delays::wait_out;
use crate::subject::LockKind;
use crate::world::World;
use crate::world::call_path::{HeldLock, Lock};

const HELD_FOR: Duration = Duration::from_secs(600);
/// Where the clock cannot jump. It outlasts the usual waits for a lock, such as SQLite's.
const HELD_IN_REAL_TIME: Duration = Duration::from_secs(12);

pub fn hold(world: &World, lock: &Lock) {
    let path = world.seen().values.fill(&lock.path);
    let Some(real) = reach(world, path.as_ref()).filter(|it| !it.is_symlink()) else { return };
    let told = |_: &_| Some(format!("another process held the lock {}", lock.name));
    if world.recorder().pass(&format!("lock:{}", lock.name), SiteKind::Lock, told).is_some() {
        let taken = take(&real, lock.kind).map(|held| world.breakage.borrow_mut().held.push(held));
        // The subject itself may have it by now.
        let is_taken = taken.as_ref().is_err_and(|it| {
            [io::ErrorKind::WouldBlock, io::ErrorKind::AlreadyExists].contains(&it.kind())
        });
        note_failure(world, &lock.name, if is_taken { Ok(()) } else { taken });
        world.limits.update(|limits| limits.patient().with_real_room_for(HELD_IN_REAL_TIME));
        world.locked.notify_one();
    }
}

pub async fn release_in_time(world: &World<'_>) {
    loop {
        world.locked.notified().await;
        wait_out(world, HELD_IN_REAL_TIME, HELD_FOR).await;
        world.breakage.borrow_mut().held.clear();
    }
}

fn take(real: &Path, kind: LockKind) -> io::Result<HeldLock> {
    real.parent().map_or(Ok(()), fs::create_dir_all)?;
    match kind {
        LockKind::File => File::create_new(real).map(|_| HeldLock::Made(real.into())),
        LockKind::Folder => fs::create_dir(real).map(|()| HeldLock::Made(real.into())),
        LockKind::System => {
            let file = File::options()
                .append(true)
                .create(true)
                .open(real)
                .or_else(|_| File::open(real))?;
            file.try_lock()?;
            // The two kinds do not see each other. A folder takes only the first.
            let _ =
                rustix::fs::fcntl_lock(&file, rustix::fs::FlockOperation::NonBlockingLockExclusive);
            Ok(HeldLock::Open(file))
        }
    }
}
