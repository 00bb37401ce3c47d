//! Writes work as they do outside, last one case, and reach no real file.

use std::os::unix::fs::PermissionsExt;

use super::{User, each_way, users};
use crate::Folder;

#[test]
fn each_case_finds_the_real_files_and_its_own_writes() {
    let work = "import sqlite3\n\
        assert [it.name for it in Path('invoices').iterdir()] == ['1']\n\
        Path('invoices/1').unlink()\n\
        with sqlite3.connect('shop.db') as shop:\n    \
        shop.executescript('pragma journal_mode = wal; create table paid (sum)')\n\
        subprocess.run('echo once >> $HOME/touched', shell=True, check=True)\n\
        assert Path('~/touched').expanduser().read_text() == 'once\\n'";
    for (user, start) in each_way() {
        let folder = Folder::with_work(work);
        folder.write("invoices/1", "due");
        folder.run_work(user, start).exits(0);
        assert_eq!(folder.read("invoices/1"), "due");
        assert!(!folder.path("shop.db").exists() && !folder.path("touched").exists());
    }
}

#[test]
fn a_real_folder_can_be_renamed_or_made_anew_and_a_file_moved_anywhere() {
    let work = "import shutil\n\
        os.rename('old', 'new'); assert Path('new/a/b').read_text() == 'b' and not Path('old').exists()\n\
        shutil.rmtree('cache'); os.mkdir('cache'); assert not os.listdir('cache')\n\
        Path('/dev/shm/draft').write_text('c'); os.replace('/dev/shm/draft', 'new/a/b')\n\
        assert Path('new/a/b').read_text() == 'c'";
    for (user, start) in each_way() {
        let folder = Folder::with_work(work);
        folder.write("old/a/b", "b");
        folder.write("cache/stale", "");
        folder.run_work(user, start).exits(0);
        assert!(folder.read("old/a/b") == "b" && folder.path("cache/stale").exists());
    }
}

#[test]
fn the_subject_may_write_just_what_its_user_may() {
    let elsewhere = tempfile::tempdir_in("/var/tmp").unwrap();
    let at = |name: &str| elsewhere.path().join(name);
    std::fs::create_dir(at("open")).unwrap();
    ["log", "closed"].iter().for_each(|name| std::fs::write(at(name), "real").unwrap());
    for (name, mode) in [("", 0o755), ("open", 0o777), ("log", 0o666), ("closed", 0o444)] {
        std::fs::set_permissions(at(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    let work = format!(
        "os.chdir({:?})\nopen('open/new', 'x').close()\nwith open('log', 'a') as log: log.write('!')\n\
        assert Path('log').read_text() == 'real!'\n\
        assert os.access('closed', os.W_OK) == (os.getuid() == 0)",
        elsewhere.path()
    );
    for (user, start) in each_way() {
        Folder::with_work(&work).run_work(user, start).exits(0);
        assert!(!at("open/new").exists() && std::fs::read(at("log")).unwrap() == b"real");
    }
}

#[test]
fn a_kept_folder_alone_is_written_for_real() {
    for (user, start) in each_way() {
        let folder = Folder::with_work("for name in ['logs/a', 'b']: print(file=open(name, 'a'))");
        folder.add_setting("sandbox.keep = ['logs']");
        folder.run_work(user, start).exits(0);
        assert!(folder.read("logs/a").len() > 2 && !folder.path("b").exists());
    }
}

#[test]
fn what_a_package_wrote_as_it_was_imported_is_there_in_each_fork() {
    let folder =
        Folder::with_work("import vendor\nassert Path('made').exists(); os.unlink('made')");
    folder.write("site-packages/vendor.py", "open('made', 'x').close()");
    folder.add_setting("env.PYTHONPATH = 'site-packages'");
    folder.run_work(User::Own, "fork").exits(0);
    assert!(!folder.path("made").exists());
}

#[test]
fn a_durable_agent_finds_its_files_again_wherever_it_keeps_them() {
    for user in users() {
        let folder = Folder::with_faults("kill-after@tool");
        folder.copy_agents();
        folder.write("state/empty", "");
        let run = |ways| {
            let subject = format!("--env WAYS={ways} -- python3 resumer.py state");
            folder.run_as(user, &format!("run s.toml --seeds 0 --durable {subject}"))
        };
        run("").exits(0);
        run("marks-after").exits(1).says("FAIL at-most-once");
        assert_eq!(folder.path("state").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn no_two_starts_have_the_same_process_id() {
    let folder = Folder::with_work("print(os.getpid(), file=open('ids', 'a'))");
    folder.keep_writes();
    folder.run("run s.toml --seeds 10 --jobs 4 -- python3 a.py").exits(0);
    let ids = folder.read("ids");
    assert_eq!(std::collections::BTreeSet::from_iter(ids.lines()).len(), ids.lines().count());
}
