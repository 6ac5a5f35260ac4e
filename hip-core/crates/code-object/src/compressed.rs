//! Compressed offload bundles (`CCOB`), versions 1 to 3.

use std::io::{self, Read};

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use ruzstd::decoding::StreamingDecoder;

use crate::{Error, Result, SIZE_LIMIT, Source};

const HEADER: &str = "the compressed bundle's header";
const DATA: &str = "the compressed bundle";

struct Header {
    method: u64,
    /// Where the compressed data starts.
    start: u64,
    /// Where it ends. Version 1 does not say.
    end: Option<u64>,
    expanded: u64,
}

impl Header {
    fn read(source: Source) -> Result<Self> {
        let field = |offset, width| source.uint(offset, width, HEADER);
        let (start, end, expanded) = match field(4, 2)? {
            1 => (20, None, field(8, 4)?),
            2 => (24, Some(field(8, 4)?), field(12, 4)?),
            3 => (32, Some(field(8, 8)?), field(16, 8)?),
            other => return Err(Error::Unsupported(format!("compressed bundle version {other}"))),
        };
        if expanded > SIZE_LIMIT {
            return Err(Error::TooLarge(expanded));
        }
        Ok(Self { method: field(6, 2)?, start, end, expanded })
    }
}

pub(crate) fn length(source: Source) -> Result<u64> {
    let header = Header::read(source)?;
    match header.end {
        Some(end) => Ok(end),
        None => Ok(decode(source, &header)?.1),
    }
}

pub(crate) fn expand(image: &[u8]) -> Result<Vec<u8>> {
    let source = Source(&|_| image);
    let header = Header::read(source)?;
    let end = *header.end.as_ref().unwrap_or(&(image.len() as u64));
    source.get(0, end, DATA)?;
    Ok(decode(source, &Header { end: Some(end), ..header })?.0)
}

/// Returns the expanded bundle, and the offset at which the compressed data ended.
fn decode(source: Source, header: &Header) -> Result<(Vec<u8>, u64)> {
    let mut input = Input { source, at: header.start, end: header.end };
    // The output grows as it is decoded, so a header cannot make us allocate by lying.
    let mut output = Vec::new();
    let limit = header.expanded + 1;
    match header.method {
        0 => zlib(&mut input, &mut output, limit),
        1 => StreamingDecoder::new(&mut input)
            .map_err(io::Error::other)
            .and_then(|decoder| decoder.take(limit).read_to_end(&mut output).map(drop)),
        other => return Err(Error::Unsupported(format!("compression method {other}"))),
    }
    .map_err(|error| Error::Malformed(format!("{DATA} does not decode: {error}")))?;
    if output.len() as u64 != header.expanded {
        let stated = header.expanded;
        return Err(Error::Malformed(format!("{DATA} does not expand to its {stated} bytes")));
    }
    Ok((output, input.at))
}

fn zlib(input: &mut Input, output: &mut Vec<u8>, limit: u64) -> io::Result<()> {
    let mut state = InflateState::new_boxed(DataFormat::Zlib);
    let mut buffer = vec![0; 1 << 16];
    let mut full = false;
    while (output.len() as u64) < limit {
        // With no known end, only the decoder's hunger proves that one more byte exists.
        let available = input.end.map_or(u64::from(!full), |end| end.saturating_sub(input.at));
        let bytes = input.peek(available)?;
        let step = inflate(&mut state, bytes, &mut buffer, MZFlush::None);
        input.at += step.bytes_consumed as u64;
        output.extend_from_slice(&buffer[..step.bytes_written]);
        match step.status {
            Ok(MZStatus::StreamEnd) => break,
            Err(_) if !full => return Err(io::Error::other("the zlib stream is invalid")),
            _ => full = step.bytes_written == buffer.len(),
        }
    }
    Ok(())
}

/// The compressed data, of which no more is requested than a decoder asks for.
struct Input<'s, 'a> {
    source: Source<'s, 'a>,
    at: u64,
    end: Option<u64>,
}

impl<'a> Input<'_, 'a> {
    fn peek(&self, length: u64) -> io::Result<&'a [u8]> {
        self.source.get(self.at, length, DATA).map_err(io::Error::other)
    }
}

impl Read for Input<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.end.map_or(u64::MAX, |end| end.saturating_sub(self.at));
        let bytes = self.peek(left.min(buffer.len() as u64))?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        self.at += bytes.len() as u64;
        Ok(bytes.len())
    }
}
