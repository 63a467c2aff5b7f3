//! What federates ask of the simulators, and the passing of time.

use super::messages::{PULL, PUSH};
use super::*;

/// Retries that fall due this close together are made in one pass.
const GRAIN: Duration = Duration::from_millis(20);

impl Networks {
    /// Acts on what the bridges have just read, and says whether transfers have put anything in an outbox.
    #[inline]
    pub(in crate::dis) fn carry_on_transfers(&mut self, world: &mut World, now: Time) -> bool {
        for bridge in 0..self.bridges.len() {
            for input in std::mem::take(&mut self.bridges[bridge].outlet.transfer_inputs) {
                match input {
                    Input::Notice(notice) => self.hear_notice(world, bridge, notice, now),
                    Input::Passed(pdu) => self.hear_transfer(world, &pdu, pdu.header.exercise, None, now),
                }
            }
        }
        std::mem::take(&mut self.transfers.has_queued)
    }

    fn hear_notice(&mut self, world: &mut World, bridge: usize, notice: OwnershipNotice, now: Time) {
        match notice {
            OwnershipNotice::ReleaseRequested(request) => self.serve_waiting(world, (request.object, bridge), now),
            // DIS has no way to ask for a change. The refusal fails only if the entity has gone meanwhile.
            OwnershipNotice::ChangeRequested(change) => {
                _ = world.refuse(self.bridges[bridge].member, change.object, Some(change.request), None, now);
            }
            OwnershipNotice::Offered(offer) => self.push(world, bridge, offer, now),
            OwnershipNotice::Acquired { object, attributes, from } if attributes.contains(&SPATIAL) => {
                match self.transfers.exchanges.get(&(object, bridge)).map(|exchange| &exchange.stage) {
                    Some(Stage::Pulled { .. } | Stage::Accepted { .. }) => self.conclude(world, (object, bridge), now),
                    // The grant has crossed the end of the simulator's request.
                    _ if !from.is_simulator() => self.disown(world, (object, bridge), now),
                    _ => {}
                }
            }
            OwnershipNotice::Answered { object, request, .. } => {
                if let Some(Stage::Offered { asked, .. } | Stage::Pulled { asked } | Stage::Accepted { asked, .. }) =
                    self.transfers.exchanges.get(&(object, bridge)).map(|exchange| &exchange.stage)
                    && *asked == request
                {
                    self.conclude(world, (object, bridge), now);
                }
                self.serve_waiting(world, (object, bridge), now);
            }
            _ => {}
        }
    }

    /// Whether a federate waits for an entity that the bridge speaks for.
    pub(super) fn is_awaited(&self, world: &World, (id, bridge): (ObjectId, usize)) -> bool {
        self.holds(world, bridge, id) && waiting(world, id).next().is_some()
    }

    /// Pulls an entity that a federate waits for, or accepts it if its simulator is pushing it.
    pub(super) fn serve_waiting(&mut self, world: &mut World, key @ (id, bridge): (ObjectId, usize), now: Time) {
        let Some(Owner::Simulator(simulator)) =
            world.object(id).filter(|_| self.is_awaited(world, key)).map(|object| object.owner(SPATIAL))
        else {
            return;
        };
        match self.transfers.exchanges.get(&key) {
            None if waiting(world, id).next().is_some_and(Negotiation::is_to_stand_in) => {
                self.lend(world, key, simulator, now);
            }
            None if self.bridges[bridge].settings.sends => self.ask(world, key, (PULL, simulator), None, now),
            None => self.turn_down(world, key, now),
            Some(&Exchange { request, stage: Stage::Offered { to, source, .. } }) => {
                let is_invited = |claim: &&Negotiation| to.is_none() || claim.party == to;
                let ahead: Vec<_> = waiting(world, id).take_while(|it| !is_invited(it)).map(|it| it.request).collect();
                if ahead.len() < waiting(world, id).count() {
                    for uninvited in ahead {
                        _ = world.refuse(self.bridges[bridge].member, id, Some(uninvited), None, now);
                    }
                    self.transfers.exchanges.remove(&key);
                    self.acknowledge(bridge, request, true, now);
                    self.take_over(world, key, source, now);
                }
            }
            Some(_) => {}
        }
    }

    fn push(&mut self, world: &World, bridge: usize, offer: Negotiation, now: Time) {
        let (key, ours) = ((offer.object, bridge), &self.bridges[bridge]);
        let is_shown =
            world.object(offer.object).is_some_and(|it| !it.is_simulated() && world.is_in_scope(ours.member, it));
        if let Some(Owner::Simulator(simulator)) = offer.party
            && offer.attributes.contains(&SPATIAL)
            && is_shown
            && ours.settings.sends
            && ours.duty.as_ref().is_none_or(|duty| duty.sending.is_working())
            && !self.transfers.exchanges.contains_key(&key)
        {
            self.ask(world, key, (PUSH, simulator), Some(Box::new(offer)), now);
        }
    }

    /// Tells the federates that the simulator has said no.
    pub(super) fn turn_down(&mut self, world: &mut World, key @ (id, bridge): (ObjectId, usize), now: Time) {
        match self.transfers.exchanges.remove(&key).map(|exchange| exchange.stage) {
            Some(Stage::Sent { offer: Some(offer), .. }) => world.decline(&offer, now),
            _ => _ = world.refuse(self.bridges[bridge].member, id, None, None, now),
        }
    }

    /// Leaves an entity that was given to a simulator which no longer wants it without an owner. Its heartbeats go on.
    pub(super) fn disown(&mut self, world: &mut World, (id, bridge): (ObjectId, usize), now: Time) {
        if world.abandon(self.bridges[bridge].member, id, None, &[], now).is_ok() {
            world.object(id).into_iter().for_each(|object| self.timeouts.clear(object.slot()));
        }
    }

    /// Repeats the requests that have had no answer, and gives up those that have waited long enough.
    pub(in crate::dis) fn retry_transfers(&mut self, world: &mut World, now: Time) {
        if now < self.transfers.deadline {
            return;
        }
        let (mut due_now, mut next) = (Vec::new(), Time::NEVER);
        for (&key, Exchange { request, stage }) in &mut self.transfers.exchanges {
            let Stage::Sent { tries_left, due, until, .. } = stage else { continue };
            if *due <= now {
                due_now.push((key, *request, *tries_left > 0, now >= *until));
                (*tries_left, *due) = (tries_left.saturating_sub(1), now + RETRY_AFTER);
            }
            next = next.min(*due);
        }
        self.transfers.deadline = next.max(now + GRAIN);
        for (key, request, may_repeat, has_expired) in due_now {
            if has_expired || (request.is_pull() && !self.is_awaited(world, key)) {
                self.conclude(world, key, now);
                // An offer may yet be taken up on another network, so only a pull is refused.
                if request.is_pull() {
                    self.turn_down(world, key, now);
                }
            } else if may_repeat {
                self.send_request(key.1, request, now);
            }
        }
    }
}

/// The requests for what an entity's simulator owns, the oldest first.
fn waiting(world: &World, id: ObjectId) -> impl Iterator<Item = &Negotiation> {
    world.waiting_requests(id).filter(|claim| claim.is_acquisition() && claim.attributes.contains(&SPATIAL))
}
