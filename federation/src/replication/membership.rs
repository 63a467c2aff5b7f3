//! Heartbeats, introductions and deaths.

use std::time::Duration;

use simfed_pdus::native::{Datagram, Echo, Header, Heartbeat, Record, Stream};

use super::peer::{Events, INTRODUCTION, Peer, Standing};
use super::{News, Rejection, Replica};
use crate::time::Time;
use crate::world::{NodeId, World};

/// The most nodes that are known at once, the dead included.
const MOST_PEERS: usize = 1024;
/// A dead node's place in its event stream is kept this long, in case it was only cut off.
const REMEMBERED: Duration = Duration::from_secs(600);
/// Heartbeats come this often while nodes are meeting, and this soon after the last datagram of a burst.
const HURRIED: Duration = Duration::from_millis(40);
/// How fast the estimate of a peer's clock may fall behind, in parts of the time that passes.
const DRIFT: i64 = 1000;
const LONGEST_NAME: usize = 128;

/// When the next heartbeat is due.
#[derive(Debug)]
pub(super) struct Pulse {
    regular: Time,
    /// A loss at the end of a burst shows only by a heartbeat.
    follow_up: Time,
    hurry_until: Time,
    last: Time,
    /// How many more times to say goodbye, once the node is leaving.
    goodbyes: Option<u8>,
}

impl Pulse {
    pub fn new(now: Time) -> Self {
        Self {
            regular: now,
            follow_up: Time::NEVER,
            hurry_until: now + super::SETTLING,
            last: Time::ZERO,
            goodbyes: None,
        }
    }

    #[inline]
    pub fn next(&self) -> Time {
        self.regular.min(self.follow_up)
    }

    pub fn follow_up(&mut self, now: Time) {
        self.follow_up = (now + HURRIED).max(self.last + 2 * HURRIED);
    }

    pub fn beat_at_once(&mut self) {
        self.regular = if self.last == Time::ZERO { self.regular } else { self.last };
    }

    fn hurry(&mut self, now: Time) {
        self.hurry_until = now + INTRODUCTION / 3;
        self.regular = self.regular.min(now.max(self.last + HURRIED / 4));
    }
}

impl Replica {
    /// Tells the others that this node is gone, so that they need not wait for its silence. Before this, resign its
    /// federates, and carry on for a moment after [`Self::is_flushed`] so that last losses can be repaired.
    pub fn leave(&mut self, world: &mut World, now: Time) {
        self.pulse.goodbyes = Some(3);
        while self.pulse.goodbyes.is_some_and(|left| left > 0) {
            self.beat(world, now);
            self.pulse.goodbyes = self.pulse.goodbyes.map(|left| left - 1);
        }
    }

    pub(super) fn beat(&mut self, world: &mut World, now: Time) {
        // After a stall of our own, what the others sent is still waiting to be read.
        let was_stalled = self.pulse.last != Time::ZERO
            && now.since(self.pulse.last) > self.settings.timeout / 2
            && !self.settings.passive;
        let period =
            if now < self.pulse.hurry_until { HURRIED.min(self.settings.heartbeat) } else { self.settings.heartbeat };
        self.pulse = Pulse {
            regular: now + period.mul_f64(0.9 + 0.1 * self.random.f64()),
            follow_up: Time::NEVER,
            last: now,
            ..self.pulse
        };
        if !was_stalled {
            self.bury_the_silent(world, now);
            self.review_voices(world, now);
        }
        // Our part in a far object, which kept it here, may have ended.
        self.evict_all(world, now);
        if self.settings.passive {
            return;
        }
        self.share_classes(world, now);
        self.publisher.restate_shared(world, now);
        let roles = self.roles().collect();
        let transmitter = &mut self.publisher.transmitter;
        transmitter.events.prune(now);
        let name = &self.settings.name[..self.settings.name.floor_char_boundary(LONGEST_NAME)];
        let (started_at, pool, schema) = (self.started_at.as_nanos(), self.settings.pool, self.classes.digest);
        let leaving = self.pulse.goodbyes.is_some();
        transmitter.seal_control();
        transmitter.push_control(&Record::Heartbeat(Heartbeat { name, started_at, pool, schema, roles, leaving }));
        for peer in self.peers.values().filter(|peer| peer.standing != Standing::Dead && !leaving) {
            let (heard, arrival) = peer.heartbeat;
            let held_nanos = now.since(arrival).as_nanos() as u64;
            transmitter.push_control(&Record::Echo(Echo {
                peer: peer.node,
                heard,
                held_nanos,
                first_event: peer.first_event,
            }));
        }
        transmitter.push_tails();
        self.repeat_proxies();
    }

    fn bury_the_silent(&mut self, world: &mut World, now: Time) {
        let is_silent =
            |peer: &&Peer| peer.standing != Standing::Dead && now.since(peer.heard_at) > self.settings.timeout;
        for node in self.peers.values().filter(is_silent).map(|peer| peer.node).collect::<Vec<_>>() {
            self.bury(world, node, true, now);
        }
        self.peers.retain(|_, peer| {
            peer.standing != Standing::Dead || (peer.has_lived && now.since(peer.heard_at) < REMEMBERED)
        });
    }

    fn bury(&mut self, world: &mut World, node: NodeId, fell_silent: bool, now: Time) {
        let Some(peer) = self.peers.get_mut(&node) else { return };
        if !peer.is_alive() {
            peer.standing = Standing::Dead;
            return;
        }
        let (name, tail) = (peer.name.clone(), peer.events.as_ref().map_or(0, |events| events.missing.tail));
        self.give_up_events(world, node, tail, now);
        if let Some(peer) = self.peers.get_mut(&node) {
            (peer.standing, peer.classes_due) = (Standing::Dead, None);
            peer.states.clear();
        }
        self.wants.forget(node);
        self.tell(News::Left { node, name, fell_silent });
        self.review_voices(world, now);
        self.mourn(world, node, now);
    }

    /// Takes a datagram of the control stream. Only one that is newer than all before it counts.
    pub(super) fn receive_control(
        &mut self,
        world: &mut World,
        datagram: &Datagram<'_>,
        now: Time,
    ) -> Result<(), Rejection> {
        let (header, node) = (&datagram.header, datagram.header.source);
        let peer = self.meet(datagram, now)?;
        if header.serial <= peer.control_serial {
            return Err(Rejection::Duplicate);
        }
        let drift = now.nanos_since(peer.heartbeat.1).max(0) / DRIFT;
        peer.offset = now.as_nanos().saturating_sub(header.sent_at).min(peer.offset.saturating_add(drift));
        (peer.control_serial, peer.highest_serial, peer.heard_at) =
            (header.serial, header.serial.max(peer.highest_serial), now);
        let mut is_leaving = false;
        for record in datagram.records() {
            match record {
                Ok(Record::Heartbeat(heartbeat)) => {
                    is_leaving = heartbeat.leaving;
                    self.hear_heartbeat(node, header.sent_at, heartbeat, now);
                }
                Ok(Record::Echo(echo)) if echo.peer == self.node => {
                    self.hear_echo(header, &echo, now);
                    // It was heard through another site while it was cut off from us.
                    if world.voices().contains(node) {
                        self.review_voices(world, now);
                    }
                }
                Ok(record) if self.peers[&node].is_alive() => self.hear_request(world, node, record, now),
                Ok(_) => {}
                Err(_) => self.counters.reject(Rejection::Malformed),
            }
        }
        if is_leaving {
            self.bury(world, node, false, now);
        }
        Ok(())
    }

    /// The datagram's source, which becomes a stranger if it is new. A passive node needs no introduction.
    pub(super) fn meet(&mut self, datagram: &Datagram<'_>, now: Time) -> Result<&mut Peer, Rejection> {
        let (header, node) = (&datagram.header, datagram.header.source);
        if !self.peers.contains_key(&node) {
            if self.peers.len() >= MOST_PEERS {
                let longest_dead =
                    self.peers.values().filter(|peer| peer.standing == Standing::Dead).min_by_key(|peer| peer.heard_at);
                let node = longest_dead.ok_or(Rejection::NoRoom)?.node;
                self.peers.remove(&node);
            }
            self.peers.insert(node, Peer::new(node, now.as_nanos().saturating_sub(header.sent_at), now));
        }
        let peer = &self.peers[&node];
        if self.settings.passive && !peer.is_alive() && header.serial > peer.highest_serial {
            let name = datagram.records().flatten().find_map(|record| match record {
                Record::Heartbeat(heartbeat) => Some(heartbeat),
                _ => None,
            });
            if !name.as_ref().is_some_and(|heartbeat| heartbeat.leaving) {
                name.into_iter().for_each(|heartbeat| self.hear_heartbeat(node, header.sent_at, heartbeat, now));
                self.welcome(node, 0, now);
            }
        }
        Ok(self.peers.get_mut(&node).expect("it was just met"))
    }

    fn hear_heartbeat(&mut self, node: NodeId, sent_at: i64, mut heartbeat: Heartbeat<'_>, now: Time) {
        let Some(peer) = self.peers.get_mut(&node) else { return };
        heartbeat.name[..heartbeat.name.floor_char_boundary(LONGEST_NAME)].clone_into(&mut peer.name);
        heartbeat.roles.truncate(super::MOST_ROLES);
        let is_new = peer.heartbeat.0 == 0;
        (peer.started_at, peer.roles, peer.schema, peer.heartbeat) =
            (heartbeat.started_at, heartbeat.roles, heartbeat.schema, (sent_at, now));
        if (is_new || peer.standing == Standing::Dead) && !heartbeat.leaving {
            peer.standing = if peer.is_alive() { Standing::Alive } else { Standing::Stranger(now) };
            self.pulse.hurry(now);
        }
        if is_new && heartbeat.pool != self.settings.pool && !self.settings.passive {
            let cause = format!(
                "its pool has {} groups and ours has {}, so entities will be missed",
                heartbeat.pool, self.settings.pool
            );
            self.tell(News::Mismatch { node, cause });
        }
    }

    fn hear_echo(&mut self, header: &Header, echo: &Echo, now: Time) {
        let node = header.source;
        let since = now.as_nanos().saturating_sub(echo.heard);
        // An echo of an old heartbeat may be a recording.
        let is_fresh = u64::try_from(since).is_ok_and(|since| Duration::from_nanos(since) < self.settings.timeout);
        let Some(peer) = self.peers.get_mut(&node).filter(|_| is_fresh) else { return };
        let sample = Duration::from_nanos(since.unsigned_abs().saturating_sub(echo.held_nanos));
        peer.round_trip = Some(peer.round_trip.map_or(sample, |smoothed| (smoothed * 7 + sample) / 8));
        if peer.first_event == 0 && peer.heartbeat.0 != 0 {
            // It is owed every event since it joined, even those sent before either had heard of the other. It got our
            // heartbeat no sooner than we sent it, so this errs early whatever the network's delay.
            let age = header.sent_at.saturating_sub_unsigned(echo.held_nanos).saturating_sub(peer.started_at);
            let joined = Time::from_nanos(echo.heard.saturating_sub(age));
            peer.first_event = self.publisher.transmitter.events.first_since(joined);
            self.pulse.hurry(now);
        }
        if matches!(peer.standing, Standing::Stranger(_)) && echo.first_event != 0 {
            peer.events.get_or_insert_with(|| Events::starting_at(echo.first_event));
            self.welcome(node, header.serial, now);
        }
    }

    fn welcome(&mut self, node: NodeId, least_serial: u64, now: Time) {
        let Some(peer) = self.peers.get_mut(&node) else { return };
        let (name, has_lived) = (peer.name.clone(), std::mem::replace(&mut peer.has_lived, true));
        (peer.standing, peer.least_serial, peer.heard_at) = (Standing::Alive, least_serial, now);
        self.pulse.hurry(now);
        self.hear_tail(node, Stream::BASE, 0, now);
        self.repair_at = now;
        let has_stopped =
            |peer: &&Peer| peer.standing == Standing::Dead || now.since(peer.heard_at) > 3 * self.settings.heartbeat;
        let namesakes = self.peers.values().filter(|peer| peer.node != node && peer.has_lived && peer.name == name);
        let restart_of = namesakes.filter(has_stopped).max_by_key(|peer| peer.heard_at).map(|peer| peer.node);
        self.tell(if has_lived { News::Returned { node, name } } else { News::Joined { node, name, restart_of } });
    }
}
