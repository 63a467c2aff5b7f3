//! Federates with their threads and real sockets, on loopback.

mod dis;
mod examples;
mod far;
mod frames;
mod joining;
mod mistakes;
mod ownership;
mod tree;

use std::time::{Duration, Instant};

use simfed_federation::federate::{All, Change, Config, Federate, Frame};
use simfed_federation::link::Addresses;

const PATIENCE: Duration = Duration::from_secs(20);
const DEPOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schema/depot.xml");

/// A group on a port that the first to join picks.
fn loopback() -> Addresses {
    Addresses { interface: Some("127.0.0.1".parse().unwrap()), ..Addresses::new("239.255.77.1:0".parse().unwrap()) }
}

fn join(name: &str, addresses: &Addresses, adjust: impl FnOnce(&mut Config)) -> Federate {
    let mut config = Config::new(name, addresses.clone());
    adjust(&mut config);
    Federate::join(config).unwrap()
}

/// Two federates that know depots, and publish and subscribe to those, to orders and to aircraft.
fn pair_with(adjust: impl Fn(&mut Config)) -> (Federate, Federate) {
    let first = join("first", &loopback(), |config| {
        config.foms.push(DEPOT.into());
        adjust(config);
    });
    let second = join("second", first.addresses(), adjust);
    for federate in [&first, &second] {
        for class in ["Aircraft", "Depot", "Order"] {
            federate.publish(class, All).unwrap();
            federate.subscribe(class, All).unwrap();
        }
    }
    (first, second)
}

fn pair() -> (Federate, Federate) {
    pair_with(|_| {})
}

/// Ticks until `probe` finds something in a frame.
#[track_caller]
fn frame_where<T>(federate: &Federate, mut probe: impl FnMut(&Frame) -> Option<T>) -> T {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(found) = probe(&federate.tick_within(Duration::from_millis(50)).unwrap()) {
            return found;
        }
    }
    panic!("no such frame came");
}

#[track_caller]
fn change_where<T>(federate: &Federate, mut probe: impl FnMut(Change<'_>) -> Option<T>) -> T {
    frame_where(federate, |frame| frame.changes().find_map(&mut probe))
}

/// Returns once all that `from` has said has reached `to`'s node, without ticking `to`.
fn settle(from: &Federate, to: &Federate) {
    let marker = from.register("Aircraft", ()).unwrap();
    for exists in [true, false] {
        let started = Instant::now();
        while to.owner(marker, "Spatial").is_ok() != exists {
            assert!(started.elapsed() < PATIENCE, "nothing arrives");
            std::thread::sleep(Duration::from_millis(2));
        }
        if exists {
            from.delete(marker).unwrap();
        }
    }
}

/// A frame's changes to named objects, and its interactions and gaps, a line each.
fn story(frame: &Frame) -> Vec<String> {
    let line = |change| match change {
        Change::Discovered(object) => Some(format!("discovered {}", object.given_name()?)),
        Change::Updated(update) => Some(format!(
            "updated {} {}",
            update.object.given_name()?,
            update.values.decode::<serde_json::Value>().unwrap()
        )),
        Change::LeftScope(object) => Some(format!("left {}", object.given_name()?)),
        Change::Removed(object, _) => Some(format!("removed {}", object.given_name()?)),
        Change::Interaction(order) => Some(format!("order {}", order.parameters.json("From").unwrap())),
        Change::Missed(_) => Some("missed".into()),
        _ => None,
    };
    frame.changes().filter_map(line).collect()
}
