//! Every benchmark, each with its baseline in the same run. It prints the tables of `docs/performance.md`.
//!
//! `cargo bench -p simfed-tests --features peers -- [SECTION...]`, on Linux with two cores or more. Each
//! section is a process of its own, so one that fails or hangs does not stop the others.

mod api;
mod bridging;
mod captures;
mod codec;
mod codelets;
mod footprint;
mod growth;
mod hla;
mod interest;
mod machine;
mod native;
mod relay;
mod replay;
mod sites;
mod stalls;
mod table;
mod traffic;

use std::process::{Command, ExitCode};
use std::time::Instant;

const SECTIONS: &[(&str, fn())] = &[
    ("codec", codec::run),
    ("relay", relay::cpu::run),
    ("latency", relay::latency::run),
    ("busy", relay::busy::run),
    ("lossless", relay::lossless::run),
    ("native", native::run),
    ("zenoh", native::run_beside_zenoh),
    ("hla", hla::run),
    ("bridging", bridging::run),
    ("api", api::run),
    ("codelets", codelets::run),
    ("footprint", footprint::run),
    ("captures", captures::run),
    ("replay", replay::run),
    ("growth", growth::run),
    ("stalls", stalls::run),
    ("interest", interest::run),
    ("sites", sites::run),
];

/// What a process that a section starts is to do, with its arguments.
type Role = (&'static str, fn(&[String]));

const ROLES: &[Role] = &[
    ("section", |names| chosen(names).for_each(|(_, run)| run())),
    ("plain loop", relay::plain_loop),
    ("sleeping loop", replay::sleeping_loop),
    ("native node", native::nodes::run),
    ("zenoh node", native::zenoh::run),
];
const ROLE_FLAG: &str = "--role";
/// A section that takes longer is stopped, with all that it has started. On an idle machine none comes near it.
const MOST_SECONDS: u32 = if cfg!(debug_assertions) { 600 } else { 120 };

/// A command line for this program in one of its [`ROLES`].
fn in_role(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([ROLE_FLAG, role]);
    command
}

fn chosen(names: &[String]) -> impl Iterator<Item = &'static (&'static str, fn())> {
    SECTIONS.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|it| it == name))
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, role, rest @ ..] = &arguments[..]
        && flag == ROLE_FLAG
    {
        ROLES.iter().find(|(name, _)| name == role).expect("a role").1(rest);
        return ExitCode::SUCCESS;
    }
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = arguments.iter().find(|argument| !names.contains(&argument.as_str())) {
        eprintln!("there is no section {unknown:?}; the sections are {}", names.join(", "));
        return ExitCode::from(2);
    }
    println!("{}\n", machine::description());
    let mut code = ExitCode::SUCCESS;
    for (name, _) in chosen(&arguments) {
        let (section, start) = (in_role("section"), Instant::now());
        let mut limited = Command::new("timeout");
        limited.arg(MOST_SECONDS.to_string()).arg(section.get_program()).args(section.get_args()).arg(name);
        let status = limited.status().expect("timeout is installed");
        eprintln!("{name} took {:.0} s", start.elapsed().as_secs_f64());
        if !status.success() {
            println!("\nThe section `{name}` **failed** or ran out of time.\n");
            code = ExitCode::FAILURE;
        }
    }
    code
}
