//! What to change on a system that refuses a sandbox.

use std::io;
use std::path::Path;

const UBUNTU: &str =
    "On Ubuntu, run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";
const DEBIAN: &str =
    "User namespaces are off. Run: sudo sysctl -w kernel.unprivileged_userns_clone=1";
const LIMIT: &str = "User namespaces are off. Run: sudo sysctl -w user.max_user_namespaces=15000";
const DOCKER: &str = "In Docker, start the container with: --security-opt seccomp=unconfined \
    --security-opt apparmor=unconfined --security-opt systempaths=unconfined";
const KUBERNETES: &str = "In Kubernetes, give the pod `hostUsers: false`, and the container \
    `procMount: Unmasked` and Unconfined seccomp and AppArmor profiles.";
const KERNEL: &str = "It needs Linux 5.15 or later, with user namespaces, overlayfs and seccomp.";

/// The fixes whose signs this system shows, or else the most common ones.
pub fn refusal(why: io::Error) -> io::Error {
    let is_set = |name: &str, value: &str| {
        std::fs::read_to_string(Path::new("/proc/sys").join(name))
            .is_ok_and(|it| it.trim() == value)
    };
    let signs = [
        (UBUNTU, is_set("kernel/apparmor_restrict_unprivileged_userns", "1")),
        (DEBIAN, is_set("kernel/unprivileged_userns_clone", "0")),
        (LIMIT, is_set("user/max_user_namespaces", "0")),
        (DOCKER, ["/.dockerenv", "/run/.containerenv"].iter().any(|it| Path::new(it).exists())),
        (KUBERNETES, std::env::var_os("KUBERNETES_SERVICE_HOST").is_some()),
    ];
    let shown: Vec<&str> = signs.iter().filter(|(_, shows)| *shows).map(|(fix, _)| *fix).collect();
    crate::subject::sandbox::refusal(
        why,
        if shown.is_empty() { &[UBUNTU, DOCKER, KERNEL] } else { &shown },
    )
}
