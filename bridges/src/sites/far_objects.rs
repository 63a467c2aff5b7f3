//! Which gateway speaks for each node of another site, and what becomes of objects when no link brings them.

use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::motion::Kinematics;
use simfed_federation::replication::{MOST_FAR_NODES, Replica};
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, Object, ObjectId, Removal, Voice, World};

use super::link::Link;
use super::round::Round;
use super::{News, Sites, tell};

/// An object whose keeper's site has not sent it is removed after this. A change of hands is told by two sites, and
/// the old owner's word may come first.
const DOUBT: Duration = Duration::from_secs(2);
/// How many slots are cleared of a lost site's entities before other work has its turn.
const SLICE: usize = 512;

#[derive(Debug, Default)]
pub(super) struct Watch {
    round: Round,
    /// Since when each object has been without a link, in this round and in the one before.
    doubts: HashMap<ObjectId, Time>,
    earlier_doubts: HashMap<ObjectId, Time>,
    /// The links that the world takes to be speaking, or with false to be stale.
    voiced: Vec<(NodeId, bool)>,
    giving_up: Option<GivingUp>,
}

/// A link that has been lost for too long, and the slot at which the removal of its entities goes on.
#[derive(Clone, Copy, Debug)]
struct GivingUp {
    far: NodeId,
    slot: usize,
    due: Time,
}

impl Sites {
    /// Whether some site is linked, and each that is has sent all of its objects.
    pub fn has_far_objects(&self) -> bool {
        let mut linked = self.links.values().filter(|link| link.is_speaking).peekable();
        linked.peek().is_some() && linked.all(|link| link.intake.as_ref().is_some_and(|it| it.incoming.has_whole_world))
    }

    pub(super) fn hear_nodes(
        &mut self,
        world: &mut World,
        replica: Option<&mut Replica>,
        far: NodeId,
        nodes: Vec<NodeId>,
        now: Time,
    ) {
        let Some(link) = self.links.get_mut(&far) else { return };
        if !std::mem::replace(&mut link.is_speaking, true) {
            link.spoke_from = now;
            tell(&mut self.news, News::Linked(link.site.clone()));
        }
        (link.nodes, link.spoke_until) = (nodes, now);
        self.give_voices(world, replica, now);
    }

    fn speakers(&self) -> impl Iterator<Item = (NodeId, bool)> {
        self.links.values().filter(|link| !link.nodes.is_empty()).map(|link| (link.node, link.is_speaking))
    }

    fn give_voices(&mut self, world: &mut World, replica: Option<&mut Replica>, now: Time) {
        self.far_objects.voiced = self.speakers().collect();
        let mut links: Vec<_> = self.links.values().collect();
        // Of two gateways that name a node, the one that has taken over counts.
        links.sort_by_key(|link| (link.is_speaking, link.spoke_from));
        let voices = links.into_iter().flat_map(|link| {
            link.nodes.iter().map(|&node| (node, Voice { through: link.node, is_stale: !link.is_speaking }))
        });
        let far = voices.filter(|(node, _)| !self.delegate.site().contains(node)).take(MOST_FAR_NODES).collect();
        self.delegate.speak_for(world, replica, far, now);
    }

    /// Marks the objects of lost links as stale. Call it in the turn in which a link ends, so that the two never disagree.
    pub(super) fn follow_speakers(&mut self, world: &mut World, replica: Option<&mut Replica>, now: Time) {
        if !self.us.is_active && replica.is_some() {
            return self.far_objects.voiced.clear();
        }
        if self.speakers().eq(self.far_objects.voiced.iter().copied()) {
            return;
        }
        let stopped = self
            .speakers()
            .filter(|&(node, is_speaking)| !is_speaking && self.far_objects.voiced.contains(&(node, true)));
        for site in stopped.filter_map(|(node, _)| self.unless_replaced(node)).collect::<Vec<_>>() {
            tell(&mut self.news, News::Stale(site));
        }
        let before = world.voices().clone();
        self.give_voices(world, replica, now);
        // What a gateway said while another was heeded in its place was not taken, so it must start again.
        for (_, voice) in
            world.voices().iter().filter(|(node, it)| before.contains(*node) && before.of(*node) != it.through)
        {
            self.links.get_mut(&voice.through).filter(|link| link.is_speaking).into_iter().for_each(Link::end_intake);
        }
    }

    pub(super) fn tend_far_objects(&mut self, world: &mut World, replica: Option<&mut Replica>, now: Time) {
        let stands_by = !self.us.is_active && replica.is_some();
        self.follow_speakers(world, replica, now);
        if stands_by {
            return;
        }
        for link in self.links.values_mut() {
            let delay = link.best_exchange().0 / 2;
            link.intake.iter_mut().for_each(|it| it.incoming.beat(world, &mut self.delegate, delay, now));
        }
        if self.far_objects.giving_up.is_none() {
            let lost = self.links.values().find(|link| link.has_timed_out(&self.us.settings, now));
            self.far_objects.giving_up = lost.map(|link| GivingUp { far: link.node, slot: 0, due: now });
        }
        self.sweep(world, now);
        self.delegate.on_time(world, now);
    }

    /// The name of a gateway's site, unless another gateway speaks for that.
    fn unless_replaced(&self, node: NodeId) -> Option<String> {
        let site = &self.links.get(&node)?.site;
        (!self.links.values().any(|link| link.is_speaking && link.site == *site)).then(|| site.clone())
    }

    /// When [`Self::go_on_removing`] is due.
    pub(super) fn next_removal(&self) -> Time {
        self.far_objects.giving_up.map_or(Time::NEVER, |it| it.due).min(self.delegate.next_deadline())
    }

    /// Deals with the next slice of a lost site's objects: first its DIS entities, and then those of its nodes. These
    /// die in a later turn, when the federation has taken our word for the entities.
    pub(super) fn go_on_removing(&mut self, world: &mut World, now: Time) {
        self.delegate.go_on_mourning(world, now);
        let Some(GivingUp { far, slot, .. }) = self.far_objects.giving_up.take() else { return };
        if !self.links.get(&far).is_some_and(|link| link.has_timed_out(&self.us.settings, now)) {
            return;
        }
        let is_theirs = |it: &&Object| it.is_simulated() && world.voices().of(it.keeper()) == far;
        for id in world.objects_in(slot..slot + SLICE).filter(is_theirs).map(Object::id).collect::<Vec<_>>() {
            self.delegate.let_go(world, id, Removal::OwnerLost, now);
        }
        if slot + SLICE < world.slots() {
            self.far_objects.giving_up = Some(GivingUp { far, slot: slot + SLICE, due: now });
        } else {
            self.unless_replaced(far).into_iter().for_each(|site| tell(&mut self.news, News::Lost(site)));
            self.links.entry(far).and_modify(|link| link.nodes.clear());
        }
    }

    /// Removes what has ended, or has been hidden from us, while its link was lost or since it changed hands.
    fn sweep(&mut self, world: &mut World, now: Time) {
        let Watch { round, doubts, earlier_doubts, .. } = &mut self.far_objects;
        let (slots, mut ended, mut offers) = (round.next(world, 0, now), Vec::new(), Vec::new());
        let is_last = slots.end >= world.slots();
        for object in
            world.objects_in(slots).filter(|it| !it.is_derived() && !self.delegate.site().contains(&it.keeper()))
        {
            let (id, keeper) = (object.id(), object.keeper());
            if world.voices().contains(keeper) {
                let lacks = |link: &&Link| {
                    let incoming = link.intake.as_ref().map(|intake| &intake.incoming);
                    link.outgoing.is_some() && incoming.is_some_and(|it| it.has_whole_world && !it.held.contains(&id))
                };
                let Some(link) = self.links.get(&world.voices().of(keeper)).filter(lacks) else { continue };
                let since = *doubts.entry(id).or_insert(earlier_doubts.get(&id).copied().unwrap_or(now));
                // The grant may have been lost with a link.
                offers.extend(
                    (since == now && object.tenures().iter().any(|it| it.epoch > 0)).then_some((link.node, id)),
                );
                // A link that has just fallen silent proves nothing.
                ended.extend((link.confirmed_at >= Some(since + DOUBT)).then_some((id, Removal::OutOfRange)));
            } else if let Some(state) = object.entity_state().filter(|_| object.is_simulated()) {
                // The gateway that heard its simulator has died, and no other has taken over.
                ended.extend(
                    (now.since(object.heard_at()) > Kinematics::from(state).timeout())
                        .then_some((id, Removal::TimedOut)),
                );
            }
        }
        if is_last {
            *earlier_doubts = std::mem::take(doubts);
        }
        offers.into_iter().for_each(|(to, id)| self.restate(world, to, id, now));
        ended.into_iter().for_each(|(id, cause)| self.delegate.let_go(world, id, cause, now));
    }
}
