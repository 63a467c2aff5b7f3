//! The real gateway, on real sockets.

mod api;
mod checking;
mod codelets;
mod connections;
mod console;
mod extending;
mod federation;
mod federation_hosts;
mod hostile;
mod hosts;
mod installing;
mod keys;
mod limits;
mod monitoring;
mod native_tools;
mod objects;
mod operating;
mod outside;
mod portable;
mod relaying;
mod reloading;
mod safe_defaults;
mod saved_files;
mod scanning;
mod secrets;
mod store;
mod subtrees;
mod websocket;

use simfed_federation::geodesy::{Attitude, Geodetic};
use simfed_pdus::dis::*;

const PLACE: Geodetic = Geodetic { latitude: 36.6, longitude: -121.9, height: 1000.0 };

/// A parked aircraft that points east.
fn aircraft(number: u16) -> EntityState {
    let euler = Attitude { heading: 90.0, pitch: 5.0, roll: -10.0 }.to_euler(&PLACE);
    EntityState {
        entity_id: EntityId::new(1, 2, number),
        entity_type: "1.2.225.1.3.3.0".parse().unwrap(),
        location: PLACE.to_ecef().to_array(),
        orientation: [euler.psi, euler.theta, euler.phi].map(|angle| angle as f32),
        dead_reckoning: DeadReckoning { algorithm: 2, ..Default::default() },
        marking: Marking::new(&format!("JET {number}")),
        ..Default::default()
    }
}

fn bytes(body: impl Into<Body>) -> Vec<u8> {
    Pdu::new(7, 1, Timestamp(0), body).to_bytes().unwrap()
}
