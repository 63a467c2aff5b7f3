//! A certificate authority, and the site certificates that it signs for mutual TLS.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;

use super::{KeyFile, write_all};

const AUTHORITY_CERTIFICATE: &str = "ca.pem";
const AUTHORITY_KEY: &str = "ca.key";
const SITE_CERTIFICATE: &str = "site.pem";
const SITE_KEY: &str = "site.key";
const DAY: Duration = Duration::from_secs(86_400);
/// X.509's limit for a common name.
const LONGEST_NAME: usize = 64;

#[derive(Debug, clap::Args)]
pub struct AuthorityArgs {
    /// The folder for ca.pem and ca.key
    dir: PathBuf,
    /// How many days it is valid for
    #[arg(long, default_value_t = 3650, value_parser = clap::value_parser!(u32).range(1..=36_500))]
    days: u32,
    /// Replace an authority that is there. The sites that it signed must then be made again
    #[arg(long)]
    force: bool,
}

#[derive(Debug, clap::Args)]
pub struct SiteArgs {
    /// The site's name: letters, digits, hyphens and underscores
    #[arg(value_parser = site_name)]
    name: String,
    /// The folder that `simfed keys ca` made
    #[arg(long, value_name = "DIR")]
    ca: PathBuf,
    /// A host name or IP address by which other sites dial this one; may be repeated
    #[arg(long, value_parser = host)]
    host: Vec<String>,
    /// The folder for ca.pem, site.pem and site.key [default: NAME, inside the authority's folder]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How many days it is valid for
    #[arg(long, default_value_t = 825, value_parser = clap::value_parser!(u32).range(1..=36_500))]
    days: u32,
    /// Replace the site's files if they exist
    #[arg(long)]
    force: bool,
}

fn site_name(name: &str) -> Result<String, String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    match is_plain && (1..=LONGEST_NAME).contains(&name.len()) {
        true => Ok(name.into()),
        false => Err(format!("a site's name has 1 to {LONGEST_NAME} ASCII letters, digits, hyphens and underscores")),
    }
}

fn host(host: &str) -> Result<String, &'static str> {
    ServerName::try_from(host).map(|_| host.into()).map_err(|_| "give a host name or an IP address, without a port")
}

/// Sets the dates, and returns the last day as text. It starts a day ago, since sites' clocks differ.
fn make_valid(params: &mut CertificateParams, days: u32) -> String {
    let (now, life) = (SystemTime::now(), DAY * days);
    (params.not_before, params.not_after) = ((now - DAY).into(), (now + life).into());
    params.not_after.date().to_string()
}

pub fn make_authority(args: &AuthorityArgs) -> anyhow::Result<()> {
    let (key, mut params) = (KeyPair::generate()?, CertificateParams::default());
    // With a name of its own, a site of another authority is refused as unknown, and not for a bad signature.
    let mark: String = params.key_identifier(&key).iter().take(4).map(|byte| format!("{byte:02x}")).collect();
    params.distinguished_name.push(DnType::CommonName, format!("simfed sites {mark}"));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let until = make_valid(&mut params, args.days);
    let (certificate_path, key_path) = (args.dir.join(AUTHORITY_CERTIFICATE), args.dir.join(AUTHORITY_KEY));
    let files = [
        KeyFile { path: &key_path, text: &key.serialize_pem(), is_secret: true },
        KeyFile { path: &certificate_path, text: &params.self_signed(&key)?.pem(), is_secret: false },
    ];
    write_all(&files, args.force)?;
    let (dir, key_path) = (args.dir.display(), key_path.display());
    writeln!(
        io::stdout(),
        "made an authority in {dir}, valid until {until}; no gateway needs {key_path}, so keep it here"
    )?;
    Ok(())
}

pub fn make_site(args: &SiteArgs) -> anyhow::Result<()> {
    let (authority, issuer) = read_authority(&args.ca)?;
    let mut names: Vec<_> = host(&args.name).into_iter().chain(args.host.iter().cloned()).collect();
    names.dedup();
    let (key, mut params) = (KeyPair::generate()?, CertificateParams::new(names)?);
    params.distinguished_name.push(DnType::CommonName, &args.name);
    params.is_ca = IsCa::ExplicitNoCa;
    params.use_authority_key_identifier_extension = true;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let until = make_valid(&mut params, args.days);
    let certificate = params.signed_by(&key, &issuer)?;
    ensure!(
        is_trusted(certificate.der(), &authority)?,
        "in {}, {AUTHORITY_KEY} is not the key of {AUTHORITY_CERTIFICATE}",
        args.ca.display()
    );

    let folder = args.output.clone().unwrap_or_else(|| args.ca.join(&args.name));
    let paths = [SITE_KEY, SITE_CERTIFICATE, AUTHORITY_CERTIFICATE].map(|name| folder.join(name));
    let files = [
        KeyFile { path: &paths[0], text: &key.serialize_pem(), is_secret: true },
        KeyFile { path: &paths[1], text: &certificate.pem(), is_secret: false },
        KeyFile { path: &paths[2], text: &authority, is_secret: false },
    ];
    let has_authority = simfed_federation::text::read(&paths[2]).is_ok_and(|there| there == authority);
    write_all(&files[..if has_authority { 2 } else { 3 }], args.force)?;
    let (name, folder) = (&args.name, folder.display());
    writeln!(io::stdout(), "made site {name} in {folder}, valid until {until}; copy that folder to its gateways")?;
    Ok(())
}

/// The authority's certificate as text, and what signs for it.
fn read_authority(dir: &Path) -> anyhow::Result<(String, Issuer<'static, KeyPair>)> {
    let read = |name| {
        let path = dir.join(name);
        let text = simfed_federation::text::read(&path)
            .map_err(|error| anyhow!("cannot read {}: {error}; `simfed keys ca` makes it", path.display()))?;
        anyhow::Ok((text, path.display().to_string()))
    };
    let ((certificate, certificate_path), (key, key_path)) = (read(AUTHORITY_CERTIFICATE)?, read(AUTHORITY_KEY)?);
    let key = KeyPair::from_pem(&key).ok().with_context(|| format!("{key_path} is no PKCS #8 private key in PEM"))?;
    let issuer = Issuer::from_ca_cert_pem(&certificate, key).ok();
    Ok((certificate, issuer.with_context(|| format!("{certificate_path} is no certificate in PEM"))?))
}

/// Whether a gateway that trusts `authority` would accept the certificate.
fn is_trusted(certificate: &CertificateDer<'_>, authority: &str) -> anyhow::Result<bool> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(authority.as_bytes())?)?;
    let verifier =
        WebPkiClientVerifier::builder_with_provider(roots.into(), simfed_bridges::sites::tls_provider()).build()?;
    Ok(verifier.verify_client_cert(certificate, &[], UnixTime::now()).is_ok())
}
