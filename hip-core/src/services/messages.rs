//! Puts each lane's `printf` together from its packets, and prints through C's streams.

use super::format::{self, Words};
use super::packets::Slot;

/// The fields of a packet's first word, which the answer carries over to the next packet.
const BEGIN: u64 = 1;
const END: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

/// What `printf` returns for an error.
const FAILED: i32 = -1;

/// The messages that lanes have begun.
#[derive(Default)]
pub(super) struct Messages {
    /// By id. An id that is not in use has `None`.
    open: Vec<Option<Vec<u64>>>,
    unused: Vec<usize>,
}

impl Messages {
    /// Returns the first word of the lane's next packet, or after its last what `printf` returns.
    pub(super) fn receive(&mut self, [descriptor, words @ ..]: &Slot, output: &mut Output) -> u64 {
        let id = match descriptor & BEGIN {
            0 => (descriptor >> ID_SHIFT) as usize,
            _ => self.begin(),
        };
        let Some(Some(message)) = self.open.get_mut(id) else { return FAILED as u64 };
        message.extend(&words[..(descriptor >> LENGTH_SHIFT) as usize % 8]);
        if descriptor & END == 0 {
            return (id as u64) << ID_SHIFT;
        }
        let count = match &message[..] {
            [stream @ (0 | 1), rest @ ..] => {
                let mut words = Words(bytemuck::cast_slice(rest));
                output.print(*stream == 1, words.text().unwrap_or_default(), words)
            }
            _ => FAILED,
        };
        self.open[id] = None;
        self.unused.push(id);
        count as u64
    }

    fn begin(&mut self) -> usize {
        let id = self.unused.pop().unwrap_or_else(|| {
            self.open.push(None);
            self.open.len() - 1
        });
        self.open[id] = Some(Vec::new());
        id
    }
}

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

/// Text on its way to C's `stdout` and `stderr`. One call's text is never split.
#[derive(Default)]
pub(super) struct Output {
    text: Vec<u8>,
    is_error: bool,
}

impl Output {
    /// Returns what `printf` does.
    pub(super) fn print(&mut self, is_error: bool, format: &[u8], arguments: Words) -> i32 {
        if is_error != self.is_error {
            self.flush();
            self.is_error = is_error;
        }
        let start = self.text.len();
        let count =
            format::print(&mut self.text, format, arguments).map(|()| self.text.len() - start);
        count.and_then(|count| count.try_into().ok()).unwrap_or(FAILED)
    }

    /// Writes it after what the program has printed so far, and flushes the stream.
    pub(super) fn flush(&mut self) {
        if self.text.is_empty() {
            return;
        }
        // SAFETY: C's streams lock themselves, and the text has this length.
        unsafe {
            let stream = if self.is_error { stderr } else { stdout };
            libc::fwrite(self.text.as_ptr().cast(), 1, self.text.len(), stream);
            libc::fflush(stream);
        }
        self.text.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_messages_stay_apart_and_an_ended_one_takes_no_more() {
        let (mut messages, mut output) = (Messages::default(), Output::default());
        let mut send = |descriptor: u64, word| {
            let slot = [descriptor | 1 << LENGTH_SHIFT, word, 9, 9, 9, 9, 9, 9];
            messages.receive(&slot, &mut output)
        };
        let [first, second] = [send(BEGIN, 0), send(BEGIN, 0)];
        let first = send(first, u64::from_le_bytes(*b"a%d\0\0\0\0\0"));
        let second = send(second, u64::from_le_bytes(*b"b%3x\0\0\0\0"));
        assert_eq!([send(second | END, 255), send(first | END, 7)], [4, 2]);
        assert_eq!(send(first | END, 7) as i32, FAILED);
        assert_eq!(send(BEGIN | END, 2) as i32, FAILED, "there is no third stream");
        assert_eq!(output.text, b"b ffa7");
    }
}
