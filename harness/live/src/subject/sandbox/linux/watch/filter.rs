//! The seccomp filter, which picks the calls to report and refuses a few that no namespace holds.

use std::io;
use std::mem::offset_of;
use std::os::fd::OwnedFd;

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter,
};

use super::super::channel::KEEPERS_FLAGS;
use super::super::system::install_filter;
use super::calls::{Condition, USING, WATCHED};

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`.
const OWN_ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xC000_003E } else { 0xC000_00B7 };
/// io_uring makes calls that are not reported, and the user's keyrings are real. Programs expect a
/// system to lack these.
const MISSING: [libc::c_long; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key];

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const REPORT: u32 = libc::SECCOMP_RET_USER_NOTIF;

/// Puts this process, and all that it will start, under the filter. Gives the file that reports their calls.
pub fn report_calls(with_uses: bool) -> io::Result<OwnedFd> {
    let (filter, flags) = (filter(with_uses), libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    // From Linux 5.19 on, a signal cannot interrupt a call that is being answered.
    install_filter(&filter, flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install_filter(&filter, flags))
}

fn filter(with_uses: bool) -> Vec<sock_filter> {
    // Another architecture numbers its calls otherwise.
    let mut filter = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, OWN_ARCHITECTURE, 1, 0),
        end(ALLOW),
    ];
    filter.push(load(offset_of!(seccomp_data, nr)));
    // The keeper sends the file that reports calls, before anyone is there to answer one.
    let is_keepers = [
        load(offset_of!(seccomp_data, args) + 2 * size_of::<u64>()),
        jump(BPF_JEQ, KEEPERS_FLAGS.bits(), 0, 1),
        end(ALLOW),
        end(REPORT),
    ];
    filter.extend(on_call(libc::SYS_sendmsg, is_keepers.into()));
    filter.extend(
        USING.iter().filter(|_| with_uses).flat_map(|number| on_call(*number, vec![end(REPORT)])),
    );
    for watched in WATCHED {
        let steps = match watched.only_if {
            Some(Condition { argument, bits }) => if_argument(argument, BPF_JSET, bits, REPORT),
            None => vec![end(REPORT)],
        };
        filter.extend(on_call(watched.number, steps));
    }
    filter
        .extend(MISSING.iter().flat_map(|number| on_call(*number, vec![end(error(libc::ENOSYS))])));
    // It leads to a virtual machine's host, from any network namespace.
    let vsock = if_argument(0, BPF_JEQ, libc::AF_VSOCK as u32, error(libc::EAFNOSUPPORT));
    filter.extend(on_call(libc::SYS_socket, vsock));
    filter.push(end(ALLOW));
    filter
}

/// The `steps` must end the filter.
fn on_call(number: libc::c_long, steps: Vec<sock_filter>) -> Vec<sock_filter> {
    [vec![jump(BPF_JEQ, number as u32, 0, steps.len() as u8)], steps].concat()
}

/// It tests the argument's lower half, which comes first on both architectures.
fn if_argument(position: usize, test: u32, value: u32, outcome: u32) -> Vec<sock_filter> {
    let offset = offset_of!(seccomp_data, args) + position * size_of::<u64>();
    vec![load(offset), jump(test, value, 0, 1), end(outcome), end(ALLOW)]
}

fn error(number: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | number as u32
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn jump(test: u32, value: u32, if_so: u8, if_not: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: if_so, jf: if_not, k: value }
}

fn end(outcome: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: outcome }
}
