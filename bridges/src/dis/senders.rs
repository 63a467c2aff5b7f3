//! Who is sending: one record per source address and bridge.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::sender_clock::{Reading, SenderClock};
use simfed_federation::time::Time;
use simfed_federation::world::NodeId;
use simfed_pdus::dis::{PduView, SimulationAddress};

use super::reconfiguring::{renumber_keys, renumbered};

/// The most senders that are told apart. Further ones share a record per bridge, with the address 0.0.0.0:0.
pub const MOST_SENDERS: usize = 16_384;
/// The most simulators whose clocks are followed. Further ones go by arrival time.
const MOST_CLOCKS: usize = 65_536;
/// A sender that is silent for this long is forgotten.
const FORGET_AFTER: Duration = Duration::from_secs(150);
const CROWD: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

/// A sender's place in the table. It is reused once the sender is forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SenderId(NonZeroU16);

impl SenderId {
    /// Ids from here up have no place in the table.
    const FIRST_NODE: NonZeroU16 = NonZeroU16::new(0x8000).unwrap();

    /// Stands for another node of the federation in the loop memory.
    pub fn of_node(node: NodeId) -> Self {
        Self(Self::FIRST_NODE | node.0 as u16)
    }

    pub fn is_node(self) -> bool {
        self.0 >= Self::FIRST_NODE
    }
}

/// What has been heard from one address on one bridge.
#[derive(Clone, Debug)]
pub struct Sender {
    pub bridge: usize,
    pub address: SocketAddr,
    pub pdus: u64,
    pub bytes: u64,
    pub malformed: u64,
    pub first_heard: Time,
    pub last_heard: Time,
    /// The exercise, as numbered on the wire, and the version of its latest PDU.
    pub exercise: u8,
    pub version: u8,
    /// It has sent a PDU that had just come from elsewhere, as another gateway does.
    pub relays: bool,
    /// The clock of the simulator heard first, which is nearly always the only one behind an address.
    clock: Option<(SimulationAddress, SenderClock)>,
}

#[derive(Debug, Default)]
pub(super) struct Senders {
    records: Vec<Option<Sender>>,
    by_address: HashMap<(usize, SocketAddr), SenderId>,
    other_clocks: HashMap<(SenderId, SimulationAddress), SenderClock>,
    /// Datagrams come in runs from one sender.
    latest: Option<SenderId>,
}

impl Senders {
    #[inline]
    pub fn identify(&mut self, bridge: usize, address: SocketAddr, now: Time) -> SenderId {
        if let Some(id) = self.latest.filter(|&id| self[id].address == address && self[id].bridge == bridge) {
            return id;
        }
        let id = self.by_address.get(&(bridge, address)).copied().unwrap_or_else(|| self.admit(bridge, address, now));
        self.latest = Some(id);
        id
    }

    fn admit(&mut self, bridge: usize, address: SocketAddr, now: Time) -> SenderId {
        if self.by_address.len() >= MOST_SENDERS && address != CROWD {
            return self.identify(bridge, CROWD, now);
        }
        let vacancy =
            (self.by_address.len() < self.records.len()).then(|| self.records.iter().position(Option::is_none));
        let index = vacancy.flatten().unwrap_or_else(|| {
            self.records.push(None);
            self.records.len() - 1
        });
        self.records[index] = Some(Sender {
            bridge,
            address,
            pdus: 0,
            bytes: 0,
            malformed: 0,
            first_heard: now,
            last_heard: now,
            exercise: 0,
            version: 0,
            relays: address == CROWD,
            clock: None,
        });
        let id = SenderId(NonZeroU16::MIN.saturating_add(index as u16));
        self.by_address.insert((bridge, address), id);
        id
    }

    /// When a PDU was true, by the clock of the simulator that made it. A gateway's address may carry many.
    #[inline]
    pub fn place(&mut self, id: SenderId, pdu: PduView<'_>, arrival: Time) -> (Time, Reading) {
        let Some(simulator) = pdu.origin() else { return (arrival, Reading::Agrees) };
        let sender = self.records[id.index()].as_mut().expect("the sender was just heard");
        let fresh = || SenderClock::new(pdu.timestamp(), arrival);
        let (first, clock) = sender.clock.get_or_insert_with(|| (simulator, fresh()));
        let clock = if *first == simulator {
            clock
        } else if self.other_clocks.len() < MOST_CLOCKS || self.other_clocks.contains_key(&(id, simulator)) {
            self.other_clocks.entry((id, simulator)).or_insert_with(fresh)
        } else {
            return (arrival, Reading::Agrees);
        };
        clock.place(pdu.timestamp(), arrival)
    }

    pub fn get(&self, id: SenderId) -> Option<&Sender> {
        self.records[id.index()].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Sender> {
        self.records.iter().flatten()
    }

    pub fn forget_bridge(&mut self, removed: usize) {
        self.latest = None;
        for record in &mut self.records {
            *record = record.take().and_then(|it| Some(Sender { bridge: renumbered(it.bridge, removed)?, ..it }));
        }
        renumber_keys(&mut self.by_address, |(bridge, address)| Some((renumbered(bridge, removed)?, address)));
        self.other_clocks.retain(|(id, _), _| self.records[id.index()].is_some());
    }

    pub fn forget_silent(&mut self, now: Time) {
        self.latest = None;
        for record in &mut self.records {
            if let Some(sender) = record.take_if(|sender| now.since(sender.last_heard) > FORGET_AFTER) {
                self.by_address.remove(&(sender.bridge, sender.address));
            }
        }
        self.other_clocks.retain(|(id, _), clock| self.records[id.index()].is_some() && clock.age(now) < FORGET_AFTER);
    }
}

impl SenderId {
    #[inline]
    fn index(self) -> usize {
        usize::from(self.0.get() - 1)
    }
}

impl std::ops::Index<SenderId> for Senders {
    type Output = Sender;

    #[inline]
    fn index(&self, id: SenderId) -> &Sender {
        self.records[id.index()].as_ref().expect("the sender was just heard")
    }
}

impl std::ops::IndexMut<SenderId> for Senders {
    #[inline]
    fn index_mut(&mut self, id: SenderId) -> &mut Sender {
        self.records[id.index()].as_mut().expect("the sender was just heard")
    }
}
