//! The `simfed-view` program.

fn main() -> std::process::ExitCode {
    simfed_view::command::main()
}
