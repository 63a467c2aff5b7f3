use std::task::Poll;

use simfed_federation::resources::{Bytes, LARGEST_RESOURCE, ResourceError, ResourceId};

use crate::rig::*;

fn model(length: usize, seed: u64) -> Bytes {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.u8(..)).collect()
}

fn fetch(net: &mut Net, node: usize, id: ResourceId) -> Result<Bytes, ResourceError> {
    for _ in 0..3000 {
        match net.nodes[node].resources.fetch(id) {
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => net.run(0.01),
        }
    }
    panic!("the fetch did not end");
}

/// BLAKE3's published hash of no bytes.
#[test]
fn a_resource_is_named_by_its_hash() {
    assert_eq!(ResourceId::of(b"").to_string(), "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
}

#[test]
fn a_resource_comes_from_any_node_that_has_it_and_only_when_wanted() {
    let mut net = Net::new(3, 0);
    for length in [0, 1, 16_384, 200_000] {
        let id = net.nodes[0].resources.add(model(length, 1)).unwrap();
        assert_eq!(fetch(&mut net, 1, id), Ok(model(length, 1)));
        assert_eq!(net.nodes[2].resources.get(id), None);
        assert!(net.nodes[0].resources.remove(id));
        assert_eq!(fetch(&mut net, 2, id), Ok(model(length, 1)));
    }
    assert_eq!(net.nodes[0].resources.totals().bytes_served, 216_385);
    assert_eq!(fetch(&mut net, 1, ResourceId::of(b"other")), Err(ResourceError::NotFound));
}

#[test]
fn a_corrupt_copy_is_refused_and_another_node_is_tried() {
    let mut net = Net::new(3, 0);
    let script = Bytes::from_static(b"return 'harmless'");
    let id = net.nodes[0].resources.add(script.clone()).unwrap();
    net.nodes[0].forgery = Some((b"harmless".to_vec(), b"HARMFUL!".to_vec()));
    let refusal = fetch(&mut net, 2, id).unwrap_err().to_string();
    assert_eq!(refusal, "what 0000000000000001.2 sent does not have the resource's hash, and no other node has it");
    assert_eq!(net.nodes[2].resources.get(id), None);

    net.run(2.1);
    net.nodes[1].resources.add(script.clone()).unwrap();
    assert_eq!(fetch(&mut net, 2, id), Ok(script));
    assert_eq!(net.nodes[2].resources.totals().corrupt, 2);
}

#[test]
fn a_fetch_survives_the_death_of_its_source() {
    let mut net = Net::new(3, 0);
    let id = [0, 1].map(|node| net.nodes[node].resources.add(model(900_000, 2)).unwrap())[0];
    assert!(net.nodes[2].resources.fetch(id).is_pending());
    while net.nodes[2].resources.totals().bytes_received == 0 {
        net.run(0.001);
    }
    net.nodes[0].is_cut_off = true;
    assert_eq!(fetch(&mut net, 2, id), Ok(model(900_000, 2)));
    assert!(net.nodes[0].resources.totals().bytes_served > 0);
}

#[test]
fn many_fetches_take_turns() {
    let mut net = Net::new(2, 0);
    let ids: Vec<_> = (0..12).map(|seed| net.nodes[0].resources.add(model(50_000, seed)).unwrap()).collect();
    ids.iter().for_each(|&id| assert!(net.nodes[1].resources.fetch(id).is_pending()));
    net.run(1.0);
    assert!(ids.iter().all(|&id| net.nodes[1].resources.get(id).is_some()));
}

/// Each node has room for 1 MiB.
#[test]
fn fetched_resources_make_room_and_added_ones_stay() {
    let mut net = Net::new(2, 0);
    let [first, second, third] = [1, 2, 3].map(|seed| net.nodes[0].resources.add(model(300_000, seed)).unwrap());
    assert_eq!(net.nodes[0].resources.add(model(300_000, 4)), Err(ResourceError::Full(1 << 20)));
    let huge = Bytes::from(vec![0; LARGEST_RESOURCE + 1]);
    assert_eq!(net.nodes[0].resources.add(huge), Err(ResourceError::TooLarge(LARGEST_RESOURCE as u64 + 1)));

    let own = net.nodes[1].resources.add(model(300_000, 4)).unwrap();
    [first, second, first, third].into_iter().for_each(|id| _ = fetch(&mut net, 1, id).unwrap());
    assert_eq!(
        [own, first, second, third].map(|id| net.nodes[1].resources.get(id).is_some()),
        [true, true, false, true]
    );
}
