//! Gathering a whole checkout of a commit for the runner: history and tags, submodules, and LFS content.

mod address;

use std::{collections::VecDeque, path::PathBuf};

use planloop_domain::{
    access::Level,
    checkout::{Checkout, Submodule},
    ids::UserId,
    lfs::Pointer,
    limits,
    plan::code_span,
    repo_name::RepoName,
    text,
};
use planloop_repo::{
    git::GitError,
    whole::{self, Fetched, Gitlink, WholeLock},
};

use planloop_store::access::Freshness;

use self::address::Address;
use crate::{
    Workers,
    failure::{Failure, Result},
    fetching::wait_for_lock,
    lfs::{self, Lfs},
};

const NAMED_GAPS: usize = 20;

/// What becomes of a failure that may pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnTrouble {
    Fail,
    GoWithout,
}

/// A commit whose submodules and LFS content are still to be fetched.
struct Part {
    /// Empty, or a submodule's path and a slash.
    prefix: String,
    address: Address,
    /// The bare repository that holds it.
    git: PathBuf,
    commit: String,
}

struct Gathering<'a> {
    workers: &'a Workers,
    lock: WholeLock,
    user: UserId,
    on_trouble: OnTrouble,
    checkout: Checkout,
    /// What submodules and LFS content may still take.
    room: u64,
}

impl Workers {
    /// The cache must hold `commit`. What cannot be had, or is not for `user` to read, is named in the checkout.
    /// Returns the submodules that came from the forge.
    pub(crate) async fn gather(
        &self,
        repo: &RepoName,
        commit: &str,
        user: UserId,
        on_trouble: OnTrouble,
    ) -> Result<Vec<RepoName>> {
        let reader = self.store.access().reader(user);
        let lock = wait_for_lock(|| self.cache.try_lock_whole(repo, reader)).await?;
        let mut gathering = Gathering {
            workers: self,
            lock,
            user,
            on_trouble,
            checkout: Checkout::default(),
            room: self.cache.limits.repo_bytes,
        };
        let history = gathering.history(repo, commit).await;
        gathering.or_note("The checkout has no history or tags", history)?;

        let mut parts = VecDeque::from([Part {
            prefix: String::new(),
            address: Address::Forge(repo.clone()),
            git: self.cache.path(repo),
            commit: commit.into(),
        }]);
        let mut from_forge = Vec::new();
        while let Some(part) = parts.pop_front() {
            gathering.lfs(&part).await?;
            if part.prefix.is_empty() {
                gathering.checkout.own_lfs = gathering.checkout.lfs.clone();
            } else if let Address::Forge(submodule) = &part.address {
                from_forge.push(submodule.clone());
            }
            parts.extend(gathering.submodules(&part).await?);
        }
        gathering.lock.save(commit, &gathering.checkout)?;
        Ok(from_forge)
    }
}

impl Gathering<'_> {
    /// Turns a failure into a gap in the checkout, unless another attempt is worth waiting for.
    fn or_note<T>(&mut self, what: &str, result: Result<T>) -> Result<Option<T>> {
        let failure = match result {
            Ok(found) => return Ok(Some(found)),
            Err(failure @ Failure::Permanent(_)) => failure,
            Err(failure) if self.on_trouble == OnTrouble::GoWithout => failure,
            Err(failure) => return Err(failure),
        };
        let gaps = &mut self.checkout.gaps;
        match gaps.len() {
            ..NAMED_GAPS => gaps.push(format!(
                "{what}. {}",
                text::one_line(&failure.to_string(), 400)
            )),
            NAMED_GAPS => gaps.push("More is missing.".into()),
            _ => {}
        }
        Ok(None)
    }

    fn out_of_room(&self) -> Failure {
        let limit = self.workers.cache.limits.repo_bytes >> 20;
        Failure::Permanent(format!(
            "Submodules and LFS content may have {limit} MB together (PLANLOOP_MAX_REPO_MB)."
        ))
    }

    async fn history(&mut self, repo: &RepoName, commit: &str) -> Result<()> {
        let limit = self.workers.cache.limits.history_bytes;
        let remote = self.workers.remote(repo).await?;
        if let Fetched::TooLarge = self
            .lock
            .fetch_history(remote, commit, limit)
            .await
            .map_err(failure)?
        {
            return Err(Failure::Permanent(format!(
                "They are larger than the limit of {} MB (PLANLOOP_MAX_HISTORY_MB), so it is shallow.",
                limit >> 20
            )));
        }
        self.checkout.tags = self.lock.tags().await?;
        self.checkout.has_history = true;
        Ok(())
    }

    async fn submodules(&mut self, parent: &Part) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for link in whole::gitlinks(&parent.git, &parent.commit).await? {
            let path = format!("{}{}", parent.prefix, link.path);
            let fetched = self.submodule(parent, &link).await;
            let what = format!(
                "The submodule {} is empty",
                code_span(&text::one_line(&path, 200))
            );
            let Some(address) = self.or_note(&what, fetched)? else {
                continue;
            };
            parts.push(Part {
                prefix: format!("{path}/"),
                address,
                git: self.lock.whole.module(&link.commit),
                commit: link.commit.clone(),
            });
            self.checkout.submodules.push(Submodule {
                path,
                commit: link.commit,
            });
        }
        Ok(parts)
    }

    async fn submodule(&mut self, parent: &Part, link: &Gitlink) -> Result<Address> {
        if self.checkout.submodules.len() == limits::SUBMODULES {
            return Err(Failure::Permanent(format!(
                "A checkout may have {} submodules.",
                limits::SUBMODULES
            )));
        }
        let no_url = || Failure::Permanent("`.gitmodules` gives no address for it.".into());
        let address = parent.address.join(
            link.url.as_deref().ok_or_else(no_url)?,
            &self.workers.settings,
        )?;
        if let Address::Forge(repo) = &address {
            let allowed = self.workers.store.access().require(
                self.user,
                Level::Read,
                repo,
                Freshness::Recent,
            );
            allowed.await.map_err(Failure::of_access)?;
        }
        if !self.lock.whole.holds_module(&link.commit) {
            let origin = address.origin(self.workers).await?;
            let fetched = self
                .lock
                .fetch_module(&origin, &link.commit, self.room)
                .await;
            if let Fetched::TooLarge = fetched.map_err(failure)? {
                return Err(self.out_of_room());
            }
        }
        self.room = self
            .room
            .saturating_sub(self.lock.whole.module_bytes(&link.commit));
        Ok(address)
    }

    async fn lfs(&mut self, part: &Part) -> Result<()> {
        let mut wanted = Vec::new();
        for (path, pointer) in whole::lfs_files(&part.git, &part.commit).await? {
            let path = format!("{}{path}", part.prefix);
            let Some(room) = self.room.checked_sub(pointer.size) else {
                self.or_note::<()>(&only_a_pointer(&[(path, pointer)]), Err(self.out_of_room()))?;
                continue;
            };
            self.room = room;
            if self.lock.whole.lfs_object(&pointer.oid).exists() {
                self.checkout.lfs.insert(pointer.oid);
            } else {
                wanted.push((path, pointer));
            }
        }
        for batch in wanted.chunks(lfs::BATCH) {
            let downloaded = self.download(&part.address, batch).await;
            self.or_note(&only_a_pointer(batch), downloaded)?;
        }
        Ok(())
    }

    async fn download(&mut self, address: &Address, files: &[(String, Pointer)]) -> Result<()> {
        let Address::Forge(repo) = address else {
            return Err(Failure::Permanent(
                "LFS content is fetched only from the forge.".into(),
            ));
        };
        let server = Lfs::new(self.workers.remote(repo).await?)?;
        let mut pointers: Vec<_> = files.iter().map(|(_, pointer)| pointer.clone()).collect();
        pointers.sort();
        pointers.dedup();
        let offers = server.offers_of(&pointers).await?;

        for pointer in pointers {
            let downloaded = async {
                let offer = offers.iter().find(|offer| offer.pointer == pointer);
                let offer = offer.ok_or_else(|| {
                    Failure::Permanent("The LFS server does not offer it.".into())
                })?;
                let draft = self.lock.draft()?;
                server.download(offer, draft.as_file()).await?;
                Ok(self.lock.keep(draft, &pointer.oid)?)
            };
            let downloaded = downloaded.await;
            let own: Vec<_> = files
                .iter()
                .filter(|(_, other)| *other == pointer)
                .cloned()
                .collect();
            if self.or_note(&only_a_pointer(&own), downloaded)?.is_some() {
                self.checkout.lfs.insert(pointer.oid);
            }
        }
        Ok(())
    }
}

/// A download that took too long would do so again, while a run waits.
fn failure(error: GitError) -> Failure {
    match error.is_refusal() || matches!(error, GitError::TimedOut) {
        true => Failure::Permanent(error.to_string()),
        false => Failure::passing(error),
    }
}

fn only_a_pointer(files: &[(String, Pointer)]) -> String {
    let paths = files
        .iter()
        .map(|(path, _)| code_span(&text::one_line(path, 200)));
    format!(
        "The LFS content of {} is missing, and a pointer stands in its place",
        text::list(paths, 5)
    )
}
