//! The relays that are compared, each a process on a core of its own.

pub mod busy;
pub mod cpu;
pub mod latency;
pub mod load;
pub mod lossless;

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::process::Command;

use simfed_tests::{Gateway, Running, free_port};

use crate::machine;

const RECEIVE_BUFFER: usize = 4 << 20;

/// The baseline: a blocking `recv` and `send` of each datagram.
pub fn plain_loop(arguments: &[String]) {
    let [from, to] = arguments else { panic!("{arguments:?}") };
    let (input, output) = (UdpSocket::bind(from).unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    socket2::SockRef::from(&input).set_recv_buffer_size(RECEIVE_BUFFER).unwrap();
    output.connect(to).unwrap();
    eprintln!("starting");
    let mut buffer = vec![0; 65_536];
    loop {
        let length = input.recv(&mut buffer).unwrap();
        output.send(&buffer[..length]).unwrap();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Simfed,
    PlainLoop,
    Socat,
}

impl Kind {
    pub fn installed() -> &'static [Self] {
        &[Self::Simfed, Self::PlainLoop, Self::Socat][..2 + usize::from(machine::is_installed("socat"))]
    }
}

pub enum Relay {
    Simfed(Gateway),
    Baseline(Running),
}

impl Relay {
    /// Starts a relay towards `to`, and gives the address that it listens on. `config` follows the keys of the
    /// gateway's listening bridge.
    pub fn start(kind: Kind, config: &str, to: SocketAddr) -> (Self, SocketAddr) {
        let from = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()));
        let baseline = |command: &mut Command| {
            let mut process = Running::start(command);
            process.line_with("starting");
            Self::Baseline(process)
        };
        let relay = machine::on_core(1, || match kind {
            Kind::Simfed => {
                Self::Simfed(Gateway::start(&format!("[[dis]]\nlisten = '{from}'\n{config}\n[[dis]]\nsend = ['{to}']")))
            }
            Kind::PlainLoop => baseline(crate::in_role("plain loop").args([from.to_string(), to.to_string()])),
            Kind::Socat => {
                let input = format!("UDP4-RECV:{},bind={},rcvbuf={RECEIVE_BUFFER}", from.port(), from.ip());
                baseline(Command::new("socat").args(["-d", "-d", "-u", &input, &format!("UDP4-SENDTO:{to}")]))
            }
        });
        (relay, from)
    }

    pub fn id(&self) -> u32 {
        match self {
            Self::Simfed(gateway) => gateway.process.id(),
            Self::Baseline(process) => process.id(),
        }
    }

    /// Panics unless a gateway has counted every PDU, keeps the entities, and has compared updates with the world.
    pub fn assert_worked(&self, pdus: usize, entities: u32) {
        let Self::Simfed(gateway) = self else { return };
        gateway.await_metric("simfed_pdus_received_total", &[], pdus as u64);
        gateway.await_metric("simfed_pdus_sent_total", &[], pdus as u64);
        // At any moment a few destroyed entities await their replacements.
        assert!(gateway.metric("simfed_entities", &[]) >= 0.99 * f64::from(entities));
        let updates = gateway.metric("simfed_dead_reckoning_error_meters_count", &[]);
        assert!(updates >= 0.25 * (pdus as f64 - f64::from(entities)), "{updates} updates in {pdus} PDUs");
    }
}
