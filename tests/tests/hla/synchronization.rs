//! Synchronization points.

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};

use crate::fleet::*;

pub fn point(label: &str) -> Call {
    RegisterFederationSynchronizationPoint { label: label.into(), tag: tag("why") }
}

pub fn achieve(label: &str, successfully: bool) -> Call {
    SynchronizationPointAchieved { label: label.into(), successfully }
}

#[test]
fn a_point_waits_for_all_who_are_joined_and_names_those_who_failed() {
    let (fleet, [mut first, mut second]) = Fleet::with();
    let (label, mut late) = (String::from("go"), fleet.gateway.connect());
    first.fails(achieve("go", true), "SynchronizationPointLabelNotAnnounced");
    first.ok(point("go"));
    let announcement = AnnounceSynchronizationPoint { label: label.clone(), tag: tag("why") };
    assert_eq!(
        first.callbacks(),
        [SynchronizationPointRegistrationSucceeded { label: label.clone() }, announcement.clone()]
    );
    second.ok(point("go"));
    let failure =
        SynchronizationPointRegistrationFailed { label: label.clone(), reason: SynchronizationFailure::LabelNotUnique };
    assert_eq!(second.callbacks(), [announcement.clone(), failure]);
    late.join(&fleet.name, "late", []);
    assert_eq!(late.callbacks(), [announcement]);
    first.ok(achieve("go", true));
    first.fails(achieve("go", true), "SynchronizationPointLabelNotAnnounced");
    second.ok(achieve("go", false));
    assert_eq!(first.callbacks(), []);
    late.terminate();
    let reached = FederationSynchronized { label, failed: vec![second.handle] };
    assert_eq!([first.callback(), second.callback()], [reached.clone(), reached]);
}

#[test]
fn a_point_for_a_set_concerns_only_its_members() {
    let (_fleet, [mut first, mut second, mut gone]) = Fleet::with();
    let of = |member| RegisterFederationSynchronizationPointWithSet {
        label: "go".into(),
        tag: tag(""),
        federates: vec![member],
    };
    first.fails(of(FederateHandle(99)), "InvalidFederateHandle");
    gone.ok(resign(ResignAction::NoAction));
    first.ok(of(gone.handle));
    let reason = SynchronizationFailure::SetMemberNotJoined;
    assert_eq!(first.callbacks(), [SynchronizationPointRegistrationFailed { label: "go".into(), reason }]);
    first.ok(of(second.handle));
    first.fails(achieve("go", true), "SynchronizationPointLabelNotAnnounced");
    second.ok(achieve("go", true));
    assert_eq!(told(&mut first), ["SynchronizationPointRegistrationSucceeded"]);
    assert_eq!(told(&mut second), ["AnnounceSynchronizationPoint", "FederationSynchronized"]);
}
