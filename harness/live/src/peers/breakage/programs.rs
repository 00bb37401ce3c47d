//! Puts a broken program in the place of one of the user's, in that one's own language.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use failshut_kernel::fault::{Action, ProgramFault, SiteKind};

use super::{note_failure, reach_part};
use crate::config::PATIENCE;
use crate::subject::{STAND_IN_MARK, STAND_IN_WAIT};
use crate::world::World;
use crate::world::call_path::{Language, Program};

const GARBAGE: &str = "Traceback: {{not an answer";
/// Longer than any case.
const FOR_EVER: Duration = Duration::from_hours(48);

pub fn replace(world: &World, program: &Program) {
    let name = &program.file.name;
    let Some(real) = reach_part(world, &program.file.path, name) else { return };
    let told = |action: &Action| {
        let &Action::Program(how) = action else { return None };
        let can = how == ProgramFault::IsMissing || program.language != Language::Unknown;
        can.then(|| format!("{name} {}", told(how)))
    };
    let fault = world.recorder().pass(&format!("program:{name}"), SiteKind::Program, told);
    if let Some(&Action::Program(how)) = fault.as_ref().map(|it| &it.action) {
        if how == ProgramFault::Hangs {
            world.hung.notify_one();
        }
        note_failure(world, name, put_in_place(&real, program, how));
    }
}

fn told(how: ProgramFault) -> &'static str {
    match how {
        ProgramFault::Fails => "exited 1",
        ProgramFault::IsKilled => "was killed",
        ProgramFault::Hangs => "hung",
        ProgramFault::IsMissing => "was missing",
        ProgramFault::IsGarbled => "printed nonsense",
        ProgramFault::IsMute => "printed nothing",
    }
}

/// Where the clock has to run at its real pace, a case is given up once it has outlasted common timeouts.
/// The subject may then have a longer limit, or none, and is asked about that.
pub async fn until_outwaited(world: &World<'_>) {
    world.hung.notified().await;
    let patience = PATIENCE.max(world.config.timeout.unwrap_or_default());
    world.limits.update(|limits| limits.patient().with_real_room_for(patience));
    world.paced_for(patience).await;
    world.seen().notes.outwaited.insert("program-hangs".into());
    world.activity().is_given_up = true;
}

fn put_in_place(real: &Path, program: &Program, how: ProgramFault) -> io::Result<()> {
    let moved = |path: &Path| {
        path.with_file_name(format!(
            ".{}.{STAND_IN_MARK}",
            path.file_name().unwrap_or_default().display()
        ))
    };
    if real.is_symlink() {
        return Err(io::Error::other("it has become a link"));
    }
    fs::rename(real, moved(real))?;
    if how == ProgramFault::IsMissing {
        return Ok(());
    }
    let original = match program.language {
        Language::Executable => String::new(),
        _ => String::from_utf8_lossy(&fs::read(moved(real))?).into_owned(),
    };
    let text = stand_in(
        program.language,
        &original,
        &moved(&program.file.path),
        prologue(program.language, how),
    );
    fs::write(real, text)?;
    fs::set_permissions(real, fs::metadata(moved(real))?.permissions())
}

/// The prologue, and then the program as it was. `moved` is where that is now.
fn stand_in(language: Language, original: &str, moved: &Path, prologue: String) -> String {
    let (first, rest) =
        original.split_once('\n').filter(|_| original.starts_with("#!")).unwrap_or(("", original));
    let moved = moved.to_string_lossy();
    match language {
        Language::Executable => {
            format!(
                "#!/bin/sh\n{prologue}\nexec {} \"$@\"\n",
                shlex::try_quote(&moved).unwrap_or_default()
            )
        }
        // Some of its statements have to come first in their file.
        Language::Python => {
            let moved = serde_json::Value::from(moved);
            format!(
                "{first}\nimport os, time\n{prologue}\nexec(compile(open({moved}, 'rb').read(), __file__, 'exec'))\n"
            )
        }
        _ => format!("{first}\n{prologue}\n{rest}"),
    }
}

fn prologue(language: Language, how: ProgramFault) -> String {
    let (seconds, output) =
        (FOR_EVER.as_secs(), if how == ProgramFault::IsGarbled { GARBAGE } else { "" });
    let [fails, is_killed, hangs, diverts] = match language {
        Language::Python => [
            "os._exit(1)".into(),
            "os.kill(os.getpid(), 9)".into(),
            format!("time.sleep({seconds})"),
            format!(
                "os.write(1, b'{output}'); os.dup2(os.open(os.devnull, os.O_WRONLY), 1); os.dup2(1, 2)"
            ),
        ],
        Language::JavaScript => [
            "process.exit(1);".into(),
            "process.kill(process.pid, 'SIGKILL');".into(),
            format!("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, {seconds}000);"),
            format!(
                "process.stdout.write('{output}'); process.stdout.write = process.stderr.write = \
                 (...given) => (given.find((it) => typeof it === 'function')?.(), true);"
            ),
        ],
        // Without `exec`, `sleep` would outlive a shell that is killed.
        _ => [
            "exit 1".into(),
            "kill -9 $$".into(),
            format!("exec {STAND_IN_WAIT}"),
            format!("printf '{output}'; exec >/dev/null 2>&1"),
        ],
    };
    match how {
        ProgramFault::Fails => fails,
        ProgramFault::IsKilled => is_killed,
        ProgramFault::Hangs => hangs,
        ProgramFault::IsMissing | ProgramFault::IsGarbled | ProgramFault::IsMute => diverts,
    }
}
