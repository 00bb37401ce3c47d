//! Decides what the subject finds at each place.
//!
//! Without privileges, no overlay can be laid on a folder that has a mount below it. Such a folder,
//! as `/` always is, is copied without what is in its subfolders, and each of those is taken in turn.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::mount::{MountFlags, mount};

use super::super::copy::remove_all;
use super::super::resolver;
use super::super::system::failed_to;
use super::Setup;
use super::layer::Layer;
use super::mounts::Mounts;
use crate::config::coding_agents;
use crate::config::environment::SHARED_FOLDER;
use crate::subject::sandbox::OWN_FOLDER;
use crate::subject::trust;

/// A larger file in a copied folder is shown read-only, until a case tries to write it.
const COPIED_BYTES_MAX: u64 = 256 << 10;
const NOT_COPIED: [&str; 3] = ["/dev", "/proc", "/sys"];
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];
/// Through these, root could change the whole machine.
const KERNEL_SETTINGS: [&str; 8] =
    ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "asound"];

#[derive(Default)]
pub struct Layout {
    pub layers: Vec<Layer>,
    /// Each comes after the one that it is mounted on. The first is the root.
    pub parts: Vec<Part>,
}

/// A mount in the subject's view.
pub struct Part {
    /// Where this process has it.
    pub source: PathBuf,
    pub place: PathBuf,
    pub is_read_only: bool,
}

impl Layout {
    /// The current folder must be the workspace. `mounts` are those from before that was mounted.
    pub fn new(setup: &Setup, mounts: &Mounts) -> io::Result<Self> {
        let adopted: BTreeSet<PathBuf> = setup.adopted.iter().map(Into::into).collect();
        let mut layout = Self::default();
        layout.add_layer(Path::new("/"), false)?;
        layout.add_entries(Path::new("/"), mounts, &adopted)?;
        layout.add_devices(Path::new(&setup.shared))?;
        // A system may have none.
        let _ = layout.add_entry(Path::new("/dev/shm"), mounts, &adopted);
        layout.add_kernel_folders()?;
        for path in &adopted {
            // It may be gone by now.
            let _ = layout.layer_of(path).add_real(path);
        }
        layout.add_resolver()?;
        layout.cover_bundles(&Path::new(&setup.shared).join(trust::BUNDLE))?;
        layout.cover_accounts()?;
        layout.share_compiled_scripts(Path::new(&setup.shared))?;
        for path in setup.real.iter().map(Path::new) {
            layout.add_part(path, path, false)?;
        }
        layout.mount_layers()?;
        Ok(layout)
    }

    fn layer_of(&self, path: &Path) -> &Layer {
        let holding = self.layers.iter().rfind(|layer| path.starts_with(&layer.place));
        holding.expect("the root holds every path")
    }

    fn add_layer(&mut self, place: &Path, shows_real: bool) -> io::Result<()> {
        let layer = Layer::new(place, shows_real, self.layers.len())?;
        layer.add_real(place)?;
        let is_read_only = layer.is_read_only();
        self.parts.push(Part { source: layer.mounted(), place: place.into(), is_read_only });
        self.layers.push(layer);
        Ok(())
    }

    fn add_part(&mut self, source: &Path, place: &Path, is_read_only: bool) -> io::Result<()> {
        self.layer_of(place).add(place, |point| match source.is_dir() {
            true => fs::create_dir_all(point),
            false => File::create(point).map(drop),
        })?;
        self.parts.push(Part { source: source.into(), place: place.into(), is_read_only });
        Ok(())
    }

    fn add_entries(
        &mut self,
        folder: &Path,
        mounts: &Mounts,
        adopted: &BTreeSet<PathBuf>,
    ) -> io::Result<()> {
        let listed = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        // A folder may be open to pass through, and not to list.
        let known = mounts.below(folder).chain(adopted);
        let known =
            known.filter_map(|path| path.ancestors().find(|it| it.parent() == Some(folder)));
        let entries: BTreeSet<PathBuf> = listed.chain(known.map(Into::into)).collect();
        for path in entries.iter().filter(|path| !NOT_COPIED.iter().any(|it| path.as_path() == *it))
        {
            let added = self.add_entry(path, mounts, adopted);
            // It may be gone by now, or be closed to this user.
            if added.is_err() && access(path, Access::READ_OK).is_ok() {
                return added.map_err(failed_to(format!("show {}", path.display())));
            }
        }
        Ok(())
    }

    /// Sockets, pipes and devices are left out.
    fn add_entry(
        &mut self,
        path: &Path,
        mounts: &Mounts,
        adopted: &BTreeSet<PathBuf>,
    ) -> io::Result<()> {
        let has_mounts = mounts.below(path).next().is_some();
        if mounts.holds_no_files(path) && !has_mounts {
            return self.layer_of(path).add(path, |copy| fs::create_dir(copy));
        }
        let entry = path.symlink_metadata()?;
        let is_copied = || entry.len() <= COPIED_BYTES_MAX || adopted.contains(path);
        if entry.is_file() && !(is_copied() && access(path, Access::READ_OK).is_ok()) {
            return self.add_part(path, path, true);
        }
        if entry.is_file() || entry.is_symlink() || entry.is_dir() {
            self.layer_of(path).add_real(path)?;
        }
        let is_empty = || path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if !entry.is_dir() || access(path, Access::EXEC_OK).is_err() || is_empty() {
            Ok(())
        } else if has_mounts {
            self.add_entries(path, mounts, adopted)
        } else {
            self.add_layer(path, true)
        }
    }

    fn add_devices(&mut self, shared: &Path) -> io::Result<()> {
        let devices = Path::new("/dev");
        self.layer_of(devices).add_real(devices)?;
        self.add_layer(devices, false)?;
        // Read-only keeps a device's mode as it is, and still lets it be written.
        for device in DEVICES.map(|name| devices.join(name)).iter().filter(|it| it.exists()) {
            self.add_part(device, device, true)?;
        }
        for (name, target) in DEVICE_LINKS {
            self.layer_of(devices).add(&devices.join(name), |link| symlink(target, link))?;
        }
        let terminals = mount_new("devpts", c"newinstance,ptmxmode=0666,mode=0620")?;
        self.add_part(terminals, &devices.join("pts"), false)?;
        let own = Path::new("own");
        fs::create_dir_all(SHARED_FOLDER.replace(OWN_FOLDER, "own"))?;
        self.add_part(own, Path::new(OWN_FOLDER), false)?;
        self.add_part(shared, Path::new(SHARED_FOLDER), false)
    }

    fn add_kernel_folders(&mut self) -> io::Result<()> {
        let (processes, place) = (mount_new("proc", c"")?, Path::new("/proc"));
        self.add_part(processes, place, false)?;
        // For others they are closed anyway, and a mount there would stop a sandbox of the subject's own.
        let is_root = rustix::process::geteuid().is_root();
        for name in KERNEL_SETTINGS.iter().filter(|name| is_root && processes.join(name).exists()) {
            self.add_part(&processes.join(name), &place.join(name), true)?;
        }
        let system = Path::new("/sys");
        if system.is_dir() { self.add_part(system, system, true) } else { Ok(()) }
    }

    fn add_resolver(&self) -> io::Result<()> {
        let settings = Path::new("/etc/resolv.conf");
        self.layer_of(settings).add(settings, |file| {
            remove_all(file)?;
            fs::write(file, format!("nameserver {}\n", resolver::ADDRESS))
        })
    }

    /// For a program that has lost the variables which name the run's authority.
    fn cover_bundles(&self, bundle: &Path) -> io::Result<()> {
        for real in trust::SYSTEM_BUNDLES.iter().filter_map(|it| Path::new(it).canonicalize().ok())
        {
            self.layer_of(&real).add(&real, |file| {
                remove_all(file)?;
                fs::copy(bundle, file).map(drop)
            })?;
        }
        Ok(())
    }

    fn cover_accounts(&self) -> io::Result<()> {
        for (real, text) in coding_agents::covered_files() {
            self.layer_of(&real).add(&real, |file| {
                remove_all(file)?;
                fs::write(file, text)
            })?;
        }
        Ok(())
    }

    /// `tsx` names each file by a hash of its source, so one case's is good for all. It uses no cache that is
    /// a link, or whose device changes, as a layer's does.
    fn share_compiled_scripts(&mut self, shared: &Path) -> io::Result<()> {
        let name = format!("tsx-cache-{}", rustix::process::geteuid().as_raw());
        fs::DirBuilder::new().recursive(true).mode(0o700).create(shared.join(&name))?;
        let Ok(temporary) = std::env::temp_dir().canonicalize() else { return Ok(()) };
        self.add_part(&shared.join(&name), &temporary.join(&name), false)
    }

    /// A file system that takes no overlay, such as FAT, is shown read-only.
    fn mount_layers(&mut self) -> io::Result<()> {
        for layer in std::mem::take(&mut self.layers) {
            match layer.mount() {
                Ok(()) => self.layers.push(layer),
                Err(error) if self.layers.is_empty() => {
                    return Err(failed_to("mount an overlay")(error));
                }
                Err(_) => {
                    let part = self.parts.iter_mut().find(|part| part.source == layer.mounted());
                    let part = part.expect("each layer is a part");
                    (part.source, part.is_read_only) = (layer.place, true);
                }
            }
        }
        Ok(())
    }
}

/// Mounts a file system of this type in the workspace.
fn mount_new<'a>(kind: &'a str, options: &std::ffi::CStr) -> io::Result<&'a Path> {
    fs::create_dir(kind)?;
    mount(kind, kind, kind, MountFlags::NOSUID | MountFlags::NOEXEC, options)
        .map_err(failed_to(format!("mount {kind}")))?;
    Ok(Path::new(kind))
}
