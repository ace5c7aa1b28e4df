//! The files that the read tools work on: a cached commit when planning, a working tree in a run.

use std::sync::Arc;

use planloop_domain::{
    plan_check::{suggest_paths, tidy_path},
    refusal::{Refusal, RefusalKind},
};

use crate::content::Content;

/// Gives the content of the file with this index in [`Source::paths`].
pub type Reader<'a> = Box<dyn FnMut(usize) -> Result<Arc<Content>, String> + 'a>;

pub trait Source: Sync {
    /// Every file, link and submodule, sorted.
    fn paths(&self) -> &[String];

    /// A reader for one thread.
    fn reader(&self) -> Reader<'_>;

    /// A sentence on the files that `paths` leaves out, if there can be any.
    fn left_out(&self) -> Option<&'static str> {
        None
    }

    /// A file that exists although `paths` leaves it out, such as one that git ignores.
    fn unlisted(&self, _path: &str) -> Option<Arc<Content>> {
        None
    }
}

impl dyn Source + '_ {
    /// The content at a path that a user or a model gave, and the path in its tidy form.
    pub fn open(&self, path: &str) -> Result<(String, Arc<Content>), Refusal> {
        let path = tidy_path(path).map_err(Refusal::invalid)?;
        let content = match self.paths().binary_search(&path) {
            Ok(index) => self.reader()(index).map_err(Refusal::invalid)?,
            Err(_) if !self.under(&path).is_empty() => {
                return Err(Refusal::invalid(format!(
                    "`{path}` is a folder. Use Glob to list it."
                )));
            }
            Err(_) => self.unlisted(&path).ok_or_else(|| self.missing(&path))?,
        };
        Ok((path, content))
    }

    /// The same, without the cost of explaining why there is none.
    pub(crate) fn open_if_there(&self, path: &str) -> Option<Arc<Content>> {
        let path = tidy_path(path).ok()?;
        match self.paths().binary_search(&path) {
            Ok(index) => self.reader()(index).ok(),
            Err(_) => self.unlisted(&path),
        }
    }

    /// The indices of the file at `path`, or of all files in that folder.
    pub(crate) fn under(&self, path: &str) -> std::ops::Range<usize> {
        let paths = self.paths();
        if path.is_empty() {
            return 0..paths.len();
        }
        if let Ok(index) = paths.binary_search_by(|other| other.as_str().cmp(path)) {
            return index..index + 1;
        }
        let prefix = format!("{path}/");
        let start = paths.partition_point(|other| *other < prefix);
        start..start + paths[start..].partition_point(|other| other.starts_with(&prefix))
    }

    pub(crate) fn missing(&self, path: &str) -> Refusal {
        // A path may lead into something that is listed as one entry: a link or a submodule.
        let parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        let blocked = parents.into_iter().find_map(|parent| {
            let index = self
                .paths()
                .binary_search_by(|other| other.as_str().cmp(parent))
                .ok()?;
            self.reader()(index).ok()?.text(parent).err()
        });
        let message = blocked.unwrap_or_else(|| {
            let paths: Vec<_> = self.paths().iter().map(String::as_str).collect();
            format!("`{path}` does not exist.{}", suggest_paths(path, &paths))
        });
        Refusal::new(RefusalKind::NotFound, "not_found", message)
    }
}
