//! `simfed scan`: who is sending DIS or native traffic here, and how to join them.

mod posts;

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use indicatif::HumanCount;
use serde::Serialize;
use simfed_captures::{Datagram, NodeReport, Protocol, SenderReport, Survey};
use simfed_federation::net::{Addressing, Interface, InterfaceChoice, Listener, parse_address};

use self::posts::{Group, Posts};
use crate::interrupt::Interrupt;
use crate::listeners::Listeners;
use crate::quantities::parse_period;
use crate::streams::note;
use crate::table::{first_few, list, table};

const USUAL_PORTS: RangeInclusive<u16> = 3000..=3009;
/// More than a survey lists.
const MOST_FLOWS: usize = 1 << 16;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A multicast group to join, on every port or on its own, as in 239.1.2.3 or 239.1.2.3:4000; may be repeated
    #[arg(long, value_name = "ADDR", value_parser = parse_group, value_delimiter = ',')]
    group: Vec<Group>,
    /// A port to listen on besides 3000 to 3009; may be repeated
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..), value_delimiter = ',')]
    port: Vec<u16>,
    /// Leave out the usual ports
    #[arg(long)]
    only: bool,
    /// The interface to listen on: a name, an address or a subnet [default: all]
    #[arg(long)]
    interface: Option<InterfaceChoice>,
    /// How long to listen, unless interrupted. The default is just over a heartbeat
    #[arg(long, value_name = "TIME", default_value = "6s", value_parser = parse_period)]
    duration: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_group(text: &str) -> anyhow::Result<Group> {
    let group = match text.trim().trim_matches(['[', ']']).parse() {
        Ok(ip) => Group { ip, port: None },
        Err(_) => parse_address(text).map(|address| Group { ip: address.ip(), port: Some(address.port()) })?,
    };
    ensure!(group.ip.is_multicast(), "it is not a multicast group; for broadcast and unicast give only --port");
    Ok(group)
}

#[derive(Serialize)]
struct Report {
    /// How long it listened, in seconds.
    duration: f64,
    senders: Vec<Sender>,
    /// The nodes of federations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<NodeReport>,
    other_datagrams: u64,
    unlisted_sender_datagrams: u64,
    /// What could not be listened to, and why.
    unheard: Vec<String>,
}

#[derive(Serialize)]
struct Sender {
    #[serde(flatten)]
    traffic: SenderReport,
    interface: String,
    /// The command that joins its network.
    run: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut ports: Vec<_> = USUAL_PORTS.filter(|_| !args.only).chain(args.port).collect();
    ports.sort_unstable();
    ports.dedup();
    let has_ports = !ports.is_empty() || (!args.group.is_empty() && args.group.iter().all(|it| it.port.is_some()));
    ensure!(has_ports, "--only needs a --port, or a port in each --group");
    let interrupt = Interrupt::on_signals()?;
    let Posts { listeners, unheard } = Posts::open(&ports, &args.group, args.interface.as_ref())?;
    unheard.iter().for_each(|gap| note!("warning: {gap}"));
    let mut listeners = Listeners::new(listeners);
    let duration = humantime::format_duration(args.duration);
    note!("listening for {duration} on {}; press Ctrl-C to stop sooner", describe(&listeners));

    let report = Report { unheard, ..listen(&mut listeners, args.duration, &interrupt).context("cannot receive")? };
    if listeners.iter().filter_map(Listener::kernel_drops).any(|drops| drops > 0) {
        note!("warning: the kernel dropped datagrams, so the rates are too low; raise net.core.rmem_max");
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?;
    } else {
        print(&mut out, &report)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn describe(listeners: &Listeners) -> String {
    let interfaces = distinct(listeners.iter().map(|listener| &interface_of(listener).name));
    let ports = distinct(listeners.iter().map(|listener| listener.local_address().port()));
    let groups = distinct(listeners.iter().map(|listener| listener.local_address().ip()).filter(IpAddr::is_multicast));
    let groups = if groups.is_empty() { "no group".into() } else { list(groups) };
    format!("{}, at UDP {}, having joined {groups}", list(interfaces), list(ports))
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> std::collections::BTreeSet<T> {
    items.collect()
}

fn interface_of(listener: &Listener) -> &Interface {
    listener.interface().expect("each listener is opened on an interface")
}

fn listen(listeners: &mut Listeners, duration: Duration, interrupt: &Interrupt) -> io::Result<Report> {
    let mut survey = Survey::default();
    // A limited broadcast reaches the listener of each subnet, so a flow counts only where it was first heard.
    let mut heard_by: HashMap<(SocketAddr, SocketAddr), usize> = HashMap::new();
    let mut take = |listener: usize, datagram: &Datagram<'_>| {
        let flow = (datagram.source, datagram.destination);
        match heard_by.get(&flow) {
            Some(&first) if first != listener => return,
            None if heard_by.len() < MOST_FLOWS && Protocol::by_content(datagram.payload).is_some() => {
                heard_by.insert(flow, listener);
            }
            _ => {}
        }
        survey.add(datagram);
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let start = listeners.clock.now();
    runtime.block_on(listeners.receive_until(start + duration, interrupt, &mut take))?;
    listeners.drain(take)?;
    let duration = listeners.clock.now().seconds_since(start);

    let (totals, listeners) = (survey.report(), listeners.iter().collect::<Vec<_>>());
    let interfaces = Interface::all().unwrap_or_default();
    let sender = |traffic: SenderReport| {
        let interface = interface_of(listeners[*heard_by.get(&(traffic.address, traffic.destination))?]);
        let run = run_line(traffic.destination, interface, &interfaces);
        // Over the sender's own first and last datagram, one burst of heartbeats would look like a flood.
        let traffic = SenderReport { rate: traffic.pdus as f64 / duration, ..traffic };
        Some(Sender { traffic, interface: interface.name.clone(), run })
    };
    Ok(Report {
        duration,
        senders: totals.senders.into_iter().filter_map(sender).collect(),
        nodes: totals.native.map(|native| native.nodes).unwrap_or_default(),
        other_datagrams: totals.other_datagrams,
        unlisted_sender_datagrams: totals.unlisted_sender_datagrams,
        unheard: Vec::new(),
    })
}

/// The command that hears what is sent to `destination` by way of `interface`.
fn run_line(destination: SocketAddr, interface: &Interface, all: &[Interface]) -> String {
    let ip = destination.ip();
    let subnets = || all.iter().filter(|it| it.index == interface.index);
    let is_ours = subnets().any(|it| it.address() == ip || it.broadcast.is_some_and(|broadcast| ip == broadcast));
    let listen = match ip {
        _ if is_ours || ip.is_multicast() || ip == Ipv4Addr::BROADCAST => ip,
        // Such as an address that is ours only by a route.
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let listen = SocketAddr::new(listen, destination.port());
    format!("simfed run --dis {} --interface {}", shell_word(&listen.to_string()), shell_word(&interface.name))
}

fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || ".:_-".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn print(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let count = report.senders.len();
    let others = match report.other_datagrams {
        0 => String::new(),
        count => format!(" Datagrams that were not DIS: {}.", HumanCount(count)),
    };
    let senders = if count == 1 { "sender" } else { "senders" };
    writeln!(out, "{count} {senders} of DIS in {:.1} s.{others}", report.duration)?;
    if !report.nodes.is_empty() {
        writeln!(out, "Nodes of federations, which `[federation]` in a configuration joins: {}.", report.nodes.len())?;
        super::inspect::native::nodes(out, &report.nodes, usize::MAX)?;
        if count == 0 {
            return Ok(());
        }
    }
    if count == 0 {
        return writeln!(
            out,
            "Multicast is heard only if its group is named, as in --group 239.1.2.3. Try --port for other ports, \
             --duration 70s for entities that stand still, and check the firewall."
        );
    }
    let heads = ["Sender", "Destination", "Interface", "Exercise", "Version", "Site:app", ">PDU/s", ">Entities"];
    let row = |Sender { traffic, interface, .. }: &Sender| {
        [
            traffic.address.to_string(),
            traffic.destination.to_string(),
            interface.clone(),
            list(&traffic.exercises),
            list(&traffic.versions),
            first_few(&traffic.simulations),
            format!("{:.1}", traffic.rate),
            HumanCount(traffic.entities).to_string(),
        ]
    };
    table(out, heads, usize::MAX, || report.senders.iter(), row)?;
    if report.unlisted_sender_datagrams > 0 {
        writeln!(out, "and {} datagrams from further senders", HumanCount(report.unlisted_sender_datagrams))?;
    }
    // A line for each network: one command with all of them would bridge them.
    writeln!(out, "\nTo join:")?;
    for (line, ip) in distinct(report.senders.iter().map(|sender| (&sender.run, sender.traffic.destination.ip()))) {
        let is_unicast = Addressing::of(ip) == Addressing::Unicast;
        writeln!(out, "  {line}")?;
        if is_unicast {
            writeln!(out, "    Unicast: this only listens. To answer, set `send` in a configuration.")?;
        }
    }
    Ok(())
}
