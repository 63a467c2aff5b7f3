//! Mutual TLS under one authority.

use std::fmt;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio_rustls::rustls::crypto::{self, CryptoProvider};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::ClientCertVerifier;
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::version::TLS13;
use tokio_rustls::rustls::{CertificateError, ClientConfig, CommonState, Error, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// What a site proves itself with, and checks others by. It is never printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    pub authorities: Vec<CertificateDer<'static>>,
    /// The site's own certificate comes first.
    pub chain: Vec<CertificateDer<'static>>,
    pub private_key: Arc<PrivateKeyDer<'static>>,
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}

/// The cryptography of all of the gateway's TLS.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
pub fn tls_provider() -> Arc<CryptoProvider> {
    crypto::ring::default_provider().into()
}

impl Keys {
    /// Whether the private key is that of the certificate.
    pub fn is_pair(&self) -> bool {
        CertifiedKey::from_der(self.chain.clone(), self.private_key.clone_key(), &tls_provider()).is_ok()
    }

    fn roots(&self) -> Result<RootCertStore, Error> {
        let mut roots = RootCertStore::empty();
        self.authorities.iter().try_for_each(|it| roots.add(it.clone())).map(|()| roots)
    }

    /// What judges the certificate of a site that dials.
    pub fn verifier(&self) -> Result<Arc<dyn ClientCertVerifier>, Error> {
        let builder = WebPkiClientVerifier::builder_with_provider(self.roots()?.into(), tls_provider());
        builder.build().map_err(|error| Error::General(error.to_string()))
    }

    pub(super) fn acceptor(&self) -> Result<TlsAcceptor, Error> {
        let mut config = ServerConfig::builder_with_provider(tls_provider())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(self.verifier()?)
            .with_single_cert(self.chain.clone(), self.private_key.clone_key())?;
        // A resumed session would pass without a look at the certificates' dates.
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config).into())
    }

    pub(super) fn connector(&self) -> Result<TlsConnector, Error> {
        let config = ClientConfig::builder_with_provider(tls_provider())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(self.roots()?)
            .with_client_auth_cert(self.chain.clone(), self.private_key.clone_key())?;
        Ok(Arc::new(config).into())
    }
}

/// Why TLS failed, in words that stay the same from one try to the next, so that the log has them once.
pub(super) fn cause(error: &io::Error) -> String {
    match error.get_ref().and_then(|it| it.downcast_ref()) {
        Some(Error::InvalidCertificate(CertificateError::ExpiredContext { .. })) => {
            "the other end's certificate has expired".into()
        }
        Some(Error::InvalidCertificate(CertificateError::NotValidYetContext { .. })) => {
            "the other end's certificate is not valid yet; check both clocks".into()
        }
        _ => error.to_string(),
    }
}

/// How long until one of the other end's certificates expires.
pub(super) fn time_left(connection: &CommonState) -> Duration {
    let end = |der: &CertificateDer<'_>| {
        let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
        u64::try_from(certificate.validity().not_after.timestamp()).ok()
    };
    let earliest = connection.peer_certificates().into_iter().flatten().map(end).min().flatten();
    Duration::from_secs(earliest.map_or(0, |end| (end + 1).saturating_sub(UnixTime::now().as_secs())))
}
