//! Lending the entities of a silent simulator to a federate that stands in for it, and asking them back.

use simfed_federation::world::{DisKey, Object};
use simfed_pdus::dis::{PduType, Unit};

use super::messages::PUSH;
use super::*;

/// A simulator that has sent an entity more recently than this is not silent, whatever a federate believes.
const LEAST_SILENCE: Duration = Duration::from_secs(2);

impl Networks {
    /// Gives an entity to the federate that waits to stand in, without asking the simulator, if that is silent.
    pub(super) fn lend(
        &mut self,
        world: &mut World,
        key @ (id, bridge): (ObjectId, usize),
        simulator: SimulationAddress,
        now: Time,
    ) {
        let Some(slot) = world.object(id).filter(|it| now.since(it.heard_at()) >= LEAST_SILENCE).map(Object::slot)
        else {
            return self.turn_down(world, key, now);
        };
        if world.abandon(self.bridges[bridge].member, id, None, &[], now).is_ok() {
            self.checker.end_track(slot);
            self.timeouts.clear(slot);
            self.transfers.former.remove(&id);
            self.transfers.lent.insert(id, simulator);
        }
    }

    /// Asks for a persistent entity that nobody owns, if this is the simulator that made it. Says whether it did.
    pub(in crate::dis) fn welcome_back(
        &mut self,
        world: &mut World,
        source: Source,
        key: DisKey,
        unit: Unit<'_>,
    ) -> bool {
        let id = ObjectId::from(key);
        let is_waiting = world.object(id).is_some_and(|it| it.owner(SPATIAL).is_nobody() && world.is_persistent(it));
        if is_waiting {
            self.transfers.lent.insert(id, key.entity.address());
            self.reclaim(world, source, id, unit);
        }
        is_waiting
    }

    /// Takes an Entity State of a lent entity as its simulator's word that it is back. The PDU waits for the grant.
    pub(super) fn reclaim(&mut self, world: &mut World, source: Source, id: ObjectId, unit: Unit<'_>) {
        let key = (id, source.bridge);
        let is_free = unit.pdu.pdu_type() == PduType::ENTITY_STATE && !self.transfers.exchanges.contains_key(&key);
        let Some(simulator) = is_free.then(|| self.transfers.lent.remove(&id)).flatten() else { return };
        let Some(object) = world.object(id).filter(|object| !object.is_simulated()) else { return };
        let Some(entity) = unit.pdu.subject() else { return };
        // It goes on as a push that the simulator has accepted.
        let request = Request {
            exercise: object.exercise(),
            version: unit.pdu.version(),
            from: messages::simulation_id(self.bridges[source.bridge].settings.simulation_address),
            to: messages::simulation_id(simulator),
            id: 0,
            kind: PUSH,
            entity,
        };
        if let Some(asked) = self.acquire_for(world, key, request.to, false, source.arrival) {
            self.transfers.exchanges.insert(key, Exchange { request, stage: Stage::Accepted { asked, early: None } });
            self.bridges[source.bridge].outlet.yielded.insert(id);
        }
    }
}
