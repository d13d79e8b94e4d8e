//! Reads words and numbers from the text of a mesh file.

use std::ops::Range;
use std::path::Path;

use crate::description::{Place, SceneError};
use crate::import::Result;
use crate::import::number::not_a_number;

pub struct Scanner<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// The next byte. The end of the file reads as the end of a line.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.bytes.get(self.at).copied().unwrap_or(b'\n')
    }

    /// Moves to the next word of this line, which a backslash continues, and tells whether there is one.
    #[inline]
    pub fn has_word(&mut self) -> bool {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'\n' | b'\r' | b'#' => return false,
                b'\\' if self.rest().starts_with(b"\\\r\n") => self.at += 3,
                b'\\' if matches!(self.rest(), [_, b'\n' | b'\r', ..]) => self.at += 2,
                _ => return true,
            }
        }
    }

    /// The next word of this line, which is empty if there is none.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let more = self.has_word();
        let start = self.at;
        while more && !self.peek().is_ascii_whitespace() {
            self.at += 1;
        }
        &self.bytes[start..self.at]
    }

    /// Moves to the start of the next line, and returns what was left of this one.
    #[inline]
    pub fn finish_line(&mut self) -> Range<usize> {
        let start = self.at;
        let end = match self.peek() {
            b'\n' => start,
            _ => memchr::memchr2(b'\n', b'\r', self.rest()).map_or(self.bytes.len(), |length| start + length),
        };
        self.at = self.bytes.len().min(end + 1 + usize::from(self.bytes[end..].starts_with(b"\r\n")));
        start..end
    }

    /// A finite number.
    #[inline]
    pub fn number(&mut self) -> Result<f32> {
        self.has_word();
        match fast_float2::parse_partial::<f32, _>(self.rest()) {
            Ok((number, length)) if number.is_finite() && self.ends_word(self.at + length) => {
                self.at += length;
                Ok(number)
            }
            _ => Err(self.word_error(not_a_number)),
        }
    }

    #[inline]
    pub fn ends_word(&self, at: usize) -> bool {
        self.bytes.get(at).is_none_or(|&byte| byte.is_ascii_whitespace() || byte == b'#' || byte == b'\\')
    }

    /// The whole number that starts here, if one does. It saturates far above any index.
    #[inline]
    pub fn integer(&mut self) -> Option<i64> {
        let sign = self.peek();
        let start = self.at + usize::from(sign == b'-' || sign == b'+');
        let (mut end, mut value) = (start, 0);
        while let Some(digit @ b'0'..=b'9') = self.bytes.get(end) {
            value = (10 * value + i64::from(digit - b'0')).min(1 << 50);
            end += 1;
        }
        (end > start).then(|| {
            self.at = end;
            if sign == b'-' { -value } else { value }
        })
    }

    #[cold]
    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> SceneError {
        Place::excerpt(self.path, self.bytes, span).error(message)
    }

    /// An error about the next word.
    #[cold]
    pub fn word_error(&mut self, message: impl FnOnce(&str) -> String) -> SceneError {
        let word = self.word();
        self.error(self.at - word.len()..self.at, message(&String::from_utf8_lossy(word)))
    }
}
