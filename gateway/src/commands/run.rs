//! `simfed run`: the gateway.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use simfed_federation::net::{InterfaceChoice, parse_address, parse_listen_address};

use crate::config::{Config, DisConfig, Endpoint, FederationConfig, HlaConfig, HttpConfig};
use crate::http::{SenderTable, Server};
use crate::interrupt::Interrupt;
use crate::live::{self, Gateway};
use crate::reload::{Reloader, Reread};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("networks").multiple(true))]
pub struct Args {
    /// A configuration file
    config: Option<PathBuf>,
    /// Join the DIS network at this multicast or broadcast address, or listen on this unicast one; may be repeated
    #[arg(long, value_name = "ADDR", value_parser = parse_listen_address, group = "networks")]
    dis: Vec<SocketAddr>,
    /// Join the federation of simulators and other gateways that meets on this multicast group
    #[arg(long, value_name = "ADDR", value_parser = parse_address, group = "networks")]
    federation: Option<SocketAddr>,
    /// The interface for --dis and --federation: a name, an address or a subnet [default: the routing table's choice]
    #[arg(long, requires = "networks")]
    interface: Option<InterfaceChoice>,
    /// Be an RTI for HLA federates on this loopback address, which may start with ws:// [default: 127.0.0.1:15164]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:15164")]
    hla: Option<Endpoint>,
    /// Serve the API and metrics on this loopback address [default: as configured, or else 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", value_parser = parse_listen_address)]
    http: Option<SocketAddr>,
    /// Overwrite the configured recording if it exists
    #[arg(long, requires = "config")]
    force: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let reread: Reread<'_> = &|| configure(&args);
    serve(&reread()?, args.config.as_ref().map(|_| reread), &Interrupt::on_signals()?, |_| Ok(()))?;
    Ok(ExitCode::SUCCESS)
}

/// The file, with what the command line adds to it.
fn configure(args: &Args) -> anyhow::Result<Config> {
    let mut config = args.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    if let Some(group) = args.federation {
        ensure!(config.federation.is_none(), "--federation would replace the [federation] table; change `group` there");
        config.federation = Some(FederationConfig::from_command_line(group, args.interface.clone(), &config.name)?);
        // The file's bridges have yet to be checked against it.
        std::mem::take(&mut config.dis).into_iter().try_for_each(|bridge| config.add_dis(bridge))?;
    }
    for &address in &args.dis {
        config.add_dis(DisConfig::from_command_line("--dis", address, args.interface.clone(), config.dis.len()))?;
    }
    if args.hla.is_some() {
        ensure!(config.hla.is_none(), "--hla would replace the [hla] table; change `listen` there");
        config.hla = Some(HlaConfig::from_command_line(args.hla)?);
    }
    if args.http.is_some() || args.config.is_none() {
        ensure!(
            config.http.as_ref().is_none_or(|http| http.credential.is_none()),
            "--http would replace an [http] table that has a token; change `listen` there instead"
        );
        config.http = Some(HttpConfig::from_command_line(args.http)?);
    }
    config.record.iter_mut().for_each(|record| record.overwrite = args.force);
    Ok(config)
}

/// Runs a gateway until the interrupt. `started` is called once it is forwarding, and `reread` at each SIGHUP.
pub fn serve(
    config: &Config,
    reread: Option<Reread<'_>>,
    interrupt: &Interrupt,
    started: impl FnOnce(&Gateway) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    // The usual 1,024 open files are fewer than the connections that are allowed.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
    let server = config.http.as_ref().map(Server::bind).transpose()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reloader = reread.map(|reread| Reloader::new(config, reread, &runtime)).transpose()?;
    let gateway = Gateway::start(config)?;
    gateway.descriptions().iter().for_each(|line| tracing::info!("{line}"));
    if config.dis.is_empty() && config.federation.is_none() && config.hla.is_none() && config.sites.is_none() {
        tracing::warn!("there is no bridge; give --dis ADDR or a [[dis]] table");
    }
    match &server {
        Some(server) => tracing::info!("world {:?} is at {}", config.name, server.url()),
        None => tracing::info!("world {:?} is up, with no API or metrics as there is no [http] table", config.name),
    }

    let senders = SenderTable::default();
    let http = async {
        match server {
            Some(server) => server.serve(config, gateway.handle().clone(), senders.clone()).await,
            None => std::future::pending().await,
        }
    };
    let reloads = async {
        match reloader {
            Some(reloader) => reloader.serve(gateway.handle()).await,
            None => std::future::pending().await,
        }
    };
    let outcome = started(&gateway).and_then(|()| {
        runtime.block_on(async {
            tokio::select! {
                () = interrupt.raised() => Ok(()),
                stopped = live::watch(gateway.handle(), &senders) => Err(stopped.into()),
                never = reloads => match never {},
                served = http => Ok(served?),
            }
        })
    });
    drop(runtime);
    let hub = gateway.stop()?;
    let counters = || hub.dis.bridges().iter().map(|bridge| &bridge.counters);
    let (received, sent): (u64, u64) =
        (counters().map(|it| it.received.pdus()).sum(), counters().map(|it| it.sent.pdus()).sum());
    tracing::info!("stopped after receiving {received} PDUs and sending {sent}");
    outcome
}
