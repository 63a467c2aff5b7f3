//! One object of a scene.

use std::borrow::Cow;
use std::time::Duration;

use glam::DVec3;
use simfed_federation::filter::{Filter, Subject};
use simfed_federation::motion::{Convergence, Kinematics, Smoother};
use simfed_federation::schema::Schema;
use simfed_federation::time::Time;
use simfed_federation::world::ObjectId;
use simfed_pdus::dis::{EntityStateView, Force};

use super::{Details, Trail, is_a_place};
use crate::shapes::Shape;

const SMOOTHING: Duration = Duration::from_millis(600);
pub(super) const CONVERGENCE: Convergence = Convergence::Cubic(SMOOTHING);

/// Whose an entity is, which gives its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Friendly,
    Opposing,
    Neutral,
    Other,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::Friendly, Self::Opposing, Self::Neutral, Self::Other];

    /// SISO's forces 1 to 30 take the three sides in turn.
    pub fn of(force: Force) -> Self {
        if (1..=30).contains(&force.0) { Self::ALL[usize::from(force.0 - 1) % 3] } else { Self::Other }
    }

    pub fn name(self) -> &'static str {
        ["friendly", "opposing", "neutral", "other"][self as usize]
    }

    /// In sRGB.
    pub fn colour(self) -> [u8; 3] {
        [[72, 164, 255], [255, 82, 70], [96, 220, 120], [250, 214, 84]][self as usize]
    }
}

/// What a frame needs of every object, however far away.
#[derive(Clone, Copy, Debug)]
pub struct Track {
    /// As last reported.
    pub motion: Kinematics,
    pub true_at: Time,
    pub shape: Shape,
    pub side: Side,
    pub is_destroyed: bool,
    /// Whether the filter shows it.
    pub passes: bool,
    pub(super) is_placed: bool,
    pub(super) has_parent: bool,
    /// It is drawn where its parent puts it.
    pub(super) is_carried: bool,
}

impl Track {
    /// The dead-reckoned position.
    #[inline]
    pub fn position(&self, now: Time) -> DVec3 {
        self.motion.position_after(now.seconds_since(self.true_at))
    }
}

/// The rest of what is known of an object.
#[derive(Clone, Debug)]
pub struct Entity {
    pub id: ObjectId,
    pub heard_at: Time,
    pub trail: Trail,
    pub details: Box<Details>,
    pub(super) true_at: Time,
    /// Always a whole Entity State.
    pub(super) image: Vec<u8>,
    pub(super) smoother: Smoother,
    /// The smoother has yet to take the latest report. Most corrections fade unseen, and are never worked out.
    pub(super) is_behind: bool,
}

impl Entity {
    pub(super) fn new(id: ObjectId, now: Time, state: EntityStateView<'_>, true_at: Time) -> Self {
        let (motion, mut trail) = (Kinematics::from(state), Trail::default());
        trail.extend(true_at, motion.position);
        let (image, smoother) = (state.bytes().to_vec(), Smoother::new(CONVERGENCE, motion, true_at));
        Self { id, heard_at: now, trail, details: Box::default(), true_at, image, smoother, is_behind: false }
    }

    pub(super) fn report(&mut self, now: Time, state: EntityStateView<'_>, true_at: Time) {
        (self.smoother, self.is_behind) = (self.smoother_at(now), true);
        self.trail.extend(true_at, state.location().into());
        state.bytes().clone_into(&mut self.image);
        (self.heard_at, self.true_at) = (now, true_at);
    }

    /// A smoother that has taken the latest report, for `now` and later.
    pub(super) fn smoother_at(&self, now: Time) -> Smoother {
        if now.since(self.heard_at) >= SMOOTHING {
            return Smoother::new(CONVERGENCE, self.state().into(), self.true_at);
        }
        let mut smoother = self.smoother;
        if self.is_behind {
            smoother.update(self.heard_at, self.state().into(), self.true_at);
        }
        smoother
    }

    pub(super) fn track(&self, schema: &Schema, filter: Option<&Filter>) -> Track {
        let (state, details) = (self.state(), &*self.details);
        let motion = Kinematics::from(state);
        let subject = || Subject {
            schema: Some(schema),
            class: Some(details.class()),
            values: Some(details),
            ..Subject::of_pdu(state.pdu(), None)
        };
        Track {
            motion,
            true_at: self.true_at,
            shape: if details.participant.is_some() { Shape::Avatar } else { Shape::of(state.entity_type()) },
            side: Side::of(state.force()),
            is_destroyed: state.appearance().damage() == 3,
            passes: filter.is_none_or(|filter| filter.evaluate(&subject()) == Some(true)),
            is_placed: is_a_place(motion.position),
            has_parent: details.parent().is_some(),
            is_carried: details.mount.is_some() && !details.is_abstract,
        }
    }

    pub fn state(&self) -> EntityStateView<'_> {
        EntityStateView::new(&self.image).expect("only Entity States are kept")
    }

    /// What to call it: a participant's name, its marking, its name, or else its id.
    pub fn label(&self) -> Cow<'_, str> {
        let marking = self.state().marking();
        match (&self.details.participant, marking.text().trim(), &self.details.name) {
            (Some(name), ..) | (_, "", Some(name)) => name.into(),
            (_, "", None) if self.details.is_entity => self.state().entity_id().to_string().into(),
            (_, "", None) => format!("{} {}", self.details.class_name, self.id.serial).into(),
            (_, marking, _) => marking.to_owned().into(),
        }
    }
}
