//! The subject's mount namespace, and how it is given a new root.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode};
use rustix::mount::{
    MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, move_mount, open_tree, unmount,
};
use rustix::process::{fchdir, pivot_root, umask};
use rustix::thread::{UnshareFlags, move_into_link_name_space};

use super::super::system::{self, failed_to};
use super::Setup;
use super::layout::{Layout, Part};
use super::mounts::Mounts;
use crate::subject::machine::Carry;

const NAMESPACE: &str = "/proc/self/ns/mnt";

pub struct View {
    layout: Layout,
    subjects_namespace: File,
    own_namespace: File,
    workspace: PathBuf,
}

impl View {
    /// Leaves the namespace that this process is in to the subject.
    pub fn new(setup: &Setup) -> io::Result<Self> {
        let (subjects_namespace, mounts) = (File::open(NAMESPACE)?, Mounts::read()?);
        system::unshare(UnshareFlags::NEWNS).map_err(failed_to("make its namespaces"))?;
        umask(Mode::from_raw_mode(0o022));
        mount("tmpfs", &setup.workspace, "tmpfs", MountFlags::empty(), c"mode=0755,size=25%")
            .map_err(failed_to("mount tmpfs"))?;
        std::env::set_current_dir(&setup.workspace)?;
        let view = Self {
            layout: Layout::new(setup, &mounts)?,
            own_namespace: File::open(NAMESPACE)?,
            workspace: setup.workspace.clone().into(),
            subjects_namespace,
        };
        view.show().map_err(failed_to("change its root"))?;
        Ok(view)
    }

    pub fn renew(&mut self, carry: Carry) -> io::Result<()> {
        let mut is_written = false;
        for layer in self.layout.layers.iter_mut().filter(|layer| layer.is_written()) {
            layer.renew(carry)?;
            is_written = true;
        }
        if is_written { self.show() } else { Ok(()) }
    }

    /// Each process there whose root was the old one gets the new one, as pivot_root(2) says.
    fn show(&self) -> io::Result<()> {
        let copies = self.layout.parts.iter().map(|part| Ok((copy_of(part)?, &*part.place)));
        let copies = copies.collect::<io::Result<Vec<_>>>()?;
        move_into_link_name_space(self.subjects_namespace.as_fd(), None)?;
        let changed = change_root(&copies);
        move_into_link_name_space(self.own_namespace.as_fd(), None)?;
        std::env::set_current_dir(&self.workspace)?;
        changed
    }
}

fn copy_of(part: &Part) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE;
    let copy = open_tree(CWD, &part.source, flags)
        .map_err(failed_to(format!("show {}", part.place.display())))?;
    if part.is_read_only {
        system::make_read_only(&copy)?;
    }
    Ok(copy)
}

fn change_root(mounts: &[(OwnedFd, &Path)]) -> io::Result<()> {
    const WHOLE: MoveMountFlags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
    let ((root, _), others) = mounts.split_first().expect("there is a root");
    move_mount(root, "", CWD, "/", WHOLE)?;
    for (mount, place) in others {
        move_mount(mount, "", root, place.strip_prefix("/").unwrap_or(place), WHOLE)
            .map_err(failed_to(format!("show {}", place.display())))?;
    }
    fchdir(root)?;
    // The old root is put on top of the new one, and then taken off.
    pivot_root(".", ".")?;
    Ok(unmount(".", UnmountFlags::DETACH)?)
}
