//! Parents and children.

use simfed_federation::federate::Pose;
use simfed_federation::vocabulary::Transform;

use super::*;

#[test]
fn a_child_that_moves_without_a_transform_loses_the_one_that_it_had() {
    let federate = join("navy", &loopback(), |_| {});
    federate.publish("Aircraft", All).unwrap();
    let [carrier, tanker, jet] = [10.0, 20.0, 30.0].map(|latitude| {
        let id = federate.register("Aircraft", ()).unwrap();
        federate.report_motion(id, &Pose::at(latitude, 0.0, 0.0).moving(0.0)).unwrap();
        id
    });
    federate.set_parent(jet, carrier, Some(Transform::default())).unwrap();
    frame_where(&federate, |frame| (frame.object(jet)?.pose()?.position.latitude.round() == 10.0).then_some(()));

    federate.set_parent(jet, tanker, None).unwrap();
    let latitude = Pose::from(federate.locate(jet).unwrap()).position.latitude;
    assert_eq!((federate.parent_of(jet), latitude.round()), (Some(tanker), 10.0));

    // A publisher of nodes would adopt every orphan of that class.
    let refusal = federate.register("Node", ()).unwrap_err().to_string();
    assert!(refusal.contains("must be published first"), "{refusal}");
}
