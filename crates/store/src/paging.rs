//! Lists that are read a page at a time, by key, so that a late page costs no more than the first.

use chrono::{DateTime, Utc};
use planloop_domain::refusal::Refusal;
use uuid::Uuid;

pub const PAGE: i64 = 100;

pub struct Paged<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> Paged<T> {
    /// `items` was read with a limit of `PAGE + 1`: the extra row shows that there is more.
    pub(crate) fn new(mut items: Vec<T>, cursor: impl Fn(&T) -> Cursor) -> Self {
        let more = items.len() > PAGE as usize;
        items.truncate(PAGE as usize);
        let next = items
            .last()
            .filter(|_| more)
            .map(cursor)
            .map(|c| format!("{}_{}", c.time.timestamp_micros(), c.id));
        Self { items, next }
    }
}

/// A place in a list that is sorted newest first.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub(crate) time: DateTime<Utc>,
    pub(crate) id: Uuid,
}

impl Cursor {
    /// No cursor is the start of the list.
    pub fn parse(text: Option<&str>) -> Result<Self, Refusal> {
        let Some(text) = text else {
            return Ok(Self {
                time: Utc::now() + chrono::Days::new(365),
                id: Uuid::max(),
            });
        };
        let cursor = text.split_once('_').and_then(|(micros, id)| {
            let micros = micros.parse().ok().filter(|micros| *micros >= 0)?;
            Some(Self {
                time: DateTime::from_timestamp_micros(micros)?,
                id: id.parse().ok()?,
            })
        });
        cursor.ok_or_else(|| Refusal::invalid("`cursor` must be the `next` of an earlier page."))
    }
}
