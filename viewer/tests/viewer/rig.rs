//! Captures to show, and a viewer with no window.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use clap::Parser;
use glam::{DVec3, Vec2};
use simfed_captures::synthetic::{Exercise, Scenario};
use simfed_captures::{Datagram, Format, Writer};
use simfed_federation::federate::{Config, Federate, Pose};
use simfed_federation::geodesy::{Geodetic, LocalFrame};
use simfed_federation::link::Addresses;
use simfed_federation::rights::UserKey;
use simfed_federation::rpr;
use simfed_federation::time::Time;
use simfed_pdus::dis::{EntityId, Force, Marking, patch};
use simfed_view::camera::Viewport;
use simfed_view::command::Arguments;
use simfed_view::picture::Seen;
use simfed_view::scene::Scene;
use simfed_view::viewer::{Button, Input, Key, Viewer};
use tempfile::TempDir;

pub const WINDOW: Vec2 = Vec2::new(800.0, 600.0);
/// Inland from Monterey Bay.
pub const HOME: Geodetic = Geodetic { latitude: 36.8, longitude: -121.5, height: 0.0 };
pub const TANK: &str = "1.1.225.1.1.3.0";
pub const JET: &str = "1.2.225.1.3.3.0";

/// Datagrams, each with its seconds from the start.
pub type Log = Vec<(f64, Vec<u8>)>;

pub fn at(seconds: f64) -> Time {
    Time::ZERO + Duration::from_secs_f64(seconds)
}

/// Level and facing north, so many metres from home.
pub fn pose(north: f64, east: f64, height: f64) -> Pose {
    let place = Geodetic::from_ecef(LocalFrame::at(HOME).to_world(DVec3::new(north, east, 0.0)));
    Pose::at(place.latitude, place.longitude, height)
}

/// The Entity State of `UNIT<number>`, which is 1:1:`number`.
pub fn state(number: u16, entity_type: &str, force: u8, pose: Pose, speed: f64) -> Vec<u8> {
    let mut state = rpr::blank_entity_state();
    patch::set_entity_id(&mut state, EntityId::new(1, 1, number));
    patch::set_entity_type(&mut state, entity_type.parse().unwrap());
    patch::set_force(&mut state, Force(force));
    patch::set_marking(&mut state, Marking::new(&format!("UNIT{number}")));
    pose.moving(speed).write_to(&mut state);
    state
}

/// These states at the start, and again after a minute.
pub fn standing(states: &[Vec<u8>]) -> Log {
    [0.0, 60.0].into_iter().flat_map(|time| states.iter().map(move |state| (time, state.clone()))).collect()
}

pub fn synthetic(entities: u32, seconds: f64) -> Log {
    let mut exercise = Exercise::new(Scenario { entities, ..Scenario::default() }).unwrap();
    std::iter::from_fn(|| exercise.poll(at(seconds)).map(|(time, pdu)| (time.seconds_since(Time::ZERO), pdu.to_vec())))
        .collect()
}

/// A DIS or native datagram, on a flow of its protocol's own.
pub fn datagram((seconds, payload): &(f64, Vec<u8>)) -> Datagram<'_> {
    let destination = if simfed_pdus::dis::looks_like_dis(payload) { "239.1.2.3:3000" } else { "239.255.77.1:7700" };
    let (source, destination) = ("192.0.2.1:3000".parse().unwrap(), destination.parse().unwrap());
    Datagram { frame: 0, time: at(*seconds), source, destination, payload }
}

/// A capture file in a folder of its own.
pub struct Capture(pub TempDir);

impl Capture {
    pub fn of(log: &Log) -> Self {
        let capture = Self(TempDir::new().unwrap());
        let mut writer = Writer::new(BufWriter::new(File::create(capture.path()).unwrap()), Format::Pcap).unwrap();
        log.iter().for_each(|entry| writer.write(&datagram(entry)).unwrap());
        writer.finish().unwrap();
        capture
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("test.pcap")
    }
}

pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        match probe() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "waited in vain for {what}"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The first node of a new federation on loopback.
pub fn federate(name: &str) -> Federate {
    federate_as(name, None)
}

pub fn federate_as(name: &str, user: Option<UserKey>) -> Federate {
    let interface = Some("127.0.0.1".parse().unwrap());
    let addresses = Addresses { interface, ..Addresses::new("239.255.77.1:0".parse().unwrap()) };
    Federate::join(Config { user, ..Config::new(name, addresses) }).unwrap()
}

pub fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_simfed-view"));
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// A viewer that is driven frame by frame.
pub struct Driver(pub Viewer);

impl Driver {
    pub fn open(arguments: &str) -> Self {
        Self(Arguments::parse_from(["simfed-view"].into_iter().chain(arguments.split_whitespace())).open().unwrap())
    }

    /// Of a capture, once it has been indexed.
    pub fn of(log: &Log, arguments: &str) -> Self {
        let capture = Capture::of(log);
        let mut driver = Self::open(&format!("{} {arguments}", capture.path().display()));
        driver.until("the index", |viewer, _| viewer.player.is_some());
        driver
    }

    /// Makes a frame, and looks at it.
    pub fn look<T>(&mut self, inputs: &[Input], look: impl FnOnce(&Viewer, &Scene) -> T) -> T {
        let shared = self.0.source.shared.clone();
        let stage = &mut *shared.lock();
        self.0.advance(stage, Viewport::whole(WINDOW), 0.1, inputs).unwrap();
        look(&self.0, &stage.scene)
    }

    pub fn act(&mut self, inputs: &[Input]) {
        self.look(inputs, |_, _| ());
    }

    pub fn until(&mut self, what: &str, is_so: impl Fn(&Viewer, &Scene) -> bool) {
        eventually(what, || self.look(&[], &is_so).then_some(()));
    }

    /// Where an object is in the window, if it is.
    pub fn seen(&mut self, name: &str) -> Option<Seen> {
        self.look(&[], |viewer, scene| {
            let index = scene.index_of(scene.find(name)?.id)?;
            viewer.picture.seen.iter().find(|seen| seen.index == index).copied()
        })
    }

    pub fn keys(&mut self, keys: &str) {
        keys.chars().for_each(|key| self.act(&[Input::Key(Key::Text(key))]));
    }

    pub fn click(&mut self, at: Vec2) {
        self.act(&[moved(at), Input::Pressed(Button::Left), Input::Released]);
    }

    pub fn drag(&mut self, button: Button, from: Vec2, to: Vec2) {
        self.act(&[moved(from), Input::Pressed(button), moved(from.midpoint(to))]);
        self.act(&[moved(to), Input::Released]);
    }

    pub fn selected(&mut self) -> Option<String> {
        self.look(&[], |viewer, scene| Some(scene.entity(viewer.selected?)?.label().into_owned()))
    }
}

pub fn moved(to: Vec2) -> Input {
    Input::Moved { to, is_covered: false }
}

/// The pixels that a metre covers from so far away, by the 42° field of view that the manual gives.
pub fn pixels_per_metre(window_height: f32, distance: f32) -> f32 {
    window_height / 2.0 / 21_f32.to_radians().tan() / distance
}
