//! The native wire format against bytes written out from `docs/native-protocol.md`.

use simfed_pdus::dis::{SimulationAddress, looks_like_dis};
use simfed_pdus::native::*;

fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.split_whitespace().collect::<String>()).unwrap()
}

const HEADER: &str = "5346 01 00 a1a2a3a4 0102030405060708 0000000000000009 fffffffffffffffe fffe 000000000000000a";
const ID: ObjectId = ObjectId { node: 0xa, serial: 0xb };
const FEDERATE: FederateId = FederateId { node: NodeId(0xc), number: 0xd };

/// Each record, with its kind and its fields.
fn samples(buffer: &mut Vec<u8>) -> Vec<(Record<'_>, Vec<u8>)> {
    let values = Values::new([(0xe, &[1, 2][..]), (0xf, &[])], buffer);
    let (object, of, pdus, tag) = (ID, NodeId(7), Bytes(&[0xdd]), Bytes(&[0xee]));
    let simulator = Tenure { epoch: 3, owner: Owner::Simulator(SimulationAddress::new(1, 2)) };
    let orphan = Tenure { epoch: 4, owner: Owner::Nobody { custodian: of } };
    let samples = [
        (
            Record::Heartbeat(Heartbeat {
                name: "é",
                started_at: -1,
                pool: 2,
                schema: 3,
                roles: vec![4],
                leaving: true,
            }),
            "01 00000002 c3a9 ffffffffffffffff 0002 #03 00000001 #04 01",
        ),
        (Record::Echo(Echo { peer: of, heard: 1, held_nanos: 2, first_event: 3 }), "02 #07 #01 #02 #03"),
        (Record::Tail(Tail { stream: Stream::EVENTS, last: 1 }), "03 fffe #01"),
        (Record::Nack(Nack { of, stream: Stream(5), first: 1, last: 2, after_event: 3 }), "04 #07 0005 #01 #02 #03"),
        (Record::Ask(Ask { of, object }), "05 #07 #0a #0b"),
        (Record::Gap(Gap { last: 1 }), "06 #01"),
        (Record::Slow(Slow { of }), "07 #07"),
        (
            Record::Proxy(Proxy { edition: 1, first: NodeId(2), last: NodeId(9), nodes: vec![(of, true)] }),
            "08 #01 #02 #09 00000001 #07 01",
        ),
        (
            Record::Object(Object {
                object,
                version: 1,
                home: Stream(2),
                class: 3,
                sets: vec![4],
                name: Some("A"),
                exercise: 5,
                is_entity: true,
                succession: Succession::Adopt,
                nimbus: 1.5,
                speaker: FEDERATE,
                tenure: simulator,
                tenures: vec![(6, orphan)],
                time: 8,
                pdus,
                values,
                tag,
            }),
            "10 #0a #0b #01 0002 #03 00000001 #04 01 00000001 41 05 01 02 3fc00000 #0c 0000000d
             00000003 01 #00 00010002 00000001 #06 00000004 00 #07 00000000 #08 00000001 dd VALUES 00000001 ee",
        ),
        (
            Record::Update(Update { object, version: 1, time: 2, is_event: true, values, tag }),
            "11 #0a #0b #01 #02 01 VALUES 00000001 ee",
        ),
        (
            Record::Entity(Entity {
                object,
                version: 1,
                home: Stream(2),
                epoch: 3,
                bridge: 4,
                time: 5,
                datagram: 6,
                padding: 7,
                pdus,
                on_behalf: OnBehalf(None),
            }),
            "12 #0a #0b #01 0002 00000003 00000004 #05 00000006 07 00000001 dd",
        ),
        (
            Record::Gone(Gone { object, version: 1, tenure: None, cause: Removal::OwnerLost, tag }),
            "13 #0a #0b #01 00 03 00000001 ee",
        ),
        (
            Record::Interaction(Interaction {
                class: 1,
                exercise: 2,
                from: 3,
                to: Some(FEDERATE),
                time: 4,
                values,
                tag,
                on_behalf: OnBehalf(None),
            }),
            "14 #01 02 00000003 01 #0c 0000000d #04 VALUES 00000001 ee",
        ),
        (
            Record::Dis(Dis { bridge: 1, time: 2, datagram: 3, padding: 4, pdus, on_behalf: OnBehalf(None) }),
            "15 00000001 #02 00000003 04 00000001 dd",
        ),
        (Record::Covered(Covered { first: 1, last: 2, event: 3, version: 4 }), "16 #01 #02 #03 #04"),
        (
            Record::Negotiation(Negotiation {
                object,
                request: RequestId { by: FEDERATE, number: 1 },
                step: Move::Answer,
                attributes: vec![2],
                party: Some(Owner::Federate(FEDERATE)),
                outcome: Some(Outcome::TimedOut),
                values,
                tag: pdus,
            }),
            "17 #0a #0b #0c 0000000d 00000001 05 00000001 #02 01 02 #0c 0000000d 01 04 VALUES 00000001 dd",
        ),
        (Record::Module(Module { is_complete: false, json: "{}" }), "18 00 00000002 7b7d"),
        (Record::Fragment(Fragment { is_first: true, is_last: false, bytes: pdus }), "19 01 00 00000001 dd"),
    ];
    // `#` makes a 64-bit number of the byte after it.
    let expand =
        |text: &str| text.replace("VALUES", "0000001a #0e 00000002 0102 #0f 00000000").replace('#', &"0".repeat(14));
    samples.map(|(record, text)| (record, bytes(&expand(text)))).into()
}

fn framed(kind_and_fields: &[u8]) -> Vec<u8> {
    let (kind, fields) = kind_and_fields.split_first().unwrap();
    [&[*kind], &(fields.len() as u32).to_be_bytes()[1..], fields].concat()
}

fn encoded(record: &Record<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    assert!(record.encode(&mut out));
    out
}

#[test]
fn the_header_is_as_specified() {
    let (source, stream) = (NodeId(0x0102_0304_0506_0708), Stream::EVENTS);
    let header =
        Header { authenticated: false, world: 0xa1a2_a3a4, source, serial: 9, sent_at: -2, stream, sequence: 10 };
    let (mut out, literal) = (Vec::new(), bytes(HEADER));
    header.encode(&mut out);
    assert_eq!((&out, out.len(), Datagram::new(&literal).unwrap().header), (&literal, Header::LENGTH, header));
    assert!(looks_like_native(&literal) && !looks_like_dis(&literal));

    let with = |at: usize, new: &[u8], more: &[u8]| [&literal[..at], new, &literal[at + new.len()..], more].concat();
    let tagged = with(3, &[1], &[7; 20]);
    assert_eq!(Datagram::new(&tagged).map(|it| (it.body.len(), it.tag.len())), Ok((4, 16)));
    assert_eq!(Datagram::new(&with(2, &[2], &[])).err(), Some(Malformed::Version(2)));
    for bad in
        [with(0, b"X", &[]), with(3, &[2], &[]), with(3, &[1], &[0; 15]), with(8, &[0; 8], &[]), literal[..41].into()]
    {
        assert_eq!(Datagram::new(&bad).err(), Some(Malformed::Header));
    }
}

#[test]
fn every_record_is_as_specified() {
    let mut buffer = Vec::new();
    let samples = samples(&mut buffer);
    let is_known = |&kind: &u8| !matches!(records(&[kind, 0, 0, 0]).next(), Some(Ok(Record::Unknown { .. })));
    assert!((0..=u8::MAX).filter(is_known).eq(samples.iter().map(|(_, literal)| literal[0])));
    for (record, literal) in samples {
        assert_eq!(hex::encode(encoded(&record)), hex::encode(framed(&literal)), "{}", record.name());
        // A later version's fields are skipped, and a record that is cut short spoils only itself.
        for length in 1..literal.len() {
            let body = [framed(&literal), framed(&literal[..length]), framed(&[&literal[..], &[9]].concat())].concat();
            let read: Vec<_> = records(&body).collect();
            assert!(matches!(&read[..], [Ok(a), Err(Malformed::Field { .. }), Ok(b)] if *a == record && *b == record));
        }
    }
}

#[test]
fn the_objects_of_updates_are_found_without_decoding() {
    for (record, literal) in samples(&mut Vec::new()) {
        let expected = matches!(record, Record::Update(_) | Record::Entity(_)).then_some(ID);
        assert!(updated_objects(&framed(&literal)).eq(expected), "{}", record.name());
    }
}

#[test]
fn a_record_carries_one_dis_pdu_and_only_what_is_coupled_to_it() {
    let is_sound = |text: &str| {
        let (pdus, on_behalf) = (bytes(text), OnBehalf(None));
        Record::Dis(Dis { bridge: 1, time: 2, datagram: 3, padding: 0, pdus: Bytes(&pdus), on_behalf }).has_sound_pdus()
    };
    let (plain, coupled) = ("07010202 00000000 000c 0000", "07010202 00000000 000c 0800");
    let (attribute, foreign) = ("07014801 00000000 000c 0000", "07024801 00000000 000c 0000");
    assert!(is_sound(plain) && is_sound(&format!("{coupled} 00000000 {attribute} {attribute}")));
    for [first, rest] in [["", ""], [plain, "dd"], [plain, attribute], [coupled, plain], [coupled, foreign]] {
        assert!(!is_sound(&format!("{first} {rest}")), "{first} {rest}");
    }
}

#[test]
fn a_record_ends_with_its_author_if_that_is_of_another_site() {
    let own = Dis { bridge: 1, time: 2, datagram: 3, padding: 4, pdus: Bytes(&[0xdd]), on_behalf: OnBehalf(None) };
    let relayed = Record::Dis(Dis { on_behalf: OnBehalf::of(NodeId(7), NodeId(8)), ..own });
    let (mut short, mut long) = (Vec::new(), Vec::new());
    Record::Dis(own).encode(&mut short);
    relayed.encode(&mut long);
    assert_eq!(long[4..], [&short[4..], &7_u64.to_be_bytes()].concat());
    assert_eq!(records(&long).next(), Some(Ok(relayed)));
}

#[test]
fn tenures_compare_as_their_bytes_do() {
    let simulators =
        [(1, 9), (2, 0)].map(|(site, application)| Owner::Simulator(SimulationAddress::new(site, application)));
    let others = [Owner::UNCLAIMED, Owner::Nobody { custodian: NodeId(u64::MAX) }, Owner::Federate(FEDERATE)];
    let mut tenures: Vec<_> =
        others.into_iter().chain(simulators).flat_map(|owner| [256, 1].map(|epoch| Tenure { epoch, owner })).collect();
    tenures.sort_by_key(|&it| {
        encoded(&Record::Gone(Gone {
            object: ID,
            version: 0,
            tenure: Some(it),
            cause: Removal::Deleted,
            tag: Bytes(&[]),
        }))
    });
    assert!(tenures.is_sorted());
}

#[test]
fn a_record_that_is_too_long_is_refused_whole() {
    let (content, mut out) = (vec![0; Record::LONGEST + 1], vec![1]);
    assert!(!Record::Unknown { kind: 99, content: Bytes(&content) }.encode(&mut out) && out == [1]);
    assert!(Record::Unknown { kind: 99, content: Bytes(&content[1..]) }.encode(&mut out));
    assert_eq!(out[..5], [1, 99, 0xff, 0xff, 0xff]);
}

#[test]
fn damaged_records_take_bounded_memory_and_encode_to_the_bytes_that_were_read() {
    let (mut buffer, mut random, mut decoded) = (Vec::new(), fastrand::Rng::with_seed(1), 0);
    let samples = samples(&mut buffer);
    for _ in 0..30_000 {
        let mut body = framed(&random.choice(&samples).unwrap().1);
        for _ in 0..random.usize(1..4) {
            let (at, any) = (random.usize(..body.len()), random.u8(..));
            body[at] = random.choice([0, 1, 2, 0x7f, 0xff, any]).unwrap();
        }
        let mut read = None;
        let memory = allocation_counter::measure(|| read = records(&body).next());
        assert!(memory.bytes_max <= 256 + 4 * body.len() as u64, "{memory:?} for {}", hex::encode(&body));
        if let Some(Ok(record)) = read {
            // Only what followed the last field may be missing.
            let again = encoded(&record);
            assert_eq!((again[0], &again[4..]), (body[0], &body[4..again.len()]), "{record:?}");
            serde_json::to_string(&record).unwrap();
            decoded += 1;
        }
        let datagram = [bytes(HEADER), body].concat();
        looks_like_native(&datagram[..random.usize(..=datagram.len())]);
    }
    assert!((10_000..25_000).contains(&decoded), "{decoded}");
}
