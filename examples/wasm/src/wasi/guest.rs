//! Checked access to the memory of the program that calls WASI.

use super::errno::{Errno, Outcome};
use crate::runtime::span;

pub struct Guest<'a>(pub &'a mut [u8]);

impl Guest<'_> {
    pub fn bytes(&self, address: u32, length: u32) -> Outcome<&[u8]> {
        Ok(&self.0[span(address, length, self.0.len()).ok_or(Errno::FAULT)?])
    }

    pub fn bytes_mut(&mut self, address: u32, length: u32) -> Outcome<&mut [u8]> {
        let span = span(address, length, self.0.len()).ok_or(Errno::FAULT)?;
        Ok(&mut self.0[span])
    }

    pub fn text(&self, address: u32, length: u32) -> Outcome<&str> {
        str::from_utf8(self.bytes(address, length)?).map_err(|_| Errno::ILSEQ)
    }

    /// An array of records that are `N` bytes long.
    pub fn records<const N: usize>(&self, address: u32, count: u32) -> Outcome<&[[u8; N]]> {
        Ok(self.bytes(address, count.checked_mul(N as u32).ok_or(Errno::FAULT)?)?.as_chunks().0)
    }

    /// The address and the length of each buffer in an array of `iovec`.
    pub fn buffers(&self, address: u32, count: u32) -> Outcome<impl Iterator<Item = (u32, u32)>> {
        let records = self.records::<8>(address, count)?.iter().map(|&record| u64::from_le_bytes(record));
        Ok(records.map(|record| (record as u32, (record >> 32) as u32)))
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Outcome {
        self.bytes_mut(address, bytes.len().try_into().map_err(|_| Errno::FAULT)?)?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn write_size(&mut self, address: u32, size: usize) -> Outcome {
        self.write(address, &u32::try_from(size).map_err(|_| Errno::OVERFLOW)?.to_le_bytes())
    }

    /// Writes a record as 64-bit words. WASI's narrower fields are packed into them from the low end.
    pub fn write_words(&mut self, address: u32, words: &[u64]) -> Outcome {
        self.write(address, &words_to_bytes(words))
    }

    /// Writes as much as fits a buffer, and then how much that was.
    pub fn write_cut(&mut self, address: u32, room: u32, bytes: &[u8], written: u32) -> Outcome {
        let bytes = &bytes[..bytes.len().min(room as usize)];
        self.write(address, bytes)?;
        self.write_size(written, bytes.len())
    }
}

pub fn words_to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
