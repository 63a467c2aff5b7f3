//! The reader and the writer against Wireshark's programs.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use simfed_captures::{Datagram, Format, Reader, Writer};
use simfed_federation::time::Time;

fn run(directory: &Path, command: &str) -> String {
    let output = Command::new("sh").args(["-c", command]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn line(datagram: &Datagram<'_>) -> String {
    let Datagram { frame, time, source, destination, payload } = datagram;
    let (seconds, nanos) = (time.as_nanos() / 1_000_000_000, time.as_nanos() % 1_000_000_000);
    let hex: String = payload.iter().map(|byte| format!("{byte:02x}")).collect();
    let (from, to) = (source.ip(), destination.ip());
    format!("{frame} {seconds}.{nanos:09} {from} {to} {} {} {hex}", source.port(), destination.port())
}

fn as_tshark_reads(directory: &Path, file: &str) -> Vec<String> {
    let fields = "frame.number frame.time_epoch ip.src ip.dst ipv6.src ipv6.dst udp.srcport udp.dstport udp.payload";
    let listing = run(directory, &format!("tshark -r {file} -Y udp -T fields -e {}", fields.replace(' ', " -e ")));
    listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
#[ignore = "needs tshark, editcap, mergecap, text2pcap and the corpus"]
fn we_read_what_wiresharks_programs_write() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let corpus = Path::new(&std::env::var("SIMFED_CORPUS").unwrap()).join("captures");
    fs::copy(corpus.join("vrforces-v7-turn.pcap"), directory.join("turn.pcap")).unwrap();
    fs::write(directory.join("hex"), "0000 01 02 03\n0000 04 05 06 07 08\n").unwrap();
    run(
        directory,
        "editcap -F nsecpcap -t 0.000000123 turn.pcap nano.pcap
         editcap -F pcapng -a 3:remark nano.pcap nano.pcapng
         text2pcap -6 fd00::1,ff05::2 -u 4000,4001 hex six.pcapng
         text2pcap -l 101 -4 10.1.1.1,10.2.2.2 -u 4000,4001 hex raw.pcapng
         text2pcap -T 80,81 hex tcp.pcapng
         mergecap -w merged.pcapng tcp.pcapng turn.pcap nano.pcapng six.pcapng raw.pcapng
         cat tcp.pcapng raw.pcapng nano.pcapng | gzip > sections.pcapng.gz
         tshark -r merged.pcapng -Y 'frame.number > 100' -w rewritten.pcapng
         editcap -s 250 turn.pcap snapped.pcapng",
    );
    for file in ["turn.pcap", "nano.pcap", "merged.pcapng", "sections.pcapng.gz", "rewritten.pcapng"] {
        let mut reader = Reader::open(directory.join(file)).unwrap();
        let ours: Vec<_> = std::iter::from_fn(|| reader.next_datagram().unwrap().as_ref().map(line)).collect();
        assert!(ours.len() >= 197, "{file}");
        assert_eq!(ours, as_tshark_reads(directory, file), "{file}");
    }

    let mut reader = Reader::open(directory.join("snapped.pcapng")).unwrap();
    while reader.next_datagram().unwrap().is_some() {}
    let cut = run(directory, "tshark -r snapped.pcapng -Y 'frame.len > frame.cap_len'").lines().count() as u64;
    assert!(cut > 0);
    assert_eq!(reader.skipped().cut_by_snap_length, cut);
}

#[test]
#[ignore = "needs tshark"]
fn tshark_reads_what_we_write_and_accepts_the_checksums() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let payload: Vec<u8> = (0..65_527_u32).map(|index| (index * 7) as u8).collect();
    let routes = [
        ("10.0.0.1:40000", "239.129.2.3:40001", 1, "01:00:5e:01:02:03"),
        ("10.0.0.1:40000", "255.255.255.255:40001", 65_507, "ff:ff:ff:ff:ff:ff"),
        ("[fd00::1]:40000", "[ff05::1:2]:40001", 65_527, "33:33:00:01:00:02"),
    ];
    for (file, format) in [("ours.pcap", Format::Pcap), ("ours.pcapng", Format::Pcapng)] {
        let mut writer = Writer::new(File::create(directory.join(file)).unwrap(), format).unwrap();
        let mut written = Vec::new();
        for (frame, (source, destination, length, _)) in (1..).zip(routes) {
            let (source, destination) = (source.parse().unwrap(), destination.parse().unwrap());
            let time = Time::from_nanos(1_700_000_000_123_456_789 + frame as i64);
            let datagram = Datagram { frame, time, source, destination, payload: &payload[..length] };
            writer.write(&datagram).unwrap();
            written.push(line(&datagram));
        }
        writer.finish().unwrap();
        assert_eq!(as_tshark_reads(directory, file), written);
        let sound = "udp.checksum.status == 1 and (ipv6 or ip.checksum.status == 1)";
        let check = format!("-o udp.check_checksum:TRUE -o ip.check_checksum:TRUE -Y '{sound}' -T fields -e eth.dst");
        assert!(run(directory, &format!("tshark -r {file} {check}")).lines().eq(routes.map(|route| route.3)));
    }
}
