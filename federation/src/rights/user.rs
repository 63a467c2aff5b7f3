//! Ed25519 key pairs.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

/// A user's public key. As text it is 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct User(pub [u8; 32]);

/// A user's secret key. `Debug` shows only the user.
#[derive(Clone, PartialEq, Eq)]
pub struct UserKey(Arc<SigningKey>);

/// Why text or a file is no key. It never repeats the text, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("a user is 64 hexadecimal digits, as `simfed keys user` prints")]
    NotAUser,
    #[error("it is not an Ed25519 private key in PEM form, as `simfed keys user` writes")]
    NotAKey,
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
}

impl User {
    pub(super) fn has_signed(self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .is_ok_and(|key| key.verify_strict(message, &Signature::from_bytes(signature)).is_ok())
    }
}

impl UserKey {
    /// A new user.
    pub fn generate() -> Self {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).expect("the system gives random bytes");
        Self::from_secret(secret)
    }

    pub fn from_secret(secret: [u8; 32]) -> Self {
        Self(Arc::new(SigningKey::from_bytes(&secret)))
    }

    /// Reads a PKCS #8 PEM file, such as `openssl genpkey -algorithm ed25519` writes.
    pub fn read(path: &Path) -> Result<Self, KeyError> {
        crate::text::read(path)?.parse()
    }

    /// The key in the form that [`Self::read`] takes.
    pub fn to_pem(&self) -> String {
        // OpenSSL 3.0 refuses the form that has the public key too.
        let secret = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        secret.to_pkcs8_pem(LineEnding::LF).expect("any 32 bytes encode").to_string()
    }

    pub fn user(&self) -> User {
        User(self.0.verifying_key().to_bytes())
    }

    pub(super) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl FromStr for UserKey {
    type Err = KeyError;

    fn from_str(pem: &str) -> Result<Self, KeyError> {
        let lines: Vec<_> = pem.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        SigningKey::from_pkcs8_pem(&lines.join("\n")).map(|key| Self(Arc::new(key))).map_err(|_| KeyError::NotAKey)
    }
}

impl FromStr for User {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        hex::FromHex::from_hex(text.trim()).map(Self).map_err(|_| KeyError::NotAUser)
    }
}

impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "User({self})")
    }
}

impl fmt::Debug for UserKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UserKey({})", self.user())
    }
}
