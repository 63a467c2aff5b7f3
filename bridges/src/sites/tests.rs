//! The stream's encodings. Whole links are tested with real hubs, in the `sites` tests of the `simfed-tests` crate.

use std::time::Duration;

use simfed_federation::motion::Thresholds;
use simfed_federation::rpr::blank_entity_state;
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, ObjectId, World};
use simfed_pdus::dis::{EntityStateView, patch};
use simfed_pdus::native::{Bytes, Entity, OnBehalf, Record, Stream};

use super::difference::Grid;
use super::items::{Context, Item};
use super::keys::Topic;
use super::stream::{Receiving, Sending};
use super::wire::{Hello, Malformed, Message, Piece};
use super::{Endpoint, Settings, Sites, State};

fn record(pdus: &[u8], time: i64) -> Entity<'_> {
    let (object, on_behalf) = (ObjectId { node: 0, serial: 1 }, OnBehalf(None));
    Entity {
        object,
        version: 0,
        home: Stream::BASE,
        epoch: 0,
        bridge: 1,
        time,
        datagram: 0,
        padding: 0,
        pdus: Bytes(pdus),
        on_behalf,
    }
}

fn states_in(context: &mut Context, bytes: &[u8]) -> Result<Vec<Vec<u8>>, Malformed> {
    let mut states = Vec::new();
    let keep = |item: Item<'_>| {
        if let Item::Record(Record::Entity(entity)) = item {
            states.push(entity.pdus.0.to_vec());
        }
    };
    context.read(bytes, keep).map(|()| states)
}

#[test]
fn messages_and_differences_are_the_bytes_that_the_manual_says() {
    let hello = Hello {
        from: NodeId(7),
        is_active: true,
        sent_at: 1,
        heard: -1,
        held: 300,
        session: 2,
        terms: b"{}",
        ..Default::default()
    };
    let piece = Piece { session: 2, sequence: 128, is_deflated: false, is_continued: true, bytes: &[9] };
    for (message, bytes) in [
        (Message::Beacon(NodeId(7)), &[0, 1, 0, 0, 0, 0, 0, 0, 0, 7][..]),
        (Message::Hello(hello), &[1, 1, 0, 0, 0, 0, 0, 0, 0, 7, 1, 2, 1, 0xac, 2, 2, 0, 0, 0, 0, 0, b'{', b'}']),
        (Message::Piece(piece), &[6, 2, 0x80, 1, 9]),
    ] {
        assert_eq!((&message.encode()[..], Message::decode(bytes)), (bytes, Ok(message)));
    }
    let (mut context, mut out, mut pdus) = (Context::default(), Vec::new(), blank_entity_state());
    context.put_state(&mut Vec::new(), 3, &record(&pdus, 0));
    pdus[87] += 2;
    context.put_state(&mut out, 3, &record(&pdus, 0));
    // Handle 3, exact; no time, no datagram and no padding; the third eight of words, and its sixth; 2 more.
    assert_eq!(out, [3 << 3 | 5, 0, 0, 0, 0b100, 0b10_0000, 4]);
}

#[test]
fn both_ends_have_the_same_state_whatever_its_bytes_and_it_is_exact_or_within_the_grid() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let grid = (seed % 2 == 1).then(|| Grid::within(&Thresholds::default()));
        let (mut sender, mut receiver, mut out, mut pdus) =
            (Context::default(), Context::default(), Vec::new(), blank_entity_state());
        sender.put_grid(&mut out, grid);
        for _ in 0..100 {
            if random.bool() {
                patch::set_location(&mut pdus, [(); 3].map(|()| random.f64() * 6e6));
                patch::set_velocity(&mut pdus, [(); 3].map(|()| random.f32() * 300.0));
            }
            (0..random.usize(..4)).for_each(|_| pdus[random.usize(20..144)] = random.u8(..));
            let time = if random.u8(..) < 20 { random.i64(..) } else { random.i64(0..10_000_000_000) };
            let sent = sender.put_state(&mut out, 0, &record(&pdus, time)).to_vec();
            assert_eq!(states_in(&mut receiver, &std::mem::take(&mut out)), Ok(vec![sent.clone()]), "seed {seed}");
            let [given, got] = [&pdus, &sent].map(|it| glam::DVec3::from(EntityStateView::new(it).unwrap().location()));
            assert!(
                sent == pdus || (grid.is_some() && given.distance(got) < 0.055 && sent[128..] == pdus[128..]),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_long_item_crosses_in_pieces_in_any_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let item: Vec<_> = (0..200_000).map(|at| if at % 50_000 < 25_000 { random.u8(..) } else { 0 }).collect();
    let (mut sending, mut receiving, mut messages) = (Sending::new(1, Time::ZERO), Receiving::new(1), Vec::new());
    sending.item(Topic::default()).extend_from_slice(&item);
    while sending.backlog() > 0 {
        sending.flush(Duration::ZERO, Time::ZERO, |_, message, _| messages.extend([message.clone(), message]));
        sending.acknowledge(u64::MAX, 0, Duration::ZERO, Time::ZERO);
    }
    random.shuffle(&mut messages);
    let mut runs = Vec::new();
    for message in &messages {
        let Ok(Message::Piece(piece)) = Message::decode(message) else { panic!("not a piece") };
        let keep = |run: &[u8]| {
            runs.push(run.to_vec());
            Ok(())
        };
        receiving.take(piece, keep).unwrap();
    }
    assert!(runs == [item] && messages.iter().map(Vec::len).sum::<usize>() < 2 * 105_000);
}

#[test]
fn a_piece_that_inflates_beyond_its_size_is_refused() {
    let mut bomb = Vec::with_capacity(1 << 16);
    let mut deflate = flate2::Compress::new(flate2::Compression::fast(), false);
    deflate.compress_vec(&[0; 1 << 20], &mut bomb, flate2::FlushCompress::Sync).unwrap();
    let piece =
        Piece { session: 1, sequence: 0, is_deflated: true, is_continued: true, bytes: &bomb[..bomb.len() - 4] };
    assert_eq!(Receiving::new(1).take(piece, |_| Ok(())), Err(Malformed));
}

#[test]
fn damaged_messages_break_nothing_for_good() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut now = Time::ZERO + Duration::from_secs(1);
    let mut ends = [1, 2].map(|node| {
        let mut world = World::new(NodeId(node));
        let sites = Sites::new(&mut world, Settings { thin: Some(Thresholds::default()), ..Settings::default() }, now);
        (world.join("dis"), world, sites)
    });
    let mut pdus = blank_entity_state();
    for step in 0..3000 {
        now += Duration::from_millis(20);
        for from in 0..2 {
            let (member, world, sites) = &mut ends[from];
            patch::set_entity_id(&mut pdus, simfed_pdus::dis::EntityId::new(1, 1 + from as u16, random.u16(1..5)));
            patch::set_location(&mut pdus, [random.f64() * 100.0; 3]);
            let (pdu, pdus) = (
                simfed_pdus::dis::PduView::new(&pdus).unwrap(),
                simfed_federation::world::DisPdus { bytes: &pdus, datagram: 0, padding: 0 },
            );
            world.relay(*member, simfed_federation::world::Heard { pdu, pdus, exercise: 1, time: now, arrival: now });
            sites.on_time(world, None, now);
            sites.deliver(world, now);
            world.end_turn();
            for mut message in sites.take_outbox().map(|it| it.payload).collect::<Vec<_>>() {
                // TLS keeps hellos whole, so only a fault in a stream's own making is to be recovered from.
                if step < 2500 && message[0] > 1 && random.u8(..) < 60 {
                    let at = random.usize(..message.len());
                    message[at] = random.u8(..);
                    message.truncate(if random.bool() { at + 1 } else { usize::MAX });
                }
                let (_, world, sites) = &mut ends[1 - from];
                sites.receive(world, None, &message, now);
                sites.deliver(world, now);
                world.end_turn();
            }
        }
    }
    for (_, world, sites) in &ends {
        let link = &sites.links(now)[0];
        assert!(link.state == State::Up && link.counters.sessions > 10 && world.entity_count() >= 8, "{link:?}");
    }
}

#[test]
fn an_endpoint_is_an_address_and_nothing_more() {
    let read = |text: &str| Endpoint::try_from(text.to_owned());
    assert!(["tcp/127.0.0.1:7447", "tcp/[::1]:0", "tls/localhost:1"].iter().all(|it| read(it).unwrap().is_loopback()));
    assert!(["tcp/0.0.0.0:7447", "tls/localhost.example:1"].iter().all(|it| !read(it).unwrap().is_loopback()));
    for text in ["north:7447", "udp/north:7447", "tls/north", "tls/north:7447#enable_mtls=false", "tls/a?b:1"] {
        assert!(read(text).is_err(), "{text}");
    }
}
