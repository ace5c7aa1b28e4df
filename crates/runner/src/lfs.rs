//! git's `lfs` filter, so that an image needs no git-lfs. git starts the runner's own program for each file.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use planloop_domain::lfs::{Oid, POINTER_BYTES, Pointer};
use sha2::{Digest, Sha256};

/// Set to `clean` or `smudge`, it makes the runner that filter.
const DIRECTION: &str = "PLANLOOP_RUN_FILTER";
const STORE: &str = "PLANLOOP_RUN_FILTER_STORE";

/// A folder of objects by their ids.
#[derive(Clone)]
pub(crate) struct Store(pub PathBuf);

/// Filters standard input, if that is what this process was started for.
pub(crate) fn act_as_filter() -> Option<io::Result<()>> {
    let store = Store(std::env::var_os(STORE)?.into());
    let is_smudge = std::env::var_os(DIRECTION)? == "smudge";
    Some(store.filter(is_smudge, io::stdin().lock(), io::stdout().lock()))
}

impl Store {
    pub fn object(&self, oid: &Oid) -> PathBuf {
        self.0.join(oid.as_str())
    }

    /// The section of a repository's `config` that sets the filter up.
    pub fn git_config(&self) -> io::Result<String> {
        let quote = |word: &Path| {
            format!(
                "'{}'",
                word.to_string_lossy()
                    .replace('\'', r"'\''")
                    .replace('%', "%%")
            )
        };
        let arguments = std::env::args_os().skip(1).map(PathBuf::from);
        let program: Vec<_> = std::iter::once(std::env::current_exe()?)
            .chain(arguments)
            .map(|word| quote(&word))
            .collect();
        let command = |direction| {
            let command = format!(
                "{DIRECTION}={direction} {STORE}={} {}",
                quote(&self.0),
                program.join(" ")
            );
            format!(
                "\t{direction} = \"{}\"\n",
                command.replace('\\', r"\\").replace('"', "\\\"")
            )
        };
        Ok(format!(
            "[filter \"lfs\"]\n\trequired = true\n{}{}",
            command("clean"),
            command("smudge")
        ))
    }

    fn filter(
        &self,
        is_smudge: bool,
        mut input: impl Read,
        mut output: impl Write,
    ) -> io::Result<()> {
        let mut start = Vec::new();
        input
            .by_ref()
            .take(POINTER_BYTES as u64)
            .read_to_end(&mut start)?;
        let pointer = Pointer::parse(&start);
        let mut whole = start.as_slice().chain(input);
        match pointer {
            Some(pointer) if is_smudge && self.object(&pointer.oid).exists() => {
                io::copy(&mut File::open(self.object(&pointer.oid))?, &mut output)?;
            }
            None if !is_smudge && !start.is_empty() => write!(output, "{}", self.add(whole)?)?,
            _ => drop(io::copy(&mut whole, &mut output)?),
        }
        output.flush()
    }

    fn add(&self, mut content: impl Read) -> io::Result<Pointer> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        let mut hash = Sha256::new();
        let mut size = 0;
        let mut buffer = vec![0; 256 * 1024];
        while let length @ 1.. = content.read(&mut buffer)? {
            hash.update(&buffer[..length]);
            draft.write_all(&buffer[..length])?;
            size += length as u64;
        }
        let oid = Oid::of_hash(&hash.finalize());
        draft.persist(self.object(&oid))?;
        Ok(Pointer { oid, size })
    }
}
