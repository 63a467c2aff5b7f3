//! A site's end of its links to other sites, as far as the world is concerned.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use simfed_pdus::native::{self, Bytes, Gone, Record};

use super::classes::Classes;
use super::happening::{Happening, Turn};
use super::merging::{ends, owned};
use super::succession::{Estate, Tombstone};
use super::{Rejection, Replica, records};
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::Module;
use crate::time::Time;
use crate::world::{
    Member, NodeId, Object, ObjectId, Origin, Owner, Removal, Unmerged, Voices, What, World, has_died, tenures_in,
};

/// What no living node answers for is claimed after this. Nodes of the site's federation usually come first.
const CLAIM_AFTER: Duration = Duration::from_secs(1);

/// What became of a record from another site.
#[derive(Clone, Debug, PartialEq)]
pub enum Merging {
    /// It was applied, or came too late to matter.
    Done,
    /// Its object has ended here, which its source must be told, with this tag.
    Ended(Gone<'static>, bytes::Bytes),
    Rejected(Rejection),
    /// Its classes contradict ours.
    Conflict(String),
}

/// The federate that speaks for its whole site to other sites, and for them in its own world.
///
/// It takes each far gateway's records in the order in which they were made, and none may be missing. It merges them
/// by the rules of the native protocol, and a [`Replica`] of the same world then passes them on to the federation.
#[derive(Debug)]
pub struct Delegate {
    member: Member,
    /// The living nodes of this site.
    site: BTreeSet<NodeId>,
    /// Records get their versions on arrival, so those of all links compare.
    version: u64,
    turn: Turn,
    estate: Estate,
    classes: Classes,
    claims: VecDeque<(Time, ObjectId)>,
}

impl Delegate {
    pub fn new(world: &mut World) -> Self {
        Self {
            member: world.join("sites"),
            site: BTreeSet::from([world.node()]),
            version: 0,
            turn: Turn::default(),
            estate: Estate::default(),
            classes: Classes::new(world),
            claims: VecDeque::new(),
        }
    }

    /// The living nodes of this site.
    #[inline]
    pub fn site(&self) -> &BTreeSet<NodeId> {
        &self.site
    }

    /// Follows the federation's membership, and says whether it has changed.
    pub fn follow(&mut self, replica: &Replica) -> bool {
        let is_same = replica.peers().map(|it| it.node).eq(self.site.iter().copied().filter(|&it| it != replica.node));
        if !is_same {
            self.site = replica.peers().map(|peer| peer.node).chain([replica.node]).collect();
        }
        !is_same
    }

    /// Whether a node of this site answers for any of the object.
    #[inline]
    pub fn has_part_in(&self, object: &Object) -> bool {
        object.nodes().any(|node| self.site.contains(&node))
    }

    /// Hands over what has happened at this site, each with its user tag, and the end of any object.
    #[inline]
    pub fn read(&mut self, world: &mut World, now: Time, mut take: impl FnMut(&Self, &World, Happening<'_>, &[u8])) {
        self.turn.begin();
        let member = self.member;
        world.read_changes(member, |world, change, content| {
            if change.through == self.member && !matches!(change.what, What::Removal { .. }) {
                return;
            }
            let Some(happening) = self.turn.happening(world, change, content) else { return };
            if let Happening::Removed(object, Removal::Deleted, _) = happening
                && !object.is_simulated()
            {
                let Gone { tenure, cause, .. } = records::gone(object, Removal::Deleted, &[]);
                self.estate.bury(object.id(), Tombstone { node: NodeId::NONE, version: 0, tenure, cause }, now);
            }
            take(self, world, happening, world.tag_of(change));
        });
    }

    /// The classes that this site has added since the last call, as the JSON of a Module record.
    #[inline]
    pub fn take_new_classes(&mut self, world: &World) -> Option<String> {
        self.classes.take_additions(world)
    }

    /// All that the world has beyond the built-in classes, in the same form.
    pub fn all_classes(world: &World) -> Option<String> {
        Classes::all_additions(world)
    }

    /// Says which nodes of other sites are alive, and through which far gateway each is heard.
    pub fn speak_for(&mut self, world: &mut World, replica: Option<&mut Replica>, far: Voices, now: Time) {
        if let Some(replica) = replica {
            replica.is_delegate = true;
            return replica.speak_for(world, far, now);
        }
        for node in world.set_voices(far) {
            self.estate.begin_mourning(node);
            self.go_on_mourning(world, now);
        }
    }

    /// When [`Self::go_on_mourning`] is due.
    pub fn next_deadline(&self) -> Time {
        self.estate.next_deadline()
    }

    /// Deals with the next slice of what dead nodes had a part in.
    pub fn go_on_mourning(&mut self, world: &mut World, now: Time) {
        let slots = self.estate.mourn_next(world, self.member, &liveness(&self.site, world), now);
        slots.into_iter().for_each(|slot| self.notice_vacancies(world, slot, now));
    }

    /// Leaves the other sites to another gateway of the federation.
    pub fn stand_by(&mut self, world: &mut World, replica: &mut Replica, now: Time) {
        replica.is_delegate = false;
        replica.stop_speaking(world, now);
    }

    /// Removes an object that no link brings any more.
    pub fn let_go(&mut self, world: &mut World, id: ObjectId, cause: Removal, now: Time) {
        if let Some(slot) = world.object(id).map(Object::slot) {
            world.remove(self.member, slot, cause, now);
        }
    }

    /// Takes custody of what the dead have left. Call it a few times a second.
    pub fn on_time(&mut self, world: &mut World, now: Time) {
        while let Some((_, id)) = self.claims.pop_front_if(|(at, _)| *at <= now) {
            world.take_custody(id, now);
        }
    }

    /// Applies a record from the gateway `source`, whose times are `offset` nanoseconds behind ours.
    #[inline]
    pub fn merge(&mut self, world: &mut World, source: NodeId, offset: i64, record: Record<'_>, now: Time) -> Merging {
        if !record.has_sound_pdus() {
            return Merging::Rejected(Rejection::Malformed);
        }
        self.version += 1;
        let (through, version) = (self.member, self.version);
        let origin =
            |time: i64| Origin { through, node: source, time: Time::from_nanos(time.saturating_add(offset)), now };
        let author = match &record {
            Record::Entity(native::Entity { on_behalf, .. })
            | Record::Interaction(native::Interaction { on_behalf, .. })
            | Record::Dis(native::Dis { on_behalf, .. }) => on_behalf.or(source),
            _ => source,
        };
        // For a moment two gateways of a site may both speak for it, and only one is heeded.
        if self.site.contains(&author) || (world.voices().contains(author) && world.voices().of(author) != source) {
            return Merging::Rejected(Rejection::Duplicate);
        }
        let merged = world.with_tag(records::tag_of(&record), |world| {
            match record {
                Record::Update(it) => {
                    world.merge_update(origin(it.time), &native::Update { version, ..it }, it.is_event)?
                }
                Record::Entity(it) => _ = world.merge_entity(origin(it.time), &native::Entity { version, ..it })?,
                Record::Object(it) => {
                    return self.merge_object(world, origin(it.time), &native::Object { version, ..it });
                }
                Record::Gone(it) => self.merge_gone(world, source, &Gone { version, ..it }, now)?,
                Record::Interaction(it) => world.merge_interaction(origin(it.time), &it),
                Record::Dis(it) => world.merge_dis(origin(it.time), &it),
                Record::Negotiation(it) => world.merge_negotiation(through, owned(it), now),
                Record::Module(it) => return Ok(self.merge_classes(world, &it)),
                _ => {}
            }
            Ok(Merging::Done)
        });
        merged.unwrap_or_else(|unmerged| match unmerged {
            // An owner that has not yet learnt of its loss, or an object that follows whole.
            Unmerged::Incomplete => Merging::Done,
            Unmerged::Refused => Merging::Rejected(Rejection::NoRoom),
            Unmerged::Forbidden => Merging::Rejected(Rejection::Forbidden),
        })
    }

    fn merge_classes(&mut self, world: &mut World, record: &native::Module<'_>) -> Merging {
        let Ok(module) = serde_json::from_str::<Module>(record.json) else {
            return Merging::Rejected(Rejection::Malformed);
        };
        self.classes.merge(world, module).map_or_else(|it| Merging::Conflict(it.to_string()), |()| Merging::Done)
    }

    fn merge_object(
        &mut self,
        world: &mut World,
        origin: Origin,
        record: &native::Object<'_>,
    ) -> Result<Merging, Unmerged> {
        let (id, tenures) = (record.object, tenures_in(record));
        let right = tenures.of(PRIVILEGE_TO_DELETE);
        if world.object(id).is_none() {
            let gone = |tenure, cause| Gone { object: id, version: 0, tenure, cause, tag: Bytes(&[]) };
            if let Some(proof) = world.deletions.proof_against(record) {
                return Ok(Merging::Ended(gone(Some(super::inquiry::FOR_GOOD), Removal::Deleted), proof.clone()));
            }
            if let Some(Tombstone { tenure, cause, .. }) = self.estate.ending(id, right, record.succession) {
                return Ok(Merging::Ended(gone(tenure, cause), Default::default()));
            }
            let is_a_party = |owner: Owner| {
                let node = owner.node(record.speaker.node);
                world.voices().of(node) == origin.node || (self.site.contains(&node) && !owner.is_simulator())
            };
            if !tenures.iter().any(|it| is_a_party(it.owner))
                || has_died(record.succession, right, &liveness(&self.site, world))
            {
                return Ok(Merging::Done);
            }
        }
        let merged = world.merge_object(origin, record, &liveness(&self.site, world))?;
        self.notice_vacancies(world, merged.slot, origin.now);
        Ok(Merging::Done)
    }

    fn merge_gone(&mut self, world: &mut World, source: NodeId, gone: &Gone<'_>, now: Time) -> Result<(), Unmerged> {
        let Gone { object: id, tenure, cause, .. } = *gone;
        if let Some(object) = world.object(id) {
            if !ends(world, object, source, gone) {
                return Ok(());
            }
            if !world.admits_ending(object, source) {
                return Err(Unmerged::Forbidden);
            }
            world.remove(self.member, object.slot(), cause, now);
        }
        // Word of the object from a third site may still be on its way.
        if tenure.is_some_and(|it| !it.owner.is_simulator()) {
            self.estate.bury(id, Tombstone { node: source, version: 0, tenure, cause }, now);
        }
        Ok(())
    }

    fn notice_vacancies(&mut self, world: &World, slot: usize, now: Time) {
        let vacant = world.object_at(slot).filter(|object| object.tenures().has_vacancy());
        self.claims.extend(vacant.map(|object| (now + CLAIM_AFTER, object.id())));
    }
}

fn liveness<'a>(site: &'a BTreeSet<NodeId>, world: &World) -> impl Fn(NodeId) -> bool + use<'a> {
    let far = world.voices().clone();
    move |node| site.contains(&node) || far.contains(node)
}
