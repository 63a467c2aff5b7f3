//! What simulators say about transfers: to the gateway, and to each other.

use simfed_federation::world::{DisKey, Object};
use simfed_pdus::dis::{Acknowledge, Body, PduType, PduView, Unit};

use super::messages::{ABLE, OF_A_TRANSFER, PENDING_OPERATOR, PUSH, newly_owned};
use super::*;

impl Input {
    #[inline]
    pub fn of_pdu(pdu: PduView<'_>) -> Option<Self> {
        decode(pdu).map(|pdu| Self::Passed(Box::new(pdu)))
    }
}

#[inline]
fn decode(pdu: PduView<'_>) -> Option<Pdu> {
    let may_concern =
        matches!(pdu.pdu_type(), PduType::TRANSFER_OWNERSHIP | PduType::ACKNOWLEDGE | PduType::EVENT_REPORT);
    may_concern.then(|| pdu.decode().ok())?
}

/// The federate that a request is addressed to: the owner of an entity that it made with that site and application.
fn addressee(world: &World, request: Request) -> Option<FederateId> {
    let key = DisKey { exercise: request.exercise, entity: request.to };
    let named = world.entity(key).filter(|object| object.id() != key.into());
    named.into_iter().chain(world.entities_made_beside(key)).find_map(|object| match object.owner(SPATIAL) {
        Owner::Federate(owner) => Some(owner),
        _ => None,
    })
}

impl Networks {
    /// Acts on a PDU that concerns a transfer, and says whether it goes on to the world now.
    #[inline]
    pub(in crate::dis) fn screen(
        &mut self,
        world: &mut World,
        source: Source,
        exercise: u8,
        unit: Unit<'_>,
    ) -> Result<bool, DropReason> {
        if matches!(unit.pdu.pdu_type(), PduType::ENTITY_STATE | PduType::ENTITY_STATE_UPDATE) {
            let Transfers { former, exchanges, lent, .. } = &self.transfers;
            let is_idle = former.is_empty() && exchanges.is_empty() && lent.is_empty();
            return if is_idle { Ok(true) } else { self.screen_state(world, source, exercise, unit) };
        }
        if let Some(pdu) = decode(unit.pdu) {
            let from = (source.bridge, self.senders[source.sender].address);
            self.hear_transfer(world, &pdu, exercise, Some(from), source.arrival);
        }
        Ok(true)
    }

    fn screen_state(
        &mut self,
        world: &mut World,
        source: Source,
        exercise: u8,
        unit: Unit<'_>,
    ) -> Result<bool, DropReason> {
        let Some(object) = unit.pdu.subject().and_then(|entity| world.entity(DisKey { exercise, entity })) else {
            return Ok(true);
        };
        let (id, epoch, address) = (object.id(), object.tenure(SPATIAL).epoch, self.senders[source.sender].address);
        self.reclaim(world, source, id, unit);
        if let Some(Exchange { stage: Stage::Accepted { early, .. }, .. }) =
            self.transfers.exchanges.get_mut(&(id, source.bridge))
        {
            if let Some((_, superseded)) = early.replace((source, unit.bytes.to_vec())) {
                self.bridges[source.bridge].counters.count_dropped_pdus(DropReason::Transferred, &superseded);
            }
            return Ok(false);
        }
        match self.transfers.former.get_mut(&id) {
            Some(former) if epoch < former.epoch => drop(self.transfers.former.remove(&id)),
            Some(former) if !former.sources.contains(&Some(address)) => former.is_relieved = true,
            Some(former) if former.is_relieved => return Err(DropReason::Transferred),
            _ => {}
        }
        Ok(true)
    }

    /// `from` is the bridge and the address that the PDU came by. Without it, it is only crossing the gateway.
    pub(super) fn hear_transfer(
        &mut self,
        world: &mut World,
        pdu: &Pdu,
        exercise: u8,
        from: Option<(usize, SocketAddr)>,
        now: Time,
    ) {
        match &pdu.body {
            Body::TransferOwnership(transfer) => {
                let request = Request::of(transfer, exercise, pdu.header.version);
                let is_ours = from.is_some_and(|(bridge, source)| self.serve(world, bridge, source, request, now));
                if request.kind == CANCEL {
                    self.transfers.open.remove(&request.key());
                } else if !is_ours
                    && (request.kind == PUSH || request.is_pull())
                    && (from.is_some() || self.transfers.open.get(&request.key()).is_none_or(|it| it.0 != request))
                {
                    self.transfers.open.insert(request.key(), (request, from.map(|(_, source)| source)));
                }
            }
            Body::Acknowledge(answer) if answer.acknowledged == OF_A_TRANSFER => {
                self.hear_acknowledge(world, answer, exercise, from, now);
            }
            Body::EventReport(report) => {
                let owner = report.originating_id.address();
                if self.bridges.iter().all(|bridge| bridge.settings.simulation_address != owner) {
                    newly_owned(report)
                        .for_each(|entity| self.follow(world, DisKey { exercise, entity }, owner, None, now));
                }
            }
            _ => {}
        }
    }

    /// Takes a request up if it is for the gateway or a federate, and says whether it is.
    fn serve(&mut self, world: &mut World, bridge: usize, source: SocketAddr, request: Request, now: Time) -> bool {
        if !self.bridges[bridge].settings.sends {
            return false;
        }
        let member = self.bridges[bridge].member;
        let object = world.entity(DisKey { exercise: request.exercise, entity: request.entity });
        let is_federates = object.is_some_and(|it| !it.is_simulated() && world.is_in_scope(member, it));
        let id = object.map(Object::id);
        let exchange = id.and_then(|id| self.transfers.exchanges.get(&(id, bridge)));
        let is_busy = exchange.is_some();
        let answered = self.transfers.answered.get(&request.key()).filter(|(.., at)| now.since(*at) < REPEAT_WINDOW);
        if request.kind == CANCEL {
            let was_given =
                answered.is_some_and(|(it, is_able, _)| *is_able && it.is_pull() && it.entity == request.entity);
            id.into_iter().for_each(|id| self.hear_cancel(world, (id, bridge), request, was_given, now));
            return true;
        }
        if let Some(&(_, is_able, _)) = answered.filter(|(it, ..)| *it == request) {
            self.acknowledge(bridge, request, is_able, now);
            return true;
        }
        if exchange.is_some_and(|exchange| exchange.request == request) {
            return true;
        }
        let is_to_gateway = request.to.address() == self.bridges[bridge].settings.simulation_address;
        let to = (request.kind == PUSH && !is_to_gateway).then(|| addressee(world, request)).flatten();
        if !(is_to_gateway || to.is_some() || (request.is_pull() && is_federates)) {
            return false;
        }
        let stage = id.filter(|_| !is_busy).and_then(|id| {
            if request.is_pull() && is_federates {
                return Some(Stage::Pulled { asked: self.acquire_for(world, (id, bridge), request.from, false, now)? });
            }
            let to = to.map(Owner::Federate);
            let terms = Terms { party: to, confirm: true, timeout: FEDERATE_PATIENCE, ..Terms::default() };
            let is_push = request.kind == PUSH && self.holds(world, bridge, id);
            Some(Stage::Offered { asked: is_push.then(|| world.offer(member, id, terms, now).ok())??, to, source })
        });
        match id.zip(stage) {
            Some((id, stage)) => {
                self.transfers.exchanges.insert((id, bridge), Exchange { request, stage });
                self.serve_waiting(world, (id, bridge), now);
            }
            None => self.acknowledge(bridge, request, false, now),
        }
        true
    }

    fn hear_cancel(&mut self, world: &mut World, key: (ObjectId, usize), cancel: Request, was_given: bool, now: Time) {
        let ((id, bridge), canceller) = (key, cancel.from.address());
        let is_theirs = |it: &&Exchange| [it.request.from, it.request.to].map(EntityId::address).contains(&canceller);
        match self.transfers.exchanges.get(&key).filter(is_theirs).map(|exchange| &exchange.stage) {
            Some(Stage::Offered { asked, .. } | Stage::Pulled { asked } | Stage::Accepted { asked, .. }) => {
                world.cancel(id, *asked, now);
                self.transfers.exchanges.remove(&key);
                self.bridges[bridge].outlet.yielded.remove(&id);
            }
            Some(Stage::Sent { .. }) => self.turn_down(world, key, now),
            None if was_given => self.disown(world, key, now),
            None => {}
        }
    }

    fn hear_acknowledge(
        &mut self,
        world: &mut World,
        answer: &Acknowledge,
        exercise: u8,
        from: Option<(usize, SocketAddr)>,
        now: Time,
    ) {
        let key = (exercise, answer.receiving_id.address(), answer.originating_id.address(), answer.request_id);
        let Some(&(request, asker)) = self.transfers.open.get(&key) else { return };
        let entity = DisKey { exercise, entity: request.entity };
        if self.bridges.iter().any(|bridge| bridge.settings.simulation_address == key.1) {
            if let Some((object, (bridge, source))) = world.entity(entity).zip(from) {
                let id = object.id();
                self.hear_answer(world, (id, bridge), request, answer, source, now);
            }
        } else if answer.response != PENDING_OPERATOR {
            self.transfers.open.remove(&key);
            let giver = if request.is_pull() { from.map(|(_, source)| source) } else { asker };
            if answer.response == ABLE {
                self.follow(world, entity, request.taker(), giver, now);
            }
        }
    }

    /// Takes the answer to a request of ours.
    fn hear_answer(
        &mut self,
        world: &mut World,
        key @ (id, bridge): (ObjectId, usize),
        request: Request,
        answer: &Acknowledge,
        source: SocketAddr,
        now: Time,
    ) {
        let is_wanted = !request.is_pull() || self.is_awaited(world, key);
        let exchange = self.transfers.exchanges.get_mut(&key).filter(|exchange| exchange.request == request);
        let Some(Stage::Sent { tries_left, until, .. }) = exchange.map(|exchange| &mut exchange.stage) else {
            // It has missed our cancellation.
            if answer.response == ABLE {
                self.send_request(bridge, request.with_kind(CANCEL), now);
            }
            return;
        };
        match answer.response {
            PENDING_OPERATOR => (*tries_left, *until) = (0, now + OPERATOR_PATIENCE),
            ABLE if !is_wanted => self.conclude(world, key, now),
            ABLE if request.is_pull() => {
                self.transfers.open.remove(&request.key());
                self.transfers.exchanges.remove(&key);
                self.take_over(world, key, source, now);
            }
            ABLE => match self.acquire_for(world, key, request.to, true, now) {
                Some(asked) => {
                    self.transfers.open.remove(&request.key());
                    self.transfers
                        .exchanges
                        .insert(key, Exchange { request, stage: Stage::Accepted { asked, early: None } });
                    self.bridges[bridge].outlet.yielded.insert(id);
                }
                None => self.conclude(world, key, now),
            },
            _ => self.turn_down(world, key, now),
        }
    }

    /// Notes that one simulator has handed an entity to another. `giver` is where the first sends from.
    fn follow(&mut self, world: &mut World, key: DisKey, to: SimulationAddress, giver: Option<SocketAddr>, now: Time) {
        let is_news = |object: &&Object| object.is_simulated() && object.owner(SPATIAL) != Owner::Simulator(to);
        let Some(object) = world.entity(key).filter(is_news) else { return };
        let (id, slot, epoch) = (object.id(), object.slot(), object.tenure(SPATIAL).epoch);
        world.follow_transfer(id, to, now);
        self.checker.end_track(slot);
        let epoch = world.object(id).map_or(epoch, |object| object.tenure(SPATIAL).epoch);
        self.transfers.former.insert(id, FormerOwner { sources: [giver, None], epoch, is_relieved: false });
    }
}
