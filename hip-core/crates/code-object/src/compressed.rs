//! Compressed offload bundles (`CCOB`), versions 1 to 3.
//!
//! A bundle is expanded as a stream, of which only the table and one entry are kept.

use std::cell::Cell;
use std::io::{self, Read, Write};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use ruzstd::decoding::StreamingDecoder;

use crate::{Error, Result, SIZE_LIMIT, Source, Target, bundle};

const HEADER: &str = "the compressed bundle's header";
const DATA: &str = "the compressed bundle";

/// The window that clang gives zstd. Only a bundle that is larger still has a use for more.
const USUAL_WINDOW: u64 = 128 << 20;

/// The compressed data, of which no more is requested than a decoder asks for.
struct Input<'s, 'a> {
    source: Source<'s, 'a>,
    method: u64,
    at: Cell<u64>,
    /// Version 1 does not say.
    end: Option<u64>,
    expanded: u64,
}

impl<'s, 'a> Input<'s, 'a> {
    fn new(source: Source<'s, 'a>) -> Result<Self> {
        let field = |offset, width| source.uint(offset, width, HEADER);
        let (start, end, expanded) = match field(4, 2)? {
            1 => (20, None, field(8, 4)?),
            2 => (24, Some(field(8, 4)?), field(12, 4)?),
            3 => (32, Some(field(8, 8)?), field(16, 8)?),
            other => return Err(Error::Unsupported(format!("compressed bundle version {other}"))),
        };
        if expanded > SIZE_LIMIT {
            return Err(Error::too_large("the expanded bundle", expanded, SIZE_LIMIT));
        }
        if let Some(end) = end.filter(|&end| end <= start) {
            return Err(Error::Malformed(format!("{DATA} ends at byte {end}, in its header")));
        }
        Ok(Self { source, method: field(6, 2)?, at: start.into(), end, expanded })
    }

    /// The same, for an image whose length is known.
    fn within(source: Source<'s, 'a>, length: usize) -> Result<Self> {
        let input = Self::new(source)?;
        let end = input.end.unwrap_or(length as u64);
        source.get(0, end, DATA)?;
        Ok(Self { end: Some(end), ..input })
    }

    fn left(&self) -> Option<u64> {
        self.end.map(|end| end.saturating_sub(self.at.get()))
    }

    fn peek(&self, length: u64) -> io::Result<&'a [u8]> {
        self.source.get(self.at.get(), length, DATA).map_err(io::Error::other)
    }

    fn expand(&self) -> Result<Box<dyn Read + '_>> {
        match self.method {
            0 => {
                let state = InflateState::new_boxed(DataFormat::Zlib);
                Ok(Box::new(Zlib { input: self, state, has_filled: false, has_ended: false }))
            }
            1 => {
                // The decoder gives nothing until its window is full, so that must be bounded too.
                let window = USUAL_WINDOW.max(self.expanded);
                let zstd = StreamingDecoder::new_with_max_window_size(self, window);
                Ok(Box::new(zstd.map_err(undecodable)?))
            }
            other => Err(Error::Unsupported(format!("compression method {other}"))),
        }
    }

    /// Passes over all that is left after `done` bytes, which checks the stream and its length.
    fn finish(&self, expansion: impl Read, done: u64) -> Result<()> {
        let stated = self.expanded;
        if done + copy(expansion, (stated + 1).saturating_sub(done), &mut io::sink())? != stated {
            return Err(Error::Malformed(format!("{DATA} does not expand to its {stated} bytes")));
        }
        Ok(())
    }
}

impl Read for &Input<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.peek(self.left().unwrap_or(u64::MAX).min(buffer.len() as u64))?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        self.at.update(|at| at + bytes.len() as u64);
        Ok(bytes.len())
    }
}

pub(crate) fn length(source: Source) -> Result<u64> {
    let input = Input::new(source)?;
    match input.end {
        Some(end) => Ok(end),
        None => input.finish(input.expand()?, 0).map(|()| input.at.get()),
    }
}

pub(crate) fn targets(image: &[u8]) -> Result<Vec<String>> {
    let source = Source(&|_| image);
    bundle::targets(&table(Input::within(source, image.len())?.expand()?)?)
}

/// Returns the contents of the entry that suits `device` best.
pub(crate) fn select(image: &[u8], device: &Target) -> Result<Vec<u8>> {
    let source = Source(&|_| image);
    let input = Input::within(source, image.len())?;
    let mut expansion = input.expand()?;
    let table = table(&mut expansion)?;
    let place = bundle::select(&table, input.expanded, device)?;
    // The entry grows as it is decoded, so a header cannot make us allocate by lying.
    let (mut whole, mut entry) = (table.chain(expansion), Vec::new());
    let before = copy(&mut whole, place.start as u64, &mut io::sink())?;
    let done = before + copy(&mut whole, place.len() as u64, &mut entry)?;
    input.finish(whole, done).map(|()| entry)
}

/// The start of the expanded bundle, which holds its table.
fn table(expansion: impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    copy(expansion, bundle::TABLE_LIMIT, &mut start).map(|_| start)
}

fn copy(from: impl Read, most: u64, to: &mut impl Write) -> Result<u64> {
    io::copy(&mut from.take(most), to).map_err(undecodable)
}

fn undecodable(error: impl std::fmt::Display) -> Error {
    Error::Malformed(format!("{DATA} does not decode: {error}"))
}

struct Zlib<'i, 's, 'a> {
    input: &'i Input<'s, 'a>,
    state: Box<InflateState>,
    /// Whether the last step filled its buffer, and so may have more to give without input.
    has_filled: bool,
    has_ended: bool,
}

impl Read for Zlib<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            // With no known end, only the decoder's hunger proves that one more byte exists.
            let bytes = self.input.peek(self.input.left().unwrap_or((!self.has_filled).into()))?;
            let step = inflate(&mut self.state, bytes, buffer, MZFlush::None);
            self.input.at.update(|at| at + step.bytes_consumed as u64);
            if step.status.is_err() && !self.has_filled {
                return Err(io::Error::other("the zlib stream is invalid"));
            }
            self.has_ended = step.status == Ok(MZStatus::StreamEnd);
            self.has_filled = step.bytes_written == buffer.len();
            if step.bytes_written > 0 {
                return Ok(step.bytes_written);
            }
        }
        Ok(0)
    }
}
