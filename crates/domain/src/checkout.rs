//! What a worker has gathered for a whole checkout of one commit, and where that lies in the archive for the runner.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::lfs::Oid;

/// The archive's folders: the packs of the repository, those of each submodule by its commit, and LFS objects.
pub const HISTORY: &str = "history";
pub const MODULES: &str = "modules";
pub const LFS: &str = "lfs";

/// The default is the commit alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    /// Without it, the commit comes from the `snapshot` route.
    pub has_history: bool,
    /// Objects by their refs' full names.
    pub tags: BTreeMap<String, String>,
    /// One that lies inside another comes after it.
    pub submodules: Vec<Submodule>,
    pub lfs: BTreeSet<Oid>,
    /// Those of them that the repository's own LFS store has, and not only a submodule's.
    pub own_lfs: BTreeSet<Oid>,
    /// A sentence on each thing that could not be had.
    pub gaps: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submodule {
    /// From the root of the outermost repository.
    pub path: String,
    pub commit: String,
}
