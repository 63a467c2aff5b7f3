use simfed_federation::schema::AttributeId;
use simfed_federation::time::Time;
use simfed_federation::world::{Limits, NodeId, Registration};

use super::*;
use crate::hla::messages::*;
use crate::hla::rti::rig::Rig;

const LOAD: AttributeId = AttributeId::of("Load");

fn all(rig: &mut Rig, call: Call) {
    (1..=2).for_each(|who| _ = rig.ok(who, call.clone()));
}

fn save(rig: &mut Rig, label: &str) {
    rig.ok(1, Call::RequestFederationSave { label: label.into() });
    all(rig, Call::FederateSaveBegun);
    all(rig, Call::FederateSaveComplete);
    (1..=2).for_each(|who| assert_eq!(rig.take(who).pop(), Some(Callback::FederationSaved)));
}

fn restoring(label: &str) -> Call {
    Call::RequestFederationRestore { label: label.into() }
}

/// Leaves only the callbacks from the end of the restore on.
fn restore(rig: &mut Rig, label: &str) {
    rig.ok(1, restoring(label));
    (1..=2).for_each(|who| assert_eq!(rig.told(who).pop(), Some("InitiateFederateRestore")));
    all(rig, Call::FederateRestoreComplete);
}

fn loads(rig: &Rig) -> Vec<u8> {
    let mut loads: Vec<_> = rig.world.objects().map(|it| it.value(LOAD).map_or(0, |value| value[0])).collect();
    loads.sort_unstable();
    loads
}

#[test]
fn a_save_goes_step_by_step_and_stops_other_calls() {
    let mut rig = Rig::new();
    let request = Call::RequestFederationSave { label: "a".into() };
    rig.fails(1, Call::FederateSaveBegun, "SaveNotInitiated");
    rig.fails(1, Call::AbortFederationSave, "SaveNotInProgress");
    rig.ok(1, request.clone());
    for call in [
        request.clone(),
        restoring("a"),
        Call::QueryFederationRestoreStatus,
        Call::PublishInteractionClass { class: rig.horn },
    ] {
        rig.fails(2, call, "SaveInProgress");
    }
    rig.fails(3, Rig::joining(3), "SaveInProgress");
    rig.fails(1, Call::FederateSaveComplete, "FederateHasNotBegunSave");
    rig.ok(1, Call::FederateSaveBegun);
    rig.ok(1, Call::QueryFederationSaveStatus);
    let Some(Callback::FederationSaveStatusResponse { statuses }) = rig.take(1).pop() else { panic!() };
    assert_eq!([statuses[0].status, statuses[1].status], [SaveStatus::Saving, SaveStatus::InstructedToSave]);
    rig.ok(1, Call::FederateSaveNotComplete);
    rig.ok(2, Call::FederateSaveBegun);
    rig.ok(2, Call::FederateSaveComplete);
    assert_eq!(rig.take(1), [Callback::FederationNotSaved { reason: SaveFailure::FederateReportedFailure }]);
    rig.ok(1, request.clone());
    rig.ok(2, Call::AbortFederationSave);
    assert_eq!(rig.take(1)[1], Callback::FederationNotSaved { reason: SaveFailure::Aborted });
    rig.ok(1, request);
    rig.resign(2);
    assert_eq!(rig.take(1)[1], Callback::FederationNotSaved { reason: SaveFailure::FederateResigned });
    rig.ok(1, restoring("a"));
    assert_eq!(rig.told(1), ["RequestFederationRestoreFailed"]);
}

#[test]
fn a_restore_can_fail_in_each_way() {
    let mut rig = Rig::new();
    (0..=MOST_SAVES).for_each(|label| save(&mut rig, &label.to_string()));
    rig.ok(1, restoring("0"));
    assert_eq!(rig.told(1), ["RequestFederationRestoreFailed"]);
    rig.fails(1, Call::FederateRestoreComplete, "RestoreNotRequested");
    rig.fails(1, Call::AbortFederationRestore, "RestoreNotInProgress");
    rig.ok(1, restoring("1"));
    assert_eq!(rig.told(1), ["RequestFederationRestoreSucceeded", "FederationRestoreBegun", "InitiateFederateRestore"]);
    rig.fails(1, Call::QueryFederationSaveStatus, "RestoreInProgress");
    rig.ok(1, Call::FederateRestoreNotComplete);
    rig.ok(1, Call::QueryFederationRestoreStatus);
    let Some(Callback::FederationRestoreStatusResponse { statuses }) = rig.take(1).pop() else { panic!() };
    assert_eq!(
        [statuses[0].status, statuses[1].status],
        [RestoreStatus::WaitingForFederationToRestore, RestoreStatus::Restoring]
    );
    rig.ok(2, Call::FederateRestoreComplete);
    assert_eq!(rig.take(1), [Callback::FederationNotRestored { reason: RestoreFailure::FederateReportedFailure }]);
    rig.ok(1, restoring("1"));
    rig.ok(1, Call::AbortFederationRestore);
    assert_eq!(rig.take(1)[3], Callback::FederationNotRestored { reason: RestoreFailure::Aborted });
    rig.ok(1, restoring("1"));
    rig.resign(2);
    assert_eq!(rig.take(1)[3], Callback::FederationNotRestored { reason: RestoreFailure::FederateResigned });
    rig.ok(1, restoring("1"));
    assert_eq!(rig.told(1), ["RequestFederationRestoreFailed"]);
}

#[test]
fn a_restore_brings_back_declarations_regions_objects_owners_and_values() {
    let mut rig = Rig::new();
    (1..=2).for_each(|who| rig.publish(who));
    rig.subscribe(2);
    let (kept, deleted, region) = (rig.register(1), rig.register(1), rig.region(2, &[(rig.x, 1, 2)]));
    rig.ok(1, rig.updating(kept, 1));
    rig.ok(1, rig.updating(deleted, 2));
    save(&mut rig, "a");
    for rejoins in [false, false, true] {
        let (attributes, tag, newer) = (vec![rig.load], Tag::new(), rig.register(1));
        rig.ok(1, Call::DeleteObjectInstance { object: deleted, tag: Tag::new() });
        rig.ok(
            1,
            Call::UnconditionalAttributeOwnershipDivestiture {
                object: kept,
                attributes: attributes.clone(),
                tag: Tag::new(),
            },
        );
        rig.ok(2, Call::AttributeOwnershipAcquisition { object: kept, attributes, tag });
        rig.ok(2, rig.updating(kept, 9));
        rig.ok(2, Call::UnsubscribeObjectClass { class: rig.cart });
        rig.ok(2, Call::DeleteRegion { region });
        if rejoins {
            (1..=2).for_each(|who| rig.resign(who));
            (1..=2).for_each(|who| _ = rig.ok(who, Rig::joining(who)));
        }
        restore(&mut rig, "a");
        assert_eq!([rig.told(1), rig.told(2)], [["FederationRestored"]; 2]);
        assert_eq!(loads(&rig), [1, 2]);
        rig.fails(1, rig.updating(newer, 3), "ObjectInstanceNotKnown");
        rig.fails(2, rig.updating(kept, 3), "AttributeNotOwned");
        [kept, deleted].into_iter().for_each(|object| _ = rig.ok(1, rig.updating(object, 3)));
        assert_eq!(rig.told(2), ["ReflectAttributeValues"; 2]);
    }
}

#[test]
fn a_restore_leaves_the_objects_of_others_and_tells_what_became_of_them() {
    let mut rig = Rig::new();
    rig.subscribe(2);
    let (native, now) = (rig.world.join("native"), Time::ZERO);
    rig.world.publish(native, rig.cart_id, None).unwrap();
    let [changed, gone] = [(); 2].map(|()| rig.world.register(native, Registration::of(rig.cart_id), now).unwrap());
    rig.end_turn();
    save(&mut rig, "a");
    rig.world.update(native, changed, &[(LOAD, &[7][..])], now, now).unwrap();
    rig.world.delete(native, gone, now).unwrap();
    rig.world.register(native, Registration::of(rig.cart_id), now).unwrap();
    restore(&mut rig, "a");
    assert_eq!(loads(&rig), [0, 7]);
    assert_eq!(
        rig.told(2),
        ["FederationRestored", "ReflectAttributeValues", "RemoveObjectInstance", "DiscoverObjectInstance"]
    );
}

#[test]
fn a_restore_for_which_the_world_has_no_room_changes_nothing() {
    let mut rig = Rig::within(World::with_limits(NodeId(1), Limits { objects: 3, ..Limits::default() }));
    rig.publish(1);
    rig.subscribe(2);
    let saved = [(); 3].map(|()| rig.register(1));
    save(&mut rig, "a");
    saved.into_iter().for_each(|object| _ = rig.ok(1, Call::DeleteObjectInstance { object, tag: Tag::new() }));
    let (newer, native) = (rig.register(1), rig.world.join("native"));
    rig.ok(1, rig.updating(newer, 7));
    rig.world.publish(native, rig.cart_id, None).unwrap();
    rig.world.register(native, Registration::of(rig.cart_id), Time::ZERO).unwrap();
    restore(&mut rig, "a");
    assert_eq!(rig.take(2), [Callback::FederationNotRestored { reason: RestoreFailure::RtiUnableToRestore }]);
    assert_eq!(loads(&rig), [0, 7]);
    rig.fails(1, rig.updating(saved[0], 1), "ObjectInstanceNotKnown");
    rig.ok(1, rig.updating(newer, 8));
    assert_eq!(rig.told(2), ["ReflectAttributeValues"]);
}
