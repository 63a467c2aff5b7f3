use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use simfed_tests::*;

/// Whether the command succeeded, and all that it printed.
fn run(mut program: Command, folder: &Path, line: &str) -> (bool, String) {
    let output = program.current_dir(folder).args(line.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn make(folder: &Path, line: &str) {
    let (is_made, said) = run(simfed(), folder, &format!("keys {line}"));
    assert!(is_made && said.contains("valid until 2"), "{line}: {said}");
}

fn refused(folder: &Path, line: &str, words: &str) {
    let (is_made, said) = run(simfed(), folder, &format!("keys {line}"));
    assert!(!is_made && said.contains(words), "{line}: {said}");
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_site_gets_one_folder_without_the_authoritys_key() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    make(at, "ca keys");
    make(at, "site north --ca keys");
    let mut files: Vec<_> = fs::read_dir(at.join("keys/north")).unwrap().map(|it| it.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, ["ca.pem", "site.key", "site.pem"]);
    assert_eq!([mode(&at.join("keys/ca.key")), mode(&at.join("keys/north/site.key"))], [0o600; 2]);
}

#[test]
fn nothing_is_replaced_without_force_and_a_replaced_key_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let (at, key) = (folder.path(), folder.path().join("out/site.key"));
    make(at, "ca keys");
    make(at, "site north --ca keys -o out");
    let (authority, first) = (fs::read(at.join("keys/ca.key")).unwrap(), fs::read(&key).unwrap());
    refused(at, "ca keys", "give --force");
    refused(at, "site north --ca keys -o out", "give --force");
    assert_eq!((fs::read(at.join("keys/ca.key")).unwrap(), &fs::read(&key).unwrap()), (authority, &first));

    fs::set_permissions(&key, fs::Permissions::from_mode(0o644)).unwrap();
    make(at, "site north --ca keys -o out --force");
    assert!(fs::read(&key).unwrap() != first && mode(&key) == 0o600);
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    refused(at, "site north --ca keys", "`simfed keys ca` makes it");
    make(at, "ca keys");
    make(at, "ca other");
    refused(at, "site ../north --ca keys", "letters, digits");
    refused(at, "site north --ca keys --host 10.0.0.1:7447", "without a port");
    fs::copy(at.join("other/ca.key"), at.join("keys/ca.key")).unwrap();
    refused(at, "site north --ca keys", "ca.key is not the key of ca.pem");
    fs::write(at.join("keys/ca.pem"), "").unwrap();
    refused(at, "site north --ca keys", "is no certificate");
    assert!(!at.join("keys/north").exists());
}

#[test]
#[ignore = "needs openssl"]
fn openssl_accepts_a_site_for_its_own_authority_and_hosts_only() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    make(at, "ca keys");
    make(at, "ca other");
    make(at, "site north --ca keys --host 10.0.0.1 --host north.example.org");
    for (options, is_accepted) in [
        ("keys/ca.pem -purpose sslserver -verify_ip 10.0.0.1", true),
        ("keys/ca.pem -purpose sslserver -verify_hostname north.example.org", true),
        ("keys/north/ca.pem -purpose sslclient -verify_hostname north", true),
        ("keys/ca.pem -verify_ip 10.0.0.2", false),
        ("other/ca.pem", false),
    ] {
        let line = format!("verify -x509_strict -CAfile {options} keys/north/site.pem");
        let (is_verified, said) = run(Command::new("openssl"), at, &line);
        assert_eq!(is_verified, is_accepted, "{options}: {said}");
    }
}
