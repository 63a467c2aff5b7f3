//! Transfer Ownership and its acknowledgements, mapped onto the world's requests and offers.
//!
//! An entity changes hands at the Acknowledge that says "able to comply". `docs/ownership.md` lists the exchanges.

mod from_dis;
mod from_world;
mod messages;
mod stand_in;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr::attribute::SPATIAL;
use simfed_federation::tables::Recent;
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, Negotiation, ObjectId, Owner, OwnershipNotice, RequestId, Terms, World};
use simfed_pdus::dis::{EntityId, Pdu, SimulationAddress, TransferType, units};

use self::messages::{CANCEL, Request};
use super::Networks;
use super::intake::Source;
use super::reconfiguring::{renumber_keys, renumbered};
use crate::counters::DropReason;

/// A request is sent this many times, this far apart, and then given up.
const TRIES: u32 = 3;
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How long a simulator's request waits for a federate.
const FEDERATE_PATIENCE: Duration = Duration::from_secs(4);
/// How long a simulator that has asked its operator is waited for.
const OPERATOR_PATIENCE: Duration = Duration::from_secs(60);
/// A request that comes again this soon after its answer has missed it.
const REPEAT_WINDOW: Duration = Duration::from_secs(5);
/// At least this many of the latest requests are remembered.
const REMEMBERED: usize = 65_536;

/// What a bridge has read in the world that concerns transfers.
#[derive(Debug)]
pub(super) enum Input {
    Notice(OwnershipNotice),
    /// A PDU that it has passed on to its network, in the world's exercise.
    Passed(Box<Pdu>),
}

/// An exercise, who asks, who is asked, and the request's id: all that an Acknowledge names.
type RequestKey = (u8, SimulationAddress, SimulationAddress, u32);

/// One transfer between a simulator and the gateway.
#[derive(Debug)]
struct Exchange {
    request: Request,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    /// Our pull, or our push for a federate's offer, waits for its acknowledgement.
    Sent { offer: Option<Box<Negotiation>>, tries_left: u32, due: Time, until: Time },
    /// The simulator has accepted our push, and the federate's grant is on its way. `early` is its latest state.
    Accepted { asked: RequestId, early: Option<(Source, Vec<u8>)> },
    /// The simulator's push is on offer to the federates, or to one.
    Offered { asked: RequestId, to: Option<Owner>, source: SocketAddr },
    /// The simulator's pull waits for the federate.
    Pulled { asked: RequestId },
}

/// A simulator that has given an entity up, and may not have stopped sending it.
#[derive(Debug)]
struct FormerOwner {
    sources: [Option<SocketAddr>; 2],
    /// An entity with a lower epoch has ended and begun again.
    epoch: u32,
    /// Whether the new owner has taken over. Until then the former one's states are all there is.
    is_relieved: bool,
}

#[derive(Debug)]
pub(super) struct Transfers {
    /// By entity and bridge.
    exchanges: BTreeMap<(ObjectId, usize), Exchange>,
    /// Requests, ours and others', that have had no final acknowledgement, and where each was heard from.
    open: Recent<RequestKey, (Request, Option<SocketAddr>)>,
    /// Whether we were able to comply with each, and when we said so.
    answered: Recent<RequestKey, (Request, bool, Time)>,
    former: HashMap<ObjectId, FormerOwner>,
    /// The entities for which a federate stands in, with their silent simulators.
    lent: HashMap<ObjectId, SimulationAddress>,
    last_request: u32,
    deadline: Time,
    has_queued: bool,
}

impl Transfers {
    pub fn new(world: &World) -> Self {
        Self {
            exchanges: BTreeMap::new(),
            open: Recent::new(REMEMBERED),
            answered: Recent::new(REMEMBERED),
            former: HashMap::default(),
            lent: HashMap::default(),
            // A restarted gateway must not seem to repeat itself.
            last_request: u32::from(world.node().0 as u16) << 15,
            deadline: Time::NEVER,
            has_queued: false,
        }
    }

    pub fn next_deadline(&self) -> Time {
        self.deadline
    }

    /// Those who wait for an exchange of that bridge time out.
    pub fn forget_bridge(&mut self, removed: usize) {
        renumber_keys(&mut self.exchanges, |(id, bridge)| Some((id, renumbered(bridge, removed)?)));
        for ((_, bridge), exchange) in &mut self.exchanges {
            if let Stage::Accepted { early: Some((source, _)), .. } = &mut exchange.stage {
                source.bridge = *bridge;
            }
        }
    }

    pub fn forget_ended(&mut self, world: &World) {
        self.former.retain(|&id, _| world.object(id).is_some());
        self.lent.retain(|&id, _| world.object(id).is_some_and(|object| !object.is_simulated()));
    }
}

/// The steps that several exchanges share.
impl Networks {
    fn holds(&self, world: &World, bridge: usize, id: ObjectId) -> bool {
        let federate = world.federate_id(self.bridges[bridge].member);
        world.object(id).is_some_and(|object| object.is_held_by(federate, SPATIAL))
    }

    /// Asks the world for an entity on a simulator's behalf.
    fn acquire_for(
        &mut self,
        world: &mut World,
        (id, bridge): (ObjectId, usize),
        simulator: EntityId,
        only_if_available: bool,
        now: Time,
    ) -> Option<RequestId> {
        let (attributes, party) = (Some(vec![SPATIAL]), Some(Owner::Simulator(simulator.address())));
        let terms = Terms { attributes, party, only_if_available, timeout: FEDERATE_PATIENCE, ..Terms::default() };
        world.acquire(self.bridges[bridge].member, id, terms, now).ok()
    }

    /// Passes an entity that its simulator has given up to the federate that waits for it.
    fn take_over(&mut self, world: &mut World, (id, bridge): (ObjectId, usize), source: SocketAddr, now: Time) {
        let Some(slot) = world.object(id).map(|object| object.slot()) else { return };
        let sender = self.checker.end_track(slot).and_then(|sender| self.senders.get(sender));
        let sources = [Some(source), sender.map(|sender| sender.address)];
        if world.abandon(self.bridges[bridge].member, id, None, &[], now).is_ok()
            && let Some(object) = world.object(id)
        {
            let epoch = object.tenure(SPATIAL).epoch;
            self.transfers.former.insert(id, FormerOwner { sources, epoch, is_relieved: true });
            self.timeouts.clear(slot);
            self.report_ownership(bridge, object, now);
        }
    }

    /// Ends an exchange that did not get as far as `take_over`, and tells the simulator how it went.
    fn conclude(&mut self, world: &mut World, key @ (id, bridge): (ObjectId, usize), now: Time) {
        let Some(Exchange { request, stage }) = self.transfers.exchanges.remove(&key) else { return };
        let taker = Owner::Simulator(request.taker());
        let given = world.object(id).filter(|object| object.owner(SPATIAL) == taker && self.holds(world, bridge, id));
        let is_given = given.is_some();
        if let Some((object, state)) = given.and_then(|object| Some((object, object.entity_state()?))) {
            self.transfers.former.remove(&id);
            self.checker.end_track(object.slot());
            self.timeouts.set(object.slot(), now + self.bridges[bridge].settings.timeout(&Kinematics::from(state)));
        }
        match stage {
            Stage::Pulled { .. } | Stage::Offered { .. } => {
                given.into_iter().for_each(|object| self.send_state(bridge, object, now));
                self.acknowledge(bridge, request, is_given, now);
            }
            Stage::Accepted { early, .. } if is_given => {
                if let Some((source, bytes)) = early {
                    units(&bytes).flatten().for_each(|unit| self.relay(world, source, request.exercise, unit));
                }
            }
            Stage::Accepted { early, .. } => {
                self.bridges[bridge].counters.count_drops(DropReason::Transferred, early.iter().count() as u64);
                self.send_request(bridge, request.with_kind(CANCEL), now);
                world.object(id).into_iter().for_each(|object| self.send_state(bridge, object, now));
            }
            Stage::Sent { .. } => self.send_request(bridge, request.with_kind(CANCEL), now),
        }
        self.bridges[bridge].outlet.yielded.remove(&id);
    }

    /// Starts an exchange of our own.
    fn ask(
        &mut self,
        world: &World,
        key @ (id, bridge): (ObjectId, usize),
        (kind, simulator): (TransferType, SimulationAddress),
        offer: Option<Box<Negotiation>>,
        now: Time,
    ) {
        let Some((object, state)) = world.object(id).and_then(|it| Some((it, it.entity_state()?))) else { return };
        self.transfers.last_request = self.transfers.last_request.wrapping_add(1);
        let request = Request {
            exercise: object.exercise(),
            version: state.pdu().version(),
            from: messages::simulation_id(self.bridges[bridge].settings.simulation_address),
            to: messages::simulation_id(simulator),
            id: self.transfers.last_request,
            kind,
            entity: state.entity_id(),
        };
        let stage =
            Stage::Sent { offer, tries_left: TRIES - 1, due: now + RETRY_AFTER, until: now + RETRY_AFTER * TRIES };
        self.transfers.exchanges.insert(key, Exchange { request, stage });
        self.transfers.open.insert(request.key(), (request, None));
        self.transfers.deadline = self.transfers.deadline.min(now + RETRY_AFTER);
        self.send_request(bridge, request, now);
    }
}
