//! Capture files, through the reader into the survey, the dump and the track formats. An input is a file.

use std::io::Cursor;
use std::net::SocketAddr;
use std::time::Duration;

use quick_xml::events::Event;
use simfed_captures::{
    Classifier, Datagram, Dumper, Format, Protocol, Reader, Survey, Timeline, TrackFormat, TrackWriter, Writer,
};
use simfed_pdus::names::Names;

use crate::node::START;
use crate::{check_message, dis, native};

const FORMATS: [TrackFormat; 3] = [TrackFormat::Csv, TrackFormat::Kml, TrackFormat::Acmi];
const CSV_COLUMNS: usize = 17;
/// A few bytes of gzip can hold any number of datagrams.
const MOST_DATAGRAMS: usize = 200;

pub fn seeds() -> Vec<Vec<u8>> {
    let (v4, v6) = ("10.0.0.1:3000".parse().unwrap(), "[fd00::1]:3000".parse().unwrap());
    let mut seeds = Vec::new();
    for (index, pdus) in dis::pdus().chunks(3).enumerate() {
        let (format, address) = ([Format::Pcap, Format::Pcapng][index % 2], [v4, v6][index / 2 % 2]);
        seeds.push(written(format, address, pdus));
        if index % 4 == 1 {
            seeds.push(written(format, address, &native::traffic(pdus)));
        }
    }
    let state = simfed_federation::rpr::blank_entity_state();
    seeds.extend([v4, v6].map(|address| fragmented(address, &state)));
    seeds
}

fn written(format: Format, address: SocketAddr, payloads: &[Vec<u8>]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), format).unwrap();
    for (frame, payload) in (1..).zip(payloads) {
        let time = START + Duration::from_millis(frame * 100);
        writer.write(&Datagram { frame, time, source: address, destination: address, payload }).unwrap();
    }
    writer.finish().unwrap()
}

/// A pcap file of raw IP, with one datagram in two fragments.
fn fragmented(address: SocketAddr, payload: &[u8]) -> Vec<u8> {
    const RAW_IP: u32 = 101;
    let udp = [&[3000, 3000, payload.len() as u16 + 8, 0].map(u16::to_be_bytes).concat(), payload].concat();
    let mut file = [0xa1b2_c3d4, 0x0002_0004, 0, 0, 65_535, RAW_IP].map(u32::to_be_bytes).concat();
    for (offset, more, part) in [(0, 1, &udp[..64]), (64, 0, &udp[64..])] {
        let length = part.len() as u16;
        let header = match address {
            SocketAddr::V4(_) => vec![0x4500, 20 + length, 1, more << 13 | (offset / 8), 0x4011, 0, 1, 1, 1, 1],
            SocketAddr::V6(_) => {
                [&[0x6000, 0, 8 + length, 0x2c40][..], &[1; 16], &[0x1100, offset | more, 0, 1]].concat()
            }
        };
        let captured = (header.len() * 2 + part.len()) as u32;
        file.extend([1, 0, captured, captured].into_iter().flat_map(u32::to_be_bytes));
        file.extend(header.into_iter().flat_map(u16::to_be_bytes).chain(part.iter().copied()));
    }
    file
}

pub fn check(input: &[u8]) -> usize {
    let Ok(mut reader) = Reader::new(Cursor::new(input.to_vec())).inspect_err(check_message) else { return 0 };
    let (mut timeline, mut classifier, mut survey) = (Timeline::default(), Classifier::default(), Survey::default());
    // One format for each input, since all three would take most of the time.
    let format = FORMATS[input.len() % FORMATS.len()];
    let (mut dumper, mut tracks) = (Dumper::new(None, Names::builtin()), Vec::new());
    let mut writer = TrackWriter::new(&mut tracks, format, None, Names::builtin());
    let (mut datagrams, mut understood, mut last_frame) = (0, 0, 0);
    while datagrams < MOST_DATAGRAMS
        && let Ok(Some(datagram)) = reader.next_datagram()
    {
        assert!(std::mem::replace(&mut last_frame, datagram.frame) < datagram.frame);
        datagrams += 1;
        survey.add(&datagram);
        let position = timeline.advance(datagram.time);
        match classifier.classify(&datagram) {
            Some(Protocol::Dis) => (dumper.dump(&datagram), writer.write(&datagram, position).unwrap()),
            Some(Protocol::Native) => {
                (dumper.dump_native(&datagram, position), writer.write_native(&datagram, position).unwrap())
            }
            None => continue,
        };
        understood += 1;
        for line in str::from_utf8(dumper.lines()).unwrap().lines() {
            serde_json::from_str::<serde::de::IgnoredAny>(line).expect(line);
        }
        dumper.lines().clear();
    }
    let skipped: u64 = reader.skipped().by_reason().iter().map(|(_, count)| count).sum();
    assert!(datagrams as u64 + skipped <= reader.frames(), "a frame was counted twice");
    reader.warning().into_iter().for_each(check_message);
    serde_json::to_vec(&survey.report()).unwrap();
    let _ = (survey.entities().count(), survey.objects().count(), survey.entity_types());
    let points = writer.finish().unwrap();
    check_tracks(format, str::from_utf8(&tracks).unwrap(), points);
    understood
}

/// No marking makes a row, a cell or an element of its own.
fn check_tracks(format: TrackFormat, text: &str, points: u64) {
    assert!(!text.contains(|it: char| it.is_control() && it != '\n'));
    match format {
        TrackFormat::Csv => {
            assert_eq!(text.lines().count() as u64, points + 1);
            for row in text.lines() {
                let commas: usize = row.split('"').step_by(2).map(|unquoted| unquoted.matches(',').count()).sum();
                assert_eq!(commas + 1, CSV_COLUMNS, "{row}");
            }
        }
        TrackFormat::Kml => {
            let mut reader = quick_xml::Reader::from_str(text);
            while reader.read_event().expect(text) != Event::Eof {}
        }
        TrackFormat::Acmi => assert!(text.lines().all(|line| !line.ends_with('\\')), "{text}"),
    }
}
