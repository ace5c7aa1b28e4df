//! Git LFS pointers, which stand in a commit for content that is stored beside the repository.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The specification keeps a pointer below this size.
pub const POINTER_BYTES: usize = 1024;
const VERSION: &str = "version https://git-lfs.github.com/spec/v1";
const OID: &str = "oid sha256:";

/// The SHA-256 of an object, in hex. It is safe as a file's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Oid(String);

impl Oid {
    pub fn of_hash(hash: &[u8]) -> Self {
        Self(hex::encode(hash))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Oid {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hex = text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        match is_hex && text.len() == 64 {
            true => Ok(Self(text)),
            false => Err("an LFS object is named by 64 hex digits"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pointer {
    pub oid: Oid,
    pub size: u64,
}

impl Pointer {
    pub fn parse(blob: &[u8]) -> Option<Self> {
        let text = str::from_utf8(blob).ok()?;
        if blob.len() >= POINTER_BYTES || text.lines().next() != Some(VERSION) {
            return None;
        }
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        Some(Self {
            oid: field(OID)?.to_owned().try_into().ok()?,
            size: field("size ")?.parse().ok()?,
        })
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{VERSION}\n{OID}{}\nsize {}\n", self.oid.0, self.size)
    }
}
