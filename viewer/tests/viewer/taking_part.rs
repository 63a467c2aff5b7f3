//! Participants, in a federation and through a gateway.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use glam::Vec2;
use simfed_federation::federate::{All, Change, Federate, NewObject, ObjectId, OwnershipNotice, Values};
use simfed_federation::geodesy::LocalFrame;
use simfed_federation::rights::{Rules, UserKey};
use simfed_federation::rpr::{self, typed::SPATIAL};
use simfed_federation::vocabulary::{Transform, class, typed};
use simfed_view::source::Status;
use simfed_view::viewer::Button;

use crate::models::glb;
use crate::rig::*;

const FROM_ABOVE: &str = "--camera top-down --look-at 36.8,-121.5 --distance 1000";

/// A simulator with a tank, a crate that rides beside it, and a flag with a model of its own.
struct Host {
    federate: Federate,
    objects: [ObjectId; 3],
    /// Each with its target and its source.
    events: Vec<(String, ObjectId, ObjectId)>,
    is_willing: bool,
}

impl Host {
    fn new() -> Self {
        Self::of(federate("host"))
    }

    fn of(federate: Federate) -> Self {
        ["GroundVehicle", "Node", "Model", "WeaponFire"]
            .iter()
            .for_each(|&class| federate.publish(class, All).unwrap());
        ["Node", "GroundVehicle", "Event"].iter().for_each(|&class| federate.subscribe(class, All).unwrap());
        let new = |class, name, values| federate.register(NewObject::of(class).named(name), values).unwrap();
        let tank =
            new("GroundVehicle", "tank", Values::new().with(SPATIAL, &pose(0.0, 0.0, 0.0).heading(90.0).moving(0.0)));
        let rider = new("Node", "crate", Values::new());
        federate.set_parent(rider, tank, Some(Transform { y: 200.0, ..Transform::default() })).unwrap();
        let flag = new("Node", "flag", Values::new().with(typed::PLACE, &pose(200.0, 0.0, 0.0).position));
        federate.attach(flag, class::MODEL).unwrap();
        let model = Some(federate.add_resource(glb(|_| ())).unwrap());
        federate
            .update(flag, Values::new().with(typed::MODEL_RESOURCE, &model).with(typed::MODEL_SCALE, &5.0))
            .unwrap();
        Self { federate, objects: [tank, rider, flag], events: Vec::new(), is_willing: true }
    }

    fn serve(&mut self) {
        for change in self.federate.tick().unwrap().changes() {
            match change {
                Change::Interaction(event) => {
                    let [target, source] = [typed::EVENT_TARGET, typed::EVENT_SOURCE]
                        .map(|it| event.parameters.get(it).flatten().unwrap());
                    self.events.push((event.parameters.get(typed::EVENT_NAME).unwrap().0, target, source));
                }
                Change::Ownership(OwnershipNotice::ReleaseRequested(request)) if self.is_willing => {
                    self.federate.release(request.object, All).unwrap();
                }
                Change::Ownership(OwnershipNotice::ReleaseRequested(request)) => self.federate.refuse(request).unwrap(),
                _ => {}
            }
        }
    }

    fn until(&mut self, what: &str, driver: &mut Driver, is_so: impl Fn(&Self, &Driver) -> bool) {
        eventually(what, || {
            self.serve();
            driver.act(&[]);
            is_so(self, driver).then_some(())
        });
    }

    /// Whether an object is so many metres north and east of home.
    fn is_at(&self, id: ObjectId, north: f64, east: f64) -> bool {
        let place = LocalFrame::at(HOME).to_local(self.federate.locate(id).unwrap().position);
        place.distance([north, east, 0.0].into()) < 0.5
    }
}

fn drag_east(driver: &mut Driver, name: &str, metres: f32) {
    let from = driver.seen(name).unwrap().at;
    driver.click(from);
    driver.drag(Button::Left, from, from + Vec2::X * metres * pixels_per_metre(WINDOW.y, 1000.0));
    driver.act(&[moved(Vec2::ONE)]);
}

fn take_part(mut host: Host, source: &str) {
    let [tank, rider, flag] = host.objects;
    let mut kai = Driver::open(&format!("{source} {FROM_ABOVE} --participant Kai"));
    let mut watcher = Driver::open(source);

    // The tank faces east, so its right is south. The model is 20 m long, at five times its size.
    let scale = pixels_per_metre(WINDOW.y, 1000.0);
    let is_at = |driver: &mut Driver, name, offset: Vec2| {
        driver.seen(name).filter(|it| it.at.distance(WINDOW / 2.0 + offset * scale) < 0.5)
    };
    eventually("the child", || is_at(&mut kai, "crate", Vec2::Y * 200.0));
    eventually("the model", || {
        is_at(&mut kai, "flag", Vec2::Y * -200.0).filter(|it| (it.radius - 50.0 * scale).abs() < 0.5)
    });
    let eye = kai.0.view.eye;
    watcher.until("the avatar", |viewer, scene| {
        let avatar = scene.find("Kai").and_then(|avatar| scene.pose(scene.index_of(avatar.id)?, viewer.now));
        avatar.is_some_and(|avatar| avatar.position.distance(eye) < 0.01)
    });
    let avatar = watcher.look(&[], |_, scene| scene.find("Kai").unwrap().id);
    assert_eq!(
        kai.look(&[], |_, scene| scene.entities().len()),
        3,
        "it sees no avatar: neither its own, nor a watcher's"
    );

    let shot = Values::new().with(rpr::typed::FIRING_LOCATION, &HOME.to_ecef().into());
    host.federate.send("WeaponFire", shot).unwrap();
    kai.until("the shot", |viewer, scene| scene.effects(viewer.now).count() == 1);

    host.is_willing = false;
    drag_east(&mut kai, "tank", 50.0);
    host.until("the refusal", &mut kai, |host, kai| {
        host.events.len() == 8 && kai.0.notices.iter().any(|it| it.0.contains("did not hand"))
    });
    assert!(host.is_at(tank, 0.0, 0.0));
    let names = [
        "point.start",
        "touch.start",
        "touch.stop",
        "touch.start",
        "grab.start",
        "grab.stop",
        "touch.stop",
        "point.stop",
    ];
    assert_eq!(host.events, names.map(|name| (name.to_owned(), tank, avatar)));

    host.is_willing = true;
    for (name, id, attribute, north) in
        [("crate", rider, "Transform", -200.0), ("flag", flag, "Place", 200.0), ("tank", tank, "Spatial", 0.0)]
    {
        drag_east(&mut kai, name, 100.0);
        host.until(name, &mut kai, |host, _| host.is_at(id, north, 100.0));
        assert_ne!(host.federate.owner(id, attribute).unwrap().to_string(), host.federate.id().to_string());
        eventually("the viewer to show it", || is_at(&mut kai, name, Vec2::new(100.0, -north as f32)));
    }
    assert!(host.is_at(rider, -200.0, 200.0));
    assert_eq!(
        host.federate.acquire(tank, &["Spatial"]).unwrap().wait(),
        simfed_federation::federate::Outcome::Granted
    );

    // Closing the viewer stops what it has started, and ends its avatar.
    kai.act(&[moved(WINDOW / 2.0 + Vec2::X * 100.0 * scale)]);
    drop(kai);
    let count = |host: &Host, name: &str| host.events.iter().filter(|event| event.0 == name).count();
    host.until("the last stop", &mut watcher, |host, _| {
        [count(host, "point.start"), count(host, "point.stop")] == [5, 5]
    });
    watcher.until("the avatar to go", |_, scene| scene.find("Kai").is_none());
}

#[test]
fn a_participant_in_a_federation_is_seen_heard_and_drags() {
    let host = Host::new();
    let source = format!("--federation {} --interface 127.0.0.1", host.federate.addresses().group);
    take_part(host, &source);
}

#[test]
fn only_a_participant_whose_key_the_rules_name_drags_a_protected_object() {
    let (owner, kai, stranger) = (UserKey::generate(), UserKey::generate(), UserKey::generate());
    let rules = Rules { administer: vec![owner.user()], change: vec![kai.user()], ..Rules::default() };
    let mut host = Host::of(federate_as("host", Some(owner)));
    let flag = host.objects[2];
    host.federate.publish("Rights", All).unwrap();
    host.federate.attach(flag, class::RIGHTS).unwrap();
    host.federate.set(flag, typed::RULES, &rules).unwrap();

    let (folder, group) = (tempfile::tempdir().unwrap(), host.federate.addresses().group);
    let drag_with = |key: &UserKey| {
        let file = folder.path().join("user.key");
        std::fs::write(&file, key.to_pem()).unwrap();
        let source = format!("--federation {group} --interface 127.0.0.1 --key {}", file.display());
        let mut driver = Driver::open(&format!("{source} {FROM_ABOVE} --participant Kai"));
        driver
            .until("the rules", |_, scene| scene.find("flag").is_some_and(|it| it.details.get(typed::RULES).is_some()));
        drag_east(&mut driver, "flag", 100.0);
        driver
    };
    host.until("the refusal", &mut drag_with(&stranger), |_, it| {
        it.0.notices.iter().any(|it| it.0.contains("the rules"))
    });
    assert!(host.is_at(flag, 200.0, 0.0));
    host.until("the move", &mut drag_with(&kai), |host, _| host.is_at(flag, 200.0, 100.0));
}

/// The gateway that was built beside the viewer, as a node of the host's federation.
fn gateway(host: &Host, http: &str) -> Running {
    gateway_with(host, http, &["--http", http])
}

fn gateway_with(host: &Host, http: &str, arguments: &[&str]) -> Running {
    let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_simfed-view")).with_file_name("simfed"));
    command.args(["run", "--interface", "127.0.0.1", "--federation", &host.federate.addresses().group.to_string()]);
    let gateway = Running(
        command
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("`cargo build` has made simfed"),
    );
    eventually("the gateway", || TcpStream::connect(http).ok());
    gateway
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
#[ignore = "needs the simfed program"]
fn a_participant_through_a_gateway_is_seen_heard_and_drags() {
    let (host, http) = (Host::new(), free_address());
    let _gateway = gateway(&host, &http);
    take_part(host, &format!("--gateway http://{http}"));
}

#[test]
#[ignore = "needs the simfed program"]
fn a_gateway_with_a_token_gives_its_objects_and_models_only_for_that() {
    let (host, http, folder) = (Host::new(), free_address(), tempfile::tempdir().unwrap());
    let file = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let (token, wrong) = (file("token", "\u{feff}open sesame\r\n"), file("wrong", "open barley"));
    let config = file("simfed.toml", &format!("[http]\nlisten = '{http}'\ntoken_file = 'token'"));
    let _gateway = gateway_with(&host, &http, &[&config]);
    for (arguments, message) in
        [(vec![], "give --token-file"), (vec!["--token-file", wrong.as_str()], "does not accept")]
    {
        let output = program().args(["--gateway", &http]).args(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains(message) && !said.contains("barley"), "{said}");
    }
    let mut driver = Driver::open(&format!("--gateway {http} --token-file {token} {FROM_ABOVE}"));
    let radius = 50.0 * pixels_per_metre(WINDOW.y, 1000.0);
    eventually("the model", || driver.seen("flag").filter(|it| (it.radius - radius).abs() < 0.5));
}

#[test]
#[ignore = "needs the simfed program"]
fn a_lost_gateway_is_reported_and_joined_again() {
    let (host, http) = (Host::new(), free_address());
    let first = gateway(&host, &http);
    let mut driver = Driver::open(&format!("--gateway {http}"));
    eventually("the tank", || driver.seen("tank"));
    drop(first);
    eventually("the loss", || matches!(driver.0.source.shared.lock().status, Status::Retrying(_)).then_some(()));
    assert!(driver.seen("tank").is_none());
    let _second = gateway(&host, &http);
    eventually("the tank again", || driver.seen("tank"));
}
