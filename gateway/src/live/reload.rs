//! Moving a running gateway to a new configuration.
//!
//! All that can fail is done first, away from the world's thread. The change itself is then one step between two batches
//! of datagrams, and every socket that both configurations use stays open, with whatever is waiting in it.

use simfed_bridges::counters::DropReason;
use simfed_bridges::dis::NetworkNames;
use simfed_federation::net::{Listener, Sender};

use super::Station;
use super::sockets::Link;
use crate::config::{Config, ConfigError, DisConfig};

/// How reloads have gone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reloads {
    pub applied: u64,
    pub refused: u64,
    pub has_failed: bool,
    /// How many settings of the file differ from those in force until a restart.
    pub awaiting_restart: usize,
}

impl Reloads {
    /// Counts one that left so many settings for a restart, or with `None` one that was refused.
    pub fn count(&mut self, awaiting_restart: Option<usize>) {
        *if awaiting_restart.is_some() { &mut self.applied } else { &mut self.refused } += 1;
        self.has_failed = awaiting_restart.is_none();
        self.awaiting_restart = awaiting_restart.unwrap_or(self.awaiting_restart);
    }
}

/// A socket for a bridge.
#[derive(Debug)]
enum Socket<T> {
    Opened(T),
    /// That of the running bridge with this index.
    Kept(usize),
}

#[derive(Debug)]
struct PlannedBridge {
    config: DisConfig,
    /// The running bridge that it continues.
    former: Option<usize>,
    listener: Option<Socket<Listener>>,
    senders: Socket<Vec<Sender>>,
    /// Only in a federation.
    networks: Option<NetworkNames>,
}

/// A new configuration with its new sockets open, which can no longer fail.
#[derive(Debug)]
pub struct Plan {
    /// Those that go on, in the order that they have, and then the new ones.
    bridges: Vec<PlannedBridge>,
    running: Vec<DisConfig>,
}

fn hears_alike(one: &DisConfig, other: &DisConfig) -> bool {
    (one.listen, &one.interface) == (other.listen, &other.interface)
}

fn sends_alike(one: &DisConfig, other: &DisConfig) -> bool {
    (&one.send, &one.interface, one.ttl) == (&other.send, &other.interface, other.ttl)
}

/// For each new bridge, the running one that it goes with, if any. Each test in turn pairs those that are left.
fn pair(running: &[DisConfig], new: &[DisConfig], tests: &[fn(&DisConfig, &DisConfig) -> bool]) -> Vec<Option<usize>> {
    let mut partners = vec![None; new.len()];
    for test in tests {
        for (index, bridge) in new.iter().enumerate() {
            let is_free = |old: &usize| !partners.contains(&Some(*old)) && test(&running[*old], bridge);
            partners[index] = partners[index].or((0..running.len()).find(is_free));
        }
    }
    partners
}

impl Plan {
    /// Opens the sockets that `new` needs and `running` does not have.
    pub fn new(running: &Config, new: &Config) -> Result<Self, ConfigError> {
        fn is_named_alike(one: &DisConfig, other: &DisConfig) -> bool {
            one.settings.name == other.settings.name
        }
        fn is_placed_alike(one: &DisConfig, other: &DisConfig) -> bool {
            hears_alike(one, other) && one.send == other.send
        }
        // A bridge with no `name` gets another when one before it is removed, so addresses come first.
        let is_same = |one: &_, other: &_| is_placed_alike(one, other) && is_named_alike(one, other);
        let formers = pair(&running.dis, &new.dis, &[is_same, is_placed_alike, is_named_alike]);
        let is_own = |one: &_, other: &_| hears_alike(one, other) && is_named_alike(one, other);
        let listeners = pair(&running.dis, &new.dis, &[is_same, is_placed_alike, is_own, hears_alike]);
        let mut bridges = Vec::new();
        for ((config, former), listener) in new.dis.iter().cloned().zip(formers).zip(listeners) {
            let listener = match listener {
                Some(index) => Some(Socket::Kept(index)),
                None => Link::open_listener(&config)?.map(Socket::Opened),
            };
            let senders = match former.filter(|&index| sends_alike(&running.dis[index], &config)) {
                Some(index) => Socket::Kept(index),
                None => Socket::Opened(Link::open_senders(&config)?),
            };
            let networks = running.federation.as_ref().map(|_| config.network_names()).transpose()?;
            bridges.push(PlannedBridge { config, former, listener, senders, networks });
        }
        bridges.sort_by_key(|bridge| bridge.former.unwrap_or(usize::MAX));
        Ok(Self { bridges, running: running.dis.clone() })
    }

    /// The bridges, in the order that the gateway will have them in.
    pub fn bridges(&self) -> Vec<DisConfig> {
        self.bridges.iter().map(|bridge| bridge.config.clone()).collect()
    }
}

impl Station {
    /// Carries out a plan, and returns a line for each bridge that it added, changed or removed.
    pub fn rearrange(&mut self, Plan { bridges, running }: Plan) -> Vec<String> {
        let (now, mut lines) = (self.clock.now(), Vec::new());
        let (mut old_links, hub) = (std::mem::take(&mut self.links), &mut self.hub);
        for bridge in &bridges {
            // The kernel's count of drops goes with a socket, and the bridge's must not fall.
            let has_lost_socket = |&former: &usize| !matches!(bridge.listener, Some(Socket::Kept(it)) if it == former);
            if let Some(former) = bridge.former.filter(has_lost_socket) {
                let drops = old_links[former].listener.as_ref().and_then(Listener::kernel_drops);
                hub.dis.bridges_mut()[former].counters.count_drops(DropReason::Kernel, drops.unwrap_or(0));
            }
        }
        for (index, old) in running.iter().enumerate().rev() {
            if bridges.iter().all(|bridge| bridge.former != Some(index)) {
                hub.dis.remove_bridge(&mut hub.world, index, now);
                hub.end_turn(now);
                self.in_flight.clear();
                lines.insert(0, format!("removed bridge {}", old.settings.name));
            }
        }
        let mut networks = Vec::new();
        for (index, bridge) in bridges.into_iter().enumerate() {
            let listener = bridge.listener.and_then(|listener| match listener {
                Socket::Opened(listener) => Some(listener),
                Socket::Kept(index) => old_links[index].listener.take(),
            });
            let senders = match bridge.senders {
                Socket::Opened(senders) => senders,
                Socket::Kept(index) => std::mem::take(&mut old_links[index].senders),
            };
            let (link, new) = (Link::new(listener, senders), &bridge.config);
            match bridge.former.map(|former| &running[former]) {
                None => {
                    hub.dis.add_bridge(&mut hub.world, new.settings.clone());
                    lines.push(format!("added {}", link.describe(new)));
                }
                Some(old) if hears_alike(old, new) && sends_alike(old, new) && is_set_alike(old, new) => {}
                Some(old) => {
                    let has_moved = (&old.send, &old.interface) != (&new.send, &new.interface);
                    hub.dis.change_bridge(&mut hub.world, index, new.settings.clone(), has_moved);
                    lines.push(format!("changed {}", link.describe(new)));
                }
            }
            networks.extend(bridge.networks.map(|names| NetworkNames { sources: link.sources().collect(), ..names }));
            self.links.push(link);
        }
        hub.dis.set_own_sources(self.links.iter().flat_map(Link::sources));
        hub.share_networks(&networks, now);
        lines
    }
}

fn is_set_alike(one: &DisConfig, other: &DisConfig) -> bool {
    (&one.settings, &one.network) == (&other.settings, &other.network)
}
