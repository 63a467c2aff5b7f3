//! A source and a sink around a relay. One thread is both, and it never waits on the sink, so the relay never pays to wake it.

use std::io::IoSlice;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant, SystemTime};

use nix::sys::socket::{MsgFlags, MultiHeaders, sendmmsg};
use simfed_federation::net::{Inbox, Listener, Outbox, Sender};
use simfed_federation::time::Time;

use super::{Kind, Relay};
use crate::machine;
use crate::traffic::{Traffic, stamp};

pub const BURST: usize = 32;
/// A relay that has been silent for this long has nothing more to send.
const SILENCE: Duration = Duration::from_millis(600);
/// Datagrams sent before waiting for the relay: fewer than its socket holds.
pub const STEP: usize = 3200;

/// How the source hands its datagrams to the kernel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sending {
    /// Evenly spaced.
    Even,
    /// In bursts, with a `send` for each datagram.
    Singly,
    /// In bursts, with a `sendmmsg` for each burst.
    Batched,
    /// The same, but from the relay's own core, so that it finds each burst whole, as a network card delivers it.
    Whole,
    /// In bursts, with segmentation offload (GSO), to a sink with receive offload (GRO).
    Offloaded,
}

/// What else is done while datagrams are sent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Plain,
    /// The source stops once it is this far behind, and waits no longer than this for the relay.
    Impatient(Duration),
    /// The sink is watched between sends, to time each datagram.
    Watched,
    /// Each datagram is timed by the kernel's stamp, so the source can sleep and share its core.
    Stamped,
}

pub struct Outcome {
    pub pdus: usize,
    pub lost: usize,
    /// The relay's.
    pub cpu: Duration,
    /// How long the source was in its system calls.
    pub source_time: Duration,
    /// How far behind its schedule the source ended.
    pub source_lag: Duration,
    /// How far behind the source the relay ended.
    pub relay_lag: Duration,
    /// In microseconds, from [`Load::time_each`] and [`Load::time_by_kernel`].
    pub latencies: Vec<f64>,
}

impl Outcome {
    /// A relay may fall behind, and is charged only for what it passed on of the `datagrams` offered.
    pub fn micros_per_pdu(&self, datagrams: usize) -> f64 {
        self.cpu.as_secs_f64() * 1e6 / (self.pdus as f64 * (1.0 - self.lost as f64 / datagrams as f64))
    }
}

pub struct Load<'a> {
    pub relay: Relay,
    traffic: &'a Traffic,
    sending: Sending,
    socket: UdpSocket,
    headers: MultiHeaders<()>,
    offloading: [Sender; 1],
    outbox: Outbox,
    sink: Listener,
    inbox: Inbox,
    started: Instant,
    datagrams_sent: usize,
    pdus_sent: usize,
}

/// The clock of the kernel's stamps.
fn wall_time() -> Time {
    SystemTime::now().into()
}

impl<'a> Load<'a> {
    pub fn new(kind: Kind, traffic: &'a Traffic, sending: Sending) -> Self {
        Self::configured(kind, "", traffic, sending)
    }

    /// The same, with more of the gateway's configuration.
    pub fn configured(kind: Kind, config: &str, traffic: &'a Traffic, sending: Sending) -> Self {
        let mut sink = Listener::open("127.0.0.1:0".parse().unwrap(), None).unwrap();
        sink.set_timestamps(false).unwrap();
        if sending != Sending::Offloaded {
            sink.use_portable_path().unwrap();
        }
        let (relay, address) = Relay::start(kind, config, sink.local_address());
        if sending == Sending::Whole {
            machine::forbid_preempting(relay.id());
        }
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(address).unwrap();
        Self {
            relay,
            traffic,
            sending,
            socket,
            headers: MultiHeaders::preallocate(BURST, None),
            offloading: [Sender::open(address, None, None).unwrap()],
            outbox: Outbox::default(),
            sink,
            inbox: Inbox::new(),
            started: Instant::now(),
            datagrams_sent: 0,
            pdus_sent: 0,
        }
    }

    /// Sends the next `count` datagrams of the traffic, at `rate` a second.
    pub fn offer(&mut self, count: usize, rate: u32) -> Outcome {
        machine::on_core(usize::from(self.sending == Sending::Whole), || self.drive(count, rate, Mode::Plain))
    }

    /// The same, but given up once the source or the relay is more than `patience` behind.
    pub fn try_rate(&mut self, count: usize, rate: u32, patience: Duration) -> Outcome {
        let outcome = machine::on_core(0, || self.drive(count, rate, Mode::Impatient(patience)));
        if outcome.lost > 0 {
            assert!((0..20).any(|_| self.drain()), "the relay has stopped");
        }
        outcome
    }

    /// Discards what was only late, up to one more datagram. Says whether that came.
    fn drain(&mut self) -> bool {
        self.prepare(1, Instant::now());
        let last = self.outbox.iter().next().unwrap();
        self.socket.send(last).unwrap();
        while self.sink.receive(&mut self.inbox, SILENCE).is_ok() && !self.inbox.is_empty() {
            if self.inbox.iter().any(|it| it.payload == last) {
                return true;
            }
        }
        false
    }

    /// Has the relay pass on the next `count` datagrams as quickly as it can without loss.
    pub fn warm_up(&mut self, count: usize) {
        let sending = std::mem::replace(&mut self.sending, Sending::Offloaded);
        for _ in 0..count.div_ceil(STEP) {
            assert_eq!(self.offer(STEP, u32::MAX).lost, 0, "the relay's socket holds a step");
        }
        self.sending = sending;
    }

    /// The same, watching the sink between sends in order to time each datagram.
    pub fn time_each(&mut self, count: usize, rate: u32) -> Outcome {
        machine::on_core(0, || self.drive(count, rate, Mode::Watched))
    }

    /// Sends evenly spaced datagrams, and times each to its arrival in the sink's socket. The sink must have offload.
    pub fn time_by_kernel(&mut self, count: usize, rate: u32) -> Outcome {
        self.sink.set_timestamps(true).unwrap();
        self.sending = Sending::Even;
        machine::on_core(0, || self.drive(count, rate, Mode::Stamped))
    }

    pub fn assert_relay_worked(&self) {
        self.relay.assert_worked(self.pdus_sent, self.traffic.entities);
    }

    fn drive(&mut self, count: usize, rate: u32, mode: Mode) -> Outcome {
        let burst = if self.sending == Sending::Even { 1 } else { BURST };
        let (gap, count) = (Duration::from_secs(burst as u64) / rate, count.next_multiple_of(burst));
        let (cpu_before, pdus_before) = (machine::cpu_time(self.relay.id()), self.pdus_sent);
        let (mut departures, mut arrivals, mut heard) = (Vec::new(), Vec::new(), 0);
        let mut listen = |load: &mut Self| {
            load.sink.receive(&mut load.inbox, Duration::ZERO).unwrap();
            heard += load.inbox.iter().count();
            match mode {
                Mode::Watched => arrivals.resize(heard, wall_time()),
                Mode::Stamped => arrivals.extend(load.inbox.iter().map(|it| it.timestamp.unwrap())),
                _ => {}
            }
            heard
        };
        let (mut due, mut source_time) = (Instant::now(), Duration::ZERO);
        let (silence, mut sent) = (if let Mode::Impatient(patience) = mode { patience } else { SILENCE }, 0);
        while sent < count && !(matches!(mode, Mode::Impatient(_)) && due.elapsed() > silence) {
            (due, sent) = (due + gap, sent + burst);
            self.prepare(burst, due);
            while Instant::now() < due {
                if mode == Mode::Watched {
                    listen(self);
                } else if self.sending == Sending::Whole || mode == Mode::Stamped {
                    std::thread::sleep(due.saturating_duration_since(Instant::now()));
                }
            }
            if matches!(mode, Mode::Watched | Mode::Stamped) {
                departures.extend(std::iter::repeat_n(wall_time(), burst));
            }
            let departure = Instant::now();
            self.send();
            source_time += departure.elapsed();
            listen(self);
        }
        let sent_at = Instant::now();
        let mut heard_at = sent_at;
        while listen(self) < sent && heard_at.elapsed() < silence {
            heard_at = if self.inbox.is_empty() { heard_at } else { Instant::now() };
        }
        Outcome {
            relay_lag: sent_at.elapsed(),
            source_time,
            source_lag: sent_at - due,
            cpu: machine::cpu_time(self.relay.id()) - cpu_before,
            pdus: self.pdus_sent - pdus_before,
            lost: sent.checked_sub(heard).expect("no more comes out than went in"),
            latencies: arrivals.iter().zip(departures).map(|(&end, start)| end.seconds_since(start) * 1e6).collect(),
        }
    }

    /// Fills the outbox, and stamps each PDU with the time at which it is to leave.
    fn prepare(&mut self, burst: usize, due: Instant) {
        self.outbox.clear();
        for _ in 0..burst {
            let datagram = &self.traffic.datagrams[self.datagrams_sent % self.traffic.datagrams.len()];
            self.outbox.push(datagram).unwrap();
            self.datagrams_sent += 1;
            self.pdus_sent += stamp(datagram, self.outbox.last_mut().unwrap(), due - self.started);
        }
    }

    fn send(&mut self) {
        match self.sending {
            Sending::Even | Sending::Singly => self.outbox.iter().for_each(|it| _ = self.socket.send(it).unwrap()),
            Sending::Batched | Sending::Whole => {
                let slices: Vec<_> = self.outbox.iter().map(|datagram| [IoSlice::new(datagram)]).collect();
                let (socket, flags) = (self.socket.as_raw_fd(), MsgFlags::empty());
                let sent = sendmmsg(socket, &mut self.headers, &slices, [None; BURST], [], flags).unwrap();
                assert_eq!(sent.count(), BURST);
            }
            Sending::Offloaded => self.outbox.send(&mut self.offloading, |outcome| assert!(outcome.error.is_none())),
        }
    }
}
