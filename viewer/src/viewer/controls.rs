//! What the mouse and the keys do.

use glam::Vec2;
use simfed_federation::geodesy::Geodetic;
use simfed_federation::world::ObjectId;

use super::Viewer;
use crate::camera::Mode;
use crate::picture::Layer;
use crate::recording::Player;
use crate::scene::Scene;

/// A press that moves further than this many points is a drag.
const CLICK_SLACK: f32 = 4.0;
const ZOOM_STEP: f64 = 1.2;
const STEP_SECONDS: f64 = 0.1;
const SKIP_SECONDS: f64 = 10.0;

/// Each layer with its key and its name.
pub const LAYER_KEYS: [(Layer, char, &str); 7] = [
    (Layer::Labels, 'l', "Labels"),
    (Layer::Trails, 't', "Trails"),
    (Layer::DropLines, 'd', "Drop lines"),
    (Layer::Grid, 'g', "Grid"),
    (Layer::Reckoning, 'r', "Dead reckoning"),
    (Layer::Enlargement, 'e', "Enlarge"),
    (Layer::Panels, 'p', "Panels"),
];

/// The help: headings, each with its keys and what they do.
pub const KEYS: [(&str, &[(&str, &str)]); 4] = [
    (
        "Camera",
        &[
            ("Drag", "Turn"),
            ("Right-drag", "Pan"),
            ("Wheel, + -", "Zoom"),
            ("1 2 3 4", "Orbit, follow, cockpit, top-down"),
            ("A", "Frame all the action"),
            ("Enter", "Go to the selected entity"),
        ],
    ),
    (
        "Entities",
        &[
            ("Click", "Select"),
            ("N, Shift+N", "Select the next or the previous"),
            ("Esc", "Select nothing"),
            ("/", "Search"),
            ("Drag the selected", "Take it over and move it, as a participant"),
        ],
    ),
    (
        "Captures",
        &[
            ("Space", "Play or pause"),
            ("[ ]", "Slower, faster"),
            (", .", "Step 0.1 s"),
            ("Left, Right", "Skip 10 s"),
            ("Page Up, Down", "Previous or next event"),
            ("Home, End", "Go to the start or the end"),
        ],
    ),
    (
        "Display",
        &[
            ("L T D G", "Labels, trails, drop lines, grid"),
            ("R", "Reported against extrapolated positions"),
            ("E", "Enlarge far models"),
            ("P", "Panels"),
            ("? or F1", "This help"),
            ("Shift+Q", "Quit"),
        ],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Button {
    Left,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Text(char),
    Enter,
    Escape,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

/// Something that the user did to the scene, and not to a panel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    /// The pointer has moved. If it is covered, it is over a panel.
    Moved {
        to: Vec2,
        is_covered: bool,
    },
    Pressed(Button),
    Released,
    /// Notches of the wheel, away from the user.
    Scrolled(f32),
    Key(Key),
}

#[derive(Clone, Copy, Debug)]
struct Press {
    button: Button,
    at: Vec2,
    on: Option<ObjectId>,
    is_drag: bool,
}

#[derive(Debug, Default)]
pub(super) struct Pointer {
    at: Vec2,
    is_on_scene: bool,
    press: Option<Press>,
}

impl Viewer {
    pub(super) fn take_input(&mut self, scene: &Scene, input: Input) {
        match input {
            Input::Moved { to, is_covered } => {
                self.drag(scene, to);
                (self.pointer.at, self.pointer.is_on_scene) = (to, !is_covered);
            }
            Input::Pressed(button) if self.pointer.is_on_scene && self.pointer.press.is_none() => {
                self.hover(scene);
                let on = self.hovered.filter(|_| button == Button::Left);
                self.pointer.press = Some(Press { button, at: self.pointer.at, on, is_drag: false });
                self.participant.iter_mut().for_each(|participant| participant.touch(on));
            }
            Input::Released => {
                if let Some(Press { button: Button::Left, is_drag: false, on, .. }) = self.pointer.press.take() {
                    // A miss must not throw the user out of a cockpit.
                    self.select(scene, on.or(self.selected.filter(|_| self.rig.mode().needs_subject())));
                }
                self.participant.iter_mut().for_each(|participant| participant.touch(None));
            }
            Input::Scrolled(notches) if self.pointer.is_on_scene => {
                let under = self.hovered.and_then(|id| scene.shown_position(scene.index_of(id)?, self.now));
                let level = Geodetic::from_ecef(self.rig.target).height;
                self.rig
                    .zoom(ZOOM_STEP.powf((-notches).into()), under.or(self.view.surface_at(self.pointer.at, level)));
            }
            Input::Key(key) => self.take_key(scene, key),
            Input::Pressed(_) | Input::Scrolled(_) => {}
        }
    }

    pub(super) fn hover(&mut self, scene: &Scene) {
        if self.pointer.press.is_none() {
            let seen = self.pointer.is_on_scene.then(|| self.picture.pick(self.pointer.at)).flatten();
            self.hovered = seen.map(|seen| scene.entities()[seen.index].id);
        }
        self.participant.iter_mut().for_each(|participant| participant.point(self.hovered));
    }

    fn drag(&mut self, scene: &Scene, to: Vec2) {
        let Some(press) = &mut self.pointer.press else { return };
        let from = if press.is_drag { self.pointer.at } else { press.at };
        press.is_drag |= press.at.distance(to) > CLICK_SLACK;
        // Only what is already selected is dragged, so that turning the camera takes nothing from its owner.
        let grabbed = press.on.filter(|&id| Some(id) == self.selected && !self.rig.mode().needs_subject());
        match (press.button, grabbed.zip(self.participant.as_mut())) {
            _ if !press.is_drag => {}
            (_, Some((id, participant))) => {
                self.rig.is_automatic = false;
                participant.drag(id, [press.at, to], &self.view, scene, self.now);
            }
            (Button::Left, None) if self.rig.mode() != Mode::TopDown => self.rig.turn(to - from),
            _ => self.rig.pan(to - from, &self.view.viewport),
        }
    }

    fn take_key(&mut self, scene: &Scene, key: Key) {
        match key {
            Key::Text(digit @ '1'..='4') => self.set_camera(scene, Mode::ALL[digit as usize - '1' as usize]),
            Key::Text(letter)
                if let Some((layer, ..)) = LAYER_KEYS.iter().find(|it| it.1 == letter.to_ascii_lowercase()) =>
            {
                self.layers.set(*layer, !self.layers.has(*layer));
            }
            Key::Text('a' | 'A') => self.rig.frame_all(),
            Key::Text('+' | '=') => self.rig.zoom(ZOOM_STEP.powi(-2), None),
            Key::Text('-') => self.rig.zoom(ZOOM_STEP.powi(2), None),
            Key::Text(letter @ ('n' | 'N')) => self.select_next(scene, letter == 'n'),
            Key::Text('/') => {
                self.layers.set(Layer::Panels, true);
                self.wants_search = true;
            }
            Key::Text('?') => self.shows_help = !self.shows_help,
            Key::Text('Q') => self.is_closed = true,
            Key::Enter => self.subject(scene).into_iter().for_each(|subject| self.rig.approach(subject)),
            Key::Escape if self.shows_help => self.shows_help = false,
            Key::Escape => self.select(scene, None),
            _ => self.player.iter_mut().for_each(|player| work_player(player, key)),
        }
    }

    fn select_next(&mut self, scene: &Scene, forwards: bool) {
        let count = scene.tracks().len();
        let current =
            self.selected.and_then(|id| scene.index_of(id)).unwrap_or(if forwards { count.max(1) - 1 } else { 0 });
        let mut others = (1..=count).map(|step| (current + if forwards { step } else { count - step }) % count);
        let next = others.find(|&index| scene.shown_position(index, self.now).is_some());
        self.select(scene, next.map(|index| scene.entities()[index].id));
    }
}

fn work_player(player: &mut Player, key: Key) {
    match key {
        Key::Text(' ') => player.toggle(),
        Key::Text('[') => player.scale_speed(0.5),
        Key::Text(']') => player.scale_speed(2.0),
        Key::Text(',') => player.step(-STEP_SECONDS),
        Key::Text('.') => player.step(STEP_SECONDS),
        Key::Left => player.skip(-SKIP_SECONDS),
        Key::Right => player.skip(SKIP_SECONDS),
        Key::Home => player.go_to(0.0),
        Key::End => player.go_to(f64::INFINITY),
        Key::PageUp | Key::PageDown => player.go_to_mark(key == Key::PageDown),
        _ => {}
    }
}
