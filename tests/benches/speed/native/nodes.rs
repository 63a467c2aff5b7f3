//! The publisher and the subscriber.

use std::time::Duration;

use simfed_federation::federate::{All, Change, Config, Federate, Frame, Key, Pose, Result, Values};
use simfed_federation::link::Addresses;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::time::Time;
use simfed_tests::Running;

use crate::machine;

const FRAME: Duration = Duration::from_micros(16_667);
const UPDATES_BETWEEN_WAITS: usize = 256;
/// Long enough for all that has been sent to arrive.
const PAUSE: Duration = Duration::from_millis(300);

/// What a node prints at its end.
pub struct Report {
    /// When the publisher began, or a subscriber had the last update.
    pub time: Time,
    pub updates: u64,
    pub repairs: u64,
    pub cpu: Duration,
}

impl Report {
    /// The node then stays until it is killed, so that the others hear all that it sent.
    pub fn print_and_wait(self) {
        let Self { time, updates, repairs, cpu } = self;
        eprintln!("result {} {updates} {repairs} {}", time.as_nanos(), cpu.as_nanos());
        std::thread::sleep(Duration::from_secs(60));
    }

    pub fn of(node: &mut Running) -> Self {
        let line = node.line_with("result");
        let figures: Vec<u64> = line.split(' ').skip(1).map(|figure| figure.parse().unwrap()).collect();
        let [time, updates, repairs, cpu] = figures.try_into().unwrap();
        Self { time: Time::from_nanos(time.cast_signed()), updates, repairs, cpu: Duration::from_nanos(cpu) }
    }
}

pub fn run(arguments: &[String]) {
    let [role, group, variant, entities, updates] = arguments else { panic!("{arguments:?}") };
    let addresses = Addresses {
        interface: "127.0.0.1".parse().ok(),
        pool: "239.253.0.0/24".parse().ok().filter(|_| variant == "pool"),
        ..Addresses::new(group.parse().unwrap())
    };
    let mut config = Config::new(role, addresses);
    config.settings.key = Key::from_secret(b"the benchmark's secret").filter(|_| variant == "key");
    let (federate, entities) = (Federate::join(config).unwrap(), entities.parse().unwrap());
    let outcome = match role.as_str() {
        "publisher" => publish(&federate, entities, updates.parse().unwrap(), variant == "shuffled"),
        _ => subscribe(&federate, entities),
    };
    outcome.unwrap().print_and_wait();
}

pub fn cpu_time() -> Duration {
    machine::cpu_time(std::process::id())
}

/// Once each subscriber has said that it is ready, moves each entity in turn as fast as back-pressure allows, and then
/// says so. Both words are interactions.
fn publish(federate: &Federate, entities: usize, updates: usize, is_shuffled: bool) -> Result<Report> {
    federate.publish(class::AIRCRAFT, All)?;
    federate.publish(class::WEAPON_FIRE, All)?;
    federate.subscribe(class::MUNITION_DETONATION, All)?;
    let (mut random, mut fleet) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..entities {
        let motion = Pose::at(40.0 + 9.0 * random.f64(), 12.0 * random.f64(), 3000.0).moving(200.0);
        let values = Values::new().with(typed::ENTITY_TYPE, &"1.2.225.1.3.3.0".parse().unwrap());
        federate.wait_until_ready()?;
        fleet.push((federate.register(class::AIRCRAFT, values.with(typed::SPATIAL, &motion))?, motion));
    }
    if is_shuffled {
        random.shuffle(&mut fleet);
    }
    let mut ready = 0;
    while ready == 0 || ready < federate.federates().len() {
        ready += federate.tick_within(PAUSE)?.changes().filter(|it| matches!(it, Change::Interaction(_))).count();
    }

    let (started, cpu, repairs) = (federate.now(), cpu_time(), federate.counters().sending.repairs);
    for count in 0..updates {
        if count % UPDATES_BETWEEN_WAITS == 0 {
            federate.wait_until_ready()?;
        }
        let (id, motion) = &mut fleet[count % entities];
        motion.position += motion.velocity * 0.001;
        federate.set(*id, typed::SPATIAL, motion)?;
    }
    federate.send(class::WEAPON_FIRE, ())?;
    std::thread::sleep(PAUSE);
    let repairs = federate.counters().sending.repairs - repairs;
    Ok(Report { time: started, updates: updates as u64, repairs, cpu: cpu_time() - cpu })
}

/// Ticks 60 times a second and reads each new position. An object's version counts the updates applied to it.
fn subscribe(federate: &Federate, entities: usize) -> Result<Report> {
    federate.subscribe(class::AIRCRAFT, All)?;
    federate.subscribe(class::WEAPON_FIRE, All)?;
    while federate.tick_within(PAUSE)?.object_count() < entities {}
    // The snapshots that it has asked for would count as updates.
    std::thread::sleep(PAUSE);
    let versions = |frame: Frame| frame.objects().map(|object| object.version()).sum::<u64>();
    let (before, cpu) = (versions(federate.tick()?), cpu_time());
    federate.publish(class::MUNITION_DETONATION, All)?;
    federate.send(class::MUNITION_DETONATION, ())?;

    let mut ended = None;
    while ended.is_none() {
        std::thread::sleep(FRAME);
        let frame = federate.tick()?;
        for change in frame.changes() {
            match change {
                Change::Updated(update) if update.has(attribute::SPATIAL) => {
                    std::hint::black_box(update.object.motion());
                }
                Change::Interaction(_) => ended = Some(frame.time()),
                _ => {}
            }
        }
    }
    // State in the pool's groups may be read after the interaction that followed it.
    let (mut time, mut applied) = (ended.unwrap_or(Time::NEVER), versions(federate.tick()?));
    loop {
        std::thread::sleep(FRAME);
        let frame = federate.tick()?;
        match (frame.time(), versions(frame)) {
            (_, count) if count == applied => break,
            later => (time, applied) = later,
        }
    }
    Ok(Report { time, updates: applied - before, repairs: 0, cpu: cpu_time() - cpu })
}
