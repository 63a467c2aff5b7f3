//! The longest time that one piece of work holds the world's thread, with a million entities. Forwarding waits for it.

use std::time::Duration;

use simfed_bridges::dis::check::MOST_FINDINGS;
use simfed_bridges::dis::{MOST_ABSENCES, Query};
use simfed_federation::rpr::class;
use simfed_federation::schema::Module;
use simfed_federation::world::Registration;

use crate::growth::gateway::Rig;
use crate::growth::native::Mesh;
use crate::machine::{sized, thread_time_of};
use crate::table::{self, Target};
use crate::traffic::{FOR_AN_HOUR, Traffic};

const ENTITIES: usize = sized(1_000_000);
/// What `/api/why` searches in one request to the world's thread.
const SLICE: usize = 512;
const FOM: &str = "<objectModel><objects><objectClass><name>HLAobjectRoot</name>\
    <objectClass><name>Cart</name></objectClass></objectClass></objects></objectModel>";

pub fn run() {
    table::heading("Stalls among a million entities", &["Work", "Pieces", "Longest, CPU ms", "All, CPU ms"]);
    let traffic = Traffic::roll_call(ENTITIES);
    of_federates(&traffic);
    of_diagnosis(&traffic);
    drop(traffic);
    of_a_death();
    table::end();
}

/// Times each piece of some work, until one says that it was the last.
fn row(label: &str, mut piece: impl FnMut() -> bool) {
    let (mut times, mut is_done) = (Vec::new(), false);
    while !is_done {
        times.push(thread_time_of(|| is_done = piece()));
    }
    let millis = |time: Duration| time.as_secs_f64() * 1e3;
    let longest = Target::AtMost(1.0).judge(millis(*times.iter().max().unwrap()));
    table::row(label, &[times.len().to_string(), longest, table::number(millis(times.iter().sum()))]);
}

fn of_federates(traffic: &Traffic) {
    let mut rig = Rig::new(FOR_AN_HOUR, "");
    rig.hear(&traffic.datagrams);
    let (world, now) = (&mut rig.hub.world, rig.now);
    let (member, entities, mut discovered) = (world.join("observer"), world.entity_count(), 0);
    assert!(entities * 100 >= ENTITIES * 99);
    world.review_in_slices(member);
    world.subscribe(member, class::BASE_ENTITY, None).unwrap();
    world.set_filter(member, Some("site != 60000 and speed < 60000".parse().unwrap()));
    row("A subscription with a filter", || {
        world.on_time(now);
        world.read(member, |_, _| discovered += 1);
        world.end_turn();
        discovered == entities
    });

    world.publish(member, class::AIRCRAFT, None).unwrap();
    let own = world.register(member, Registration::of(class::AIRCRAFT), now).unwrap();
    row("A federate with one object resigns", || {
        world.resign(member, now);
        true
    });
    assert!(world.object(own).is_none());

    let module = Module::from_xml(FOM.as_bytes()).unwrap();
    row("A FOM module is merged", || {
        rig.hub.world.merge_modules([module.clone()]).unwrap();
        rig.hub.end_turn(now);
        true
    });
}

/// Every entity is turned away, and each of many senders has a finding.
fn of_diagnosis(traffic: &Traffic) {
    let mut rig = Rig::new("accept = 'site == 60000'", "");
    rig.hear(&traffic.datagrams[..MOST_ABSENCES]);
    let cut_short = [traffic.datagrams[0][..100].to_vec()];
    (0..MOST_FINDINGS).for_each(|sender| rig.hear_from(10_000 + sender as u16, &cut_short));

    let mut findings = None;
    row("`/api/findings` with a full table", || findings.replace(rig.hub.dis.checker().findings_later()).is_none());
    assert!(findings.unwrap()().findings.len() * 10 >= MOST_FINDINGS * 4);
    let (query, mut start) = (Query::new("NOBODY"), 0);
    row("`/api/why` among 100,000 absent entities", || {
        assert_eq!(rig.hub.dis.absent(&query, start..start + SLICE).count(), 0);
        start += SLICE;
        start >= MOST_ABSENCES
    });
}

fn of_a_death() {
    let mut mesh = Mesh::new(2);
    [ENTITIES, 0].into_iter().for_each(|entities| mesh.add(entities));
    mesh.settle();
    mesh.nodes.remove(0);
    row("The node that owns them all dies", || {
        mesh.step();
        mesh.nodes[0].world.object_count() == 0
    });
}
