//! The command line.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::{ArgGroup, CommandFactory, Parser};
use ipnet::IpNet;
use simfed_federation::federate::Config;
use simfed_federation::filter::Filter;
use simfed_federation::link::Addresses;
use simfed_federation::net::{InterfaceChoice, parse_address};
use simfed_federation::replication::Key;
use simfed_federation::rights::UserKey;
use simfed_federation::text::printable;

use crate::camera::Mode;
use crate::models::Library;
use crate::picture::Layer;
use crate::recording::Traffic;
use crate::source::{GatewayAddress, Source};
use crate::viewer::{Opening, Viewer};
use crate::window;

const EXAMPLES: &str = "Examples:
  # Watch a capture, and seek in it
  simfed-view today.pcapng
  # Watch a DIS network, sending nothing
  simfed-view --dis 239.1.2.3:3000
  # Take part in a gateway's world
  simfed-view --gateway http://127.0.0.1:8080 --participant kai
  # One picture, with no display
  simfed-view today.pcapng --at 30s --screenshot view.png";

const COMPLETIONS_EXAMPLES: &str = "Examples:
  # For every later bash
  simfed-view completions bash > ~/.local/share/bash-completion/completions/simfed-view";

/// A 3D stealth viewer for DIS captures, live networks and simfed federations. Press ? in its window for the keys.
#[derive(Debug, Parser)]
#[command(name = "simfed-view", version, arg_required_else_help = true, allow_negative_numbers = true)]
#[command(group(ArgGroup::new("source").required(true)), group(ArgGroup::new("shared").args(["federation", "gateway"])))]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A pcap or pcapng capture of DIS or native traffic
    #[arg(group = "source")]
    file: Option<PathBuf>,
    /// Listen to DIS on a multicast, broadcast or unicast address. Nothing is sent
    #[arg(long, group = "source", value_name = "ADDR", value_parser = parse_address)]
    dis: Option<SocketAddr>,
    /// Join the federation that meets on this multicast group
    #[arg(long, group = "source", value_name = "ADDR", value_parser = parse_address)]
    federation: Option<SocketAddr>,
    /// Connect to a gateway, such as `http://127.0.0.1:8080`
    #[arg(long, group = "source", value_name = "URL")]
    gateway: Option<String>,
    /// The network interface: a name, an address or a subnet
    #[arg(long, conflicts_with_all = ["file", "gateway"])]
    interface: Option<InterfaceChoice>,
    /// Show only this exercise [default: all, but 1 in a federation]
    #[arg(long, value_name = "N")]
    exercise: Option<u8>,
    /// Show only what passes a filter, such as 'domain == air'
    #[arg(long, value_name = "EXPR")]
    filter: Option<Filter>,
    /// Draw an entity type with a glTF model, as in 1.2.225.1=f16.glb. The first that matches counts
    #[arg(long, value_name = "TYPE=FILE")]
    model: Vec<String>,

    /// The federation's name
    #[arg(long, help_heading = "Federations and gateways", conflicts_with_all = ["file", "dis", "gateway"], value_name = "NAME")]
    world: Option<String>,
    /// The federation's pool of groups, such as 239.255.78.0/24
    #[arg(long, help_heading = "Federations and gateways", conflicts_with_all = ["file", "dis", "gateway"], value_name = "SUBNET")]
    pool: Option<IpNet>,
    /// A file that holds the federation's key
    #[arg(long, help_heading = "Federations and gateways", conflicts_with_all = ["dis", "gateway"], value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// A file that holds the gateway's HTTP token
    #[arg(long, help_heading = "Federations and gateways", conflicts_with_all = ["file", "dis", "federation"], value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Take part under this name: be seen as an avatar, send events and drag objects
    #[arg(long, help_heading = "Federations and gateways", requires = "shared", value_name = "NAME")]
    participant: Option<String>,
    /// The participant's own key, from `simfed keys user`, for protected objects in a federation
    #[arg(long, help_heading = "Federations and gateways", requires = "participant", value_name = "FILE")]
    key: Option<PathBuf>,

    #[command(flatten)]
    opening: Opening,
    /// Switch layers on
    #[arg(long, value_delimiter = ',', value_name = "LAYERS")]
    show: Vec<Layer>,
    /// Switch layers off
    #[arg(long, value_delimiter = ',', value_name = "LAYERS", hide_possible_values = true)]
    hide: Vec<Layer>,
    /// The size of the window or the screenshot
    #[arg(long, default_value = "1440x900", value_name = "WxH", value_parser = parse_size)]
    size: [u32; 2],
    /// Write one frame as a PNG and end. It needs no display
    #[arg(long, value_name = "PNG")]
    screenshot: Option<PathBuf>,
    /// Overwrite the screenshot's file
    #[arg(long, requires = "screenshot")]
    force: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Print the script by which a shell completes options
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |text: &str| text.parse().ok().filter(|pixels| (64..=8192).contains(pixels));
    let size = text.split_once('x').and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or("expected a width and a height from 64 to 8192, such as 1280x720")
}

/// Runs the program. It ends with 2 if it cannot.
pub fn main() -> ExitCode {
    match Arguments::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").lines().map(printable).collect::<Vec<_>>().join("\n"));
            ExitCode::from(2)
        }
    }
}

impl Arguments {
    fn run(self) -> anyhow::Result<()> {
        if let Some(Command::Completions { shell }) = self.command {
            // The generator would panic at a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Self::command(), "simfed-view", &mut script);
            return Ok(std::io::stdout().write_all(&script)?);
        }
        let Some(path) = &self.screenshot else {
            ensure!(self.file.is_some() || self.opening.at.is_none(), "--at is for a capture, or for a screenshot");
            return window::run(self.open()?, self.size);
        };
        ensure!(self.force || !path.exists(), "{} exists; give --force to overwrite it", path.display());
        // Every simulator is heard within one heartbeat.
        let usual_wait = if self.dis.is_some() { Duration::from_millis(5500) } else { Duration::ZERO };
        let wait = if self.file.is_some() { Duration::ZERO } else { self.opening.at.unwrap_or(usual_wait) };
        let png = window::screenshot(self.open()?, self.size, wait)?;
        let mut options = std::fs::File::options();
        let file = options.write(true).create(true).truncate(true).create_new(!self.force).open(path);
        let written = file.and_then(|mut file| file.write_all(&png));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// A viewer of the source, with no window yet.
    pub fn open(&self) -> anyhow::Result<Viewer> {
        let mut library = Library::default();
        self.model.iter().try_for_each(|mapping| library.map(mapping))?;
        let needs_subject = self.opening.camera.is_some_and(Mode::needs_subject);
        ensure!(!needs_subject || self.opening.select.is_some(), "that camera needs an entity; give --select");
        let mut viewer = Viewer::new(self.source()?, library, self.opening.clone(), self.participant.clone());
        self.show.iter().for_each(|&layer| viewer.layers.set(layer, true));
        self.hide.iter().for_each(|&layer| viewer.layers.set(layer, false));
        viewer.filter.clone_from(&self.filter);
        viewer.source.shared.lock().scene.set_filter(self.filter.clone());
        Ok(viewer)
    }

    fn source(&self) -> anyhow::Result<Source> {
        let read = |path: &PathBuf| {
            let text =
                simfed_federation::text::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            anyhow::Ok(text.trim().to_owned())
        };
        let too_short = format!("the federation's key must have at least {} characters", Key::SHORTEST_SECRET);
        let secret = self.key_file.as_ref().map(read).transpose()?;
        let key = secret.map(|secret| Key::from_secret(secret.as_bytes()).context(too_short)).transpose()?;
        match self {
            Self { file: Some(path), .. } => Source::capture(path, Traffic::new(self.exercise, key)),
            Self { dis: Some(address), .. } => Source::dis(*address, self.interface.as_ref(), self.exercise),
            Self { federation: Some(group), .. } => {
                let addresses =
                    Addresses { pool: self.pool, interface: self.interface.clone(), ..Addresses::new(*group) };
                let mut config = Config::new(self.participant.as_deref().unwrap_or("simfed-view"), addresses);
                config.settings.world = self.world.clone().unwrap_or(config.settings.world);
                (config.settings.key, config.exercise) = (key, self.exercise.unwrap_or(config.exercise));
                config.user = self.key.as_deref().map(UserKey::read).transpose()?;
                Source::federation(config, self.participant.clone())
            }
            Self { key: Some(_), .. } => {
                bail!("a gateway signs for its clients with its own key; --key needs --federation")
            }
            Self { gateway, .. } => {
                let token = self.token_file.as_ref().map(read).transpose()?;
                let address = GatewayAddress::new(gateway.as_deref().unwrap_or_default(), token)?;
                Source::gateway(address, self.exercise, self.participant.clone())
            }
        }
    }
}
