//! The four cameras, and how the user moves them.

use glam::{DQuat, DVec2, DVec3, Vec2};
use simfed_federation::geodesy::{Attitude, Euler, Geodetic};
use simfed_federation::motion::Pose;
use simfed_federation::time::Time;

use super::{View, Viewport, framing};
use crate::scene::Scene;
use crate::shapes::Shape;

const NEAREST: f64 = 3.0;
pub(super) const FURTHEST: f64 = 2e8;
const DEGREES_PER_POINT: f64 = 0.25;
/// The seconds in which the automatic camera makes most of a move.
const EASING: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Turns about a place
    #[default]
    Orbit,
    /// Chases the selected entity
    Follow,
    /// Looks out from the selected entity
    Cockpit,
    /// Looks straight down, with north up
    TopDown,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Orbit, Self::Follow, Self::Cockpit, Self::TopDown];

    pub fn name(self) -> &'static str {
        ["Orbit", "Follow", "Cockpit", "Top-down"][self as usize]
    }

    pub fn needs_subject(self) -> bool {
        matches!(self, Self::Follow | Self::Cockpit)
    }
}

/// The entity that a camera follows or sits in.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub pose: Pose,
    pub shape: Shape,
}

impl Subject {
    fn heading(&self) -> f64 {
        let place = Geodetic::from_ecef(self.pose.position);
        Attitude::from_euler(Euler::from_rotation(self.pose.rotation), &place).heading
    }
}

/// A camera on an arm.
#[derive(Clone, Copy, Debug)]
pub struct Rig {
    mode: Mode,
    pub target: DVec3,
    /// Degrees clockwise from north, or from the subject's nose.
    pub heading: f64,
    /// Degrees below the horizon.
    pub tilt: f64,
    pub distance: f64,
    /// It keeps the action in view, until the user takes over.
    pub is_automatic: bool,
    has_framed: bool,
    subject_heading: f64,
}

impl Default for Rig {
    fn default() -> Self {
        Self {
            mode: Mode::Orbit,
            target: Geodetic { latitude: 25.0, longitude: -30.0, height: 0.0 }.to_ecef(),
            heading: 0.0,
            tilt: 90.0,
            distance: 1.6e7,
            is_automatic: true,
            has_framed: false,
            subject_heading: 0.0,
        }
    }
}

impl Rig {
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Changes cameras, unless the new one needs a subject and there is none.
    pub fn set_mode(&mut self, mode: Mode, subject: Option<Subject>) {
        match (mode, subject) {
            (Mode::Follow, Some(subject)) => {
                self.approach(subject);
                (self.heading, self.tilt) = (25.0, 14.0);
            }
            (Mode::Cockpit, Some(subject)) => {
                self.approach(subject);
                (self.heading, self.tilt) = (0.0, 0.0);
            }
            (Mode::Follow | Mode::Cockpit, None) => return,
            _ if self.mode.needs_subject() => {
                (self.heading, self.tilt) = (self.heading + self.subject_heading, self.tilt.max(14.0));
            }
            _ => {}
        }
        self.mode = mode;
    }

    /// Goes close to an entity.
    pub fn approach(&mut self, subject: Subject) {
        self.look_at(subject.pose.position);
        (self.distance, self.tilt) = (f64::from(subject.shape.length()) * 3.5, self.tilt.min(25.0));
    }

    pub fn look_at(&mut self, target: DVec3) {
        (self.target, self.is_automatic) = (target, false);
    }

    /// Hands the camera back to the viewer.
    pub fn frame_all(&mut self) {
        if self.mode.needs_subject() {
            self.set_mode(Mode::Orbit, None);
        }
        self.is_automatic = true;
    }

    /// Turns, as by a drag of so many points.
    pub fn turn(&mut self, drag: Vec2) {
        let turn = drag.as_dvec2() * DEGREES_PER_POINT;
        let (turn, highest) = if self.mode == Mode::Cockpit { (-turn, -85.0) } else { (turn, -30.0) };
        (self.heading, self.tilt) = ((self.heading + turn.x) % 360.0, (self.tilt + turn.y).clamp(highest, 90.0));
        self.is_automatic = false;
    }

    /// Slides the ground along with a drag of so many points.
    pub fn pan(&mut self, drag: Vec2, viewport: &Viewport) {
        if self.mode.needs_subject() {
            self.set_mode(Mode::Orbit, None);
        }
        let (place, (heading, tilt)) = (Geodetic::from_ecef(self.target), self.angles());
        let metres = drag.as_dvec2() * (self.distance.min(2e7) / viewport.focal());
        let ahead_and_right = DVec2::new(metres.y / tilt.to_radians().sin().max(0.3), -metres.x);
        let step = DVec2::from_angle(heading.to_radians()).rotate(ahead_and_right).extend(0.0);
        let moved = Geodetic::from_ecef(self.target + place.local_to_world() * step);
        self.look_at(Geodetic { height: place.height, ..moved }.to_ecef());
    }

    /// Multiplies the distance. The place under the pointer, if one is given, stays about where it is.
    pub fn zoom(&mut self, factor: f64, towards: Option<DVec3>) {
        let distance = (self.distance * factor).clamp(NEAREST, FURTHEST);
        let towards = towards.filter(|it| !self.mode.needs_subject() && it.distance(self.target) < 3.0 * self.distance);
        if let Some(towards) = towards {
            let share = 1.0 - distance / self.distance;
            let [from, to] = [self.target, towards].map(|it| Geodetic::from_ecef(it).height);
            let height = from + (to - from) * share.max(0.0);
            self.target = Geodetic { height, ..Geodetic::from_ecef(self.target.lerp(towards, share)) }.to_ecef();
        }
        (self.distance, self.is_automatic) = (distance, false);
    }

    /// Moves the automatic camera on by so many seconds. It arrives at once the first time.
    pub fn frame(&mut self, scene: &Scene, now: Time, viewport: &Viewport, seconds: f64) {
        if !self.is_automatic {
            return;
        }
        let (heading, tilt) = self.angles();
        let tilt = (self.mode == Mode::TopDown).then_some(tilt);
        let Some(goal) = framing::fit(scene, now, viewport, heading, tilt) else { return };
        let share = if self.has_framed { 1.0 - (-seconds / EASING).exp() } else { 1.0 };
        let [from, to] = [self.target, goal.target].map(|it| Geodetic::from_ecef(it).height);
        let height = from + (to - from) * share;
        self.target = Geodetic { height, ..Geodetic::from_ecef(self.target.lerp(goal.target, share)) }.to_ecef();
        self.distance *= (goal.distance / self.distance).powf(share);
        self.tilt += (goal.tilt - self.tilt) * share;
        self.has_framed = true;
    }

    fn angles(&self) -> (f64, f64) {
        match self.mode {
            Mode::Orbit => (self.heading, self.tilt),
            Mode::Follow | Mode::Cockpit => (self.heading + self.subject_heading, self.tilt),
            Mode::TopDown => (0.0, 90.0),
        }
    }

    /// The camera of this frame, which stays above the `ground` height. With its subject gone, it stays where it was.
    pub fn view(&mut self, subject: Option<Subject>, ground: f64, viewport: Viewport) -> View {
        if let Some(subject) = subject.filter(|_| self.mode.needs_subject()) {
            (self.target, self.subject_heading) = (subject.pose.position, subject.heading());
            if self.mode == Mode::Cockpit {
                let eye = subject.pose.position + subject.pose.rotation * subject.shape.cockpit().as_dvec3();
                return View::new(eye, subject.pose.rotation * looking(self.heading, self.tilt), 500.0, viewport);
            }
        }
        let (heading, tilt) = self.angles();
        let rotation = Geodetic::from_ecef(self.target).local_to_world() * looking(heading, tilt);
        let eye = self.target - rotation * DVec3::X * self.distance;
        let place = Geodetic::from_ecef(eye);
        let eye = if place.height < ground + 1.0 { Geodetic { height: ground + 1.0, ..place }.to_ecef() } else { eye };
        View::new(eye, rotation, self.distance, viewport)
    }
}

pub(super) fn looking(heading: f64, tilt: f64) -> DQuat {
    Euler { psi: heading.to_radians(), theta: -tilt.to_radians(), phi: 0.0 }.to_rotation()
}
