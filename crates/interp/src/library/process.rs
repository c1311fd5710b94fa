//! The heap, the ways to leave a function or the program, and what calls back into it.

use super::General;
use crate::memory::Kind;
use crate::{Cause, Interpreter, Outcome};
use tinsmith_ir::{Aggregate, Id, Type, Value};

const HEAP_ALIGNMENT: u32 = 16;

pub fn routine(name: &str) -> Option<General> {
    Some(match name {
        "malloc" => |cx, args| Ok(cx.malloc(args[0], HEAP_ALIGNMENT)),
        "calloc" => |cx, args| {
            Ok(cx.memory.allocate_zeros(Kind::Heap, args[0].saturating_mul(args[1]), HEAP_ALIGNMENT).unwrap_or(0))
        },
        "aligned_alloc" => |cx, args| {
            let is_valid = args[0].is_power_of_two() && args[0] <= Aggregate::MAX_SIZE;
            Ok(if is_valid { cx.malloc(args[1], args[0] as u32) } else { 0 })
        },
        "realloc" => |cx, args| cx.realloc(args[0], args[1]),
        "free" => |cx, args| cx.free(args[0]).map(|()| 0),
        "exit" => |_, args| Err(Cause::Exit(args[0] as i32)),
        "_exit" | "_Exit" => |cx, args| {
            cx.library.exit_handlers.clear();
            Err(Cause::Exit(args[0] as i32))
        },
        "abort" => |_, _| Err(Cause::Abort),
        "atexit" => |cx, args| {
            cx.library.exit_handlers.push(args[0]);
            Ok(0)
        },
        "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => |cx, args| cx.setjmp(args[0]).map(|()| 0),
        "longjmp" | "_longjmp" | "siglongjmp" => {
            |cx, args| cx.longjmp(args[0]).map(|()| (args[1] as u32).max(1).into())
        }
        "qsort" => |cx, args| cx.qsort(args[0], args[1], args[2], args[3]).map(|()| 0),
        // A thread runs to its end as soon as it is created.
        "pthread_create" => |cx, args| {
            let results = cx.in_new_thread(|cx| cx.call_address(args[2], &[args[3]]))?;
            cx.memory.store(args[0], Type::I64, cx.library.thread_results.len() as u64)?;
            cx.library.thread_results.push(results.first().copied().unwrap_or(0));
            Ok(0)
        },
        "pthread_join" => |cx, args| match cx.library.thread_results.get(args[0] as usize) {
            None => Err(Cause::Misuse("`pthread_join` of a thread that was never created".into())),
            Some(_) if args[1] == 0 => Ok(0),
            Some(&result) => cx.memory.store(args[1], Type::Ptr, result).map(|()| 0),
        },
        _ => return None,
    })
}

impl Interpreter<'_> {
    fn malloc(&mut self, size: u64, alignment: u32) -> u64 {
        self.memory.allocate(Kind::Heap, size, alignment).unwrap_or(0)
    }

    fn heap_size(&self, address: u64) -> Outcome<u64> {
        match self.memory.object_at(address) {
            _ if address == 0 => Ok(0),
            Some((Kind::Heap, size)) => Ok(size),
            _ => Err(Cause::Misuse("the address was freed already, or is not one that `malloc` gave".into())),
        }
    }

    fn free(&mut self, address: u64) -> Outcome {
        self.heap_size(address)?;
        if address != 0 {
            self.memory.release(address);
        }
        Ok(())
    }

    fn realloc(&mut self, old: u64, size: u64) -> Outcome<u64> {
        let (kept, new) = (self.heap_size(old)?.min(size), self.malloc(size, HEAP_ALIGNMENT));
        if new != 0 {
            self.memory.copy(new, old, kept)?;
            self.free(old)?;
        }
        Ok(new)
    }

    /// A `jmp_buf` holds a frame's depth, its serial number, and the call of `setjmp` in it.
    fn setjmp(&mut self, buffer: u64) -> Outcome {
        let frame = self.frames.last().ok_or_else(|| Cause::Misuse("`setjmp` has no caller".into()))?;
        let words = [self.frames.len() as u64 - 1, frame.serial, frame.inst.0.into()];
        self.memory.write(buffer, words.map(u64::to_le_bytes).as_flattened())
    }

    /// Makes the call of `setjmp` the one that is under way, so that it gets `longjmp`'s result.
    fn longjmp(&mut self, buffer: u64) -> Outcome {
        let word = |position: u64| self.memory.load(buffer.wrapping_add(8 * position), Type::I64);
        let (depth, serial, call) = (word(0)? as usize, word(1)?, Value(word(2)? as u32));
        let function = self.frames.get(depth).filter(|frame| frame.serial == serial).map(|frame| frame.function);
        if !function.is_some_and(|function| call.index() < function.value_count() && function[call].op.is_call()) {
            return Err(Cause::Dangling("`longjmp` to a function that has returned".into()));
        }
        if depth < self.floor {
            return Err(Cause::Misuse("the interpreter cannot `longjmp` out of a callback".into()));
        }
        self.unwind(depth + 1);
        self.frames[depth].inst = call;
        Ok(())
    }

    /// A merge sort, as glibc's is. Rust's own may panic on an order that is not total, and cannot stop at an error.
    fn qsort(&mut self, array: u64, count: u64, size: u64, compare: u64) -> Outcome {
        let total = self.memory.bytes_mut(array, count.saturating_mul(size))?.len() as u64;
        let mut order: Vec<u64> = (array..array + total).step_by(size.max(1) as usize).collect();
        let mut run_length = 1;
        while run_length < order.len() {
            let mut merged = Vec::with_capacity(order.len());
            for pair in order.chunks(2 * run_length) {
                let (mut left, mut right) = pair.split_at(run_length.min(pair.len()));
                while let (Some(&one), Some(&other)) = (left.first(), right.first()) {
                    let is_after =
                        self.call_address(compare, &[one, other])?.first().is_some_and(|&sign| sign as i32 > 0);
                    merged.extend(if is_after { right.split_off_first() } else { left.split_off_first() });
                }
                merged.extend(left.iter().chain(right));
            }
            (order, run_length) = (merged, 2 * run_length);
        }
        let elements: Outcome<Vec<&[u8]>> = order.iter().map(|&element| self.memory.bytes(element, size)).collect();
        self.memory.write(array, &elements?.concat())
    }
}
