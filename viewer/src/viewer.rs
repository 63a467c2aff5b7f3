//! The viewer's state from frame to frame, with no window and no clock.

mod controls;
mod opening;

use std::collections::VecDeque;

use glam::{DVec3, Vec2};
use simfed_federation::filter::Filter;
use simfed_federation::geodesy::Geodetic;
use simfed_federation::time::Time;
use simfed_federation::world::ObjectId;

use crate::camera::{Mode, Rig, Subject, View, Viewport};
use crate::models::Library;
use crate::participant::Participant;
use crate::picture::{Layers, Picture, Shot};
use crate::recording::Player;
use crate::scene::Scene;
use crate::source::{Command, Source, Stage, Status};
pub use controls::{Button, Input, KEYS, Key, LAYER_KEYS};
pub use opening::Opening;

const NOTICE_SECONDS: f64 = 8.0;
const MOST_NOTICES: usize = 4;
/// North, east and down. It is always early afternoon where the camera looks.
const TO_SUN: DVec3 = DVec3::new(-0.48, -0.36, -0.8);

#[derive(Debug)]
pub struct Viewer {
    pub source: Source,
    /// For a capture, once it has been indexed.
    pub player: Option<Player>,
    pub participant: Option<Participant>,
    pub library: Library,
    pub rig: Rig,
    pub layers: Layers,
    pub filter: Option<Filter>,
    pub selected: Option<ObjectId>,
    pub hovered: Option<ObjectId>,
    /// Messages for the user, each with the seconds that it has left.
    pub notices: VecDeque<(String, f64)>,
    pub shows_help: bool,
    /// The search box is to get the keyboard.
    pub wants_search: bool,
    pub is_closed: bool,
    /// What the command line asked for, until that has been done.
    pub opening: Option<Opening>,

    /// The latest frame's.
    pub now: Time,
    pub view: View,
    pub picture: Picture,
    /// The height of the ground above the ellipsoid. There is no terrain, so it is taken from what stands on it.
    pub ground: f64,
    pointer: controls::Pointer,
}

impl Viewer {
    pub fn new(source: Source, library: Library, opening: Opening, participant: Option<String>) -> Self {
        let mut rig = Rig::default();
        Self {
            source,
            player: None,
            participant: participant.map(Participant::new),
            library,
            view: rig.view(None, 0.0, Viewport::whole(Vec2::ONE)),
            rig,
            layers: Layers::default(),
            filter: None,
            selected: None,
            hovered: None,
            notices: VecDeque::new(),
            shows_help: false,
            wants_search: false,
            is_closed: false,
            opening: Some(opening),
            now: Time::ZERO,
            picture: Picture::default(),
            ground: 0.0,
            pointer: controls::Pointer::default(),
        }
    }

    /// Makes the frame that comes `seconds` after the last, and then acts on what the user did. The picture refers to
    /// the stage's scene, which must stay locked for as long as it is used.
    pub fn advance(
        &mut self,
        stage: &mut Stage,
        viewport: Viewport,
        seconds: f64,
        inputs: &[Input],
    ) -> anyhow::Result<()> {
        self.take_news(stage, seconds)?;
        self.now = self.source.shared.now();
        if let Some(player) = &mut self.player {
            player.advance(seconds);
            self.now = player.now();
            player.recording.seek(&mut stage.scene, self.now)?;
        }
        let scene = &stage.scene;
        self.open(scene, &viewport);
        self.rig.frame(scene, self.now, &viewport, seconds);
        self.settle_ground(scene, seconds);
        self.view = self.rig.view(self.subject(scene), self.ground, viewport);

        let selected = self.selected.and_then(|id| scene.index_of(id));
        let hidden = selected.filter(|_| self.rig.mode() == Mode::Cockpit);
        let (now, view, layers, ground, sun) = (self.now, &self.view, self.layers, self.ground, self.sun());
        self.picture.compose(&Shot { scene, now, view, layers, ground, sun, selected, hidden }, &mut self.library);
        self.library.ask(|id| self.source.send(Command::Fetch(id)));

        inputs.iter().for_each(|&input| self.take_input(scene, input));
        self.hover(scene);
        if let Some(participant) = &mut self.participant {
            participant.advance(seconds, &self.view);
            participant.flush(|command| self.source.send(command.clone()));
        }
        Ok(())
    }

    fn take_news(&mut self, stage: &mut Stage, seconds: f64) -> anyhow::Result<()> {
        match &stage.status {
            Status::Failed(cause) => anyhow::bail!("{cause}"),
            Status::Retrying(_) => self.library.retry(),
            _ => {}
        }
        if let Some(recording) = stage.recording.take() {
            self.player = Some(Player::new(recording, self.opening.as_ref().and_then(|opening| opening.at)));
        }
        self.notices.retain_mut(|(_, left)| {
            *left -= seconds.min(1.0);
            *left > 0.0
        });
        let failures = stage.models.drain(..).filter_map(|(id, model)| self.library.arrive(id, model).err());
        stage.notices.drain(..).chain(failures.collect::<Vec<_>>()).for_each(|notice| self.tell(notice));
        Ok(())
    }

    pub fn tell(&mut self, notice: String) {
        self.notices.retain(|(other, _)| *other != notice);
        self.notices.push_front((notice, NOTICE_SECONDS));
        self.notices.truncate(MOST_NOTICES);
    }

    /// The selected object, if it has a place.
    pub fn subject(&self, scene: &Scene) -> Option<Subject> {
        let index = scene.index_of(self.selected?)?;
        Some(Subject { pose: scene.pose(index, self.now)?, shape: scene.tracks()[index].shape })
    }

    /// Selects an object or none. A camera that follows the selection moves to it, or lets go.
    pub fn select(&mut self, scene: &Scene, id: Option<ObjectId>) {
        if std::mem::replace(&mut self.selected, id) != id && self.rig.mode().needs_subject() {
            let subject = self.subject(scene);
            self.rig.set_mode(if subject.is_some() { self.rig.mode() } else { Mode::Orbit }, subject);
        }
    }

    pub fn set_camera(&mut self, scene: &Scene, mode: Mode) {
        let subject = self.subject(scene);
        if mode.needs_subject() && subject.is_none() {
            self.tell("Select an entity first".into());
        }
        self.rig.set_mode(mode, subject);
    }

    /// Brings the ground to the vehicle or ship that is nearest to what the camera looks at, but never above that.
    fn settle_ground(&mut self, scene: &Scene, seconds: f64) {
        let (tracks, target) = (scene.tracks(), self.rig.target);
        let selected = self.selected.and_then(|id| scene.index_of(id));
        // The last picture's indexes may have shifted, which at worst picks another entity for one frame.
        let near = self.picture.seen[..self.picture.model_count].iter().map(|seen| seen.index).chain(selected);
        let grounded = near.filter(|&index| tracks.get(index).is_some_and(|track| track.shape.is_grounded()));
        let positions =
            grounded.filter(|&it| scene.carrier(it).is_none()).filter_map(|it| scene.shown_position(it, self.now));
        let nearest = positions.min_by(|a, b| a.distance_squared(target).total_cmp(&b.distance_squared(target)));
        let height = |position| Geodetic::from_ecef(position).height;
        let goal = nearest.map_or(self.ground, height).min(height(target).max(0.0)).clamp(-500.0, 9000.0);
        self.ground += (goal - self.ground) * (1.0 - (-seconds / 0.3).exp());
    }

    /// The direction towards the sun.
    pub fn sun(&self) -> DVec3 {
        Geodetic::from_ecef(self.rig.target).local_to_world() * TO_SUN
    }

    /// The ground grid's finest squares, in metres.
    pub fn grid_spacing(&self) -> f64 {
        let above_ground = Geodetic::from_ecef(self.view.eye).height - self.ground;
        10_f64.powf((self.view.range.max(above_ground) / 6.0).log10().floor().clamp(0.0, 4.0))
    }

    /// The source, the camera, the selection and, in a paused capture, the position.
    pub fn title(&self, scene: &Scene) -> String {
        let selected = self.selected.and_then(|id| scene.entity(id)).map(|it| it.label().escape_debug().to_string());
        let paused = self.player.as_ref().filter(|player| !player.is_playing());
        let paused = paused.map(|player| format!("paused at {}", crate::ui::clock(player.position())));
        let parts = [Some(self.source.name.clone()), Some(self.rig.mode().name().into()), selected, paused];
        parts.into_iter().flatten().chain(["simfed-view".into()]).collect::<Vec<_>>().join(" - ")
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        if let Some(participant) = &mut self.participant {
            participant.leave();
            participant.flush(|command| self.source.send(command.clone()));
        }
    }
}
