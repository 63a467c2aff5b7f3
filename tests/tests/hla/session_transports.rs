//! TLS and WebSocket.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use simfed_bridges::hla::messages::Call;
use simfed_bridges::hla::session::Password;
use simfed_bridges::hla::session::frame::{Header, kind};
use simfed_tests::hla::{Federate, HlaGateway, Stream, dial, module};
use tokio_rustls::rustls::{self, ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tungstenite::{ClientRequestBuilder, HandshakeError, Message, WebSocket};

use crate::session::{join_for_notes, next_note};

/// A WebSocket as a stream of bytes.
struct Frames<S>(WebSocket<S>, io::Cursor<Vec<u8>>);

impl<S: Stream> Read for Frames<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.position() == self.1.get_ref().len() as u64 {
            let Message::Binary(frame) = self.0.read().map_err(io::Error::other)? else { return Ok(0) };
            assert_eq!(Header::message_length(&frame), Some(frame.len()), "a frame is one message");
            self.1 = io::Cursor::new(frame.into());
        }
        self.1.read(buffer)
    }
}

impl<S: Stream> Write for Frames<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Message::binary(bytes.to_vec())).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The stream, or the HTTP status that refused it.
fn websocket<S: Stream>(stream: S, host: &str, origin: Option<&str>) -> Result<Frames<S>, u16> {
    let request = ClientRequestBuilder::new(format!("ws://{host}/").parse().unwrap());
    let request = origin.into_iter().fold(request, |request, origin| request.with_header("Origin", origin));
    match tungstenite::client(request, stream) {
        Ok((socket, _)) => Ok(Frames(socket, Default::default())),
        Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => Err(refusal.status().as_u16()),
        Err(error) => panic!("{error}"),
    }
}

#[allow(deprecated, reason = "ring is the provider that the gateway has")]
fn tls(address: SocketAddr, trusted: &rcgen::Certificate) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.der().clone()).unwrap();
    let config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let connection = ClientConnection::new(Arc::new(config.with_no_client_auth()), "localhost".try_into().unwrap());
    StreamOwned::new(connection.unwrap(), dial(address))
}

#[test]
fn federates_on_all_four_transports_hear_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let issued = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let (certificate, key) = (folder.path().join("certificate.pem"), folder.path().join("key.pem"));
    std::fs::write(&certificate, issued.cert.pem()).unwrap();
    std::fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
    let listen = ["tcp", "tls", "ws", "wss"].map(|scheme| format!("{scheme}://127.0.0.1:0"));
    let mut rti =
        HlaGateway::start(&format!("[hla]\nlisten = {listen:?}\ncertificate = {certificate:?}\nprivate_key = {key:?}"));
    let [tcp_at, tls_at, ws_at, wss_at] = rti.addresses[..] else { panic!("four addresses are printed") };

    // A handshake that never starts delays no other, and one that fails is logged.
    let _silent = dial(tls_at);
    dial(tls_at).write_all(&[0; 28]).unwrap();
    rti.gateway.process.line_with("no handshake on tls://");

    let mut federates = [
        Federate::open(dial(tcp_at)),
        Federate::open(tls(tls_at, &issued.cert)),
        Federate::open(websocket(dial(ws_at), "localhost", None).unwrap()),
        Federate::open(websocket(tls(wss_at, &issued.cert), "localhost", None).unwrap()),
    ];
    let mut notes = Vec::new();
    for (index, federate) in federates.iter_mut().enumerate() {
        federate.ok(Call::Connect);
        notes.push(join_for_notes(federate, &format!("federate {index}")));
    }
    for (writer, note) in notes.iter().enumerate() {
        // Together they are more than a pipe holds.
        let text = vec![writer as u8; 20_000];
        (0..8).for_each(|_| drop(federates[writer].ok(note(&text))));
        for reader in (0..4).filter(|reader| *reader != writer) {
            (0..8).for_each(|_| assert_eq!(next_note(&mut federates[reader]), text));
        }
    }
    let [mut plain, secure, framed, both] = federates;
    assert_eq!(plain.resume(tls(tls_at, &issued.cert)), 0);
    plain.terminate();
    for mut federate in [secure, framed, both] {
        federate.write(kind::RESUME, |_| {});
        assert!(federate.why_ended().contains("out of turn"));
    }
}

#[test]
fn a_page_of_a_foreign_origin_gets_no_websocket() {
    let rti = HlaGateway::start("[hla]\nlisten = 'ws://127.0.0.1:0'\norigins = ['https://map.test']");
    let status = |host, origin| websocket(dial(rti.addresses[0]), host, origin).err();
    assert_eq!(status("localhost", Some("https://elsewhere.test")), Some(403));
    assert_eq!(status("localhost", Some("null")), Some(403));
    assert_eq!(status("rebound.test", Some("http://rebound.test")), Some(403));
    assert_eq!(status("localhost", Some("https://map.test")), None);
    assert_eq!(status("localhost", Some("http://localhost")), None);
}

#[test]
fn a_websocket_may_send_much_only_after_the_password() {
    let password = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&password, "sesame").unwrap();
    let rti = HlaGateway::start(&format!("[hla]\nlisten = 'ws://127.0.0.1:0'\npassword_file = {:?}", password.path()));
    let open = || websocket(dial(rti.addresses[0]), "localhost", None).unwrap();

    // More than the sockets hold, so it can be written only if the gateway buffers it.
    let mut stranger = open();
    stranger.0.get_ref().set_write_timeout(Some(std::time::Duration::from_secs(1))).unwrap();
    assert!(stranger.write_all(&vec![0; 15 << 20]).is_err());

    let mut federate = Federate::open(open());
    federate.ok(Call::ConnectWithCredentials { credentials: Password::new("sesame").credentials() });
    federate.join("simfed", "large", [module(&format!("<objectModel>{}</objectModel>", " ".repeat(1 << 20)))]);
}
