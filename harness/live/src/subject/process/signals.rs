//! The signals that ask a run to stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::TERM_SIGNALS;

/// A flag that Ctrl-C, Ctrl-\, a hang-up or a termination signal sets, in place of ending this process.
pub fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    let (stop, signals) = (Arc::new(AtomicBool::new(false)), TERM_SIGNALS.iter());
    #[cfg(unix)]
    let signals = signals.chain(&[signal_hook::consts::SIGHUP]);
    for signal in signals {
        signal_hook::flag::register(*signal, stop.clone())?;
    }
    Ok(stop)
}
