//! The three things that the clock needs, and that no safe call offers.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use memmap2::MmapRaw;

/// A file that other processes map too, as numbers that are read and written whole.
pub struct SharedWords(MmapRaw);

impl SharedWords {
    pub fn new(file: &File, count: usize) -> io::Result<Self> {
        file.set_len((count * size_of::<AtomicI64>()) as u64)?;
        Ok(Self(MmapRaw::map_raw(file)?))
    }

    pub fn all(&self) -> &[AtomicI64] {
        let count = self.0.len() / size_of::<AtomicI64>();
        // SAFETY: a mapping is aligned to a page, and lives as long as `self`. Any bits are a valid
        // `AtomicI64`, and every process that maps the file reaches it through atomics alone.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), count) }
    }
}

/// Sends one thread the signal that ends its wait. Says whether there is such a thread.
pub fn wake(pid: u32, tid: u32) -> bool {
    // SAFETY: the call takes three numbers, and touches no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, i64::from(pid), i64::from(tid), libc::SIGURG) == 0 }
}

/// How long all threads of a process have run. It is exact for those that are asleep.
pub fn processor_time(pid: u32) -> Option<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only to the variable that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid as i32, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
