//! What is mutated, and the only tests that may catch it.

pub struct Target {
    pub name: &'static str,
    /// As its table's title has it.
    pub about: &'static str,
    pub package: &'static str,
    /// The folder that the table's components are named from.
    pub base: &'static str,
    /// Patterns of the files under it.
    pub files: &'static [&'static str],
    /// For `cargo test`, and then for the tests' own program.
    pub tests: &'static str,
    pub filters: &'static [&'static str],
    pub profile: &'static str,
    /// After this, a mutant's tests count as hung.
    pub timeout_s: u32,
}

/// The tests of the generator and the search take the longest, and ask nothing of a verdict.
const KERNEL: Target = Target {
    name: "",
    about: "",
    package: "failshut-kernel",
    base: "harness/kernel/src/",
    files: &["**/*.rs"],
    tests: "--lib",
    filters: &["--skip=generate::", "--skip=search::"],
    profile: "unoptimised",
    timeout_s: 60,
};

pub const TARGETS: [Target; 6] = [
    // Unit tests would hide what the simulator misses.
    Target {
        name: "reference",
        about: "the reference agent",
        package: "failshut-reference",
        base: "harness/reference/src/",
        files: &["**/*.rs"],
        tests: "--test=conformance",
        filters: &[],
        profile: "sim",
        timeout_s: 300,
    },
    Target {
        name: "invariants",
        about: "the invariants",
        base: "harness/kernel/src/judge/invariants/",
        ..KERNEL
    },
    Target {
        name: "judge",
        about: "the judge and the stage",
        files: &["judge/*.rs", "judge/facts/*.rs", "stage/*.rs"],
        ..KERNEL
    },
    Target {
        name: "attribution",
        about: "attribution",
        base: "harness/kernel/src/attribution/",
        ..KERNEL
    },
    Target {
        name: "search",
        about: "the search",
        base: "harness/kernel/src/search/",
        filters: &["search::"],
        ..KERNEL
    },
    Target {
        name: "live",
        about: "routing and the survey's decisions",
        package: "failshut-live",
        base: "harness/live/src/",
        files: &[
            "case/routing/choice.rs",
            "peers/known_hosts.rs",
            "peers/tools/{aws,graphql,keys,routes,sorting}.rs",
            "survey/call_path/{files/choice,functions,programs}.rs",
            "survey/dialect/detection.rs",
            "survey/local/{candidates,reads,signs/showing}.rs",
            "survey/{fingerprint,likeness}.rs",
        ],
        filters: &[],
        ..KERNEL
    },
];
