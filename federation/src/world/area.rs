//! Interest by area: which entities are near a federate, when that may next change, and which groups carry them.
//!
//! Nothing is polled. An entity that lies some way from the edge of an area cannot cross it before either it or the
//! centre has gone half that way, so it is judged again only then.

use std::collections::BTreeSet;
use std::time::Duration;

use glam::DVec3;

use super::ids::ObjectId;
use super::member::{Member, Seat};
use super::object::Object;
use super::store::Store;
use super::{What, World};
use crate::deadlines::Deadlines;
use crate::motion::Kinematics;
use crate::time::Time;
use crate::{cells, rpr};

/// An entity leaves at this multiple of the distance at which it enters.
const HYSTERESIS: f64 = 1.05;
/// Dead reckoning is followed in steps of at least this.
const STEP: Duration = Duration::from_millis(20);
/// How far an entity may be from where its last update put it: 5 s at 400 m/s.
const TRAVEL: f64 = 2000.0;
/// The groups are worked out again once the centre has moved this far.
const SLACK: f64 = 1000.0;
/// A group is left only when its cell is this much further than it was joined at.
const LINGER: f64 = 2000.0;
/// Greater distances from the edge count as this, so a jump of the centre by this much has everything judged again.
const FAR: f64 = 1e6;
/// The odometer starts again here, well before its readings would overflow as [`Time`]s.
const ODOMETER_LIMIT: f64 = 1e11;

/// The part of the world that a federate wants to hear about: a ball.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub centre: Centre,
    /// In metres. One that is negative or not a number counts as 0.
    pub radius: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Centre {
    /// A world position. One that is not finite has nothing near it.
    Place(DVec3),
    /// An entity, as dead reckoning moves it. Nothing is near until it is known, and the area stays where it ends.
    Focus(ObjectId),
}

impl Area {
    pub fn around(place: DVec3, radius: f64) -> Self {
        Self { centre: Centre::Place(place), radius }
    }

    pub fn following(focus: ObjectId, radius: f64) -> Self {
        Self { centre: Centre::Focus(focus), radius }
    }
}

/// One federate's area, and when to judge each entity again.
#[derive(Debug)]
pub(super) struct Watch {
    area: Area,
    now: Time,
    centre: Option<DVec3>,
    /// How far the edge has moved in all, in metres.
    odometer: f64,
    /// By slot, when the entity itself may have gone half way to the edge.
    by_time: Deadlines,
    /// By slot, the odometer's reading when the edge may have gone half way to the entity.
    by_odometer: Deadlines,
    /// When the focus may have brought the odometer to the first of those.
    focus_due: Time,
    /// The version of the focus that this was worked out from.
    focus_version: Option<u64>,
    cover: Option<Cover>,
}

/// The groups that serve an area while its centre stays near `anchor`.
#[derive(Debug)]
struct Cover {
    anchor: DVec3,
    radius: f64,
    pool: u16,
    groups: Option<BTreeSet<u16>>,
}

/// An odometer's reading in the form that [`Deadlines`] takes, whose grain then is a metre.
fn reading(metres: f64) -> Time {
    Time::from_nanos((metres * 1e7) as i64)
}

/// An entity's position at an instant, and bounds on how it goes on from there.
struct Course {
    position: DVec3,
    speed: f64,
    acceleration: f64,
}

impl Course {
    #[inline]
    fn of(object: &Object, now: Time) -> Option<Self> {
        let motion = Kinematics::from(object.entity_state()?);
        let elapsed = now.seconds_since(object.valid_at).max(0.0);
        let moves = !motion.is_stationary();
        let acceleration = if moves && motion.algorithm.accelerates() { motion.acceleration.length() } else { 0.0 };
        let speed = if moves { motion.velocity.length() + acceleration * elapsed } else { 0.0 };
        // Rates that are not numbers leave the entity where it was reported.
        let reckoned = Self { position: motion.position_after(elapsed), speed, acceleration };
        let reported = Self { position: motion.position, speed: 0.0, acceleration: 0.0 };
        [reckoned, reported].into_iter().find(|course| course.position.is_finite())
    }

    /// The earliest that it can have gone so far.
    #[inline]
    fn time_to_go(&self, metres: f64, now: Time) -> Time {
        let seconds = 2.0 * metres / (self.speed + (self.speed.powi(2) + 2.0 * self.acceleration * metres).sqrt());
        Duration::try_from_secs_f64(seconds).map_or(Time::NEVER, |wait| now + wait.max(STEP))
    }
}

impl Watch {
    fn new(area: Area, now: Time) -> Self {
        let (by_time, by_odometer) = Default::default();
        Self {
            area,
            now,
            centre: None,
            odometer: 0.0,
            by_time,
            by_odometer,
            focus_due: Time::NEVER,
            focus_version: None,
            cover: None,
        }
    }

    fn change(&mut self, area: Area) {
        if area.radius != self.area.radius {
            self.odometer += ((area.radius - self.area.radius).abs() * HYSTERESIS).min(FAR);
        }
        if matches!(area.centre, Centre::Focus(_)) && area.centre != self.area.centre {
            self.move_to(None);
        }
        self.area = area;
    }

    fn move_to(&mut self, centre: Option<DVec3>) {
        self.odometer += match (self.centre, centre) {
            (Some(old), Some(new)) => old.distance(new).min(FAR),
            (None, None) => 0.0,
            _ => FAR,
        };
        self.centre = centre;
    }

    /// Brings the centre up to `now`, and returns the focus's course if there is one.
    fn follow(&mut self, store: &Store, now: Time) -> Option<Course> {
        self.now = self.now.max(now);
        match self.area.centre {
            Centre::Place(place) => {
                self.move_to(place.is_finite().then_some(place));
                None
            }
            Centre::Focus(id) => Course::of(store.by_id(id)?, self.now).inspect(|it| self.move_to(Some(it.position))),
        }
    }

    /// Whether an object is in the area, given whether it was. It also notes when to ask again.
    #[inline]
    pub fn holds(&mut self, object: &Object, was_in: bool) -> bool {
        let slot = object.slot();
        if !object.is_entity() {
            return true;
        }
        // Only an update can give it a position.
        let Some(course) = Course::of(object, self.now) else { return false };
        let (is_in, gap) = self.centre.map_or((false, FAR), |centre| {
            let (distance, entry) = (centre.distance(course.position), self.area.radius + f64::from(object.nimbus));
            let is_in = distance <= entry || (was_in && distance <= entry * HYSTERESIS);
            (is_in, if is_in { entry * HYSTERESIS - distance } else { distance - entry })
        });
        let half_way = (gap.min(FAR) / 2.0).max(0.1);
        self.by_time.set(slot, course.time_to_go(half_way, self.now));
        self.by_odometer.set(slot, reading(self.odometer + half_way));
        is_in
    }

    pub fn contains(&self, place: DVec3) -> bool {
        self.centre.is_some_and(|centre| centre.distance(place) <= self.area.radius)
    }

    /// The slots of the entities that may have crossed the edge with no update. Many come a part at a time.
    pub fn take_due(&mut self) -> impl Iterator<Item = usize> + use<> {
        self.by_time.take_due(self.now).into_iter().chain(self.by_odometer.take_due(reading(self.odometer)))
    }

    /// Works out when the focus next needs looking at, once the entities have been judged.
    pub fn plan(&mut self, store: &Store) {
        let (course, next) = (self.follow(store, self.now), self.by_odometer.next());
        let metres = next.seconds_since(reading(self.odometer)) / reading(1.0).seconds_since(Time::ZERO);
        self.focus_version = self.focus(store).map(Object::version);
        self.focus_due = match course {
            _ if metres <= 0.0 => self.now,
            Some(course) if next != Time::NEVER => course.time_to_go(metres, self.now),
            _ => Time::NEVER,
        };
    }

    fn focus<'a>(&self, store: &'a Store) -> Option<&'a Object> {
        let Centre::Focus(id) = self.area.centre else { return None };
        store.by_id(id)
    }

    fn next_deadline(&self, store: &Store) -> Time {
        // A federate may move its own focus after it has read.
        let has_changed = self.focus(store).map(Object::version) != self.focus_version;
        if has_changed { self.now } else { self.by_time.next().min(self.focus_due) }
    }

    fn groups(&mut self, store: &Store, pool: u16, now: Time) -> Option<&BTreeSet<u16>> {
        static NONE: BTreeSet<u16> = BTreeSet::new();
        if self.follow(store, now).is_none() && matches!(self.area.centre, Centre::Focus(_)) {
            // It could be in any cell.
            self.cover = None;
            return None;
        }
        let (Some(centre), radius) = (self.centre, self.area.radius) else { return Some(&NONE) };
        self.cover.take_if(|cover| cover.pool != pool);
        if self.cover.as_ref().is_none_or(|cover| cover.radius != radius || cover.anchor.distance(centre) > SLACK) {
            let exit = (radius + f64::from(cells::LARGEST_NIMBUS_IN_A_CELL)) * HYSTERESIS;
            let reach = exit + f64::from(cells::STRIDE) + TRAVEL + SLACK;
            let mut groups = cells::groups_within(centre, reach, pool);
            if let (Some(groups), Some(old)) = (&mut groups, self.cover.take().and_then(|cover| cover.groups)) {
                let near = cells::groups_within(centre, reach + LINGER, pool);
                groups.extend(old.into_iter().filter(|group| near.as_ref().is_none_or(|near| near.contains(group))));
            }
            self.cover = Some(Cover { anchor: centre, radius, pool, groups });
        }
        self.cover.as_ref()?.groups.as_ref()
    }
}

impl World {
    /// Narrows the federate's subscriptions to the entities within an area's radius plus their nimbus, or widens them.
    ///
    /// Entities enter and leave at the next [`World::read`], and as [`World::on_time`] moves them. Objects that are not
    /// entities stay in scope, and so does what the federate owns a part of. A Fire or Detonation is heard if it
    /// happens in the area, or its shooter or target is in scope. Other interactions are heard everywhere.
    ///
    /// Moving an area costs only as much as there is near its edge, so it may be done in every frame.
    pub fn set_area(&mut self, member: Member, area: Option<Area>) {
        let (area, now) = (area.map(|area| Area { radius: area.radius.max(0.0), ..area }), self.now);
        let progress = &mut self.seat_mut(member).progress;
        match (&mut progress.watch, area) {
            (Some(watch), Some(area)) => {
                watch.change(area);
                watch.focus_due = watch.now;
            }
            (None, None) => {}
            (watch, area) => (*watch, progress.review) = (area.map(|area| Box::new(Watch::new(area, now))), true),
        }
    }

    /// The groups of a pool that carry every entity which a federate of this node could have in scope, for
    /// [`Replica::set_groups`](crate::replication::Replica::set_groups). It is cheap to call in every turn.
    ///
    /// `None` stands for all: when no federate has an area, one subscribes to objects without one, or a focus is
    /// not known.
    pub fn groups_wanted(&mut self, pool: u16, now: Time) -> Option<BTreeSet<u16>> {
        let mut wanted: Option<BTreeSet<u16>> = None;
        for Seat { interest, progress, .. } in self.seats.iter_mut().flatten() {
            if let Some(watch) = &mut progress.watch {
                wanted.get_or_insert_default().extend(watch.groups(&self.store, pool, now)?);
            } else if interest.classes.iter().any(|it| self.schema.is_a(it.class, rpr::class::OBJECT_ROOT)) {
                return None;
            }
        }
        wanted
    }

    fn watches(&self) -> impl Iterator<Item = &Watch> {
        self.readers.iter().filter_map(|&reader| self.seat(reader).progress.watch.as_deref())
    }

    pub(crate) fn is_focus(&self, id: ObjectId) -> bool {
        self.watches().any(|watch| watch.area.centre == Centre::Focus(id))
    }

    pub(super) fn next_crossing(&self) -> Time {
        self.watches().map(|watch| watch.next_deadline(&self.store)).fold(Time::NEVER, Time::min)
    }

    /// Takes a federate's watch for a read, brought up to the latest time known.
    #[inline]
    pub(super) fn take_watch(&mut self, member: Member) -> Option<Box<Watch>> {
        let mut watch = self.seat_mut(member).progress.watch.take()?;
        let arrivals =
            self.journal.changes[self.seat(member).progress.read..].iter().filter_map(|change| match change.what {
                What::Update { slot, .. } | What::Description { slot } => Some(self.store.at(slot).heard_at),
                _ => None,
            });
        if watch.odometer > ODOMETER_LIMIT {
            *watch = Watch { centre: watch.centre, ..Watch::new(watch.area, watch.now) };
            self.seats[member.0].iter_mut().for_each(|seat| seat.progress.review = true);
        }
        watch.follow(&self.store, arrivals.fold(self.now, Time::max));
        Some(watch)
    }
}
