//! An image in a message, and the rules that the real APIs enforce on it.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Api, items, require, string};

/// Anthropic's limits, which are the strictest. It counts an image's size in base64.
const ENCODED_BYTES: usize = 5 * 1024 * 1024;
const PIXELS_A_SIDE: u32 = 8_000;
pub(super) const MOST_IN_A_REQUEST: usize = 100;

#[derive(Hash, Serialize)]
pub(in crate::model) struct Image {
    media_type: String,
    bytes: usize,
    sha256: String,
    #[serde(skip)]
    pub verdict: Result<(), String>,
}

/// The images among a message's parts. One in the form of another API is refused.
pub(super) fn all_in(api: Api, content: &Value) -> Vec<Image> {
    let read = |part: &Value| {
        let source = match (api, part["type"].as_str()?) {
            (Api::Anthropic, "image") => base64_source(&part["source"]),
            (Api::OpenAi, "image_url") => data_url(&part["image_url"]["url"]),
            (Api::Responses, "input_image") => data_url(&part["image_url"]),
            (_, "image" | "image_url" | "input_image") => None,
            _ => return None,
        };
        let (media_type, encoded) = source.unwrap_or_default();
        Some(Image::new(media_type, &encoded))
    };
    items(content).iter().filter_map(read).collect()
}

fn base64_source(source: &Value) -> Option<(String, String)> {
    (source["type"] == "base64").then(|| (string(&source["media_type"]), string(&source["data"])))
}

fn data_url(url: &Value) -> Option<(String, String)> {
    let (media_type, encoded) = url
        .as_str()?
        .strip_prefix("data:")?
        .split_once(";base64,")?;
    Some((media_type.into(), encoded.into()))
}

impl Image {
    fn new(media_type: String, encoded: &str) -> Self {
        let content = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        Self {
            verdict: check(&media_type, encoded, &content),
            media_type,
            bytes: content.len(),
            sha256: hex::encode(Sha256::digest(&content)),
        }
    }
}

fn check(media_type: &str, encoded: &str, content: &[u8]) -> Result<(), String> {
    require(
        !content.is_empty(),
        "an image must be valid base64, in this API's own form",
    )?;
    require(encoded.len() <= ENCODED_BYTES, "image exceeds 5 MB maximum")?;
    let fits = match media_type {
        "image/png" => content.starts_with(b"\x89PNG\r\n\x1a\n"),
        "image/jpeg" => content.starts_with(b"\xff\xd8\xff"),
        "image/gif" => content.starts_with(b"GIF8"),
        "image/webp" => {
            content.starts_with(b"RIFF")
                && content
                    .get(8..)
                    .is_some_and(|rest| rest.starts_with(b"WEBP"))
        }
        _ => return Err("an image must be image/jpeg, image/png, image/gif or image/webp".into()),
    };
    require(
        fits,
        &format!("Image does not match the provided media type {media_type}"),
    )?;

    let side = |offset: usize| {
        Some(u32::from_be_bytes(
            *content.get(offset..)?.first_chunk::<4>()?,
        ))
    };
    require(
        media_type != "image/png" || side(16).max(side(20)) <= Some(PIXELS_A_SIDE),
        "At least one of the image dimensions exceed max allowed size: 8000 pixels",
    )
}
