//! The `simfed` program. Cargo builds a program only for the tests of its own package, so this package has it too.

fn main() -> std::process::ExitCode {
    simfed::commands::main()
}
