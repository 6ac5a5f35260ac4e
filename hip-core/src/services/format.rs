//! C's `printf` over the arguments that a kernel has sent.
//!
//! The C library converts each value, so the text is the host's to the last digit. It only ever gets
//! a specification that was built here, with one value of the type that it names.

use std::ffi::{c_char, c_int};

/// The letters that end a specification. The compiler finds a call's strings by the same list.
const CONVERSIONS: &[u8] = b"diouxXfFeEgGaAcspn";

/// Arguments: each number takes 8 bytes, and each string a multiple of 8 with its NUL.
pub(super) struct Words<'a>(pub(super) &'a [u8]);

impl<'a> Words<'a> {
    pub(super) fn number(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    pub(super) fn text(&mut self) -> Option<&'a [u8]> {
        let text = &self.0[..self.0.iter().position(|&byte| byte == 0)?];
        self.0 = self.0.get((text.len() + 1).next_multiple_of(8)..).unwrap_or_default();
        Some(text)
    }
}

/// Appends the text, up to the first conversion that lacks an argument. `None` means that a field is
/// too wide for an `int` or for memory.
pub(super) fn print(out: &mut Vec<u8>, mut format: &[u8], mut arguments: Words) -> Option<()> {
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        out.extend(&format[..percent]);
        format = &format[percent..];
        if let Some(rest) = format.strip_prefix(b"%%") {
            out.push(b'%');
            format = rest;
            continue;
        }
        let Some(last) = format.iter().position(|byte| CONVERSIONS.contains(byte)) else { break };
        let (text, conversion) = (&format[..=last], format[last]);
        format = &format[last + 1..];

        let stars = text.iter().filter(|&&byte| byte == b'*');
        let Some(stars) = stars.map(|_| arguments.number()).collect::<Option<Vec<_>>>() else {
            return Some(());
        };
        let value = match conversion {
            b's' => arguments.text().map(Value::Text),
            _ => arguments.number().map(Value::Number),
        };
        let Some(value) = value else { return Some(()) };
        match Specification::parse(&text[1..last], &stars) {
            Some(specification) => specification.print(out, conversion, value)?,
            None => out.extend(text),
        }
    }
    out.extend(format);
    Some(())
}

enum Value<'a> {
    Number(u64),
    Text(&'a [u8]),
}

/// What stands between a `%` and its conversion.
struct Specification<'a> {
    flags: &'a [u8],
    /// A negative one pads on the right.
    width: i64,
    /// A negative one is as good as none.
    precision: i64,
    /// Of an integer argument.
    bits: u32,
}

impl<'a> Specification<'a> {
    /// `stars` has a value for each `*`. `None` means that C has no such specification.
    fn parse(mut text: &'a [u8], stars: &[u64]) -> Option<Self> {
        fn take<'a>(text: &mut &'a [u8], bytes: &[u8]) -> &'a [u8] {
            let taken;
            (taken, *text) = text.split_at(text.iter().take_while(|b| bytes.contains(b)).count());
            taken
        }
        let mut stars = stars.iter();
        let mut number = |text: &mut &[u8]| {
            if let Some(rest) = text.strip_prefix(b"*") {
                *text = rest;
                return stars.next().map(|&star| i64::from(star as c_int));
            }
            let digits = take(text, b"0123456789").iter().map(|digit| i64::from(digit - b'0'));
            Some(digits.fold(0, |sum: i64, digit| sum.saturating_mul(10).saturating_add(digit)))
        };
        let flags = take(&mut text, b"-+ #0'");
        let width = number(&mut text)?;
        let precision = match take(&mut text, b".") {
            b"" => -1,
            b"." => number(&mut text)?,
            _ => return None,
        };
        let bits = match text {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            b"l" | b"ll" | b"j" | b"z" | b"t" | b"L" | b"q" => 64,
            _ => return None,
        };
        Some(Self { flags, width, precision, bits })
    }

    fn print(&self, out: &mut Vec<u8>, conversion: u8, value: Value) -> Option<()> {
        let width = c_int::try_from(self.width).ok().filter(|&width| width != c_int::MIN)?;
        let precision = c_int::try_from(self.precision).ok()?;
        let length: &[u8] = if b"diouxX".contains(&conversion) { b"ll" } else { b"" };
        let format = [b"%", self.flags, b"*.*", length, &[conversion, 0]].concat();
        macro_rules! convert {
            ($value:expr) => {
                // SAFETY: the format takes two `int`s and a value of this type, and `to` has `size`
                // bytes.
                append(out, |to, size| unsafe {
                    libc::snprintf(to, size, format.as_ptr().cast(), width, precision, $value)
                })
            };
        }
        let unused = 64 - self.bits;
        match (value, conversion) {
            (Value::Text(text), _) => {
                let text = [text, &[0]].concat();
                convert!(text.as_ptr())
            }
            (Value::Number(n), b'd' | b'i') => convert!((n << unused).cast_signed() >> unused),
            (Value::Number(n), b'o' | b'u' | b'x' | b'X') => convert!(n << unused >> unused),
            (Value::Number(n), b'c') => convert!(n as c_int),
            (Value::Number(n), b'p') => convert!(std::ptr::without_provenance::<u8>(n as usize)),
            (Value::Number(_), b'n') => Some(()),
            // A kernel's `long double` is a `double`.
            (Value::Number(n), _) => convert!(f64::from_bits(n)),
        }
    }
}

/// Appends what `write` produces. Like `snprintf`, it returns the length that it needs.
fn append(out: &mut Vec<u8>, write: impl Fn(*mut c_char, usize) -> c_int) -> Option<()> {
    let (start, mut room) = (out.len(), 64);
    loop {
        out.try_reserve(room).ok()?;
        out.resize(start + room, 0);
        let length = usize::try_from(write(out[start..].as_mut_ptr().cast(), room)).ok();
        out.truncate(start + length.filter(|&length| length < room).unwrap_or(0));
        if length? < room {
            return Some(());
        }
        room = length? + 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;

    fn printed(format: &str, words: &[u64]) -> Option<String> {
        let mut out = Vec::new();
        print(&mut out, format.as_bytes(), Words(bytemuck::cast_slice(words)))?;
        Some(String::from_utf8_lossy(&out).into())
    }

    const fn word(bytes: &[u8; 8]) -> u64 {
        u64::from_le_bytes(*bytes)
    }

    #[test]
    fn an_integer_is_cut_to_its_length_modifier() {
        let text = printed("%hhd %hu %d %lx %zd", &[0x1_ffff_ff80; 5]);
        assert_eq!(text.unwrap(), "-128 65408 -128 1ffffff80 8589934464");
    }

    #[test]
    fn a_negative_star_pads_on_the_right_or_drops_the_precision() {
        let (minus_four, half) = (0xffff_fffc, 0.5_f64.to_bits());
        let text = printed("[%*d][%.*f][%*.*Lf]", &[minus_four, 7, minus_four, half, 6, 2, half]);
        assert_eq!(text.unwrap(), "[7   ][0.500000][  0.50]");
    }

    #[test]
    fn a_string_takes_its_own_words_whatever_is_printed_of_it() {
        let words = [word(b"eight..."), 0, word(b"a\0zzzzzz"), 5];
        assert_eq!(printed("%.2s|%12s|%d", &words).unwrap(), "ei|           a|5");
    }

    #[test]
    fn printing_stops_at_the_first_missing_argument() {
        assert_eq!(printed("%d%% and %d, then", &[1]).unwrap(), "1% and ");
        assert_eq!(printed("a%*d", &[1]).unwrap(), "a");
        assert_eq!(printed("a%s", &[word(b"no end..")]).unwrap(), "a");
    }

    #[test]
    fn a_count_is_skipped_and_an_unknown_specification_is_printed_as_it_stands() {
        assert_eq!(printed("%n%d %1$d %..f %d 5%", &[8, 1, 2, 3, 4]).unwrap(), "1 %1$d %..f 4 5%");
    }

    #[test]
    fn a_field_may_be_long_but_not_longer_than_an_int() {
        assert_eq!(printed("%01000d", &[1]).unwrap(), format!("{:01000}", 1));
        assert_eq!(printed("%99999999999999999999999d", &[1]), None);
        assert_eq!(printed("%*d", &[0x8000_0000, 1]), None);
    }

    #[test]
    fn no_format_reads_past_its_arguments() {
        let calls = (
            "(%?[-+ #0*.hlL$]{0,3}[1-9]?[diuxfgacspny%]){0,8}",
            prop::array::uniform4(0..200_u64),
            0..5_usize,
        );
        let result = TestRunner::deterministic().run(&calls, |(format, words, count)| {
            prop_assert!(printed(&format, &words[..count]).is_some());
            Ok(())
        });
        result.unwrap();
    }
}
