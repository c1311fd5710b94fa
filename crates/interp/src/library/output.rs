//! `<stdio.h>`, for `stdout`, `stderr` and strings.

use super::General;
use super::format::format;
use crate::{Cause, Interpreter, Outcome};
use std::io::Write;
use tinsmith_ir::Type;

/// A stream is its file descriptor, both as a `FILE *` and for `write`.
pub const STDOUT: u64 = 1;
pub const STDERR: u64 = 2;

pub fn routine(name: &str) -> Option<General> {
    Some(match name {
        "printf" => |cx, args| cx.print(STDOUT, args[0], args.after(1)),
        "fprintf" => |cx, args| cx.print(args[0], args[1], args.after(2)),
        "sprintf" => |cx, args| cx.print_to_buffer(args[0], u64::MAX, args[1], args.after(2)),
        "snprintf" => |cx, args| cx.print_to_buffer(args[0], args[1], args[2], args.after(3)),
        "vprintf" => |cx, args| cx.print(STDOUT, args[0], &cx.listed_args(args[1])?),
        "vfprintf" => |cx, args| cx.print(args[0], args[1], &cx.listed_args(args[2])?),
        "vsprintf" => |cx, args| cx.print_to_buffer(args[0], u64::MAX, args[1], &cx.listed_args(args[2])?),
        "vsnprintf" => |cx, args| cx.print_to_buffer(args[0], args[1], args[2], &cx.listed_args(args[3])?),
        "puts" => |cx, args| cx.library.send(STDOUT, &[cx.memory.string(args[0])?, b"\n"].concat()),
        "fputs" => |cx, args| cx.library.send(args[1], cx.memory.string(args[0])?),
        "putchar" => |cx, args| cx.library.send(STDOUT, &[args[0] as u8]).map(|_| args[0] & 0xff),
        "fputc" | "putc" => |cx, args| cx.library.send(args[1], &[args[0] as u8]).map(|_| args[0] & 0xff),
        "fwrite" => |cx, args| {
            let bytes = cx.memory.bytes(args[0], args[1].saturating_mul(args[2]))?;
            cx.library.send(args[3], bytes).map(|length| length.min(args[2]))
        },
        "write" => |cx, args| cx.library.send(args[0] & Type::I32.mask(), cx.memory.bytes(args[1], args[2])?),
        "fflush" => |cx, args| Ok(cx.library.stream(args[0].max(STDOUT))?.flush().map(|()| 0)?),
        _ => return None,
    })
}

impl super::State<'_> {
    fn stream(&mut self, stream: u64) -> Outcome<&mut dyn Write> {
        match (stream, &mut self.errors) {
            (STDERR, Some(errors)) => Ok(errors),
            (STDOUT | STDERR, _) => Ok(self.output),
            _ => Err(Cause::Misuse("the stream is neither `stdout` nor `stderr`".into())),
        }
    }

    /// Writes bytes, and gives their number.
    fn send(&mut self, stream: u64, bytes: &[u8]) -> Outcome<u64> {
        self.stream(stream)?.write_all(bytes)?;
        Ok(bytes.len() as u64)
    }
}

impl Interpreter<'_> {
    fn print(&mut self, stream: u64, template: u64, args: &[u64]) -> Outcome<u64> {
        self.library.send(stream, &format(&self.memory, template, args)?)
    }

    fn print_to_buffer(&mut self, buffer: u64, capacity: u64, template: u64, args: &[u64]) -> Outcome<u64> {
        let mut text = format(&self.memory, template, args)?;
        let length = text.len() as u64;
        if let Some(room) = capacity.checked_sub(1) {
            text.truncate(room as usize);
            text.push(0);
            self.memory.write(buffer, &text)?;
        }
        Ok(length)
    }

    /// The arguments that a `va_list` has left.
    fn listed_args(&self, list: u64) -> Outcome<Vec<u64>> {
        let (args, _) = self.memory.rest(self.memory.load(list, Type::Ptr)?)?.as_chunks();
        Ok(args.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect())
    }
}
