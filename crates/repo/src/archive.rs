//! Tar archives that are streamed: written or read on a thread, while a request carries their bytes.

use std::io::{self, BufReader, BufWriter, Read, Write};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::io::AsyncRead;
use tokio_util::io::{ReaderStream, SyncIoBridge};

const CHUNK_BYTES: usize = 256 * 1024;

pub type Builder = tar::Builder<Box<dyn Write>>;
pub type Archive = tar::Archive<Box<dyn Read>>;

/// What `fill` adds, as an archive. If it fails, so does the stream, which must not pass for a whole one.
pub fn write(
    fill: impl FnOnce(&mut Builder) -> io::Result<()> + Send + 'static,
) -> impl Stream<Item = io::Result<Bytes>> + Send + 'static {
    let (writer, reader) = tokio::io::duplex(CHUNK_BYTES);
    let writer = BufWriter::with_capacity(CHUNK_BYTES, SyncIoBridge::new(writer));
    let filling = tokio::task::spawn_blocking(move || {
        let mut builder = Builder::new(Box::new(writer));
        builder.follow_symlinks(false);
        builder.sparse(false);
        fill(&mut builder)?;
        builder.into_inner()?.flush()
    });
    let failure = stream::once(async { filling.await?.map(|()| None) });
    ReaderStream::with_capacity(reader, CHUNK_BYTES)
        .chain(failure.try_filter_map(async |none| Ok(none)))
}

pub async fn read<T: Send + 'static>(
    bytes: impl AsyncRead + Unpin + Send + 'static,
    take: impl FnOnce(&mut Archive) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let reader = BufReader::with_capacity(CHUNK_BYTES, SyncIoBridge::new(bytes));
    tokio::task::spawn_blocking(move || take(&mut Archive::new(Box::new(reader)))).await?
}
