//! `simfed demo`: a gateway and a synthetic exercise, all on loopback.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::thread;

use simfed_captures::synthetic::Scenario;
use simfed_federation::net::{InterfaceChoice, Sender, parse_listen_address};

use super::{run::serve, simulate::send_live};
use crate::config::{Config, Endpoint, HlaConfig, HttpConfig};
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
    let hla = Some(HlaConfig::from_command_line(args.hla)?);
    let config = Config { hla, http: Some(HttpConfig::from_command_line(args.http)?), ..CONFIG.parse()? };
    // A site of its own keeps two demos on one machine from sharing entity ids.
    let site = (std::process::id() % 60_000) as u16 + 1;
    let scenario = Scenario { entities: args.entities, site, ..Scenario::default() };
    scenario.check()?;
    let loopback: InterfaceChoice = Ipv4Addr::LOCALHOST.to_string().parse()?;
    let sender = Sender::open(config.dis[0].send[0], Some(&loopback), None)?;

    let interrupt = Interrupt::on_signals()?;
    let mut simulator = None;
    let served = serve(&config, None, &interrupt, |_| {
        tracing::info!("simulating {} entities off Monterey; press Ctrl-C to stop", args.entities);
        let interrupt = interrupt.clone();
        simulator = Some(thread::spawn(move || {
            send_live(scenario, sender, None, &interrupt).inspect_err(|_| interrupt.raise())
        }));
        Ok(())
    });
    interrupt.raise();
    simulator.map(|thread| thread.join().expect("the simulator does not panic")).transpose()?;
    served.map(|()| ExitCode::SUCCESS)
}
