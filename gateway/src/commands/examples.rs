//! The end of each command's `--help`.

pub const SIMFED: &str = "Examples:
  # See it work, on loopback
  simfed demo
  # Find the simulators on a network
  simfed scan --group 239.1.2.3
  # Join two DIS networks
  simfed run --dis 239.1.2.3:3000 --dis 239.1.2.4:3000
  # See a command's options and examples
  simfed help record";

pub const DEMO: &str = "Examples:
  # Then open the address that it prints
  simfed demo
  # A larger exercise, with the console on another port
  simfed demo --entities 5000 --http 127.0.0.1:9000";

pub const RUN: &str = "Examples:
  # Join a multicast and a broadcast network
  simfed run --dis 239.1.2.3:3000 --dis 10.1.0.255:3000
  # Let HLA federates join a DIS exercise
  simfed run --dis 239.1.2.3:3000 --hla
  # Let native simulators join it
  simfed run --dis 239.1.2.3:3000 --federation 239.255.77.1:7700
  # Filters, sites and the rest need a file, which SIGHUP reloads
  simfed run simfed.toml";

pub const VALIDATE: &str = "Examples:
  # Before a start or a reload
  simfed validate simfed.toml";

pub const SUBTREE: &str = "Examples:
  # Copy a harbour and all that is in it to another gateway
  simfed subtree save harbour -o harbour.json
  simfed subtree load harbour.json --gateway http://127.0.0.1:8081";

pub const SUBTREE_SAVE: &str = "Examples:
  # From the gateway on this host
  simfed subtree save harbour -o harbour.json";

pub const SUBTREE_LOAD: &str = "Examples:
  # Under an object that exists
  simfed subtree load harbour.json --parent range";

pub const KEYS: &str = "Examples:
  # For two sites, of which the south dials the north
  simfed keys ca keys
  simfed keys site north --ca keys --host north.example.org
  simfed keys site south --ca keys";

pub const KEYS_CA: &str = "Examples:
  # Write keys/ca.pem and keys/ca.key
  simfed keys ca keys";

pub const KEYS_SITE: &str = "Examples:
  # Write keys/north, for a site that others dial
  simfed keys site north --ca keys --host north.example.org";

pub const KEYS_USER: &str = "Examples:
  # Make a key, and later see whose it is
  simfed keys user alice.key
  simfed keys user alice.key --show";

pub const SCAN: &str = "Examples:
  # Broadcast and unicast on ports 3000 to 3009
  simfed scan
  # Multicast is heard only on the groups that you name
  simfed scan --group 239.1.2.3 --group 239.1.2.4:4000";

pub const SIMULATE: &str = "Examples:
  # In real time, on loopback
  simfed simulate --to 239.1.2.3:3000 --interface 127.0.0.1
  # Ten minutes of 1,000 entities, in a file
  simfed simulate --entities 1000 --duration 10m -o exercise.pcap";

pub const RECORD: &str = "Examples:
  # Until Ctrl-C
  simfed record --from 239.1.2.3:3000 -o today.pcapng
  # In numbered files of an hour each
  simfed record --from 239.1.2.3:3000 --rotate-every 1h -o day.pcapng
  # A federation, with the objects that it has already
  simfed record --from 239.255.77.1:7700 --join -o native.pcapng";

pub const REPLAY: &str = "Examples:
  # At four times the speed, from 30 s in
  simfed replay today.pcapng --to 127.0.0.1:3000 --speed 4 --start 30s
  # Only aircraft, again and again
  simfed replay today.pcapng --to 127.0.0.1:3000 --loop --filter 'domain == air'";

pub const INSPECT: &str = "Examples:
  # For a reader, and for a program
  simfed inspect today.pcapng
  simfed inspect today.pcapng --json";

pub const DUMP: &str = "Examples:
  # The shots of the first minute
  simfed dump today.pcapng --filter 'pdu == Fire' --end 1m
  # Live traffic
  simfed record --from 239.1.2.3:3000 -o - | simfed dump -";

pub const CHECK: &str = "Examples:
  # The exit status is 1 if there is an error
  simfed check today.pcapng
  # A minute of a network
  simfed check --from 239.1.2.3:3000 --duration 1m";

pub const EXPORT: &str = "Examples:
  # Tracks for Tacview
  simfed export today.pcapng -o today.acmi
  # A smaller capture
  simfed export today.pcapng --end 5m --filter 'force == opposing' -o red.pcap
  # Join rotated files
  simfed export day-*.pcapng -o day.pcapng";

pub const COMPLETIONS: &str = "Examples:
  # For every later bash
  simfed completions bash > ~/.local/share/bash-completion/completions/simfed
  # For fish
  simfed completions fish > ~/.config/fish/completions/simfed.fish";
