//! What a file's bytes hold, and text that can be written back the way that it was found.

use encoding_rs::WINDOWS_1252;

/// As in git: a NUL among the first bytes makes a file binary.
const SNIFF: usize = 8000;
const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Debug, PartialEq, Eq)]
pub enum Content {
    Text(String, Encoding),
    Binary { bytes: u64 },
    TooLarge { bytes: u64 },
    LfsPointer,
    Symlink { target: String },
    Submodule,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
    /// Anything that is not Unicode. Each byte is one character, so nothing is lost on the way back.
    Latin1,
}

impl Content {
    pub fn decode(mut bytes: Vec<u8>) -> Self {
        let binary = Self::Binary {
            bytes: bytes.len() as u64,
        };
        let utf16 = |encoding: &'static encoding_rs::Encoding, name| {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[2..])?;
            (!text.contains('\0')).then(|| Self::Text(text.into_owned(), name))
        };
        match bytes.as_slice() {
            [0xFF, 0xFE, ..] => {
                return utf16(encoding_rs::UTF_16LE, Encoding::Utf16Le).unwrap_or(binary);
            }
            [0xFE, 0xFF, ..] => {
                return utf16(encoding_rs::UTF_16BE, Encoding::Utf16Be).unwrap_or(binary);
            }
            all if memchr::memchr(0, &all[..all.len().min(SNIFF)]).is_some() => return binary,
            all if all.len() < 1024
                && all.starts_with(b"version https://git-lfs.github.com/spec/") =>
            {
                return Self::LfsPointer;
            }
            _ => {}
        }
        let has_bom = bytes.starts_with(UTF8_BOM) && str::from_utf8(&bytes).is_ok();
        if has_bom {
            bytes.drain(..UTF8_BOM.len());
        }
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(
                text,
                if has_bom {
                    Encoding::Utf8WithBom
                } else {
                    Encoding::Utf8
                },
            ),
            Err(error) => Self::Text(
                WINDOWS_1252
                    .decode_without_bom_handling(error.as_bytes())
                    .0
                    .into(),
                Encoding::Latin1,
            ),
        }
    }

    /// The text, or a sentence that says what `path` is instead.
    pub fn text(&self, path: &str) -> Result<(&str, Encoding), String> {
        Err(match self {
            Self::Text(text, encoding) => return Ok((text, *encoding)),
            Self::Binary { bytes } => format!("`{path}` is a binary file of {bytes} bytes."),
            Self::TooLarge { bytes } => {
                format!(
                    "`{path}` has {bytes} bytes; the limit for reading is {}.",
                    planloop_domain::limits::FILE_BYTES
                )
            }
            Self::LfsPointer => {
                format!("`{path}` is a Git LFS pointer; its content is not in the repository.")
            }
            Self::Symlink { target } => {
                format!("`{path}` is a symbolic link to `{target}`, and is not followed.")
            }
            Self::Submodule => {
                format!("`{path}` is a submodule; its files are in another repository.")
            }
        })
    }
}

impl Encoding {
    pub fn encode(self, text: &str) -> Result<Vec<u8>, String> {
        let units = || std::iter::once(0xFEFF).chain(text.encode_utf16());
        Ok(match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => [UTF8_BOM, text.as_bytes()].concat(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
            Self::Latin1 => match WINDOWS_1252.encode(text) {
                (bytes, _, false) => bytes.into(),
                _ => {
                    return Err(
                        "The file is in Latin-1, which cannot hold some of the new characters."
                            .into(),
                    );
                }
            },
        })
    }
}
