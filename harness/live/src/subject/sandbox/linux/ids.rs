//! The users and groups that exist in a sandbox. Each has the number that it has outside.

use std::fs::{self, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use rustix::process::{getegid, geteuid};

use super::system::failed_to;

pub struct Ids {
    users: Vec<Range<u64>>,
    groups: Vec<Range<u64>>,
}

impl Ids {
    /// Gives a new user namespace all ids if this process may, as root does, and else its own two.
    pub fn map_into(pid: u32) -> io::Result<Self> {
        let users =
            map_all(pid, "uid_map").or_else(|_| map_one(pid, "uid_map", geteuid().as_raw()));
        let groups = map_all(pid, "gid_map").or_else(|_| {
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
            map_one(pid, "gid_map", getegid().as_raw())
        });
        Ok(Self {
            users: users.map_err(failed_to("map its user"))?,
            groups: groups.map_err(failed_to("map its group"))?,
        })
    }

    /// An overlay cannot change a file or a folder whose owner or group it does not know.
    pub fn know(&self, file: &Metadata) -> bool {
        let has = |all: &[Range<u64>], id: u32| all.iter().any(|ids| ids.contains(&id.into()));
        has(&self.users, file.uid()) && has(&self.groups, file.gid())
    }
}

fn map_all(pid: u32, map: &str) -> io::Result<Vec<Range<u64>>> {
    let range = |line: &str| {
        let mut numbers = line.split_whitespace().map(|word| word.parse::<u64>().ok());
        let (first, count) = (numbers.next()??, numbers.nth(1)??);
        Some(first..first + count)
    };
    let own = fs::read_to_string(format!("/proc/self/{map}"))?;
    write_map(pid, map, own.lines().filter_map(range).collect())
}

fn map_one(pid: u32, map: &str, id: u32) -> io::Result<Vec<Range<u64>>> {
    let only = u64::from(id)..u64::from(id) + 1;
    write_map(pid, map, vec![only])
}

fn write_map(pid: u32, map: &str, all: Vec<Range<u64>>) -> io::Result<Vec<Range<u64>>> {
    let line = |ids: &Range<u64>| format!("{0} {0} {1}\n", ids.start, ids.end - ids.start);
    fs::write(format!("/proc/{pid}/{map}"), all.iter().map(line).collect::<String>())?;
    Ok(all)
}
