//! Certificates and private keys. No error repeats any of a file, which may hold a key whatever its name.

use std::path::Path;

use tokio_rustls::rustls::pki_types::pem::{Error, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

type Read<T> = Result<T, String>;

pub(super) fn certificates(path: &Path) -> Read<Vec<CertificateDer<'static>>> {
    read(path, "certificate", |bytes| {
        let all: Vec<_> = CertificateDer::pem_slice_iter(bytes).collect::<Result<_, _>>()?;
        if all.is_empty() { Err(Error::NoItemsFound) } else { Ok(all) }
    })
}

pub(super) fn private_key(path: &Path) -> Read<PrivateKeyDer<'static>> {
    read(path, "unencrypted private key", PrivateKeyDer::from_pem_slice)
}

fn read<T>(path: &Path, noun: &str, parse: impl FnOnce(&[u8]) -> Result<T, Error>) -> Read<T> {
    let shown = path.display();
    let text = simfed_federation::text::read(path).map_err(|error| format!("{shown}: {error}"))?;
    let cause = match parse(text.as_bytes()) {
        Ok(content) => return Ok(content),
        Err(Error::NoItemsFound) => format!("it has no {noun} in PEM form"),
        Err(Error::IllegalSectionStart { .. }) => "a -----BEGIN line has more on it, as when line ends are lost".into(),
        Err(Error::MissingSectionEnd { .. }) => "a -----END line is missing".into(),
        Err(_) => "what follows a -----BEGIN line is not base64".into(),
    };
    Err(format!("{shown}: {cause}"))
}
