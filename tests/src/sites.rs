//! Sites on a virtual clock: real hubs, joined by a seeded network that delays, loses and partitions.

mod measuring;
mod real;

use std::collections::BTreeMap;
use std::time::Duration;

pub use measuring::{Cost, captured, measure_link, synthetic};
pub use real::{Star, make_keys};
use simfed::{Config, Hub};
use simfed_bridges::dis::{Arrival, NetworkNames};
use simfed_bridges::sites::{MESSAGE_OVERHEAD, PACKET_OVERHEAD, State, Status};
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};

/// A DIS bridge that hears and sends. Its addresses are never used.
pub const NETWORK: &str = "[[dis]]\nlisten = '239.1.2.3:3000'\n";
pub const THIN: &str = "thin = { position_m = 1.0, orientation_deg = 3.0 }";
const LAN_DELAY: Duration = Duration::from_micros(200);

/// A `[sites]` table with these further lines.
pub fn linked(site: &str, lines: &str) -> String {
    format!("[sites]\nsite = '{site}'\nlisten = 'tcp/127.0.0.1:0'\n{lines}\n")
}

/// One program: a gateway, or with no `[sites]` any other node of its site's federation.
#[derive(Debug)]
pub struct Node {
    pub hub: Hub,
    site: usize,
    /// How far its clock is ahead.
    skew: Duration,
    /// What it has sent to its DIS network.
    pub sent: Vec<(Time, Vec<u8>)>,
    /// What it has sent to other sites: the bytes of the messages, and those with Zenoh, TLS, TCP and IP.
    pub message_bytes: usize,
    pub wire_bytes: usize,
    /// The keys of those messages, and how many had each.
    pub keys: BTreeMap<String, usize>,
    /// Whether it is cut off from the other sites.
    pub is_cut: bool,
    pub is_dead: bool,
    /// When its connection will have sent what it has been given.
    busy_until: Time,
}

#[derive(Debug)]
pub struct Wan {
    pub nodes: Vec<Node>,
    pub now: Time,
    /// One way. Each message takes up to `jitter` more, and so may overtake others.
    pub delay: Duration,
    pub jitter: Duration,
    /// The bytes a second of each node's connection, which queues without end as TCP does.
    pub speed: f64,
    /// The share of messages that is lost between sites, and of datagrams within one.
    pub loss: f64,
    pub lan_loss: f64,
    pub random: fastrand::Rng,
    /// By arrival and number: the receiver, whether it is from another site, and the bytes.
    under_way: BTreeMap<(Time, u64), (usize, bool, Vec<u8>)>,
    posted: u64,
}

impl Wan {
    pub fn new(seed: u64) -> Self {
        Self {
            nodes: Vec::new(),
            now: Time::ZERO + Duration::from_secs(1_800_000_900),
            delay: Duration::from_millis(20),
            jitter: Duration::ZERO,
            speed: f64::INFINITY,
            loss: 0.0,
            lan_loss: 0.0,
            random: fastrand::Rng::with_seed(seed),
            under_way: BTreeMap::new(),
            posted: 0,
        }
    }

    /// Starts a node whose clock is ahead by `skew`. With a `[federation]` table it joins the others of its site.
    pub fn start_skewed(&mut self, site: usize, config: &str, skew: Duration) -> usize {
        let config: Config = config.parse().unwrap_or_else(|error| panic!("{error}"));
        let (node, now) = (NodeId(self.random.u64(1..)), self.now + skew);
        let mut hub = Hub::new(&config, node);
        if let Some(federation) = &config.federation {
            hub.federate(federation.settings.clone(), &vec![NetworkNames::default(); config.dis.len()], now);
        }
        config.sites.iter().for_each(|sites| hub.link_sites(sites.settings(node), now));
        let (sent, keys) = Default::default();
        self.nodes.push(Node {
            hub,
            site,
            skew,
            sent,
            message_bytes: 0,
            wire_bytes: 0,
            keys,
            is_cut: false,
            is_dead: false,
            busy_until: Time::ZERO,
        });
        self.nodes.len() - 1
    }

    pub fn start(&mut self, site: usize, config: &str) -> usize {
        self.start_skewed(site, config, Duration::ZERO)
    }

    pub fn world(&self, node: usize) -> &World {
        &self.nodes[node].hub.world
    }

    /// Changes a node's world as one of its federates would.
    pub fn edit<T>(&mut self, node: usize, change: impl FnOnce(&mut World, Time) -> T) -> T {
        self.with_hub(node, |hub, now| change(&mut hub.world, now))
    }

    /// Does something to a node, in one turn at the time of its own clock.
    pub fn with_hub<T>(&mut self, node: usize, work: impl FnOnce(&mut Hub, Time) -> T) -> T {
        let Node { hub, skew, .. } = &mut self.nodes[node];
        let result = work(hub, self.now + *skew);
        hub.end_turn(self.now + *skew);
        self.collect(node);
        result
    }

    /// Lets a datagram arrive from a node's DIS network.
    pub fn hear(&mut self, node: usize, payload: &[u8]) {
        let source = ([192, 0, 2, 1 + node as u8], 3000).into();
        self.with_hub(node, |hub, time| hub.receive_dis(0, Arrival { source, time, frame: None, payload }));
    }

    /// A node's link to the site of this name.
    pub fn link(&self, node: usize, site: &str) -> Option<Status> {
        let Node { hub, skew, .. } = &self.nodes[node];
        hub.sites.as_ref()?.links(self.now + *skew).into_iter().find(|link| link.site == site)
    }

    pub fn state(&self, node: usize, site: &str) -> State {
        self.link(node, site).map_or(State::Down, |link| link.state)
    }

    pub fn run(&mut self, seconds: f64) {
        self.run_until(self.now + Duration::from_secs_f64(seconds));
    }

    pub fn run_until(&mut self, end: Time) {
        loop {
            let living = self.nodes.iter().enumerate().filter(|(_, node)| !node.is_dead);
            let (due, node) =
                living.map(|(index, it)| (it.hub.next_deadline() - it.skew, index)).min().unwrap_or((Time::NEVER, 0));
            let arrival = self.under_way.first_key_value().map_or(Time::NEVER, |((at, _), _)| *at);
            if due.min(arrival) > end {
                self.now = self.now.max(end);
                return;
            }
            // No work takes no time, or a deadline that stays due would stop the clock.
            self.now = (self.now + Duration::from_nanos(100)).max(due.min(arrival));
            if due < arrival {
                self.with_hub(node, Hub::on_time);
            } else if let Some((_, (to, is_far, bytes))) = self.under_way.pop_first() {
                match &self.nodes[to] {
                    Node { is_dead: true, .. } => {}
                    Node { is_cut: true, .. } if is_far => {}
                    _ if is_far => self.with_hub(to, |hub, now| hub.receive_from_site(&bytes, now)),
                    _ => self.with_hub(to, |hub, now| hub.receive_native([&bytes[..]], now)),
                }
            }
        }
    }

    /// Sends on what a node has made.
    fn collect(&mut self, from: usize) {
        let (node, now) = (&mut self.nodes[from], self.now);
        for bridge in node.hub.dis.bridges_mut() {
            node.sent.extend(bridge.outbox.iter().map(|payload| (now, payload.to_vec())));
            bridge.outbox.clear();
        }
        let mut datagrams = Vec::new();
        if let Some(federation) = &mut node.hub.federation {
            federation.replica.transmit(&node.hub.world, now + node.skew, |_, datagram| {
                datagrams.push(datagram.to_vec());
                true
            });
        }
        let envelopes: Vec<_> = node.hub.sites.iter_mut().flat_map(|sites| sites.take_outbox()).collect();
        let bytes: usize = envelopes.iter().map(|it| it.payload.len()).sum();
        node.message_bytes += bytes;
        let wire_bytes = bytes + envelopes.len() * MESSAGE_OVERHEAD + bytes.div_ceil(1400) * PACKET_OVERHEAD;
        node.wire_bytes += wire_bytes;
        let mut sent_at = Vec::new();
        for envelope in &envelopes {
            let seconds = (wire_bytes * envelope.payload.len()) as f64 / bytes as f64 / self.speed;
            node.busy_until = node.busy_until.max(now) + Duration::from_secs_f64(seconds);
            sent_at.push(node.busy_until);
        }
        envelopes.iter().for_each(|envelope| *node.keys.entry(envelope.key()).or_default() += 1);
        let (site, is_cut) = (node.site, node.is_cut);
        if datagrams.is_empty() && envelopes.is_empty() {
            return;
        }
        for to in (0..self.nodes.len()).filter(|&to| to != from) {
            let (id, is_near) = (self.world(to).node(), self.nodes[to].site == site);
            for datagram in datagrams.iter().filter(|_| is_near) {
                self.post(to, false, datagram, now);
            }
            for (envelope, &sent_at) in envelopes.iter().zip(&sent_at) {
                if !is_cut && envelope.to().is_none_or(|to| to == id) {
                    self.post(to, true, &envelope.payload, sent_at);
                }
            }
        }
    }

    fn post(&mut self, to: usize, is_far: bool, bytes: &[u8], sent_at: Time) {
        let (loss, delay) = if is_far {
            (self.loss, self.delay + self.jitter.mul_f64(self.random.f64()))
        } else {
            (self.lan_loss, LAN_DELAY)
        };
        if self.random.f64() >= loss {
            self.posted += 1;
            self.under_way.insert((sent_at + delay, self.posted), (to, is_far, bytes.to_vec()));
        }
    }
}
