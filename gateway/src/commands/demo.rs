//! `simfed demo`: a gateway, a synthetic exercise and three codelets, all on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use simfed_captures::synthetic::Scenario;
use simfed_federation::codelets::ScriptFile;
use simfed_federation::net::{InterfaceChoice, Sender, parse_listen_address};
use simfed_federation::rights::UserKey;

use super::{run::serve, simulate::send_live};
use crate::config::{Config, Endpoint, HlaConfig, HttpConfig, RightsConfig};
use crate::interrupt::Interrupt;

/// The exercise runs on the first network, and its aircraft are passed on to the second.
const CONFIG: &str = r#"
name = "demo"

[[dis]]
name = "range"
listen = "239.255.30.1:3000"
interface = "127.0.0.1"

[[dis]]
name = "air-picture"
listen = "239.255.30.2:3000"
interface = "127.0.0.1"
forward = 'domain == "air"'
"#;

const CODELETS: &str = include_str!("../../scripts/demo.toml");
const SCRIPTS: [(&str, &str); 3] = [
    ("patrol.luau", include_str!("../../scripts/patrol.luau")),
    ("stand-in.luau", include_str!("../../scripts/stand-in.luau")),
    ("zone.luau", include_str!("../../scripts/zone.luau")),
];
/// A second, small simulator keeps crashing and starting again, which gives the stand-in work.
const UPTIME: Duration = Duration::from_secs(10);
const DOWNTIME: Duration = Duration::from_secs(40);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How many entities the exercise has
    #[arg(long, value_name = "N", default_value_t = 200)]
    entities: u32,
    /// Serve the API and metrics on this loopback address [default: 127.0.0.1:8080, or a free port]
    #[arg(long, value_name = "ADDR", value_parser = parse_listen_address)]
    http: Option<SocketAddr>,
    /// Be an RTI for HLA federates on this loopback address [default: 127.0.0.1:15164, or a free port]
    #[arg(long, value_name = "ADDR")]
    hla: Option<Endpoint>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (hla, http) = (Some(HlaConfig::from_command_line(args.hla)?), Some(HttpConfig::from_command_line(args.http)?));
    // A key lets the console sign the codelets that it edits.
    let mut config = Config { hla, http, rights: RightsConfig::of(UserKey::generate()), ..CONFIG.parse()? };
    let files = SCRIPTS.map(|(name, source)| ScriptFile { name: name.into(), source: source.into() });
    config.set_scripts(CODELETS, files.into())?;
    // Sites of its own keep two demos on one machine from sharing entity ids.
    let site = (std::process::id() % 30_000) as u16 * 2 + 1;
    let scenario = Scenario { entities: args.entities, site, ..Scenario::default() };
    scenario.check()?;
    let unreliable = Scenario { entities: 3, site: site + 1, seed: 2, ..Scenario::default() };
    let loopback: InterfaceChoice = Ipv4Addr::LOCALHOST.to_string().parse()?;
    let range = config.dis[0].send[0];
    let open = move || Sender::open(range, Some(&loopback), None);
    let sender = open()?;

    let interrupt = Interrupt::on_signals()?;
    let mut simulators = Vec::new();
    let served = serve(&config, None, &interrupt, |_| {
        tracing::info!("simulating {} entities off Monterey; press Ctrl-C to stop", args.entities);
        let (first, second) = (interrupt.clone(), interrupt.clone());
        simulators.push(thread::spawn(move || {
            send_live(scenario, sender, None, &first).map(drop).inspect_err(|_| first.raise())
        }));
        simulators.push(thread::spawn(move || {
            while !second.is_raised() {
                send_live(unreliable, open()?, Some(UPTIME), &second)?;
                second.sleep_until(Instant::now() + DOWNTIME);
            }
            Ok(())
        }));
        Ok(())
    });
    interrupt.raise();
    simulators.into_iter().try_for_each(|thread| thread.join().expect("the simulator does not panic"))?;
    served.map(|()| ExitCode::SUCCESS)
}
