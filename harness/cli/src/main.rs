//! The `failshut` command.

fn main() -> std::process::ExitCode {
    failshut::main()
}
