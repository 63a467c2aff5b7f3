//! The program under a shell and under a service manager.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use simfed_tests::*;

use crate::federation::{ready, table};
use crate::{aircraft, bytes};

const UNIT: &str = include_str!("../../../gateway/simfed.service");

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn bash_completes_commands_and_options() {
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(simfed "$@"); COMP_CWORD=$#
        _simfed simfed "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [("re", "record replay\n"), ("keys site --ho", "--host\n"), ("export --format k", "kml\n")]
    {
        assert_eq!(output_of(Command::new("bash").args(["-c", script]).arg(program()).args(typed.split(' '))), offered);
    }
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_and_finds_it_confined() {
    let folder = tempfile::tempdir().unwrap();
    let unit = folder.path().join("simfed.service");
    fs::write(&unit, UNIT.replace("/usr/local/bin/simfed", program().canonicalize().unwrap().to_str().unwrap()))
        .unwrap();
    assert_eq!(output_of(Command::new("systemd-analyze").arg("verify").arg(&unit)), "");
    output_of(Command::new("systemd-analyze").args(["security", "--offline=true", "--threshold=20"]).arg(&unit));
}

fn setting(key: &str) -> Vec<&'static str> {
    UNIT.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix('=')).flat_map(str::split_whitespace).collect()
}

/// The system calls that a name in `SystemCallFilter` stands for.
fn calls_of(name: &str) -> Vec<String> {
    if !name.starts_with('@') {
        return vec![name.into()];
    }
    let listing = output_of(Command::new("systemd-analyze").args(["syscall-filter", name]));
    listing.lines().skip(1).map(str::trim).filter(|line| !line.starts_with('#')).flat_map(calls_of).collect()
}

#[test]
#[ignore = "needs systemd-analyze, strace and setpriv"]
fn the_unit_allows_all_that_a_gateway_does() {
    let (folder, network) = (tempfile::tempdir().unwrap(), group());
    let trace = folder.path().join("trace");
    let mut command = Command::new("setpriv");
    command.args(["--bounding-set=-all", "--no-new-privs", "strace", "-Df", "-o"]).arg(&trace).arg(program());
    let config = format!(
        "{}{}[[dis]]\nsend = 'localhost:{}'\n[hla]\nlisten = '127.0.0.1:0'\n[sites]\nlisten = 'tcp/127.0.0.1:{}'\n\
         [store]\npath = 'world.redb'\n[record]\npath = 'day.pcapng'\nrotate_size = '1kB'\n\
         [scripts]\nfolder = '{}/../gateway/scripts'\n[[scripts.codelets]]\nscript = 'stand-in.luau'\nhost = 'a'\n",
        bridge("range", network, ""),
        table("traced", group(), ""),
        free_port(),
        free_port(),
        env!("CARGO_MANIFEST_DIR"),
    );
    let gateway = ready(Gateway::start_with(command, &config));
    (1..=20).for_each(|number| Peer::new().send(network, &bytes(aircraft(number))));
    gateway.await_metric("simfed_entities", &[], 20);
    gateway.await_metric("simfed_codelets", &["status=\"running\""], 1);
    gateway.create(serde_json::json!({"class": "Node", "persistent": true}));
    gateway.process.signal("HUP");
    gateway.await_metric("simfed_reloads_total", &["result=\"applied\""], 1);
    assert!(gateway.stop("TERM").0.success());

    let trace = fs::read_to_string(trace).unwrap();
    let calls = trace.lines().filter_map(|line| line.split_once(' ')?.1.trim_start().split_once('('));
    let calls: Vec<_> = calls.filter(|(name, _)| !name.contains(' ')).collect();
    let allowed: BTreeSet<_> = setting("SystemCallFilter").into_iter().flat_map(calls_of).collect();
    for needed in ["socket", "fdatasync", "exit_group"] {
        assert!(calls.iter().any(|&(name, _)| name == needed), "the trace has no {needed}");
    }
    for (name, arguments) in calls {
        let is_allowed = match name {
            "socket" => setting("RestrictAddressFamilies").contains(&arguments.split(',').next().unwrap()),
            "mmap" => !arguments.contains("PROT_WRITE|PROT_EXEC"),
            "mprotect" => !arguments.contains("PROT_EXEC"),
            _ => allowed.contains(name),
        };
        assert!(is_allowed, "{name}({arguments}");
    }
}

/// A federated gateway takes at least 0.3 s to stop.
#[test]
fn a_signal_that_comes_twice_at_once_still_stops_it_cleanly() {
    let gateway = ready(Gateway::start(&table("stopping", group(), "")));
    let twice = format!("kill -INT {0}; sleep 0.02; kill -TERM {0}", gateway.process.id());
    output_of(Command::new("sh").args(["-c", &twice]));
    let (status, log) = gateway.process.finish();
    assert!(status.success() && log.contains("stopped after"), "{status}: {log}");
}
