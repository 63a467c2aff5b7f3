//! The connections to other sites, which are joined to Zenoh through sockets in a private folder.
//!
//! Zenoh 1.10 cannot be left to make them. It reads and writes one TLS stream from two threads at once, which breaks busy
//! connections and can corrupt memory. It also trusts the public authorities, and closing a silent connection blocks it.

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use simfed_federation::net::{Stranger, Strangers};
use simfed_federation::text::printable;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::{RwLock, oneshot};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::folder::Folder;
use super::tls::{Keys, cause, time_left};
use super::{Endpoint, Endpoints, LEASE_MILLIS};

const HANDSHAKE_TIME: Duration = Duration::from_millis(2 * LEASE_MILLIS);
/// On one port. The oldest gives way to a new one.
const MOST_HANDSHAKES: usize = 256;
/// Zenoh has given up a neighbour long before it has taken nothing for this long.
const LONGEST_WRITE: Duration = Duration::from_secs(60);
/// How long last words have to cross.
const LINGER: Duration = Duration::from_millis(250);
/// The pause after a failure to accept, such as for want of file descriptors.
const RETRY: Duration = Duration::from_millis(200);
/// More than these go unlogged, until the log has caught up.
const MOST_TROUBLES: usize = 32;

/// Dropping it closes the ports and the connections.
#[derive(Debug)]
pub(super) struct Tunnels {
    /// Where the router is to listen.
    pub router: PathBuf,
    /// What it is to dial: a socket for each endpoint to connect to.
    pub exits: Vec<PathBuf>,
    pub listening: Vec<String>,
    pub troubles: mpsc::Receiver<String>,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    _folder: Folder,
}

#[derive(Clone)]
struct Shared {
    router: PathBuf,
    troubles: mpsc::SyncSender<String>,
    /// Each connection holds it for reading, so that their ends can be awaited.
    in_use: Arc<RwLock<()>>,
}

impl Tunnels {
    pub fn open(endpoints: &Endpoints) -> Result<Self, String> {
        let folder = Folder::make_in(&std::env::temp_dir()).map_err(no_sockets)?;
        let exits: Vec<_> = (0..endpoints.connect.len()).map(|index| folder.socket(index)).collect();
        let (router, (report, troubles)) = (folder.socket("router"), mpsc::sync_channel(MOST_TROUBLES));
        let shared = Shared { router: router.clone(), troubles: report, in_use: Arc::default() };
        let ((stop, stopped), (opened, outcome)) = (oneshot::channel(), mpsc::channel());
        let (endpoints, paths) = (endpoints.clone(), exits.clone());
        let thread = run_on_own_thread(async move {
            _ = opened.send(shared.start(&endpoints, &paths).await);
            _ = stopped.await;
            _ = timeout(LINGER, shared.in_use.write()).await;
        });
        let thread = Some((stop, thread.map_err(|error| error.to_string())?));
        let mut tunnels = Self { router, exits, listening: Vec::new(), troubles, thread, _folder: folder };
        tunnels.listening = outcome.recv().map_err(|_| "cannot start, for want of files or memory")??;
        Ok(tunnels)
    }
}

impl Drop for Tunnels {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn run_on_own_thread(work: impl Future<Output = ()> + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name("tunnels".into()).spawn(move || {
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
            runtime.block_on(work);
            // A name may still be being looked up.
            runtime.shutdown_background();
        }
    })
}

fn no_sockets(error: io::Error) -> String {
    format!("cannot make sockets in {}; set TMPDIR to another folder: {error}", std::env::temp_dir().display())
}

fn keys_for<T, E: std::fmt::Display>(
    endpoint: &Endpoint,
    endpoints: &Endpoints,
    make: fn(&Keys) -> Result<T, E>,
) -> Result<Option<T>, String> {
    let keys = endpoint.is_tls.then(|| endpoints.keys.as_ref().ok_or(format!("{endpoint} needs keys"))).transpose()?;
    keys.map(make).transpose().map_err(|error| format!("cannot use the keys: {error}"))
}

impl Shared {
    /// Opens an exit for each endpoint to connect to, and the ports, which it returns.
    async fn start(&self, endpoints: &Endpoints, exits: &[PathBuf]) -> Result<Vec<String>, String> {
        for (endpoint, path) in endpoints.connect.iter().zip(exits) {
            let tls = keys_for(endpoint, endpoints, Keys::connector)?;
            let exit = UnixListener::bind(path).map_err(no_sockets)?;
            tokio::spawn(self.clone().dial_all(exit, endpoint.clone(), tls));
        }
        let mut listening = Vec::new();
        for endpoint in &endpoints.listen {
            let cannot_listen = |error| format!("cannot listen on {endpoint}: {error}");
            let port = TcpListener::bind(endpoint.address()).await.map_err(cannot_listen)?;
            let protocol = if endpoint.is_tls { "tls" } else { "tcp" };
            listening.push(format!("{protocol}/{}", port.local_addr().map_err(cannot_listen)?));
            tokio::spawn(self.clone().accept_all(port, keys_for(endpoint, endpoints, Keys::acceptor)?));
        }
        Ok(listening)
    }

    async fn accept_all(self, port: TcpListener, tls: Option<TlsAcceptor>) {
        let mut handshakes = Strangers::new(MOST_HANDSHAKES);
        loop {
            match port.accept().await {
                Ok((socket, peer)) => {
                    let (shared, tls) = (self.clone(), tls.clone());
                    if handshakes.take_on(|stranger| shared.accept(socket, peer.ip(), tls, stranger)).await {
                        self.tell(&format!("{MOST_HANDSHAKES} handshakes are under way, so the oldest was ended"));
                    }
                }
                Err(error) => self.pause_after(&error).await,
            }
        }
    }

    async fn accept(self, socket: TcpStream, peer: IpAddr, tls: Option<TlsAcceptor>, stranger: Arc<Stranger>) {
        let outcome = async {
            socket.set_nodelay(true)?;
            let Some(tls) = tls else {
                stranger.becomes_known();
                return self.join(UnixStream::connect(&self.router).await?, socket, Duration::MAX).await;
            };
            let stream = timeout(HANDSHAKE_TIME, tls.accept(socket)).await??;
            stranger.becomes_known();
            let lifetime = time_left(stream.get_ref().1);
            self.join(UnixStream::connect(&self.router).await?, stream, lifetime).await
        };
        self.report(&format!("from {peer}"), outcome.await);
    }

    /// Zenoh dials again whenever a connection fails or ends.
    async fn dial_all(self, exit: UnixListener, endpoint: Endpoint, tls: Option<TlsConnector>) {
        loop {
            match exit.accept().await {
                Ok((router, _)) => _ = tokio::spawn(self.clone().dial(router, endpoint.clone(), tls.clone())),
                Err(error) => self.pause_after(&error).await,
            }
        }
    }

    async fn dial(self, router: UnixStream, endpoint: Endpoint, tls: Option<TlsConnector>) {
        let outcome = async {
            let socket = timeout(HANDSHAKE_TIME, TcpStream::connect(endpoint.address())).await??;
            socket.set_nodelay(true)?;
            let Some(tls) = tls else { return self.join(router, socket, Duration::MAX).await };
            let name = ServerName::try_from(endpoint.address().0.to_owned());
            let name = name.map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
            let stream = timeout(HANDSHAKE_TIME, tls.connect(name, socket)).await??;
            let lifetime = time_left(stream.get_ref().1);
            self.join(router, stream, lifetime).await
        };
        self.report(&format!("to {endpoint}"), outcome.await);
    }

    /// Carries both ways until the router lets go, or the `lifetime` ends. An error is that of reading from afar.
    async fn join<S>(&self, router: UnixStream, far: S, lifetime: Duration) -> io::Result<()>
    where
        S: AsyncRead + AsyncWrite + Send + 'static,
    {
        let _in_use = self.in_use.read().await;
        let ((from_router, to_router), (mut from_far, to_far)) = (router.into_split(), tokio::io::split(far));
        let mut inward = JoinSet::new();
        inward.spawn(async move {
            let carried = carry(&mut from_far, to_router).await;
            // Closing with bytes unread would reset the connection, and could lose our last words.
            _ = timeout(LINGER, tokio::io::copy(&mut from_far, &mut tokio::io::sink())).await;
            carried
        });
        _ = timeout(lifetime, carry(from_router, to_far)).await;
        timeout(2 * LINGER, inward.join_next()).await?.transpose()?.unwrap_or(Ok(()))
    }

    /// Logs the reasons that the state of a link does not show.
    fn report(&self, whither: &str, outcome: io::Result<()>) {
        let trouble = match outcome {
            Err(error) if error.kind() == ErrorKind::InvalidData => format!("TLS {whither} fails: {}", cause(&error)),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                format!("{} has been removed; restart the gateway", self.router.display())
            }
            _ => return,
        };
        self.tell(&trouble);
    }

    async fn pause_after(&self, error: &io::Error) {
        self.tell(&format!("cannot accept a connection: {error}"));
        sleep(RETRY).await;
    }

    fn tell(&self, trouble: &str) {
        _ = self.troubles.try_send(printable(trouble));
    }
}

async fn carry(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer).await? {
        timeout(LONGEST_WRITE, to.write_all(&buffer[..length])).await??;
        timeout(LONGEST_WRITE, to.flush()).await??;
    }
    timeout(LINGER, to.shutdown()).await?
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::unix::net::{UnixListener, UnixStream};
    use std::time::{Instant, SystemTime};

    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(30);
    const DAY: i64 = 86_400;

    fn authority() -> CertifiedIssuer<'static, KeyPair> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    }

    fn keys(authority: &CertifiedIssuer<'_, KeyPair>, host: &str, seconds_left: i64) -> Keys {
        let (mut params, key) = (CertificateParams::new([host.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs().strict_add_signed(seconds_left);
        params.not_after = rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(end);
        Keys {
            authorities: vec![authority.der().clone()],
            chain: vec![params.signed_by(&key, authority).unwrap().der().clone()],
            private_key: Arc::new(key.serialize_der().try_into().unwrap()),
        }
    }

    /// The end that listens and the end that dials, and what the latter's router has of the connection.
    fn dial(listening: Keys, dialling: Keys) -> ([Tunnels; 2], UnixListener, UnixStream) {
        let listen = Endpoints { listen: endpoint("tls/127.0.0.1:0"), connect: Vec::new(), keys: Some(listening) };
        let near = Tunnels::open(&listen).unwrap();
        let connect = Endpoints { listen: Vec::new(), connect: endpoint(&near.listening[0]), keys: Some(dialling) };
        let (far, router) = (Tunnels::open(&connect).unwrap(), UnixListener::bind(&near.router).unwrap());
        let stream = UnixStream::connect(&far.exits[0]).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        ([near, far], router, stream)
    }

    fn endpoint(text: &str) -> Vec<Endpoint> {
        vec![text.to_owned().try_into().unwrap()]
    }

    #[test]
    fn a_flood_crosses_both_ways_at_once_and_whole() {
        let site = keys(&authority(), "127.0.0.1", DAY);
        let (_tunnels, router, dialler) = dial(site.clone(), site);
        let (listener, mut random) = (router.accept().unwrap().0, fastrand::Rng::with_seed(1));
        let bytes: Vec<_> = std::iter::repeat_with(|| random.u8(..)).take(4 << 20).collect();
        thread::scope(|scope| {
            for mut end in [&dialler, &listener] {
                let (bytes, mut heard) = (&bytes, vec![0; bytes.len()]);
                scope.spawn(move || bytes.chunks(1000).for_each(|chunk| end.write_all(chunk).unwrap()));
                scope.spawn(move || assert!(end.read_exact(&mut heard).is_ok() && heard == *bytes));
            }
        });
    }

    #[test]
    fn the_oldest_of_too_many_handshakes_is_ended_and_the_log_says_so() {
        let site = keys(&authority(), "127.0.0.1", DAY);
        let listen = Endpoints { listen: endpoint("tls/127.0.0.1:0"), connect: Vec::new(), keys: Some(site) };
        let tunnels = Tunnels::open(&listen).unwrap();
        let connect = |_| std::net::TcpStream::connect(&tunnels.listening[0]["tls/".len()..]).unwrap();
        let mut idle: Vec<_> = (0..=MOST_HANDSHAKES).map(connect).collect();
        assert!(tunnels.troubles.recv_timeout(PATIENCE).unwrap().contains("the oldest was ended"));
        assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
    }

    #[test]
    fn a_connection_ends_when_the_certificate_of_either_end_does() {
        for brief in [0, 1] {
            let (authority, start) = (authority(), Instant::now());
            let [near, far] = [0, 1].map(|end| keys(&authority, "127.0.0.1", if end == brief { 3 } else { DAY }));
            let (_tunnels, router, mut dialler) = dial(near, far);
            let _listener = router.accept().unwrap();
            assert_eq!(dialler.read(&mut [0]).unwrap(), 0);
            assert!(start.elapsed() > Duration::from_secs(2));
        }
    }

    #[test]
    fn another_authority_or_name_or_a_past_date_is_refused_with_the_cause() {
        let [ours, theirs] = [authority(), authority()];
        let good = keys(&ours, "127.0.0.1", DAY);
        let foreign = Keys { authorities: good.authorities.clone(), ..keys(&theirs, "127.0.0.1", DAY) };
        let expired = keys(&ours, "127.0.0.1", -DAY);
        for (near, far, judge, cause) in [
            (good.clone(), foreign.clone(), 0, "invalid peer certificate"),
            (foreign, good.clone(), 1, "invalid peer certificate"),
            (expired, good.clone(), 1, "has expired"),
            (keys(&ours, "north.example", DAY), good, 1, "north.example"),
        ] {
            let (tunnels, router, mut dialler) = dial(near, far);
            assert_eq!(dialler.read(&mut [0]).unwrap(), 0);
            let trouble = tunnels[judge].troubles.recv_timeout(PATIENCE).unwrap();
            assert!(trouble.contains(cause), "{trouble}");
            router.set_nonblocking(true).unwrap();
            assert!(router.accept().is_err(), "nothing reaches the router");
        }
    }
}
