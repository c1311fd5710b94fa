//! Arguments, the environment, clocks, waiting and random numbers.

use super::Wasi;
use super::errno::{Errno, Outcome};
use super::guest::{Guest, words_to_bytes};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::rand::{GetRandomFlags, getrandom};
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

const NANOSECONDS: u64 = 1_000_000_000;

/// The kinds of subscription and event.
const CLOCK: u8 = 0;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;
/// The flag of a clock's subscription that makes its timeout a point in time.
const ABSOLUTE: u64 = 1;

impl Wasi {
    pub(super) fn args_get(&self, guest: &mut Guest, pointers: u32, buffer: u32) -> Outcome {
        write_strings(guest, &self.arguments, pointers, buffer)
    }

    pub(super) fn args_sizes_get(&self, guest: &mut Guest, count: u32, size: u32) -> Outcome {
        write_sizes(guest, &self.arguments, count, size)
    }

    pub(super) fn environ_get(&self, guest: &mut Guest, pointers: u32, buffer: u32) -> Outcome {
        write_strings(guest, &self.environment, pointers, buffer)
    }

    pub(super) fn environ_sizes_get(&self, guest: &mut Guest, count: u32, size: u32) -> Outcome {
        write_sizes(guest, &self.environment, count, size)
    }

    pub(super) fn clock_res_get(&self, guest: &mut Guest, id: u32, result: u32) -> Outcome {
        guest.write_words(result, &[nanoseconds(clock_getres(clock(id)?))])
    }

    pub(super) fn clock_time_get(&self, guest: &mut Guest, id: u32, _precision: u64, result: u32) -> Outcome {
        guest.write_words(result, &[nanoseconds(clock_gettime(clock(id)?))])
    }

    /// Waits for the first of some clocks and descriptors.
    pub(super) fn poll_oneoff(&self, guest: &mut Guest, input: u32, output: u32, count: u32, result: u32) -> Outcome {
        let (mut timers, mut watchers, mut watched) = (Vec::new(), Vec::new(), Vec::new());
        for record in guest.records::<48>(input, count)? {
            let word = |index: usize| u64::from_le_bytes(record.as_chunks().0[index]);
            let (user_data, kind, id) = (word(0), word(1) as u8, word(2) as u32);
            match kind {
                CLOCK => {
                    let start = if word(5) & ABSOLUTE == 0 { 0 } else { nanoseconds(clock_gettime(clock(id)?)) };
                    timers.push((word(3).saturating_sub(start), user_data));
                }
                READABLE | WRITABLE => {
                    watchers.push((user_data, kind));
                    let flags = if kind == READABLE { PollFlags::IN } else { PollFlags::OUT };
                    watched.push(PollFd::new(self.file(id)?, flags));
                }
                _ => return Err(Errno::INVAL),
            }
        }
        if count == 0 {
            return Err(Errno::INVAL);
        }
        let first_timer = timers.into_iter().min();
        let ready = poll(&mut watched, first_timer.map(|(wait, _)| timespec(wait)).as_ref())?;
        let expired = first_timer.filter(|_| ready == 0).map(|(_, user_data)| (user_data, CLOCK));
        let fired = watchers.into_iter().zip(&watched).filter(|(_, fd)| !fd.revents().is_empty()).map(|(each, _)| each);
        let events: Vec<_> = fired.chain(expired).map(|(data, kind)| [data, u64::from(kind) << 16, 0, 0]).collect();
        guest.write(output, &words_to_bytes(events.as_flattened()))?;
        guest.write_size(result, events.len())
    }

    pub(super) fn random_get(&self, guest: &mut Guest, buffer: u32, length: u32) -> Outcome {
        let mut rest = guest.bytes_mut(buffer, length)?;
        while !rest.is_empty() {
            let filled = getrandom(&mut *rest, GetRandomFlags::empty())?;
            rest = &mut rest[filled..];
        }
        Ok(())
    }

    pub(super) fn sched_yield(&self, _: &mut Guest) -> Outcome {
        std::thread::yield_now();
        Ok(())
    }
}

fn write_sizes(guest: &mut Guest, strings: &[Vec<u8>], count: u32, size: u32) -> Outcome {
    guest.write_size(count, strings.len())?;
    guest.write_size(size, strings.iter().map(|string| string.len() + 1).sum())
}

fn write_strings(guest: &mut Guest, strings: &[Vec<u8>], pointers: u32, buffer: u32) -> Outcome {
    let (mut addresses, mut bytes) = (Vec::new(), Vec::new());
    for string in strings {
        addresses.extend(buffer.wrapping_add(bytes.len() as u32).to_le_bytes());
        bytes.extend(string.iter().chain(&[0]));
    }
    guest.write(buffer, &bytes)?;
    guest.write(pointers, &addresses)
}

fn clock(id: u32) -> Outcome<ClockId> {
    let clocks = [ClockId::Realtime, ClockId::Monotonic, ClockId::ProcessCPUTime, ClockId::ThreadCPUTime];
    clocks.get(id as usize).copied().ok_or(Errno::INVAL)
}

pub fn nanoseconds(time: Timespec) -> u64 {
    u64::try_from(time.tv_sec).unwrap_or(0).saturating_mul(NANOSECONDS).saturating_add(time.tv_nsec as u64)
}

pub fn timespec(nanoseconds: u64) -> Timespec {
    Timespec { tv_sec: (nanoseconds / NANOSECONDS) as i64, tv_nsec: (nanoseconds % NANOSECONDS) as i64 }
}
