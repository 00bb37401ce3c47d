mod files;
mod functions;
mod locks;
mod programs;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::config::Config;
use crate::subject::FileUse;
use crate::world::SeenUse;

/// The folder in which a subject runs.
struct Project {
    config: Config,
    _folder: TempDir,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = Config { folder: folder.path().canonicalize().unwrap(), ..Config::default() };
        Self { config, _folder: folder }
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.config.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }
}

fn on_path(what: FileUse) -> SeenUse {
    SeenUse { what, is_before_call: false, is_on_path: true }
}

fn before_call(what: FileUse) -> SeenUse {
    SeenUse { what, is_before_call: true, is_on_path: false }
}
