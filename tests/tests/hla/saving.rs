//! Save and restore.

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};
use simfed_pdus::dis::{EntityState, Fire, Pdu, Timestamp};
use simfed_tests::Peer;
use simfed_tests::hla::Federate;

use crate::fleet::*;
use crate::synchronization::{achieve, point};
use crate::time::*;
use crate::world::{JET, aircraft, gateway_for, jet};

fn saving() -> Call {
    RequestFederationSave { label: "a".into() }
}

fn restoring() -> Call {
    RequestFederationRestore { label: "a".into() }
}

fn finish_save<const N: usize>(mut federates: [&mut Federate; N]) {
    [FederateSaveBegun, FederateSaveComplete]
        .iter()
        .for_each(|call| federates.iter_mut().for_each(|it| _ = it.ok(call.clone())));
    federates.iter_mut().for_each(|it| it.await_callback(|callback| (callback == FederationSaved).then_some(())));
}

/// Leaves the callbacks that come after the restore.
fn restore<const N: usize>(mut federates: [&mut Federate; N]) {
    federates[0].ok(restoring());
    federates.iter_mut().for_each(|it| _ = it.ok(FederateRestoreComplete));
    federates.iter_mut().for_each(|it| it.await_callback(|callback| (callback == FederationRestored).then_some(())));
}

#[test]
fn a_save_and_a_restore_go_step_by_step_and_can_fail() {
    let (fleet, [mut first, mut second]) = Fleet::with();
    first.fails(FederateSaveBegun, "SaveNotInitiated");
    first.fails(AbortFederationSave, "SaveNotInProgress");
    first.fails(FederateRestoreComplete, "RestoreNotRequested");
    first.fails(AbortFederationRestore, "RestoreNotInProgress");
    first.ok(saving());
    for call in
        [saving(), restoring(), point("go"), EnableTimeConstrained, RegisterObjectInstance { class: fleet.truck }]
    {
        second.fails(call, "SaveInProgress");
    }
    first.fails(FederateSaveComplete, "FederateHasNotBegunSave");
    first.ok(FederateSaveBegun);
    first.ok(FederateSaveNotComplete);
    first.ok(QueryFederationSaveStatus);
    let Some(FederationSaveStatusResponse { statuses }) = first.callbacks().pop() else { panic!("no status") };
    assert_eq!(
        [statuses[0].status, statuses[1].status],
        [SaveStatus::WaitingForFederationToSave, SaveStatus::InstructedToSave]
    );
    second.ok(FederateSaveBegun);
    second.ok(FederateSaveComplete);
    first.ok(restoring());
    let failure = FederationNotSaved { reason: SaveFailure::FederateReportedFailure };
    assert_eq!(first.callbacks(), [failure, RequestFederationRestoreFailed { label: "a".into() }]);

    first.ok(saving());
    finish_save([&mut first, &mut second]);
    first.ok(restoring());
    assert_eq!(told(&mut second), ["FederationRestoreBegun", "InitiateFederateRestore"]);
    second.fails(saving(), "RestoreInProgress");
    second.ok(FederateRestoreComplete);
    second.ok(QueryFederationRestoreStatus);
    let FederationRestoreStatusResponse { statuses } = second.callback() else { panic!("no status") };
    assert_eq!(
        [statuses[0].status, statuses[1].status],
        [RestoreStatus::Restoring, RestoreStatus::WaitingForFederationToRestore]
    );
    first.ok(AbortFederationRestore);
    assert_eq!(second.callback(), FederationNotRestored { reason: RestoreFailure::Aborted });
}

#[test]
fn a_restore_brings_back_objects_names_and_points_to_federates_of_other_names() {
    let (fleet, [mut first, mut second]) = Fleet::with();
    let (truck, reserve) =
        (fleet.shared_truck([&mut first, &mut second]), |name: &str| ReserveObjectInstanceName { name: name.into() });
    first.ok(reserve("old"));
    first.ok(point("go"));
    first.ok(achieve("go", true));
    first.ok(saving());
    finish_save([&mut first, &mut second]);
    second.ok(achieve("go", true));
    for federate in [&mut first, &mut second] {
        federate.ok(resign(ResignAction::DeleteObjects));
        federate.ok(JoinFederationExecution { federate_type: "test".into(), federation: fleet.name.clone() });
    }
    first.ok(reserve("new"));
    first.ok(restoring());
    let Some(InitiateFederateRestore { name, federate, .. }) = second.callbacks().pop() else { panic!("no restore") };
    first.ok(FederateRestoreComplete);
    second.ok(FederateRestoreComplete);
    assert_eq!((&name[..], second.ok(GetFederateName { federate })), ("1", Response::Name("1".into())));
    first.update(truck, &[(fleet.fuel, b"1")]);
    second.ok(achieve("go", true));
    assert_eq!(told(&mut second), ["FederationRestored", "ReflectAttributeValues", "FederationSynchronized"]);
    let register = |name: &str| RegisterObjectInstanceWithName { class: fleet.truck, name: name.into() };
    first.fails(register("new"), "ObjectInstanceNameNotReserved");
    first.ok(register("old"));
}

#[test]
fn a_restore_brings_back_logical_time_and_what_waited() {
    for mut it in Timed::both() {
        it.advance_sender(2);
        assert_eq!(it.ask(TO, 1), "grant 1");
        _ = [it.update(3), it.delete(4)];
        let retraction = it.order(9);
        it.advance_sender(4);
        it.sender.ok(saving());
        finish_save([&mut it.sender, &mut it.reader]);
        it.advance_sender(20);
        assert_eq!(it.ask(TO, 10), "update 3, removal 4, order 9, grant 10");
        restore([&mut it.sender, &mut it.reader]);
        let times = [it.sender.ok(QueryLogicalTime), it.reader.ok(QueryLogicalTime)];
        assert_eq!(times, [4, 1].map(|time| Response::Time(it.clock.at(time))));
        it.sender.ok(Retract { retraction });
        it.advance_sender(20);
        assert_eq!(it.ask(TO, 10), "update 3, removal 4, grant 10");
    }
}

#[test]
fn a_timed_save_comes_after_the_messages_of_its_time_and_before_the_grant() {
    for (request, before, after) in [(TO, "order 5", "order 6, grant 8"), (NEXT, "order 5", "grant 5")] {
        for mut it in Timed::both() {
            let clock = it.clock;
            let save = |label: &str, time| RequestFederationSaveWithTime { label: label.into(), time: clock.at(time) };
            it.sender.fails(save("a", 0), "LogicalTimeAlreadyPassed");
            it.reader.fails(save("a", 0), "LogicalTimeAlreadyPassed");
            it.reader.fails(save("a", -1), "InvalidLogicalTime");
            it.reader.ok(save("replaced", 2));
            it.sender.ok(save("a", 5));
            _ = [it.order(6), it.order(5)];
            it.advance_sender(4);
            assert_eq!(it.ask(TO, 3), "grant 3");
            assert_eq!(it.ask(request, 8), "");
            clock.advance(&mut it.sender, 10);
            assert_eq!(
                [clock.told(&mut it.sender), it.told()],
                ["grant 10, save a 5".into(), format!("{before}, save a 5")]
            );
            finish_save([&mut it.sender, &mut it.reader]);
            assert_eq!(it.told(), after);
            restore([&mut it.sender, &mut it.reader]);
            assert_eq!(it.told(), after);
            it.sender.ok(DisableTimeRegulation);
            it.sender.fails(save("b", 50), "FederateUnableToUseTime");
        }
    }
}

#[test]
fn dis_waits_for_the_end_of_a_save_and_is_never_rolled_back() {
    let simulator = Peer::new();
    let (gateway, address) = gateway_for(&simulator, "");
    let send =
        |body: simfed_pdus::dis::Body| simulator.send(address, &Pdu::new(7, 1, Timestamp(0), body).to_bytes().unwrap());
    let mut federate = gateway.join("observer");
    let ((class, [.., marking]), fire) = (aircraft(&mut federate), federate.interaction_class("WeaponFire"));
    federate.subscribe(class, &[marking]);
    federate.ok(SubscribeInteractionClass { class: fire });
    send(jet(b"BEFORE\0\0\0\0\0").into());
    gateway.gateway.await_metric("simfed_entities", &[], 1);
    federate.ok(saving());
    assert_eq!(told(&mut federate), ["DiscoverObjectInstance", "ReflectAttributeValues", "InitiateFederateSave"]);
    send(jet(b"AFTER\0\0\0\0\0\0").into());
    send(Fire { firing_id: JET, ..Default::default() }.into());
    send(EntityState { entity_id: simfed_pdus::dis::EntityId::new(1, 2, 4), ..jet(b"OTHER\0\0\0\0\0\0") }.into());
    gateway.gateway.await_metric("simfed_entities", &[], 2);
    assert_eq!(federate.callbacks(), []);

    let heard = |federate: &mut Federate, count| {
        let short = |callback| match callback {
            ReflectAttributeValues { values, .. } => {
                String::from_utf8_lossy(&values.get(marking).unwrap()[1..6]).into()
            }
            other => other.name().to_owned(),
        };
        let mut heard: Vec<_> = (0..count).map(|_| short(federate.callback())).collect();
        heard.sort_unstable();
        heard
    };
    finish_save([&mut federate]);
    assert_eq!(heard(&mut federate, 4), ["AFTER", "DiscoverObjectInstance", "OTHER", "ReceiveInteraction"]);
    restore([&mut federate]);
    assert_eq!(heard(&mut federate, 3), ["AFTER", "DiscoverObjectInstance", "OTHER"]);
    gateway.gateway.await_metric("simfed_entities", &[], 2);
}
