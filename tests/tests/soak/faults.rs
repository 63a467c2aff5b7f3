//! What goes wrong, over and over. The faults overlap, and each is shown to have struck and to have passed.

use std::time::Duration;

use serde_json::{Value, json};
use simfed_tests::hla::Federate;
use simfed_tests::{Gateway, JsonFederate};

use crate::rig::{FIELD, Rig, federation_table, is_ready};
use crate::run::Run;
use crate::traffic::comment;

const LONGEST_CYCLE: Duration = Duration::from_secs(60);
/// At full size, long enough to overflow a client's queue.
const CYCLES_OF_A_STALL: u32 = 3;
const SHIPS_OF_A_FEDERATE: u8 = 20;
const HOURS_AHEAD: [i64; 3] = [1, -1, 0];

pub fn inflict(run: &mut Run, length: Duration) {
    let period = LONGEST_CYCLE.min(length / CYCLES_OF_A_STALL);
    let cycles: Vec<_> = (0..length.div_duration_f64(period).round() as u32).collect();
    for cycles in cycles.chunks(CYCLES_OF_A_STALL as usize) {
        let _stalled = stop_reading(&run.rig, cycles[0]);
        for &number in cycles {
            // What has not recovered would be waited for in every cycle.
            if run.failures.is_empty() {
                cycle(run, number, period);
            }
        }
    }
}

fn cycle(run: &mut Run, number: u32, period: Duration) {
    let sixth = |count: u32| period * number + period * count / 6;
    let victims = launch_ships(run, number);

    run.pass_time_until(sixth(1));
    fill_disk(run, number);
    let hours = HOURS_AHEAD[number as usize % HOURS_AHEAD.len()];
    run.rig.set_clock(hours);
    run.clock_offsets.push(hours);

    run.pass_time_until(sixth(2));
    let is_deleted = number.is_multiple_of(2);
    run.rig.home.shell(if is_deleted { "ip link delete lan" } else { "ip link set lan down" });
    run.wait_for_more("sends to fail", |run| {
        run.rig.gateway().metric("simfed_pdus_dropped_total", &["send_error"]) as u64
    });

    run.pass_time_until(sixth(3));
    // One gets SIGKILL, and the others' connections close with no word.
    drop(victims);
    run.wait_for("the killed federates' ships to go", |run| all_see_ships(run, 0));

    run.pass_time_until(sixth(4));
    if is_deleted {
        run.rig.make_interface();
    } else {
        run.rig.home.shell("ip link set lan up");
    }
    await_field(run);

    run.pass_time_until(sixth(5));
    run.rig.disk.make_room();
    run.wait_for_more("the recording to go on", |run| run.metric("recorded_datagrams_total"));
    run.wait_for("the store to go on", |run| run.metric("store_failing") == 0);
    run.pass_time_until(sixth(6));
}

/// Two clients that ask for every entity, and read none.
fn stop_reading(rig: &Rig, number: u32) -> (Federate, JsonFederate) {
    let mut hla = rig.main.join(&format!("stalled {number}"));
    let class = hla.object_class("BaseEntity.PhysicalEntity");
    let attributes = ["EntityType", "Spatial", "Marking"].map(|name| hla.attribute(class, name));
    hla.subscribe(class, &attributes);
    let mut websocket = JsonFederate::join(rig.gateway(), "stalled");
    websocket.send(&json!({"op": "subscribe"}));
    (hla, websocket)
}

/// A native node, an HLA federate and a WebSocket client, with entities of their own.
fn launch_ships(run: &mut Run, number: u32) -> (Gateway, Federate, JsonFederate) {
    let native = Gateway::start(&federation_table());
    run.wait_for("a new node to be ready", |_| is_ready(&native));
    let mut websocket = JsonFederate::join(run.rig.gateway(), "victim");
    let mut hla = run.rig.main.join(&format!("victim {number}"));
    let class = hla.object_class("BaseEntity.PhysicalEntity.Platform.SurfaceVessel");
    let all @ [kind, id, place] = ["EntityType", "EntityIdentifier", "Spatial"].map(|name| hla.attribute(class, name));
    hla.publish(class, &all);
    let spatial = [&[1, 0, 0, 0, 0, 0, 0, 0][..], &6_378_137f64.to_be_bytes(), &[0; 32]].concat();
    for ship in 1..=SHIPS_OF_A_FEDERATE {
        let entity = json!({"type": "1.3.225.1", "latitude": 0, "longitude": ship});
        native.create(json!({"class": "SurfaceVessel", "entity": entity, "succession": "delete"}));
        assert_eq!(websocket.ask(json!({"op": "publish", "entity": entity}))["error"], Value::Null);
        let (object, [high, low]) = (hla.register(class), (number as u16 + 1).to_be_bytes());
        hla.update(
            object,
            &[(kind, &[1, 3, 0, 225, 1, 0, 0, 0]), (id, &[0, 9, high, low, 0, ship]), (place, &spatial)],
        );
    }
    run.wait_for("the federates' ships to appear", |run| all_see_ships(run, 3 * usize::from(SHIPS_OF_A_FEDERATE)));
    (native, hla, websocket)
}

fn all_see_ships(run: &Run, count: usize) -> bool {
    run.networks.iter().all(|network| network.tally().ships.len() == count)
}

fn fill_disk(run: &mut Run, number: u32) {
    run.rig.disk.fill();
    run.wait_for_more("the recording to fail", |run| run.metric("unrecorded_datagrams_total"));
    let name = format!("landmark{number}");
    let object = json!({"class": "Node", "name": name, "persistent": true});
    let (status, answer) = run.rig.gateway().call("POST", "/api/objects", &object);
    // The store's file may have room within it.
    assert!(matches!(status, 201 | 507), "{answer}");
    run.landmarks.push(name);
}

fn await_field(run: &mut Run) {
    let socket = run.rig.field_socket();
    run.wait_for_more("the field to be heard again", |run| {
        socket.send(FIELD, &comment());
        run.networks[0].tally().comments
    });
    run.wait_for_more("the field to be sent to again", |run| run.field.tally().states);
}
